"""Bring repeats to their end on local threads or a cluster, with checkpoints on the way."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from waac_cli.engine.problem import Problem, Repeat
from waac_cli.engine.repeat import Workshop
from waac_cli.engine.state import RepeatState
from waac_cli.engine.team import Team
from waac_cli.store.checkpoints import Checkpoints

logger = logging.getLogger(__name__)

TURN_SECONDS = 0.5
CHECKPOINT_SECONDS = 1.0
POLL_SECONDS = 0.05
GRACE_SECONDS = 0.7  # after a stop, for turns in flight to come back

States = dict[Repeat, RepeatState]


class Workers(Protocol):
    def capacity(self) -> int:
        """How many repeats can advance at once."""

    def submit(self, repeat: Repeat, state: RepeatState) -> Any:
        """A future of the state one turn later."""

    def result(self, repeat: Repeat, future: Any) -> RepeatState | None:
        """The state of a future that is done; None if the turn was lost and must be given again."""


class LocalWorkers:
    def __init__(self, problem: Problem, team: Team) -> None:
        self.team, self.workshop = team, Workshop(problem, team)

    def capacity(self) -> int:
        return self.team.jobs

    def submit(self, repeat: Repeat, state: RepeatState) -> Any:
        return self.team.submit(self.workshop.advance, repeat, state, TURN_SECONDS)

    def result(self, repeat: Repeat, future: Any) -> RepeatState | None:
        state: RepeatState = future.result()
        return state


def load_states(repeats: Sequence[Repeat], checkpoints: Checkpoints | None) -> States:
    stored = {repeat: checkpoints and checkpoints.load(repeat.name) for repeat in repeats}
    return {r: RepeatState.from_arrays(a) if a else RepeatState() for r, a in stored.items()}


def finish_repeats(
    repeats: Sequence[Repeat],
    workers: Workers,
    team: Team,
    checkpoints: Checkpoints | None = None,
    watch: Callable[[Mapping[Repeat, RepeatState]], None] = lambda states: None,
    deadline: float = math.inf,
) -> States:
    """The finished state of each repeat. A stop saves them all and raises Stopped."""
    states = load_states(repeats, checkpoints)
    if done := sum(state.progress for state in states.values()):
        logger.info("Continuing from a checkpoint, %.0f%% done.", 100 * done / len(repeats))
    waiting = deque(repeat for repeat in repeats if not states[repeat].finished)
    running: dict[Repeat, Any] = {}
    returned: SimpleQueue[Repeat] = SimpleQueue()
    saved_at: dict[Repeat, float] = {}
    unsaved: set[Repeat] = set()

    def start_turns() -> None:
        while waiting and not team.stop.is_set() and len(running) < workers.capacity():
            repeat = waiting.popleft()
            saved_at.setdefault(repeat, time.monotonic())
            running[repeat] = workers.submit(repeat, states[repeat])
            running[repeat].add_done_callback(lambda _, repeat=repeat: returned.put(repeat))

    def save(repeat: Repeat) -> None:
        if checkpoints:
            checkpoints.save(repeat.name, states[repeat].to_arrays(), states[repeat].finished)
        saved_at[repeat] = time.monotonic()
        unsaved.discard(repeat)

    give_up_at = None
    watch(states)
    # However short the time limit, a job does some work, so that a chain of them ends.
    deadline = max(deadline, time.monotonic() + TURN_SECONDS)
    while running or (waiting and not team.stop.is_set()):
        start_turns()
        if time.monotonic() > deadline:
            team.stop.set()
        if team.stop.is_set():
            give_up_at = give_up_at or time.monotonic() + GRACE_SECONDS
            if time.monotonic() > give_up_at:
                break
        try:
            repeat = returned.get(timeout=POLL_SECONDS)
        except Empty:
            continue
        state = states[repeat] = workers.result(repeat, running.pop(repeat)) or states[repeat]
        if not state.finished:
            waiting.appendleft(repeat)
        start_turns()  # before the disk is touched, so that no core waits for it
        unsaved.add(repeat)
        if state.finished or time.monotonic() - saved_at[repeat] > CHECKPOINT_SECONDS:
            save(repeat)
        if state.finished:
            logger.debug("%s: score %.6g, %d descriptors.", repeat.name, state.score, state.rank[1])
        watch(states)

    for repeat in list(unsaved):
        save(repeat)
    team.raise_if_stopped()
    return states
