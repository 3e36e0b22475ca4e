"""The measured rows of one table: their ids, targets, structures and descriptor values."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from waac_cli.data.cells import Cells
from waac_cli.data.columns import Matrix, checked, match_columns, numbers_in
from waac_cli.data.compounds import text_hashes
from waac_cli.data.dataset import Schema
from waac_cli.data.roles import find_id, find_smiles
from waac_cli.data.settings import TableSettings
from waac_cli.data.table import is_unnamed, read_table
from waac_cli.data.targets import class_codes, read_labels, read_quantity, with_targets
from waac_cli.errors import InputError, listing
from waac_cli.wording import counted

Progress = Callable[[int, int], None] | None
_LONGEST_ID = 1000


@dataclass
class Samples:
    """Every array has an entry for each row that is still in use."""

    cells: Cells
    id_name: str | None
    ids: np.ndarray
    y: np.ndarray  # values on the model's scale, or class labels until they are coded
    structures: np.ndarray  # hashes of the parents
    values: dict[str, np.ndarray] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # reason: ids
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _hashes: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: Cells, id_name: str | None) -> "Samples":
        ids = row_ids(cells, id_name, 1)
        if max(map(len, ids), default=0) > _LONGEST_ID:  # stored ids are all as wide as the longest
            ids = np.array([label[:_LONGEST_ID] for label in ids], object)
        unknown = np.zeros(len(cells), np.uint64)
        notes = [f"{cells.source}: {note}" for note in cells.notes]
        return cls(cells, id_name, ids, np.zeros(len(cells)), unknown, notes=notes)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def matrix(self) -> Matrix:
        return Matrix(self.values, len(self), self._hashes)

    @property
    def labels(self) -> np.ndarray:
        """Hashes of the ids, unless these only number the rows."""
        if self.id_name is None or (is_unnamed(self.id_name) and self.ids[0].isdecimal()):
            return np.zeros(len(self), np.uint64)
        return text_hashes(self.ids)

    def leave_out(self, mask: np.ndarray, reason: str) -> None:
        if not mask.any():
            return
        if mask.all():
            raise InputError(
                f"{self.cells.source}: every row has {reason}. Check the table, and the columns "
                "that waac inspect finds in it."
            )
        self.left_out.setdefault(reason, []).extend(self.ids[mask].tolist())
        keep, self._hashes = ~mask, {}
        self.cells = self.cells.keep(keep)
        self.ids, self.y, self.structures = self.ids[keep], self.y[keep], self.structures[keep]
        self.values = {name: column[keep] for name, column in self.values.items()}

    def leave_out_empty(self, names: Sequence[str]) -> None:
        empty = np.full(len(self), bool(names))
        for name in names:
            if empty.any():
                empty &= np.isnan(self.values[name])
        if not empty.all():  # or it is the columns that are empty
            self.leave_out(empty, "no descriptor values")

    def read_target(self, name: str, schema: Schema, settings: TableSettings) -> None:
        if schema.task == "classification":
            self.y = read_labels(self.cells, name, settings)
            self.leave_out((self.y == "") | (self.y == "-999"), "no target")
        else:
            self.y, notes = read_quantity(self.cells, name, settings, schema.transform)
            self.notes += notes
            self.leave_out(np.isnan(self.y), "no target")

    def read_structures(
        self, smiles: str, computed: Sequence[str], jobs: int, progress: Progress
    ) -> None:
        """Standardise the structures, and compute descriptors if any are wanted."""
        from waac_cli.data import molecules

        if not computed and not molecules.available():
            self.notes.append("RDKit is not installed, so compounds are matched by descriptors.")
            return
        text = self.cells.text(smiles).tolist()
        described = molecules.describe(text, computed, jobs, progress if computed else None)
        self.structures = text_hashes(described.parents)
        self.values |= dict(zip(described.names, np.asfortranarray(described.x).T, strict=True))
        problems = np.array(described.problems, dtype=object)
        if computed and (bad := problems != "").any():
            reasons = [f"{i} ({why})" for i, why in zip(self.ids[bad], problems[bad], strict=True)]
            self.notes.append(f"{self.cells.source}: unusable structures: {listing(reasons, 5)}.")
            self.leave_out(bad, "no usable structure")

    def code_classes(self, schema: Schema) -> None:
        if schema.task == "classification":
            unseen = np.isnan(class_codes(self.y, schema.classes))
            if unseen.any():
                self.warnings.append(
                    f"{self.cells.source}: {unseen.sum():,} rows are of a class that no training "
                    f"row has ({listing(sorted(set(self.y[unseen])))}), and do not count."
                )
            self.leave_out(unseen, "a class that no training row has")
            self.y = class_codes(self.y, schema.classes)

    @property
    def row_notes(self) -> list[str]:
        return [
            f"{self.cells.source}: {counted(len(ids), 'row')} left out for having "
            f"{reason} ({listing(ids, 5)})."
            for reason, ids in self.left_out.items()
        ]


def row_ids(cells: Cells, id_name: str | None, first: int) -> np.ndarray:
    """The ids as text. A row without one gets its position in the table, counted from `first`."""
    ids = cells.text(id_name) if id_name else np.full(len(cells), "", object)
    blank = np.flatnonzero(ids == "")
    ids[blank] = [str(position) for position in (blank + first).tolist()]
    return ids


def named_as_in_training(cells: Cells, schema: Schema) -> Cells:
    """Columns without a header have only their places, which shift when the target is absent."""
    if cells.has_header or not schema.unnamed_columns:
        return cells
    names = schema.unnamed_columns
    if len(cells.columns) == len(names) - 1:
        names = [name for name in names if name != schema.target]
    if len(cells.columns) != len(names):
        raise InputError(
            f"{cells.source} has no header and {len(cells.columns)} columns. It needs the "
            f"{len(schema.unnamed_columns)} of the training table, with or without the target."
        )
    return replace(cells, columns=dict(zip(names, cells.columns.values(), strict=True)))


def id_column(
    cells: Cells, schema: Schema, settings: TableSettings, descriptors: Collection[str]
) -> str | None:
    if settings.id is None and schema.id and (found := cells.find(schema.id)):
        return found
    taken = {cells.find(name) for name in (*descriptors, schema.target)}
    return find_id(cells, settings.id, taken)


def smiles_column(cells: Cells, schema: Schema, settings: TableSettings) -> str | None:
    if schema.smiles is None:
        return None
    return find_smiles(cells, settings.smiles or cells.find(schema.smiles))


def to_compute(cells: Cells, schema: Schema, smiles: str | None, names: Sequence[str]) -> list[str]:
    """Those of `names` to compute. A table without structures may hold them ready made."""
    computed = [name for name in names if name in schema.computed]
    if smiles is not None or not computed:
        return computed
    if any(cells.find(name) is None for name in computed):
        cells.require(schema.smiles or "smiles", "data.smiles")
    return []


def read_like_training(
    path: Path,
    schema: Schema,
    settings: TableSettings,
    needed: Sequence[str],
    optional: Sequence[str],
    jobs: int,
    progress: Progress = None,
) -> Samples:
    """A further measured table, with the `needed` columns and what it has of the `optional`."""
    target = settings.target or schema.target
    cells = read_table(path, settings, [target], header_optional=bool(schema.unnamed_columns))
    cells = named_as_in_training(cells, schema)
    id_name = id_column(cells, schema, settings, [*needed, *optional])
    if settings.targets is not None and cells.find(target) is None:
        cells = with_targets(cells, id_name, target, settings.targets, settings)
    smiles = smiles_column(cells, schema, settings)
    computed = to_compute(cells, schema, smiles, needed)
    exact = set(schema.case_twins)
    found = match_columns(cells, [name for name in needed if name not in computed], exact)

    samples = Samples.of(cells, id_name)
    samples.read_target(cells.require(target, "data.target"), schema, settings)
    if smiles is not None:
        samples.read_structures(smiles, computed, jobs, progress)
    cells = samples.cells
    for name, column in found.items():
        samples.values[name] = checked(cells, column, numbers_in(cells, column, settings), settings)
    for name in optional:
        spare = None if name in samples.values else cells.find(name, exact)
        if spare is not None and spare not in cells.clashes:
            samples.values[name] = numbers_in(cells, spare, settings).values
    samples.leave_out_empty(list(samples.values))
    return samples
