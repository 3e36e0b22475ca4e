"""The best split of one node, sixteen cuts at a time.

A cut sends left the rows whose bin is not above it. Squared error and Gini impurity are one
formula over *channels*: the target, or the indicator of a class. With n draws on the left, n' on
the right and s the left sum, a cut lowers impurity by (n + n') Σ (s - n × mean)² / (n n').
Tallies are whole numbers, so every way of summing them chooses exactly the same cut.
"""

from typing import Any, NamedTuple

import numpy as np

from waac_cli.compiled import step
from waac_cli.models import forest_lanes as lanes
from waac_cli.models.forest_bins import MOST_BINS, Bins
from waac_cli.models.forest_lanes import Pointer, at, plus, real, whole
from waac_cli.models.simd import (
    LANES,
    Lanes,
    aligned_array,
    fma,
    if_greater,
    larger,
    largest,
    splat,
)

# Up to here, comparing every row with every other takes fewer steps than scanning 256 bins.
FEW_ROWS = 2 * LANES
ZERO: Any = np.int64(0)  # a plain 0 would compile each step that takes it twice
_NO_CUT = 2**31 - 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Search(NamedTuple):
    """The split search's working memory."""

    tallies: np.ndarray  # int64 (channels, rows): see forest_lanes
    mixed: np.ndarray  # int64 (channels,): where in `tallies` the node's varying channels start
    means: np.ndarray  # float32 (channels,): the node's mean of each of those
    histogram: np.ndarray  # int64 (MOST_BINS,), zero between uses
    squares: np.ndarray  # float32 (MOST_BINS,): Σ (s - n × mean)² over the channels so far
    deck: np.ndarray  # int64 (descriptors,): 0, 1, 2... between nodes
    disturbed: np.ndarray  # int64 (descriptors,): the places in the deck to put back
    drawn: np.ndarray  # int64 (descriptors,)


class Node(NamedTuple):
    rows: Pointer  # uint32; any valid rows follow them, for a whole number of lanes
    size: int  # distinct rows
    draws: int  # rows counted as often as the bootstrap drew them
    n_mixed: int


def make_search(n_channels: int, n_rows: int, n_descriptors: int) -> Search:
    return Search(
        np.empty((n_channels, n_rows), np.int64),
        np.empty(n_channels, np.int64),
        np.empty(n_channels, np.float32),
        aligned_array((MOST_BINS,), np.int64),
        aligned_array((MOST_BINS,), np.float32),
        np.arange(n_descriptors, dtype=np.int64),
        np.empty(n_descriptors, np.int64),
        np.empty(n_descriptors, np.int64),
    )


