"""Race waac against other Python selectors, at equal wall time and on two cores.

waac runs with its defaults, and each rival gets the time that it took. Every contestant delivers a
radial SVM tuned over the same grid, and is judged on the same external rows. A rival selects for
two thirds of the time and tunes for the rest. It selects with the SVM where the time allows a real
search, and otherwise with a linear model. Starting worker processes and loading compiled kernels
do not count towards the time.
"""

import _thread
import contextlib
import io
import math
import os
import random
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.base import clone
from sklearn.feature_selection import RFECV, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, root_mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ParameterGrid,
    StratifiedKFold,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn_genetic import GAFeatureSelectionCV
from sklearn_genetic.callbacks.base import BaseCallback
from threadpoolctl import threadpool_limits

from benchmarks.common import ROOT, fastest, print_table
from waac_cli import WAACClassifier, WAACRegressor
from waac_cli.models import MODELS
from waac_cli.spec.protocols import MOST_DESCRIPTORS

CORES = 2
FOLDS = 3
SELECTION_SHARE = 2 / 3
FITS_PER_DESCRIPTOR = 8  # with time for fewer candidates than this, the SVM is too slow to select
now = time.monotonic


class Data(NamedTuple):
    name: str
    x: pd.DataFrame
    y: np.ndarray
    external_x: pd.DataFrame
    external_y: np.ndarray

    @property
    def classification(self) -> bool:
        return self.y.dtype.kind != "f"

    def error(self, predicted: np.ndarray) -> str:
        if self.classification:
            return f"{1 - balanced_accuracy_score(self.external_y, predicted):.3f}"
        return f"{root_mean_squared_error(self.external_y, predicted):#.3g}"


class Result(NamedTuple):
    predict: Callable[[pd.DataFrame], np.ndarray]
    descriptors: int
    how: str


def data_sets(folder: Path) -> Iterator[Data]:
    def data(name: str, target: str, train: pd.DataFrame, external: pd.DataFrame) -> Data:
        pool = train.columns.difference([target, "id", "smiles"], sort=False)
        y, external_y = train[target].to_numpy(), external[target].to_numpy()
        return Data(name, train[pool], y, external[pool], external_y)

    def read(place: Path, *names: str) -> pd.DataFrame:
        return pd.concat(pd.read_csv(place / f"{name}.csv") for name in names)

    place = ROOT / "data/solubility"
    yield data("Solubility (RMSE, log units)", "logS", read(place, "train"), read(place, "test"))
    place = folder / "karthikeyan"
    train = read(place, "internaltraining", "internaltest")
    yield data("Melting point (RMSE, °C)", "mp", train, read(place, "externaltest"))
    table = read(folder / "benchmarks", "biodegradation")
    parts = train_test_split(table, test_size=0.25, stratify=table["class"], random_state=1)
    yield data("Biodegradation (1 − balanced accuracy)", "class", *parts)


def waac(data: Data, seed: int, **settings: int) -> Result:
    kind = WAACClassifier if data.classification else WAACRegressor
    model = kind(folds=FOLDS, n_jobs=CORES, random_state=seed, **settings).fit(data.x, data.y)
    return Result(model.predict, len(model.descriptors_), "the defaults")


