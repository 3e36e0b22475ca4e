"""A classifier's confusion matrix and ROC curves."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from waac_cli.report import canvas
from waac_cli.report.canvas import COLUMN, INK, PAGE, PALETTE, Plot
from waac_cli.report.contents import ROW_NAMES, Json, Run
from waac_cli.report.lettering import SMALL, fitted, width
from waac_cli.validation.metrics import ratio
from waac_cli.wording import counted, figure

MOST_IN_A_COLUMN = 10  # classes in a confusion matrix
MOST_COUNTED = 30
MOST_CURVES_NAMED = 6
SHADING = "The shade is the share of the observed class."


def confusion_matrix(statistics: Json, title: str) -> Figure:
    counts, names = np.array(statistics["confusion_matrix"]), list(map(str, statistics["classes"]))
    wide = COLUMN if len(names) <= MOST_IN_A_COLUMN else PAGE
    room = canvas.room_for(names, wide / 3.5)
    left = max(room + 0.36, canvas.LEFT)
    side = min(wide - left - canvas.RIGHT, 2.6 if wide == COLUMN else 5.5)
    cell = side / len(names)
    upright = room > cell - 0.04
    bottom = room + 0.36 if upright else canvas.BOTTOM
    drawing = Figure((wide, bottom + side + canvas.TOP))
    axes = canvas.panel(drawing, left, bottom, side, side)
    shares = np.nan_to_num(ratio(counts, counts.sum(axis=1, keepdims=True)))
    edges = np.arange(len(names) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    step = int(np.ceil(0.11 / cell))
    ticks, shown = range(0, len(names), step), [fitted(name, room) for name in names[::step]]
    axes.set_xticks(ticks, shown, rotation=90 * upright)
    axes.set_yticks(ticks, shown)
    axes.tick_params(length=0)
    axes.set_title(title, loc="left")
    canvas.label(axes, "Predicted class", "Observed class")
    if len(names) <= MOST_COUNTED:
        size = min(9, SMALL * 0.85 * cell / width(str(counts.max())))
        for row, column in np.argwhere((counts > 0) | (len(names) <= MOST_CURVES_NAMED)):
            axes.text(
                column, row, str(counts[row, column]), ha="center", va="center", size=size,
                color="white" if shares[row, column] > 0.55 else INK,
            )  # fmt: skip
    return drawing


def confusion(run: Run) -> Plot | None:
    if not run.classes:
        return None
    statistics = run.statistics[run.fairest]
    rows = f"{ROW_NAMES[run.fairest].lower()}, {counted(statistics['n'], 'compound')}"
    drawing = confusion_matrix(statistics, ROW_NAMES[run.fairest])
    return Plot(drawing, f"The confusion matrix: {rows}. {SHADING}")


def roc_curve(members: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates. Tied outputs make one diagonal step."""
    order = np.argsort(-outputs)
    ends = np.append(np.flatnonzero(np.diff(outputs[order])), len(order) - 1)
    found = np.append(0, np.cumsum(members[order])[ends])
    false = np.append(0, ends + 1) - found
    return false / false[-1], found / found[-1]


def roc(run: Run) -> Plot | None:
    if not run.classes:
        return None
    key = "external" if "external" in run.rows else "train"
    rows, binary = run.rows[key], len(run.classes) == 2
    present = np.unique(rows.observed).astype(int).tolist()
    if len(present) < 2:
        return None
    drawing, (axes,) = canvas.panels()
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.plot((0, 1), (0, 1), "--", color=canvas.GREY, linewidth=0.7)
    named = len(present) <= MOST_CURVES_NAMED
    entries: list[tuple[Artist, str]] = []
    for position, code in enumerate(present[1:] if binary else present):
        false, true = roc_curve(rows.observed == code, rows.outputs[:, code])
        if named:
            dashes = ("-", "--", "-.")[position % 3]
            (line,) = axes.plot(false, true, color=PALETTE[position], linestyle=dashes)
            area = np.trapezoid(true, false)
            entries.append((line, f"{fitted(run.classes[code], 0.8)} ({area:.3f})"))
        else:
            axes.plot(false, true, color=canvas.BLUE, alpha=0.35, linewidth=0.8)
    if named:
        canvas.legend(
            axes, entries, loc="lower right", bbox_to_anchor=(1, 0.03), ncols=1,
            title="Class (AUC)", title_fontsize=SMALL,
        )  # fmt: skip
    canvas.label(axes, "1 − specificity", "Sensitivity")
    axes.set_title(ROW_NAMES[key], loc="left")
    caption = (
        "The ROC curve. The area under it is"
        if binary
        else "The ROC curve of each class against the rest. The mean area under them is"
    ) + f" {figure(run.statistics[key]['roc_auc'])}; the dashed diagonal is guessing."
    if key == "train":
        caption += " The model was fitted on these compounds, so they flatter it."
    return Plot(drawing, caption)
