"""The tree grower, shared by scoring and the final fit.

The rows to predict, *visitors*, go down a tree as it grows, so scoring stores no tree and leaves
a branch ungrown once no visitor is in it. Each node has its own random stream, so that leaving
one branch changes no other. Inside the kernel, every record's arrays are flat pointers.
"""

from typing import Any, NamedTuple

import numpy as np

from waac_cli.compiled import kernel, step
from waac_cli.models.forest_bins import Bins
from waac_cli.models.forest_lanes import Pointer, at, pointers
from waac_cli.models.forest_split import ZERO, Node, Search, best_split, make_search, random_bits
from waac_cli.models.simd import LANES

_COUNT = 2**32 - 1  # the low half of a tally
_ROOM = 2.0**30  # for the high half, leaving as much again for rounding
# A waiting node: its rows and its visitors (where they start, how many), first tally and stream.
_START, _SIZE, _FIRST_VISITOR, _N_VISITORS, _TALLY, _STREAM, _FIELDS = range(7)
# Streams branch off at negative positions, since draws take those from 0 up.
_BOOTSTRAP, _ROOT, _LEFT, _RIGHT = np.arange(-5, -1, dtype=np.int64)


class Sample(NamedTuple):
    """What a fold's trees are drawn from."""

    channels: np.ndarray  # float64 (n_channels, rows), within ±1
    cumulative: np.ndarray  # float64 (rows,): the rows' chances, summed up to the number of rows
    guide: np.ndarray  # int64 (rows,): the first row whose cumulative chance passes each integer
    n_channels: int
    classification: bool
    seed: np.uint64


class Forests(NamedTuple):
    """A batch of candidates."""

    pools: np.ndarray  # int64: the descriptors of one candidate after another
    starts: np.ndarray  # int64 (size + 1,): where each one's begin
    settings: np.ndarray  # int64 (size, 3): trees, descriptors per split, node size
    sums: np.ndarray  # float64 (size, visitors, channels): leaf values, summed over the trees
    size: int


class Tree(NamedTuple):
    """The growing tree, breadth first: the children of its k-th split are 2k + 1 and 2k + 2."""

    draws: np.ndarray  # int64 (rows,): how often the bootstrap drew each
    rows: np.ndarray  # uint32: two areas that levels write in turn, then the root's rows
    visitors: np.ndarray  # likewise
    queue: np.ndarray  # int64 (nodes, _FIELDS)
    descriptor: np.ndarray  # int32 (nodes,): -1 for a leaf
    threshold: np.ndarray  # float32 (nodes,)
    decrease: np.ndarray  # float64 (nodes,): of impurity, in a unit of the tree's own
    value: np.ndarray  # float32 (nodes, channels)


def make_workspace(bins: Bins, n_channels: int) -> tuple[Tree, Search]:
    n_nodes = 2 * bins.n_rows + 1
    tree = Tree(
        np.empty(bins.n_rows, np.int64),
        np.zeros(3 * bins.n_rows + LANES, np.uint32),
        np.zeros(3 * bins.n_visitors + 1, np.uint32),
        np.empty((n_nodes, _FIELDS), np.int64),
        np.empty(n_nodes, np.int32),
        np.empty(n_nodes, np.float32),
        np.empty(n_nodes),
        np.empty((n_nodes, n_channels), np.float32),
    )
    return tree, make_search(n_channels, bins.n_rows, len(bins.sizes))


@kernel
def grow(
    bins: Bins,
    sample: Sample,
    forests: Forests,
    tree: Tree,
    search: Search,
    first: int,
    stop: int,
    whole: bool,
) -> int:
    """Grow trees `first` to `stop` of each forest, and return the number of nodes in the last.

    With `whole`, every branch is grown, and the visitors are the training rows out of the bag.
    """
    binned, source, batch = pointers(bins), pointers(sample), pointers(forests)
    growing, searching = pointers(tree), pointers(search)
    n_nodes = 0
    for number in range(first, stop):
        # Every candidate's tree of this number has the same bootstrap, so it is drawn once.
        stream = random_bits(source.seed, number)
        _draw_bootstrap(source, growing.draws, binned.n_rows, random_bits(stream, _BOOTSTRAP))
        unit = _fill_tallies(source, growing.draws, binned.n_rows, searching.tallies)
        _plant_root(binned, growing, searching.tallies, random_bits(stream, _ROOT), whole)
        for candidate in range(batch.size):
            if number < batch.settings[3 * candidate]:
                n_nodes = _grow_tree(
                    binned, source, batch, growing, searching, candidate, unit, whole
                )
    return n_nodes


