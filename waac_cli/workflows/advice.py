"""Remarks on a grid, before the search and after it."""

from waac_cli.engine.choice import Winner
from waac_cli.engine.problem import Problem

ANTS_PER_VALUE = 2
FEWEST_FOR_AN_EDGE = 3


def _axes(problem: Problem) -> list[list[float]]:
    axes = problem.axes(len(problem.dataset.names), len(problem.dataset.training))
    return [axis.tolist() for axis in axes]


def crowded_parameters(problem: Problem) -> list[str]:
    ants = getattr(problem.settings.search.strategy_settings, "ants", None)
    return [
        f"model.grid.{parameter.name} has {len(axis)} values for {ants} ants. The colony samples a "
        "parameter well only with far fewer values than ants: use fewer values, or more ants."
        for parameter, axis in zip(problem.model.parameters, _axes(problem), strict=True)
        if ants and len(axis) > max(ants / ANTS_PER_VALUE, 1)
    ]


def parameters_on_edge(problem: Problem, chosen: Winner) -> list[str]:
    notes = []
    for parameter, axis, value in zip(
        problem.model.parameters, _axes(problem), chosen.values, strict=True
    ):
        numbers = [number for number in axis if number >= 0]
        if len(numbers) < FEWEST_FOR_AN_EDGE or value == parameter.at_least:
            continue
        if edge := {min(numbers): "lowest", max(numbers): "highest"}.get(value):
            notes.append(
                f"{parameter.name} = {parameter.decode(value)} is the {edge} value on its grid; "
                f"a better one may lie beyond that edge (model.grid.{parameter.name})."
            )
    return notes
