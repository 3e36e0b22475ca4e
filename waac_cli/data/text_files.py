"""A file as text, whatever its compression, encoding and line ends."""

import bz2
import csv
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from waac_cli.errors import InputError

LONGEST_LINE = 20_000_000
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as binary:
            encoding = encoding or _encoding(binary)
            binary.seek(0)
            yield io.TextIOWrapper(binary, encoding)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not text in the expected encoding. Save it as UTF-8 text or xlsx, or "
            "name its encoding, as in data.encoding=cp1251."
        ) from None
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, csv.Error) as error:
        raise InputError(f"{path.name} is damaged ({error}). Copy or export it again.") from None


def _encoding(binary: IO[bytes]) -> str:
    """Only bytes outside ASCII tell encodings apart, so the first stretch with some decides."""
    stretches = iter(lambda: binary.read(1 << 16), b"")
    sample = next((stretch for stretch in stretches if not stretch.isascii()), None)
    if sample is None:
        return "utf-8"
    from charset_normalizer import from_bytes

    sample += binary.readline(LONGEST_LINE)  # so as not to end inside a character
    sample += binary.read(len(sample) % 2 if b"\0" in sample else 0)
    usual = ["utf_8", "utf_16", "cp1252"]
    possible = from_bytes(sample, cp_isolation=usual, threshold=np.inf, preemptive_behaviour=False)
    fitting = {name for match in possible for name in match.could_be_from_charset}
    return next((name for name in usual if name in fitting), "utf-8")
