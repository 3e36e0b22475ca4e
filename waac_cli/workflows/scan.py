"""`waac scan`: the objective over the whole grid, with and without selection."""

from typing import Any

import numpy as np

from waac_cli.engine.team import Team
from waac_cli.search.base import Candidates
from waac_cli.search.drawing import grid_points
from waac_cli.store import files
from waac_cli.store.folder import RunFolder
from waac_cli.validation.plain import number
from waac_cli.workflows.baselines import scored_on
from waac_cli.workflows.execution import Execution, stored_problem
from waac_cli.workflows.stored_choice import stored_winners

POINTS_AT_A_TIME = 32


def scan(folder: RunFolder, execution: Execution) -> dict[str, Any]:
    problem = stored_problem(folder)
    chosen, model = stored_winners(folder, problem)[1], problem.model
    subsets = {"selected": chosen.subset, "all": np.ones_like(chosen.subset)}

    def score_grids(team: Team) -> dict[str, list[dict[str, Any]]]:
        objective = problem.objective(scored_on(problem, chosen), team.spare_bytes)
        grids: dict[str, list[dict[str, Any]]] = {}
        for name, subset in subsets.items():
            axes = model.scan_axes(
                problem.settings.model.values, int(subset.sum()), objective.n_rows
            )
            points = grid_points(axes)
            points = objective.effective(
                Candidates(np.tile(subset, (len(points), 1)), points)
            ).values
            points = np.unique(
                np.vstack([points, chosen.values]) if name == "selected" else points, axis=0
            )
            grids[name] = []
            for start in range(0, len(points), POINTS_AT_A_TIME):
                values = points[start : start + POINTS_AT_A_TIME]
                scores = objective.scores(
                    Candidates(np.tile(subset, (len(values), 1)), values), team
                )
                grids[name] += [
                    {
                        "parameters": model.describe(point, problem.classification),
                        "score": number(score),
                    }
                    for point, score in zip(values, scores, strict=True)
                ]
                execution.progress(len(grids) - 1 + len(grids[name]) / len(points), len(subsets))
        return grids

    with execution.team(problem) as team:
        grids = team.run(score_grids, team)

    def loss(score: float | None) -> float:
        return float(problem.metric.loss(np.array(np.nan if score is None else score)))

    rows = [
        {"descriptors": name} | p["parameters"] | {"score": p["score"]}
        for name, grid in grids.items()
        for p in grid
    ]
    files.write_table(folder / "scan.csv", {key: [row[key] for row in rows] for key in rows[0]})
    # As scored now: another release's solver may have ended a rounding error away.
    parameters = model.describe(chosen.values, problem.classification)
    own = next(p["score"] for p in grids["selected"] if p["parameters"] == parameters)
    return {
        "metric": problem.settings.objective.metric,
        "chosen": {"parameters": parameters, "score": own},
        "better_than_chosen": sum(loss(p["score"]) < loss(own) for p in grids["selected"]),
        "best": {name: min(grid, key=lambda p: loss(p["score"])) for name, grid in grids.items()},
    } | grids
