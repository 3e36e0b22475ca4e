"""The look of every figure, and layouts fixed in inches, which need no trial drawing."""

import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from waac_cli.report import quiet_matplotlib
from waac_cli.report.lettering import SMALL, Fonts, fitted, fonts_for, width

COLUMN, PAGE, HEIGHT = 3.5, 7.2, 3.2  # inches: a journal's column, its page, and a usual figure
LEFT, BOTTOM, RIGHT, TOP = 0.66, 0.46, 0.14, 0.3
DPI = 300
ROW = 0.135  # inches for each name in a list

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
PALETTE = (BLUE, RED, GREEN, "#cc79a7", ORANGE, "#56b4e9", "#000000")
INK, GREY, PALE = "#222222", "#9aa0a6", "#e3e5e8"
GUIDE: dict[str, Any] = {"color": INK, "linewidth": 0.7, "linestyle": (0, (4, 3))}

_STYLE = {
    "figure.dpi": DPI,
    "font.size": 8,
    "text.parse_math": False,  # a name may hold dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "legend.fontsize": SMALL,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "waac",
    "pdf.fonttype": 42,  # journals refuse Type 3
} | {
    f"{axis}tick.{key}": value
    for axis in "xy"
    for key, value in {"labelsize": SMALL, "major.size": 2.5, "major.width": 0.6}.items()
}
_drawing = threading.Lock()  # matplotlib's settings are the process's


class Plot(NamedTuple):
    figure: Figure
    caption: str


@contextmanager
def styled(texts: Iterable[str]) -> Iterator[Fonts]:
    """Build and save figures within this. `texts` is all that users wrote which they may show."""
    with _drawing, quiet_matplotlib(), ExitStack() as stack:
        fonts = fonts_for(texts)
        # Whatever the user's own style changed goes back to the default for the time being.
        defaults = {
            name: mpl.rcParamsDefault[name]
            for name in mpl.rcParamsDefault
            if name not in ("backend", "interactive")
            and mpl.rcParams[name] != mpl.rcParamsDefault[name]
        }
        settings: Any = defaults | _STYLE | {"font.family": fonts.families}
        stack.enter_context(mpl.rc_context(settings))
        stack.enter_context(np.errstate(all="ignore"))
        if fonts.missing:
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield fonts


def panel(figure: Figure, left: float, bottom: float, wide: float, high: float) -> Axes:
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, wide / across, high / up))
    for axis, inches in ((axes.xaxis, wide), (axes.yaxis, high * 1.3)):
        axis.set_major_locator(MaxNLocator(int(np.clip(inches * 2.2, 3, 6)), steps=[1, 2, 5, 10]))
    axes.yaxis.get_offset_text().set(x=-0.03, ha="right")  # a power of ten, clear of the legend
    return axes


def panels(count: int = 1, high: float = HEIGHT, left: float = LEFT) -> tuple[Figure, list[Axes]]:
    """One panel in a column's width, or several in a row across the page."""
    figure = Figure((COLUMN if count == 1 else PAGE, high))
    each = (figure.get_figwidth() - left + LEFT) / count
    size = each - LEFT - RIGHT, high - BOTTOM - TOP
    return figure, [panel(figure, k * each + left, BOTTOM, *size) for k in range(count)]


def inches_of(axes: Axes) -> np.ndarray:
    return np.array(axes.bbox.size) / DPI


def label(axes: Axes, x: str = "", y: str = "") -> None:
    wide, high = inches_of(axes)
    axes.set_xlabel(fitted(x, wide + 0.2, 8))
    axes.set_ylabel(fitted(y, high + 0.5, 8))


def legend(axes: Axes, entries: Sequence[tuple[Artist, str]], **placing: Any) -> None:
    """Above the panel, where it can hide no point."""
    above: dict[str, Any] = {
        "loc": "lower left",
        "bbox_to_anchor": (0, 1.02),
        "ncols": len(entries),
    }
    handles = [handle for handle, _ in entries]
    names = [f"\xa0{name}" for _, name in entries]  # matplotlib drops a name that starts with _
    axes.legend(
        handles, names, borderaxespad=0, borderpad=0, handlelength=1.3, handletextpad=0.2,
        columnspacing=1.0, **above | placing,
    )  # fmt: skip


def key(colour: str, marker: str) -> Artist:
    """A point for a legend, plain however faint the points themselves are."""
    return Line2D([], [], color=colour, marker=marker, ms=4, mew=0, ls="")


