"""Radial support vector machines: ε-regression as in R's e1071, and C-SVC one against one."""

import threading
from collections.abc import Callable

import numpy as np

from waac_cli.errors import InputError
from waac_cli.models.base import Arrays, Fit, Model, Parameter, Scorer, Value
from waac_cli.models.folds import Folds

FEWEST_CACHED_ROWS = 64
PREDICTION_BLOCK = 2**17  # kernel entries at a time: they stay in the processor's cache

_per_thread = threading.local()


def _workspace(n_rows: int, spare_bytes: int) -> np.ndarray:
    """This thread's room for kernel rows. Fresh pages would cost as much as the fit."""
    from waac_cli.models.simd import aligned_array

    width = n_rows + 32
    size = width * min(n_rows + 1, max(spare_bytes // (4 * width), FEWEST_CACHED_ROWS))
    if len(getattr(_per_thread, "workspace", ())) < size:
        _per_thread.workspace = ()
        _per_thread.workspace = aligned_array((size,), np.float32)
    return _per_thread.workspace[:size]


def _fit_candidates(
    folds: Folds, subsets: np.ndarray, values: np.ndarray, spare_bytes: int, machines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    from waac_cli.models.svm_kernel import fit_candidates

    decisions = np.zeros((len(subsets), folds.bounds[-1], _n_machines(folds.n_classes)))
    workspace = _workspace(folds.most_training_rows, spare_bytes)
    return decisions, fit_candidates(folds, subsets, values, workspace, decisions, machines)


def _n_machines(n_classes: int) -> int:
    return max(n_classes * (n_classes - 1) // 2, 1)


def _outputs(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's smallest margin over any other, which ranks rows smoothly.

    The class with most votes, as libsvm counts them, always has the largest output.
    """
    if not n_classes:
        return decisions
    margins = np.full((n_classes, *decisions.shape[:-1]), np.inf)
    votes = np.zeros(margins.shape, np.int16)
    for machine, (first, second) in enumerate(zip(*np.triu_indices(n_classes, 1), strict=True)):
        decision = decisions[..., machine]
        np.minimum(margins[first], decision, out=margins[first])
        np.minimum(margins[second], -decision, out=margins[second])
        votes[first] += decision > 0
        votes[second] += decision <= 0
    winner = votes.argmax(axis=0)[None]
    lift = 1e-9 * (margins.argmax(axis=0) != winner)
    np.put_along_axis(margins, winner, margins.max(axis=0) + lift, axis=0)
    return np.ascontiguousarray(np.moveaxis(margins, 0, -1))


class SvmScorer(Scorer):
    def __init__(self, folds: Folds, spare_bytes: int) -> None:
        super().__init__(folds)
        self.spare_bytes = spare_bytes

    def outputs(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        decisions, converged = _fit_candidates(
            self.folds, subsets, values, self.spare_bytes, np.empty((0, 0))
        )
        outputs = _outputs(decisions, self.folds.n_classes)
        outputs[~converged] = np.nan
        return outputs


class Svm(Model):
    title = "support vector machine"
    parameters = (
        Parameter("C", "The cost of an error.", above=0),
        Parameter(
            "epsilon",
            "Errors up to this are free; in standard deviations of the target.",
            at_least=0,
            regression_only=True,
        ),
        Parameter("gamma_scale", "gamma = gamma_scale / selected descriptors.", above=0),
    )

    def default_grid(self, paper: bool, classification: bool) -> dict[str, list[Value]]:
        if paper:
            epsilons: list[Value] = [round(0.01 + 0.1 * tenths, 2) for tenths in range(17)]
            return {"C": list(range(1, 32, 2)), "epsilon": epsilons, "gamma_scale": [1]}
        return {
            "C": [0.5, 1, 2, 4, 8, 16],
            "epsilon": [0.05, 0.1, 0.2, 0.4],
            "gamma_scale": [0.125, 0.25, 0.5, 1, 2],
        }

    def memory(self, n_rows: int, n_descriptors: int, n_folds: int, n_outputs: int) -> int:
        return 4 * n_rows * (2 * n_descriptors + FEWEST_CACHED_ROWS)

    def prepare(self, folds: Folds, spare_bytes: int) -> Scorer:
        return SvmScorer(folds, spare_bytes)

    def fit(self, folds: Folds, values: np.ndarray, spare_bytes: int) -> Fit:
        size, n_rows = folds.columns.shape
        machines = np.zeros((_n_machines(folds.n_classes), n_rows + 1))
        everything = np.ones((1, size), bool)
        if not _fit_candidates(folds, everything, values[None], spare_bytes, machines)[1][0]:
            raise InputError(
                f"The SVM with C = {values[0]:g} did not converge within its iteration limit. "
                "Use smaller values in model.grid.C."
            )
        support = np.flatnonzero(machines[:, :-1].any(axis=0))
        arrays = {
            "support_vectors": folds.scaling(0).apply(folds.columns[:, support].T),
            "coefficients": machines[:, support].T,
            "intercepts": machines[:, -1],
            "gamma": np.array(values[2] / size),
        }
        return Fit(arrays, values)

    def predictor(self, arrays: Arrays, n_classes: int) -> Callable[[np.ndarray], np.ndarray]:
        support, gamma = arrays["support_vectors"], float(arrays["gamma"])
        # With two more columns, one product gives -gamma |z - s|² whole.
        norms = np.square(support).sum(axis=1)
        right = gamma * np.column_stack([2 * support, -norms, -np.ones(len(support))]).T
        block = max(PREDICTION_BLOCK // max(len(support), 1), 16)

        def predict(z: np.ndarray) -> np.ndarray:
            z = np.clip(z, -1e100, 1e100)  # squares stay finite
            left = np.column_stack([z, np.ones(len(z)), np.square(z).sum(axis=1)])
            decisions = np.empty((len(z), len(arrays["intercepts"])))
            for start in range(0, len(z), block):
                kernel = left[start : start + block] @ right
                decisions[start : start + block] = (
                    np.exp(kernel, out=kernel) @ arrays["coefficients"]
                )
            return _outputs(decisions + arrays["intercepts"], n_classes)

        return predict
