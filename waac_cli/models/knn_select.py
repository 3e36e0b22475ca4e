"""The k least of each query's distances. Of equal distances, the first row wins.

A branch that depends on a distance is a coin toss, and a lost toss costs as much as a hundred
distances. So a bound leaves a few candidates, and a sorting network orders those.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from waac_cli.compiled import lean_step
from waac_cli.models.simd import (
    DOUBLE_LANES,
    LANES,
    Lanes,
    aligned_array,
    if_greater,
    lane_numbers,
    larger,
    largest,
    load,
    smaller,
    splat,
    splat_from,
    store,
)

PANEL = 4 * LANES  # consecutive training rows
QUERIES = 2 * DOUBLE_LANES  # these share each panel while it is in the cache
_FINITE = float(np.finfo(np.float32).max)
# A key is a distance's bits above its row's number. Read as doubles, keys order as the pairs do;
# the lift keeps them clear of subnormal numbers.
_LIFT = np.uint64(1 << 52)
_HALF = np.uint64(32)
_NO_KEY = (np.uint64(np.float32(np.inf).view(np.uint32)) << _HALF) + _LIFT
Four = tuple[Lanes, Lanes, Lanes, Lanes]


class Room(NamedTuple):
    """Working memory for QUERIES queries at a time."""

    distances: np.ndarray  # float32 (QUERIES, padded rows)
    bits: np.ndarray  # the same as uint32
    minima: np.ndarray  # float32 (QUERIES, rows / 4): the least of a panel's four in each lane
    groups: np.ndarray  # float32: the least of some panels' minima
    hits: np.ndarray  # uint64 (panels, 2): a bit for each of 64 minima, and where these start
    keys: np.ndarray  # uint64 (k + rows, QUERIES): the k least, then the candidates
    sortable: np.ndarray  # the same as float64


def blank_table(n_descriptors: int, n_rows: int) -> np.ndarray:
    """Zeros with room for whole panels, each descriptor starting on a cache line.

    The odd number of lines keeps the descriptors of one panel out of each other's cache sets.
    """
    width = -(-n_rows // PANEL) * PANEL + LANES
    return aligned_array((n_descriptors, width), np.float32)


def make_room(n_rows: int, k: int) -> Room:
    distances = blank_table(QUERIES, n_rows)
    minima, groups = blank_table(QUERIES, n_rows // 4 + PANEL), blank_table(1, 2 * k)[0]
    keys = aligned_array((k + n_rows + 1, QUERIES), np.uint64)
    hits = np.empty((n_rows // PANEL + 2, 2), np.uint64)
    return Room(
        distances, distances.view(np.uint32), minima, groups, hits, keys, keys.view(np.float64)
    )


@intrinsic
def _within(_: Any, values: Any, limit: Any) -> Any:
    """A bit for each lane that is not above the limit."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(values, limit), emit


