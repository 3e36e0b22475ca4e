"""Small synthetic problems, shared by the tests."""

import numpy as np
import pandas as pd

from waac_cli.data.load import dataset_from_arrays
from waac_cli.engine.problem import Problem
from waac_cli.engine.scheduling import LocalWorkers, finish_repeats
from waac_cli.models.folds import make_folds
from waac_cli.spec.protocols import complete
from waac_cli.spec.schema import Settings
from waac_cli.workflows.execution import Execution

TRUE = ["d0", "d1", "d2"]


def sets(*overrides):
    return [part for override in overrides for part in ("--set", override)]


QUICK = sets("search.iterations=8", "search.ants=16", "search.repeats=3")


def arrays(rows=90, width=12, classes=0, seed=0, noise=0.3):
    """The first three columns carry the signal."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width))
    y = x[:, :3] @ np.array([2.0, -1.5, 1.0])[:width] + noise * rng.normal(size=rows)
    if classes:
        y = (y.argsort().argsort() * classes // rows).astype(float)
    return x * np.geomspace(0.1, 100, width) + 5, y


def table(rows=120, width=12, labels=None, seed=0, noise=0.3):
    x, y = arrays(rows, width, len(labels or ()), seed, noise)
    frame = pd.DataFrame(x.round(5), columns=[f"d{j}" for j in range(width)])
    target = np.array(labels)[y.astype(int)] if labels else y.round(4) + 20
    return pd.DataFrame({"id": [f"c{seed}-{i}" for i in range(rows)], "y": target}).join(frame)


def folded(x, y, n_folds=3, **options):
    return make_folds(x, y, np.arange(len(y)) % n_folds, **options)


def standardised_folds(folds, subset):
    """For each fold: training z and y and validation z, computed without the kernels."""
    x = folds.columns.T[:, subset]
    for fold in range(folds.n_folds):
        rows = folds.training_rows(fold)
        filled = np.where(np.isnan(x), np.nanmedian(x[rows], axis=0), x)
        spread = filled[rows].std(axis=0, ddof=1)
        z = (filled - filled[rows].mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf)
        z = np.clip(z, -folds.clip, folds.clip)
        yield z[rows], folds.target[rows], z[slice(*folds.bounds[fold : fold + 2])]


def problem_of(x, y, classes=0, **keys):
    task = "classification" if classes else "regression"
    dataset = dataset_from_arrays(x, y, [f"d{j}" for j in range(x.shape[1])], task)
    return Problem(dataset, complete(Settings.model_validate(keys), dataset))


def searched(problem, jobs=1):
    with Execution(jobs).team(problem) as team:
        return finish_repeats(problem.repeats(), LocalWorkers(problem, team), team)
