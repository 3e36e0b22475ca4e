"""The search as a feature selector, for a built-in model or any scikit-learn estimator."""

import re
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from waac_cli.data.dataset import Dataset, Task
from waac_cli.data.numbers import number_text
from waac_cli.data.targets import infer_task
from waac_cli.engine.choice import Choice, choose
from waac_cli.engine.problem import Problem, Stream
from waac_cli.errors import InputError
from waac_cli.estimator.base import Keys, SearchEstimator
from waac_cli.estimator.custom import CustomProblem
from waac_cli.estimator.foreign import Failures, ForeignModel
from waac_cli.estimator.scoring import Scoring
from waac_cli.validation.metrics import METRICS

_TASKS: dict[str | None, Task] = {"regressor": "regression", "classifier": "classification"}


@dataclass(repr=False, eq=False)
class WAACSelector(SelectorMixin, SearchEstimator):
    """Keeps the columns that the search selects.

    It has the parameters and attributes of `SearchEstimator`, and these:

    estimator : a scikit-learn estimator or pipeline, in place of `model`. It gets the columns
        unscaled, and `grid` is then its parameter grid, as for GridSearchCV.
    scoring : a scorer's name or a callable (estimator, X, y), in place of `metric`. Higher is
        better, and the objective is its mean over the folds.
    task : "regression" or "classification". None infers it from the parameters, or else y.
    estimator_ : with `estimator`, a copy with `parameters_`, fitted on the selected columns.
    """

    estimator: Any = None
    _: KW_ONLY
    scoring: str | Scoring | None = None
    task: Task | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A pipeline's tags do not show whether it imputes.
        if hasattr(self.estimator, "fit") and not isinstance(self.estimator, Pipeline):
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search on X (rows, descriptors). Rows of one group share every fold."""
        self._check_alternatives()
        problem = self._problem(self._dataset(X, y, groups))
        choice = self._choice(problem)
        self._report(problem, choice, [problem.describe(w.values) for w in choice.winners])
        if self.scoring is not None:
            del self.settings_["objective"]["metric"]
        self.__dict__.pop("estimator_", None)
        if problem.foreign:
            del self.settings_["model"]
            seed = problem.seed(Stream.MODEL, choice.chosen.repeat)
            self.estimator_ = problem.foreign.fitted(
                choice.chosen.values, self.transform(X), np.asarray(y).ravel(), seed
            )
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _check_alternatives(self) -> None:
        for own, built_in in (("estimator", "model"), ("scoring", "metric")):
            if getattr(self, own) is not None and getattr(self, built_in) is not None:
                raise InputError(f"{own} takes the place of {built_in}. Give only one of them.")
        if self.estimator is not None and not hasattr(self.estimator, "fit"):
            raise InputError(
                f"estimator should be a scikit-learn estimator, not {self.estimator!r}. "
                "Name a built-in model with model=."
            )
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise InputError(f"scoring should be one name or callable, not {self.scoring!r}.")
        if self.task not in (None, *_TASKS.values()):
            raise InputError(f"task should be regression or classification, not {self.task!r}.")

    def _task(self, y: np.ndarray) -> Task:
        kind = None if self.estimator is None else get_tags(self.estimator).estimator_type
        if known := self.task or _TASKS.get(kind):
            return known
        if metric := METRICS.get(str(self.metric).lower()):
            return metric.task
        if isinstance(self.scoring, str) and re.search("r2|error|variance|deviance", self.scoring):
            return "regression"
        cells = [number_text(v) if isinstance(v, float) else str(v) for v in y.tolist()]
        return infer_task(np.array(cells, object))

    def _keys(self) -> Keys:
        keys = super()._keys()
        return keys if self.estimator is None else keys | {"model": {}}

    def _problem(self, dataset: Dataset) -> CustomProblem:
        settings, failures, foreign = self._settings(dataset), Failures(), None
        if self.estimator is not None:
            ranked = settings.objective.metric == "roc_auc"
            labels = np.array(dataset.schema.classes)
            foreign = ForeignModel(self.estimator, self.grid, labels, ranked, failures)
        return CustomProblem(dataset, settings, foreign, get_scorer(self.scoring), failures)

    def _choice(self, problem: CustomProblem) -> Choice:
        with self._searched(problem, Problem.repeats) as (states, team):
            error = problem.failures.first
            if (error or problem.scoring) and not any(s.has_model for s in states.values()):
                cause = f"The first failure: {error!r}" if error else "scoring gave only NaN."
                raise InputError(f"No candidate got a score. {cause}") from error
            choice = team.run(choose, problem, states, team)
        if error:
            message = f"Some candidates failed, and were passed over. The first: {error!r}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        return choice
