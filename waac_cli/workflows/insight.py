"""What the selected descriptors do, and which others could stand in for them."""

from typing import Any

import numpy as np

from waac_cli.engine.choice import Winner, fit_member
from waac_cli.engine.delivery import CROSS_VALIDATION_FOLDS, Delivery
from waac_cli.engine.problem import RUN, Problem, Repeat, Stream, unit_columns
from waac_cli.store.model import Member
from waac_cli.validation.metrics import METRICS

CORRELATED = 0.8  # the paper's threshold
MOST_STAND_INS = 5
MOST_PAIRS = 100
MOST_EXPLAINED = 300  # descriptors in a model; past this, shuffling each would outlast the search
SHUFFLED_ROWS = 600  # for each descriptor


def permutation_importance(problem: Problem, winner: Winner, spare_bytes: int) -> np.ndarray:
    """The rise in RMSE, or fall in balanced accuracy, when a descriptor is shuffled.

    It is measured on folds that the fit left out, since a flexible model leans on every descriptor
    to memorise its own rows.
    """
    size, common, rows = int(winner.subset.sum()), Repeat(RUN, 0), problem.dataset.training
    if size > MOST_EXPLAINED:
        return np.full(size, np.nan)
    rng = np.random.default_rng(problem.seed(Stream.IMPORTANCE, common))
    fold_of = problem.deal(rows, CROSS_VALIDATION_FOLDS, Stream.IMPORTANCE, common)
    x, copies = problem.dataset.x[:, winner.subset], max(SHUFFLED_ROWS // len(rows), 1)
    observed: list[np.ndarray] = []
    outputs = []
    for fold in np.unique(fold_of):
        if sum(map(len, observed)) >= 0.8 * SHUFFLED_ROWS:
            break
        member = fit_member(problem, winner, rows[fold_of != fold], spare_bytes)[0]
        left_out = np.tile(rows[fold_of == fold][:SHUFFLED_ROWS], copies)
        z, donors = x[left_out], x[rng.choice(rows, len(left_out))]
        versions = [np.where(np.arange(size) == j, donors, z) for j in range(-1, size)]
        outputs.append(np.array([member.outputs(version) for version in versions]))
        observed.append(problem.dataset.y[left_out])
    metric = METRICS["balanced_accuracy" if problem.classification else "rmse"]
    losses = metric.loss(metric.score(np.concatenate(observed), np.concatenate(outputs, axis=1)))
    return losses[1:] - losses[0]


def equation(member: Member) -> dict[str, Any]:
    """A linear regression in the descriptors' own units."""
    scaling = member.scaling
    slopes = member.arrays["coefficients"][:, 0] * scaling.inverse_scale
    result = {
        "intercept": float(member.arrays["intercepts"][0] - slopes @ scaling.centre),
        "coefficients": dict(zip(member.descriptors, slopes.tolist(), strict=True)),
    }
    if np.isfinite(scaling.clip):  # a value beyond its limits counts as the limit
        reach = scaling.clip / np.where(scaling.inverse_scale > 0, scaling.inverse_scale, np.inf)
        limits = np.column_stack([scaling.centre - reach, scaling.centre + reach]).tolist()
        result["limits"] = dict(zip(member.descriptors, limits, strict=True))
    return result


def explain(
    problem: Problem, delivery: Delivery, spare_bytes: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns of descriptors.csv, and the summary's `insight`."""
    chosen, names = delivery.choice.chosen, np.array(problem.dataset.names, dtype=object)
    selected, member = np.flatnonzero(chosen.subset), delivery.model.members[0]

    def for_selected(values: np.ndarray | list[float]) -> np.ndarray:
        column = np.full(len(names), np.nan)
        column[selected] = values
        return column

    unit = unit_columns(problem.folds(Repeat(RUN, 0), problem.dataset.training))
    closest, correlation = _closest_correlates(unit)
    table = {
        "descriptor": names,
        "selected": chosen.subset,
        "repeats": np.sum([winner.subset for winner in delivery.choice.winners], axis=0),
        "importance": for_selected(permutation_importance(problem, chosen, spare_bytes)),
        "closest_correlate": np.where(np.isnan(correlation), "", names[closest]),
        "correlation": correlation.round(4),
    }
    insight: dict[str, Any] = _correlated(unit, names, chosen.subset)
    if delivery.fit.importance is not None:
        table["impurity_importance"] = for_selected(delivery.fit.importance)
    if problem.model.linear and not problem.classification:
        insight["equation"] = equation(member)
        table["coefficient"] = for_selected(list(insight["equation"]["coefficients"].values()))
        table["standardised_coefficient"] = for_selected(member.arrays["coefficients"][:, 0])
    order = np.lexsort((-table["repeats"], -np.nan_to_num(table["importance"]), ~chosen.subset))
    return {name: column[order] for name, column in table.items()}, insight


def _closest_correlates(unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    closest, correlation = np.zeros(len(unit), int), np.zeros(len(unit))
    for start in range(0, len(unit), 256):
        block = unit[start : start + 256] @ unit.T
        rows = np.arange(len(block))
        block[rows, start + rows] = 0
        closest[start + rows] = np.abs(block).argmax(axis=1)
        correlation[start + rows] = block[rows, closest[start + rows]]
    return closest, np.where(correlation == 0, np.nan, correlation)


def _correlated(unit: np.ndarray, names: np.ndarray, subset: np.ndarray) -> dict[str, Any]:
    pairs: list[dict[str, Any]] = []
    stand_ins = {}
    for own in np.flatnonzero(subset)[:MOST_EXPLAINED]:
        r = (unit @ unit[own]).astype(float).round(4)
        near = np.flatnonzero(np.abs(r) > CORRELATED)
        near = near[np.argsort(-np.abs(r[near]), kind="stable")]
        pairs += [
            {"descriptors": [names[own], names[other]], "correlation": float(r[other])}
            for other in near[subset[near] & (near > own)]
        ]
        if len(outside := near[~subset[near]][:MOST_STAND_INS]):
            stand_ins[names[own]] = {names[other]: float(r[other]) for other in outside}
    pairs.sort(key=lambda pair: -abs(pair["correlation"]))
    return {"correlated_pairs": pairs[:MOST_PAIRS], "stand_ins": stand_ins}
