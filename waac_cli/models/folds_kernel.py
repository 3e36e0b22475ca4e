"""Compiled access to folds, shared by the models' kernels."""

import numpy as np

from waac_cli.compiled import kernel, step
from waac_cli.models.folds import Folds
from waac_cli.models.simd import plain_int

# A spread this small beside the mean is rounding error, not information.
CONSTANT = 1e-13


@kernel
def learn_scaling(
    columns: np.ndarray,
    bounds: np.ndarray,
    fill: np.ndarray,
    centre: np.ndarray,
    inverse_scale: np.ndarray,
) -> None:
    """Set each fold's mean and 1 / sample standard deviation, from its training rows."""
    for j in range(len(columns)):
        for fold in range(len(bounds) - 1):
            before, after = columns[j, : bounds[fold]], columns[j, bounds[fold + 1] :]
            n = len(before) + len(after)
            gap = fill[fold, j]
            mean = (_moments(before, gap, 0.0)[0] + _moments(after, gap, 0.0)[0]) / n
            squares = _moments(before, gap, mean)[1] + _moments(after, gap, mean)[1]
            spread = np.sqrt(squares / max(n - 1, 1))
            centre[fold, j] = mean
            inverse_scale[fold, j] = 1 / spread if spread > CONSTANT * abs(mean) else 0.0


@step
def _moments(values: np.ndarray, gap: float, about: float) -> tuple[float, float]:
    total = squares = 0.0
    for i in range(len(values)):
        deviation = (gap if np.isnan(values[i]) else values[i]) - about
        total += deviation
        squares += deviation * deviation
    return total, squares


@step
def standardise(
    folds: Folds, fold: int, descriptor: int, training: np.ndarray, validation: np.ndarray
) -> None:
    """Write one descriptor's standardised values for a fold's training and validation rows."""
    start, stop = folds.bounds[fold], folds.bounds[fold + 1]
    standardise_rows(folds, fold, descriptor, plain_int(0), start, training)
    standardise_rows(folds, fold, descriptor, stop, len(folds.target), training[start:])
    standardise_rows(folds, fold, descriptor, start, stop, validation)


@step
def standardise_rows(
    folds: Folds, fold: int, descriptor: int, start: int, stop: int, out: np.ndarray
) -> None:
    values = folds.columns[descriptor][start:stop]
    fill, centre = folds.fill[fold, descriptor], folds.centre[fold, descriptor]
    factor, clip = folds.inverse_scale[fold, descriptor], folds.clip
    for i in range(len(values)):
        z = ((fill if np.isnan(values[i]) else values[i]) - centre) * factor
        z = clip if z > clip else z
        out[i] = -clip if z < -clip else z


@step
def training_target(folds: Folds, fold: int) -> np.ndarray:
    """The target of a fold's training rows, in the order that `standardise` writes them."""
    start, stop = folds.bounds[fold], folds.bounds[fold + 1]
    target = np.empty(len(folds.target) - (stop - start))
    for i in range(len(target)):
        target[i] = folds.target[i if i < start else i + stop - start]
    return target


@step
def selected(subset: np.ndarray) -> np.ndarray:
    """The positions of a subset's descriptors. Compiles far sooner than np.flatnonzero."""
    positions = np.empty(len(subset), np.int64)
    count = 0
    for j in range(len(subset)):
        positions[count] = j
        count += subset[j]
    return positions[:count]
