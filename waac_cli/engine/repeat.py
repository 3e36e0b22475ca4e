"""One repeat of a search, advanced a turn at a time so that it can stop or move anywhere."""

import threading
import time
from dataclasses import fields, replace

import numpy as np

from waac_cli.engine.problem import Problem, Repeat
from waac_cli.engine.state import HISTORY, RepeatState
from waac_cli.engine.team import Team
from waac_cli.search.base import Candidates
from waac_cli.search.drawing import subset_sizes


class LiveRepeat:
    def __init__(self, problem: Problem, repeat: Repeat, state: RepeatState, team: Team) -> None:
        self.team = team
        self.objective = problem.objective(repeat, team.spare_bytes)
        self.strategy = problem.strategy(repeat, self.objective.n_rows, self.objective)
        self.state = replace(state)
        self.batch: Candidates | None = None
        self.objective.fitted, self.objective.unconverged = state.fitted, state.unconverged
        if state.turns:
            self._restore(state)

    def _restore(self, state: RepeatState) -> None:
        self.strategy.rng.bit_generator.state = state.rng
        for name, value in state.strategy.items():
            setattr(self.strategy.state, name, value.copy() if value.ndim else value.item())
        if state.batch:
            self.batch = Candidates(state.batch["subsets"].copy(), state.batch["values"].copy())
            keys = self.objective.keys(self.objective.effective(self.batch))
            for row in np.flatnonzero(state.batch["known"]):
                self.objective.cache[keys[row]] = float(state.batch["scores"][row])

    def advance(self, seconds: float) -> RepeatState:
        from waac_cli.compiled import seconds_compiling

        began, compiled = time.monotonic(), seconds_compiling()
        deadline = began + seconds
        history: list[tuple[float, ...]] = []
        while not self.strategy.finished:
            self.batch = self.batch or self.strategy.ask()
            sizes = subset_sizes(self.batch.subsets)
            effective = self.objective.effective(self.batch, sizes)
            scores = self.objective.try_scores(effective, self.team, deadline)
            if scores is None:
                break
            penalised = self.objective.penalised(scores, sizes)
            losses = self.objective.metric.loss(penalised)
            history.append(self._record(effective, sizes, scores, penalised, losses, history))
            self.strategy.tell(self.batch, losses)
            self.batch = None
            if time.monotonic() > deadline or self.team.stop.is_set():
                break
        rows = np.array(history, float).reshape(-1, len(HISTORY))
        self.state.history = np.concatenate([self.state.history, rows])
        elapsed = time.monotonic() - began
        self.state.seconds += elapsed
        # `validate` foretells its time from this, and will not compile again.
        working = max(elapsed - (seconds_compiling() - compiled), 0)
        self.state.core_seconds += working * self.team.threads_each
        return self._snapshot()

    def _record(
        self,
        effective: Candidates,
        sizes: np.ndarray,
        scores: np.ndarray,
        penalised: np.ndarray,
        losses: np.ndarray,
        history: list[tuple[float, ...]],
    ) -> tuple[float, ...]:
        """Keep the best of the phase and of the repeat, and give the iteration's history row."""
        state, phase = self.state, self.strategy.phase
        earlier = history or state.history
        if len(earlier) and earlier[-1][0] != phase:
            state.phase_rank, state.phase_best = (np.inf, 0), np.nan
        best = np.lexsort((sizes, losses))[0]
        rank = (float(losses[best]), int(sizes[best]))
        if rank < state.phase_rank:
            state.phase_rank, state.phase_best = rank, float(penalised[best])
        if rank < state.rank:
            state.rank, state.score = rank, float(scores[best])
            state.subset, state.values = (
                effective.subsets[best].copy(),
                effective.values[best].copy(),
            )
        state.candidates += len(losses)
        return (
            phase,
            state.phase_best,
            state.phase_rank[1],
            self.strategy.pool_size,
            state.candidates,
        )

    def _snapshot(self) -> RepeatState:
        """A copy that later turns leave alone."""
        strategy, cache = self.strategy, self.objective.cache
        self.state.turns += 1
        snapshot = replace(
            self.state, progress=strategy.progress, rng={}, strategy={}, batch={},
            fitted=self.objective.fitted, unconverged=self.objective.unconverged,
        )  # fmt: skip
        if not strategy.finished:
            snapshot.rng = dict(strategy.rng.bit_generator.state)
            for name in (field.name for field in fields(strategy.state)):
                snapshot.strategy[name] = np.array(getattr(strategy.state, name))
        if self.batch:
            keys = self.objective.keys(self.objective.effective(self.batch))
            snapshot.batch = {name: array.copy() for name, array in self.batch._asdict().items()}
            snapshot.batch["known"] = np.array([key in cache for key in keys])
            snapshot.batch["scores"] = np.array([cache.get(key, np.nan) for key in keys])
        return snapshot


class Workshop:
    """Advances any repeat of one problem, and keeps the latest alive with their caches."""

    def __init__(self, problem: Problem, team: Team) -> None:
        self.problem, self.team = problem, team
        self._idle: dict[Repeat, LiveRepeat] = {}
        self._lock = threading.Lock()

    def advance(self, repeat: Repeat, state: RepeatState, seconds: float) -> RepeatState:
        with self._lock:
            live = self._idle.pop(repeat, None)
        if live is None or (live.state.turns, live.state.seconds) != (state.turns, state.seconds):
            live = LiveRepeat(self.problem, repeat, state, self.team)
        state = live.advance(seconds)
        with self._lock:
            if not state.finished:
                self._idle[repeat] = live
            for stale in list(self._idle)[: -self.team.jobs - 1]:  # these moved to another worker
                del self._idle[stale]
        return state
