"""Partial least squares; for classes, PLS-DA on an indicator of each."""

from collections.abc import Callable
from typing import Any

import numpy as np

from waac_cli.models.base import Arrays, Fit, Grid, Model, Parameter, Scorer, Value
from waac_cli.models.folds import Folds

PAPER_GRID_SIZE = 20
AUTO_COMPONENTS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50)
ROWS_PER_AUTO_COMPONENT = 5
MOST_SCANNED = 250
GRAM_BYTES = 128 * 2**20  # for all folds; past it, candidates are fitted from the rows


def paper_components(pool_size: int) -> list[int]:
    """Twenty values from 1, in the largest steps that stay under the pool size."""
    stride = max((pool_size - 2) // (PAPER_GRID_SIZE - 1), 1)
    return list(range(1, pool_size + 1, stride))[:PAPER_GRID_SIZE]


def auto_components(pool_size: int, n_rows: int) -> list[int]:
    most = max(min(pool_size, n_rows // ROWS_PER_AUTO_COMPONENT), 1)
    return sorted({min(count, most) for count in AUTO_COMPONENTS})


def _grams(folds: Folds, wanted: bool) -> Any:
    from waac_cli.models.pls_kernel import Grams, centred_rows
    from waac_cli.models.simd import DOUBLE_LANES, aligned_array

    size, n_rows = folds.columns.shape
    wanted = wanted and size <= 4 * n_rows and folds.n_folds * size**2 * 8 <= GRAM_BYTES
    count = folds.n_folds if wanted else 0
    # The quadratic form pays only when a fold validates more rows than there are descriptors.
    quadratic = not folds.n_classes and 2 * folds.bounds[-1] > size * folds.n_folds
    shape = count if quadratic else 0, size + 1, (size // DOUBLE_LANES + 1) * DOUBLE_LANES
    grams = Grams(
        np.empty((count, size, size)),
        np.empty((count, folds.n_outputs, size)),
        np.empty((count, size)),
        np.empty((count, folds.n_outputs)),
        aligned_array(shape, float),
    )
    for fold in range(count):
        x, xy, grams.x_mean[fold], grams.y_mean[fold] = centred_rows(folds, fold, np.arange(size))
        grams.xx[fold], grams.xy[fold] = x @ x.T, xy[:, :size]
        if quadratic:
            rows = slice(*folds.bounds[fold : fold + 2])
            z = folds.scaling(fold).apply(folds.columns[:, rows].T) - grams.x_mean[fold]
            both = np.column_stack([z, folds.target[rows] - grams.y_mean[fold, 0]])
            grams.validation[fold, :, : size + 1] = both.T @ both
    return grams


class PlsScorer(Scorer):
    def __init__(self, folds: Folds) -> None:
        super().__init__(folds)
        self.grams = _grams(folds, wanted=True)

    def outputs(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        from waac_cli.models.pls_kernel import fold_outputs

        outputs = np.empty((len(subsets), self.folds.n_outputs, self.folds.bounds[-1]))
        fold_outputs(self.folds, self.grams, subsets, values, outputs)
        return np.ascontiguousarray(outputs.transpose(0, 2, 1))

    def squared_errors(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        from waac_cli.models.pls_kernel import fold_squared_errors

        if not len(self.grams.validation):
            return super().squared_errors(subsets, values)
        errors = np.zeros(len(subsets))
        fold_squared_errors(self.folds, self.grams, subsets, values, errors)
        return errors


class Pls(Model):
    title = "partial least squares"
    linear = True
    parameters = (
        Parameter(
            "components",
            "Latent variables. auto: dense at the low end, capped by the rows. "
            "paper: 20 even steps up to the pool size.",
            integer=True,
            at_least=1,
            words=("auto", "paper"),
        ),
    )

    def default_grid(self, paper: bool, classification: bool) -> dict[str, list[Value]]:
        return {"components": ["paper" if paper else "auto"]}

    def axes(self, grid: Grid, pool_size: int, n_rows: int) -> list[np.ndarray]:
        named: dict[Value, list[int]] = {
            "paper": paper_components(pool_size),
            "auto": auto_components(pool_size, n_rows),
        }
        counts = [count for value in grid["components"] for count in named.get(value, [value])]
        return [np.unique(counts).astype(float)]

    def scan_axes(self, grid: Grid, pool_size: int, n_rows: int) -> list[np.ndarray]:
        # A named grid moves with the pool, so any count could have been tried.
        if any(isinstance(value, str) for value in grid["components"]):
            return [np.arange(1.0, min(pool_size, n_rows, MOST_SCANNED) + 1)]
        return self.axes(grid, pool_size, n_rows)

    def effective(self, values: np.ndarray, sizes: np.ndarray, n_rows: int) -> np.ndarray:
        return np.minimum(values, np.minimum(sizes, max(n_rows - 1, 1))[:, None])

    def memory(self, n_rows: int, n_descriptors: int, n_folds: int, n_outputs: int) -> int:
        return 8 * n_rows * n_descriptors + min(16 * n_folds * n_descriptors**2, 2 * GRAM_BYTES)

    def prepare(self, folds: Folds, spare_bytes: int) -> Scorer:
        return PlsScorer(folds)

    def fit(self, folds: Folds, values: np.ndarray, spare_bytes: int) -> Fit:
        from waac_cli.models.pls_kernel import fit_fold

        size, asked = len(folds.columns), int(values[0])
        coefficients, intercepts, rotations = fit_fold(
            folds, _grams(folds, wanted=False), 0, np.arange(size), asked
        )
        if len(rotations) < asked:  # stopped at the rank, or with nothing left to explain
            z = folds.scaling(0).apply(folds.columns.T)
            asked = max(min(asked, int(np.linalg.matrix_rank(z - z.mean(axis=0), rtol=1e-7))), 1)
        rotations = rotations[:, :size]
        arrays = {
            "coefficients": coefficients[:, :size].T.copy(),
            "intercepts": intercepts,
            "rotations": (rotations / np.linalg.norm(rotations, axis=1, keepdims=True)).T,
        }
        return Fit(arrays, np.array([float(asked)]))

    def predictor(self, arrays: Arrays, n_classes: int) -> Callable[[np.ndarray], np.ndarray]:
        return lambda z: z @ arrays["coefficients"] + arrays["intercepts"]

    def domain_space(self, arrays: Arrays, z: np.ndarray) -> np.ndarray:
        return z @ arrays["rotations"]
