"""The applicability domain: a compound is inside when its distance is at most the "limit"."""

from collections.abc import Mapping

import numpy as np

from waac_cli.validation.blocks import blocks
from waac_cli.validation.metrics import sum_of_squares

NEIGHBOURS = 5
LIMIT_PERCENTILE = 95
MAX_REFERENCE_ROWS = 3000
FARTHEST = 1e15  # squares of this still fit single precision


def leverage_domain(scores: np.ndarray) -> dict[str, np.ndarray]:
    """From the training rows' PLS scores (rows, components)."""
    n, components = max(len(scores), 1), scores.shape[1]
    centre = scores.sum(axis=0) / n
    inverse = np.linalg.pinv(scores - centre)  # not of the Gram matrix: late scores are tiny
    return {
        "centre": centre,
        "inverse_gram": inverse @ inverse.T,
        "least": np.array(1 / n),
        "limit": np.array(3 * (components + 1) / n),
    }


def neighbour_domain(z: np.ndarray) -> dict[str, np.ndarray]:
    """From the training rows' standardised descriptors (rows, descriptors), without gaps."""
    kept = np.linspace(0, len(z), min(len(z), MAX_REFERENCE_ROWS), endpoint=False).astype(int)
    reference = _single(z[kept])
    if len(reference) < 2:
        return {"reference": reference, "limit": np.array(0.0)}
    own = _neighbour_distance(reference, reference, without_self=True)
    return {"reference": reference, "limit": np.array(np.percentile(own, LIMIT_PERCENTILE))}


@np.errstate(all="ignore")
def domain_distance(arrays: Mapping[str, np.ndarray], z_or_scores: np.ndarray) -> np.ndarray:
    """Each row's leverage or mean neighbour distance, by the kind of domain; NaN for a gap."""
    if "reference" in arrays:
        return _neighbour_distance(arrays["reference"], z_or_scores)
    offsets = z_or_scores - arrays["centre"]
    return arrays["least"] + np.einsum("ij,ij->i", offsets @ arrays["inverse_gram"], offsets)


def _single(z: np.ndarray) -> np.ndarray:
    return np.clip(z, -FARTHEST, FARTHEST).astype(np.float32)


def _neighbour_distance(
    reference: np.ndarray, z: np.ndarray, without_self: bool = False
) -> np.ndarray:
    neighbours = min(NEIGHBOURS, len(reference) - without_self)
    norms, doubled = sum_of_squares(reference), -2 * reference.T
    total = np.zeros(len(z))
    for block in blocks(len(z), max(reference.shape)):
        queries = _single(z[block])
        rows = np.arange(len(queries))
        # The squared distance less the query's own norm, which cannot change the order.
        remoteness = queries @ doubled
        remoteness += norms
        if without_self:
            remoteness[rows, block.start + rows] = np.inf
        for _ in range(neighbours):
            nearest = remoteness.argmin(axis=1)
            remoteness[rows, nearest] = np.inf
            # Measured afresh, since the product above loses small distances to rounding.
            offsets = np.subtract(queries, reference[nearest], dtype=np.float64)
            total[block] += np.sqrt(sum_of_squares(offsets))
    return total / neighbours
