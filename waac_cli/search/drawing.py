"""Drawing legal subsets and grid values, a whole colony at a time."""

import math

import numpy as np

from waac_cli.search.base import Candidates, SearchSpace

# On a wide table most descriptors are rarely drawn, and a random number for each would cost more
# than the model fits.
_WIDE = 500
_RARE = 0.05
_BENEFIT_OF_DOUBT = 0.1  # of the mean relevance, for a descriptor that the forest never used


def random_candidates(
    count: int,
    pool: np.ndarray,
    space: SearchSpace,
    rng: np.random.Generator,
    probability: np.ndarray | None = None,
) -> Candidates:
    """Candidates placed at random in the pool (a mask that includes `keep`) and on its grid."""
    probability = start_probabilities(pool, space) if probability is None else probability
    subsets = draw_subsets(count, probability, space, rng)
    return Candidates(subsets, random_values(count, space.grid(int(pool.sum())), rng))


def random_values(count: int, axes: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """(count, parameters) values, each drawn evenly from its axis."""
    values = np.empty((count, len(axes)))
    for parameter, axis in enumerate(axes):
        values[:, parameter] = axis[rng.integers(len(axis), size=count)]
    return values


def start_probability(pool: np.ndarray, space: SearchSpace) -> float:
    """One half, or less if that is what makes the average subset fit the limit."""
    return min(0.5, space.room / max(1, int(np.count_nonzero(pool & ~space.keep))))


def start_probabilities(pool: np.ndarray, space: SearchSpace, guidance: float = 0) -> np.ndarray:
    """Each descriptor's. With guidance, the same total is shared out by relevance."""
    even = pool * start_probability(pool, space)
    if not guidance or not 0 < even.max() < 0.5:
        return even
    relevance = space.relevance()
    weights = pool * (relevance / relevance.mean() + _BENEFIT_OF_DOUBT) ** guidance
    for _ in range(5):  # what the cap takes from the best goes to the others
        weights = np.minimum(weights * (even.sum() / weights.sum()), 0.5)
    return weights


def draw_subsets(
    count: int, probability: np.ndarray, space: SearchSpace, rng: np.random.Generator
) -> np.ndarray:
    """Legal subsets, each descriptor drawn independently with its probability."""
    subsets = draw_bits(count, probability, rng)
    subsets |= space.keep
    filled = subsets.any(axis=1)
    while not filled.all():
        subsets[~filled] = draw_bits(count - int(filled.sum()), probability, rng)
        filled = subsets.any(axis=1)
    trim(subsets, space, rng)
    return subsets


def draw_bits(count: int, probability: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(count, descriptors) independent bits, each set with its descriptor's probability."""
    certain = probability >= 1
    undecided = ((probability > 0) ^ certain).nonzero()[0]
    chance = probability[undecided]
    bits = certain[None].repeat(count, axis=0)
    if len(undecided) > _WIDE and chance.mean() < _RARE:
        # Under Poisson hits at the rate -log(1 - p), a bit is hit at least once with chance p.
        cumulative = -np.log1p(-chance).cumsum()
        hits = rng.poisson(count * cumulative[-1])
        columns = undecided[draw_by_weight(cumulative, hits, rng)]
        bits[rng.integers(count, size=hits), columns] = True
        return bits
    drawn = rng.random((count, len(undecided)), dtype=np.float32) < chance.astype(np.float32)
    if len(undecided) == len(probability):
        return drawn
    bits[:, undecided] = drawn
    return bits


def draw_by_weight(
    cumulative: np.ndarray, shape: int | tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Positions drawn with replacement, given the running total of their weights."""
    return cumulative.searchsorted((1 - rng.random(shape)) * cumulative[-1])


def held_cells(subsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`subsets.nonzero()`, by way of NumPy's far faster path for one dimension."""
    return np.divmod(np.flatnonzero(subsets), subsets.shape[1])


def trim(subsets: np.ndarray, space: SearchSpace, rng: np.random.Generator) -> None:
    """Cut oversized subsets to the limit in place; all but kept descriptors are equally at risk."""
    if space.max_descriptors >= space.n_descriptors:
        return
    oversized = (subset_sizes(subsets) > space.max_descriptors).nonzero()[0]
    if not len(oversized):
        return
    rows, columns = held_cells(subsets[oversized] & ~space.keep)
    shuffled_within_rows = np.argsort(rows + rng.random(len(rows)) / 2)
    place_in_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
    dropped = shuffled_within_rows[place_in_row >= space.room]
    subsets[oversized[rows[dropped]], columns[dropped]] = False


def subset_sizes(subsets: np.ndarray) -> np.ndarray:
    """`subsets.sum(axis=1)`, eight descriptors at a time."""
    return np.bitwise_count(np.packbits(subsets, axis=1)).sum(axis=1, dtype=np.int64)


def holders(subsets: np.ndarray) -> np.ndarray:
    """How many of the subsets (at most 65,535) hold each descriptor."""
    return subsets.view(np.uint8).sum(axis=0, dtype=np.uint16)


def grid_points(axes: list[np.ndarray]) -> np.ndarray:
    """Every combination of the axes' values, as (points, parameters)."""
    points = np.empty((math.prod(map(len, axes)), len(axes)))
    for parameter, values in enumerate(np.meshgrid(*axes, indexing="ij")):
        points[:, parameter] = values.ravel()
    return points
