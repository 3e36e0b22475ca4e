"""Numbers and names as the terminal and the report show them."""

from collections.abc import Mapping
from typing import Any

# The statistics that stand for a model wherever several are shown.
HEADLINES = {
    "regression": ("rmse", "mae", "r2", "bias", "residual_slope"),
    "classification": ("accuracy", "balanced_accuracy", "mcc", "roc_auc"),
}
METRIC_NAMES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "bias": "bias",
    "residual_slope": "residual slope",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "mcc": "MCC",
    "roc_auc": "ROC AUC",
}


def figure(value: float | None) -> str:
    """About four significant digits; fewer for a number near zero."""
    if value is None:
        return "-"
    size = abs(value)
    if 1e-12 < size < 0.01 or size >= 1e9:
        return f"{value:.2g}"
    return f"{value:z.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"


def statistic(name: str, value: float | None) -> str:
    """A statistic without a unit is never so small that more decimals would matter."""
    unitless = name in METRIC_NAMES and name not in ("rmse", "mae", "bias")
    return f"{value:z.3f}" if unitless and value is not None and abs(value) < 1 else figure(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def by_reason(left_out: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns that were left out, under reasons without their particulars."""
    names: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        if (twin := reason.removeprefix("duplicate of ")) != reason:
            name, reason = f"{name} (= {twin})", "duplicate"
        names.setdefault("id" if reason == "an id" else reason.split(" (")[0], []).append(name)
    return names


def assignments(parameters: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in parameters.items())


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.2g} GB" if size < 1e10 else f"{size / 1e9:,.0f} GB"
