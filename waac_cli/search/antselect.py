"""ANTSELECT: a single ant that draws descriptors in proportion to their weights."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from waac_cli.search.base import Candidates, IteratedStrategy, StrategySettings
from waac_cli.search.drawing import draw_by_weight
from waac_cli.search.settings import Deposit, Evaporation, Iterations

_LIGHTEST = 1e-12  # a weight that evaporated to 0 could leave too few descriptors to draw


class AntselectSettings(StrategySettings):
    iterations: Iterations = 5000
    subset_size: int = Field(
        default=10, ge=1, description="Descriptors in every candidate, kept ones included"
    )
    evaporation: Evaporation = 0.01
    deposit: Deposit = 0.1


@dataclass
class AntselectState:
    weights: np.ndarray  # (descriptors,)
    value_weights: np.ndarray
    iteration: int = 0


class Antselect(IteratedStrategy):
    Settings = AntselectSettings
    settings: AntselectSettings
    state: AntselectState

    def start(self) -> AntselectState:
        return AntselectState(np.ones(self.space.n_descriptors), self.space.weighted_grid.even(1.0))

    def ask(self) -> Candidates:
        subset = self.space.keep.copy()
        missing = min(self.settings.subset_size - int(np.count_nonzero(subset)), self.space.room)
        # Passing over repeats equals drawing without replacement, and needs few running totals.
        while missing > 0:
            cumulative = np.where(subset, 0, self.state.weights).cumsum()
            drawn = draw_by_weight(cumulative, 4 * missing, self.rng)
            distinct = list(dict.fromkeys(drawn.tolist()))[:missing]
            subset[distinct] = True
            missing -= len(distinct)
        return Candidates(
            subset[None], self.space.weighted_grid.draw(1, self.state.value_weights, self.rng)
        )

    def learn(self, candidates: Candidates, losses: np.ndarray) -> None:
        reward = self.settings.deposit * self.space.fitness(losses)[0]
        for weights, drawn in (
            (self.state.weights, candidates.subsets[0]),
            (self.state.value_weights, self.space.weighted_grid.held(candidates.values[0])),
        ):
            weights *= 1 - self.settings.evaporation
            weights[drawn] += reward
            np.maximum(weights, _LIGHTEST, out=weights)
