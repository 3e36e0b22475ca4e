"""A table as columns of text, each cell traceable to its row in the file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waac_cli.data.numbers import Mark, normalised
from waac_cli.data.writing import unguarded
from waac_cli.errors import InputError, listing, suggestion


class MissingColumns(InputError):
    """A table lacks columns that are needed."""

    def __init__(self, message: str, names: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


class Block(NamedTuple):
    """Consecutive rows of a file, before its columns have names."""

    columns: list[pa.Array]
    rows: np.ndarray  # their numbers in the file, from 1
    ragged: dict[int, int]  # row number: its count of cells, where that is wrong


def columns_of(rows: list[list[str]], width: int) -> list[pa.Array]:
    """Rows turned into `width` columns, padded with empty cells."""
    columns = list(zip_longest(*rows, [""] * width, fillvalue=""))[:width]
    return [pa.array(column[:-1], pa.string()) for column in columns]


@dataclass(frozen=True)
class Cells:
    source: str  # the file's name, for messages
    columns: dict[str, pa.Array | pa.ChunkedArray]
    rows: np.ndarray  # the number of each row in the file, from 1
    mark: Mark = None  # the decimal mark, where something settles it
    ragged: dict[int, str] = field(default_factory=dict)  # row number: what is wrong
    clashes: frozenset[str] = frozenset()  # names that head several differing columns
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    row_word: str = "row"  # what the file has for each sample: a row, a column or a record

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def column(self, name: str) -> pa.Array | pa.ChunkedArray:
        if name in self.clashes:
            raise InputError(
                f"{self.source}: several columns are named '{name}', and their values differ. "
                "Rename one, or set data.repeated_names to first, last or number (keep all)."
            )
        return self.columns[name]

    def text(self, name: str) -> np.ndarray:
        """A column as an object array of str, without the spaces around its cells."""
        return tidied(self.column(name)).to_numpy(zero_copy_only=False)

    def cell(self, name: str, position: int) -> str:
        text = self.columns[name][int(position)].as_py().strip()
        return text if len(text) <= 60 else f"{text[:57]}..."

    def where(self, name: str, position: int) -> str:
        return f"{self.source}, {self.row_word} {self.rows[position]}, '{name}'"

    def keep(self, mask: np.ndarray) -> "Cells":
        if mask.all():
            return self
        chosen = pa.array(np.flatnonzero(mask))
        columns = {name: column.take(chosen) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[mask])

    def part(self, start: int, stop: int) -> "Cells":
        columns = {name: column[start:stop] for name, column in self.columns.items()}
        notes = [] if start else self.notes
        return replace(self, columns=columns, rows=self.rows[start:stop], notes=notes)

    def find(self, name: str, exact: Collection[str] = ()) -> str | None:
        """The column of this name, else the only one that differs just in case or spacing.

        Names in `exact` are known to have a twin (nH and NH), so nothing else stands for them.
        """
        if name in self.columns:
            return name
        alike = self._names_by_key.get(name_key(name), [])
        return alike[0] if len(alike) == 1 and name not in exact else None

    def require(self, name: str, key: str) -> str:
        """Like `find`, for the column that the spec key `key` names."""
        found = self.find(name)
        if found is not None:
            return found
        if alike := self._names_by_key.get(name_key(name)):
            advice = f" It could mean {listing(alike)}: type the letter case exactly."
        else:
            advice = suggestion(name, self.columns) or f" The columns are {listing(self.names)}."
        if key == "data.target":
            if any(cell == name for cell in next(iter(self.columns.values())).to_pylist()):
                advice = (
                    " It is a cell of the first column: set data.samples_in_columns=true if each "
                    "column is a sample, or data.header to the number of the header's row."
                )
            else:
                advice += " If the targets are in another file, name it in data.targets."
        raise MissingColumns(f"{self.source} has no column '{name}' ({key}).{advice}", [name])

    @property
    def twins(self) -> list[str]:
        """The names that differ from another only in case."""
        return [name for alike in self._names_by_key.values() if len(alike) > 1 for name in alike]

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.columns:
            names[name_key(name)].append(name)
        return dict(names)


def tidied(text: pa.Array) -> pa.Array:
    return unguarded(pc.utf8_trim_whitespace(text))


def name_key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", normalised(name))
