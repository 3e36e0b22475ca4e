"""Time and peak memory as tables grow, the cost of checkpoints, and Dask beside local threads."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.commands import write_table
from benchmarks.common import melting_points, print_table, problem_for, settings, table, waac
from benchmarks.experiments import melting_spec
from benchmarks.tables import synthetic
from waac_cli.data.dataset import Dataset
from waac_cli.engine.scheduling import LocalWorkers, finish_repeats
from waac_cli.store.checkpoints import Checkpoints
from waac_cli.workflows.execution import Execution

SHORT = [
    "search.repeats=1",
    "search.iterations=1",
    "search.ants=12",
    "objective.validation=holdout",
]
FIXED = {"svm": ["model.grid.C=2", "model.grid.epsilon=0.2", "model.grid.gamma_scale=1"]}


def grown(data: Dataset, n_rows: int, times_wider: int) -> tuple[np.ndarray, np.ndarray]:
    """Copies of the melting-point table with noise added, so that none repeats another."""
    rng, rows = np.random.default_rng(0), np.arange(n_rows) % len(data.y)
    x, y = np.tile(data.x[rows], times_wider), data.y[rows]
    return x + rng.normal(0, 0.2, x.shape) * x.std(axis=0), y + rng.normal(0, 20, n_rows)


def measured(path: Path, target: str, *overrides: str) -> str:
    with tempfile.TemporaryDirectory() as output:
        done = waac("run", path, "--target", target, *settings(*overrides), "-o", output)
    return f"{done.seconds:.1f} s, {done.megabytes:,.0f} MB"


def sizes(data: Dataset, folder: Path) -> Iterator[list[str]]:
    n = len(data.y)
    for n_rows, wider in ((n, 1), (3 * n, 1), (10 * n, 1), (n, 10)):
        write_table(folder / "t.csv", *grown(data, n_rows, wider))
        yield [f"{n_rows:,} × {wider * len(data.names):,}"] + [
            measured(folder / "t.csv", "y", *SHORT, f"model.type={model}", *FIXED.get(model, []))
            for model in ("pls", "svm", "rf", "knn")
        ]


def wide(folder: Path) -> Iterator[list[str]]:
    x, y = synthetic(100, 20_000)
    write_table(folder / "t.csv", x, y > np.median(y))
    for label, path, target in (
        ("colon, 62 × 2,000", table("benchmarks/colon.csv"), "class"),
        ("100 × 20,000", folder / "t.csv", "y"),
    ):
        if path:
            yield [label, *(measured(path, target, f"search.method={m}") for m in ("waac", "baco"))]


class TimedCheckpoints(Checkpoints):
    seconds = 0.0

    def save(self, *arguments: object) -> None:
        began = time.perf_counter()
        super().save(*arguments)
        self.seconds += time.perf_counter() - began


def checkpoint_cost(data: Dataset, folder: Path) -> str:
    problem = problem_for(data, "protocol=paper", "model.type=pls")
    checkpoints = TimedCheckpoints(folder / "checkpoints", "benchmark")
    with Execution(2).team(problem) as team:
        began = time.perf_counter()
        finish_repeats(problem.repeats(), LocalWorkers(problem, team), team, checkpoints)
        seconds = time.perf_counter() - began
    return (
        f"Checkpoints take {checkpoints.seconds / seconds:.1%} of the PLS search's {seconds:.1f} s."
    )


def dask_speed(folder: Path) -> Iterator[list[str]]:
    from distributed import LocalCluster

    cases = {
        "The recommended search, 10 repeats": melting_spec("recommended"),
        "The paper's, 2 repeats of 150 iterations": [
            *melting_spec("svm"),
            *settings("search.repeats=2", "search.iterations=150"),
        ],
    }
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    for number, (label, spec) in enumerate(cases.items()):
        local = waac("run", *spec, "-o", folder / f"local-{number}", "-j", 2).seconds
        with LocalCluster(host="127.0.0.1", **options) as cluster:
            place = "--scheduler", cluster.scheduler_address
            remote = waac("run", *spec, "-o", folder / f"dask-{number}", *place).seconds
        yield [label, f"{local:.1f}", f"{remote:.1f}", f"{local / remote:.0%}"]


def main() -> None:
    parts = sys.argv[1:] or ["sizes", "wide", "checkpoints", "dask"]
    if not (data := melting_points()):
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "sizes" in parts:
            print_table(
                "A run of 12 candidates",
                ["Table", "PLS", "SVM", "Forest", "kNN"],
                sizes(data, folder),
            )
        if "wide" in parts:
            print_table("Wide tables, with the defaults", ["Table", "waac", "baco"], wide(folder))
        if "checkpoints" in parts:
            print(checkpoint_cost(data, folder))
        if "dask" in parts:
            header = [
                "SVM search",
                "Two local jobs, s",
                "Two Dask workers, s",
                "Share of the speed",
            ]
            print_table("Dask, from start to exit", header, dask_speed(folder))


if __name__ == "__main__":
    main()
