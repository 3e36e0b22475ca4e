"""Breiman's random forest, on binned descriptors."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from waac_cli.models.base import Arrays, Fit, Model, Parameter, Scorer, Value
from waac_cli.models.folds import Folds, Scaling
from waac_cli.models.stored import StoredArrays

if TYPE_CHECKING:
    from waac_cli.models.forest_bins import Bins
    from waac_cli.models.forest_kernel import Forests, Sample

TREES = Parameter("trees", "The number of trees", integer=True, at_least=1)
MAX_FEATURES = Parameter(
    "max_features",
    "The descriptors tried at each split: a count, a fraction below 1, or a word",
    above=0,
    words=("sqrt", "third", "all"),
)
NODE_SIZE = Parameter(
    "node_size", "Nodes of this many compounds or fewer are not split", integer=True, at_least=1
)

_NODE = np.dtype([("descriptor", np.int32), ("threshold", np.float32), ("next", np.uint32)], True)
_LARGEST = float(np.finfo(np.float32).max)


class Forest(Model):
    """Stored as its trees one after another, each breadth first, which needs no links.

    `nodes` counts each tree's nodes, `descriptor` is -1 at a leaf, `threshold` has a value for
    each split and `leaves` a row for each leaf, in the units that `target_scale` undoes.
    """

    title = "random forest"
    parameters = (TREES, MAX_FEATURES, NODE_SIZE)
    outputs_are_probabilities = True

    def default_grid(self, paper: bool, classification: bool) -> dict[str, list[Value]]:
        if classification:
            return {"trees": [100], "max_features": ["sqrt"], "node_size": [1]}
        return {"trees": [500 if paper else 100], "max_features": ["third"], "node_size": [5]}

    def effective(self, values: np.ndarray, sizes: np.ndarray, n_rows: int) -> np.ndarray:
        asked = values[:, 1]
        tries = np.select(
            [asked == MAX_FEATURES.encode(word) for word in MAX_FEATURES.words] + [asked < 1],
            [np.sqrt(sizes), sizes / 3, sizes, asked * sizes + 1e-9],  # 0.29 × 100 is under 29
            asked,
        )
        effective = values.astype(np.float64)
        effective[:, 1] = np.maximum(np.minimum(np.floor(tries), sizes), 1)
        return effective

    def memory(self, n_rows: int, n_descriptors: int, n_folds: int, n_outputs: int) -> int:
        # One fold's bins, the copies made on the way to them, and one tree.
        making = 28 * n_rows * n_descriptors
        return _bin_bytes(n_rows, n_descriptors) + making + n_rows * (200 + 24 * n_outputs)

    def prepare(self, folds: Folds, spare_bytes: int) -> Scorer:
        return _ForestScorer(self, folds, spare_bytes)

    def fit(self, folds: Folds, values: np.ndarray, spare_bytes: int) -> Fit:
        from waac_cli.models.forest_bins import make_bins
        from waac_cli.models.forest_kernel import grow, make_workspace

        n_descriptors, n_rows = folds.columns.shape
        values = self.effective(values[None], np.array([n_descriptors]), n_rows)[0]
        training = _standardised(folds, 0, slice(None))
        bins = make_bins(training, training)
        sample, target_scale = _sample(folds, 0)
        forests = _forests(np.ones((1, n_descriptors), bool), values[None], n_rows, sample)
        tree, search = make_workspace(bins, sample.n_channels)

        descriptors, thresholds, leaves = [], [], []
        importance, times_out = np.zeros(n_descriptors), np.zeros(n_rows)
        for number in range(int(values[0])):
            n_nodes = grow(bins, sample, forests, tree, search, number, number + 1, True)
            descriptor = tree.descriptor[:n_nodes]
            splits = np.flatnonzero(descriptor >= 0)
            descriptors.append(descriptor.astype(np.min_scalar_type(-n_descriptors)))
            thresholds.append(tree.threshold[splits])
            leaves.append(tree.value[:n_nodes][descriptor < 0])
            decrease = np.bincount(descriptor[splits], tree.decrease[splits], n_descriptors)
            importance += decrease / (decrease.sum() or 1)
            times_out += tree.draws == 0

        arrays = {
            "nodes": np.array([len(descriptor) for descriptor in descriptors], np.int32),
            "descriptor": np.concatenate(descriptors),
            "threshold": np.concatenate(thresholds),
            "leaves": np.concatenate(leaves),
            "target_scale": target_scale,
        }
        if not importance.any():
            importance += 1
        means = forests.sums[0] / np.where(times_out, times_out, np.nan)[:, None]
        out_of_bag = _outputs(means, target_scale, folds.n_classes)
        return Fit(arrays, values, importance / importance.sum(), out_of_bag)

    def predictor(self, arrays: Arrays, n_classes: int) -> Callable[[np.ndarray], np.ndarray]:
        from waac_cli.models.forest_walk import sum_leaves

        stored = StoredArrays("forest", arrays)
        _check_shapes(stored, n_classes)
        roots, nodes = _link(stored)
        leaves = np.ascontiguousarray(arrays["leaves"], np.float32)
        needed = int(nodes["descriptor"].max()) + 1

        def predict(x: np.ndarray) -> np.ndarray:
            if x.shape[1] < needed:
                raise ValueError(f"the forest uses {needed} descriptors but has {x.shape[1]}")
            sums = np.zeros((len(x), leaves.shape[1]))
            sum_leaves(_single(x), roots, nodes, leaves, sums)
            return _outputs(sums / len(roots), arrays["target_scale"], n_classes)

        return predict


class _ForestScorer(Scorer):
    def __init__(self, model: Forest, folds: Folds, spare_bytes: int) -> None:
        super().__init__(folds)
        self._model = model
        n_descriptors, n_rows = folds.columns.shape
        # Folds beyond these are binned afresh for each batch, on its descriptors alone.
        self._folds_to_keep = spare_bytes // _bin_bytes(n_rows, n_descriptors)
        self._kept: dict[int, tuple[Bins, Sample, np.ndarray]] = {}

    def outputs(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        from waac_cli.models.forest_kernel import grow, make_workspace

        folds = self.folds
        values = self._model.effective(values, subsets.sum(axis=1), len(folds.target))
        most_trees = int(values[:, 0].max(initial=0))
        outputs = np.empty((len(subsets), folds.bounds[-1], folds.n_outputs))
        for fold in range(folds.n_folds):
            if fold < self._folds_to_keep:
                used: slice | np.ndarray = slice(None)
                if fold not in self._kept:  # two threads at once would only repeat the work
                    self._kept[fold] = self._prepare(fold, used)
                bins, sample, target_scale = self._kept[fold]
            else:
                used = np.flatnonzero(subsets.any(axis=0))
                bins, sample, target_scale = self._prepare(fold, used)
            forests = _forests(subsets[:, used], values, bins.n_visitors, sample)
            tree, search = make_workspace(bins, sample.n_channels)
            grow(bins, sample, forests, tree, search, 0, most_trees, False)
            means = forests.sums / values[:, 0, None, None]
            validated = slice(*folds.bounds[fold : fold + 2])
            outputs[:, validated] = _outputs(means, target_scale, folds.n_classes)
        return outputs

    def _prepare(self, fold: int, used: slice | np.ndarray) -> tuple["Bins", "Sample", np.ndarray]:
        from waac_cli.models.forest_bins import make_bins

        columns = _standardised(self.folds, fold, used)
        validated = slice(*self.folds.bounds[fold : fold + 2])
        bins = make_bins(np.delete(columns, validated, axis=1), columns[:, validated].copy())
        return bins, *_sample(self.folds, fold)


def _bin_bytes(n_rows: int, n_descriptors: int) -> int:
    return n_descriptors * (4 * n_rows + 8 * min(n_rows, 256) + 8) + 64 * n_rows


def _single(x: np.ndarray) -> np.ndarray:
    return np.clip(x, -_LARGEST, _LARGEST, out=np.empty(x.shape, np.float32))


def _standardised(folds: Folds, fold: int, used: slice | np.ndarray) -> np.ndarray:
    """All rows (descriptors, rows), by the same arithmetic as the rows of a later prediction."""
    fill, centre, inverse_scale, clip = folds.scaling(fold)
    scaling = Scaling(fill[used], centre[used], inverse_scale[used], clip)
    return _single(scaling.apply(folds.columns[used].T).T)


def _sample(folds: Folds, fold: int) -> tuple["Sample", np.ndarray]:
    """A fold's targets as channels, and the offset and factor that turn a channel back."""
    from waac_cli.models.forest_kernel import Sample

    target = folds.target[folds.training_rows(fold)]
    if folds.n_classes:
        # Of two classes, the second one's share says everything.
        classes = np.arange(folds.n_classes == 2, folds.n_classes)
        channels = (target == classes[:, None]).astype(np.float64)
        chances = folds.class_weights[fold, target.astype(np.int64)]
        offset, factor = 0.0, 1.0
    else:
        offset = float(np.median(target))
        factor = float(np.abs(target - offset).max()) or 1.0
        channels = (target[None] - offset) / factor
        chances = np.ones(len(target))
    cumulative = np.cumsum(chances * (len(target) / chances.sum()))
    cumulative[-1] = np.inf  # whatever the rounding, a draw ends at a row
    guide = np.searchsorted(cumulative, np.arange(len(target)), side="right")
    seed = np.uint64(folds.seed % 2**64)
    sample = Sample(channels, cumulative, guide, len(channels), folds.n_classes > 0, seed)
    return sample, np.array([offset, factor])


