"""Percentile bootstrap intervals: how much a statistic owes to the choice of test rows."""

from collections.abc import Callable

import numpy as np

from waac_cli.data.dataset import Task
from waac_cli.validation.blocks import blocks
from waac_cli.validation.metrics import METRICS, dense_ranks, roc_auc_from_ranks
from waac_cli.validation.regression import residual_slope
from waac_cli.wording import HEADLINES

RESAMPLES = 1000
PERCENTILES = (2.5, 97.5)
FEWEST_ROWS = 5

# From row numbers (resamples, rows) to each statistic's values (resamples,).
Scorer = Callable[[np.ndarray], dict[str, np.ndarray]]


@np.errstate(all="ignore")
def bootstrap_intervals(
    observed: np.ndarray, outputs: np.ndarray, task: Task, seed: int
) -> dict[str, list[float] | None]:
    """A 95% interval [low, high] for each headline statistic, or None where there is none."""
    observed, outputs = np.asarray(observed, float), np.asarray(outputs, float)
    n = len(observed)
    if n < FEWEST_ROWS or np.isnan(outputs).any():
        return dict.fromkeys(HEADLINES[task])
    score = (_regression if task == "regression" else _classification)(observed, outputs)
    rng = np.random.default_rng(seed)
    scored = [
        score(rng.integers(n, size=(block.stop - block.start, n)))
        for block in blocks(RESAMPLES, outputs.size)
    ]
    return {
        name: _interval(np.concatenate([block[name] for block in scored]))
        for name in HEADLINES[task]
    }


def _regression(observed: np.ndarray, outputs: np.ndarray) -> Scorer:
    def score(rows: np.ndarray) -> dict[str, np.ndarray]:
        drawn, drawn_outputs = observed[rows], outputs.take(rows, axis=0)
        residuals = drawn_outputs[..., 0] - drawn
        return {
            **{name: METRICS[name].score(drawn, drawn_outputs) for name in ("rmse", "mae", "r2")},
            "bias": residuals.mean(axis=1),
            "residual_slope": residual_slope(drawn, residuals),
        }

    return score


def _classification(observed: np.ndarray, outputs: np.ndarray) -> Scorer:
    ranks = dense_ranks(outputs.T)  # resampling keeps their order, so one sort serves all

    def score(rows: np.ndarray) -> dict[str, np.ndarray]:
        drawn, drawn_outputs = observed[rows], outputs.take(rows, axis=0)
        return {
            name: METRICS[name].score(drawn, drawn_outputs)
            for name in ("accuracy", "balanced_accuracy", "mcc")
        } | {"roc_auc": roc_auc_from_ranks(drawn, ranks.take(rows, axis=1))}

    return score


def _interval(values: np.ndarray) -> list[float] | None:
    defined = values[np.isfinite(values)]
    return np.percentile(defined, PERCENTILES).tolist() if len(defined) else None
