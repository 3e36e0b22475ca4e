"""Axes for the objective, and for parameter values."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from waac_cli.report import canvas
from waac_cli.report.contents import Run, capitalised

MOST_EVENLY_SPACED = 12
LEFT = 0.8  # inches: the margin for a label of two lines


def objective_label(run: Run, penalised: bool = False) -> str:
    penalty = penalised and run.settings["objective"]["size_penalty"] > 0
    name = f"Penalised {run.metric_name}" if penalty else capitalised(run.metric_name)
    return f"{name}\n(search's own, optimistic)"


def label_objective(axes: Axes, text: str) -> None:
    axes.set_ylabel(text, size=7, labelpad=2.5, linespacing=1.1)


def sane(run: Run, scores: np.ndarray) -> np.ndarray:
    """The scores that set a scale: an unstable fit can be worse than guessing by any factor."""
    scores = scores[np.isfinite(scores)]
    if run.classes or not len(scores):
        return scores
    if run.metric.higher_is_better:
        return scores[scores >= min(-0.5, scores.max() - 1)]
    guessing = run.trivial_baseline[1]["cv"][run.summary["objective"]["metric"]]
    return scores[scores <= max(1.25 * guessing, 2 * scores.min())]


def value_name(value: Any) -> str:
    """The same text for a value, whether it comes from JSON or from CSV."""
    try:
        return f"{float(value):.6g}"
    except ValueError:
        return str(value)


def in_order(values: Iterable[Any]) -> list[str]:
    """Distinct values by name: numbers in order, then words."""
    names = dict.fromkeys(map(value_name, values))
    return sorted(names, key=lambda name: np.inf if name[0].isalpha() else float(name))


def value_axis(axes: Axes, name: str, values: Sequence[str], spaced: bool) -> dict[str, float]:
    """Lay a parameter along x, and say where each value lies. `spaced` asks for even steps."""
    canvas.label(axes, name)
    if (spaced and len(values) <= MOST_EVENLY_SPACED) or any(v[0].isalpha() for v in values):
        wide = canvas.inches_of(axes)[0]

        if all(value[0].isalpha() for value in values):  # no word can be read from its neighbours
            axes.set_xticks(range(len(values)), [v.replace("_", "\n") for v in values], size=6)
            axes.xaxis.labelpad = 1  # the names take two lines
        else:
            canvas.name_ticks(axes.xaxis, values, wide)
        axes.set_xlim(-0.5, len(values) - 0.5)
        return {value: float(place) for place, value in enumerate(values)}
    places = {value: float(value) for value in values}
    axes.set_xlim(canvas.limits(list(places.values())))
    if all(place.is_integer() for place in places.values()):
        canvas.whole_numbers(axes.xaxis)
    return places
