"""Several runs in one figure: convergence, external statistics and shared descriptors."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from waac_cli.errors import InputError
from waac_cli.report import canvas, pictures
from waac_cli.report.canvas import PAGE, PALE, PALETTE, ROW
from waac_cli.report.contents import Run
from waac_cli.report.lettering import SMALL, fitted
from waac_cli.report.plots import scores
from waac_cli.report.plots.search import steps
from waac_cli.report.tables import heading
from waac_cli.store.folder import RunFolder
from waac_cli.wording import counted, figure

MOST_DESCRIPTORS = 40
MARKERS = "osD^v"


class Entrant(NamedTuple):
    run: Run
    number: int
    name: str

    @property
    def colour(self) -> str:
        return PALETTE[self.number % len(PALETTE)]

    @property
    def marker(self) -> str:
        return MARKERS[self.number % len(MARKERS)]

    @property
    def dashes(self) -> str:
        return ("-", "--", ":")[self.number // len(PALETTE) % 3]


def draw_comparison(folders: list[RunFolder], output: Path) -> None:
    """The format follows the suffix: .png, .svg or .pdf."""
    kind = output.suffix.lower().removeprefix(".")
    if kind not in pictures.MEDIA_TYPES:
        raise InputError(f"{output}: the figure's name must end in .png, .svg or .pdf.")
    names = _short_names([folder.path.resolve() for folder in folders])
    entrants = [Entrant(Run(f), k, names[k]) for k, f in enumerate(folders)]
    texts = names + [t for e in entrants for t in (e.run.target, *e.run.summary["descriptors"])]
    with canvas.styled(texts):
        pictures.save(output, pictures.encoded(_figure(entrants), kind))


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The fewest trailing parts that tell the folders apart."""
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return [str(Path(*path.parts[-depth:])) for path in paths]


def _figure(entrants: list[Entrant]) -> Figure:
    groups: dict[tuple[str, str], list[Entrant]] = {}  # only like scores share an axis
    for entrant in entrants:
        groups.setdefault((entrant.run.target, entrant.run.metric_name), []).append(entrant)
    # Ties are dealt from each run's most important down, so that no large model fills the list.
    ranked = [[d.name for d in e.run.descriptors if d.selected] for e in entrants]
    counts = Counter(name for rank in zip_longest(*ranked) for name in rank if name is not None)
    shown = [name for name, _ in counts.most_common(MOST_DESCRIPTORS)]
    heights = [max(1.9, 2.2 * ROW * len(group)) for group in groups.values()]
    foot, matrix = canvas.room_for(shown, 1.2) + 0.18, 1.4 * ROW * len(entrants)
    top = foot + matrix + 0.35 + sum(high + 0.85 for high in heights)
    drawing = Figure((PAGE, top))
    room = canvas.room_for((entrant.name for entrant in entrants), 1.6)
    for group, high in zip(groups.values(), heights, strict=True):
        top -= high + 0.85
        _convergence(canvas.panel(drawing, scores.LEFT, top + 0.56, 2.84, high), group)
        start = 3.9 + room
        _external(canvas.panel(drawing, start, top + 0.56, PAGE - start - 0.2, high), group, room)
    start = max(room + 0.18, scores.LEFT)
    wide = min(PAGE - start - 0.2, 0.3 * len(shown))
    axes = canvas.panel(drawing, start, foot, wide, matrix)
    _descriptors(axes, entrants, shown, room)
    shared = sum(count == len(entrants) for count in counts.values())
    title = f"{counted(shared, 'descriptor')} in every model, {len(counts):,} in any"
    axes.set_title(
        title + f" (the {len(shown)} commonest shown)" * (len(counts) > len(shown)), loc="left"
    )
    return drawing


def _convergence(axes: Axes, group: list[Entrant]) -> None:
    levels = []
    for entrant in group:
        run, history = entrant.run, entrant.run.history
        repeat, best = history["repeat"], history["best_objective"].copy()
        better = np.fmax if run.metric.higher_is_better else np.fmin
        for part in np.split(best, np.flatnonzero(np.diff(repeat)) + 1):
            better.accumulate(part, out=part)  # the best of any phase so far
        levels.append(scores.sane(run, best))
        final = repeat == run.summary["chosen_repeat"]
        style: dict[str, Any] = {
            "color": entrant.colour,
            "linestyle": entrant.dashes,
            "drawstyle": "steps-post",
        }
        x, y = history["candidates"][final], best[final]
        axes.plot(*steps(history["candidates"], best, repeat), lw=0.5, alpha=0.4, **style)
        axes.plot(x, y, lw=1.4, zorder=3, marker=entrant.marker, ms=4, markevery=[-1], **style)
    counts = np.concatenate([entrant.run.history["candidates"] for entrant in group])
    if counts.max() > 100 * counts.min():
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlim(counts.min() / 1.2, counts.max() * 1.3)
    else:
        axes.set_xlim(0, counts.max() * 1.04)
        canvas.whole_numbers(axes.xaxis)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))
    axes.set_ylim(canvas.limits(np.concatenate(levels)))
    canvas.label(axes, "Candidates scored in a repeat")
    labels = [scores.objective_label(entrant.run, penalised=True) for entrant in group]
    scores.label_objective(axes, max(labels, key=len))
    axes.set_title(f"{fitted(group[0].run.target, 1.2, 8)}: best so far in each repeat", loc="left")


def _external(axes: Axes, group: list[Entrant], room: float) -> None:
    key, ends = group[0].run.headline, []
    for row, entrant in enumerate(group):
        statistics = entrant.run.statistics.get("external", {})
        if (score := statistics.get(key)) is None:
            axes.text(
                0.5, row, "no external rows", transform=axes.get_yaxis_transform(), size=SMALL,
                ha="center", va="center_baseline", color=entrant.colour,
            )  # fmt: skip
            continue
        interval = statistics["confidence_95"].get(key) or [score, score]
        axes.plot(interval, (row, row), color=entrant.colour, linestyle=entrant.dashes)
        axes.plot(score, row, entrant.marker, color=entrant.colour, ms=5)
        axes.annotate(
            f"{figure(score)} (n = {statistics['n']:,})", (score, row), (0, 5),
            textcoords="offset points", ha="center", size=6,
        )  # fmt: skip
        ends += [score, *interval]
    axes.set_xlim(canvas.limits(ends, 0.3))
    if not ends:
        axes.set_xticks([])
    canvas.name_rows(axes, [entrant.name for entrant in group], room)
    judged = [rows for e in group if (rows := e.run.rows.get("external")) is not None]
    differ = len({(*rows.ids.tolist(), rows.observed.tobytes()) for rows in judged}) > 1
    axes.set_xlabel(heading(key) + "\n(on different compounds)" * differ)
    axes.set_title("External, with 95% confidence", loc="right")


def _descriptors(axes: Axes, entrants: list[Entrant], shown: list[str], room: float) -> None:
    columns = np.arange(len(shown))
    for row, entrant in enumerate(entrants):
        held = np.isin(shown, entrant.run.summary["descriptors"])
        axes.plot(columns[~held], np.full((~held).sum(), row), "o", color=PALE, ms=2.5)
        axes.plot(
            columns[held], np.full(held.sum(), row), entrant.marker, color=entrant.colour, ms=5
        )
    axes.set_xlim(-0.6, len(shown) - 0.4)
    axes.set_xticks(columns, [fitted(name, 1.2) for name in shown], rotation=90)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    canvas.name_rows(axes, [entrant.name for entrant in entrants], room)
