"""Out-of-fold outputs in the guise of a fitted estimator, which is what a scorer takes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from waac_cli.errors import InputError


class _Replay(BaseEstimator):
    def __init__(self, x: np.ndarray, outputs: np.ndarray) -> None:
        self.x, self.outputs = x, outputs

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _outputs_for(self, X: Any) -> np.ndarray:
        if X is not self.x and not np.array_equal(X, self.x, equal_nan=True):
            raise InputError(
                "With a built-in model, a scorer can ask only for predictions of the X that it "
                "is given. For more, give the selector a scikit-learn estimator."
            )
        return self.outputs


class ReplayedRegressor(RegressorMixin, _Replay):
    def predict(self, X: Any) -> np.ndarray:
        return self._outputs_for(X)[:, 0]


class ReplayedClassifier(ClassifierMixin, _Replay):
    def __init__(
        self,
        x: np.ndarray,
        outputs: np.ndarray,
        labels: np.ndarray,
        to_probabilities: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        super().__init__(x, outputs)
        self.labels, self.to_probabilities = labels, to_probabilities
        self.classes_ = np.sort(labels)

    def predict(self, X: Any) -> np.ndarray:
        return self.labels[self._outputs_for(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.to_probabilities(self._outputs_for(X))[:, np.argsort(self.labels)]

    def decision_function(self, X: Any) -> np.ndarray:
        outputs = self._outputs_for(X)[:, np.argsort(self.labels)]
        return outputs[:, 1] - outputs[:, 0] if len(self.labels) == 2 else outputs
