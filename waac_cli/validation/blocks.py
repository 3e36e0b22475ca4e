"""Work on many rows in pieces that stay in the processor's cache."""

from collections.abc import Iterator

CELLS_PER_BLOCK = 250_000


def blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(1, CELLS_PER_BLOCK // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
