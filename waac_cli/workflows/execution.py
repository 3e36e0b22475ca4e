"""Where and how searches run. None of it changes a result."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec

from waac_cli.engine.memory import spare_memory
from waac_cli.engine.problem import RUN, Problem, Repeat
from waac_cli.engine.scheduling import LocalWorkers, States, Workers, finish_repeats
from waac_cli.engine.state import RepeatState
from waac_cli.engine.team import Team, open_team
from waac_cli.errors import InputError
from waac_cli.machine import allowed_cores
from waac_cli.spec.schema import Settings
from waac_cli.store.folder import RunFolder
from waac_cli.wording import METRIC_NAMES, figure


@dataclass
class Execution:
    jobs: int | None = None
    memory: int | None = None
    scheduler: str | None = None
    only_repeat: int | None = None
    deadline: float = math.inf  # on the monotonic clock
    stop: threading.Event = field(default_factory=threading.Event)
    progress: Callable[..., None] = lambda done, total, detail="": None

    @property
    def cores(self) -> int:
        return self.jobs or allowed_cores()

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

        with ExitStack() as stack:
            client = stack.enter_context(connect(self.scheduler))
            yield stack.enter_context(dask_workers(client, problem))

    def finish(
        self,
        problem: Problem,
        repeats: Sequence[Repeat],
        workers: Workers,
        team: Team,
        folder: RunFolder,
    ) -> States:
        """Bring the repeats to their end, with checkpoints in the folder."""

        def watch(states: Mapping[Repeat, RepeatState]) -> None:
            own = [s for repeat, s in states.items() if repeat.trial == RUN and s.has_model]
            detail = ""
            if best := min(own, key=lambda state: state.rank, default=None):
                metric = METRIC_NAMES[problem.settings.objective.metric]
                detail = (
                    f"best {metric} {figure(best.score)} (optimistic), {best.rank[1]} descriptors"
                )
            self.progress(sum(state.progress for state in states.values()), len(states), detail)

        return finish_repeats(repeats, workers, team, folder.checkpoints(), watch, self.deadline)


def stored_problem(folder: RunFolder) -> Problem:
    """The problem of a run folder, which needs none of the original files."""
    return Problem(folder.dataset(), Settings.model_validate(folder.record()["settings"]))
