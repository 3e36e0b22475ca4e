"""Which descriptors matter, and how often the repeats chose them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from waac_cli.report import canvas
from waac_cli.report.canvas import BLUE, BOTTOM, COLUMN, GREY, ROW, TOP, Plot
from waac_cli.report.contents import Run
from waac_cli.wording import METRIC_NAMES

MOST_BARS = 20


def _bars(
    names: Sequence[str], lengths: Sequence[float], colours: Sequence[str]
) -> tuple[Figure, Axes]:
    room, high = canvas.room_for(names, 1.45), max(len(names) * ROW, 0.4)
    left = max(room + 0.14, canvas.LEFT)
    drawing = Figure((COLUMN, high + BOTTOM + TOP))
    axes = canvas.panel(drawing, left, BOTTOM, COLUMN - left - canvas.RIGHT, high)
    outlines = [
        [(0, row - 0.36), (end, row - 0.36), (end, row + 0.36), (0, row + 0.36)]
        for row, end in enumerate(lengths)
    ]
    axes.add_collection(PolyCollection(outlines, facecolors=colours, linewidths=0))
    low, top = canvas.limits([0, *lengths], 0.03)
    axes.set_xlim(low if min(lengths) < 0 else 0, top)
    canvas.name_rows(axes, names, room)
    return drawing, axes


def importance(run: Run) -> Plot | None:
    measured = [d for d in run.descriptors if np.isfinite(d.importance)]
    if not (shown := measured[:MOST_BARS]):
        return None
    drawing, axes = _bars([d.name for d in shown], [d.importance for d in shown], [BLUE])
    change = f"{'fall' if run.classes else 'rise'} in {METRIC_NAMES[run.headline]}"
    canvas.label(axes, change[0].upper() + change[1:])
    caption = (
        f"Permutation importance: the {change} when one descriptor is shuffled, on training folds "
        "that the fit left out."
    )
    if len(measured) > len(shown):
        caption += f" The first {len(shown)} of {len(measured)} are shown."
    return Plot(drawing, caption)


def frequency(run: Run) -> Plot | None:
    if run.n_repeats == 1 or not run.selects:
        return None
    used = sorted((d for d in run.descriptors if d.repeats), key=lambda d: -d.repeats)
    shown = used[:MOST_BARS]
    colours = [BLUE if d.selected else GREY for d in shown]
    drawing, axes = _bars([d.name for d in shown], [d.repeats for d in shown], colours)
    axes.set_xlim(0, run.n_repeats)
    canvas.whole_numbers(axes.xaxis)
    canvas.label(axes, f"Repeats, of {run.n_repeats}")
    kinds = {BLUE: "In the final model", GREY: "Not in it"}
    entries = [(Patch(color=colour), name) for colour, name in kinds.items() if colour in colours]
    canvas.legend(axes, entries, loc="lower right", bbox_to_anchor=(1, 1.02))
    caption = "How many of the independent repeats selected each descriptor."
    if len(used) > len(shown):
        caption += f" The first {len(shown)} of the {len(used):,} that any selected are shown."
    return Plot(drawing, caption)
