"""`waac status`: how far a run has got, and its best model so far."""

from pathlib import Path
from typing import Any

import numpy as np

from waac_cli.engine.choice import choose
from waac_cli.engine.delivery import finished_member
from waac_cli.engine.scheduling import load_states
from waac_cli.errors import InputError
from waac_cli.store.folder import RunFolder
from waac_cli.store.model import FittedModel, save_model
from waac_cli.workflows.execution import Execution, stored_problem
from waac_cli.workflows.results import describe_choice


def status(folder: RunFolder, output: Path | None, execution: Execution) -> dict[str, Any]:
    """The summary of a finished run; for another, what is known. `output` takes the model."""
    if folder.finished:
        if output:
            save_model(folder.model(), output)
        return {"finished": True, "progress": 1.0} | folder.summary()

    result: dict[str, Any] = {"finished": False, "progress": 0.0, "repeat_progress": []}
    if (folder / "data.npz").exists():
        problem = stored_problem(folder)
        states = load_states(problem.repeats(), folder.checkpoints())
        progress = [state.progress for state in states.values()]
        result |= {"progress": float(np.mean(progress)), "repeat_progress": progress}
        if any(state.has_model for state in states.values()):
            with execution.team(problem) as team:
                chosen = team.run(choose, problem, states, team).chosen
                member = team.run(finished_member, problem, chosen, team.spare_bytes)[0]
            if output:
                model = FittedModel(
                    problem.dataset.schema, [member], np.empty(0), problem.settings.interval_level,
                    no_interval="the run was unfinished",
                    caution=f"The model is of an unfinished run ({result['progress']:.0%} done).",
                )  # fmt: skip
                save_model(model, output)
            return result | describe_choice(problem, chosen, member)
    if output:
        raise InputError(f"The run in {folder} is unfinished, and has no model yet.")
    return result
