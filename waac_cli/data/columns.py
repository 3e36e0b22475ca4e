"""Columns of a table as descriptor values, and the messages for cells that are not numbers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from waac_cli.data.cells import Cells, MissingColumns
from waac_cli.data.numbers import Numbers, parse_numbers
from waac_cli.data.settings import TableSettings
from waac_cli.data.threads import map_ahead
from waac_cli.errors import InputError, listing, suggestion

_ROWS_WORTH_THREADS = 5000


@dataclass(frozen=True)
class Matrix:
    """Named columns of numbers. Stored by column, since columns are what is picked and dropped."""

    columns: dict[str, np.ndarray]
    n_rows: int
    hashes: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)  # of rows, once known

    def values(self, names: Sequence[str], rows: np.ndarray | None = None) -> np.ndarray:
        """(rows, names), in column-major order."""
        x = np.empty((self.n_rows if rows is None else len(rows), len(names)), order="F")
        for j, name in enumerate(names):
            x[:, j] = self.columns[name] if rows is None else self.columns[name][rows]
        return x


def numbers_in(cells: Cells, name: str, settings: TableSettings) -> Numbers:
    given = settings.decimal is not None
    return parse_numbers(cells.column(name), cells.mark, settings.missing, given)


def numbers_by_name(
    cells: Cells, names: Sequence[str], settings: TableSettings
) -> dict[str, Numbers]:
    def read(batch: Sequence[str]) -> dict[str, Numbers]:
        return {name: numbers_in(cells, name, settings) for name in batch}

    if len(cells) < _ROWS_WORTH_THREADS:
        return read(names)
    batches = (names[start : start + 8] for start in range(0, len(names), 8))
    return {name: numbers for part in map_ahead(read, batches) for name, numbers in part.items()}


def unsettled_message(cells: Cells, name: str, position: int) -> str:
    return (
        f"{cells.where(name, position)}: nothing shows whether the comma in "
        f"'{cells.cell(name, position)}' marks decimals or thousands. Set data.decimal=comma if "
        "it marks decimals, or data.decimal=point."
    )


def checked(cells: Cells, name: str, numbers: Numbers, settings: TableSettings) -> np.ndarray:
    """The values of a column that must be numbers, or an InputError for its first other cell."""
    if len(numbers.unsettled):
        raise InputError(unsettled_message(cells, name, numbers.unsettled[0]))
    if len(numbers.stray) and settings.stray_text == "error":
        row, count = numbers.stray[0], len(numbers.stray)
        raise InputError(
            f"{cells.where(name, row)}: '{cells.cell(name, row)}' is not a number"
            f"{f' ({count:,} such cells)' if count > 1 else ''}. Correct it, or set "
            "data.stray_text=missing to read such cells as gaps, or leave the column out of the "
            "model with data.exclude."
        )
    return numbers.values


def match_columns(cells: Cells, needed: Sequence[str], exact: Collection[str]) -> dict[str, str]:
    """The table's name for each needed column, or MissingColumns."""
    found = {name: column for name in needed if (column := cells.find(name, exact)) is not None}
    if missing := [name for name in needed if name not in found]:
        spare = sorted(cells.columns.keys() - found.values())
        raise MissingColumns(
            f"{cells.source} lacks {len(missing)} of the {len(needed)} descriptors that are "
            f"needed: {listing(missing, 20)}."
            f"{suggestion(missing[0], spare) if len(missing) == 1 else ''} Export the table with "
            "the same columns as the training table.",
            missing,
        )
    return found