@step
def random_bits(stream: np.uint64, position: int | np.int64) -> np.uint64:
    """SplitMix64: any position of a stream costs the same, so nodes need share no state."""
    bits = stream + np.uint64(position + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@step
def best_split(
    bins: Bins, search: Search, node: Node, pool: Pointer, size: int, tries: int, stream: np.uint64
) -> tuple[int, int, float]:
    """The descriptor, cut and gain of the best split; the gain is negative if there is none.

    `tries` descriptors are drawn from the `size` in `pool`, and more while all are constant.
    Of equal gains the first drawn wins, then the lowest cut, which is therefore an occupied bin.
    """
    best = splat(-1.0), whole(_NO_CUT)  # each lane's gain, and its draw × MOST_BINS + cut
    n_drawn = ZERO
    while n_drawn < size and largest(best[0]) < 0:
        first, n_drawn = n_drawn, n_drawn + (1 if n_drawn else tries)
        _draw(search, pool, size, first, n_drawn, stream)
        for draw in range(first, n_drawn):
            column = at(bins.codes, search.drawn[draw] * bins.n_rows)
            n_bins = bins.sizes[search.drawn[draw]]
            if n_bins <= 2:
                best = _try_flag(search, node, column, draw, best)
            elif n_bins <= LANES or node.size <= FEW_ROWS:
                best = _try_directly(search, node, column, n_bins, draw, best)
            else:
                best = _try_by_histogram(search, node, column, n_bins, draw, best)
    for draw in range(n_drawn):
        search.deck[search.disturbed[draw]] = search.disturbed[draw]
    gain = largest(best[0])
    if gain < 0:
        return 0, 0, gain
    label = lanes.least(if_greater(splat(gain), best[0], whole(_NO_CUT), best[1]))
    return search.drawn[label // MOST_BINS], label % MOST_BINS, gain


@step
def _draw(
    search: Search, pool: Pointer, size: int, first: int, stop: int, stream: np.uint64
) -> None:
    """Continue a Fisher-Yates shuffle, noting what to undo."""
    for draw in range(first, stop):
        bits = np.int64(random_bits(stream, draw) >> np.uint64(32))
        place = draw + ((bits * (size - draw)) >> 32)
        search.drawn[draw] = pool[search.deck[place]]
        search.deck[place] = search.deck[draw]
        search.disturbed[draw] = place


@step
def _try_flag(
    search: Search, node: Node, column: Pointer, draw: int, best: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """A fingerprint's bit has one cut, whose tally is a plain sum."""
    squares = counts = whole(0)
    for channel in range(node.n_mixed):
        tallies, left = at(search.tallies, search.mixed[channel]), 0
        for i in range(node.size):
            row = node.rows[i]
            left += tallies[row] & (lanes.lone_bin(at(column, row)) - 1)
        counts = whole(left)  # the low half
        squares = _add_square(squares, counts, whole(left >> 32), search.means[channel])
    return _keep_better(best, squares, counts, node.draws, whole(draw * MOST_BINS))


@step
def _try_directly(
    search: Search, node: Node, column: Pointer, n_bins: int, draw: int, best: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """Keep each cut's tally in a lane. The cuts are all the bins if few, else the rows' own.

    Nothing goes through memory, where the repeated bins of a count would wait for each other.
    """
    for first in range(0, 1 if n_bins <= LANES else node.size, LANES):
        cuts = lanes.counting() if n_bins <= LANES else lanes.bins_of(column, at(node.rows, first))
        squares = counts = whole(0)
        for channel in range(node.n_mixed):
            tallies = at(search.tallies, search.mixed[channel])
            counts = sums = whole(0)
            for i in range(node.size):
                row = node.rows[i]
                counts, sums = lanes.add_if_left(counts, sums, cuts, column[row], at(tallies, row))
            squares = _add_square(squares, counts, sums, search.means[channel])
        best = _keep_better(best, squares, counts, node.draws, plus(cuts, whole(draw * MOST_BINS)))
    return best


@step
def _try_by_histogram(
    search: Search, node: Node, column: Pointer, n_bins: int, draw: int, best: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """Tally the rows by bin, then scan every bin: in lanes that costs less than skipping some."""
    for channel in range(node.n_mixed):
        tallies = at(search.tallies, search.mixed[channel])
        for i in range(node.size):
            row = node.rows[i]
            search.histogram[column[row]] += tallies[row]
        mean = search.means[channel]
        counts_before = sums_before = whole(0)
        labels = plus(lanes.counting(), whole(draw * MOST_BINS))
        for first in range(0, n_bins, LANES):
            counts, sums = lanes.take_tallies(at(search.histogram, first))
            counts, sums = lanes.running(counts), lanes.running(sums)
            left = plus(counts_before, counts)
            squares = lanes.load_at(at(search.squares, first)) if channel else whole(0)
            squares = _add_square(squares, left, plus(sums_before, sums), mean)
            if channel == node.n_mixed - 1:
                best = _keep_better(best, squares, left, node.draws, labels)
            else:
                lanes.store_at(at(search.squares, first), squares)
            counts_before = plus(counts_before, lanes.last(counts))
            sums_before = plus(sums_before, lanes.last(sums))
            labels = plus(labels, whole(LANES))
    return best


@step
def _add_square(squares: Lanes, counts: Lanes, sums: Lanes, mean: float) -> Lanes:
    excess = fma(real(counts), splat(-mean), real(sums))
    return fma(excess, excess, squares)


@step
def _keep_better(
    best: tuple[Lanes, Lanes], squares: Lanes, counts: Lanes, draws: int, labels: Lanes
) -> tuple[Lanes, Lanes]:
    left = real(counts)
    balance = left * (splat(draws) - left)
    gains = if_greater(balance, splat(0.0), squares / balance, splat(-1.0))
    otherwise = if_greater(best[0], gains, best[1], lanes.lesser(best[1], labels))
    return larger(gains, best[0]), if_greater(gains, best[0], labels, otherwise)
