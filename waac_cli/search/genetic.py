"""The genetic algorithm that O'Boyle et al. (2008) compare WAAC with."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from waac_cli.search.base import Candidates, IteratedStrategy, StrategySettings
from waac_cli.search.drawing import (
    draw_bits,
    held_cells,
    random_candidates,
    random_values,
    start_probability,
    trim,
)
from waac_cli.search.settings import Ants, Iterations


class GeneticSettings(StrategySettings):
    ants: Ants = 50
    iterations: Iterations = 1500
    parents: int = Field(default=10, ge=1, description="Chromosomes that breed in a generation")
    tournament_size: int = Field(
        default=3, ge=1, description="Chromosomes that compete for each parent's place"
    )
    mutation_rate: float = Field(
        default=0.04, ge=0, le=1, description="Chance that a bit flips or a parameter is redrawn"
    )


@dataclass
class Population:
    """The chromosomes, best first. There are none before the first generation."""

    subsets: np.ndarray
    values: np.ndarray
    losses: np.ndarray
    iteration: int = 0


class Genetic(IteratedStrategy):
    Settings = GeneticSettings
    settings: GeneticSettings
    state: Population

    def start(self) -> Population:
        return Population(
            subsets=np.zeros((0, self.space.n_descriptors), dtype=bool),
            values=np.zeros((0, len(self.space.full_grid))),
            losses=np.zeros(0),
        )

    def ask(self) -> Candidates:
        if self.state.iteration == 0:
            return random_candidates(self.settings.ants, self.space.full_pool, self.space, self.rng)
        offspring = self._cross(self._select())
        self._mutate(offspring)
        self._make_legal(offspring.subsets)
        return offspring

    def learn(self, candidates: Candidates, losses: np.ndarray) -> None:
        """The better half of the old generation joins the better half of the offspring."""
        state = self.state
        old = len(state.losses) // 2
        new = np.argsort(losses, kind="stable")[: self.settings.ants - old]
        losses = np.concatenate([state.losses[:old], losses[new]])
        order = np.argsort(losses, kind="stable")
        state.subsets = np.concatenate([state.subsets[:old], candidates.subsets[new]])[order]
        state.values = np.concatenate([state.values[:old], candidates.values[new]])[order]
        state.losses = losses[order]

    def _select(self) -> np.ndarray:
        """Tournaments whose winners leave the pool. The lowest position is the best chromosome."""
        waiting = list(range(self.settings.ants))
        winners = []
        for _ in range(min(self.settings.parents, self.settings.ants)):
            entrants = self.rng.permutation(len(waiting))[: self.settings.tournament_size]
            winners.append(waiting.pop(entrants.min()))
        return np.array(winners)

    def _cross(self, parents: np.ndarray) -> Candidates:
        """Each random couple has two children, which between them inherit everything."""
        ants, old = self.settings.ants, self.state
        couples = parents[self.rng.integers(len(parents), size=((ants + 1) // 2, 2))]
        heads, tails = couples.ravel()[:ants], couples[:, ::-1].ravel()[:ants]

        cuts = self.rng.integers(1, max(2, self.space.n_descriptors), len(couples)).repeat(2)[:ants]
        subsets = old.subsets[heads]
        for child, tail, cut in zip(subsets, tails.tolist(), cuts.tolist(), strict=True):
            child[cut:] = old.subsets[tail, cut:]

        swapped = (self.rng.random((len(couples), old.values.shape[1])) < 0.5).repeat(2, axis=0)
        return Candidates(subsets, np.where(swapped[:ants], old.values[tails], old.values[heads]))

    def _mutate(self, offspring: Candidates) -> None:
        subsets, values = offspring
        rate = self.settings.mutation_rate
        # At equal rates a wide table would flood each child with new descriptors, and trimming
        # would then throw its inheritance away. These odds are 1 unless the limit is tight.
        start = start_probability(self.space.full_pool, self.space)
        gain_rate = np.full(self.space.n_descriptors, rate * start / (1 - start))
        held = held_cells(subsets)
        subsets |= draw_bits(len(subsets), gain_rate, self.rng)
        subsets[held] = self.rng.random(len(held[0])) >= rate

        redrawn = self.rng.random(values.shape) < rate
        values[redrawn] = random_values(len(values), self.space.full_grid, self.rng)[redrawn]

    def _make_legal(self, subsets: np.ndarray) -> None:
        subsets |= self.space.keep
        empty = np.flatnonzero(~subsets.any(axis=1))
        subsets[empty, self.rng.integers(self.space.n_descriptors, size=len(empty))] = True
        trim(subsets, self.space, self.rng)
