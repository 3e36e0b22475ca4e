"""`waac validate`: the whole search again, on shuffled targets and on outer folds."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from waac_cli.engine.choice import choose
from waac_cli.engine.delivery import finished_member
from waac_cli.engine.problem import Problem, Repeat, Trial
from waac_cli.engine.scheduling import States
from waac_cli.engine.team import Team
from waac_cli.errors import InputError
from waac_cli.store import files
from waac_cli.store.folder import FORMAT, RunFolder
from waac_cli.validation.bootstrap import bootstrap_intervals
from waac_cli.validation.verdict import verdict
from waac_cli.wording import counted, duration
from waac_cli.workflows.assessment import statistics_on
from waac_cli.workflows.execution import Execution, stored_problem

logger = logging.getLogger(__name__)

SIGNIFICANCE = 0.05


def validate(
    folder: RunFolder, permutations: int, n_folds: int, execution: Execution
) -> dict[str, Any] | None:
    """The content of validation.json; nothing from a job that does only one repeat."""
    if n_folds == 1 or permutations + n_folds == 0:
        raise InputError("Give --folds 2 or more, --permutations 1 or more, or both.")
    asked = {"format": FORMAT, "permutations": permutations, "folds": n_folds}
    if (folder / "validation.json").exists():
        held = folder.read_json("validation.json")
        if asked.items() <= held.items():
            return held

    problem, summary = stored_problem(folder), folder.summary()
    folds = problem.outer_folds(n_folds)
    shuffles = [Trial("shuffle", number + 1) for number in range(permutations)]
    repeats = execution.share_of(problem, [r for t in folds + shuffles for r in problem.repeats(t)])
    with (
        execution.team(problem) as team,
        execution.workers(problem, team) as workers,
        folder.logging(),
    ):
        share = len(repeats) / problem.settings.search.repeats
        seconds = share * summary["search"]["core_seconds"] / max(workers.capacity(), 1)
        logger.info(
            "Repeating the search on %s and %s: this will take about %s.",
            counted(len(folds), "outer fold"), counted(permutations, "shuffled target"),
            duration(seconds),
        )  # fmt: skip
        # The checkpoints stay, so that asking for more permutations repeats none.
        states = execution.finish(problem, repeats, workers, team, folder)
        if execution.only_repeat:
            return None
        nested, table = nested_results(problem, folds, states, team) if folds else (None, None)
        randomised = _randomisation(problem, shuffles, states, team, summary) if shuffles else None

    result = asked | {"verdict": _verdict(nested, randomised), "nested": nested}
    result["randomisation"] = randomised
    if table:
        files.write_table(folder / "validation.csv", table)
    files.write_json(folder / "validation.json", result)
    return result


def nested_results(
    problem: Problem, folds: Sequence[Trial], states: States, team: Team
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Statistics of the outer folds' predictions, and those predictions."""
    dataset, spare = problem.dataset, team.spare_bytes

    def predict(trial: Trial) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        choice, rows = choose(problem, states, team, trial), problem.rows(Repeat(trial, 0))[1]
        outputs = [
            finished_member(problem, w, spare, with_domain=False)[0].outputs(
                dataset.x[rows][:, w.subset]
            )
            for w in choice.winners
        ]
        return rows, outputs[choice.final], np.mean(outputs, axis=0), choice.chosen.subset

    parts = team.map(predict, folds)
    rows, single, together = (np.concatenate([part[k] for part in parts]) for k in range(3))
    schema, observed, seed = dataset.schema, dataset.y[rows], problem.settings.seed
    result = {
        "statistics": statistics_on(dataset, rows, single)
        | {"confidence_95": bootstrap_intervals(observed, single, schema.task, seed)},
        "consensus": statistics_on(dataset, rows, together),
        "descriptors": [[dataset.names[j] for j in np.flatnonzero(part[3])] for part in parts],
        "verdict": verdict(
            observed, single, schema.task, observed, "compounds in nested cross-validation", seed
        ),
    }

    def shown(values: np.ndarray) -> np.ndarray:
        if schema.classes:
            return np.array(schema.classes, dtype=object)[values.argmax(axis=1)]
        return schema.to_original_unit(values[:, 0])

    table = {
        "id": dataset.ids[rows],
        "fold": np.repeat(np.arange(len(parts)) + 1, [len(part[0]) for part in parts]),
        "observed": shown(
            np.eye(dataset.n_classes)[observed.astype(int)] if schema.classes else observed[:, None]
        ),
        "predicted": shown(single),
        "consensus": shown(together),
    }
    return result, table


def _randomisation(
    problem: Problem,
    shuffles: Sequence[Trial],
    states: States,
    team: Team,
    summary: Mapping[str, Any],
) -> dict[str, Any]:
    chosen = team.map(lambda trial: choose(problem, states, team, trial).chosen, shuffles)
    scores, real = [winner.score for winner in chosen], summary["objective"]["score"]
    as_good = int(
        (problem.metric.loss(np.array(scores)) <= problem.metric.loss(np.array(real))).sum()
    )
    return {
        "metric": problem.settings.objective.metric,
        "score": real,
        "shuffled_scores": scores,
        "as_good": as_good,
        "p_value": (as_good + 1) / (len(scores) + 1),
    }


def _verdict(nested: dict[str, Any] | None, randomised: dict[str, Any] | None) -> dict[str, Any]:
    """Only unseen rows can show that a model predicts; shuffles can show that it does not."""
    result: dict[str, Any] = dict(nested["verdict"]) if nested else {"predictive": None, "text": ""}
    if randomised:
        count, as_good = len(randomised["shuffled_scores"]), randomised["as_good"]
        found = (
            f"{as_good or 'None'} of {counted(count, 'shuffled target')} scored as well "
            f"as the real one (p = {randomised['p_value']:.3f})."
        )
        if as_good > SIGNIFICANCE * count and result["predictive"] is not False:
            result = {
                "predictive": False,
                "text": "Not predictive: chance explains the search's score.",
            }
        elif not nested:
            result["text"] = "No verdict without nested cross-validation."
        result["text"] += f" {found}"
    return result
