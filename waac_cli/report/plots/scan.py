"""The objective over the parameter grid, for the chosen subset and for all descriptors."""

from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from waac_cli.report import canvas
from waac_cli.report.canvas import BLUE, INK, PAGE, RED, Plot
from waac_cli.report.contents import Run
from waac_cli.report.plots import scores
from waac_cli.wording import counted

MOST_MAPS = 4  # in a row
SHADED_SHARE = 0.9  # the colours span the better scores, where the differences matter


class Grid(NamedTuple):
    name: str
    values: dict[str, np.ndarray]  # of each parameter, by their names
    scores: np.ndarray
    chosen: np.ndarray  # true at the final model's point


def _grids(run: Run) -> list[Grid]:
    table, summary = run.table("scan.csv"), run.summary
    values = {
        name: np.array([scores.value_name(cell) for cell in cells])
        for name, cells in table.items()
        if name not in ("descriptors", "score")
    }
    at_choice = np.all(
        [values[name] == scores.value_name(summary["parameters"][name]) for name in values], axis=0
    )
    names = {"selected": f"{len(summary['descriptors']):,} selected"} if run.selects else {}
    names["all"] = f"All {counted(summary['pool'], 'descriptor')}"
    grids: list[Grid] = []
    for key, name in names.items():
        rows = np.array(table["descriptors"]) == key
        own = {parameter: column[rows] for parameter, column in values.items()}
        grids.append(Grid(name, own, table.numbers("score")[rows], at_choice[rows] & (not grids)))
    return grids


def scan(run: Run) -> Plot | None:
    if not (run.folder / "scan.csv").is_file():
        return None
    grids = _grids(run)
    sizes = {name: max(len(set(g.values[name])) for g in grids) for name in grids[0].values}
    ranked = sorted(sizes, key=lambda name: -sizes[name])
    varying = [name for name in ranked if sizes[name] > 1]
    drawing, note = (
        _maps(run, grids, varying) if len(varying) > 1 else _lines(run, grids, ranked[0])
    )
    subsets = ", for the selected descriptors and for all of them" if run.selects else ""
    caption = f"The objective over the whole parameter grid{subsets}."
    if run.selects:
        caption += " The subset was selected on this very score, which favours it."
    return Plot(drawing, caption + note)


def _ring(axes: Axes, x: np.ndarray, y: np.ndarray, fill: str = "none") -> Artist:
    return axes.plot(x, y, "o", mfc=fill, mec=INK, mew=0.9, ms=7 if fill == "none" else 4.5)[0]


def _lines(run: Run, grids: list[Grid], name: str) -> tuple[Figure, str]:
    drawing, (axes,) = canvas.panels(left=scores.LEFT)
    values = scores.in_order(np.concatenate([grid.values[name] for grid in grids]))
    places = scores.value_axis(axes, name, values, spaced=name != "components")
    scale = canvas.limits(scores.sane(run, np.concatenate([grid.scores for grid in grids])))
    axes.set_ylim(scale)
    entries: list[tuple[Artist, str]] = []
    for grid, colour, marker in zip(grids, (BLUE, RED), "os", strict=False):
        x = np.array([places[value] for value in grid.values[name]])
        order = np.argsort(x)
        if not any(value[0].isalpha() for value in values):
            axes.plot(x[order], grid.scores[order].clip(*scale), color=colour, lw=0.9)
        size = 3.5 if len(x) < 30 else 2
        canvas.dots(axes, x, grid.scores, colour, marker, markersize=size)
        entries.append((canvas.key(colour, marker), grid.name))
        _ring(axes, x[grid.chosen], grid.scores[grid.chosen])
    scores.label_objective(axes, scores.objective_label(run))
    canvas.legend(axes, entries)
    ring = " The ring is the final model." * bool(grids[0].chosen.any())
    return drawing, ring + canvas.beyond_note(axes)


