"""Every model, task and objective beside scikit-learn, and every strategy's own overhead.

A cell is one repeat of the recommended search on one core. A long repeat is extrapolated from its
start, with no further help from the cache, unless the ratio is near the target. scikit-learn fits
every candidate, at its mean time for a sample, and is not charged for standardising or scoring.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from threadpoolctl import threadpool_limits

from benchmarks.common import fastest, print_table, problem_for
from benchmarks.peers import estimator, fold_fit, watched_search
from benchmarks.tables import as_dataset, shapes, synthetic
from waac_cli.data.dataset import Dataset
from waac_cli.engine.problem import RELEVANCE_TREES, RUN, Problem, Repeat
from waac_cli.models import MODELS
from waac_cli.search import STRATEGIES

SECONDS = 2.0
PEER_SECONDS = 0.3
CLOSE_CALL = 15  # near the target of 10, the whole repeat is timed
OBJECTIVES = ("holdout", "cv", "loo")
MOST_LOO_ROWS = {"svm": 2000, "rf": 2000}  # past these, one candidate takes minutes


def ratio(data: Dataset, model: str, validation: str) -> float | None:
    problem = problem_for(data, f"model.type={model}", f"objective.validation={validation}")
    if validation == "loo" and len(data.y) > MOST_LOO_ROWS.get(model, np.inf):
        return None
    watched_search(problem, 0)  # loads the kernels
    estimate = measured(problem, SECONDS, PEER_SECONDS)
    return estimate if estimate > CLOSE_CALL else measured(problem, np.inf, 10 * PEER_SECONDS)


def measured(problem: Problem, seconds: float, peer_seconds: float) -> float:
    opening, *_ = watched_search(problem, 0)
    state, sampled, folds = watched_search(problem, opening.seconds + seconds)
    search = problem.settings.search.strategy_settings
    planned = search.ants * search.iterations
    ours = state.seconds
    if not state.finished:
        each = (state.seconds - opening.seconds) / (state.fitted - opening.fitted)
        ours += each * (planned - max(state.candidates, state.fitted))

    times: list[float] = []
    for row in np.random.default_rng(0).permutation(len(sampled.subsets)):
        subset, values = sampled.subsets[row], sampled.values[row]
        fit = fold_fit(problem, folds, 0, subset, estimator(problem, values, subset.sum()))
        with suppress(ValueError):  # its PLS fails on some subsets of low rank
            times.append(fastest(fit, 2)[0])
        if sum(times) > peer_seconds:
            break
    theirs = np.mean(times) * folds.n_folds * planned
    return (theirs + (guiding_forest_seconds(problem) if search.guidance else 0)) / ours


def guiding_forest_seconds(problem: Problem) -> float:
    """On a wide table the search starts from a forest's importances, on either library."""
    rows, trees = problem.rows(Repeat(RUN, 1))[0], 10
    if problem.classification:
        forest = RandomForestClassifier(trees)
    else:
        forest = RandomForestRegressor(trees, max_features=1 / 3, min_samples_split=6)
    x, y = problem.dataset.x[rows], problem.dataset.y[rows]
    return fastest(lambda: forest.fit(x, y), 1)[0] * RELEVANCE_TREES / trees


def matrix(models: list[str]) -> Iterator[list[str]]:
    for name, x, y in shapes():
        both = as_dataset(x, y), as_dataset(x, y > np.median(y), "classification")
        for model in models:
            ratios = [ratio(data, model, validation) for data in both for validation in OBJECTIVES]
            cells = [f"{value:,.{int(value < 20)}f}×" if value else "-" for value in ratios]
            yield [f"{name} ({len(x):,} × {x.shape[1]:,})", model, *cells]


def overhead(data: Dataset, method: str) -> str:
    """Microseconds a candidate in ask and tell, with made-up losses."""
    problem, rng = problem_for(data, f"search.method={method}"), np.random.default_rng(0)
    objective = problem.objective(Repeat(RUN, 1), 0)
    strategy = problem.strategy(Repeat(RUN, 1), objective.n_rows, objective)
    weights, seconds, counts = rng.random(len(data.names)), [], []
    while not strategy.finished and len(counts) < 40:
        began = time.perf_counter()
        batch = strategy.ask()
        asked = time.perf_counter()
        losses = 1 / (1 + batch.subsets @ weights)
        scored = time.perf_counter()
        strategy.tell(batch, losses)
        seconds.append(asked - began + time.perf_counter() - scored)
        counts.append(len(losses))
    return f"{1e6 * sum(seconds[1:]) / sum(counts[1:]):.1f}"  # the first has one-off preparation


def main() -> None:
    with threadpool_limits(1):
        columns = [
            f"{task} {objective}" for task in ("Regression", "Classes") for objective in OBJECTIVES
        ]
        print_table(
            "Searches: times as fast as scikit-learn",
            ["Table", "Model", *columns],
            matrix(sys.argv[1:] or list(MODELS)),
        )
        widths = {width: as_dataset(*synthetic(100, width)) for width in (50, 200, 2000, 20_000)}
        print_table(
            "A strategy's own time, in microseconds a candidate",
            ["Method", *(f"100 × {width:,}" for width in widths)],
            (
                [m, *(overhead(data, m) for data in widths.values())]
                for m in STRATEGIES
                if m != "none"
            ),
        )


if __name__ == "__main__":
    main()
