"""Rows of the radial kernel matrix, computed eight at a time and only when they are needed.

Points are scaled so that K(a, b) = 2^(a·b - |a|²/2 - |b|²/2). An entry is the same whichever
rows are computed with it, so the size of the cache changes the speed and never a result.
"""

from typing import NamedTuple

import numpy as np

from waac_cli.compiled import step
from waac_cli.models.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    exp2,
    fma,
    load,
    padded,
    plain_int,
    splat_from,
    store,
)

TILE_ROWS = 8
PANEL = 2 * LANES  # a tile of 8 × 32 sums fills half of the registers


class RowCache(NamedTuple):
    panels: np.ndarray  # the training points: see `pack`
    rows: np.ndarray  # float32 (slots + 1, padded points); the last takes a tile's unused rows
    slot_of: np.ndarray  # int64 (points,), -1 while a row is absent
    present: np.ndarray  # float32 (padded points,): the same for vector code, as -inf or 0
    point_in: np.ndarray  # int64 (slots,), -1 while a slot is free
    next_slot: np.ndarray  # int64 (1,): slots are reused in a ring
    tile: np.ndarray  # float32 (descriptors + 1, TILE_ROWS)
    slots: np.ndarray  # int64 (TILE_ROWS,)


@step
def pack(z: np.ndarray, members: np.ndarray, scale: float) -> np.ndarray:
    """Some columns of z as panels, (panels, descriptors + 1, PANEL), with -|a|²/2 last.

    A tile then reads memory in one straight run.
    """
    size, count = len(z), padded(len(members), PANEL) // PANEL
    panels = aligned_zeros(count * (size + 1) * PANEL, np.float32).reshape(count, size + 1, PANEL)
    positions = members.view(np.uint64)  # unsigned, so that no index is tested for sign
    for panel in range(count):
        here = positions[panel * PANEL : (panel + 1) * PANEL]
        half_norms = panels[panel, size]
        for j in range(size):
            source, out = z[j], panels[panel, j]
            for i in range(len(here)):
                out[i] = source[here[i]] * np.float32(scale)
            for i in range(PANEL):
                half_norms[i] -= np.float32(0.5) * out[i] * out[i]
    return panels


@step
def _begin(across: tuple[Lanes, Lanes], down: Lanes) -> tuple[Lanes, Lanes]:
    return across[0] + down, across[1] + down


@step
def _add(
    sums: tuple[Lanes, Lanes], across: tuple[Lanes, Lanes], down: Lanes
) -> tuple[Lanes, Lanes]:
    return fma(across[0], down, sums[0]), fma(across[1], down, sums[1])


@step
def _finish(sums: tuple[Lanes, Lanes], rows: np.ndarray, at: int) -> None:
    store(rows, at, exp2(sums[0]))
    store(rows, at + LANES, exp2(sums[1]))


@step
def compute_rows(tile: np.ndarray, panels: np.ndarray, rows: np.ndarray, slots: np.ndarray) -> None:
    """The kernel of the tile's eight points with all points of `panels`, into rows[slots]."""
    size, width = panels.shape[1] - 1, rows.shape[1]
    for panel in range(len(panels)):
        first = panel * (size + 1) * PANEL
        at, down = first + size * PANEL, size * TILE_ROWS
        across = load(panels, at), load(panels, at + LANES)
        s0 = _begin(across, splat_from(tile, down))
        s1 = _begin(across, splat_from(tile, down + 1))
        s2 = _begin(across, splat_from(tile, down + 2))
        s3 = _begin(across, splat_from(tile, down + 3))
        s4 = _begin(across, splat_from(tile, down + 4))
        s5 = _begin(across, splat_from(tile, down + 5))
        s6 = _begin(across, splat_from(tile, down + 6))
        s7 = _begin(across, splat_from(tile, down + 7))
        for j in range(size):
            at, down = first + j * PANEL, j * TILE_ROWS
            across = load(panels, at), load(panels, at + LANES)
            s0 = _add(s0, across, splat_from(tile, down))
            s1 = _add(s1, across, splat_from(tile, down + 1))
            s2 = _add(s2, across, splat_from(tile, down + 2))
            s3 = _add(s3, across, splat_from(tile, down + 3))
            s4 = _add(s4, across, splat_from(tile, down + 4))
            s5 = _add(s5, across, splat_from(tile, down + 5))
            s6 = _add(s6, across, splat_from(tile, down + 6))
            s7 = _add(s7, across, splat_from(tile, down + 7))
        left = panel * PANEL
        _finish(s0, rows, slots[0] * width + left)
        _finish(s1, rows, slots[1] * width + left)
        _finish(s2, rows, slots[2] * width + left)
        _finish(s3, rows, slots[3] * width + left)
        _finish(s4, rows, slots[4] * width + left)
        _finish(s5, rows, slots[5] * width + left)
        _finish(s6, rows, slots[6] * width + left)
        _finish(s7, rows, slots[7] * width + left)


