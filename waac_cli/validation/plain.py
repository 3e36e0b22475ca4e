"""Numbers as JSON can hold them."""

import math
from typing import SupportsFloat


def number(value: SupportsFloat) -> float | None:
    """A plain float, or None for a statistic that is undefined."""
    return float(value) if math.isfinite(value) else None
