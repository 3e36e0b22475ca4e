"""`waac evaluate`: finished runs on new measured data."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from waac_cli.data.dataset import Dataset
from waac_cli.data.new_rows import MissingColumns, read_measured
from waac_cli.errors import InputError
from waac_cli.store.files import write_table
from waac_cli.store.folder import SEARCH_DEPTH, RunFolder, find_runs, finished_run
from waac_cli.store.model import FittedModel, Prediction
from waac_cli.validation.verdict import verdict
from waac_cli.workflows.assessment import compared_columns, external_statistics, outliers_among

logger = logging.getLogger(__name__)


@dataclass
class Evaluation:
    result: dict[str, Any]
    residuals: dict[str, np.ndarray]


def evaluate(
    runs: Sequence[Path], table: Path, reading: Mapping[str, Any], jobs: int
) -> list[Evaluation]:
    """The runs given or, with none, every finished one nearby that the table has columns for."""
    if runs:
        return [_evaluate_run(finished_run(path), table, reading, jobs) for path in runs]
    if not (found := find_runs(Path())):
        raise InputError(
            f"There is no finished run in this folder or {SEARCH_DEPTH} levels below it. "
            "Name one: waac evaluate RUN --external TABLE."
        )
    evaluations, passed_over = [], []
    for folder in found:
        try:
            evaluations.append(_evaluate_run(folder, table, reading, jobs))
        except MissingColumns as error:
            passed_over.append(f"{folder}: {error}")
    if not evaluations:
        raise InputError("No run can use this table. " + " ".join(passed_over))
    for reason in passed_over:
        logger.warning("Passed over %s", reason)
    return evaluations


def _evaluate_run(
    folder: RunFolder, table: Path, reading: Mapping[str, Any], jobs: int
) -> Evaluation:
    dataset, summary = folder.dataset(), folder.summary()

    def judged(model: FittedModel) -> Evaluation:
        return _evaluate_model(model, dataset, summary, table, reading, jobs)

    evaluation = judged(folder.model())
    try:
        consensus = judged(folder.model(consensus=True)).result["statistics"]
    except MissingColumns:
        consensus = None
        evaluation.result["notes"].append("The table lacks descriptors that the consensus needs.")
    evaluation.result = {"run": str(folder)} | evaluation.result | {"consensus": consensus}
    return evaluation


def _evaluate_model(
    model: FittedModel,
    dataset: Dataset,
    summary: Mapping[str, Any],
    table: Path,
    reading: Mapping[str, Any],
    jobs: int,
) -> Evaluation:
    measured = read_measured(table, dataset, model.descriptors, dict(reading), jobs)
    prediction, new = model.apply(measured.x), np.flatnonzero(~measured.repeated)
    observed, outputs, seed = measured.y[new], prediction.outputs[new], summary["settings"]["seed"]
    statistics = external_statistics(
        dataset, model, observed, Prediction(outputs, prediction.remoteness[new]),
        measured.ids[new], summary["statistics"]["cv"].get("q2"), seed,
    )  # fmt: skip
    training_y, task = dataset.y[dataset.training], dataset.schema.task
    result = {
        "task": task,
        "model": summary["model"],
        "descriptors": summary["descriptors"],
        "statistics": statistics,
        "verdict": verdict(observed, outputs, task, training_y, "external compounds", seed),
        "repeated": measured.ids[measured.repeated].tolist(),
        "notes": list(measured.notes),
    }
    outliers = outliers_among(measured.y, prediction.outputs, new)
    columns = compared_columns(model, measured.y, prediction, outliers)
    return Evaluation(result, {"id": measured.ids} | columns | {"repeated": measured.repeated})


def write_residuals(evaluations: Sequence[Evaluation], path: Path) -> None:
    """One table for all runs. A column that a run does not have is empty in its rows."""
    tables = [
        {"run": [e.result["run"]] * len(e.residuals["id"])} | e.residuals for e in evaluations
    ]
    names = dict.fromkeys(name for table in tables for name in table)
    write_table(
        path,
        {
            name: [
                cell
                for table in tables
                for cell in np.asarray(table.get(name, [None] * len(table["id"]))).tolist()
            ]
            for name in names
        },
    )
