"""The parameter grid as pheromone strategies search it: with a weight on every value."""

import numpy as np


class WeightedGrid:
    """Weights are arrays of (parameters, values of the longest axis); the padding is ignored."""

    def __init__(self, axes: list[np.ndarray]) -> None:
        self._values = np.full((len(axes), max(map(len, axes), default=1)), np.nan)
        for parameter, axis in enumerate(axes):
            self._values[parameter, : len(axis)] = axis
        self._present = ~np.isnan(self._values)

    def even(self, weight: float) -> np.ndarray:
        return self._present * weight

    def heaviest(self, weights: np.ndarray) -> np.ndarray:
        """A mask of each parameter's heaviest values."""
        weights = weights * self._present
        return weights == weights.max(axis=1, keepdims=True)

    def held(self, values: np.ndarray) -> np.ndarray:
        """For each row of parameter values, a mask of where they are on the grid."""
        return values[..., None] == self._values

    def draw(self, count: int, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(count, parameters) values, each drawn in proportion to its weight."""
        cumulative = (weights * self._present).cumsum(axis=1)
        marks = rng.random((count, len(weights), 1))
        positions = (marks < cumulative / cumulative[:, -1:]).argmax(axis=2)
        return self._values[np.arange(len(weights)), positions]
