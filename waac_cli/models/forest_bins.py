"""A fold's descriptors as the tree grower reads them: at most 256 ordered bins each."""

from typing import NamedTuple

import numpy as np

from waac_cli.compiled import kernel, step

MOST_BINS = 256


class Bins(NamedTuple):
    codes: np.ndarray  # uint8 (descriptors, n_rows): each training row's bin
    sizes: np.ndarray  # int64 (descriptors,): the bins in use
    lowest: np.ndarray  # float32 (descriptors, width): the least training value in each bin
    highest: np.ndarray
    values: np.ndarray  # float32 (descriptors, n_visitors): the rows to predict, never binned
    n_rows: int
    n_visitors: int
    width: int


def make_bins(training: np.ndarray, visitors: np.ndarray) -> Bins:
    """Bin float32 training values (descriptors, rows), to predict `visitors` of the same form."""
    n_descriptors, n_rows = training.shape
    width = min(n_rows, MOST_BINS)
    codes = np.empty(training.shape, np.uint8)
    sizes = np.empty(n_descriptors, np.int64)
    lowest, highest = np.empty((2, n_descriptors, width), np.float32)
    training, visitors = np.ascontiguousarray(training), np.ascontiguousarray(visitors)
    _bin_columns(training, np.sort(training, axis=1), codes, sizes, lowest, highest)
    return Bins(codes, sizes, lowest, highest, visitors, n_rows, visitors.shape[1], width)


@kernel
def _bin_columns(
    training: np.ndarray,
    ordered: np.ndarray,
    codes: np.ndarray,
    sizes: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
) -> None:
    for j in range(len(training)):
        sizes[j] = _choose_bins(ordered[j], lowest[j], highest[j])
        for row in range(training.shape[1]):
            # Bisection by arithmetic, since a branch here would be a coin toss.
            found, span = 0, sizes[j]
            while span > 1:
                half = span >> 1
                found += half * (lowest[j, found + half] <= training[j, row])
                span -= half
            codes[j, row] = found


@step
def _choose_bins(ordered: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> int:
    """Give each distinct value a bin if they suffice; otherwise share the rows out evenly."""
    n_rows = len(ordered)
    values_left = 1
    for i in range(1, n_rows):
        values_left += ordered[i] != ordered[i - 1]
    size = start = 0
    for stop in range(1, n_rows + 1):
        if stop < n_rows and ordered[stop] == ordered[stop - 1]:
            continue
        bins_left = len(lowest) - size
        if values_left <= bins_left or (stop - start) * bins_left >= n_rows - start:
            lowest[size], highest[size] = ordered[start], ordered[stop - 1]
            size += 1
            start = stop
        values_left -= 1
    return size
