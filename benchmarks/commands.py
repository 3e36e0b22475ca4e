"""Every command from start to exit, and the Python interface, on tables of five shapes."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import waac_cli
from benchmarks.common import WAAC, fastest, print_table, settings, waac
from benchmarks.tables import shapes, synthetic

SHORT = {"iterations": 2, "repeats": 2, "ants": 12}  # so that all but the search shows
COMMANDS = {
    "inspect": ["t.csv", "--target", "y"],
    "init": ["t.csv", "--target", "y"],
    "run": [
        "t.csv",
        "--target",
        "y",
        "-o",
        "r",
        *settings(
            *(f"search.{k}={v}" for k, v in SHORT.items()),
            "model.grid.C=[1,4]",
            "model.grid.epsilon=0.2",
        ),
    ],
    "predict": ["r", "t.csv"],
    "evaluate": ["r", "--external", "t.csv"],
    "scan": ["r"],
    "validate": ["r", "--folds", 2, "--permutations", 1],
    "refit": ["r", "-o", "m.npz"],
    "status": ["r"],
    "compare": ["r", "r"],
    "report": ["r"],
}


def write_table(path: Path, x: np.ndarray, y: np.ndarray) -> None:
    pd.DataFrame(x).add_prefix("d").assign(y=y).to_csv(path, index=False, float_format="%.6g")


def timings(x: np.ndarray, y: np.ndarray) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        write_table(Path(name, "t.csv"), x, y)
        seconds = [
            waac(command, *rest, cwd=Path(name)).seconds for command, rest in COMMANDS.items()
        ]
    regressor = waac_cli.WAACRegressor(grid={"C": [1, 4], "epsilon": 0.2}, **SHORT)
    seconds += [
        fastest(lambda: regressor.fit(x, y), 2)[0],
        fastest(lambda: regressor.predict(x))[0],
    ]
    return [f"{value:.2f}" for value in seconds]


def single_cases(folder: Path) -> Iterator[list[str]]:
    yield ["`waac --help`", f"{min(waac('--help').seconds for _ in range(5)):.2f}", ""]
    write_table(folder / "t.csv", *synthetic(500, 20))
    for model in ("pls", "svm", "rf", "knn"):
        arguments = [
            "run",
            "t.csv",
            "--target",
            "y",
            "-o",
            model,
            *settings(f"model.type={model}", "search.iterations=2"),
        ]
        cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"cache-{model}")}
        seconds = fastest(
            lambda a=arguments, e=cold: subprocess.run(
                [*WAAC, *a], cwd=folder, env=e, check=True, capture_output=True
            ),
            1,
        )[0]
        yield [f"First run with {model}, compiling", f"{seconds:.1f}", ""]
        seconds = min(waac("predict", model, "t.csv", cwd=folder).seconds for _ in range(3))
        yield [f"`predict`, {model}, 500 rows", f"{seconds:.2f}", ""]
    for rows in (100_000, 1_000_000):
        write_table(folder / "big.csv", *synthetic(rows, 20))
        done = waac("predict", "svm", "big.csv", "-o", "out.csv", cwd=folder)
        yield [f"`predict`, svm, {rows:,} rows", f"{done.seconds:.1f}", f"{done.megabytes:.0f}"]


def main() -> None:
    if "shapes" in (parts := sys.argv[1:] or ["shapes", "single"]):
        columns = {name: timings(x, y) for name, x, y in shapes()}
        labels = [*(f"`{name}`" for name in COMMANDS), "Python `fit`", "Python `predict`"]
        print_table(
            "Seconds, with a very short SVM search",
            ["Command", *columns],
            zip(labels, *columns.values(), strict=True),
        )
    if "single" in parts:
        with tempfile.TemporaryDirectory() as name:
            print_table(
                "Start-up and size", ["Case", "Seconds", "Peak MB"], single_cases(Path(name))
            )


if __name__ == "__main__":
    main()