@step
def _place(panels: np.ndarray, point: int, tile: np.ndarray, row: int) -> None:
    panel, lane = point // PANEL, point % PANEL
    for j in range(len(tile)):
        tile[j, row] = panels[panel, j, lane]


@step
def _absent(count: int) -> np.ndarray:
    marks = np.empty(count, np.int64)
    for i in range(count):
        marks[i] = -1
    return marks


@step
def new_cache(panels: np.ndarray, n_points: int, workspace: np.ndarray) -> RowCache:
    width = len(panels) * PANEL
    n_slots = min(len(workspace) // width - 1, n_points)
    rows = workspace[: (n_slots + 1) * width].reshape(n_slots + 1, width)
    tile = np.zeros((panels.shape[1], TILE_ROWS), np.float32)
    return RowCache(
        panels, rows, _absent(n_points), np.zeros(width, np.float32), _absent(n_slots),
        np.zeros(1, np.int64), tile, _absent(plain_int(TILE_ROWS)),
    )  # fmt: skip


@step
def fetch(cache: RowCache, points: np.ndarray, pinned: int) -> None:
    """Compute the rows of up to eight absent points. The row of point `pinned` stays."""
    n_slots = len(cache.point_in)
    for row in range(TILE_ROWS):
        slot = n_slots
        if row < len(points):
            slot = cache.next_slot[0]
            if cache.point_in[slot] == pinned >= 0:
                slot = (slot + 1) % n_slots
            cache.next_slot[0] = (slot + 1) % n_slots
            evicted, point = cache.point_in[slot], points[row]
            if evicted >= 0:
                cache.slot_of[evicted], cache.present[evicted] = -1, 0.0
            cache.point_in[slot], cache.slot_of[point], cache.present[point] = point, slot, -np.inf
            _place(cache.panels, point, cache.tile, row)
        cache.slots[row] = slot
    compute_rows(cache.tile, cache.panels, cache.rows, cache.slots)


@step
def kernel_sums(training: np.ndarray, coefficients: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """Σ coefficient × K(support vector, point) for the points of `panels`, in double precision."""
    width = len(panels) * PANEL
    rows = aligned_zeros(TILE_ROWS * width, np.float32).reshape(TILE_ROWS, width)
    tile = np.zeros((panels.shape[1], TILE_ROWS), np.float32)
    sums, weights, slots = np.zeros(width), np.zeros(TILE_ROWS), np.empty(TILE_ROWS, np.int64)
    point = 0
    while point < len(coefficients):
        for row in range(TILE_ROWS):
            while point < len(coefficients) and coefficients[point] == 0:
                point += 1
            weights[row], slots[row] = 0.0, row
            if point < len(coefficients):
                weights[row] = coefficients[point]
                _place(training, point, tile, row)
                point += 1
        compute_rows(tile, panels, rows, slots)
        for row in range(0, TILE_ROWS, 4):
            a, b, c, d = rows[row], rows[row + 1], rows[row + 2], rows[row + 3]
            wa, wb, wc, wd = weights[row], weights[row + 1], weights[row + 2], weights[row + 3]
            for i in range(width):
                sums[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
    return sums
