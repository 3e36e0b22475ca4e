"""Sequential floating forward selection: add the best descriptor, then drop any that hinder."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from waac_cli.search.base import Candidates, Strategy, StrategySettings

# A round takes these steps in order. A step sweeps over all its moves and takes the best.
ADD, DROP, TUNE = range(3)

# A long sweep is asked for in batches, to bound memory and to let checkpoints in.
_BATCH_CANDIDATES = 500
_BATCH_BYTES = 20_000_000


class SffsSettings(StrategySettings):
    patience: int = Field(
        default=5, ge=1, description="Stop at this many descriptors more than the best subset has"
    )


@dataclass
class SffsState:
    subset: np.ndarray
    values: np.ndarray
    records: np.ndarray  # the lowest loss for each number of added descriptors, from 0
    swept: np.ndarray  # the losses of this step's moves so far
    step: int
    loss: float = np.inf
    progress: float = 0.0


class Sffs(Strategy):
    Settings = SffsSettings
    deterministic = True
    settings: SffsSettings
    state: SffsState

    def start(self) -> SffsState:
        return SffsState(
            subset=self.space.keep.copy(),
            values=np.array([axis[len(axis) // 2] for axis in self.space.full_grid], dtype=float),
            records=np.full(self.space.room + 1, np.inf),
            swept=np.zeros(0),
            step=TUNE if self.space.keep.any() else ADD,
        )

    def ask(self) -> Candidates:
        batch = max(1, min(_BATCH_CANDIDATES, _BATCH_BYTES // self.space.n_descriptors))
        done = len(self.state.swept)
        return self._apply(self._moves()[done : done + batch])

    def tell(self, candidates: Candidates, losses: np.ndarray) -> None:
        state, moves = self.state, self._moves()
        state.swept = np.concatenate([state.swept, losses])
        if len(state.swept) < len(moves):
            self._advance(len(state.swept) / len(moves) if state.step == ADD else 0)
            return
        best = int(state.swept.argmin())
        loss, state.swept = float(state.swept[best]), np.zeros(0)

        if state.step == ADD or (state.step == DROP and loss < state.records[self._added - 1]):
            self._take(moves[best], loss)
            state.step = DROP if self._added > 1 else TUNE
        elif state.step == DROP:
            state.step = TUNE
        elif loss < state.loss:
            self._take(moves[best], loss)
        elif self._added < self._goal:
            state.step = ADD
        else:
            state.progress = 1.0
        self._advance(0)

    @property
    def progress(self) -> float:
        return self.state.progress

    @property
    def _added(self) -> int:
        return int(np.count_nonzero(self.state.subset & ~self.space.keep))

    @property
    def _goal(self) -> int:
        """The number of added descriptors at which to stop, unless a better subset turns up."""
        return min(self.space.room, int(self.state.records.argmin()) + self.settings.patience)

    def _advance(self, sweep_share: float) -> None:
        estimate = min(self._added + sweep_share, self._goal) / (self._goal + 1)
        self.state.progress = max(self.state.progress, estimate)

    def _moves(self) -> np.ndarray:
        """Descriptors to switch or, when tuning, rows of parameter values."""
        state = self.state
        if state.step == ADD:
            return np.flatnonzero(~state.subset)
        if state.step == DROP:
            return np.flatnonzero(state.subset & ~self.space.keep)
        rows = [state.values]
        for parameter, axis in enumerate(self.space.full_grid):
            line = np.tile(state.values, (len(axis), 1))
            line[:, parameter] = axis
            rows.extend(line[axis != state.values[parameter]])
        return np.array(rows)

    def _apply(self, moves: np.ndarray) -> Candidates:
        subsets = np.tile(self.state.subset, (len(moves), 1))
        if self.state.step == TUNE:
            return Candidates(subsets, moves)
        subsets[np.arange(len(moves)), moves] = self.state.step == ADD
        return Candidates(subsets, np.tile(self.state.values, (len(moves), 1)))

    def _take(self, move: np.ndarray, loss: float) -> None:
        state = self.state
        (state.subset,), (state.values,) = self._apply(np.array([move]))
        state.loss = loss
        state.records[self._added] = min(state.records[self._added], loss)
