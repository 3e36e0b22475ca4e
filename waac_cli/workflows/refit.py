"""`waac refit`: after assessment, the chosen model fitted on every measured compound."""

from dataclasses import replace

import numpy as np

from waac_cli.data.dataset import TRAIN
from waac_cli.engine.delivery import finished_member
from waac_cli.engine.problem import Problem
from waac_cli.store.folder import RunFolder
from waac_cli.store.model import FittedModel
from waac_cli.workflows.execution import Execution, stored_problem
from waac_cli.workflows.stored_choice import stored_winners


def refit(folder: RunFolder, consensus: bool, execution: Execution) -> tuple[FittedModel, int]:
    """The model, which keeps the run's interval, and the number of rows that it was fitted on."""
    problem = stored_problem(folder)
    winners, chosen = stored_winners(folder, problem)
    dataset = replace(problem.dataset, sets=np.full_like(problem.dataset.sets, TRAIN))
    whole = Problem(dataset, problem.settings)
    with execution.team(whole) as team:
        members = team.map(
            lambda winner: finished_member(whole, winner, team.spare_bytes)[0],
            winners if consensus else [chosen],
        )
    return replace(folder.model(), members=members), len(dataset.y)