def whole_numbers(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def limits(values: Any, margin: float = 0.05) -> tuple[float, float]:
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    size = max(abs(low), abs(high))
    pad = margin * (high - low if high - low > 1e-9 * size else size or 1)
    return low - pad, high + pad


def dots(axes: Axes, x: Any, y: Any, colour: str, marker: str = "o", **style: Any) -> Artist:
    """Points, smaller and fainter in a crowd. Set the limits first: those beyond become crosses."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    crowd = max(len(x), 1) / 50
    style = {
        "markersize": float(np.clip(4.2 * crowd**-0.17, 1.3, 4.2)),
        "alpha": float(np.clip(0.9 * crowd**-0.13, 0.3, 0.9)),
        "markeredgewidth": 0,
        "rasterized": len(x) > 5000,
    } | style
    edge_x, edge_y = x.clip(*axes.get_xlim()), y.clip(*axes.get_ylim())
    inside = (edge_x == x) & (edge_y == y)
    if not inside.all():
        beyond = edge_x[~inside], edge_y[~inside]
        axes.plot(*beyond, "x", color=colour, markersize=4, markeredgewidth=0.9, clip_on=False,
                  zorder=3, gid="beyond")  # fmt: skip
    return axes.plot(x[inside], y[inside], marker, color=colour, **style)[0]


def beyond_note(*all_axes: Axes) -> str:
    """For a caption: what the crosses of `dots` mean, if there are any."""
    crossed = any(line.get_gid() == "beyond" for axes in all_axes for line in axes.lines)
    return " A cross on the edge is a point beyond the scale." if crossed else ""


def name_rows(axes: Axes, names: Sequence[str], inches: float) -> None:
    """A name for each of the rows 0, 1, ... from the top. Plain text is cheaper than ticks."""
    axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[])
    beside = axes.get_yaxis_transform()
    for row, name in enumerate(names):
        axes.text(
            -0.05 / inches_of(axes)[0], row, fitted(name, inches), transform=beside,
            ha="right", va="center_baseline", size=SMALL,
        )  # fmt: skip


def room_for(names: Iterable[str], most: float) -> float:
    return min(max(map(width, names), default=0), most)


def name_points(axes: Axes, points: np.ndarray, names: Sequence[str], crowd: np.ndarray) -> None:
    """Label `points` (n, 2) in order, each where it covers least of `crowd` and no other name."""
    size = inches_of(axes)
    points, crowd = (
        np.nan_to_num(axes.transLimits.transform(p)).clip(0, 1) * size for p in (points, crowd)
    )
    taken = [(x - 0.03, y - 0.03, x + 0.03, y + 0.03) for x, y in points]

    def covered(box: tuple[float, ...]) -> int:
        return np.all((crowd + 0.02 > box[:2]) & (crowd - 0.02 < box[2:]), axis=1).sum()

    for (x, y), name in zip(points, names, strict=True):
        text = fitted(name, 1.1, 6)
        wide = width(text, 6)
        corners = [(x + 0.05, 0.0), (x - 0.05 - wide, 0.0)]
        corners += [(left, up) for up in (0.1, -0.1) for left in (x - wide / 2, x, x - wide)]
        boxes = [(left, y + up - 0.05, left + wide, y + up + 0.05) for left, up in corners]
        free = [
            box
            for box in boxes
            if min(box[:2]) >= 0.02
            and np.all(box[2:] <= size + 0.05)
            and not any(_overlap(box, other) for other in taken)
        ]
        if free:
            taken.append(box := min(free, key=covered))
            axes.text(
                (box[0] + wide / 2) / size[0], (box[1] + 0.05) / size[1], text, ha="center",
                va="center", size=6, transform=axes.transAxes, zorder=5,
                bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.3},
            )  # fmt: skip


def _overlap(a: Sequence[float], b: Sequence[float]) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def name_ticks(axis: Axis, names: Sequence[str], inches: float) -> None:
    """Ticks at 0, 1, ..., thinned until their names fit."""
    pairs = [(width(a) + width(b)) / 2 for a, b in pairwise(names)]
    each = max(pairs, default=0) + 0.03 if isinstance(axis, XAxis) else ROW
    step = max(int(np.ceil(len(names) * each / inches)), 1)
    axis.set_ticks(range(0, len(names), step), names[::step])