@step
def _draw_bootstrap(sample: Sample, draws: Pointer, n_rows: int, stream: np.uint64) -> None:
    for row in range(n_rows):
        draws[row] = 0
    for draw in range(n_rows):
        point = np.int64(random_bits(stream, draw) >> np.uint64(24)) * (n_rows * 2.0**-40)
        row = sample.guide[int(point)]
        while sample.cumulative[row] <= point:
            row += 1
        draws[row] += 1


@step
def _fill_tallies(sample: Sample, draws: Pointer, n_rows: int, tallies: Pointer) -> float:
    """Write each row's tally, and return the value of one unit of its sum: the finest that fits."""
    steps = 1.0
    if not sample.classification:
        magnitude = 1e-30
        for row in range(n_rows):
            magnitude += draws[row] * abs(sample.channels[row])
        steps = _ROOM / magnitude
    for channel in range(sample.n_channels):
        for row in range(n_rows):
            i = channel * n_rows + row
            total = np.int64(np.rint(draws[row] * sample.channels[i] * steps))
            tallies[i] = (total << 32) + draws[row]
    return 1 / steps


@step
def _plant_root(bins: Bins, tree: Tree, tallies: Pointer, stream: np.uint64, whole: bool) -> None:
    start, first_visitor = 2 * bins.n_rows, 2 * bins.n_visitors
    size = n_visitors = tally = ZERO
    for row in range(bins.n_rows):
        tree.rows[start + size] = row
        size += tree.draws[row] > 0
        tally += tallies[row]
    for row in range(bins.n_visitors):
        tree.visitors[first_visitor + n_visitors] = row
        n_visitors += not whole or tree.draws[row] == 0
    _enqueue(tree.queue, start, size, first_visitor, n_visitors, tally, stream)


@step
def _enqueue(
    entry: Pointer, start: int, size: int, first: int, visitors: int, tally: int, stream: np.uint64
) -> None:
    entry[_START], entry[_SIZE], entry[_TALLY] = start, size, tally
    entry[_FIRST_VISITOR], entry[_N_VISITORS], entry[_STREAM] = first, visitors, np.int64(stream)


@step
def _grow_tree(
    bins: Bins,
    sample: Sample,
    forests: Forests,
    tree: Tree,
    search: Search,
    candidate: int,
    unit: float,
    whole: bool,
) -> int:
    pool = at(forests.pools, forests.starts[candidate])
    pool_size = forests.starts[candidate + 1] - forests.starts[candidate]
    tries, node_size = forests.settings[3 * candidate + 1], forests.settings[3 * candidate + 2]
    sums = at(forests.sums, candidate * bins.n_visitors * sample.n_channels)
    index, n_nodes = ZERO, ZERO + 1
    while index < n_nodes:
        entry = at(tree.queue, index * _FIELDS)
        value = at(tree.value, index * sample.n_channels)
        rows, size = at(tree.rows, entry[_START]), entry[_SIZE]
        n_mixed = _summarise(sample, search, bins.n_rows, rows, size, entry[_TALLY], unit, value)
        descriptor, cut, gain = ZERO, ZERO, -1.0
        # The indicators of two classes mirror each other, so one does for both.
        mirrored = n_mixed == 2
        node = Node(rows, size, entry[_TALLY] & _COUNT, n_mixed - mirrored)
        if n_mixed and size > node_size:
            stream = np.uint64(entry[_STREAM])
            descriptor, cut, gain = best_split(bins, search, node, pool, pool_size, tries, stream)
        if gain < 0:
            tree.descriptor[index] = -1
            visitors = at(tree.visitors, entry[_FIRST_VISITOR])
            for channel in range(sample.n_channels):
                for i in range(entry[_N_VISITORS]):
                    sums[visitors[i] * sample.n_channels + channel] += value[channel]
        else:
            tree.descriptor[index] = descriptor
            tree.decrease[index] = gain * node.draws * (1 + mirrored)
            n_nodes = _branch(bins, tree, search.tallies, index, n_nodes, descriptor, cut, whole)
        index += 1
    return n_nodes


