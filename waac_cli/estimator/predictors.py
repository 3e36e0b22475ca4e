"""The regressor and the classifier: a search, and the model that it delivers."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from waac_cli.engine.delivery import deliver, repeats_of_run
from waac_cli.engine.problem import Problem
from waac_cli.errors import InputError
from waac_cli.estimator.base import Keys, SearchEstimator, given
from waac_cli.estimator.trained import TrainedModel
from waac_cli.store.model import FittedModel, positions


@dataclass(kw_only=True, repr=False, eq=False)
class SearchPredictor(SearchEstimator):
    consensus: bool = False

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search and refit on X (rows, descriptors). Rows of one group share every fold."""
        dataset = self._dataset(X, y, groups)
        problem = Problem(dataset, self._settings(dataset))
        with self._searched(problem, repeats_of_run) as (states, team):
            delivery = deliver(problem, states, team)
        self.model_ = TrainedModel(delivery.model)
        self.consensus_ = TrainedModel(delivery.consensus)
        self._report(problem, delivery.choice, [m.parameters for m in delivery.consensus.members])
        return self

    def in_domain(self, X: Any) -> np.ndarray:
        """bool (rows,): whether each row lies within the applicability domain."""
        model, x = self._model_and_columns(X)
        return model.apply(x).in_domain

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model in use to a file that `waac predict` and `load_model` read."""
        self._in_use().save(path)

    def _in_use(self) -> TrainedModel:
        check_is_fitted(self)
        return self.consensus_ if self.consensus else self.model_

    def _model_and_columns(self, X: Any) -> tuple[FittedModel, np.ndarray]:
        model = self._in_use().fitted
        return model, self._validated(X, reset=False)[:, positions(model.descriptors, self._names)]

    def _outputs(self, X: Any) -> np.ndarray:
        model, x = self._model_and_columns(X)
        return model.outputs(x)


@dataclass(kw_only=True, repr=False, eq=False)
class WAACRegressor(RegressorMixin, SearchPredictor):
    """Selects descriptors and parameters for a quantity, as `waac run` does, and predicts it.

    It has the parameters and attributes of `SearchEstimator`, and these:

    consensus : predict with the mean of every repeat's model, in place of the chosen one.
    interval_level : the share of compounds that prediction intervals cover.
    model_, consensus_ : the chosen model and the consensus, each a `TrainedModel`.
    """

    interval_level: float | None = None

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) in the unit of y. A gap takes the training median."""
        return self._outputs(X)[:, 0]

    def predict_interval(self, X: Any, level: float | None = None) -> np.ndarray:
        """(rows, 2): lower and upper limits that cover the share `level` of new compounds."""
        model = self._in_use().fitted
        if (width := model.half_width(level)) is None:
            cause = model.no_interval or "the search withheld too few compounds for this level"
            raise InputError(f"No prediction interval: {cause}.")
        return self._outputs(X) + np.array([-width, width])

    def _keys(self) -> Keys:
        return super()._keys() | given({"interval_level": self.interval_level})


class WAACClassifier(ClassifierMixin, SearchPredictor):
    """Selects descriptors and parameters for classes, as `waac run` does, and predicts them.

    It has the parameters and attributes of `SearchEstimator`, and these:

    consensus : predict with the mean probabilities of every repeat's model.
    classes_ : the sorted labels, which order the columns of `predict_proba`.
    model_, consensus_ : the chosen model and the consensus, each a `TrainedModel`.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search and refit on X (rows, descriptors). Rows of one group share every fold."""
        super().fit(X, y, groups)
        self.classes_ = np.unique(np.asarray(y))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) labels. A gap takes the training median."""
        codes = self._outputs(X).argmax(axis=1)
        return self.classes_[np.argsort(self._codes())[codes]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        return self._outputs(X)[:, self._codes()]

    def _codes(self) -> list[int]:
        """The model's own code for each of `classes_`."""
        return [self.model_.classes.index(label) for label in self.classes_.tolist()]
