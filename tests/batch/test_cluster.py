"""A real scheduler and real worker processes, on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import Future

import pytest

from tests.batch.support import (
    ENDLESS,
    LOOPBACK,
    WAAC,
    call,
    checkpoints,
    once,
    result_of,
    wait_until,
)

distributed = pytest.importorskip("distributed")

from waac_cli.cli import batch  # noqa: E402
from waac_cli.engine import cluster as cluster_module  # noqa: E402
from waac_cli.errors import Stopped  # noqa: E402


class Cluster:
    def __init__(self, folder):
        self.folder, self.file, self.processes = folder, folder / "scheduler.json", []
        self.scheduler = self._start("scheduler", "--port", "0")
        self.client = distributed.Client(scheduler_file=self.file, set_as_default=False)
        self.address = self.client.scheduler.address

    def _start(self, role, *options):
        command = [
            sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", "127.0.0.1",
            "--no-dashboard", "--dashboard-address", LOOPBACK, "--scheduler-file", self.file,
        ]  # fmt: skip
        process = subprocess.Popen([*command, *options], cwd=self.folder, stderr=subprocess.DEVNULL)
        self.processes.append(process)
        return process

    def add_worker(self):
        return self._start("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "2GB")

    def need_workers(self, count):
        for _ in range(count - len(self.client.nthreads())):
            self.add_worker()
        wait_until(lambda: len(self.client.nthreads()) == count)

    def plugins(self):
        held = self.client.run(lambda dask_worker: list(dask_worker.plugins))
        return [name for names in held.values() for name in names if name.startswith("waac")]

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


def test_a_run_waits_for_a_late_worker(cluster, study, expected):
    cluster.need_workers(0)
    assert study.call("--scheduler", cluster.address, "--time-limit", "0s").exit_code == 75
    log = study.out / "run.log"
    once(lambda: log.read_text().count("Waiting for a worker") == 2, cluster.add_worker)
    assert study.call("--scheduler", cluster.address).exit_code == 0
    assert result_of(study.out) == expected


def test_run_and_validate_by_scheduler_file(cluster, study, expected, tmp_path):
    cluster.need_workers(2)
    assert study.call("--scheduler", cluster.file).exit_code == 0
    assert result_of(study.out) == expected
    local = shutil.copytree(study.out, tmp_path / "local")
    options = "--permutations", 1, "--folds", 2, "--json"
    spread = call("validate", study.out, *options, "--scheduler", cluster.file)
    assert json.loads(spread.stdout) == json.loads(call("validate", local, *options).stdout)
    assert cluster.plugins() == []


def test_a_signal_saves_the_run_and_frees_the_workers(cluster, study, monkeypatch):
    cluster.need_workers(2)
    monkeypatch.setattr(batch, "PATIENCE_SECONDS", 60)
    once(lambda: checkpoints(study.out), lambda: os.kill(os.getpid(), signal.SIGTERM))
    assert study.call(*ENDLESS, "--scheduler", cluster.address).exit_code == 75
    assert "The best so far" in call("status", study.out).stdout
    assert cluster.plugins() == []


def test_a_killed_worker_costs_only_time(cluster, study, tmp_path):
    cluster.need_workers(2)
    victim, keys = cluster.processes[-1], ("search.repeats=8", "search.iterations=40")

    def kill_midway(done, total, _):
        if done >= 2:
            victim.kill()

    study.run(*keys, scheduler=cluster.address, progress=kill_midway)
    assert victim.wait() == -signal.SIGKILL
    assert result_of(study.out) == result_of(study.run(*keys, out=tmp_path / "local"))


def test_a_worker_with_another_release_is_refused(cluster, study, monkeypatch):
    wait_until(lambda: len(cluster.client.nthreads()) < 2)  # the killed one has been noticed
    cluster.need_workers(1)
    monkeypatch.setattr(cluster_module, "__version__", "0.0.1")
    refused = study.call("--scheduler", cluster.address)
    assert refused.exit_code == 2
    assert "Install the same release everywhere" in refused.stderr
    assert cluster.plugins() == []


def test_workers_that_keep_dying_stop_the_run(cluster):
    workers, lost = cluster_module.DaskWorkers(cluster.client, "none"), Future()
    lost.set_exception(distributed.KilledWorker("turn", None, 3))
    for _ in range(cluster_module.MOST_LOST_TURNS):
        assert workers.result(None, lost) is None
    with pytest.raises(Stopped, match="keep dying"):
        workers.result(None, lost)


def test_a_lost_scheduler_stops_the_run_in_plain_words(cluster, study, start):
    """Last of those that use the cluster, since it ends it."""
    wait_until(lambda: len(cluster.client.nthreads()) < 2)
    cluster.need_workers(1)
    process = start(*WAAC, *study.arguments, *ENDLESS, "--quiet", "--scheduler", cluster.address)
    wait_until(lambda: checkpoints(study.out) or process.poll() is not None)
    cluster.scheduler.kill()
    lines = process.communicate()[1].splitlines()
    assert (process.returncode, len(lines)) == (75, 1), lines
    assert lines[0].startswith("The Dask scheduler was lost.")


@pytest.mark.parametrize("kind", ["closed port", "no file", "damaged file"])
def test_an_unreachable_scheduler(study, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    scheduler = tmp_path / "scheduler.json"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, and never listening
        if kind == "closed port":
            scheduler = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        elif kind == "damaged file":
            scheduler.write_text("{")
        refused = study.call("--scheduler", scheduler)
    assert refused.exit_code == 2
    assert f"Cannot reach the Dask scheduler {scheduler}" in refused.stderr
    assert not study.out.exists()
