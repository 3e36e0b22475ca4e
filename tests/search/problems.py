"""A cheap synthetic search problem, and a loop that drives a strategy through it."""

from dataclasses import dataclass

import numpy as np

from waac_cli.search import STRATEGIES
from waac_cli.search.base import SearchSpace

AXES = [np.array([1.0, 3.0, 5.0, 7.0, 9.0]), np.array([0.5]), np.array([0.1, 0.2, 0.4])]
BEST_VALUES = np.array([7.0, 0.5, 0.1])


def make_space(width=30, *, keep=(), limit=None, grid=None, relevance=None, columns=None):
    kept = np.zeros(width, dtype=bool)
    kept[list(keep)] = True
    if columns is None:
        columns = np.random.default_rng(0).normal(size=(width, 40))
    centred = columns - columns.mean(axis=1, keepdims=True)
    unit = (centred / np.linalg.norm(centred, axis=1, keepdims=True)).astype(np.float32)
    return SearchSpace(
        n_descriptors=width,
        keep=kept,
        max_descriptors=limit or width,
        grid=grid or (lambda pool_size: AXES),
        fitness=lambda losses: 1 / (1 + losses),
        relevance=lambda: np.ones(width) if relevance is None else relevance,
        unit_columns=lambda: unit,
    )


def make_strategy(method, space, seed=0, **settings):
    strategy = STRATEGIES[method]
    return strategy(strategy.Settings(**settings), space, np.random.default_rng(seed))


def true_descriptors(width):
    return np.unique(np.linspace(0, width - 1, 5).astype(int))


def loss(candidates):
    """0 for exactly the true descriptors at BEST_VALUES; a missing one costs four spare ones."""
    subsets, values = candidates
    true = true_descriptors(subsets.shape[1])
    found = subsets[:, true].sum(axis=1)
    spare = subsets.sum(axis=1) - found
    return 0.4 * (len(true) - found) + 0.1 * spare + 0.1 * (values != BEST_VALUES).sum(axis=1)


@dataclass
class Trace:
    subsets: list
    values: list
    losses: list
    progress: list

    @property
    def best_loss(self):
        return np.concatenate(self.losses).min()

    @property
    def best_subset(self):
        return np.concatenate(self.subsets)[np.concatenate(self.losses).argmin()]

    def candidates(self, start=0, stop=None):
        batches = zip(self.subsets[start:stop], self.values[start:stop], strict=True)
        return [(subsets.tobytes(), values.tobytes()) for subsets, values in batches]


def run(strategy, objective=loss, iterations=10_000):
    trace = Trace([], [], [], [])
    while not strategy.finished and len(trace.losses) < iterations:
        candidates = strategy.ask()
        losses = objective(candidates)
        strategy.tell(candidates, losses)
        trace.subsets.append(candidates.subsets)
        trace.values.append(candidates.values)
        trace.losses.append(losses)
        trace.progress.append(strategy.progress)
    return trace
