"""The models that a search delivers: refitted, with a domain, and calibrated on unseen rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from waac_cli.engine.choice import Choice, Winner, choose, fit_member
from waac_cli.engine.problem import FEWEST_SLICES, RUN, Problem, Repeat, Stream, Trial
from waac_cli.engine.state import RepeatState
from waac_cli.engine.team import Team
from waac_cli.models.base import Fit
from waac_cli.store.model import FittedModel, Member
from waac_cli.validation.domain import leverage_domain, neighbour_domain
from waac_cli.validation.intervals import FEWEST_RESIDUALS, half_width
from waac_cli.validation.probabilities import fit_sharpness

CROSS_VALIDATION_FOLDS = 5


class RowOutputs(NamedTuple):
    rows: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True)
class Delivery:
    choice: Choice
    fit: Fit  # of the chosen winner
    consensus: FittedModel  # a member for each winner
    unseen: RowOutputs | None  # each row predicted by a search that never saw it

    def of_repeat(self, position: int) -> FittedModel:
        return replace(self.consensus, members=[self.consensus.members[position]])

    @property
    def model(self) -> FittedModel:
        return self.of_repeat(self.choice.final)


def calibration_trials(problem: Problem) -> list[Trial]:
    """A plain grid search is cheap enough to repeat on folds, where the others withhold slices."""
    search = problem.settings.search
    wanted = search.withhold and search.method == "none"
    enough = len(problem.dataset.training) >= FEWEST_RESIDUALS
    return problem.outer_folds(FEWEST_SLICES) if wanted and enough else []


def repeats_of_run(problem: Problem) -> list[Repeat]:
    return [r for trial in [RUN, *calibration_trials(problem)] for r in problem.repeats(trial)]


def cross_validate(problem: Problem, winner: Winner, spare_bytes: int) -> np.ndarray:
    """Out-of-fold outputs of a fixed candidate, for the rows of its trial in their order."""
    common = Repeat(winner.repeat.trial, 0)
    rows = problem.rows(common)[0]
    holdout = problem.settings.objective.validation == "holdout"
    count = CROSS_VALIDATION_FOLDS if holdout else problem.n_folds(len(rows))
    repeat = common if problem.withholds else winner.repeat
    folds = problem.folds(
        repeat, rows, problem.deal(rows, count, Stream.FOLDS, repeat), winner.subset
    )
    size = len(folds.columns)
    values = problem.model.effective(
        winner.values[None], np.array([size]), folds.fewest_training_rows
    )
    outputs = problem.model.prepare(folds, spare_bytes).outputs(np.ones((1, size), bool), values)
    return outputs[0][np.argsort(folds.order)]


def finished_member(
    problem: Problem, winner: Winner, spare_bytes: int, with_domain: bool = True
) -> tuple[Member, Fit]:
    """A winner fitted on all rows of its trial, with its domain and class probabilities."""
    model, rows = problem.model, problem.rows(Repeat(winner.repeat.trial, 0))[0]
    member, fit = fit_member(problem, winner, rows, spare_bytes)
    if problem.classification and not model.outputs_are_probabilities:
        outputs = np.nan_to_num(cross_validate(problem, winner, spare_bytes))
        sharpness = fit_sharpness(problem.target(winner.repeat.trial)[rows], outputs)
        member = replace(member, sharpness=sharpness)
    if with_domain:
        space = member.domain_coordinates(problem.dataset.x[:, winner.subset][rows])
        member = replace(
            member, domain=(leverage_domain if model.linear else neighbour_domain)(space)
        )
    return member, fit


def _unseen_outputs(
    problem: Problem, states: Mapping[Repeat, RepeatState], team: Team
) -> RowOutputs | None:
    def predict(repeat: Repeat) -> RowOutputs:
        state = states[repeat]
        seen, unseen = problem.rows(repeat if problem.withholds else Repeat(repeat.trial, 0))
        winner = Winner(repeat, state.subset, state.values, state.score)
        member = fit_member(problem, winner, seen, team.spare_bytes)[0]
        return RowOutputs(unseen, member.outputs(problem.dataset.x[:, winner.subset][unseen]))

    repeats = [Repeat(trial, 1) for trial in calibration_trials(problem)]
    repeats = problem.repeats() if problem.withholds else repeats
    parts = team.map(predict, [repeat for repeat in repeats if states[repeat].has_model])
    return RowOutputs(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


def _why_no_interval(problem: Problem, residuals: np.ndarray) -> str:
    settings = problem.settings
    if problem.classification or half_width(residuals, settings.interval_level) is not None:
        return ""
    if not settings.search.withhold:
        cause = "protocol: paper" if settings.protocol == "paper" else "search.withhold: false"
        return f"under {cause} the search sees every training row, so none can calibrate one"
    return (
        f"it takes at least {FEWEST_RESIDUALS} training compounds that a repeat never saw, and "
        "more for a level over 95%"
    )


def deliver(problem: Problem, states: Mapping[Repeat, RepeatState], team: Team) -> Delivery:
    choice = team.run(choose, problem, states, team)
    fitted = team.map(lambda w: finished_member(problem, w, team.spare_bytes), choice.winners)
    unseen, residuals = _unseen_outputs(problem, states, team), np.empty(0)
    if unseen and not problem.classification:
        residuals = np.sort(np.abs(unseen.outputs[:, 0] - problem.dataset.y[unseen.rows]))
    consensus = FittedModel(
        problem.dataset.schema,
        [member for member, _ in fitted],
        residuals,
        problem.settings.interval_level,
        _why_no_interval(problem, residuals),
    )
    return Delivery(choice, fitted[choice.final][1], consensus, unseen)
