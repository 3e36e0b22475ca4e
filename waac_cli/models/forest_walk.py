"""Prediction: rows walk down stored trees."""

from typing import Any

import numpy as np

from waac_cli.compiled import kernel, step

# Enough rows to repay fetching a tree, and few enough to stay in the cache themselves.
BLOCK = 512


@kernel
def sum_leaves(
    x: np.ndarray, roots: np.ndarray, nodes: np.ndarray, leaves: np.ndarray, sums: np.ndarray
) -> None:
    """Add the leaf that each row reaches in each tree to `sums`. No index is checked.

    A node's `next` is its left child, beside the right one, or for a leaf its row in `leaves`.
    """
    reached = np.empty(BLOCK, np.uint32)
    walking = np.empty(BLOCK, np.uint32)
    for start in range(0, len(x), BLOCK):
        block, block_sums = x[start : start + BLOCK], sums[start : start + BLOCK]
        for root in roots:
            _walk(block, root, nodes, reached, walking)
            for channel in range(leaves.shape[1]):
                for row in range(len(block)):
                    block_sums[row, channel] += leaves[nodes[reached[row]].next, channel]


@step
def _walk(
    block: np.ndarray, root: int, nodes: np.ndarray, reached: np.ndarray, walking: np.ndarray
) -> None:
    """Move all rows down a level at a time, so that none waits for a load or a wrong guess."""
    for row in range(len(block)):
        reached[row], walking[row] = root, row
    n_walking: Any = len(block) if nodes[root].descriptor >= 0 else 0
    while n_walking:
        kept = np.uint64(0)
        for i in range(n_walking):
            row = walking[i]
            node = nodes[reached[row]]
            right = block[row, np.uint32(node.descriptor)] > node.threshold
            child = np.uint32(node.next + right)
            reached[row], walking[kept] = child, row
            kept += np.uint64(nodes[child].descriptor >= 0)
        n_walking = np.int64(kept)
