"""Data, timing and printing, shared by the benchmarks."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from waac_cli.data.dataset import Dataset
from waac_cli.data.keys import parse_overrides, validated
from waac_cli.data.load import load_dataset
from waac_cli.data.settings import DataSpec
from waac_cli.engine.problem import Problem
from waac_cli.spec.protocols import complete
from waac_cli.spec.schema import Settings

ROOT = Path(__file__).resolve().parent.parent
WAAC = [sys.executable, "-m", "waac_cli"]


def table(name: str) -> Path | None:
    """A table from the project's data folder or from WAAC_DATA; None, with a word, if absent."""
    for folder in (ROOT / "data", Path(os.environ.get("WAAC_DATA", ROOT / "data"))):
        if (folder / name).exists():
            return (folder / name).resolve()
    print(f"Skipping what needs {name}: run `make data`, or set WAAC_DATA.", file=sys.stderr)
    return None


def dataset(name: str, target: str, **keys: Any) -> Dataset | None:
    if (train := table(name)) is None:
        return None
    keys = {k: train.with_name(v) if str(v).endswith(".csv") else v for k, v in keys.items()}
    return load_dataset(DataSpec(train=train, target=target, **keys), seed=1, jobs=2)


def melting_points() -> Dataset | None:
    return dataset(
        "karthikeyan/internaltraining.csv", "mp", internal_test="internaltest.csv",
        external="externaltest.csv",
    )  # fmt: skip


def problem_for(data: Dataset, *overrides: str) -> Problem:
    return Problem(data, complete(validated(Settings, parse_overrides(overrides)), data))


def fastest(work: Callable[[], Any], times: int = 3) -> tuple[float, Any]:
    """The least seconds of a few calls, which is the least disturbed, and the last result."""
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


class Finished(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


# A process inherits its parent's peak memory, so a small parent has to start the measured one.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
unit = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - began, peak * unit / 1e6, file=sys.stderr)
sys.exit(code)
"""


def waac(*arguments: object, cwd: Path | None = None) -> Finished:
    """A command, from start to exit."""
    command = [sys.executable, "-c", _LAUNCHER, *WAAC, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    if done.returncode:
        raise RuntimeError(f"waac {' '.join(map(str, arguments))} failed:\n{done.stderr}")
    seconds, megabytes = map(float, done.stderr.splitlines()[-1].split())
    return Finished(seconds, megabytes, done.stdout)


def settings(*overrides: str) -> list[str]:
    return [part for override in overrides for part in ("--set", override)]


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows print as they come."""
    print(f"\n{title}\n\n{markdown(header, [])}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