@intrinsic
def _count_bits(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _c, builder, _s, given: builder.ctpop(given[0])


@lean_step
def load_panel(array: np.ndarray, offset: int) -> Four:
    return (
        load(array, offset),
        load(array, offset + LANES),
        load(array, offset + 2 * LANES),
        load(array, offset + 3 * LANES),
    )


@lean_step
def record(room: Room, query: int, panel: int, distances: Four) -> None:
    """Keep a query's distances to the panel that starts at row `panel`."""
    a, b, c, d = distances
    at = query * room.distances.shape[1] + panel
    store(room.distances, at, a)
    store(room.distances, at + LANES, b)
    store(room.distances, at + 2 * LANES, c)
    store(room.distances, at + 3 * LANES, d)
    least = smaller(smaller(a, b), smaller(c, d))
    store(room.minima, query * room.minima.shape[1] + (panel >> 2), least)


@lean_step
def rule_out(room: Room, query: int, start: int, stop: int) -> None:
    """Make recorded rows infinitely far from a query."""
    for panel in range(start - start % PANEL, stop, PANEL):
        a, b, c, d = load_panel(room.distances, query * room.distances.shape[1] + panel)
        low, high = start - panel, stop - panel
        a, b = _without(a, low, high), _without(b, low - LANES, high - LANES)
        c = _without(c, low - 2 * LANES, high - 2 * LANES)
        record(room, query, panel, (a, b, c, _without(d, low - 3 * LANES, high - 3 * LANES)))


@lean_step
def _without(distances: Lanes, start: int, stop: int) -> Lanes:
    before_stop = if_greater(splat(stop), lane_numbers(), splat(np.inf), distances)
    return if_greater(splat(start), lane_numbers(), distances, before_stop)


@lean_step
def select(
    room: Room, count: int, n_rows: int, first: int, neighbours: np.ndarray, squares: np.ndarray
) -> None:
    """From the distances of `count` queries, fill their rows of the results, from `first` on."""
    k, keys = neighbours.shape[1], room.keys
    n_panels, longest = (n_rows + PANEL - 1) // PANEL, 0
    for query in range(count):
        rule_out(room, query, n_rows, n_panels * PANEL)
        for beyond in range(n_panels, n_panels + 3):
            store(room.minima, query * room.minima.shape[1] + beyond * LANES, splat(np.inf))
        _group_minima(room, query, n_panels, k)
        end = _collect(room, query, n_panels, k, _bound(room.groups, k))
        # The network takes all queries' lists together, so they must be equally long.
        for place in range(end, longest):
            keys[place, query] = _NO_KEY
        for place in range(max(longest, k), end):
            for earlier in range(query):
                keys[place, earlier] = _NO_KEY
        longest = max(longest, end)
    _keep_least(room, k, longest)
    for query in range(count):
        for rank in range(k):
            key = keys[rank, query] - _LIFT
            neighbours[first + query, rank] = np.uint32(key)
            squares[first + query, rank] = np.uint32(key >> _HALF).view(np.float32)


@lean_step
def _group_vectors(k: int) -> int:
    """With twice k groups, few hold two of the nearest rows."""
    return (2 * k + LANES - 1) // LANES


@lean_step
def _group_minima(room: Room, query: int, n_panels: int, k: int) -> None:
    vectors, first = _group_vectors(k), query * room.minima.shape[1]
    for vector in range(vectors):
        least, panel = splat(_FINITE), vector
        while panel < n_panels:
            least = smaller(least, load(room.minima, first + panel * LANES))
            panel += vectors
        store(room.groups, vector * LANES, least)


@lean_step
def _bound(groups: np.ndarray, k: int) -> np.float32:
    """The k-th least of the groups' minima: k rows are within it, and seldom many more."""
    size, zero, one = _group_vectors(k) * LANES, splat(0.0), splat(1.0)
    bound = zero
    for left in range(0, size, LANES):
        own = load(groups, left)
        a = b = c = d = zero  # how many are less, in four chains
        for other in range(0, size, 4):
            a = if_greater(own, splat_from(groups, other), a + one, a)
            b = if_greater(own, splat_from(groups, other + 1), b + one, b)
            c = if_greater(own, splat_from(groups, other + 2), c + one, c)
            d = if_greater(own, splat_from(groups, other + 3), d + one, d)
        bound = larger(bound, if_greater(splat(k), (a + b) + (c + d), own, zero))
    return largest(bound)


@lean_step
def _collect(room: Room, query: int, n_panels: int, k: int, bound: np.float32) -> int:
    """List the keys of the rows within the bound, from place k on, and return where they end.

    Each entry is written whether or not it counts, and only the end of the list moves.
    """
    hits, limit, seen = room.hits, splat(bound), 0
    n_hits = hit = np.uint64(0)
    for at in range(0, n_panels * LANES, PANEL):
        a, b, c, d = load_panel(room.minima, query * room.minima.shape[1] + at)
        near = _within(a, limit) | _within(b, limit) << LANES
        near |= _within(c, limit) << 2 * LANES | _within(d, limit) << 3 * LANES
        hits[n_hits, 0], hits[n_hits, 1] = near, at
        n_hits += np.uint64(near != 0)
        seen += _count_bits(near)
        if seen > 2 * k + LANES:  # many ties, as among fingerprints: later ones cannot win
            limit = splat(np.nextafter(bound, np.float32(-1.0)) if bound else -1.0)

    end, own, highest = np.uint64(k), np.uint64(query), np.float32(bound).view(np.uint32)
    while hit < n_hits:
        left = hits[hit, 0]
        place = hits[hit, 1] + trailing_zeros(left)
        hits[hit, 0] = left = left & (left - np.uint64(1))
        hit += np.uint64(left == 0)
        lane = place % np.uint64(LANES)
        for quarter in range(4):
            row = np.uint64(4) * (place - lane) + lane + np.uint64(quarter * LANES)
            bits = room.bits[own, row]
            room.keys[end, own] = (np.uint64(bits) << _HALF | row) + _LIFT
            end += np.uint64(bits <= highest)
    return int(np.int64(end))


@lean_step
def _keep_least(room: Room, k: int, end: int) -> None:
    """Insertion sort with a query in each lane: a key sinks through the first k places."""
    keys = room.sortable
    for rank in range(k):
        for query in range(QUERIES):
            room.keys[rank, query] = _NO_KEY
    for place in range(k, end):
        left, right = load(keys, place * QUERIES), load(keys, place * QUERIES + DOUBLE_LANES)
        for at in range(0, k * QUERIES, QUERIES):
            held_left, held_right = load(keys, at), load(keys, at + DOUBLE_LANES)
            store(keys, at, smaller(held_left, left))
            store(keys, at + DOUBLE_LANES, smaller(held_right, right))
            left, right = larger(held_left, left), larger(held_right, right)
