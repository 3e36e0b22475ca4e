"""Arguments as Python and scikit-learn write them, in the engine's terms."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from waac_cli.data.dataset import Dataset, Task
from waac_cli.data.load import dataset_from_arrays
from waac_cli.errors import InputError


def plain(value: Any) -> Any:
    """NumPy's and pandas' values as those that a spec file would hold."""
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(inner) for inner in value]
    return value.tolist() if hasattr(value, "tolist") else value


def seed_of(random_state: Any) -> Any:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4))
    return random_state


def kept_names(keep: Any, names: list[str]) -> list[Any]:
    """From one or several names or column positions."""
    entries = keep if isinstance(keep := plain(keep), list) else [keep]
    for entry in entries:
        if isinstance(entry, Integral) and not -len(names) <= int(entry) < len(names):
            raise InputError(f"keep: there is no column {entry}, as X has {len(names)} columns.")
    return [names[entry] if isinstance(entry, Integral) else entry for entry in entries]


def training_set(
    x: np.ndarray, y: np.ndarray, groups: Any, names: list[str], target: str, task: Task
) -> Dataset:
    """The dataset that `waac run` reads from the same table with data.external none."""
    if len(set(names)) < len(names):
        raise InputError("Several columns of X have the same name. Rename or drop them.")
    if groups is not None:
        groups = column_or_1d(groups)
        check_consistent_length(y, groups)
    if task == "classification":
        check_classification_targets(y)
        if len(np.unique(y)) < 2:
            raise InputError("y holds only one class, so there is nothing to learn.")
    elif not np.isfinite(y := y.astype(float)).all():
        raise InputError("y holds NaN or infinity. Leave out the rows that have no target.")
    dataset = dataset_from_arrays(x, y, names, task, groups)
    classes = plain(dataset.schema.classes)
    return replace(dataset, schema=replace(dataset.schema, target=target, classes=classes))
