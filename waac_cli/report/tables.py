"""The report's tables, as text. A table with no rows is left out of the page."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from waac_cli.errors import listing
from waac_cli.report.contents import ROW_NAMES, Json, Run, capitalised
from waac_cli.wording import (
    HEADLINES,
    METRIC_NAMES,
    assignments,
    by_reason,
    counted,
    figure,
    statistic,
)

MOST_ROWS = 100
MOST_ASIDES = 15  # rows in a table that only gives examples
MOST_NAMES = 30

_EXTERNAL_ONLY = {
    "q2_f1": "Q²F1",
    "q2_f2": "Q²F2",
    "q2_f3": "Q²F3",
    "ccc": "Concordance correlation (CCC)",
    "pearson_r2": "r², squared correlation",
    "rm2_mean": "Mean rm²",
    "rm2_delta": "Δrm²",
    "residual_slope_se": "Standard error of the residual slope",
    "residual_intercept": "Residual intercept",
    "observed_mean": "Mean observed",
    "predicted_mean": "Mean predicted",
    "observed_sd": "SD observed",
    "predicted_sd": "SD predicted",
}
_MET = {True: "met", False: "not met", None: "cannot be judged"}


class Table(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: tuple[int, ...] = (0,)  # the columns that are not numbers
    note: str = ""
    strong: int | None = None  # the row that matters most


def heading(key: str) -> str:
    return capitalised(METRIC_NAMES[key])


def confidence(statistics: Json, key: str) -> str:
    ends = statistics.get("confidence_95", {}).get(key)
    return " to ".join(map(figure, ends)) if ends else ""


def _first(rows: Sequence[Any], most: int, where: str) -> str:
    return f"The first {most} of {len(rows):,}; see {where}. " if len(rows) > most else ""


def _scores(run: Run, caption: str, sets: Sequence[tuple[str, Json | None]], note: str) -> Table:
    keys = HEADLINES[run.summary["task"]]
    rows = [
        [name, f"{s['n']:,}", *(statistic(key, s[key]) for key in keys)] for name, s in sets if s
    ]
    scale = " Statistics are on the log₁₀ scale." if run.logarithmic else ""
    return Table(caption, ["", "n", *map(heading, keys)], rows, note=(note + scale).strip())


def performance(run: Run) -> Table:
    note = "Rows marked “after selection” or “fitted” helped to choose the model, so flatter it."
    if "withheld" in run.statistics:
        note += (
            " A withheld compound is predicted by the model of a search that never saw it, which "
            "tests the procedure and not the final model."
        )
    sets = [(name, run.statistics.get(key)) for key, name in ROW_NAMES.items()]
    table = _scores(run, "The model on each kind of row", sets, note)
    return table._replace(strong=None if run.fairest == "cv" else 0)


def baselines(run: Run) -> Table:
    name, trivial = run.trivial_baseline
    whole = run.summary["baselines"].get("all_descriptors") if run.selects else None
    final = f"Final model, {counted(len(run.summary['descriptors']), 'descriptor')}"
    if "external" not in run.statistics:
        sets = [(f"{final}, cross-validated (after selection)", run.statistics["cv"])]
        note = ""
        if whole:
            note = (
                f"On all descriptors, the search's own {run.metric_name} is "
                f"{figure(whole['score'])}, against "
                f"{figure(run.summary['objective']['score'])} for the subset. Both are "
                "optimistic, the subset's more so."
            )
        sets.append((f"No model: {name}", trivial["cv"]))
        return _scores(run, "Beside the baseline, on the training compounds", sets, note)
    sets = [(final, run.statistics["external"])]
    if run.n_repeats > 1:
        sets.append((f"Consensus of {run.n_repeats} repeats", run.statistics["external_consensus"]))
    if whole:
        sets.append((f"All {counted(whole['descriptors'], 'descriptor')}", whole["external"]))
    sets.append((f"No model: {name}", trivial["external"]))
    note = f"Parameters on all descriptors: {assignments(whole['parameters'])}." if whole else ""
    caption = "Consensus and baselines" if run.n_repeats > 1 else "Baselines"
    return _scores(run, f"{caption}, on the external compounds", sets, note)


def _external_sets(run: Run) -> dict[str, Json]:
    keys = [("Final model", "external"), ("Consensus", "external_consensus")][: run.n_repeats]
    return {name: run.statistics[key] for name, key in keys if key in run.statistics}


def external(run: Run) -> Table | None:
    if not (sets := _external_sets(run)):
        return None
    names = {key: heading(key) for key in HEADLINES[run.summary["task"]]}
    names |= {} if run.classes else _EXTERNAL_ONLY
    rows = [
        [name, *(cell for s in sets.values() for cell in (figure(s.get(key)), confidence(s, key)))]
        for key, name in names.items()
    ]
    if run.logarithmic:
        rows += [
            [f"{heading(key)}, in the original unit",
             *(cell for s in sets.values() for cell in (figure(s["original_unit"][key]), ""))]
            for key in run.statistics["external"]["original_unit"]
        ]  # fmt: skip
    header = ["", *(cell for name in sets for cell in (name, "95% confidence"))]
    note = (
        "Confidence intervals come from resampling the compounds: they show what another test set "
        "could change, not what another search could."
    )
    return Table("All external statistics", header, rows, note=note)


def golbraikh_tropsha(run: Run) -> Table | None:
    statistics = run.statistics.get("external", {})
    if not (met := statistics.get("golbraikh_tropsha")):
        return None
    r2, plain, primed = (statistics[key] for key in ("pearson_r2", "r0_2", "r0_2_prime"))
    known = plain is not None and primed is not None
    criteria = {
        "q2": ("q² > 0.5 (cross-validated, after selection)", [run.statistics["cv"]["q2"]]),
        "r2": ("r² > 0.6", [r2]),
        "r0_2": (
            "(r² − r₀²) / r² < 0.1, or the same with r₀′²",
            [(r2 - plain) / r2, (r2 - primed) / r2] if known and r2 else [None],
        ),
        "k": ("k or k′ from 0.85 to 1.15", [statistics["k"], statistics["k_prime"]]),
        "r0_2_difference": ("|r₀² − r₀′²| < 0.3", [abs(plain - primed) if known else None]),
    }
    rows = [
        [name, ", ".join(map(figure, values)), _MET[met[key]]]
        for key, (name, values) in criteria.items()
    ]
    rows.append(["All five", "", _MET[met["passed"]]])
    note = (
        f"r₀² is {figure(plain)} and r₀′² is {figure(primed)}. The criteria play no part in the "
        "verdict: a useful model of a hard property can fail them."
    )
    return Table("The Golbraikh-Tropsha criteria", ["", "Value", ""], rows, (0, 2), note, 5)


def per_class(run: Run) -> Table:
    rows = [
        [name, f"{s['n']:,}", figure(s["sensitivity"]), figure(s["specificity"])]
        for name, s in run.statistics[run.fairest].get("per_class", {}).items()
    ]
    caption = f"Each class: {ROW_NAMES[run.fairest].lower()}"
    return Table(caption, ["Class", "n", "Sensitivity", "Specificity"], rows)


def outliers(run: Run) -> Table:
    rows = [
        [str(own.ids[row]), ROW_NAMES[key],
         *(figure(values[row]) for values in (own.observed, own.predicted, own.residuals))]
        for key, own in reversed(run.rows.items())
        for row in np.flatnonzero(own.outlier)[np.argsort(-np.abs(own.residuals[own.outlier]))]
    ]  # fmt: skip
    note = _first(rows, MOST_NAMES, "predictions.csv")
    note += "A residual over 4 standard deviations from its set's mean residual. None was removed."
    note += " Values are on the log₁₀ scale." * run.logarithmic
    header = ["Compound", "Set", "Observed", "Predicted", "Residual"]
    return Table("Outliers", header, rows[:MOST_NAMES], (0, 1), note)


def descriptors(run: Run) -> Table:
    selected = [d for d in run.descriptors if d.selected]
    measures = {
        "importance": "Permutation importance",
        "impurity_importance": "Impurity importance",
        "standardised_coefficient": "Standardised coefficient",
    }
    keys = [key for key in measures if np.isfinite(getattr(selected[0], key))]
    if keys:  # the most important first, by whichever measure there is
        selected.sort(
            key=lambda d: -d.importance if "importance" in keys else -abs(getattr(d, keys[0]))
        )
    stand_ins = run.summary["insight"]["stand_ins"]
    columns = {"Descriptor": [d.name for d in selected]}
    if run.selects and run.n_repeats > 1:
        columns["Repeats"] = [str(d.repeats) for d in selected]
    columns |= {measures[key]: [figure(getattr(d, key)) for d in selected] for key in keys}
    most = MOST_ROWS if len(selected) <= MOST_ROWS else MOST_NAMES
    words, note = [0], _first(selected, most, "descriptors.csv")
    if stand_ins:
        words.append(len(columns))
        columns["Stand-ins (r)"] = [
            ", ".join([f"{name} ({r:.2f})" for name, r in stand_ins.get(d.name, {}).items()][:2])
            for d in selected
        ]
        note += (
            "A stand-in is outside the model and correlates with the descriptor at |r| > 0.8, so "
            "the data can hardly say which of the two matters. The two closest are shown."
        )
    rows = list(zip(*columns.values(), strict=True))[:most] if len(columns) > 1 else []
    return Table("The final model's descriptors", list(columns), rows, tuple(words), note)


def correlated_pairs(run: Run) -> Table:
    pairs = run.summary["insight"]["correlated_pairs"]
    rows = [[*pair["descriptors"], f"{pair['correlation']:.3f}"] for pair in pairs[:MOST_ASIDES]]
    note = f"The {MOST_ASIDES} strongest; summary.json has more. " * (len(pairs) > MOST_ASIDES)
    if np.isnan(run.descriptors[0].importance):
        note = "The model is too large for every pair to be examined; these are examples. "
    note += "The importance or coefficient of one of a pair means little without the other's."
    caption = "Correlated pairs within the model (|r| > 0.8)"
    return Table(caption, ["Descriptor", "Descriptor", "r"], rows, (0, 1), note)


def repeats(run: Run) -> Table:
    found = run.summary["repeats"] if run.n_repeats > 1 else []
    names = list(run.summary["parameters"])
    rows = [
        [str(r["repeat"]), f"{len(r['descriptors']):,}",
         *(str(r["parameters"][name]) for name in names), figure(r["score"])]
        for r in found[:MOST_NAMES]
    ]  # fmt: skip
    final = next((k for k, r in enumerate(found) if r["repeat"] == run.summary["chosen_repeat"]), 0)
    header = ["Repeat", "Descriptors", *names, f"Search's own {run.metric_name} (optimistic)"]
    note = _first(found, MOST_NAMES, "summary.json")
    note += f"Repeat {run.summary['chosen_repeat']} gave the final model."
    return Table("The best model of each repeat", header, rows, note=note, strong=final)


def nested(run: Run) -> Table | None:
    if not (result := run.validation.get("nested")):
        return None
    statistics, subsets = result["statistics"], result["descriptors"]
    sets = [("One model", statistics), ("Consensus", result["consensus"])][: run.n_repeats]
    note = ""
    if ends := confidence(statistics, run.headline):
        note = f"One model's {METRIC_NAMES[run.headline]} has a 95% confidence interval of {ends}."
    if run.selects:
        counts = Counter(name for subset in subsets for name in subset)
        always = [name for name, count in counts.items() if count == len(subsets)]
        note += (
            f" The folds' models have {', '.join(str(len(s)) for s in subsets)} descriptors. "
            f"In every one: {listing(always, MOST_NAMES) or 'none'}."
        )
    return _scores(run, f"Nested cross-validation, {len(subsets)} outer folds", sets, note)


def left_out(run: Run) -> Table:
    data = run.summary["data"]
    rows = [
        [counted(rows["count"], "row"), reason, listing(rows["ids"], MOST_NAMES)]
        for reason, rows in data["rows_left_out"].items()
    ]
    rows += [
        [counted(len(names), "column"), reason, listing(names, MOST_NAMES)]
        for reason, names in by_reason(data["left_out"]).items()
    ]
    note = _first(rows, MOST_NAMES, "summary.json")
    return Table("Left out", ["", "Reason", "Which"], rows[:MOST_NAMES], (0, 1, 2), note)


TABLES = (
    performance, baselines, external, golbraikh_tropsha, per_class, outliers, descriptors,
    correlated_pairs, repeats, nested, left_out,
)  # fmt: skip
