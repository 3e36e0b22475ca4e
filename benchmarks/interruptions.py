"""Do interruptions and the place of the work leave a result as it was?

    python -m benchmarks.interruptions [--kills 50] [--seed 1]

Kills runs of every strategy at random moments, continues each, and compares it with the run that
was left alone. Then compares one job, two jobs, a job array and Dask with a killed worker.
Results are identical when descriptors, parameters, predictions.csv and history.csv are.
"""

import argparse
import json
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml

from waac_cli.machine import allowed_cores
from waac_cli.spec.reading import read_spec
from waac_cli.workflows.execution import Execution
from waac_cli.workflows.run import run

REPEATS = 3
# Sized so that most kills land in the search, after a first checkpoint.
CASES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "waac": ({"type": "svm"}, {"ants": 20, "iterations": 160, "winnow_interval": 10}),
    "baco": ({"type": "rf", "grid": {"trees": 30}}, {"ants": 10, "iterations": 150}),
    "genetic": ({"type": "pls"}, {"ants": 50, "iterations": 6000}),
    "antselect": ({"type": "knn"}, {"iterations": 9000}),
    "modified_aco": ({"type": "pls"}, {"ants": 50, "iterations": 10_000}),
    "sffs": ({"type": "rf", "grid": {"trees": 250}}, {"patience": 5}),
    "none": ({"type": "svm", "grid": {"C": {"from": 1, "to": 30, "step": 1}}}, {}),
}


class Reference(NamedTuple):
    spec: Path
    result: list[Any]
    seconds: float  # from the folder's appearance to its summary


def write_specs(folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 30))).add_prefix("d")
    table["y"] = 2 * table.d0 - table.d1 + table.d2 * table.d3 + rng.normal(size=300) / 2
    table.to_csv(folder / "table.csv", index=False)
    for method, (model, search) in CASES.items():
        keys = {"data": {"train": "table.csv", "target": "y"}, "model": model}
        keys["search"] = search | {"method": method, "repeats": REPEATS}
        keys["objective"] = {"validation": "cv", "folds": 3}
        (folder / f"{method}.yaml").write_text(yaml.safe_dump(keys))
    return [folder / f"{method}.yaml" for method in CASES]


def result_of(folder: Path) -> list[Any]:
    summary = json.loads((folder / "summary.json").read_text())
    tables = [(folder / name).read_bytes() for name in ("predictions.csv", "history.csv")]
    return [summary["descriptors"], summary["parameters"], *tables]


def start(spec: Path, out: Path, *options: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "waac_cli", "run", str(spec), "-o", str(out), "-q", *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def wait_for(condition: Callable[[], Any], process: subprocess.Popen[bytes]) -> float:
    while not condition():
        if process.poll() is not None and not condition():
            raise RuntimeError(f"{process.args!r} ended with {process.returncode}")
        time.sleep(0.005)
    return time.monotonic()


def result_without_report(process: subprocess.Popen[bytes], out: Path) -> list[Any]:
    """Drawing takes longer than these searches, and is no part of the comparison."""
    wait_for((out / "summary.json").exists, process)
    process.kill()
    process.wait()
    return result_of(out)


def reference(spec: Path, warm: bool = False) -> Reference:
    out = spec.with_suffix("")
    process = start(spec, out, "-j1")
    began = wait_for(out.exists, process)
    result = result_without_report(process, out)
    seconds = time.monotonic() - began
    if not warm and "Compiling" in (out / "run.log").read_text():  # later runs will be shorter
        shutil.rmtree(out)
        return reference(spec, warm=True)
    return Reference(spec, result, seconds)


def kill_and_continue(seed: int, whole: Reference, number: int) -> tuple[str, bool]:
    """Where the kill landed, and whether the continued run has the reference's result."""
    rng = random.Random(f"{seed} {number}")
    while True:
        out = Path(tempfile.mkdtemp(dir=whole.spec.parent), "run")
        process = start(whole.spec, out, "-j1")
        wait_for(out.exists, process)  # before this, a kill leaves nothing to continue
        time.sleep(rng.uniform(0, 1.1 * whole.seconds))
        process.kill()
        if process.wait() == -signal.SIGKILL:  # otherwise it had ended, and does not count
            break
    if (out / "summary.json").exists():
        moment = "after the summary"
    else:
        (out / "report.html").touch()  # spares the drawing
        saved = any(out.glob("checkpoints/*.checkpoint"))
        moment = "with a checkpoint" if saved else "before any checkpoint"
    run(read_spec(whole.spec), out, Execution(jobs=1))
    return moment, result_of(out) == whole.result and (out / "report.html").exists()


def on_two_jobs(spec: Path, out: Path) -> list[Any]:
    return result_without_report(start(spec, out, "-j2"), out)


def as_an_array(spec: Path, out: Path) -> list[Any]:
    tasks = [start(spec, out, "-j1", f"--only-repeat={k + 1}") for k in range(REPEATS)]
    if any([task.wait() for task in tasks]):  # noqa: C419  # wait for every one
        raise RuntimeError("A task of the array failed.")
    return result_without_report(start(spec, out), out)


def on_dask_with_a_killed_worker(spec: Path, out: Path) -> list[Any]:
    import psutil
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False}, worker_dashboard_address="127.0.0.1:0",
            silence_logs=60,
        ) as cluster,
        Client(cluster) as client,
    ):  # fmt: skip
        process = start(spec, out, "--scheduler", cluster.scheduler_address)
        busy: list[str] = []

        def a_worker_is_busy_midway() -> bool:
            if any(out.glob("checkpoints/*.checkpoint")):
                busy[:] = [address for address, tasks in client.processing().items() if tasks]
            return bool(busy)

        wait_for(a_worker_is_busy_midway, process)
        victim = next(n for n in cluster.workers.values() if n.worker_address == busy[0])
        psutil.Process(victim.pid).kill()
        return result_without_report(process, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1, help="decides the moments")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        specs = write_specs(Path(scratch))
        with ProcessPoolExecutor(allowed_cores(), get_context("spawn")) as pool:
            references = list(pool.map(reference, specs))
            victims = [references[number % len(specs)] for number in range(options.kills)]
            kill = partial(kill_and_continue, options.seed)
            outcomes = list(pool.map(kill, victims, range(options.kills)))

        verdicts = [identical for _, identical in outcomes]
        for position, (method, (model, _)) in enumerate(CASES.items()):
            own = verdicts[position :: len(specs)]
            print(f"{method} with {model['type']}: {sum(own)} of {len(own)} identical")
        for moment, count in Counter(moment for moment, _ in outcomes).most_common():
            print(f"killed {moment}: {count}")
        print(f"all kills: {sum(verdicts)} of {len(verdicts)} identical", flush=True)

        for way in (on_two_jobs, as_an_array, on_dask_with_a_killed_worker):
            verdicts.append(way(specs[0], Path(scratch, way.__name__)) == references[0].result)
            verdict = "identical to" if verdicts[-1] else "DIFFERENT from"
            print(f"{way.__name__.replace('_', ' ')}: {verdict} one job", flush=True)
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
