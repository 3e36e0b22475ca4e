"""From the repeats' best candidates to the final one, and from a candidate to a fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from waac_cli.engine.problem import RUN, Problem, Repeat, Trial
from waac_cli.engine.state import RepeatState
from waac_cli.engine.team import Team
from waac_cli.errors import InputError
from waac_cli.models.base import Fit
from waac_cli.search.base import Candidates
from waac_cli.store.model import Member


class Winner(NamedTuple):
    """The best candidate of one repeat."""

    repeat: Repeat
    subset: np.ndarray
    values: np.ndarray
    score: float


@dataclass(frozen=True)
class Choice:
    winners: list[Winner]
    final: int  # its position

    @property
    def chosen(self) -> Winner:
        return self.winners[self.final]


def choose(
    problem: Problem, states: Mapping[Repeat, RepeatState], team: Team, trial: Trial = RUN
) -> Choice:
    """Run on a thread of the team. Repeats with no model yet are passed over."""
    winners = [
        Winner(repeat, state.subset, state.values, state.score)
        for repeat in problem.repeats(trial)
        if (state := states[repeat]).has_model
    ]
    if winners and problem.withholds:  # each saw other rows, so their own scores do not compare
        objective = problem.objective(Repeat(trial, 0), team.spare_bytes)
        both = Candidates(
            np.array([w.subset for w in winners]), np.array([w.values for w in winners])
        )
        scores = objective.scores(both, team).tolist()
        winners = [w._replace(score=s) for w, s in zip(winners, scores, strict=True) if s == s]
    if not winners:
        raise InputError(
            "No candidate got a score: either no fit converged (use smaller values in "
            "model.grid.C), or objective.metric is undefined on the validation rows."
        )
    sizes = np.array([winner.subset.sum() for winner in winners])
    losses = problem.metric.loss(penalised(problem, np.array([w.score for w in winners]), sizes))
    by_size = problem.settings.search.choose == "fewest"
    return Choice(winners, int(np.lexsort((losses, sizes) if by_size else (sizes, losses))[0]))


def penalised(problem: Problem, scores: Any, sizes: Any) -> Any:
    return problem.metric.penalised(scores, sizes, problem.settings.objective.size_penalty)


def fit_member(
    problem: Problem, winner: Winner, rows: np.ndarray, spare_bytes: int
) -> tuple[Member, Fit]:
    """A winner fitted on `rows`, without a domain or probabilities. Out-of-bag rows keep order."""
    model, dataset = problem.model, problem.dataset
    folds = problem.folds(winner.repeat, rows, subset=winner.subset)
    values = model.effective(winner.values[None], np.array([len(folds.columns)]), len(rows))[0]
    fit = model.fit(folds, values, spare_bytes)
    member = Member(
        kind=problem.settings.model.type,
        descriptors=[dataset.names[column] for column in np.flatnonzero(winner.subset)],
        parameters=model.describe(fit.values, problem.classification),
        n_classes=dataset.n_classes,
        scaling=folds.scaling(0),
        arrays=fit.arrays,
    )
    return member, fit
