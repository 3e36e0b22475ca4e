"""What a model is set beside: guessing, and the same model without selection."""

from contextlib import suppress

import numpy as np

from waac_cli.data.dataset import Dataset
from waac_cli.engine.choice import Winner, fit_member
from waac_cli.engine.problem import RUN, Problem, Repeat
from waac_cli.engine.team import Team
from waac_cli.errors import InputError
from waac_cli.search.base import Candidates
from waac_cli.validation.plain import number
from waac_cli.workflows.assessment import Statistics, judging_rows, statistics_on


def no_model_outputs(dataset: Dataset, y: np.ndarray, count: int) -> np.ndarray:
    """The mean of y, or its class shares, for `count` rows."""
    if dataset.n_classes:
        return np.tile(np.bincount(y.astype(int), minlength=dataset.n_classes) / len(y), (count, 1))
    return np.full((count, 1), y.mean())


def baselines(problem: Problem, chosen: Winner, team: Team) -> Statistics:
    dataset = problem.dataset
    training, rows = dataset.training, judging_rows(dataset)
    guess = no_model_outputs(dataset, dataset.y[training], len(dataset.y))
    trivial = {"cv": statistics_on(dataset, training, guess[training])}
    if len(rows):
        trivial["external"] = statistics_on(dataset, rows, guess[rows])
    result = {"majority_class" if dataset.n_classes else "mean": trivial}
    with suppress(InputError):  # a baseline that does not converge is left out
        winner = _tuned_on_everything(problem, chosen, team)
        member = fit_member(problem, winner, training, team.spare_bytes)[0]
        whole: Statistics = {"descriptors": len(dataset.names), "parameters": member.parameters}
        whole["score"] = number(winner.score)
        if len(rows):
            whole["external"] = statistics_on(dataset, rows, member.outputs(dataset.x[rows]))
        result["all_descriptors"] = whole
    return result


def scored_on(problem: Problem, chosen: Winner) -> Repeat:
    """The repeat whose folds gave the chosen score."""
    return Repeat(RUN, 0) if problem.withholds else chosen.repeat


def _tuned_on_everything(problem: Problem, chosen: Winner, team: Team) -> Winner:
    """Start from the chosen parameters and sweep each in turn, last to first."""
    if problem.settings.search.method == "none":
        return chosen
    objective = problem.objective(scored_on(problem, chosen), team.spare_bytes)
    everything = np.ones(len(chosen.subset), bool)
    axes = problem.axes(len(everything), objective.n_rows)
    values = np.array(
        [axis[np.abs(axis - v).argmin()] for axis, v in zip(axes, chosen.values, strict=True)]
    )
    for position in reversed(range(len(axes))):
        tried = np.tile(values, (len(axes[position]), 1))
        tried[:, position] = axes[position]
        scores = objective.scores(Candidates(np.tile(everything, (len(tried), 1)), tried), team)
        best = problem.metric.loss(scores).argmin()
        values, score = tried[best], float(scores[best])
    return Winner(chosen.repeat, everything, values, score)
