"""What the estimators share: their parameters, the search, and what they report of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import validate_data

from waac_cli.data.dataset import Dataset, Task
from waac_cli.data.keys import validated
from waac_cli.engine.choice import Choice
from waac_cli.engine.problem import Problem, Repeat
from waac_cli.engine.scheduling import LocalWorkers, States, finish_repeats
from waac_cli.engine.team import Team
from waac_cli.estimator.arguments import kept_names, plain, seed_of, training_set
from waac_cli.estimator.cores import cores_for
from waac_cli.spec.protocols import complete
from waac_cli.spec.schema import Settings
from waac_cli.workflows.execution import Execution

_SEARCH_KEYS = ("method", "ants", "iterations", "repeats", "choose", "max_descriptors", "withhold")
_OBJECTIVE_KEYS = ("metric", "validation", "folds", "size_penalty")

Keys = dict[str, Any]


def given(keys: Keys) -> Keys:
    """Without None, which leaves a key to the protocol. Infinity is the spec's null: no limit."""
    keys = {key: plain(value) for key, value in keys.items() if value is not None}
    return {key: None if value == np.inf else value for key, value in keys.items()}


@dataclass(kw_only=True, repr=False, eq=False)
class SearchEstimator(BaseEstimator):
    """A search of descriptors and parameters. None leaves a parameter to the protocol.

    Parameters
    ----------
    model, grid, clip : the spec's model.type, model.grid and model.clip (inf for no limit).
    balanced : whether every class has the same total weight, as model.class_weight.
    method, ants, iterations, repeats, choose, max_descriptors, withhold : as under search.
    keep : names or positions of the columns that are always selected.
    search : the strategy's other keys, such as {"winnow_interval": 20}.
    metric, validation, folds, size_penalty : as under objective.
    protocol : "recommended" or "paper".
    random_state : the spec's seed, or a generator to draw it from. None is the spec's default.
    n_jobs : threads, which never change the result. None or -1 for all cores.

    Attributes
    ----------
    descriptors_ : the names of the selected columns; x0, x1, ... for an array.
    support_ : bool (columns,), True where selected.
    parameters_ : the chosen value of each parameter of the grid.
    objective_ : the search's own score of its choice. Optimistic: not a measure of prediction.
    repeats_ : each repeat's "descriptors", "parameters" and (optimistic) "score".
    left_out_ : the columns that were kept out of the pool, each with the reason.
    settings_ : the spec's keys, as the protocol completed them.
    """

    model: str | None = None
    method: str | None = None
    protocol: str | None = None
    grid: Any = None
    clip: float | None = None
    balanced: bool | None = None
    ants: int | None = None
    iterations: int | None = None
    repeats: int | None = None
    choose: str | None = None
    max_descriptors: float | None = None
    keep: Sequence[str | int] | None = None
    withhold: bool | None = None
    search: Mapping[str, Any] | None = None
    metric: str | None = None
    validation: str | None = None
    folds: int | None = None
    size_penalty: float | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    @property
    def _names(self) -> list[str]:
        numbered = (f"x{column}" for column in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    def _task(self, y: np.ndarray) -> Task:
        return "classification" if get_tags(self).estimator_type == "classifier" else "regression"

    def _validated(self, X: Any, **options: Any) -> Any:
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(self, X, dtype=np.float64, ensure_all_finite=finite, **options)

    def _dataset(self, X: Any, y: Any, groups: Any) -> Dataset:
        self.__dict__.pop("support_", None)  # a fit that fails must not leave the last one's choice
        target = name if isinstance(name := getattr(y, "name", None), str) else "y"
        x, y = self._validated(X, y=y, ensure_min_samples=2)
        dataset = training_set(x, y, groups, self._names, target, self._task(y))
        if hasattr(self, "feature_names_in_"):
            return dataset
        by_place = replace(dataset.schema, unnamed_columns=[*self._names, target])
        return replace(dataset, schema=by_place)

    def _keys(self) -> Keys:
        """The spec that the parameters stand for."""
        weight = None if self.balanced is None else "balanced" if self.balanced else "none"
        keep = None if self.keep is None else kept_names(self.keep, self._names)
        search = {key: getattr(self, key) for key in _SEARCH_KEYS} | {"keep": keep}
        model = {"type": self.model, "grid": self.grid, "clip": self.clip, "class_weight": weight}
        return given({"protocol": self.protocol, "seed": seed_of(self.random_state)}) | {
            "model": given(model),
            "search": plain(dict(self.search or {})) | given(search),
            "objective": given({key: getattr(self, key) for key in _OBJECTIVE_KEYS}),
        }

    def _settings(self, dataset: Dataset) -> Settings:
        settings = complete(validated(Settings, self._keys()), dataset)
        if dataset.n_classes and self.folds is None:  # every fold needs a row of each class
            rarest = int(np.bincount(dataset.y.astype(int)).min())
            settings.objective.folds = max(min(settings.objective.folds, rarest), 2)
        return settings

    @contextmanager
    def _searched(
        self, problem: Problem, repeats_of: Callable[[Problem], list[Repeat]]
    ) -> Iterator[tuple[States, Team]]:
        """The finished repeats, with the threads still at hand."""
        problem.check()
        with Execution(jobs=cores_for(self.n_jobs)).team(problem) as team:
            yield finish_repeats(repeats_of(problem), LocalWorkers(problem, team), team), team

    def _report(self, problem: Problem, choice: Choice, parameters: list[Keys]) -> None:
        """Set the fitted attributes. `parameters` holds each winner's."""
        pool = problem.dataset.names
        self.repeats_: list[Keys] = [
            {
                "repeat": winner.repeat.number,
                "descriptors": [pool[column] for column in np.flatnonzero(winner.subset)],
                "parameters": own,
                "score": winner.score,
            }
            for winner, own in zip(choice.winners, parameters, strict=True)
        ]
        self.descriptors_: list[str] = self.repeats_[choice.final]["descriptors"]
        self.parameters_ = parameters[choice.final]
        self.objective_ = choice.chosen.score
        self.left_out_: dict[str, str] = problem.dataset.account["left_out"]
        self.settings_ = problem.settings.given()
        self.support_ = np.isin(self._names, self.descriptors_)
