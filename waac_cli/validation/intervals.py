"""Split-conformal prediction intervals."""

import math

import numpy as np

from waac_cli.validation.plain import number

FEWEST_RESIDUALS = 20


def half_width(absolute_residuals: np.ndarray, level: float) -> float | None:
    """Half the width that covers a new compound with probability `level`; None with too few.

    The residuals must come from rows that the search behind their predictions never saw.
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, not {level}")
    ascending = np.sort(absolute_residuals)
    rank = math.ceil((len(ascending) + 1) * level * (1 - 1e-12))  # 100 * 0.55 exceeds 55
    if len(ascending) < max(FEWEST_RESIDUALS, rank):
        return None
    return number(ascending[rank - 1])