class Rival:
    """What the rivals share: cleaning, folds, the learners and the final tuning."""

    def __init__(self, data: Data, seconds: float, seed: int) -> None:
        self.data, self.seed = data, seed
        self.deadline, self.selection_ends = now() + seconds, now() + SELECTION_SHARE * seconds
        clip = FunctionTransformer(lambda z: z.clip(-3, 3))  # as waac's recommended protocol does
        self.cleaning = make_pipeline(
            SimpleImputer(strategy="median"), VarianceThreshold(), StandardScaler(), clip
        )
        self.x = self.cleaning.fit_transform(data.x)
        self.most = min(MOST_DESCRIPTORS, self.x.shape[1])
        if data.classification:
            self.y = np.unique(data.y, return_inverse=True)[1]
            self.svm = SVC(C=2, gamma="auto", class_weight="balanced")
            self.linear = LogisticRegression(class_weight="balanced", max_iter=1000)
            splitter, scoring = StratifiedKFold, "balanced_accuracy"
        else:
            self.y = (data.y - data.y.mean()) / data.y.std()
            self.svm, self.linear = SVR(C=2, epsilon=0.2, gamma="auto"), Ridge()
            splitter, scoring = KFold, "neg_root_mean_squared_error"
        self.validation = {
            "cv": splitter(FOLDS, shuffle=True, random_state=seed),
            "scoring": scoring,
            "n_jobs": CORES,
        }

    @property
    def left(self) -> float:
        return max(self.selection_ends - now(), 0)

    def cost(self, learner: Any, width: int) -> float:
        """The seconds that one core takes to cross-validate a candidate."""
        options = self.validation | {"n_jobs": 1}
        return fastest(lambda: cross_val_score(learner, self.x[:, :width], self.y, **options), 1)[0]

    def learner(self) -> tuple[Any, float]:
        """The learner to select with, and the wall time of one candidate."""
        each = self.cost(self.svm, 10) / CORES
        if each * FITS_PER_DESCRIPTOR * self.x.shape[1] < self.left:
            return self.svm, each
        return self.linear, self.cost(self.linear, self.most) / CORES

    def tuned(self, columns: np.ndarray, how: str) -> Result:
        """Try the grid's points, the usual one first and the rest shuffled, while time remains."""
        x, grid = self.x[:, columns], MODELS["svm"].default_grid(False, self.data.classification)
        axes = {"C": grid["C"], "gamma": [float(g) / len(columns) for g in grid["gamma_scale"]]}
        axes |= {} if self.data.classification else {"epsilon": grid["epsilon"]}
        points = list(ParameterGrid(axes))
        random.Random(self.seed).shuffle(points)
        points.insert(0, {"C": self.svm.C})
        tried, batch_seconds = [], 0.0
        with parallel_config("threading"):  # libsvm releases the GIL
            # Time for another batch and, at about half as much, the refit.
            while points and (not tried or now() + 1.5 * batch_seconds < self.deadline):
                batch = [{key: [value] for key, value in p.items()} for p in points[:CORES]]
                points, began = points[CORES:], now()
                search = GridSearchCV(self.svm, batch, refit=False, **self.validation)
                search.fit(x, self.y)
                tried.append((search.best_score_, search.best_params_))
                batch_seconds = now() - began
        model = clone(self.svm).set_params(**max(tried, key=lambda t: t[0])[1]).fit(x, self.y)

        def predict(rows: pd.DataFrame) -> np.ndarray:
            y, predicted = self.data.y, model.predict(self.cleaning.transform(rows)[:, columns])
            if self.data.classification:
                return np.unique(y)[predicted]
            return predicted * y.std() + y.mean()

        untried = f"{len(points)} grid points untried" if points else "whole grid"
        return Result(predict, len(columns), f"{how}; {untried}")


class _WhileTimeRemains(BaseCallback):
    """Stops before a generation that would overrun; the library's timer stops after it."""

    def __init__(self, deadline: float) -> None:
        self.deadline, self.last = deadline, now()

    def on_step(self, record: Any = None, logbook: Any = None, estimator: Any = None) -> bool:
        generation, self.last = now() - self.last, now()
        return now() + generation > self.deadline


