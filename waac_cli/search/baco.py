"""The binary ant colony with correlation and Gini importance.

A node is a descriptor in one of its two states, numbered 2 × descriptor + (1 if on).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from waac_cli.search.base import Candidates, IteratedStrategy, StrategySettings
from waac_cli.search.drawing import draw_by_weight
from waac_cli.search.settings import Ants, Deposit, Evaporation, Iterations

START_LEVEL, LOWEST_LEVEL, HIGHEST_LEVEL = 0.5, 0.1, 0.9
_MEMO_WIDTH = 2048  # up to here correlations are remembered, in 8 bytes × descriptors²

Share = Annotated[float, Field(ge=0, le=1)]


class BacoSettings(StrategySettings):
    ants: Ants = 20
    iterations: Iterations = 40
    alpha: float = Field(default=1.0, ge=0, le=10, description="Exponent of a link's pheromone")
    beta: float = Field(default=0.2, ge=0, le=10, description="Exponent of a link's heuristic")
    q0: Share = Field(default=0.7, description="Chance that an ant takes the heaviest link")
    evaporation: Evaporation = 0.05
    deposit: Deposit = 0.1
    share_redundancy: Share = Field(default=0.75, description="Hops guided by correlation alone")
    share_relevance: Share = Field(
        default=0.10, description="Hops guided by correlation and importance together"
    )
    share_mixed: Share = Field(
        default=0.15, description="Hops guided by importance after an off, else by correlation"
    )
    share_plain: Share = Field(default=0.0, description="Hops guided by importance alone")

    @property
    def shares(self) -> np.ndarray:
        """In the order in which the kernel numbers the heuristics."""
        return np.array(
            [self.share_redundancy, self.share_relevance, self.share_mixed, self.share_plain]
        )

    @model_validator(mode="after")
    def _needs_a_heuristic(self) -> Self:
        if not self.shares.any():
            raise ValueError(
                "share_redundancy, share_relevance, share_mixed and share_plain are all 0; "
                "raise one, or set beta to 0 to search without a heuristic"
            )
        return self


@dataclass
class BacoState:
    links: np.ndarray  # the rewarded ones only, sorted: from node × nodes + to node
    link_levels: np.ndarray  # their pheromone
    base_level: float  # the pheromone of every other link
    value_levels: np.ndarray  # the pheromone of the grid's values
    wins: np.ndarray  # (descriptors,): evaporating sum of the fitness of winners that held each
    all_wins: float  # the same sum over all the winners
    tours: np.ndarray  # (ants, hops): the nodes of the tours last asked for, padded with -1
    iteration: int = 0


class Baco(IteratedStrategy):
    Settings = BacoSettings
    settings: BacoSettings
    state: BacoState

    def start(self) -> BacoState:
        return BacoState(
            links=np.zeros(0, dtype=np.int64),
            link_levels=np.zeros(0),
            base_level=START_LEVEL,
            value_levels=self.space.weighted_grid.even(START_LEVEL),
            wins=np.zeros(self.space.n_descriptors),
            all_wins=0.0,
            tours=np.zeros((0, 0), dtype=np.int32),
        )

    def ask(self) -> Candidates:
        tours = self.state.tours = self._walk(self._routes())
        ants, hops = np.nonzero((tours >= 0) & (tours & 1 == 1))
        subsets = np.tile(self.space.keep, (self.settings.ants, 1))
        subsets[ants, tours[ants, hops] // 2] = True
        return Candidates(subsets, self._choose_values())

    def learn(self, candidates: Candidates, losses: np.ndarray) -> None:
        """Only the iteration's best ant deposits; all other pheromone evaporates."""
        state, winner = self.state, losses.argmin()
        fitness = float(self.space.fitness(losses)[winner])
        tour = state.tours[winner]
        self._reward_links(tour[tour >= 0].astype(np.int64), fitness)
        used = self.space.weighted_grid.held(candidates.values[winner])
        state.value_levels = self._updated(state.value_levels, used, fitness)

        remaining = 1 - self.settings.evaporation
        state.wins = remaining * state.wins + fitness * candidates.subsets[winner]
        state.all_wins = remaining * state.all_wins + fitness

    def _routes(self) -> np.ndarray:
        """The descriptors that each ant is to visit; -1 and repeats are passed over."""
        free = np.flatnonzero(~self.space.keep)
        if len(free) <= 2 * self.space.room:
            return np.tile(free, (self.settings.ants, 1))
        return self._shortlists()

    def _shortlists(self) -> np.ndarray:
        """Routes under a tight limit: earlier winners' descriptors, topped up by importance.

        A tour of everything would fill up in its first few hops, with whatever is least
        correlated, and would almost never come across a rewarded link.
        """
        state, ants, room = self.state, self.settings.ants, self.space.room
        proven = np.flatnonzero((state.wins > 1e-3 * state.all_wins) & ~self.space.keep)
        chance = 1 - (1 - state.wins[proven] / state.all_wins) ** self.settings.alpha
        recalled = self.rng.random((ants, len(proven))) < chance

        # Lengths vary, or every subset would be as large as the limit allows.
        lengths = self.rng.integers(room // 2, 2 * room, ants, endpoint=True)
        wanted = np.arange(2 * room) < np.maximum(1, lengths - recalled.sum(axis=1))[:, None]
        fresh = draw_by_weight(self._cumulative_appeal, (ants, 2 * room), self.rng)
        return np.hstack([np.where(recalled, proven, -1), np.where(wanted, fresh, -1)])

    def _walk(self, routes: np.ndarray) -> np.ndarray:
        from waac_cli.search.baco_kernel import Heuristics, Pheromone, walk_colony

        settings, state, nodes = self.settings, self.state, 2 * self.space.n_descriptors
        sources, targets = np.divmod(state.links, nodes)
        pheromone = Pheromone(
            first_link=np.bincount(sources + 1, minlength=nodes + 1).cumsum(),
            targets=targets,
            weights=(state.link_levels / state.base_level) ** settings.alpha,
        )
        heuristics = Heuristics(
            cumulative_shares=settings.shares.cumsum(),
            importance=self._importance_terms,
            unit_columns=self.space.unit_columns(),
            memo=self._correlation_memo,
            beta=settings.beta,
        )
        tours = np.full(routes.shape, -1, dtype=np.int32)
        room, may_be_empty = self.space.room, bool(self.space.keep.any())
        walk_colony(routes, pheromone, heuristics, settings.q0, room, may_be_empty, self.rng, tours)
        return tours

    def _choose_values(self) -> np.ndarray:
        """A parameter is one more hop, with no heuristic."""
        weights, ants = self.state.value_levels**self.settings.alpha, self.settings.ants
        heaviest = self.space.weighted_grid.draw(
            ants, self.space.weighted_grid.heaviest(weights), self.rng
        )
        drawn = self.space.weighted_grid.draw(ants, weights, self.rng)
        return np.where(self.rng.random(drawn.shape) < self.settings.q0, heaviest, drawn)

    def _reward_links(self, tour: np.ndarray, fitness: float) -> None:
        state, nodes = self.state, 2 * self.space.n_descriptors
        forward, back = tour[:-1] * nodes + tour[1:], tour[1:] * nodes + tour[:-1]
        walked = np.sort(np.concatenate([forward, back]))
        places = state.links.searchsorted(walked)
        new = places == state.links.searchsorted(walked, side="right")
        links = np.insert(state.links, places[new], walked[new])
        levels = np.insert(state.link_levels, places[new], state.base_level)

        rewarded = np.zeros(len(links), dtype=bool)
        rewarded[links.searchsorted(walked)] = True
        levels = self._updated(levels, rewarded, fitness)
        state.base_level = max(LOWEST_LEVEL, state.base_level * (1 - self.settings.evaporation))
        stands_out = levels > state.base_level
        state.links, state.link_levels = links[stands_out], levels[stands_out]

    def _updated(self, levels: np.ndarray, used: np.ndarray, fitness: float) -> np.ndarray:
        gained = levels + self.settings.deposit * fitness
        evaporated = levels * (1 - self.settings.evaporation)
        levels = np.where(used, gained, evaporated) if fitness else evaporated
        return levels.clip(LOWEST_LEVEL, HIGHEST_LEVEL)

    @cached_property
    def _importance_terms(self) -> np.ndarray:
        relevance = self.space.relevance().astype(float)
        spread = np.ptp(relevance)
        scaled = (relevance - relevance.min()) / spread if spread else np.full_like(relevance, 0.5)
        importance = 0.1 + 0.8 * scaled
        return np.column_stack([1 - importance, importance]) ** self.settings.beta

    @cached_property
    def _cumulative_appeal(self) -> np.ndarray:
        """1 / rank of importance: the top few stand out on any scale, and none is out of reach."""
        free = ~self.space.keep
        if not self.settings.beta:
            return free.cumsum(dtype=float)
        relevance = self.space.relevance()
        ranks = np.sort(-relevance).searchsorted(-relevance, side="right")
        return (free / ranks).cumsum()

    @cached_property
    def _correlation_memo(self) -> np.ndarray:
        width = self.space.n_descriptors if self.space.n_descriptors <= _MEMO_WIDTH else 0
        return np.zeros((width, width, 2), dtype=np.float32)