def _forests(
    subsets: np.ndarray, values: np.ndarray, n_visitors: int, sample: "Sample"
) -> "Forests":
    from waac_cli.models.forest_kernel import Forests

    owners, pools = np.nonzero(subsets)
    starts = np.searchsorted(owners, np.arange(len(subsets) + 1))
    settings = np.minimum(values, 2**62).astype(np.int64, order="C")
    sums = np.zeros((len(subsets), n_visitors, sample.n_channels))
    return Forests(pools.copy(), starts, settings, sums, len(subsets))


def _outputs(means: np.ndarray, target_scale: np.ndarray, n_classes: int) -> np.ndarray:
    """Outputs from the channels' means over the trees."""
    if n_classes == 2:
        return np.concatenate([1 - means, means], axis=-1)
    if n_classes:
        return means / means.sum(axis=-1, keepdims=True)  # leaves are single precision
    return target_scale[0] + target_scale[1] * means


def _check_shapes(stored: StoredArrays, n_classes: int) -> None:
    counts, descriptor = stored.get("nodes", "i", 1), stored.get("descriptor", "i", 1)
    stored.require(len(counts) > 0 and counts.min() > 0, "a tree is empty")
    stored.require(sum(counts.tolist()) == len(descriptor) < 2**31, "nodes are miscounted")
    stored.require(
        descriptor.min() >= -1 and int(descriptor.max()) < 2**31, "a descriptor is unknown"
    )
    n_splits = int(np.count_nonzero(descriptor >= 0))
    leaves = len(descriptor) - n_splits, n_classes if n_classes > 2 else 1
    stored.require(
        len(stored.get("threshold", "f", 1)) == n_splits, "thresholds do not match the splits"
    )
    stored.require(stored.get("leaves", "f", 2).shape == leaves, "values do not match the leaves")
    stored.require(len(stored.get("target_scale", "f", 1)) == 2, "'target_scale' is malformed")


def _link(stored: StoredArrays) -> tuple[np.ndarray, np.ndarray]:
    """Each tree's root, and nodes whose children are sure to come later in the same tree."""
    arrays = stored.arrays
    counts = arrays["nodes"].astype(np.int64)
    roots = np.cumsum(counts) - counts
    is_split = arrays["descriptor"] >= 0
    splits_in_tree = np.add.reduceat(is_split, roots, dtype=np.int64)
    stored.require((counts == 2 * splits_in_tree + 1).all(), "a split lacks its children")
    # Before the children of split k come two nodes for each earlier split, and a root per tree.
    splits = np.flatnonzero(is_split)
    children = 2 * np.arange(len(splits)) + np.repeat(np.arange(len(roots)) + 1, splits_in_tree)
    stored.require((children > splits).all(), "a tree has a cycle")
    nodes = np.zeros(len(is_split), _NODE)
    nodes["descriptor"] = arrays["descriptor"]
    nodes["threshold"][splits] = arrays["threshold"]
    nodes["next"][splits] = children
    nodes["next"][~is_split] = np.arange(len(nodes) - len(splits))
    return roots, nodes