@step
def _summarise(
    sample: Sample,
    search: Search,
    n_rows: int,
    rows: Pointer,
    size: int,
    tally: int,
    unit: float,
    value: Pointer,
) -> int:
    """Set a node's value, list the channels that vary in it, and return how many do."""
    draws = tally & _COUNT
    n_mixed = 0
    for channel in range(sample.n_channels):
        if channel:  # the first channel's tally comes from the parent
            tally = 0
            for i in range(size):
                tally += search.tallies[channel * n_rows + rows[i]]
        total = tally >> 32
        mean = total / draws
        value[channel] = mean * unit
        search.mixed[n_mixed], search.means[n_mixed] = channel * n_rows, mean
        n_mixed += (total > 0) & (total < draws)
    if sample.classification:
        return n_mixed
    for i in range(1, size):
        if sample.channels[rows[i]] != sample.channels[rows[0]]:
            return 1
    return 0


@step
def _branch(
    bins: Bins,
    tree: Tree,
    tallies: Pointer,
    index: int,
    n_nodes: int,
    descriptor: int,
    cut: int,
    whole: bool,
) -> int:
    """Divide a node's rows and visitors, queue the children that matter, and count the nodes."""
    entry = at(tree.queue, index * _FIELDS)
    size, n_visitors, stream = entry[_SIZE], entry[_N_VISITORS], np.uint64(entry[_STREAM])
    start = _other_area(entry[_START], bins.n_rows)
    column = at(bins.codes, descriptor * bins.n_rows)
    n_left, tally, next_bin = _divide_rows(
        at(tree.rows, entry[_START]), size, column, cut, tallies, at(tree.rows, start)
    )
    below = bins.highest[descriptor * bins.width + cut]
    above = bins.lowest[descriptor * bins.width + next_bin]
    midway = np.float32((np.float64(below) + np.float64(above)) / 2)
    threshold = midway if midway < above else below
    tree.threshold[index] = threshold

    first = _other_area(entry[_FIRST_VISITOR], bins.n_visitors)
    values = at(bins.values, descriptor * bins.n_visitors)
    visitors = at(tree.visitors, entry[_FIRST_VISITOR])
    go_left = _divide_visitors(visitors, n_visitors, values, threshold, at(tree.visitors, first))

    child = at(tree.queue, n_nodes * _FIELDS)
    _enqueue(child, start, n_left, first, go_left, tally, random_bits(stream, _LEFT))
    n_nodes += whole | (go_left > 0)
    child = at(tree.queue, n_nodes * _FIELDS)
    go_right, tally = n_visitors - go_left, entry[_TALLY] - tally
    stream = random_bits(stream, _RIGHT)
    _enqueue(child, start + n_left, size - n_left, first + go_left, go_right, tally, stream)
    return n_nodes + (whole | (go_right > 0))


@step
def _other_area(start: int, length: int) -> int:
    """Where a node's children go. The root's area is only read, and serves every candidate."""
    return start + length if start < length else start - length


@step
def _divide_rows(
    rows: Pointer, size: int, column: Pointer, cut: int, tallies: Pointer, out: Pointer
) -> tuple[int, int, int]:
    """The left side's size and tally, and the right side's lowest bin.

    Each row is written to both ends and only one end advances, so there is no branch to guess.
    """
    n_left = tally = 0
    gap = 255
    for i in range(size):
        row = rows[i]
        beyond: Any = np.int64(column[row]) - cut - 1
        left = beyond >> 63  # all ones or all zeros
        out[n_left] = out[size - 1 - i + n_left] = row
        n_left -= left
        tally += tallies[row] & left
        gap = min(gap, beyond & 255)  # left rows wrap round to more than any right row
    return n_left, tally, cut + 1 + gap


@step
def _divide_visitors(
    visitors: Pointer, size: int, values: Pointer, threshold: np.float32, out: Pointer
) -> int:
    n_left = 0
    for i in range(size):
        row = visitors[i]
        out[n_left] = out[size - 1 - i + n_left] = row
        n_left += values[row] <= threshold
    return n_left
