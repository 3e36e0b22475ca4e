"""The Winnowing Artificial Ant Colony of O'Boyle et al. (2008)."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from waac_cli.search.base import Candidates, IteratedStrategy, StrategySettings
from waac_cli.search.drawing import draw_subsets, holders, random_candidates, start_probabilities
from waac_cli.search.memory import AntMemory
from waac_cli.search.settings import Ants, Iterations


class WaacSettings(StrategySettings):
    ants: Ants = 50
    iterations: Iterations = 1500
    winnow_interval: int = Field(
        default=150, ge=0, description="Iterations between winnowings; 0 never winnows"
    )
    winnow_threshold: float = Field(
        default=0.2,
        ge=0,
        le=1,
        description="Share of the ants' best models that a descriptor needs to stay in the pool",
    )
    guidance: float = Field(
        default=0,
        ge=0,
        le=4,
        description="Under a size limit, start probabilities follow forest importance to this "
        "power; 0 is the paper's even start",
    )
    exploration: float = Field(
        default=0,
        ge=0,
        le=1,
        description="No moving probability falls below this share of its start; 0 in the paper",
    )


@dataclass
class WaacState(AntMemory):
    pool: np.ndarray  # bool (descriptors,): not yet winnowed
    start_probability: np.ndarray  # (descriptors,): of this phase
    phase: int = 1
    iteration: int = 0


class Waac(IteratedStrategy):
    Settings = WaacSettings
    settings: WaacSettings
    state: WaacState

    def start(self) -> WaacState:
        pool = self.space.full_pool
        return WaacState.blank(
            self.settings.ants, self.space, pool=pool, start_probability=pool / 2
        )

    def ask(self) -> Candidates:
        iteration, interval = self.state.iteration, self.settings.winnow_interval
        if iteration == 0:
            return self._scatter()
        if interval and iteration % interval == 0:
            self._winnow()
            return self._scatter()
        return self._move()

    def learn(self, candidates: Candidates, losses: np.ndarray) -> None:
        self.state.remember(candidates, losses)

    def _scatter(self) -> Candidates:
        """Start a phase: the ants are placed at random and remember nothing."""
        pool = self.state.pool
        self.state.forget()
        self.state.start_probability = start_probabilities(pool, self.space, self.settings.guidance)
        return random_candidates(
            self.settings.ants, pool, self.space, self.rng, self.state.start_probability
        )

    def _move(self) -> Candidates:
        """Every ant draws afresh from the moving probabilities.

        Each is the mean of two fractions: ants that hold a descriptor or value now, and ants that
        hold it in their best model. That is its frequency among all those models together.
        """
        ants, subsets, values = self.settings.ants, self.state.subsets, self.state.values
        moving_probability = holders(subsets) / (2 * ants)
        if floor := self.settings.exploration:
            moving_probability = np.maximum(
                moving_probability, floor * self.state.start_probability
            )
        # Copying a parameter from a random one of the models draws each value at its frequency.
        parameters = np.arange(values.shape[1])
        models = (self.rng.random((ants, len(parameters))) * (2 * ants)).astype(np.intp)
        return Candidates(
            draw_subsets(ants, moving_probability, self.space, self.rng), values[models, parameters]
        )

    def _winnow(self) -> None:
        """Keep the descriptors that enough ants hold in their best model, if there are any."""
        share = holders(self.state.best_subsets) / self.settings.ants
        survivors = self.state.pool & (share >= self.settings.winnow_threshold)
        if survivors.any():
            self.state.pool = survivors
        self.state.phase += 1

    @property
    def phase(self) -> int:
        return self.state.phase

    @property
    def pool_size(self) -> int:
        return int(np.count_nonzero(self.state.pool))
