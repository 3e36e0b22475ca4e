"""The scores that a search can optimise, each for a whole batch of candidates at once.

`outputs` has the shape (candidates, rows, outputs): one output for regression, else one per class,
the largest naming the class. `observed` is (rows,), or (candidates, rows) for resamples. Every sum
runs along a contiguous last axis, so no candidate's score depends on the rest of its batch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from waac_cli.data.dataset import Task

Formula = Callable[[np.ndarray, np.ndarray], np.ndarray]


def ratio(numerator: np.ndarray | float, denominator: np.ndarray | float) -> np.ndarray:
    """The quotient, or NaN where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))


def centred(values: np.ndarray) -> np.ndarray:
    """Deviations from the mean of the last axis; exactly 0 for constant values."""
    shifted = values - values[..., :1]
    return shifted - shifted.sum(axis=-1, keepdims=True) / max(values.shape[-1], 1)


def sum_of_squares(values: np.ndarray) -> np.ndarray:
    return np.square(values).sum(axis=-1)


def _residuals(observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return np.subtract(outputs[..., 0], observed, dtype=np.float64, order="C")


def _rmse_from_squared_errors(sse: np.ndarray, observed: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(sse, 0) / observed.shape[-1])


def _r2_from_squared_errors(sse: np.ndarray, observed: np.ndarray) -> np.ndarray:
    return 1 - ratio(np.maximum(sse, 0), sum_of_squares(centred(observed)))


def _rmse(observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return _rmse_from_squared_errors(sum_of_squares(_residuals(observed, outputs)), observed)


def _r2(observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return _r2_from_squared_errors(sum_of_squares(_residuals(observed, outputs)), observed)


def _mae(observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return np.abs(_residuals(observed, outputs)).mean(axis=-1)


def _tally(codes: np.ndarray, n_codes: int) -> np.ndarray:
    """How often each code occurs in each row of `codes`: (candidates, n_codes)."""
    offsets = n_codes * np.arange(len(codes))[:, None]
    counts = np.bincount((codes + offsets).ravel(), minlength=n_codes * len(codes))
    return counts.reshape(len(codes), n_codes)


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))


def confusion_matrices(observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Counts of the shape (candidates, observed class, predicted class)."""
    n_classes = outputs.shape[-1]
    cells = observed.astype(np.int64) * n_classes + outputs.argmax(axis=-1)
    return _tally(cells, n_classes**2).reshape(-1, n_classes, n_classes)


def sensitivities(confusion: np.ndarray) -> np.ndarray:
    """The share of each class that was recognised; NaN for a class with no rows."""
    return ratio(np.einsum("...ii->...i", confusion), confusion.sum(axis=-1))


def _accuracy(observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return (outputs.argmax(axis=-1) == observed).mean(axis=-1)


def _balanced_accuracy(observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return _mean_of_defined(sensitivities(confusion_matrices(observed, outputs)))


def _mcc(observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Gorodkin's form for any number of classes; 0 when either side holds only one class."""
    confusion = confusion_matrices(observed, outputs)
    n = observed.shape[-1]
    actual, called = confusion.sum(axis=2), confusion.sum(axis=1)
    covariance = n * np.einsum("cii->c", confusion) - (actual * called).sum(axis=1)
    variances = (n * n - sum_of_squares(actual)).astype(float) * (n * n - sum_of_squares(called))
    return np.nan_to_num(ratio(covariance, np.sqrt(variances)))


def dense_ranks(values: np.ndarray) -> np.ndarray:
    """0 for the lowest value along the last axis, 1 for the next; equal values share a rank."""
    order = values.argsort(axis=-1)
    ascending = np.take_along_axis(values, order, axis=-1)
    rises = np.zeros(values.shape, dtype=np.int64)
    rises[..., 1:] = ascending[..., 1:] != ascending[..., :-1]
    ranks = np.empty_like(rises)
    np.put_along_axis(ranks, order, rises.cumsum(axis=-1), axis=-1)
    return ranks


def roc_auc_from_ranks(observed: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The mean over the observed classes of one against the rest, a tie counting half.

    `ranks` is (classes, candidates, rows), from `dense_ranks`.
    """
    n = ranks.shape[-1]
    areas = np.empty((ranks.shape[1], len(ranks)))
    for code, class_ranks in enumerate(ranks):
        counts = _tally(class_ranks + n * (observed == code), 2 * n)
        others, members = counts[:, :n], counts[:, n:]
        twice_wins = (members * (2 * others.cumsum(axis=1) - others)).sum(axis=1)
        areas[:, code] = ratio(twice_wins, 2 * members.sum(axis=1) * others.sum(axis=1))
    return _mean_of_defined(areas)


def _roc_auc(observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    by_class = np.ascontiguousarray(np.moveaxis(outputs, -1, 0))
    return roc_auc_from_ranks(observed, dense_ranks(by_class))


@dataclass(frozen=True)
class Metric:
    task: Task
    kind: Literal["error", "share", "signed"]  # from 0 up; 0 to 1; at most 1, perhaps negative
    formula: Formula
    from_squared_errors: Formula | None = None  # (sums of squared errors, observed) -> scores

    @property
    def higher_is_better(self) -> bool:
        return self.kind != "error"

    def score(self, observed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """A score per candidate; NaN where it is undefined or an output is NaN."""
        if outputs.size == 0:
            return np.full(len(outputs), np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self.formula(observed, outputs)
        if self.task == "classification":  # argmax and sorting would hide a NaN
            scores[np.isnan(outputs).any(axis=(1, 2))] = np.nan
        return scores

    def score_one(self, observed: np.ndarray, outputs: np.ndarray) -> float:
        """The score of one model, whose outputs are (rows, outputs)."""
        return float(self.score(observed, outputs[None])[0])

    def penalised(self, scores: np.ndarray, sizes: np.ndarray, penalty: float) -> np.ndarray:
        """Scores made worse by the number of descriptors, still in the metric's own direction."""
        surcharge = penalty * np.asarray(sizes)
        if self.kind == "error":
            return scores * (1 + surcharge)
        if self.kind == "share":
            return scores / (1 + surcharge)
        return scores - (1 - scores) * surcharge if penalty else scores

    def loss(self, penalised: np.ndarray) -> np.ndarray:
        """At least 0, lower is better, and infinite for a candidate without a score."""
        losses = 1 - penalised if self.higher_is_better else penalised
        return np.where(np.isnan(losses), np.inf, np.maximum(losses, 0))

    def fitness(self, losses: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """What a colony deposits, from 0 to 1. For regression, predicting the mean earns 0.5."""
        if self.task == "classification":
            return np.clip(1 - losses, 0, 1)
        the_mean = np.full((1, len(observed), 1), observed.mean())
        loss_of_mean = float(self.loss(self.score(observed, the_mean))[0])
        scale = loss_of_mean if 0 < loss_of_mean < np.inf else 1.0
        return scale / (scale + losses)


METRICS: dict[str, Metric] = {
    "rmse": Metric("regression", "error", _rmse, _rmse_from_squared_errors),
    "mae": Metric("regression", "error", _mae),
    "r2": Metric("regression", "signed", _r2, _r2_from_squared_errors),
    "accuracy": Metric("classification", "share", _accuracy),
    "balanced_accuracy": Metric("classification", "share", _balanced_accuracy),
    "mcc": Metric("classification", "signed", _mcc),
    "roc_auc": Metric("classification", "share", _roc_auc),
}
