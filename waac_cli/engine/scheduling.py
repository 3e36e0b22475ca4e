"""Bring repeats to their end on local threads or a cluster, with checkpoints on the way."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from waac_cli.engine.problem import Problem, Repeat
from waac_cli.engine.repeat import Workshop
from waac_cli.engine.state import RepeatState
from waac_cli.engine.team import Team
from waac_cli.errors import Stopped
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
    stored = {r: checkpoints and checkpoints.load(r.name, RepeatState.from_arrays) for r in repeats}
    return {repeat: state or RepeatState() for repeat, state in stored.items()}


def finish_repeats(
    repeats: Sequence[Repeat],
    workers: Workers,
    team: Team,
    checkpoints: Checkpoints | None = None,
    watch: Callable[[Mapping[Repeat, RepeatState]], None] = lambda states: None,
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

    def take_back(repeat: Repeat) -> None:
        state = states[repeat] = workers.result(repeat, running.pop(repeat)) or states[repeat]
        unsaved.add(repeat)
        if not state.finished:
            waiting.appendleft(repeat)
        start_turns()  # before the disk is touched, so that no core waits for it
        if state.finished or time.monotonic() - saved_at[repeat] > CHECKPOINT_SECONDS:
            save(repeat)
        if state.finished:
            logger.debug("%s: score %.6g, %d descriptors.", repeat.name, state.score, state.rank[1])

    give_up_at = math.inf
    try:
        watch(states)
        while (running or (waiting and not team.stop.is_set())) and time.monotonic() < give_up_at:
            start_turns()
            with suppress(Empty):
                take_back(returned.get(timeout=POLL_SECONDS))
            watch(states)
            if team.stop.is_set():
                give_up_at = min(give_up_at, time.monotonic() + GRACE_SECONDS)
    finally:
        for repeat in list(unsaved):
            save(repeat)
    if running or waiting:
        raise Stopped
    return states
