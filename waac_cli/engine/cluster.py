"""Dask workers. Each gets the problem once; a task carries only a repeat's state."""

import json
import logging
import secrets
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from threadpoolctl import threadpool_limits

from waac_cli.data.archive import dataset_from_stored, dataset_to_arrays
from waac_cli.engine.memory import spare_memory
from waac_cli.engine.problem import Problem, Repeat
from waac_cli.engine.repeat import Workshop
from waac_cli.engine.state import RepeatState
from waac_cli.engine.team import Team
from waac_cli.errors import InputError, Stopped
from waac_cli.machine import reuse_freed_memory
from waac_cli.spec.schema import Settings
from waac_cli.version import __version__

logger = logging.getLogger(__name__)

TURN_SECONDS = 2.0  # long beside a round trip, short beside the patience for lost work
CONNECT_SECONDS = 5
CENSUS_SECONDS = 1.0
# These log tracebacks for what is handled here. Dask gives each a level of its own.
NOISY_LOGGERS = ("distributed", "distributed.client", "distributed.gc", "tornado.application")
MOST_LOST_TURNS = 3  # in a row; Dask has by then retried each of them itself


class _ProblemPlugin(WorkerPlugin):
    """The scheduler hands a plugin to every worker, also to one that joins or restarts later."""

    def __init__(self, problem: Problem) -> None:
        self.arrays, self.keys = dataset_to_arrays(problem.dataset), problem.settings.given()
        self.release = __version__

    def setup(self, worker: Any) -> None:
        if self.release != __version__:
            raise InputError(
                f"A worker has waac {__version__}, and this is {self.release}. Install the same "
                "release everywhere."
            )
        threadpool_limits(1)
        reuse_freed_memory()
        problem = Problem(dataset_from_stored(self.arrays), Settings.model_validate(self.keys))
        threads, limit = worker.state.nthreads, worker.memory_manager.memory_limit
        # Dask pauses a worker at 80% of its limit.
        spare = spare_memory(problem, threads, int(0.8 * limit) if limit else None)
        self.workshop = Workshop(problem, Team(threads, spare))

    def teardown(self, worker: Any) -> None:
        if hasattr(self, "workshop"):
            self.workshop.team.stop.set()


def _take_turn(plugin: str, repeat: Repeat, state: RepeatState) -> tuple[str, RepeatState]:
    worker = get_worker()
    workshop = worker.plugins[plugin].workshop
    return worker.address, workshop.team.lead(workshop.advance, repeat, state, TURN_SECONDS)


class DaskWorkers:
    def __init__(self, client: Client, plugin: str) -> None:
        self.client, self.plugin = client, plugin
        self.threads: dict[str, int] = {}
        self.counted_at = -CENSUS_SECONDS
        self.place: dict[Repeat, str] = {}  # where each unfinished repeat has its cache
        self.lost_turns = 0

    def capacity(self) -> int:
        if time.monotonic() - self.counted_at > CENSUS_SECONDS:
            had_workers = self.threads or self.counted_at < 0
            with self._scheduler():
                self.threads, self.counted_at = self.client.nthreads(), time.monotonic()
            if had_workers and not self.threads:
                logger.info("Waiting for a worker to join the scheduler.")
        return sum(self.threads.values())

    @contextmanager
    def _scheduler(self) -> Iterator[None]:
        """Dask reports a lost scheduler by several errors, some of them a bare Exception."""
        try:
            if self.client.status == "running":
                yield
                return
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError):
                raise
        raise Stopped("The Dask scheduler was lost.")

    def submit(self, repeat: Repeat, state: RepeatState) -> Any:
        free = dict(self.threads)
        for other, address in self.place.items():
            if other != repeat and address in free:
                free[address] -= 1
        if free.get(self.place.get(repeat, ""), 0) < 1:
            self.place[repeat] = max(free, key=free.__getitem__)
        with self._scheduler():
            return self.client.submit(
                _take_turn, self.plugin, repeat, state, pure=False, workers=[self.place[repeat]],
                allow_other_workers=True,
            )  # fmt: skip

    def result(self, repeat: Repeat, future: Any) -> RepeatState | None:
        state: RepeatState | None = None
        with self._scheduler(), suppress(KilledWorker, CancelledError, OSError):
            self.place[repeat], state = future.result()
        if state is None:
            self.lost_turns += 1
            if self.lost_turns > MOST_LOST_TURNS:
                raise Stopped(
                    "The Dask workers keep dying; see their logs, and check their memory limit."
                )
            return None
        self.lost_turns = 0
        if state.finished:
            del self.place[repeat]
        return state


@contextmanager
def connect(scheduler: str) -> Iterator[Client]:
    """`scheduler` is an address, or the path of a scheduler file."""
    for name in NOISY_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    is_file = Path(scheduler).is_file()
    try:
        if not is_file and ":" not in scheduler:
            raise OSError("it is neither HOST:PORT nor a file that exists")
        # Dask would wait for ever for a scheduler file that it cannot read.
        address = json.loads(Path(scheduler).read_bytes())["address"] if is_file else scheduler
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"Cannot reach the Dask scheduler {scheduler}: {error}. Check --scheduler, and that "
            "`dask scheduler` is running."
        ) from None
    try:
        yield client
    finally:
        with suppress(OSError):
            client.close(timeout=CONNECT_SECONDS)


@contextmanager
def dask_workers(client: Client, problem: Problem) -> Iterator[DaskWorkers]:
    name = f"waac-{secrets.token_hex(8)}"
    try:
        try:
            client.register_plugin(_ProblemPlugin(problem), name=name)
        except ImportError as error:
            raise InputError(f"A Dask worker lacks waac ({error}). Install it there.") from None
        except OSError as error:
            raise Stopped(f"The data did not reach every Dask worker: {error}.") from None
        yield DaskWorkers(client, name)
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError, KeyError):  # where it never arrived
                client.unregister_worker_plugin(name)
