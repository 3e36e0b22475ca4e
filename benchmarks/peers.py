"""The same candidates fitted by other libraries, and candidates sampled from a real search."""

import logging
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from waac_cli.engine.problem import RUN, Problem, Repeat
from waac_cli.engine.repeat import LiveRepeat
from waac_cli.engine.state import RepeatState
from waac_cli.models.folds import Folds
from waac_cli.search.base import Candidates
from waac_cli.workflows.execution import Execution

warnings.simplefilter("ignore")
logging.disable(logging.WARNING)


def estimator(problem: Problem, values: np.ndarray, size: int, library: str = "sklearn") -> Any:
    """scikit-learn's, or with `sklearnex` Intel's, equivalent of a candidate's model."""
    kind, classes = problem.settings.model.type, problem.classification
    weights = (
        {"class_weight": "balanced"} if problem.settings.model.class_weight == "balanced" else {}
    )

    def named(module: str, regressor: str, classifier: str) -> Any:
        return getattr(import_module(f"{library}.{module}"), classifier if classes else regressor)

    if kind == "pls":
        return named("cross_decomposition", *["PLSRegression"] * 2)(int(values[0]), scale=False)
    if kind == "svm":
        options = weights if classes else {"epsilon": values[1]}
        return named("svm", "SVR", "SVC")(C=values[0], gamma=values[2] / size, **options)
    if kind == "rf":
        return named("ensemble", "RandomForestRegressor", "RandomForestClassifier")(
            int(values[0]), max_features=int(values[1]), min_samples_split=int(values[2]) + 1,
            n_jobs=1, random_state=0, **weights,
        )  # fmt: skip
    plain = problem.model.describe(values, classes)["weighting"] in ("arithmetic", "geometric")
    return named("neighbors", "KNeighborsRegressor", "KNeighborsClassifier")(
        int(values[0]), weights="uniform" if plain else "distance", n_jobs=1
    )


def fold_fit(
    problem: Problem, folds: Folds, fold: int, subset: np.ndarray, model: Any
) -> Callable[[], np.ndarray]:
    """A call that fits and predicts one fold. Standardising is done first, and not timed."""
    z = folds.scaling(fold).apply(folds.columns.T)[:, subset]
    rows = folds.training_rows(fold)
    x, new = (
        np.ascontiguousarray(z[rows]),
        np.ascontiguousarray(z[slice(*folds.bounds[fold : fold + 2])]),
    )
    y = folds.target[rows]
    if not problem.classification:
        mean, spread = y.mean(), y.std(ddof=1)
        return lambda: np.ravel(model.fit(x, (y - mean) / spread).predict(new)) * spread + mean
    if problem.settings.model.type == "pls":
        indicators = np.eye(folds.n_classes)[y.astype(int)]
        return lambda: model.fit(x, indicators).predict(new).argmax(axis=1)
    return lambda: model.fit(x, y).predict(new)


def watched_search(
    problem: Problem, seconds: float = np.inf, jobs: int = 1
) -> tuple[RepeatState, Candidates, Folds]:
    """The first repeat, and a few candidates from each of its iterations."""
    rng, sampled = np.random.default_rng(0), []
    with Execution(jobs).team(problem) as team:
        began = time.monotonic()
        live = LiveRepeat(problem, Repeat(RUN, 1), RepeatState(), team)
        live.state.seconds = time.monotonic() - began  # preparing the folds counts too
        ask = live.strategy.ask

        def ask_and_sample() -> Candidates:
            batch = ask()
            rows = rng.integers(len(batch.subsets), size=5)
            sampled.append([part[rows] for part in batch])
            return batch

        live.strategy.ask = ask_and_sample
        state = team.run(live.advance, seconds)
    candidates = Candidates(*map(np.concatenate, zip(*sampled, strict=True)))
    return state, live.objective.effective(candidates), live.objective.folds
