"""A delivered model's statistics, on each kind of row."""

from typing import Any

import numpy as np

from waac_cli.data.dataset import Dataset
from waac_cli.engine.delivery import Delivery, cross_validate
from waac_cli.engine.problem import Problem
from waac_cli.engine.team import Team
from waac_cli.store.model import FittedModel, Prediction, positions
from waac_cli.validation.bootstrap import bootstrap_intervals
from waac_cli.validation.classification import classification_statistics
from waac_cli.validation.metrics import METRICS
from waac_cli.validation.plain import number
from waac_cli.validation.regression import outliers, regression_statistics
from waac_cli.validation.verdict import FEWEST_ROWS, verdict

Statistics = dict[str, Any]


def statistics_of(
    dataset: Dataset,
    observed: np.ndarray,
    outputs: np.ndarray,
    ids: np.ndarray,
    external: bool = False,
    q2: float | None = None,
) -> Statistics:
    schema = dataset.schema
    if schema.classes:
        return classification_statistics(observed, outputs, schema.classes)
    training = dataset.y[dataset.training] if external else None
    statistics = regression_statistics(observed, outputs[:, 0], ids, training, q2)
    if schema.transform != "none":
        undo = schema.to_original_unit
        plain = regression_statistics(undo(observed), undo(outputs[:, 0]), ids)
        statistics["scale"] = schema.transform
        statistics["original_unit"] = {key: plain[key] for key in ("rmse", "mae", "r2", "bias")}
    return statistics


def statistics_on(dataset: Dataset, rows: np.ndarray, outputs: np.ndarray) -> Statistics:
    return statistics_of(dataset, dataset.y[rows], outputs, dataset.ids[rows])


def external_statistics(
    dataset: Dataset,
    model: FittedModel,
    observed: np.ndarray,
    prediction: Prediction,
    ids: np.ndarray,
    q2: float | None,
    seed: int,
) -> Statistics:
    """With confidence intervals, the error by domain, and how often the intervals held."""
    outputs, task = prediction.outputs, dataset.schema.task
    statistics = statistics_of(dataset, observed, outputs, ids, external=True, q2=q2)
    statistics["confidence_95"] = bootstrap_intervals(observed, outputs, task, seed)
    metric = "accuracy" if dataset.n_classes else "rmse"
    for name, rows in (
        ("in_domain", prediction.in_domain),
        ("out_of_domain", ~prediction.in_domain),
    ):
        score = METRICS[metric].score_one(observed[rows], outputs[rows])
        statistics[name] = {"n": int(rows.sum()), metric: number(score)}
    if (width := model.half_width()) is not None and len(observed):
        statistics["interval_coverage"] = float(np.mean(np.abs(outputs[:, 0] - observed) <= width))
    return statistics


def model_columns(dataset: Dataset, model: FittedModel, rows: np.ndarray) -> np.ndarray:
    return dataset.x[np.ix_(rows, positions(model.descriptors, dataset.names))]


def judging_rows(dataset: Dataset) -> np.ndarray:
    """The external rows that count: those whose compound is not a training one."""
    return dataset.external[~dataset.repeated[dataset.external]]


def assess(problem: Problem, delivery: Delivery, team: Team) -> Statistics:
    dataset, model, training = problem.dataset, delivery.model, problem.dataset.training
    folded = team.submit(cross_validate, problem, delivery.choice.chosen, team.spare_bytes)
    statistics = {
        "train": statistics_on(
            dataset, training, model.outputs(model_columns(dataset, model, training))
        ),
        "cv": statistics_on(dataset, training, folded.result()) | {"after_selection": True},
    }
    q2 = statistics["cv"].get("r2")
    if not dataset.n_classes:
        statistics["cv"]["q2"] = q2
    if (bagged := delivery.fit.out_of_bag) is not None:
        known = ~np.isnan(bagged[:, 0])
        statistics["out_of_bag"] = statistics_on(dataset, training[known], bagged[known])
    if delivery.unseen:
        statistics["withheld"] = statistics_on(dataset, *delivery.unseen)
    if len(rows := judging_rows(dataset)):
        for name, judged in (("external", model), ("external_consensus", delivery.consensus)):
            prediction = judged.apply(model_columns(dataset, judged, rows))
            statistics[name] = external_statistics(
                dataset, judged, dataset.y[rows], prediction, dataset.ids[rows], q2,
                problem.settings.seed,
            )  # fmt: skip
    return statistics


def judge(problem: Problem, delivery: Delivery) -> dict[str, Any]:
    """The verdict: from the external rows or, when those are too few, from the withheld ones."""
    dataset, model, rows = problem.dataset, delivery.model, judging_rows(problem.dataset)
    if len(rows) < FEWEST_ROWS and delivery.unseen and len(delivery.unseen.rows) > len(rows):
        (rows, outputs), source = delivery.unseen, "compounds withheld from the repeats"
    else:
        outputs = model.outputs(model_columns(dataset, model, rows))
        source = "external compounds"
    training_y, seed = dataset.y[dataset.training], problem.settings.seed
    return verdict(dataset.y[rows], outputs, dataset.schema.task, training_y, source, seed)


def compared_columns(
    model: FittedModel, observed: np.ndarray, prediction: Prediction, outlier: np.ndarray
) -> dict[str, np.ndarray]:
    """Observed beside predicted, as users see them."""
    schema, predicted = model.schema, model.columns(prediction)
    if schema.classes:
        labels = np.array(schema.classes, dtype=object)[observed.astype(int)]
        head = {"observed": labels, "predicted": predicted["predicted"]}
        head["correct"] = observed == prediction.outputs.argmax(axis=1)
    else:
        head = {"observed": schema.to_original_unit(observed), "predicted": predicted["predicted"]}
        if schema.transform != "none":  # the round trip through the logarithm adds false digits
            head["observed"] = np.char.mod("%.13g", head["observed"]).astype(float)
        head |= {"residual": head["predicted"] - head["observed"], "outlier": outlier}
    return head | predicted | {"remoteness": prediction.remoteness}


def outliers_among(observed: np.ndarray, outputs: np.ndarray, *sets: np.ndarray) -> np.ndarray:
    """Each set of rows is judged by its own spread."""
    flags = np.zeros(len(observed), bool)
    for rows in sets:
        flags[rows] = outliers(outputs[rows, 0] - observed[rows])
    return flags
