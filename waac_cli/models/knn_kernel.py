"""The nearest training rows of each query, and their weighted vote.

Descriptors are rows of a float32 matrix, padded by `blank_table`. Distances are summed from
differences, not from dot products, so that equal rows are at exactly 0.
"""

from typing import NamedTuple

import numpy as np

from waac_cli.compiled import kernel, lean_step, step
from waac_cli.models.folds import Folds
from waac_cli.models.folds_kernel import selected, standardise
from waac_cli.models.knn import EXPONENTIAL, GEOMETRIC, INVERSE_DISTANCE
from waac_cli.models.knn_select import (
    PANEL,
    QUERIES,
    Four,
    Room,
    load_panel,
    record,
    rule_out,
    select,
)
from waac_cli.models.simd import (
    Lanes,
    fma,
    if_greater,
    larger,
    smaller,
    splat,
    splat_from,
)


class Search(NamedTuple):
    """Working memory for searching folds, large enough for any candidate of a batch."""

    training: np.ndarray
    queries: np.ndarray
    neighbours: np.ndarray  # uint32 (validated rows × the largest k,)
    squares: np.ndarray  # float32, likewise


@kernel
def fold_outputs(
    folds: Folds,
    subsets: np.ndarray,
    plan: np.ndarray,
    targets: np.ndarray,
    memory: Search,
    room: Room,
    outputs: np.ndarray,
) -> None:
    """Fill outputs, (candidates, validated rows, outputs).

    A row of `plan` has a candidate, its k and weighting, and the neighbours to search for: none
    if the last search had the same subset.
    """
    n_validated, found = folds.bounds[-1], 0
    for candidate, k, weighting, wanted in plan:
        found = wanted or found
        neighbours = memory.neighbours[: n_validated * found].reshape(n_validated, found)
        squares = memory.squares[: n_validated * found].reshape(n_validated, found)
        if wanted:
            _search_folds(folds, selected(subsets[candidate]), memory, room, neighbours, squares)
        vote(
            neighbours, squares, k, weighting, targets, folds.bounds, folds.class_weights,
            outputs[candidate],
        )  # fmt: skip


@step
def _search_folds(
    folds: Folds,
    descriptors: np.ndarray,
    memory: Search,
    room: Room,
    neighbours: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Find each validated row's neighbours, standardising the descriptors for each fold."""
    training, queries = memory.training[: len(descriptors)], memory.queries
    for fold in range(len(folds.bounds) - 1):
        start, stop = folds.bounds[fold], folds.bounds[fold + 1]
        for j in range(len(descriptors)):
            standardise(folds, fold, descriptors[j], training[j], queries[j])
        n_rows = len(folds.target) - (stop - start)
        search(training, n_rows, queries, room, neighbours[start:stop], squares[start:stop])
        found = neighbours[start:stop].reshape(-1)
        for i in range(len(found)):
            found[i] += (stop - start) * (found[i] >= start)


@kernel
def search(
    training: np.ndarray,
    n_rows: int,
    queries: np.ndarray,
    room: Room,
    neighbours: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Fill `neighbours` and their squared distances, (queries, k), the nearest first."""
    for first in range(0, len(neighbours), QUERIES):
        count = min(QUERIES, len(neighbours) - first)
        for panel in range(0, n_rows, PANEL):
            for query in range(0, count, 4):
                _tile(training, panel, queries, first + query, room, query)
        select(room, count, n_rows, first, neighbours, squares)


@kernel
def search_rescaling(
    table: np.ndarray,
    n_rows: int,
    scalings: np.ndarray,
    bounds: np.ndarray,
    first_fold: int,
    room: Room,
    neighbours: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Like `_search_folds`, for folds so small that standardising would outweigh searching.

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
                record(room, query, panel, sums)
        for query in range(count):
            rule_out(room, query, bounds[fold_of[query]], bounds[fold_of[query] + 1])
        select(room, count, n_rows, first, neighbours, squares)


@step
def _add_squares(sums: Four, rows: Four, query: Lanes) -> Four:
    a, b, c, d = rows[0] - query, rows[1] - query, rows[2] - query, rows[3] - query
    return fma(a, a, sums[0]), fma(b, b, sums[1]), fma(c, c, sums[2]), fma(d, d, sums[3])


@lean_step
def _tile(
    training: np.ndarray, panel: int, queries: np.ndarray, first: int, room: Room, slot: int
) -> None:
    """Four queries against a panel: sixteen sums in registers, for eight loads a descriptor."""
    zero = splat(0.0)
    a = b = c = d = (zero, zero, zero, zero)
    for j in range(len(training)):
        rows = load_panel(training, j * training.shape[1] + panel)
        query = j * queries.shape[1] + first
        a = _add_squares(a, rows, splat_from(queries, query))
        b = _add_squares(b, rows, splat_from(queries, query + 1))
        c = _add_squares(c, rows, splat_from(queries, query + 2))
        d = _add_squares(d, rows, splat_from(queries, query + 3))
    record(room, slot, panel, a)
    record(room, slot + 1, panel, b)
    record(room, slot + 2, panel, c)
    record(room, slot + 3, panel, d)


@step
def _rescaled_distances(table: np.ndarray, panel: int, query: int, scaling: np.ndarray) -> Four:
    a = b = c = d = splat(0.0)
    for j in range(len(table)):
        limits = splat_from(scaling, 4 * j + 1), splat_from(scaling, 4 * j + 2)
        fill, factor = splat_from(scaling, 4 * j), splat_from(scaling, 4 * j + 3)
        own = _cleaned(splat_from(table, j * table.shape[1] + query), fill, limits)
        rows = load_panel(table, j * table.shape[1] + panel)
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


@kernel
def vote(
    neighbours: np.ndarray,
    squares: np.ndarray,
    k: int,
    weighting: int,
    targets: np.ndarray,
    bounds: np.ndarray,
    class_weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set `out`, zero at first, to the weighted mean target or the classes' shares of weight.

    `targets` holds the training rows' targets, and then their logarithms.
    """
    target = targets[1 if weighting == GEOMETRIC else 0]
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
            if weighting == GEOMETRIC:
                out[query, 0] = np.exp(out[query, 0])


@step
def _weight(weighting: int, square: float, nearest: float) -> float:
    """Relative to the nearest neighbour's, which is 1, so that the total cannot underflow."""
    if weighting == EXPONENTIAL:
        return np.exp(nearest - np.sqrt(np.float64(square)))
    if weighting == INVERSE_DISTANCE and square > 0:
        return nearest / np.sqrt(np.float64(square))
    return 1.0
