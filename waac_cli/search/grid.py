"""No descriptor search (`method: none`): the whole pool at every point of the grid."""

from dataclasses import dataclass

import numpy as np

from waac_cli.errors import InputError
from waac_cli.search.base import Candidates, Strategy, StrategySettings
from waac_cli.search.drawing import grid_points


class GridSettings(StrategySettings):
    """There is nothing to set."""


@dataclass
class GridState:
    iteration: int = 0


class Grid(Strategy):
    Settings = GridSettings
    deterministic = True
    state: GridState

    def start(self) -> GridState:
        pool, limit = self.space.n_descriptors, self.space.max_descriptors
        if limit < pool:
            raise InputError(
                f"search.max_descriptors is {limit}, but method 'none' uses all {pool} "
                "descriptors. Remove the limit, narrow data.descriptors, or choose another method."
            )
        return GridState()

    def ask(self) -> Candidates:
        points = grid_points(self.space.full_grid)
        return Candidates(np.ones((len(points), self.space.n_descriptors), dtype=bool), points)

    def tell(self, candidates: Candidates, losses: np.ndarray) -> None:
        self.state.iteration += 1

    @property
    def progress(self) -> float:
        return float(self.state.iteration)
