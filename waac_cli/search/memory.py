"""What the ants of a colony remember: each one's current model and its best."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from waac_cli.search.base import Candidates, SearchSpace


@dataclass
class AntMemory:
    """The first half of the rows are the ants' current models, the second half their best."""

    subsets: np.ndarray  # bool (2 × ants, descriptors)
    values: np.ndarray  # (2 × ants, parameters)
    best_losses: np.ndarray  # (ants,)

    @classmethod
    def blank(cls, ants: int, space: SearchSpace, **other_fields: Any) -> Self:
        return cls(
            subsets=np.zeros((2 * ants, space.n_descriptors), dtype=bool),
            values=np.zeros((2 * ants, len(space.full_grid))),
            best_losses=np.full(ants, np.inf),
            **other_fields,
        )

    @property
    def best_subsets(self) -> np.ndarray:
        return self.subsets[len(self.best_losses) :]

    def remember(self, candidates: Candidates, losses: np.ndarray) -> None:
        """Take the ants' new models. A tie leaves the older best, unless that never had a score."""
        ants = len(losses)
        self.subsets[:ants], self.values[:ants] = candidates
        improved = ((losses < self.best_losses) | np.isinf(self.best_losses)).nonzero()[0]
        if len(improved):
            self.subsets[ants + improved] = candidates.subsets[improved]
            self.values[ants + improved] = candidates.values[improved]
            self.best_losses[improved] = losses[improved]

    def forget(self) -> None:
        """Let the next models replace the best ones, however poor they are."""
        self.best_losses.fill(np.inf)
