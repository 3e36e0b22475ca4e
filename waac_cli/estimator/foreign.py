"""A scikit-learn estimator in the place of a built-in model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from waac_cli.errors import InputError
from waac_cli.models.base import Scorer
from waac_cli.models.folds import Folds


class Split(NamedTuple):
    """One fold, as a user's code sees it: raw descriptors, and the target's own labels."""

    rows: slice  # those validated
    training: np.ndarray
    x: np.ndarray  # (all rows, selected descriptors)
    y: np.ndarray  # (all rows,)


def splits(folds: Folds, subset: np.ndarray, labels: np.ndarray) -> Iterator[Split]:
    x = np.ascontiguousarray(folds.columns[subset].T)
    y = labels[folds.target.astype(int)] if folds.n_classes else folds.target
    for fold in range(folds.n_folds):
        yield Split(slice(*folds.bounds[fold : fold + 2]), folds.training_rows(fold), x, y)


class Failures:
    """A candidate on which the user's code raises gets no score, as in a grid search."""

    def __init__(self) -> None:
        self.first: Exception | None = None

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.first = self.first or error


class ForeignModel:
    """The part of `Model` that a search uses. Grid values are coded by position."""

    def __init__(
        self, estimator: Any, grid: Any, labels: np.ndarray, ranked: bool, failures: Failures
    ) -> None:
        self.estimator, self.labels, self.failures = estimator, labels, failures
        self.ranked = ranked  # the metric needs graded outputs, and not only the class
        self.choices = _choices(grid)
        # A misspelt name should fail now, and not in every candidate.
        self._configured(self.describe(np.zeros(len(self.choices))))

    def axes(self) -> list[np.ndarray]:
        return [np.arange(len(axis), dtype=float) for axis in self.choices]

    def effective(self, values: np.ndarray, sizes: np.ndarray, n_rows: int) -> np.ndarray:
        return values

    def describe(self, values: np.ndarray) -> dict[str, Any]:
        chosen = (axis[int(code)] for axis, code in zip(self.choices, values, strict=True))
        return {name: value for part in chosen for name, value in part.items()}

    def prepare(self, folds: Folds, spare_bytes: int) -> Scorer:
        return _ForeignScorer(folds, self)

    def fitted(self, values: np.ndarray, x: Any, y: np.ndarray, seed: int) -> Any:
        estimator = self._configured(self.describe(values))
        # The cache, and the same result on any number of threads, need repeatable fits.
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed)).fit(x, y)
        return estimator

    def fitted_for(self, split: Split, values: np.ndarray, seed: int) -> Any:
        return self.fitted(values, split.x[split.training], split.y[split.training], seed)

    def _configured(self, parameters: dict[str, Any]) -> Any:
        return clone(self.estimator).set_params(**clone(parameters, safe=False))


def _choices(grid: Any) -> list[list[dict[str, Any]]]:
    """The options along each axis. A list of grids has no common axes, so it makes one."""
    if not grid:
        return [[{}]]
    if not isinstance(grid, Mapping):
        return [list(ParameterGrid(grid))]
    choices = []
    for name, values in grid.items():
        several = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str)
        choices.append([{name: value} for value in (values if several else [values])])
        if not choices[-1]:
            raise InputError(f"grid: '{name}' has no values. Give at least one.")
    return choices


class _ForeignScorer(Scorer):
    def __init__(self, folds: Folds, model: ForeignModel) -> None:
        super().__init__(folds)
        self.model = model

    def outputs(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        folds, model = self.folds, self.model
        outputs = np.full((len(subsets), folds.bounds[-1], folds.n_outputs), np.nan)
        for subset, own, output in zip(subsets, values, outputs, strict=True):
            with model.failures.noted():
                for split in splits(folds, subset, model.labels):
                    estimator = model.fitted_for(split, own, folds.seed)
                    output[split.rows] = self._outputs_of(estimator, split.x[split.rows])
        return outputs

    def _outputs_of(self, estimator: Any, x: np.ndarray) -> np.ndarray:
        labels = self.model.labels
        if not self.folds.n_classes:
            return np.reshape(estimator.predict(x), (len(x), 1))
        if not self.model.ranked:
            return np.ravel(estimator.predict(x))[:, None] == labels
        if hasattr(estimator, "predict_proba"):
            graded = estimator.predict_proba(x)
        elif (graded := estimator.decision_function(x)).ndim == 1:
            graded = np.column_stack([-graded, graded])
        outputs = np.full((len(x), len(labels)), graded.min())  # for a class that the fold lacks
        outputs[:, [labels.tolist().index(label) for label in estimator.classes_]] = graded
        return outputs
