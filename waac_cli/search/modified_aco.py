"""The modified ant colony that WAAC descends from: an on and an off weight for each descriptor."""

from dataclasses import dataclass

import numpy as np

from waac_cli.search.base import Candidates, IteratedStrategy, StrategySettings
from waac_cli.search.drawing import draw_subsets, held_cells, start_probability
from waac_cli.search.memory import AntMemory
from waac_cli.search.settings import Ants, Evaporation, Iterations


class ModifiedAcoSettings(StrategySettings):
    ants: Ants = 50
    iterations: Iterations = 1500
    evaporation: Evaporation = 0.5


@dataclass
class ModifiedAcoState(AntMemory):
    on: np.ndarray  # (descriptors,)
    off: np.ndarray
    value_weights: np.ndarray
    iteration: int = 0


class ModifiedAco(IteratedStrategy):
    Settings = ModifiedAcoSettings
    settings: ModifiedAcoSettings
    state: ModifiedAcoState

    def start(self) -> ModifiedAcoState:
        on = self.space.full_pool * start_probability(self.space.full_pool, self.space)
        return ModifiedAcoState.blank(
            self.settings.ants,
            self.space,
            on=on,
            off=1 - on,
            value_weights=self.space.weighted_grid.even(1.0),
        )

    def ask(self) -> Candidates:
        state, ants = self.state, self.settings.ants
        return Candidates(
            draw_subsets(ants, state.on / (state.on + state.off), self.space, self.rng),
            self.space.weighted_grid.draw(ants, state.value_weights, self.rng),
        )

    def learn(self, candidates: Candidates, losses: np.ndarray) -> None:
        state = self.state
        state.remember(candidates, losses)
        fitness = self.space.fitness(np.concatenate([losses, state.best_losses]))
        if not fitness.any():
            return  # evaporation alone changes no probability, until it leaves 0 / 0

        models, descriptors = held_cells(state.subsets)
        holding = np.bincount(descriptors, fitness[models], minlength=len(state.on))
        lacking = np.maximum(fitness.sum() - holding, 0)
        using = np.einsum("m,mpv->pv", fitness, self.space.weighted_grid.held(state.values))

        remaining = 1 - self.settings.evaporation
        state.on = remaining * state.on + holding
        state.off = remaining * state.off + lacking
        state.value_weights = remaining * state.value_weights + using
