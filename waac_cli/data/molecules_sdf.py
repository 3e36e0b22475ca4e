"""An SD file as a table of text."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from waac_cli.data.molecules_rdkit import quiet_rdkit
from waac_cli.data.text_files import open_text
from waac_cli.errors import InputError

_OWN_COLUMNS = ("id", "smiles")
_END_OF_STRUCTURE = re.compile(r"^M +END.*\n?", re.MULTILINE)
# A header line, then the value's lines up to a blank one or the next header.
_PROPERTY = re.compile(r"^>[^<\n]*<(.+)>.*\n((?:(?!>[^<\n]*<.+>).+\n)*)", re.MULTILINE)


def read_sdf(path: Path, encoding: str | None = None) -> dict[str, list[str]]:
    """Columns with a cell per record: `id` (its title, or else its number), `smiles`, properties.

    A structure that cannot be read leaves `smiles` empty. A property that is itself named `id` or
    `smiles` becomes `id_property` or `smiles_property`.
    """
    rows, has_structures = [], False
    with quiet_rdkit(), open_text(path, encoding) as stream:
        for number, record in enumerate(_records(stream), start=1):
            has_structures = has_structures or bool(_END_OF_STRUCTURE.search(record))
            title = record.partition("\n")[0].removeprefix("\ufeff").strip()
            rows.append(
                {"id": title or str(number), "smiles": _smiles(record), **_properties(record)}
            )
    if not has_structures:
        raise InputError(f"{path} is not an SD file: it holds no structure that ends in 'M  END'.")
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name, "") for row in rows] for name in names}


def _records(stream: Iterable[str]) -> Iterator[str]:
    """Split here, because RDKit's own reader loses the properties of a record that it rejects."""
    lines: list[str] = []
    for line in stream:
        if line.rstrip() == "$$$$":
            yield "".join(lines)
            lines = []
        else:
            lines.append(line)
    if any(line.strip() for line in lines):
        yield "".join(lines) + "\n"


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
