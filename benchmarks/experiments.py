"""The paper's experiments from start to exit, beside the same search calling scikit-learn.

The baseline is scikit-learn's mean time on candidates sampled evenly from a real repeat, times
the number of candidates, with perfect use of every core.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import (
    ROOT,
    fastest,
    melting_points,
    print_table,
    problem_for,
    settings,
    table,
    waac,
)
from benchmarks.peers import estimator, fold_fit, watched_search
from waac_cli.data.dataset import Dataset
from waac_cli.engine.problem import Problem

JOBS = 2
SAMPLES = 400
FILES = {"train": "internaltraining", "internal_test": "internaltest", "external": "externaltest"}


def melting_spec(name: str) -> list[object]:
    """A config's command line, with the tables wherever they are."""
    paths = [f"data.{key}={table(f'karthikeyan/{file}.csv')}" for key, file in FILES.items()]
    return [ROOT / f"configs/karthikeyan-{name}.yaml", *settings(*paths)]


def peer_seconds_each(problem: Problem) -> float:
    _, candidates, folds = watched_search(problem, jobs=JOBS)
    picked = np.random.default_rng(0).choice(len(candidates.subsets), SAMPLES, replace=False)
    fits = (
        fold_fit(problem, folds, 0, subset, estimator(problem, values, subset.sum()))
        for subset, values in zip(
            candidates.subsets[picked], candidates.values[picked], strict=True
        )
    )
    return float(np.mean([fastest(fit, 1)[0] for fit in fits]))


def experiments(data: Dataset, folder: Path, models: list[str]) -> Iterator[list[str]]:
    for model, repeats, target in (("pls", 10, 250), ("svm", 1, 100)):
        if model in models:
            each = peer_seconds_each(problem_for(data, "protocol=paper", f"model.type={model}"))
            options = settings(f"search.repeats={repeats}")
            done = waac(
                "run", *melting_spec(model), *options, "-o", folder / model, "-j", JOBS, "--json"
            )
            search = done.json["search"]
            peer = each * search["candidates"] / JOBS
            yield [
                f"{model.upper()}, {search['candidates']:,} candidates", f"{done.seconds:.1f}",
                f"{search['seconds']:.1f}", f"{peer:,.0f}", f"{peer / done.seconds:.0f}×",
                f"{target}×", f"{done.megabytes:.0f}",
            ]  # fmt: skip


def two_cores(folder: Path) -> Iterator[list[str]]:
    cases = {
        "PLS, 10 repeats": ["pls"],
        "SVM, 1 repeat": ["svm", "search.repeats=1", "search.iterations=30"],
        "Forest, 1 repeat": [
            "rf",
            "search.method=waac",
            "search.repeats=1",
            "search.iterations=2",
            "model.grid.trees=100",
        ],
    }
    for label, (name, *overrides) in cases.items():
        one, two = (
            waac("run", *melting_spec(name), *settings(*overrides), "-j", jobs, "--json",
                 "-o", folder / f"{name}-{jobs}").json["search"]["seconds"]
            for jobs in (1, 2)
        )  # fmt: skip
        yield [label, one, two, f"{one / two:.2f}×"]


def main() -> None:
    parts = sys.argv[1:] or ["pls", "svm", "cores"]
    if data := melting_points():
        with tempfile.TemporaryDirectory() as folder:
            header = [
                "Experiment",
                "Command, s",
                "Of which search, s",
                "scikit-learn, s",
                "Ratio",
                "Target",
                "Peak MB",
            ]
            print_table(
                f"Whole experiments on {JOBS} cores", header, experiments(data, Path(folder), parts)
            )
            if "cores" in parts:
                header = ["Search", "1 core, s", "2 cores, s", "Gain"]
                print_table("A second core", header, two_cores(Path(folder)))


if __name__ == "__main__":
    main()
