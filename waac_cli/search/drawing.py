"""Drawing legal subsets and grid values, a whole colony at a time."""

import math

import numpy as np

from waac_cli.search.base import Candidates, SearchSpace

# On a wide table most descriptors are rarely drawn, and a random number for each would cost more
# than the model fits.
_WIDE = 1000
_RARE = 0.02


def random_candidates(
    count: int, pool: np.ndarray, space: SearchSpace, rng: np.random.Generator
) -> Candidates:
    """Candidates placed at random in the pool (a mask that includes `keep`) and on its grid."""
    subsets = draw_subsets(count, pool * start_probability(pool, space), space, rng)
    axes = space.grid(int(pool.sum()))
    values = np.empty((count, len(axes)))
    for parameter, axis in enumerate(axes):
        values[:, parameter] = rng.choice(axis, count)
    return Candidates(subsets, values)


def start_probability(pool: np.ndarray, space: SearchSpace) -> float:
    """One half, or less if that is what makes the average subset fit the limit."""
    return min(0.5, space.room / max(1, np.count_nonzero(pool & ~space.keep)))


def draw_subsets(
    count: int, probability: np.ndarray, space: SearchSpace, rng: np.random.Generator
) -> np.ndarray:
    """Legal subsets, each descriptor drawn independently with its probability."""
    subsets = _draw_bits(count, probability, rng)
    subsets |= space.keep
    filled = subsets.any(axis=1)
    while not filled.all():
        subsets[~filled] = _draw_bits(count - int(filled.sum()), probability, rng)
        filled = subsets.any(axis=1)
    trim(subsets, space, rng)
    return subsets


def _draw_bits(count: int, probability: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    certain = probability >= 1
    undecided = ((probability > 0) ^ certain).nonzero()[0]
    bits = certain[None].repeat(count, axis=0)
    if len(undecided) > _WIDE:
        is_rare = probability[undecided] < _RARE
        rare, undecided = undecided[is_rare], undecided[~is_rare]
        # Thinning: propose at the highest rate, then accept in proportion to the true one.
        rate = probability[rare].max(initial=0)
        rows, columns = random_cells(count, len(rare), rate, rng)
        bits[rows, rare[columns]] = rng.random(len(rows)) * rate < probability[rare[columns]]
    chance = probability[undecided].astype(np.float32)
    drawn = rng.random((count, len(undecided)), dtype=np.float32) < chance
    if len(undecided) == len(probability):
        return drawn
    bits[:, undecided] = drawn
    return bits


def random_cells(
    rows: int, columns: int, rate: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of cells that are each hit at `rate`, in time with the hits."""
    cells = rows * columns
    hits = rng.choice(cells, rng.binomial(cells, rate), replace=False, shuffle=False)
    return np.divmod(hits, columns)


def held_cells(subsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`subsets.nonzero()`, by way of NumPy's far faster path for one dimension."""
    return np.divmod(np.flatnonzero(subsets), subsets.shape[1])


def trim(subsets: np.ndarray, space: SearchSpace, rng: np.random.Generator) -> None:
    """Cut oversized subsets to the limit in place; all but kept descriptors are equally at risk."""
    if space.max_descriptors >= space.n_descriptors:
        return
    sizes = np.bitwise_count(np.packbits(subsets, axis=1)).sum(axis=1)
    oversized = (sizes > space.max_descriptors).nonzero()[0]
    if not len(oversized):
        return
    rows, columns = held_cells(subsets[oversized] & ~space.keep)
    shuffled_within_rows = np.argsort(rows + rng.random(len(rows)) / 2)
    place_in_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
    dropped = shuffled_within_rows[place_in_row >= space.room]
    subsets[oversized[rows[dropped]], columns[dropped]] = False


def holders(subsets: np.ndarray) -> np.ndarray:
    """How many of the subsets (at most 65,535) hold each descriptor."""
    return subsets.view(np.uint8).sum(axis=0, dtype=np.uint16)


def grid_points(axes: list[np.ndarray]) -> np.ndarray:
    """Every combination of the axes' values, as (points, parameters)."""
    points = np.empty((math.prod(map(len, axes)), len(axes)))
    for parameter, values in enumerate(np.meshgrid(*axes, indexing="ij")):
        points[:, parameter] = values.ravel()
    return points
