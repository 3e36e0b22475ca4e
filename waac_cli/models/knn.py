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

    title = "k nearest neighbours"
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
        return 8 * (n_rows + 80) * n_descriptors + 256 * n_rows + 64 * _BLOCK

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
        from waac_cli.models.knn_kernel import QUERIES, blank_table, search

        _check(arrays, n_classes)
        n_rows, n_descriptors = arrays["rows"].shape
        k, weighting = arrays["settings"].tolist()
        target = arrays["target"].astype(np.float64)
        class_weights = arrays["class_weights"].astype(np.float64)[None]
        training = blank_table(n_descriptors, n_rows)
        training[:, :n_rows] = _bounded(arrays["rows"].astype(np.float64)).T
        block = max(_BLOCK // max(n_descriptors, k), QUERIES)

        def predict(x: np.ndarray) -> np.ndarray:
            if x.shape[1] != n_descriptors:
                raise ValueError(f"the model uses {n_descriptors} descriptors but has {x.shape[1]}")
            outputs = np.empty((len(x), max(n_classes, 1)))
            queries = blank_table(n_descriptors, min(block, len(x)))
            distances = blank_table(QUERIES + 1, n_rows)
            for start in range(0, len(x), block):
                rows = x[start : start + block]
                queries[:, : len(rows)] = _bounded(rows).T
                found = _room_for_neighbours(len(rows), k)
                search(training, n_rows, queries, distances, *found)
                bounds = np.array([0, len(rows)])
                outputs[start : start + block] = _combine(
                    found, k, weighting, target, bounds, class_weights
                )
            return outputs

        return predict


class _NeighbourScorer(Scorer):
    def __init__(self, model: Neighbours, folds: Folds) -> None:
        super().__init__(folds._replace(clip=min(folds.clip, _FAR)))
        self._model = model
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
        folds = self.folds
        settings = self._model.effective(values, subsets.sum(axis=1), self._n_rows).astype(np.int64)
        sharing: dict[bytes, list[int]] = {}
        for candidate, subset in enumerate(subsets):
            sharing.setdefault(subset.tobytes(), []).append(candidate)
        outputs = np.empty((len(subsets), folds.bounds[-1], folds.n_outputs))
        search = self._search_rescaling if self._rescaling else self._search_folds
        for candidates in sharing.values():
            found = _room_for_neighbours(folds.bounds[-1], settings[candidates, 0].max())
            search(np.flatnonzero(subsets[candidates[0]]), *found)
            for candidate in candidates:
                k, weighting = settings[candidate].tolist()
                outputs[candidate] = _combine(
                    found, k, weighting, folds.target, folds.bounds, folds.class_weights
                )
        return outputs

    def _search_folds(self, used: np.ndarray, neighbours: np.ndarray, squares: np.ndarray) -> None:
        from waac_cli.models.knn_kernel import QUERIES, blank_table, search_folds

        n_rows = len(self.folds.target) - int(np.diff(self.folds.bounds).min())
        training, queries = (
            blank_table(len(used), n_rows),
            blank_table(len(used), self._largest_fold),
        )
        distances = blank_table(QUERIES + 1, n_rows)
        search_folds(self.folds, used, training, queries, distances, neighbours, squares)

    def _search_rescaling(
        self, used: np.ndarray, neighbours: np.ndarray, squares: np.ndarray
    ) -> None:
        from waac_cli.models.knn_kernel import QUERIES, blank_table, search_rescaling

        folds, n_rows = self.folds, len(self.folds.target)
        origin, unit = self._origin[used], self._unit[used]
        table, distances = blank_table(len(used), n_rows), blank_table(QUERIES + 1, n_rows)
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
                table, n_rows, scalings, folds.bounds, first, distances, neighbours, squares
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


def _combine(
    found: tuple[np.ndarray, np.ndarray],
    k: int,
    weighting: int,
    target: np.ndarray,
    bounds: np.ndarray,
    class_weights: np.ndarray,
) -> np.ndarray:
    from waac_cli.models.knn_kernel import vote

    if weighting == GEOMETRIC:
        return np.exp(_combine(found, k, ARITHMETIC, np.log(target), bounds, class_weights))
    outputs = np.zeros((bounds[-1], max(class_weights.shape[1], 1)))
    vote(*found, k, weighting, target, bounds, class_weights, outputs)
    return outputs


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
