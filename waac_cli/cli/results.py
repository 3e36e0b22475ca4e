"""Results as tables in the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from waac_cli.cli.terminal import show, show_table
from waac_cli.errors import listing
from waac_cli.wording import (
    HEADLINES,
    METRIC_NAMES,
    assignments,
    counted,
    duration,
    figure,
    statistic,
)

Json = Mapping[str, Any]

COLUMNS = HEADLINES | {"regression": (*HEADLINES["regression"], "predicted_sd")}
MOST_NAMES = 120


def show_statistics(task: str, title: str, rows: Sequence[tuple[str, Json | None]]) -> None:
    names = METRIC_NAMES | {"predicted_sd": "SD of predictions"}
    show_table(
        [title, "n", *(names[key] for key in COLUMNS[task])],
        [
            [label, s["n"], *(statistic(key, s[key]) for key in COLUMNS[task])]
            for label, s in rows
            if s
        ],
    )
    if scale := next((s["scale"] for _, s in rows if s and "scale" in s), None):
        show(f"These statistics are on the {scale} scale.")


def show_model(summary: Json) -> None:
    objective, descriptors = summary["objective"], summary["descriptors"]
    show(
        f"{summary['model']} model of {summary['target']} ({assignments(summary['parameters'])}) "
        f"with {len(descriptors):,} of {counted(summary['pool'], 'descriptor')}:"
    )
    show(f"  {listing(descriptors, MOST_NAMES)}")
    show(
        f"Objective: {METRIC_NAMES[objective['metric']]} {figure(objective['score'])} "
        "(the search's own score, and so optimistic)"
    )


def show_external_details(external: Json) -> None:
    metric = "rmse" if "rmse" in external else "accuracy"
    name, inside, outside = METRIC_NAMES[metric], external["in_domain"], external["out_of_domain"]
    if interval := external["confidence_95"][metric]:
        low, high = map(figure, interval)
        show(f"External {name}: {figure(external[metric])} (95% confidence {low} to {high})")
    line = f"In the domain: {counted(inside['n'], 'compound')}, {name} {figure(inside[metric])}"
    show(
        line
        + (f"; outside: {outside['n']:,}, {name} {figure(outside[metric])}" if outside["n"] else "")
    )
    if external.get("residual_slope_se") is not None:
        outliers = listing(external["outliers"]) or "none"
        slope, error = figure(external["residual_slope"]), figure(external["residual_slope_se"])
        show(f"Residual slope: {slope} ± {error}. Outliers: {outliers}")
    if "interval_coverage" in external:
        show(f"The prediction intervals cover {external['interval_coverage']:.1%} of them.")


def show_summary(summary: Json) -> None:
    for warning in summary["warnings"]:
        show(f"Warning: {warning}")
    show_model(summary)
    statistics, baselines = summary["statistics"], summary["baselines"]
    rows = [
        ("training (fitted)", statistics["train"]),
        ("cross-validated (after selection)", statistics["cv"]),
        ("out of bag (after selection)", statistics.get("out_of_bag")),
        ("withheld from the repeats", statistics.get("withheld")),
        ("external", statistics.get("external")),
    ]
    if len(summary["repeats"]) > 1:
        rows.append(
            (
                f"external, consensus of {len(summary['repeats'])}",
                statistics.get("external_consensus"),
            )
        )
    rows += [
        (f"external, baseline: {k.replace('_', ' ')}", b.get("external"))
        for k, b in baselines.items()
    ]
    show()
    show_statistics(summary["task"], "rows", rows)
    show()
    if "external" in statistics:
        show_external_details(statistics["external"])
    if (interval := summary["interval"])["half_width"] is not None:
        show(f"{interval['level']:.0%} prediction interval: ± {figure(interval['half_width'])}")
    elif interval["why_none"]:
        show(f"No prediction interval: {interval['why_none']}.")
    for note in summary["notes"]:
        show(f"Note: {note}")
    search = summary["search"]
    show(f"Searched {counted(search['candidates'], 'candidate')} in {duration(search['seconds'])}.")
    show()
    show(summary["verdict"]["text"])
