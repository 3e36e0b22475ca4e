"""Whether a model predicts, judged on rows that neither the search nor the fit has seen.

A predictive model is useful (it gets a quarter of the way from guessing to perfection) and is not
lucky (shuffled observed values almost never score as well). docs/statistics.md has the full rule.
"""

from typing import Any

import numpy as np

from waac_cli.data.dataset import Task
from waac_cli.validation.blocks import blocks
from waac_cli.validation.metrics import METRICS, Metric
from waac_cli.wording import figure

FEWEST_ROWS = 10
USEFUL_SKILL = 0.25
SHUFFLES = 999
SIGNIFICANCE = 0.005


@np.errstate(all="ignore")
def verdict(
    observed: np.ndarray,
    outputs: np.ndarray,
    task: Task,
    training_observed: np.ndarray,
    source: str,
    seed: int,
) -> dict[str, Any]:
    """`predictive` (None: cannot tell) and `text`. `source` is such as "external compounds"."""
    observed, outputs = np.asarray(observed, float), np.asarray(outputs, float)
    n, distinct = len(observed), len(np.unique(observed))
    if n < FEWEST_ROWS:
        return _said(
            None,
            f"Too few rows to tell: a verdict needs {FEWEST_ROWS} {source}, "
            f"and there {'is' if n == 1 else 'are'} {n or 'none'}.",
        )
    rows = f"{n:,} {source}"
    if distinct == 1:
        return _said(None, f"No way to tell: all {rows} have the same observed value.")
    if not np.isfinite(outputs).all():
        return _said(False, f"Not predictive: some of the {rows} got no finite prediction.")

    if task == "regression":
        metric, guessing = METRICS["r2"], 0.0
        name, context = "R²", _errors(observed, outputs, training_observed)
    else:
        metric, guessing = METRICS["balanced_accuracy"], 1 / distinct
        name, context = "balanced accuracy", f"guessing gives {guessing:.3f}"
    score = metric.score_one(observed, outputs)
    useful = guessing + USEFUL_SKILL * (1 - guessing)
    found = f"on {rows}, {name} is {score:.3f} ({context})"
    if score < useful:
        return _said(False, f"Not predictive: {found}, short of the {useful:.3f} required.")
    if (chance := _p_value(metric, observed, outputs, seed)) > SIGNIFICANCE:
        return _said(
            None, f"Too few rows to tell: {found}, but that could be luck (p = {chance:.3f})."
        )
    return _said(True, f"Predictive: {found}, which luck does not explain.")


def _said(predictive: bool | None, text: str) -> dict[str, Any]:
    return {"predictive": predictive, "text": text}


def _errors(observed: np.ndarray, outputs: np.ndarray, training_observed: np.ndarray) -> str:
    rmse = METRICS["rmse"].score_one
    baseline = rmse(observed, np.full_like(outputs, np.mean(training_observed)))
    return (
        f"RMSE {figure(rmse(observed, outputs))}, against {figure(baseline)} for the training mean"
    )


def _p_value(metric: Metric, observed: np.ndarray, outputs: np.ndarray, seed: int) -> float:
    """The share of shuffles that score as well as the true order, which counts as one of them."""
    rng = np.random.default_rng(seed)
    to_match = metric.score_one(observed, outputs) - 1e-12  # rounding must not break a tie
    as_good = 1
    for block in blocks(SHUFFLES, outputs.size):
        count = block.stop - block.start
        shuffled = rng.permuted(np.tile(observed, (count, 1)), axis=1)
        scores = metric.score(shuffled, np.broadcast_to(outputs, (count, *outputs.shape)))
        as_good += int((scores >= to_match).sum())
    return as_good / (SHUFFLES + 1)