def _slices(run: Run, grid: Grid, others: list[str]) -> tuple[list[tuple[str, np.ndarray]], bool]:
    """A title and rows for each map, around the final model's; and whether any are left out."""
    titles = np.array(
        [
            ", ".join(f"{name} {grid.values[name][row]}" for name in others)
            for row in range(len(grid.scores))
        ]
    )
    distinct = list(dict.fromkeys(titles.tolist()))
    own = ", ".join(f"{n} {scores.value_name(run.summary['parameters'][n])}" for n in others)
    middle = distinct.index(own) if own in distinct else 0
    first = max(min(middle - MOST_MAPS // 2, len(distinct) - MOST_MAPS), 0)
    shown = distinct[first : first + MOST_MAPS]
    return [(title, titles == title) for title in shown], len(shown) < len(distinct)


def _colours(run: Run, grids: list[Grid]) -> ScalarMappable:
    """Brighter is better, whichever way the metric runs."""
    usual = scores.sane(run, np.concatenate([grid.scores for grid in grids]))
    higher = run.metric.higher_is_better
    shares = (1 - SHADED_SHARE, 1) if higher else (0, SHADED_SHARE)
    scale = canvas.limits(np.quantile(usual, shares) if len(usual) else usual, 0.001)
    return ScalarMappable(Normalize(*scale), mpl.colormaps["viridis" if higher else "viridis_r"])


def _maps(run: Run, grids: list[Grid], varying: list[str]) -> tuple[Figure, str]:
    across, up, *others = varying
    if any(value[0].isalpha() for value in grids[0].values[across]):
        across, up = up, across  # words read best as rows
    sliced = [_slices(run, grid, others) for grid in grids]
    n_rows = len(grids) if others else 1
    n_columns = max(len(parts) for parts, _ in sliced) if others else len(grids)
    left = canvas.room_for((v for grid in grids for v in grid.values[up]), 1.2) + 0.4
    gap = 0.12 if others else left
    wide = (PAGE - left - 1.1 + gap) / n_columns - gap
    high = min(wide, 2.3)
    storey = high + 0.85
    drawing, colours = Figure((PAGE, n_rows * storey)), _colours(run, grids)
    for number, (grid, (parts, _)) in enumerate(zip(grids, sliced, strict=True)):
        xs, ys = (scores.in_order(grid.values[name]) for name in (across, up))
        x, y = (
            np.array([order.index(value) for value in grid.values[name]])
            for name, order in ((across, xs), (up, ys))
        )
        bottom = (n_rows - 1 - number if others else 0) * storey + canvas.BOTTOM
        for place, (title, rows) in enumerate(parts):
            start = left + (place if others else number) * (wide + gap)
            axes = canvas.panel(drawing, start, bottom, wide, high)
            cells = np.full((len(ys), len(xs)), np.nan)
            cells[y[rows], x[rows]] = grid.scores[rows]
            edges = np.arange(len(xs) + 1) - 0.5, np.arange(len(ys) + 1) - 0.5
            low, top = colours.get_clim()
            axes.pcolormesh(*edges, cells, vmin=low, vmax=top, cmap=colours.cmap)
            _ring(axes, x[rows & grid.chosen], y[rows & grid.chosen], "white")
            canvas.name_ticks(axes.xaxis, xs, wide)
            canvas.name_ticks(axes.yaxis, [] if place else ys, high)
            canvas.label(axes, across, "" if place else up)
            axes.set_title(title, size=7, pad=3)
            if not place:
                above = bottom + high + (0.22 if others else 0.07)
                drawing.text(start / PAGE, above / drawing.get_figheight(), grid.name)
    bar = canvas.panel(drawing, PAGE - 0.95, canvas.BOTTOM, 0.12, n_rows * storey - 0.85)
    drawing.colorbar(colours, bar, extend="min" if run.metric.higher_is_better else "max")
    scores.label_objective(bar, scores.objective_label(run))
    note = (
        " Brighter is better; the worst scores share the darkest shade, and blank cells have none."
    )
    note += " The dot is the final model." * bool(grids[0].chosen.any())
    if any(cut for _, cut in sliced):
        note += f" Only the values of {', '.join(others)} nearest its own are shown."
    return drawing, note
