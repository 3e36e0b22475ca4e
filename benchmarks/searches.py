"""Every model, task and objective beside scikit-learn, and every strategy's own overhead."""

import sys
import time
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import fastest, print_table, problem_for
from benchmarks.peers import estimator, fold_fit, watched_search
from benchmarks.tables import as_dataset, shapes, synthetic
from waac_cli.data.dataset import Dataset
from waac_cli.engine.problem import RUN, Repeat
from waac_cli.models import MODELS
from waac_cli.search import STRATEGIES

SECONDS = 0.25
PEER_SECONDS = 0.3
OBJECTIVES = ("holdout", "cv", "loo")
MOST_LOO_ROWS = {"pls": 1100, "knn": 1100, "svm": 100, "rf": 100}  # past these nobody waits for it


def ratio(data: Dataset, model: str, validation: str) -> str:
    """Per fit, so that the cache earns nothing, and with our strategy's time counted against us."""
    if validation == "loo" and len(data.y) > MOST_LOO_ROWS[model]:
        return "-"
    problem = problem_for(data, f"model.type={model}", f"objective.validation={validation}")
    watched_search(problem, 0)  # loads the kernels
    state, _, folds = watched_search(problem, SECONDS)
    objective = problem.objective(Repeat(RUN, 1), 2**30)
    # The first batch is all that a slow search has reached; a quick one has seen more like it.
    first = objective.effective(problem.strategy(Repeat(RUN, 1), objective.n_rows, objective).ask())
    times: list[float] = []
    for subset, values in list(zip(*first, strict=True))[: state.fitted]:
        fit = fold_fit(problem, folds, 0, subset, estimator(problem, values, subset.sum()))
        times.append(fastest(fit, 1)[0])
        if sum(times) > PEER_SECONDS:
            break
    return f"{np.mean(times) * folds.n_folds / (state.seconds / state.fitted):.0f}×"


def matrix(models: list[str]) -> Iterator[list[str]]:
    for name, x, y in shapes():
        both = as_dataset(x, y), as_dataset(x, y > np.median(y), "classification")
        for model in models:
            cells = [ratio(data, model, validation) for data in both for validation in OBJECTIVES]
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
    import sklearn.ensemble  # noqa: F401  (loaded first, so that the limit reaches its OpenMP)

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
