"""The nearest training rows of each query, and their weighted vote.

Descriptors are rows of a float32 matrix, padded as by `blank_table`. Distances are summed from
differences, not from dot products, so that equal rows are at exactly 0.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from waac_cli.compiled import kernel, step
from waac_cli.models.folds import Folds
from waac_cli.models.folds_kernel import standardise
from waac_cli.models.knn import EXPONENTIAL, INVERSE_DISTANCE
from waac_cli.models.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    fma,
    if_greater,
    larger,
    largest,
    load,
    smaller,
    splat,
    splat_from,
    store,
)

PANEL = 4 * LANES  # the training rows of one tile
QUERIES = 16  # these share each panel while it is in the cache
_FINITE = float(np.finfo(np.float32).max)
Four = tuple[Lanes, Lanes, Lanes, Lanes]


@intrinsic
def _within(_: Any, values: Any, limit: Any) -> Any:
    """A bit for each lane that is not above the limit."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(values, limit), emit


def blank_table(n_descriptors: int, n_rows: int) -> np.ndarray:
    """Zeros with room for whole panels, each descriptor starting on a cache line.

    The odd number of lines keeps the descriptors of one panel out of each other's cache sets.
    """
    width = -(-n_rows // PANEL) * PANEL + LANES
    aligned = aligned_zeros.py_func  # type: ignore[attr-defined]
    return aligned(n_descriptors * width, np.float32).reshape(n_descriptors, width)


@kernel
def search_folds(
    folds: Folds,
    descriptors: np.ndarray,
    training: np.ndarray,
    queries: np.ndarray,
    distances: np.ndarray,
    neighbours: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Find each validated row's neighbours, standardising the descriptors for each fold."""
    for fold in range(len(folds.bounds) - 1):
        start, stop = folds.bounds[fold], folds.bounds[fold + 1]
        for j in range(len(descriptors)):
            standardise(folds, fold, descriptors[j], training[j], queries[j])
        n_rows = len(folds.target) - (stop - start)
        search(training, n_rows, queries, distances, neighbours[start:stop], squares[start:stop])
        for query in range(start, stop):
            for rank in range(neighbours.shape[1]):
                neighbours[query, rank] += (stop - start) * (neighbours[query, rank] >= start)


@kernel
def search(
    training: np.ndarray,
    n_rows: int,
    queries: np.ndarray,
    distances: np.ndarray,
    neighbours: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Fill `neighbours` and their squared distances, (queries, k), the nearest first."""
    for first in range(0, len(neighbours), QUERIES):
        count = min(QUERIES, len(neighbours) - first)
        for panel in range(0, n_rows, PANEL):
            for query in range(0, count, 4):
                _tile(training, panel, queries, first + query, distances, query)
        for query in range(count):
            _select(distances, query, n_rows, neighbours, squares, first + query)


@kernel
def search_rescaling(
    table: np.ndarray,
    n_rows: int,
    scalings: np.ndarray,
    bounds: np.ndarray,
    first_fold: int,
    distances: np.ndarray,
    neighbours: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Like `search_folds`, for folds so small that standardising would outweigh searching.

    All folds read one table, with NaN for gaps. `scalings` (folds, descriptors, 4) gives the
    fill, the clipping limits and the factor in its units, for folds from `first_fold` on.
    """
    fold_of = np.empty(QUERIES, np.int64)
    fold, stop = first_fold, bounds[first_fold + len(scalings)]
    for first in range(bounds[first_fold], stop, QUERIES):
        count = min(QUERIES, stop - first)
        for query in range(count):
            while bounds[fold + 1] <= first + query:
                fold += 1
            fold_of[query] = fold
        for panel in range(0, n_rows, PANEL):
            for query in range(count):
                scaling = scalings[fold_of[query] - first_fold]
                sums = _rescaled_distances(table, panel, first + query, scaling)
                _store_four(distances, query * distances.shape[1] + panel, sums)
        for query in range(count):
            for row in range(bounds[fold_of[query]], bounds[fold_of[query] + 1]):
                distances[query, row] = np.inf
            _select(distances, query, n_rows, neighbours, squares, first + query)


@step
def _load_four(array: np.ndarray, offset: int) -> Four:
    return (
        load(array, offset),
        load(array, offset + LANES),
        load(array, offset + 2 * LANES),
        load(array, offset + 3 * LANES),
    )


@step
def _store_four(array: np.ndarray, offset: int, values: Four) -> None:
    store(array, offset, values[0])
    store(array, offset + LANES, values[1])
    store(array, offset + 2 * LANES, values[2])
    store(array, offset + 3 * LANES, values[3])


@step
def _add_squares(sums: Four, rows: Four, query: Lanes) -> Four:
    a, b, c, d = rows[0] - query, rows[1] - query, rows[2] - query, rows[3] - query
    return fma(a, a, sums[0]), fma(b, b, sums[1]), fma(c, c, sums[2]), fma(d, d, sums[3])


@step
def _tile(
    training: np.ndarray, panel: int, queries: np.ndarray, first: int, out: np.ndarray, slot: int
) -> None:
    """Four queries against a panel: sixteen sums in registers, for eight loads a descriptor."""
    zero = splat(0.0)
    a = b = c = d = (zero, zero, zero, zero)
    for j in range(len(training)):
        rows = _load_four(training, j * training.shape[1] + panel)
        query = j * queries.shape[1] + first
        a = _add_squares(a, rows, splat_from(queries, query))
        b = _add_squares(b, rows, splat_from(queries, query + 1))
        c = _add_squares(c, rows, splat_from(queries, query + 2))
        d = _add_squares(d, rows, splat_from(queries, query + 3))
    width = out.shape[1]
    _store_four(out, slot * width + panel, a)
    _store_four(out, (slot + 1) * width + panel, b)
    _store_four(out, (slot + 2) * width + panel, c)
    _store_four(out, (slot + 3) * width + panel, d)


@step
def _rescaled_distances(table: np.ndarray, panel: int, query: int, scaling: np.ndarray) -> Four:
    a = b = c = d = splat(0.0)
    for j in range(len(table)):
        limits = splat_from(scaling, 4 * j + 1), splat_from(scaling, 4 * j + 2)
        fill, factor = splat_from(scaling, 4 * j), splat_from(scaling, 4 * j + 3)
        own = _cleaned(splat_from(table, j * table.shape[1] + query), fill, limits)
        rows = _load_four(table, j * table.shape[1] + panel)
        a = _add_square(a, (_cleaned(rows[0], fill, limits) - own) * factor)
        b = _add_square(b, (_cleaned(rows[1], fill, limits) - own) * factor)
        c = _add_square(c, (_cleaned(rows[2], fill, limits) - own) * factor)
        d = _add_square(d, (_cleaned(rows[3], fill, limits) - own) * factor)
    return a, b, c, d


@step
def _cleaned(values: Lanes, fill: Lanes, limits: tuple[Lanes, Lanes]) -> Lanes:
    filled = if_greater(values, splat(-np.inf), values, fill)  # a gap is greater than nothing
    return smaller(larger(filled, limits[0]), limits[1])


@step
def _add_square(sums: Lanes, difference: Lanes) -> Lanes:
    return fma(difference, difference, sums)


@step
def _select(
    distances: np.ndarray,
    slot: int,
    n_rows: int,
    neighbours: np.ndarray,
    squares: np.ndarray,
    query: int,
) -> None:
    """Insert the rows within a bound into a sorted list. Of equal distances, the first row wins."""
    k, offset = neighbours.shape[1], slot * distances.shape[1]
    for row in range(n_rows, distances.shape[1]):
        distances[slot, row] = np.inf
    for place in range(k):
        neighbours[query, place], squares[query, place] = 0, np.inf
    bound = splat(_bound(distances, offset, n_rows, k))
    found = 0
    for panel in range(0, n_rows, PANEL):
        a, b, c, d = _load_four(distances, offset + panel)
        near = _within(a, bound) | _within(b, bound) << LANES
        near |= _within(c, bound) << 2 * LANES | _within(d, bound) << 3 * LANES
        while near:
            row = panel + trailing_zeros(near)
            near &= near - 1
            square = distances[slot, np.uint64(row)]
            if square >= squares[query, k - 1]:
                continue
            rank = np.uint64(min(found, k - 1))
            found += 1
            while rank and squares[query, rank - np.uint64(1)] > square:
                before = rank - np.uint64(1)
                squares[query, rank] = squares[query, before]
                neighbours[query, rank] = neighbours[query, before]
                rank = before
            neighbours[query, rank], squares[query, rank] = row, square


@step
def _bound(distances: np.ndarray, offset: int, n_rows: int, k: int) -> np.float32:
    """A distance that k rows are within, and seldom many more.

    It is the k-th least of the minima at a panel's 64 places, which takes no branch to find.
    The minima go in the last row of `distances`, which no query uses.
    """
    a = b = c = d = splat(_FINITE)
    for panel in range(0, n_rows, PANEL):
        rows = _load_four(distances, offset + panel)
        a, b = smaller(a, rows[0]), smaller(b, rows[1])
        c, d = smaller(c, rows[2]), smaller(d, rows[3])
    if k > PANEL:
        return np.float32(_FINITE)
    spare = QUERIES * distances.shape[1]
    _store_four(distances, spare, (a, b, c, d))
    zero, one = splat(0.0), splat(1.0)
    below_a = below_b = below_c = below_d = zero
    for place in range(PANEL):
        other = splat_from(distances, spare + place)
        below_a = if_greater(a, other, below_a + one, below_a)
        below_b = if_greater(b, other, below_b + one, below_b)
        below_c = if_greater(c, other, below_c + one, below_c)
        below_d = if_greater(d, other, below_d + one, below_d)
    wanted = splat(k)
    ab = larger(if_greater(wanted, below_a, a, zero), if_greater(wanted, below_b, b, zero))
    cd = larger(if_greater(wanted, below_c, c, zero), if_greater(wanted, below_d, d, zero))
    return largest(larger(ab, cd))


@kernel
def vote(
    neighbours: np.ndarray,
    squares: np.ndarray,
    k: int,
    weighting: int,
    target: np.ndarray,
    bounds: np.ndarray,
    class_weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set `out`, zero at first, to the weighted mean target or the classes' shares of weight."""
    for fold in range(len(bounds) - 1):
        for query in range(bounds[fold], bounds[fold + 1]):
            nearest = np.sqrt(np.float64(squares[query, 0]))
            total = mean = 0.0
            for rank in range(k):
                weight = _weight(weighting, squares[query, rank], nearest)
                observed = target[neighbours[query, rank]]
                if class_weights.shape[1]:
                    weight *= class_weights[fold, int(observed)]
                    out[query, int(observed)] += weight
                else:
                    mean += weight * observed
                total += weight
            out[query, 0] += mean
            for output in range(out.shape[1]):
                out[query, output] /= total


@step
def _weight(weighting: int, square: float, nearest: float) -> float:
    """Relative to the nearest neighbour's, which is 1, so that the total cannot underflow."""
    if weighting == EXPONENTIAL:
        return np.exp(nearest - np.sqrt(np.float64(square)))
    if weighting == INVERSE_DISTANCE and square > 0:
        return nearest / np.sqrt(np.float64(square))
    return 1.0
