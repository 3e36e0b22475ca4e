"""New tables for a stored model: every row to predict, or the measured rows to evaluate on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from waac_cli.data.account import INDISTINCT_NOTE, repeated_note
from waac_cli.data.cells import Cells, MissingColumns
from waac_cli.data.columns import Matrix, match_columns, numbers_in, unsettled_message
from waac_cli.data.compounds import identify, repeated_among, value_hashes
from waac_cli.data.dataset import Compounds, Dataset, Schema
from waac_cli.data.keys import validated
from waac_cli.data.samples import (
    Samples,
    id_column,
    named_as_in_training,
    read_like_training,
    row_ids,
    smiles_column,
    to_compute,
)
from waac_cli.data.settings import TableSettings
from waac_cli.data.table import read_blocks
from waac_cli.errors import InputError, listing

__all__ = ["Measured", "MissingColumns", "Rows", "read_measured", "read_rows"]

_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Rows:
    ids: np.ndarray  # str (rows,)
    x: np.ndarray  # float64 (rows, needed), NaN for gaps
    problems: np.ndarray  # str (rows,): why the row cannot be predicted, or ""
    notes: np.ndarray  # str (rows,): which values are to be imputed, or ""
    warnings: list[str]  # about the table; each comes with one chunk only


@dataclass(frozen=True)
class Measured:
    ids: np.ndarray  # str (rows,)
    x: np.ndarray  # float64 (rows, needed), NaN for gaps
    y: np.ndarray  # float64 (rows,): on the model's scale, or class codes
    repeated: np.ndarray  # bool (rows,): the compound is among the training rows
    notes: list[str]


def read_rows(
    path: Path | str, schema: Schema, needed: list[str], overrides: dict[str, Any], jobs: int = 1
) -> Iterator[Rows]:
    """Every row in order, in chunks. A table that cannot be used fails at the first chunk."""
    settings = _settings(schema, overrides)
    expected = [schema.smiles] if schema.computed and schema.smiles else needed
    header_optional = bool(schema.unnamed_columns or schema.computed)
    blocks = read_blocks(Path(path), settings, expected, header_optional)
    reader = None
    for block in blocks:
        cells = named_as_in_training(block, schema)
        reader = reader or _RowReader(cells, schema, settings, needed, jobs)
        for start in range(0, len(cells), _ROWS_AT_ONCE):
            yield reader.read(cells.part(start, start + _ROWS_AT_ONCE))


def read_measured(
    path: Path | str, dataset: Dataset, needed: list[str], overrides: dict[str, Any], jobs: int = 1
) -> Measured:
    """The rows that have a target."""
    schema = dataset.schema
    identifying = dataset.compounds.columns if dataset.compounds else []
    optional = [*identifying, *dataset.names]
    settings = _settings(schema, overrides)
    samples = read_like_training(Path(path), schema, settings, needed, optional, jobs)
    if samples.structures.any():
        _check_toolkit(schema, [name for name in needed if name in schema.computed])
    samples.code_classes(schema)
    known, new = _identities(dataset, samples)
    repeated = repeated_among(new, known)
    notes = [*samples.warnings, *samples.notes, *samples.row_notes]
    notes += repeated_note(samples.ids, repeated)
    if not known.distinctive and not new.structures.all():
        notes.append(INDISTINCT_NOTE)
    x = samples.matrix.values(needed)
    if with_gaps := np.isnan(x).any(axis=1).sum():
        notes.append(f"Rows with gaps, which get the training median: {with_gaps:,}.")
    return Measured(samples.ids.astype(str), x, samples.y, repeated, notes)


def _settings(schema: Schema, overrides: dict[str, Any]) -> TableSettings:
    lasting = {k: v for k, v in schema.reading.items() if k in TableSettings.model_fields}
    return validated(TableSettings, lasting | overrides, "data")


def _check_toolkit(schema: Schema, computed: list[str]) -> None:
    if computed:
        from waac_cli.data.molecules import check_toolkit

        check_toolkit(schema.toolkit, computed)


def _identities(dataset: Dataset, samples: Samples) -> tuple[Compounds, Compounds]:
    """The training rows and the new rows, identified by the columns that both have."""
    known = dataset.compounds
    if known is None or not set(known.columns) <= samples.values.keys():
        stored = Matrix(dict(zip(dataset.names, dataset.x.T, strict=True)), len(dataset.x))
        shared = [name for name in dataset.names if name in samples.values]
        hashes = (known.structures, known.labels) if known else (None, None)
        known = identify(stored, shared, dataset.training, *hashes)
    values = value_hashes(samples.matrix, known.columns)
    new = Compounds(samples.structures, values, samples.labels, known.columns, known.distinctive)
    return known.take(dataset.training), new


class _RowReader:
    """Finds the columns in a table's first block, and reads every block by them."""

    def __init__(
        self, first: Cells, schema: Schema, settings: TableSettings, needed: list[str], jobs: int
    ) -> None:
        self.settings, self.needed, self.jobs = settings, needed, jobs
        self.id_name = id_column(first, schema, settings, needed)
        self.smiles = smiles_column(first, schema, settings) if schema.computed else None
        self.computed = to_compute(first, schema, self.smiles, needed)
        from_table = [name for name in needed if name not in self.computed]
        self.columns = match_columns(first, from_table, schema.case_twins)
        _check_toolkit(schema, self.computed)
        self.rows_read = 0

    def read(self, cells: Cells) -> Rows:
        problems = np.full(len(cells), "", object)
        values = self._computed_values(cells, problems)
        for name, column in self.columns.items():
            numbers = numbers_in(cells, column, self.settings)
            if len(numbers.unsettled):
                raise InputError(unsettled_message(cells, column, numbers.unsettled[0]))
            if self.settings.stray_text == "error":
                for row in numbers.stray[problems[numbers.stray] == ""]:
                    problems[row] = f"{name} is '{cells.cell(column, row)}', not a number"
            values[name] = numbers.values
        for row in np.flatnonzero(np.isin(cells.rows, list(cells.ragged))):
            problems[row] = f"the row has {cells.ragged[cells.rows[row]]}"
        x = Matrix(values, len(cells)).values(self.needed)
        notes = self._gap_notes(np.isnan(x), problems)
        x[problems != ""] = np.nan
        ids = row_ids(cells, self.id_name, self.rows_read + 1)
        self.rows_read += len(cells)
        return Rows(ids, x, problems, notes, [f"{cells.source}: {note}" for note in cells.notes])

    def _computed_values(self, cells: Cells, problems: np.ndarray) -> dict[str, np.ndarray]:
        if not self.computed or self.smiles is None:
            return {}
        from waac_cli.data.molecules import describe

        described = describe(cells.text(self.smiles).tolist(), self.computed, self.jobs)
        problems[:] = described.problems
        return dict(zip(described.names, described.x.T, strict=True))

    def _gap_notes(self, gaps: np.ndarray, problems: np.ndarray) -> np.ndarray:
        """Name each row's gaps. With more gaps than values, a prediction would be the median's."""
        notes = np.full(len(gaps), "", object)
        worded: dict[bytes, tuple[bool, str]] = {}
        for row in np.flatnonzero(gaps.any(axis=1) & (problems == "")):
            pattern = gaps[row].tobytes()
            if pattern not in worded:
                names = [self.needed[column] for column in np.flatnonzero(gaps[row])]
                hopeless = len(names) > len(self.needed) / 2
                lead = "most descriptors are missing" if hopeless else "imputed"
                worded[pattern] = hopeless, f"{lead}: {listing(names, 5)}"
            hopeless, words = worded[pattern]
            (problems if hopeless else notes)[row] = words
        return notes
