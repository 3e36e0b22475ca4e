"""Files that are whole or absent, whenever the process dies, and that hold no code."""

import json
import os
import secrets
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from waac_cli.errors import InputError

TEMPORARY = ".waac-*.tmp"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which then takes the place of `path` in one step."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        yield path
        return
    target = path.resolve()
    temporary = target.with_name(TEMPORARY.replace("*", secrets.token_hex(6)))
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def check_output(output: Path, *inputs: Path) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is the input, or part of it. Give -o another file.")
    if not output.parent.is_dir():
        raise InputError(f"{output}: there is no folder {output.parent}. Make it first.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def write_table(path: Path, columns: Mapping[str, Sequence[Any] | np.ndarray]) -> None:
    from waac_cli.data.writing import write_csv

    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
        write_csv(columns, stream)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as stream:
        np.savez(stream, **arrays)


@contextmanager
def intact(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a damaged file makes its reader raise into one message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None)
        cause = f"cannot be read ({reason})" if reason else "is damaged"
        raise InputError(
            f"{path} {cause}, or is not {what}. Restore it from a copy, or repeat the run in a "
            "new folder."
        ) from error


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Call within `intact`. Each entry is read to its end, where its checksum is verified."""
    with zipfile.ZipFile(path) as archive:
        arrays = {}
        for name in archive.namelist():
            with archive.open(name) as entry:
                array = np.lib.format.read_array(entry, allow_pickle=False)
                if entry.read(1):
                    raise ValueError(f"{name} is longer than its header says")
            arrays[name.removesuffix(".npy")] = array
    return arrays


def json_array(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def section(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """The entries named `prefix/...`, without the prefix."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {f"{prefix}/{name}": np.array(array) for name, array in arrays.items()}


def check_format(path: Path, record: Mapping[str, Any], newest: int) -> None:
    if record["format"] > newest:
        raise InputError(
            f"{path} has format {record['format']}, written by waac "
            f"{record.get('release', 'of a later release')}; this release reads formats up to "
            f"{newest}. Upgrade waac."
        )
