"""A scikit-learn scorer as the objective: its mean over the folds, where higher is better."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from waac_cli.engine.objective import Objective
from waac_cli.estimator.foreign import Failures, ForeignModel, splits
from waac_cli.estimator.replay import ReplayedClassifier, ReplayedRegressor
from waac_cli.validation.metrics import Metric
from waac_cli.validation.probabilities import fit_sharpness, softmax

Scoring = Callable[[Any, np.ndarray, np.ndarray], float]

_LOG_RANGE = 750.0  # no finite float has a logarithm beyond ± this


class OpenMetric(Metric):
    """For scores of any sign and size."""

    def penalised(self, scores: np.ndarray, sizes: np.ndarray, penalty: float) -> np.ndarray:
        """A negated error is multiplied by 1 + p × size, and a positive score divided by it."""
        factor = 1 + penalty * np.asarray(sizes)
        return np.where(scores < 0, scores * factor, scores / factor)

    def loss(self, penalised: np.ndarray) -> np.ndarray:
        """A signed logarithm, which keeps twelve digits of a score whatever its unit."""
        with np.errstate(divide="ignore"):
            magnitude = np.clip(np.log(np.abs(penalised)) + _LOG_RANGE, 0, 2 * _LOG_RANGE)
        losses = 2 * _LOG_RANGE - np.sign(penalised) * magnitude
        return np.where(penalised > -np.inf, losses, np.inf)


def _scores_of(losses: np.ndarray) -> np.ndarray:
    """The inverse of `OpenMetric.loss`."""
    signed = 2 * _LOG_RANGE - losses
    with np.errstate(over="ignore"):
        return np.sign(signed) * np.exp(np.abs(signed) - _LOG_RANGE)


class ScoredObjective(Objective):
    def __init__(
        self, *arguments: Any, scoring: Scoring, labels: np.ndarray, failures: Failures
    ) -> None:
        super().__init__(*arguments)
        self.scoring, self.labels, self.failures = scoring, labels, failures

    def compute(self, subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        scores = np.full(len(subsets), np.nan)
        if isinstance(self.model, ForeignModel):
            for row, (subset, own) in enumerate(zip(subsets, values, strict=True)):
                with self.failures.noted():
                    scores[row] = self._score_fits(self.model, subset, own)
            return scores
        outputs = self.scorer.outputs(subsets, values)
        for row in np.flatnonzero(~np.isnan(outputs).any(axis=(1, 2))):
            with self.failures.noted():
                are_probabilities = self.model.outputs_are_probabilities
                scores[row] = self._score_outputs(subsets[row], outputs[row], are_probabilities)
        return scores

    def fitness(self, losses: np.ndarray) -> np.ndarray:
        """1 for perfect predictions and 0.5 for the target's mean, as with a built-in error."""
        perfect, trivial = self._anchors
        scores = _scores_of(losses)
        if not -np.inf < trivial < perfect < np.inf:  # the scorer needs more than predictions
            return 0.5 + np.arctan(scores) / np.pi
        return (perfect - trivial) / (perfect - trivial + np.maximum(perfect - scores, 0))

    @cached_property
    def _anchors(self) -> tuple[float, float]:
        """The scores of perfect predictions, and of the mean or the class frequencies."""
        observed, n_classes = self.observed, self.folds.n_classes
        truth = np.eye(n_classes)[observed.astype(int)] if n_classes else observed[:, None]
        mean = np.broadcast_to(truth.mean(axis=0), truth.shape)
        first = np.arange(len(self.folds.columns)) == 0
        with Failures().noted():
            return self._score_outputs(first, truth, True), self._score_outputs(first, mean, True)
        return np.nan, np.nan

    def _score_fits(self, model: ForeignModel, subset: np.ndarray, values: np.ndarray) -> float:
        scores = []
        for split in splits(self.folds, subset, self.labels):
            estimator = model.fitted_for(split, values, self.folds.seed)
            scores.append(self.scoring(estimator, split.x[split.rows], split.y[split.rows]))
        return float(np.mean(scores))

    def _score_outputs(
        self, subset: np.ndarray, outputs: np.ndarray, are_probabilities: bool
    ) -> float:
        """From one candidate's out-of-fold outputs, (validated rows, outputs)."""
        sharpness = cache(lambda: fit_sharpness(self.observed, outputs))

        def to_probabilities(part: np.ndarray) -> np.ndarray:
            return part if are_probabilities else softmax(part, sharpness())

        scores = []
        for split in splits(self.folds, subset, self.labels):
            x, part = split.x[split.rows], outputs[split.rows]
            estimator = (
                ReplayedClassifier(x, part, self.labels, to_probabilities)
                if self.folds.n_classes
                else ReplayedRegressor(x, part)
            )
            scores.append(self.scoring(estimator, x, split.y[split.rows]))
        return float(np.mean(scores))
