"""Which descriptors matter, and how often the repeats chose them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from waac_cli.report import canvas
from waac_cli.report.canvas import BLUE, BOTTOM, COLUMN, GREY, ROW, TOP, Plot
from waac_cli.report.contents import Descriptor, Run, capitalised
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
    canvas.label(axes, capitalised(change))
    caption = (
        f"Permutation importance: the {change} when one descriptor is shuffled, on training folds "
        "that the fit left out."
    )
    if len(measured) > len(shown):
        caption += f" The first {len(shown)} of {len(measured)} are shown."
    return Plot(drawing, caption)


def _tally(used: Sequence[Descriptor], n_repeats: int) -> tuple[Figure, Axes]:
    drawing, (axes,) = canvas.panels(high=MOST_BARS * ROW + BOTTOM + TOP)
    edges = np.arange(n_repeats + 1) + 0.5
    every = np.histogram([d.repeats for d in used], edges)[0]
    final = np.histogram([d.repeats for d in used if d.selected], edges)[0]
    for counts, colour in ((every, GREY), (final, BLUE)):
        axes.stairs(counts, edges, fill=True, color=colour)
    axes.set(xlim=(0.4, n_repeats + 0.6), ylim=(0, every.max() * 1.03))
    canvas.whole_numbers(axes.yaxis)
    axes.set_ylabel("Descriptors")
    return drawing, axes


def frequency(run: Run) -> Plot | None:
    if run.n_repeats == 1 or not run.selects:
        return None
    used = sorted((d for d in run.descriptors if d.repeats), key=lambda d: -d.repeats)
    shown, cut = used[:MOST_BARS], len(used) > MOST_BARS
    if cut and shown[-1].repeats == shown[0].repeats:  # a list of equal bars would say nothing
        shown, (drawing, axes) = used, _tally(used, run.n_repeats)
        caption = f"The {len(used):,} descriptors that any repeat selected, by how many did."
    else:
        colours = [BLUE if d.selected else GREY for d in shown]
        drawing, axes = _bars([d.name for d in shown], [d.repeats for d in shown], colours)
        axes.set_xlim(0, run.n_repeats)
        caption = "How many of the independent repeats selected each descriptor."
        caption += f" The first {MOST_BARS} of the {len(used):,} that any selected are shown." * cut
    canvas.whole_numbers(axes.xaxis)
    axes.set_xlabel(f"Repeats, of {run.n_repeats}")
    entries = [(Patch(color=BLUE), "In the final model")]
    entries += [(Patch(color=GREY), "Not in it")] * (not all(d.selected for d in shown))
    canvas.legend(axes, entries, loc="lower right", bbox_to_anchor=(1, 1.02))
    return Plot(drawing, caption)
