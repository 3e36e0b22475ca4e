"""An SD file as a table of text."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from waac_cli.data.molecules_rdkit import quiet_rdkit
from waac_cli.errors import InputError

_OWN_COLUMNS = ("id", "smiles")
_END_OF_STRUCTURE = re.compile(r"^M +END.*\n?", re.MULTILINE)
# A header line, then the value's lines up to a blank one or the next header.
_PROPERTY = re.compile(r"^>[^<\n]*<(.+)>.*\n((?:(?!>[^<\n]*<.+>).+\n)*)", re.MULTILINE)


def read_sdf(path: Path | str) -> pd.DataFrame:
    """A row per record: `id` (its title, or else its number), `smiles`, then the properties.

    A structure that cannot be read leaves `smiles` empty. A property that is itself named `id` or
    `smiles` becomes `id_property` or `smiles_property`.
    """
    rows, has_structures = [], False
    try:
        with quiet_rdkit():
            for number, record in enumerate(_records(Path(path)), start=1):
                has_structures = has_structures or bool(_END_OF_STRUCTURE.search(record))
                title = record.partition("\n")[0].strip()
                rows.append(
                    {"id": title or str(number), "smiles": _smiles(record), **_properties(record)}
                )
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}.") from error
    if not has_structures:
        raise InputError(f"{path} is not an SD file: it holds no structure that ends in 'M  END'.")
    return pd.DataFrame(rows, dtype=object).fillna("")


def _records(path: Path) -> Iterator[str]:
    """Split here, because RDKit's own reader loses the properties of a record that it rejects."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    lines: list[str] = []
    with opener(path, "rt", encoding="latin-1") as stream:  # keeps every byte for `_decoded`
        for line in stream:
            if line.rstrip() == "$$$$":
                yield _decoded(lines)
                lines = []
            else:
                lines.append(line)
    if any(line.strip() for line in lines):
        yield _decoded([*lines, "\n"])


def _decoded(lines: list[str]) -> str:
    raw = "".join(lines).encode("latin-1")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


def _smiles(record: str) -> str:
    from rdkit import Chem

    # An impossible structure is written as drawn, so that describing it gives the reason.
    for sanitize in (True, False):
        try:
            if (molecule := Chem.MolFromMolBlock(record, sanitize=sanitize)) is not None:
                return Chem.MolToSmiles(molecule)
        except (ValueError, RuntimeError):
            continue
    return ""


def _properties(record: str) -> dict[str, str]:
    after_structure = _END_OF_STRUCTURE.split(record, maxsplit=1)[-1]
    return {
        f"{name}_property" if name in _OWN_COLUMNS else name: value.strip()
        for name, value in _PROPERTY.findall(after_structure)
    }
