"""Write a finished search into its run folder."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from waac_cli.engine.choice import Winner, penalised
from waac_cli.engine.delivery import Delivery, deliver
from waac_cli.engine.problem import Problem, Repeat
from waac_cli.engine.state import HISTORY, RepeatState
from waac_cli.engine.team import Team
from waac_cli.store import files
from waac_cli.store.folder import FORMAT, RunFolder
from waac_cli.store.model import Member, save_model
from waac_cli.version import __version__
from waac_cli.workflows import advice, assessment
from waac_cli.workflows.baselines import baselines
from waac_cli.workflows.insight import explain

LIBRARIES = ("numpy", "numba", "pandas", "scikit-learn")


def write_results(
    folder: RunFolder,
    problem: Problem,
    states: Mapping[Repeat, RepeatState],
    team: Team,
    seconds: float,
) -> None:
    delivery = deliver(problem, states, team)
    chosen, winners = delivery.choice.chosen, delivery.choice.winners
    compared = team.submit(baselines, problem, chosen, team)
    explained = team.submit(explain, problem, delivery, team.spare_bytes)

    (folder / "models").mkdir(exist_ok=True)
    save_model(delivery.model, folder / "model.npz")
    save_model(delivery.consensus, folder / "models/consensus.npz")
    for position, winner in enumerate(winners):
        save_model(delivery.of_repeat(position), folder / f"models/{winner.repeat.name}.npz")
    files.write_table(folder / "predictions.csv", _predictions(problem, delivery))
    files.write_table(folder / "history.csv", _history(problem, states))
    statistics = assessment.assess(problem, delivery, team)
    descriptors, insight = explained.result()
    files.write_table(folder / "descriptors.csv", descriptors)

    member, account = delivery.model.members[0], problem.dataset.account
    inputs = folder.record()["inputs"]
    summary = describe_choice(problem, chosen, member) | {
        "statistics": statistics,
        "verdict": assessment.judge(problem, delivery),
        "baselines": compared.result(),
        "interval": {
            "level": problem.settings.interval_level,
            "half_width": delivery.model.half_width(),
            "residuals": len(delivery.model.calibration),
            "why_none": delivery.model.no_interval or None,
        },
        "domain": {
            "kind": "leverage" if problem.model.linear else "neighbour distance",
            "limit": float(member.domain["limit"]),
        },
        "insight": insight,
        "chosen_repeat": chosen.repeat.number,
        "repeats": [
            {"repeat": winner.repeat.number, "descriptors": fitted.descriptors,
             "parameters": fitted.parameters} | _scores(problem, winner)
            for winner, fitted in zip(winners, delivery.consensus.members, strict=True)
        ],
        "search": _effort(states, seconds),
        "warnings": account.get("warnings", []) + _unconverged(states),
        "notes": advice.crowded_parameters(problem) + advice.parameters_on_edge(problem, chosen),
        "data": account | {"inputs": inputs},
        "inputs": inputs,
        "settings": problem.settings.given(),
        "versions": {"waac": __version__, "python": platform.python_version()}
        | {library: version(library) for library in LIBRARIES},
    }  # fmt: skip
    files.write_json(folder / "summary.json", summary)


def describe_choice(problem: Problem, chosen: Winner, member: Member) -> dict[str, Any]:
    settings, schema = problem.settings, problem.dataset.schema
    return {
        "format": FORMAT,
        "task": schema.task,
        "target": schema.target,
        "model": settings.model.type,
        "method": settings.search.method,
        "protocol": settings.protocol,
        "pool": len(problem.dataset.names),
        "descriptors": member.descriptors,
        "parameters": member.parameters,
        "objective": {"metric": settings.objective.metric} | _scores(problem, chosen),
    }


def _scores(problem: Problem, winner: Winner) -> dict[str, float]:
    score = winner.score
    return {"score": score, "penalised": float(penalised(problem, score, winner.subset.sum()))}


def _effort(states: Mapping[Repeat, RepeatState], seconds: float) -> dict[str, Any]:
    effort = {
        count: sum(getattr(state, count) for state in states.values())
        for count in ("candidates", "fitted", "unconverged")
    }
    return effort | {
        "seconds": round(seconds, 2),
        "core_seconds": round(sum(s.core_seconds for s in states.values()), 2),
    }


def _unconverged(states: Mapping[Repeat, RepeatState]) -> list[str]:
    if not any(state.unconverged for state in states.values()):
        return []
    return [
        "Some candidates did not converge within the solver's iteration limit, and were discarded. "
        "Smaller values in model.grid.C converge sooner."
    ]


def _predictions(problem: Problem, delivery: Delivery) -> dict[str, Any]:
    dataset, model, consensus = problem.dataset, delivery.model, delivery.consensus
    rows = np.arange(len(dataset.y))
    prediction = model.apply(assessment.model_columns(dataset, model, rows))
    sets = dataset.training, assessment.judging_rows(dataset)
    outliers = assessment.outliers_among(dataset.y, prediction.outputs, *sets)
    together = prediction._replace(
        outputs=consensus.outputs(assessment.model_columns(dataset, consensus, rows))
    )
    return (
        {"id": dataset.ids, "set": np.where(np.isin(rows, dataset.training), "train", "external")}
        | assessment.compared_columns(model, dataset.y, prediction, outliers)
        | {"consensus": consensus.columns(together)["predicted"], "repeated": dataset.repeated}
    )


def _history(problem: Problem, states: Mapping[Repeat, RepeatState]) -> dict[str, Any]:
    histories = [states[repeat].history for repeat in problem.repeats()]
    lengths = [len(history) for history in histories]
    columns = dict(zip(HISTORY, np.concatenate(histories).T, strict=True))
    return {
        "repeat": np.repeat(np.arange(len(lengths)) + 1, lengths),
        "iteration": np.concatenate([np.arange(length) + 1 for length in lengths]),
    } | {name: v if name == "best_objective" else v.astype(int) for name, v in columns.items()}
