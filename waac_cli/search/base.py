"""What a strategy is: it proposes candidates and is told their losses."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from waac_cli.search.weighted_grid import WeightedGrid


class Candidates(NamedTuple):
    subsets: np.ndarray  # bool (candidates, descriptors), C order
    values: np.ndarray  # float64 (candidates, parameters): grid values, never grid positions


@dataclass(frozen=True)
class SearchSpace:
    """All that a strategy knows of the problem."""

    n_descriptors: int
    keep: np.ndarray  # bool (descriptors,): in every candidate
    max_descriptors: int  # a hard limit, at least 1 and at least the number kept
    grid: Callable[[int], list[np.ndarray]]  # pool size -> the allowed values of each parameter
    fitness: Callable[[np.ndarray], np.ndarray]  # losses -> 0 to 1, higher is better
    relevance: Callable[[], np.ndarray]  # each descriptor's forest importance; computed once
    # float32 (descriptors, compounds), rows centred and of length 1 (or all 0), so that the
    # product of two rows is their Pearson correlation; computed once
    unit_columns: Callable[[], np.ndarray]

    @cached_property
    def room(self) -> int:
        """The most descriptors that a candidate can hold besides the kept ones."""
        return min(self.max_descriptors, self.n_descriptors) - int(self.keep.sum())

    @property
    def full_pool(self) -> np.ndarray:
        """A mask of all the descriptors."""
        return np.ones(self.n_descriptors, dtype=bool)

    @cached_property
    def full_grid(self) -> list[np.ndarray]:
        """The grid for the whole pool."""
        return self.grid(self.n_descriptors)

    @cached_property
    def weighted_grid(self) -> WeightedGrid:
        return WeightedGrid(self.full_grid)


class StrategySettings(BaseModel):
    """A strategy's own keys in the spec's `search` section. Defaults are the published ones."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Strategy(ABC):
    """One repeat of a search. The engine calls `ask` and `tell` in turn until `finished`.

    All that changes lives in `state` and `rng`. A new strategy that is given those two carries
    on exactly as this one would, also between an `ask` and its `tell`.
    """

    Settings: ClassVar[type[StrategySettings]]
    deterministic: ClassVar[bool] = False  # repeats on the same folds would all be alike

    state: Any  # a dataclass whose fields are arrays, ints and floats

    def __init__(self, settings: Any, space: SearchSpace, rng: np.random.Generator) -> None:
        self.settings = settings
        self.space = space
        self.rng = rng
        self.state = self.start()

    @abstractmethod
    def start(self) -> Any:
        """The state before the first iteration. Cheap: it also runs before a state is restored."""

    @abstractmethod
    def ask(self) -> Candidates:
        """One iteration's candidates: at least one, none empty, all within `keep` and the limit."""

    @abstractmethod
    def tell(self, candidates: Candidates, losses: np.ndarray) -> None:
        """Learn from the penalised losses: 0 or more, lower is better, infinite if a fit failed."""

    @property
    @abstractmethod
    def progress(self) -> float:
        """The share of the search that is done; 1 exactly when it is finished."""

    @property
    def finished(self) -> bool:
        return self.progress >= 1

    @property
    def phase(self) -> int:
        """The phase, from 1, of the candidates last asked for."""
        return 1

    @property
    def pool_size(self) -> int:
        """The number of descriptors that the candidates last asked for were drawn from."""
        return self.space.n_descriptors


class IteratedStrategy(Strategy):
    """A strategy that runs for `settings.iterations`, counted in `state.iteration`."""

    @abstractmethod
    def learn(self, candidates: Candidates, losses: np.ndarray) -> None:
        """`tell`, without the counting."""

    def tell(self, candidates: Candidates, losses: np.ndarray) -> None:
        self.learn(candidates, losses)
        self.state.iteration += 1

    @property
    def progress(self) -> float:
        return self.state.iteration / self.settings.iterations
