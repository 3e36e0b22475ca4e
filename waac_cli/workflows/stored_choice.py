"""A finished run's chosen candidate, from its summary."""

import numpy as np

from waac_cli.engine.choice import Winner
from waac_cli.engine.problem import RUN, Problem, Repeat
from waac_cli.store.folder import RunFolder


def stored_winners(folder: RunFolder, problem: Problem) -> tuple[list[Winner], Winner]:
    """The best of every repeat, and the chosen one."""
    summary, parameters = folder.summary(), problem.model.parameters
    winners = {
        entry["repeat"]: Winner(
            Repeat(RUN, entry["repeat"]),
            np.isin(problem.dataset.names, entry["descriptors"]),
            np.array([p.encode(entry["parameters"].get(p.name, 0)) for p in parameters]),
            entry["score"],
        )
        for entry in summary["repeats"]
    }
    return list(winners.values()), winners[summary["chosen_repeat"]]
