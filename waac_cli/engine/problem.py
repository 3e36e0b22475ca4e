"""Settings and data together: which rows each search sees, and how it scores them."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from waac_cli.data.dataset import INTERNAL_TEST, Dataset
from waac_cli.data.splits import assign_folds, check_class_sizes
from waac_cli.engine.objective import Objective
from waac_cli.errors import InputError
from waac_cli.models import MODELS
from waac_cli.models.base import Model
from waac_cli.models.folds import Folds, make_folds
from waac_cli.search import STRATEGIES
from waac_cli.search.base import SearchSpace, Strategy
from waac_cli.spec.schema import Settings
from waac_cli.validation.intervals import FEWEST_RESIDUALS
from waac_cli.validation.metrics import METRICS, Metric

FEWEST_SLICES = 5  # no repeat withholds more than a fifth of the rows
HOLDOUT_PARTS = 3  # the paper's internal test set is a third of the training rows
FEWEST_COMPOUNDS = 5
RELEVANCE_TREES = 300


class Stream(IntEnum):
    """Each use of random numbers has its own, so that none disturbs another."""

    OUTER_FOLDS, SHUFFLE, SLICES, FOLDS, MODEL, STRATEGY, IMPORTANCE = range(7)


class Trial(NamedTuple):
    """One whole search: the run's own, one of nested cross-validation, or one on shuffled y."""

    kind: Literal["run", "fold", "shuffle"] = "run"
    number: int = 0
    n_folds: int = 0


RUN = Trial()


class Repeat(NamedTuple):
    trial: Trial
    number: int  # from 1; 0 stands for the folds on which all of a trial's repeats are compared

    @property
    def name(self) -> str:
        kind, number, n_folds = self.trial
        prefix = {
            "run": "",
            "fold": f"fold-{number}-of-{n_folds}-",
            "shuffle": f"shuffle-{number}-",
        }
        return f"{prefix[kind]}repeat-{self.number}"


