"""The data of a run, after reading, cleaning and splitting."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np

Task = Literal["regression", "classification"]

# The values of Dataset.sets. The first two together are the training rows.
TRAIN, INTERNAL_TEST, EXTERNAL = 0, 1, 2


@dataclass(frozen=True)
class Schema:
    """What a stored model must know to read a new table. Plain JSON values only."""

    target: str
    task: Task
    classes: list[Any] = field(default_factory=list)  # labels as typed, by class code
    transform: Literal["none", "log10"] = "none"
    id: str | None = None
    smiles: str | None = None  # the column of structures
    computed: list[str] = field(default_factory=list)  # descriptors that come from the structures
    toolkit: dict[str, Any] = field(default_factory=dict)  # how RDKit computed them
    reading: dict[str, Any] = field(default_factory=dict)  # data keys that hold for new tables too
    unnamed_columns: list[str] = field(default_factory=list)  # in order, if there was no header
    case_twins: list[str] = field(default_factory=list)  # such as nH and NH: matched exactly

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Schema":
        """Keys that a later release added are passed over."""
        known = {own.name for own in fields(cls)}
        return cls(**{key: value for key, value in record.items() if key in known})

    def to_model_scale(self, values: np.ndarray) -> np.ndarray:
        return np.log10(values) if self.transform == "log10" else values

    def to_original_unit(self, values: np.ndarray) -> np.ndarray:
        return 10.0**values if self.transform == "log10" else values


@dataclass(frozen=True)
class Compounds:
    """What tells whether two rows are one compound. Each array is a uint64 hash per row, or 0."""

    structures: np.ndarray  # of the standardised parent
    descriptors: np.ndarray  # of the values in `columns`
    labels: np.ndarray  # of the id
    columns: list[str]
    distinctive: bool  # False where different compounds often have all their descriptors equal

    def take(self, rows: np.ndarray) -> "Compounds":
        hashes = self.structures[rows], self.descriptors[rows], self.labels[rows]
        return Compounds(*hashes, self.columns, self.distinctive)


@dataclass(frozen=True)
class Dataset:
    x: np.ndarray  # float64 (rows, pool), NaN for gaps
    y: np.ndarray  # float64 (rows,): on the model's scale, or class codes from 0
    names: list[str]  # the pool
    ids: np.ndarray  # str (rows,)
    sets: np.ndarray  # int8 (rows,)
    groups: np.ndarray  # int64 (rows,): rows of one group, or one compound, share a fold
    repeated: np.ndarray  # bool (rows,): an external row whose compound is also a training row
    schema: Schema
    account: dict[str, Any] = field(default_factory=dict)  # what was done to the data, as JSON
    compounds: Compounds | None = None

    @property
    def training(self) -> np.ndarray:
        return np.flatnonzero(self.sets != EXTERNAL)

    @property
    def external(self) -> np.ndarray:
        return np.flatnonzero(self.sets == EXTERNAL)

    @property
    def n_classes(self) -> int:
        return len(self.schema.classes)
