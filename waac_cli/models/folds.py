"""Training rows arranged for the kernels, with what each fold learns from its own rows."""

from typing import NamedTuple

import numpy as np


class Scaling(NamedTuple):
    """Imputation and standardisation, for each descriptor."""

    fill: np.ndarray  # the training median, for gaps
    centre: np.ndarray
    inverse_scale: np.ndarray  # 1 / sample standard deviation; 0 for a constant
    clip: float  # standardised values stay within ±clip

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Standardise rows, (rows, descriptors)."""
        z = np.where(np.isnan(x), self.fill, x)
        z -= self.centre
        z *= self.inverse_scale
        return np.clip(z, -self.clip, self.clip, out=z)


class Folds(NamedTuple):
    """Fold f validates rows bounds[f] to bounds[f + 1] and trains on all the others.

    Rows are sorted by fold, so that kernels copy ranges and never gather. Rows from bounds[-1]
    on are never validated.
    """

    columns: np.ndarray  # float64 (descriptors, rows), NaN for gaps
    target: np.ndarray  # float64 (rows,): values, or class codes from 0
    bounds: np.ndarray  # int64 (folds + 1,)
    order: np.ndarray  # int64 (rows,): where each row stood before sorting
    fill: np.ndarray  # float64 (folds, descriptors), like the next two: see Scaling
    centre: np.ndarray
    inverse_scale: np.ndarray
    clip: float
    n_classes: int  # 0 for regression
    class_weights: np.ndarray  # float64 (folds, classes); a class may be absent from a fold
    seed: int  # for models that draw random numbers

    @property
    def n_folds(self) -> int:
        return len(self.bounds) - 1

    @property
    def n_outputs(self) -> int:
        return max(self.n_classes, 1)

    @property
    def fewest_training_rows(self) -> int:
        return len(self.target) - int(np.diff(self.bounds).max())

    @property
    def most_training_rows(self) -> int:
        return len(self.target) - int(np.diff(self.bounds).min())

    @property
    def validated_target(self) -> np.ndarray:
        return self.target[: self.bounds[-1]]

    def training_rows(self, fold: int) -> np.ndarray:
        return np.r_[: self.bounds[fold], self.bounds[fold + 1] : len(self.target)]

    def scaling(self, fold: int) -> Scaling:
        return Scaling(self.fill[fold], self.centre[fold], self.inverse_scale[fold], self.clip)


def make_folds(
    x: np.ndarray,
    y: np.ndarray,
    fold_of: np.ndarray | None = None,
    *,
    n_classes: int = 0,
    balanced: bool = False,
    clip: float = np.inf,
    seed: int = 0,
) -> Folds:
    """Arrange x (rows, descriptors). `fold_of` is the fold that validates each row, or -1.

    Without it there is one fold, which trains on every row.
    """
    from waac_cli.models.folds_kernel import learn_scaling

    if fold_of is None:
        fold_of = np.full(len(y), -1)
    n_folds = max(int(fold_of.max()) + 1, 1)
    rank = np.where(fold_of < 0, n_folds, fold_of)
    order = np.argsort(rank, kind="stable")
    bounds = np.searchsorted(rank[order], np.arange(n_folds + 1))
    columns = np.array(x[order].T, dtype=np.float64, order="C")
    target = y[order].astype(np.float64)

    fill, centre, inverse_scale = np.zeros((3, n_folds, len(columns)))
    weights = np.ones((n_folds, n_classes))
    folds = Folds(
        columns, target, bounds, order, fill, centre, inverse_scale, float(clip), n_classes,
        weights, int(seed),
    )  # fmt: skip
    # While scoring, only columns with gaps need a median; a stored model needs every one.
    gappy = np.flatnonzero(np.isnan(columns).any(axis=1) | (bounds[-1] == 0))
    for fold in range(n_folds if len(gappy) or (balanced and n_classes) else 0):
        rows = folds.training_rows(fold)
        fill[fold, gappy] = _medians(columns[np.ix_(gappy, rows)])
        if balanced and n_classes:
            counts = np.bincount(target[rows].astype(int), minlength=n_classes)
            weights[fold] = len(rows) / (np.count_nonzero(counts) * np.maximum(counts, 1))
    learn_scaling(columns, bounds, fill, centre, inverse_scale)
    return folds


def _medians(columns: np.ndarray) -> np.ndarray:
    """The median of each row's values; 0 where there are none."""
    ordered = np.sort(columns, axis=1)  # gaps go last
    counts = np.count_nonzero(~np.isnan(columns), axis=1)
    each = np.arange(len(columns))
    return np.nan_to_num((ordered[each, (counts - 1) // 2] + ordered[each, counts // 2]) / 2)
