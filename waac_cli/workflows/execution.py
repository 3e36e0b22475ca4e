"""Where and how searches run. None of it changes a result."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from waac_cli.engine.memory import spare_memory
from waac_cli.engine.problem import RUN, Problem, Repeat
from waac_cli.engine.scheduling import LocalWorkers, States, Workers, finish_repeats
from waac_cli.engine.state import RepeatState
from waac_cli.engine.team import Team, open_team
from waac_cli.errors import InputError
from waac_cli.machine import allowed_cores
from waac_cli.spec.schema import Settings
from waac_cli.store.checkpoints import Checkpoints
from waac_cli.store.folder import RunFolder
from waac_cli.wording import METRIC_NAMES, figure

logger = logging.getLogger(__name__)

OVERRUN_SECONDS = 3.0  # past the time limit, for a job that has nothing to save yet


@dataclass
class Execution:
    jobs: int | None = None
    memory: int | None = None
    scheduler: str | None = None
    only_repeat: int | None = None
    deadline: float = math.inf  # on the monotonic clock
    stop: threading.Event = field(default_factory=threading.Event)
    progress: Callable[..., None] = lambda done, total, detail="": None
    _advanced: bool = field(default=False, init=False)
    _overrun: Path | None = field(default=None, init=False)

    @property
    def cores(self) -> int:
        return self.jobs or allowed_cores()

    def keep_time(self, folder: RunFolder) -> None:
        """From now on the deadline counts."""
        if self._overrun is None:
            self.deadline = max(self.deadline, time.monotonic())
            self._overrun = folder / ".overrun"

    def out_of_time(self) -> bool:
        """Whether the time limit ends this job now.

        Reading, compiling, a fit and the final refit cannot be resumed. A job that is cut short
        with nothing gained leaves a mark, and the jobs after it see such a step through, so that
        a chain of them ends whatever the limit.
        """
        late = time.monotonic() - self.deadline
        if self._overrun is None or late < (0 if self._advanced else OVERRUN_SECONDS):
            return False
        if not self._advanced:
            if self._overrun.exists():
                return False
            with suppress(OSError):  # the work itself reports an unwritable folder
                self._overrun.parent.mkdir(parents=True, exist_ok=True)
                self._overrun.touch()
            logger.warning("A step outlasts --time-limit; the next job will see it through.")
        return True

    def forget_overrun(self) -> None:
        if self._overrun:
            with suppress(OSError):
                self._overrun.unlink()

    def share_of(self, problem: Problem, repeats: Sequence[Repeat]) -> list[Repeat]:
        """The repeats that this job is to do."""
        if (self.only_repeat or 0) > (count := problem.settings.search.repeats):
            raise InputError(
                f"--only-repeat {self.only_repeat}: the repeats are numbered 1 to {count} "
                "(search.repeats)."
            )
        return [repeat for repeat in repeats if self.only_repeat in (None, repeat.number)]

    @contextmanager
    def team(self, problem: Problem) -> Iterator[Team]:
        cores = self.cores
        with open_team(cores, spare_memory(problem, cores, self.memory), self.stop) as team:
            yield team

    @contextmanager
    def workers(self, problem: Problem, team: Team) -> Iterator[Workers]:
        if self.scheduler is None:
            yield LocalWorkers(problem, team)
            return
        if find_spec("distributed") is None:
            raise InputError('--scheduler needs Dask: pip install "dask[distributed]".')
        from waac_cli.engine.cluster import connect, dask_workers

        with connect(self.scheduler) as client, dask_workers(client, problem) as workers:
            yield workers

    def finish(
        self,
        problem: Problem,
        repeats: Sequence[Repeat],
        workers: Workers,
        team: Team,
        folder: RunFolder,
        checkpoints: Checkpoints | None = None,
    ) -> States:
        """Bring the repeats to their end, with checkpoints in the folder."""
        self.keep_time(folder)
        turns_at_start = math.inf

        def watch(states: Mapping[Repeat, RepeatState]) -> None:
            nonlocal turns_at_start
            turns = sum(state.turns for state in states.values())
            turns_at_start = min(turns_at_start, turns)
            # Waiting for a cluster's workers is no step to see through.
            self._advanced = turns > turns_at_start or not workers.capacity()
            if self._advanced and self.out_of_time():
                self.stop.set()
            own = [s for repeat, s in states.items() if repeat.trial == RUN and s.has_model]
            detail = ""
            if best := min(own, key=lambda state: state.rank, default=None):
                metric = METRIC_NAMES[problem.settings.objective.metric]
                detail = (
                    f"best {metric} {figure(best.score)} (optimistic), {best.rank[1]} descriptors"
                )
            self.progress(sum(state.progress for state in states.values()), len(states), detail)

        return finish_repeats(repeats, workers, team, checkpoints or folder.checkpoints(), watch)


def stored_problem(folder: RunFolder) -> Problem:
    """The problem of a run folder, which needs none of the original files."""
    return Problem(folder.dataset(), Settings.model_validate(folder.record()["settings"]))