@dataclass(frozen=True)
class Problem:
    dataset: Dataset
    settings: Settings  # completed

    @property
    def model(self) -> Model:
        return MODELS[self.settings.model.type]

    @property
    def metric(self) -> Metric:
        return METRICS[self.settings.objective.metric]

    @property
    def classification(self) -> bool:
        return self.dataset.n_classes > 0

    @property
    def withholds(self) -> bool:
        """Whether the repeats leave slices unseen. That needs enough rows for an interval."""
        search = self.settings.search
        share = search.repeats / max(search.repeats, FEWEST_SLICES)
        enough = share * len(np.unique(self.dataset.groups[self.dataset.training]))
        enough_rows = enough >= max(FEWEST_RESIDUALS, share * search.repeats)
        return search.withhold and search.method != "none" and enough_rows

    def check(self) -> None:
        """Raise now whatever would otherwise go wrong in the search."""
        training, objective = self.dataset.training, self.settings.objective
        if (count := len(np.unique(self.dataset.groups[training]))) < FEWEST_COMPOUNDS:
            raise InputError(
                f"The training rows hold {count} distinct compounds or groups (n_samples = "
                f"{len(training)}), and a search needs at least {FEWEST_COMPOUNDS}. Add rows, or "
                "set data.external=none."
            )
        if self.classification:
            folds = 2 if objective.validation == "holdout" else self.n_folds(len(training))
            check_class_sizes(self.dataset.y[training], self.dataset.schema.classes, folds)
        self.strategy(Repeat(RUN, 1), len(training), None)

    def seed(self, stream: Stream, repeat: Repeat) -> int:
        kind = ("run", "fold", "shuffle").index(repeat.trial.kind)
        key = (stream, kind, repeat.trial.number, repeat.number)
        return int(np.random.SeedSequence(self.settings.seed, spawn_key=key).generate_state(1)[0])

    def repeats(self, trial: Trial = RUN) -> list[Repeat]:
        return [Repeat(trial, number + 1) for number in range(self.settings.search.repeats)]

    def outer_folds(self, count: int) -> list[Trial]:
        count = min(count, len(np.unique(self.dataset.groups[self.dataset.training])))
        return [Trial("fold", number + 1, count) for number in range(count)]

    def n_folds(self, n_rows: int) -> int:
        objective = self.settings.objective
        return {"holdout": 1, "cv": min(objective.folds, n_rows), "loo": n_rows}[
            objective.validation
        ]

    def target(self, trial: Trial) -> np.ndarray:
        y, training = self.dataset.y, self.dataset.training
        if trial.kind == "shuffle":
            rng = np.random.default_rng(self.seed(Stream.SHUFFLE, Repeat(trial, 0)))
            y = y.copy()
            y[training] = rng.permutation(y[training])
        return y

    def deal(self, rows: np.ndarray, parts: int, stream: Stream, repeat: Repeat) -> np.ndarray:
        """A part for each of `rows`, stratified and with groups kept whole."""
        y, groups = self.target(repeat.trial)[rows], self.dataset.groups[rows]
        return assign_folds(y, groups, parts, self.classification, self.seed(stream, repeat))

    def rows(self, repeat: Repeat) -> tuple[np.ndarray, np.ndarray]:
        """The rows that a search sees, and those withheld from it. Neither is ever external."""
        rows, trial = self.dataset.training, repeat.trial
        unseen = np.zeros(len(rows), bool)
        if trial.kind == "fold":
            outer = self.deal(rows, trial.n_folds, Stream.OUTER_FOLDS, Repeat(RUN, 0))
            unseen = outer == trial.number - 1
        if repeat.number:
            rows, unseen = rows[~unseen], unseen[~unseen]
            if self.withholds:
                slices = max(self.settings.search.repeats, FEWEST_SLICES)
                unseen = (
                    self.deal(rows, slices, Stream.SLICES, Repeat(trial, 0)) == repeat.number - 1
                )
        return rows[~unseen], rows[unseen]

    def folds(
        self,
        repeat: Repeat,
        rows: np.ndarray,
        fold_of: np.ndarray | None = None,
        subset: np.ndarray | slice = slice(None),
    ) -> Folds:
        model = self.settings.model
        return make_folds(
            self.dataset.x[:, subset][rows],
            self.target(repeat.trial)[rows],
            fold_of,
            n_classes=self.dataset.n_classes,
            balanced=model.class_weight == "balanced",
            clip=model.clip or np.inf,
            seed=self.seed(Stream.MODEL, repeat),
        )

    def fold_of(self, repeat: Repeat, rows: np.ndarray) -> np.ndarray:
        """The objective's fold for each row; -1 for a row that it only trains on."""
        if self.settings.objective.validation != "holdout":
            return self.deal(rows, self.n_folds(len(rows)), Stream.FOLDS, repeat)
        held_out = self.dataset.sets[rows] == INTERNAL_TEST
        if not held_out.any() or np.count_nonzero(~held_out) < 2:
            held_out = self.deal(rows, HOLDOUT_PARTS, Stream.FOLDS, repeat) == 0
        return np.where(held_out, 0, -1)

    def scoring_folds(self, repeat: Repeat) -> Folds:
        rows = self.rows(repeat)[0]
        return self.folds(repeat, rows, self.fold_of(repeat, rows))

    def objective(self, repeat: Repeat, spare_bytes: int) -> Objective:
        folds, penalty = self.scoring_folds(repeat), self.settings.objective.size_penalty
        return Objective(self.model, folds, self.metric, penalty, spare_bytes)

    def axes(self, pool_size: int, n_rows: int) -> list[np.ndarray]:
        return self.model.axes(self.settings.model.values, pool_size, n_rows)

    def strategy(self, repeat: Repeat, n_rows: int, objective: Objective | None) -> Strategy:
        """A repeat's strategy at its start. Without an objective it can only be inspected."""
        search, names = self.settings.search, self.dataset.names
        whole = cache(lambda: self.folds(repeat, self.rows(repeat)[0]))
        space = SearchSpace(
            n_descriptors=len(names),
            keep=np.isin(names, search.keep),
            max_descriptors=min(search.max_descriptors or len(names), len(names)),
            grid=cache(lambda pool_size: self.axes(pool_size, n_rows)),
            fitness=objective.fitness if objective else np.zeros_like,
            relevance=cache(lambda: _forest_importance(whole())),
            unit_columns=cache(lambda: unit_columns(whole())),
        )
        rng = np.random.default_rng(self.seed(Stream.STRATEGY, repeat))
        return STRATEGIES[search.method](search.strategy_settings, space, rng)


def _forest_importance(folds: Folds) -> np.ndarray:
    forest, size = MODELS["rf"], len(folds.columns)
    grid = forest.default_grid(True, folds.n_classes > 0) | {"trees": [RELEVANCE_TREES]}
    values = np.array([[axis[0] for axis in forest.axes(grid, size, len(folds.target))]])
    fit = forest.fit(folds, forest.effective(values, np.array([size]), len(folds.target))[0], 0)
    assert fit.importance is not None
    return fit.importance


def unit_columns(folds: Folds) -> np.ndarray:
    """(descriptors, rows), scaled so that the product of two is their Pearson correlation."""
    z = folds.scaling(0)._replace(clip=np.inf).apply(folds.columns.T)
    return np.ascontiguousarray(z.T / np.sqrt(max(len(z) - 1, 1)), dtype=np.float32)