def genetic(data: Data, seconds: float, seed: int) -> Result:
    rival = Rival(data, seconds, seed)
    learner, each = rival.learner()
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (the library draws from the global generators)
    # Its workers share out one candidate's folds, which for a quick fit costs more than it saves.
    options = rival.validation | {"n_jobs": CORES if each > 0.015 else 1}
    population = int(np.clip(math.sqrt(rival.left / each) / 2, 4, 50))
    search = GAFeatureSelectionCV(
        learner, population_size=population, generations=10_000, max_features=rival.most,
        crossover_probability=0.8, mutation_probability=0.2, verbose=False, **options,
    )  # fmt: skip
    with contextlib.redirect_stdout(io.StringIO()):
        search.fit(rival.x, rival.y, callbacks=_WhileTimeRemains(rival.selection_ends))
    how = f"{type(learner).__name__}, {len(search.history['gen'])} generations of {population}"
    return rival.tuned(np.flatnonzero(search.support_), how)


def floating(data: Data, seconds: float, seed: int) -> Result:
    rival = Rival(data, seconds, seed)
    learner = rival.learner()[0]
    search = SequentialFeatureSelector(learner, (1, rival.most), floating=True, **rival.validation)
    # Ctrl-C is mlxtend's documented way to stop early and keep the subsets so far.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    timer = threading.Timer(rival.left, _thread.interrupt_main)
    with contextlib.suppress(KeyboardInterrupt), contextlib.redirect_stderr(io.StringIO()):
        timer.start()
        search.fit(rival.x, rival.y)
        timer.cancel()
    if not search.subsets_:
        return rival.tuned(np.arange(rival.x.shape[1]), "no step finished")
    best = max(search.subsets_.values(), key=lambda subset: subset["avg_score"])
    how = f"{type(learner).__name__}, reached {max(search.subsets_)} descriptors"
    return rival.tuned(np.array(best["feature_idx"]), how)


def elimination(data: Data, seconds: float, seed: int) -> Result:
    rival = Rival(data, seconds, seed)
    width = rival.x.shape[1]  # RFECV ranks by coefficients, so its learner is linear
    step = math.ceil(width * rival.cost(rival.linear, width) / max(rival.left, 0.01))
    search = RFECV(rival.linear, step=min(step, width - 1), **rival.validation)
    search.fit(rival.x, rival.y)
    how = f"{type(rival.linear).__name__}, step {search.step}"
    return rival.tuned(np.flatnonzero(search.support_), how)


RIVALS = {
    "sklearn-genetic-opt": genetic,
    "mlxtend floating": floating,
    "RFECV + grid search": elimination,
}


def start_workers() -> None:
    x = np.arange(20.0)[:, None]
    task = delayed(cross_val_score)(SVR(), x, x[:, 0])
    Parallel(CORES)([task] * 4 * CORES)


def race(data: Data, seed: int) -> Iterator[list[object]]:
    def row(name: str, contestant: Callable[[], Result]) -> tuple[float, list[object]]:
        with threadpool_limits(1):  # the workers take the cores
            spent, result = fastest(contestant, 1)
        error = data.error(result.predict(data.external_x))
        return spent, [data.name, name, error, result.descriptors, f"{spent:.0f}", result.how]

    waac(data, seed, ants=2, iterations=1, repeats=1)  # loads the kernels
    seconds, ours = row("waac", partial(waac, data, seed))
    yield ours
    for name, rival in RIVALS.items():
        start_workers()
        yield row(name, partial(rival, data, seconds, seed))[1]


@click.command(help=__doc__)
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--data",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=os.environ.get("WAAC_DATA", ROOT / "data"),
    help="The folder with karthikeyan/ and benchmarks/. Default: WAAC_DATA, or else data/.",
)
def main(seed: int, folder: Path) -> None:
    if not (folder / "karthikeyan").is_dir():
        raise click.UsageError(f"{folder} has no karthikeyan/. Run `make data`, or give --data.")
    warnings.filterwarnings("ignore", module="deap|sklearn_genetic")
    print_table(
        "Selectors at equal wall time",
        ["Data (external error)", "Selector", "Error", "Descriptors", "Seconds", "Search"],
        (row for data in data_sets(folder) for row in race(data, seed)),
    )


if __name__ == "__main__":
    main()
