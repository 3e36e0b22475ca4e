"""Which rows go to which fold, and which are set aside. A group is never split."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from waac_cli.errors import InputError
from waac_cli.wording import counted

MOST_KENNARD_STONE_ROWS = 30_000


def assign_folds(
    y: np.ndarray, groups: np.ndarray, n_folds: int, classification: bool, seed: Any
) -> np.ndarray:
    """A fold number from 0 for each row. With no more groups than folds, each is its own fold."""
    group_of_row, counts = _group_counts(y, groups, classification)
    if n_folds >= len(counts):
        return group_of_row
    order = np.random.default_rng(seed).permutation(len(counts))
    sizes, main_class = counts.sum(axis=1), counts.argmax(axis=1)
    order = order[np.lexsort((main_class[order], -sizes[order]))]  # large groups fit least easily
    fold_of_group = np.empty(len(counts), np.int64)
    if sizes.max() == 1:  # the loop below would deal them out in turn
        fold_of_group[order] = np.arange(len(order)) % n_folds
        return fold_of_group[group_of_row]
    filled = np.zeros((counts.shape[1], n_folds), np.int64)
    totals = np.zeros(n_folds, np.int64)
    for group in order:
        # The fold with least of this class, and of those the smallest.
        fold = np.argmin(filled[main_class[group]] * len(y) + totals)
        fold_of_group[group] = fold
        filled[:, fold] += counts[group]
        totals[fold] += sizes[group]
    return fold_of_group[group_of_row]


def check_class_sizes(y: np.ndarray, classes: Sequence[Any], n_folds: int) -> None:
    """Refuse a class that some fold would lack. Leave-one-out needs only two rows of each."""
    counts = np.bincount(y.astype(np.int64), minlength=len(classes))
    smallest = int(counts.argmin())
    count = int(counts[smallest])
    if count >= (2 if n_folds >= len(y) else n_folds):
        return
    fewer_folds = f"set objective.folds={count}, " if count >= 2 else ""
    raise InputError(
        f"Class '{classes[smallest]}' has {counted(count, 'training row')}, too few for "
        f"{n_folds} folds. Merge it with another class, {fewer_folds}or remove its rows. "
        "If the target is a quantity, set data.task=regression."
    )


def random_split(
    y: np.ndarray, groups: np.ndarray, fraction: float, classification: bool, seed: int
) -> np.ndarray:
    """Mask of about `fraction` of the rows, and of each class, in whole groups."""
    group_of_row, counts = _group_counts(y, groups, classification)
    order = np.random.default_rng(seed).permutation(len(counts))
    return _fill(order, counts, fraction)[group_of_row]


def scaffold_split(scaffolds: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Mask of the rows with the rarest scaffolds: the common ones are for training."""
    group_of_row, counts = _group_counts(scaffolds, scaffolds, False)
    order = np.random.default_rng(seed).permutation(len(counts))
    order = order[np.argsort(counts[order, 0], kind="stable")]
    return _fill(order, counts, fraction)[group_of_row]


def kennard_stone_split(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, fraction: float, classification: bool
) -> np.ndarray:
    """Mask of the rows that Kennard and Stone's (1969) selection would take last."""
    if len(x) > MOST_KENNARD_STONE_ROWS:
        raise InputError(
            f"The Kennard-Stone split takes at most {MOST_KENNARD_STONE_ROWS:,} rows, and there "
            f"are {len(x):,}. Set data.split=random."
        )
    group_of_row, counts = _group_counts(y, groups, classification)
    first_rows = np.unique(group_of_row, return_index=True)[1]
    order = _kennard_stone_order(_standardised(x)[first_rows])
    return _fill(order[::-1], counts, fraction)[group_of_row]


def _group_counts(
    y: np.ndarray, groups: np.ndarray, classification: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group from 0, and rows per (group, class); a quantity counts as one class."""
    group_of_row = np.unique(groups, return_inverse=True)[1].astype(np.int64)
    strata = np.unique(y, return_inverse=True)[1] if classification else np.zeros(len(y), int)
    counts = np.zeros((group_of_row.max() + 1, strata.max() + 1), np.int64)
    np.add.at(counts, (group_of_row, strata), 1)
    return group_of_row, counts


def _fill(order: np.ndarray, counts: np.ndarray, fraction: float) -> np.ndarray:
    """Take groups in order while each brings its class nearer to its share and leaves some."""
    remaining = counts.sum(axis=0).tolist()
    wanted = [fraction * count for count in remaining]
    sizes, main_class = counts.sum(axis=1).tolist(), counts.argmax(axis=1).tolist()
    taken = np.zeros(len(counts), bool)
    for group in order.tolist():
        if sizes[group] >= 2 * wanted[main_class[group]]:
            continue
        left = list(map(operator.sub, remaining, counts[group].tolist()))
        if all(left):
            taken[group], remaining = True, left
            wanted[main_class[group]] -= sizes[group]
            if max(wanted) <= 0.5:
                break
    if not taken.any():  # every group is larger than the share: the smallest must do
        spare = [group for group in order if (counts[group] < remaining).all()]
        taken[sorted(spare, key=sizes.__getitem__)[:1]] = True
    return taken


def _standardised(x: np.ndarray) -> np.ndarray:
    x = x[:, np.fmax.reduce(x) > np.fmin.reduce(x)]
    x = x / np.nanmax(np.abs(x), axis=0)  # squares of values such as Ipc's would overflow
    return np.nan_to_num((x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0))


def _kennard_stone_order(points: np.ndarray) -> np.ndarray:
    """The two most distant points, then always the one farthest from those already taken."""
    norms = np.einsum("ij,ij->i", points, points)
    farthest = [
        (norms[i : i + 256, None] + norms - 2 * points[i : i + 256] @ points.T).max(axis=1)
        for i in range(0, len(points), 256)
    ]
    order = [int(np.concatenate(farthest).argmax())]
    nearest = np.full(len(points), np.inf)
    while len(order) < len(points):
        last = order[-1]
        np.minimum(nearest, norms + norms[last] - 2 * (points @ points[last]), out=nearest)
        nearest[last] = -np.inf
        order.append(int(nearest.argmax()))
    return np.array(order)
