"""The engine's problem, with the user's own estimator, scorer or both."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from waac_cli.engine.objective import Objective
from waac_cli.engine.problem import Problem, Repeat
from waac_cli.estimator.foreign import Failures, ForeignModel
from waac_cli.estimator.scoring import OpenMetric, ScoredObjective, Scoring
from waac_cli.validation.metrics import Metric


@dataclass(frozen=True)
class CustomProblem(Problem):
    foreign: ForeignModel | None
    scoring: Scoring | None
    failures: Failures

    @property
    def metric(self) -> Metric:
        metric = super().metric
        return OpenMetric(metric.task, "signed", metric.formula) if self.scoring else metric

    def axes(self, pool_size: int, n_rows: int) -> list[np.ndarray]:
        return self.foreign.axes() if self.foreign else super().axes(pool_size, n_rows)

    def describe(self, values: np.ndarray) -> dict[str, Any]:
        if self.foreign:
            return self.foreign.describe(values)
        return self.model.describe(values, self.classification)

    def objective(self, repeat: Repeat, spare_bytes: int) -> Objective:
        folds = self.scoring_folds(repeat)
        model: Any = self.foreign or self.model
        arguments = model, folds, self.metric, self.settings.objective.size_penalty, spare_bytes
        if self.scoring is None:
            return Objective(*arguments)
        labels = np.array(self.dataset.schema.classes)
        return ScoredObjective(
            *arguments, scoring=self.scoring, labels=labels, failures=self.failures
        )
