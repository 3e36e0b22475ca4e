"""k nearest neighbours, by Euclidean distance on standardised descriptors."""

from collections.abc import Callable

import numpy as np

from waac_cli.errors import InputError
from waac_cli.models.base import Arrays, Fit, Grid, Model, Parameter, Scorer, Value
from waac_cli.models.folds import Folds
from waac_cli.models.stored import StoredArrays

K = Parameter("k", "The number of neighbours", integer=True, at_least=1)
WEIGHTING = Parameter(
    "weighting",
    "How the neighbours' targets are combined",
    words=("arithmetic", "geometric", "inverse_distance", "exponential"),
    numeric=False,
)
ARITHMETIC, GEOMETRIC, INVERSE_DISTANCE, EXPONENTIAL = (
    int(WEIGHTING.encode(word)) for word in WEIGHTING.words
)

_FAR = 1e15  # standardised values stop here, so that squared distances fit single precision
_HUGE = 1e37  # and the difference of two of these fits
_FEW_ROWS = 8  # folds that validate fewer on average do not repay a standardised copy each
_BLOCK = 2**18  # values converted at a time, so that copies stay in the cache


class Neighbours(Model):
    """Stored as the standardised training rows, their targets and the weighting."""

    title = "nearest-neighbour"
    parameters = (K, WEIGHTING)
    outputs_are_probabilities = True

    def default_grid(self, paper: bool, classification: bool) -> dict[str, list[Value]]:
        words = [word for word in WEIGHTING.words if not (classification and word == "geometric")]
        return {"k": [1, 5, 10, 15], "weighting": [*words]}

    def effective(self, values: np.ndarray, sizes: np.ndarray, n_rows: int) -> np.ndarray:
        k = np.minimum(values[:, 0], n_rows)
        return np.column_stack([k, np.where(k == 1, ARITHMETIC, values[:, 1])]).astype(np.float64)

    def usable_grid(self, grid: Grid, target: np.ndarray, classification: bool) -> None:
        if "geometric" not in grid.get("weighting", ()):
            return
        remedy = "Use arithmetic, inverse_distance or exponential."
        if classification:
            raise InputError(f"model.grid.weighting: classes have no geometric mean. {remedy}")
        if target.min() <= 0:
            raise InputError(
                "model.grid.weighting: the geometric mean needs positive targets, "
                f"but the lowest is {target.min():g}. {remedy}"
            )

    def memory(self, n_rows: int, n_descriptors: int, n_folds: int, n_outputs: int) -> int:
        # Two padded copies of the descriptors, and the distances and neighbours of each row.
        return 8 * (n_rows + 80) * n_descriptors + 400 * n_rows + 64 * _BLOCK

    def prepare(self, folds: Folds, spare_bytes: int) -> Scorer:
        return _NeighbourScorer(self, folds)

    def fit(self, folds: Folds, values: np.ndarray, spare_bytes: int) -> Fit:
        values = self.effective(values[None], np.array([len(folds.columns)]), len(folds.target))[0]
        arrays = {
            "rows": _bounded(folds.scaling(0).apply(folds.columns.T)).astype(np.float32),
            "target": folds.target,
            "class_weights": folds.class_weights[0],
            "settings": values.astype(np.int64),
        }
        return Fit(arrays, values)

    def predictor(self, arrays: Arrays, n_classes: int) -> Callable[[np.ndarray], np.ndarray]:
        from waac_cli.models.knn_kernel import search, vote
        from waac_cli.models.knn_select import QUERIES, blank_table, make_room

        _check(arrays, n_classes)
        n_rows, n_descriptors = arrays["rows"].shape
        k, weighting = arrays["settings"].tolist()
        targets = _with_logarithms(arrays["target"].astype(np.float64))
        class_weights = arrays["class_weights"].astype(np.float64)[None]
        training = blank_table(n_descriptors, n_rows)
        training[:, :n_rows] = _bounded(arrays["rows"].astype(np.float64)).T
        block = max(_BLOCK // max(n_descriptors, k), QUERIES)

        def predict(x: np.ndarray) -> np.ndarray:
            if x.shape[1] != n_descriptors:
                raise ValueError(f"the model uses {n_descriptors} descriptors but has {x.shape[1]}")
            outputs = np.zeros((len(x), max(n_classes, 1)))
            queries = blank_table(n_descriptors, min(block, len(x)))
            room = make_room(n_rows, k)
            for start in range(0, len(x), block):
                rows = x[start : start + block]
                queries[:, : len(rows)] = _bounded(rows).T
                found = _room_for_neighbours(len(rows), k)
                search(training, n_rows, queries, room, *found)
                bounds = np.array([0, len(rows)])
                vote(*found, k, weighting, targets, bounds, class_weights, outputs[start:])
            return outputs

        return predict


class _NeighbourScorer(Scorer):
    def __init__(self, model: Neighbours, folds: Folds) -> None:
        super().__init__(folds._replace(clip=min(folds.clip, _FAR)))
        self._model = model
        self._targets = _with_logarithms(folds.target)
        self._n_rows = folds.fewest_training_rows
        self._largest_fold = len(folds.target) - self._n_rows
        small_folds = folds.n_folds > _FEW_ROWS > folds.bounds[-1] / folds.n_folds
        self._rescaling = small_folds and _share_a_unit(folds.inverse_scale)
        if self._rescaling:
            # Each descriptor's middle value, and the finest fold's unit:
            # beside these, single precision loses nothing to one outlier.
            middle = np.count_nonzero(~np.isnan(folds.columns), axis=1) // 2
            ordered = np.sort(folds.columns, axis=1)
            self._origin = np.nan_to_num(ordered[np.arange(len(ordered)), middle])
            self._unit = folds.inverse_scale.max(axis=0)
            self._unit[self._unit == 0] = 1

    def outputs(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        settings = self._model.effective(values, subsets.sum(axis=1), self._n_rows).astype(np.int64)
        outputs = np.zeros((len(subsets), self.folds.bounds[-1], self.folds.n_outputs))
        if len(subsets):
            fill = self._fill_rescaling if self._rescaling else self._fill
            fill(subsets, _plan(subsets, settings), outputs)
        return outputs

    def _fill(self, subsets: np.ndarray, plan: np.ndarray, outputs: np.ndarray) -> None:
        from waac_cli.models.knn_kernel import Search, fold_outputs
        from waac_cli.models.knn_select import blank_table, make_room

        folds, size, k = self.folds, int(subsets.sum(axis=1).max()), int(plan[:, 1].max())
        n_rows = folds.most_training_rows
        tables = blank_table(size, n_rows), blank_table(size, self._largest_fold)
        memory = Search(*tables, *map(np.ravel, _room_for_neighbours(folds.bounds[-1], k)))
        fold_outputs(folds, subsets, plan, self._targets, memory, make_room(n_rows, k), outputs)

    def _fill_rescaling(self, subsets: np.ndarray, plan: np.ndarray, outputs: np.ndarray) -> None:
        from waac_cli.models.knn_kernel import vote

        bounds, weights = self.folds.bounds, self.folds.class_weights
        for candidate, k, weighting, wanted in plan.tolist():
            if wanted:
                found = _room_for_neighbours(bounds[-1], wanted)
                self._search_rescaling(np.flatnonzero(subsets[candidate]), *found)
            vote(*found, k, weighting, self._targets, bounds, weights, outputs[candidate])

    def _search_rescaling(
        self, used: np.ndarray, neighbours: np.ndarray, squares: np.ndarray
    ) -> None:
        from waac_cli.models.knn_kernel import search_rescaling
        from waac_cli.models.knn_select import blank_table, make_room

        folds, n_rows = self.folds, len(self.folds.target)
        origin, unit = self._origin[used], self._unit[used]
        table, room = blank_table(len(used), n_rows), make_room(n_rows, neighbours.shape[1])
        shifted = (folds.columns[used] - origin[:, None]) * unit[:, None]
        table[:, :n_rows] = np.clip(shifted, -_HUGE, _HUGE, out=shifted)
        block = max(_BLOCK // (4 * len(used)), 1)
        for first in range(0, folds.n_folds, block):
            part = np.s_[first : first + block, used]
            factor = folds.inverse_scale[part] / unit
            fill, centre = (folds.fill[part] - origin) * unit, (folds.centre[part] - origin) * unit
            reach = folds.clip / np.maximum(factor, 1 / _HUGE)
            scalings = np.stack([fill, centre - reach, centre + reach, factor], axis=-1)
            scalings = np.clip(scalings, -_HUGE, _HUGE).astype(np.float32, order="C")
            search_rescaling(
                table, n_rows, scalings, folds.bounds, first, room, neighbours, squares
            )


def _share_a_unit(inverse_scale: np.ndarray) -> bool:
    """Whether single precision spans all folds' scales. One absurd outlier can prevent it."""
    coarsest = inverse_scale.min(axis=0, where=inverse_scale > 0, initial=np.inf)
    return bool((inverse_scale.max(axis=0) / coarsest < 1e30).all())


def _bounded(z: np.ndarray) -> np.ndarray:
    return np.clip(z, -_FAR, _FAR)


def _room_for_neighbours(n_queries: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Arrays for the neighbours' rows and their squared distances."""
    return np.empty((n_queries, k), np.uint32), np.empty((n_queries, k), np.float32)


def _plan(subsets: np.ndarray, settings: np.ndarray) -> np.ndarray:
    """Candidates in an order in which those of one subset share a search: see `fold_outputs`."""
    sharing: dict[bytes, list[int]] = {}
    for candidate in np.argsort(-settings[:, 0]).tolist():
        sharing.setdefault(subsets[candidate].tobytes(), []).append(candidate)
    order = [candidate for group in sharing.values() for candidate in group]
    leads = [candidate == group[0] for group in sharing.values() for candidate in group]
    return np.column_stack([order, settings[order], settings[order, 0] * leads])


def _with_logarithms(target: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):  # only the geometric mean reads them, and it checks the sign
        return np.stack([target, np.log(target)])


def _check(arrays: Arrays, n_classes: int) -> None:
    """The kernels check no index, and a stored model may come from anywhere."""
    stored = StoredArrays("neighbour model", arrays)
    rows, target = stored.get("rows", "f", 2), stored.get("target", "f", 1)
    weights, settings = stored.get("class_weights", "f", 1), stored.get("settings", "i", 1)
    stored.require(len(rows) == len(target), "targets do not match the rows")
    stored.require(len(weights) == n_classes and (weights > 0).all(), "class weights are wrong")
    stored.require(len(settings) == 2 and 1 <= settings[0] <= len(rows), "k is out of range")
    stored.require(EXPONENTIAL <= settings[1] <= ARITHMETIC, "the weighting is unknown")
    if n_classes:
        stored.require(np.isin(target, np.arange(n_classes)).all(), "a class is unknown")
    if settings[1] == GEOMETRIC:
        stored.require(not n_classes and target.min() > 0, "the targets have no geometric mean")
