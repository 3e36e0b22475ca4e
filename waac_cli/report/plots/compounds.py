"""A point for each compound: predictions, residuals and the applicability domain."""

from collections.abc import Callable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from waac_cli.report import canvas
from waac_cli.report.canvas import BLUE, GREY, GUIDE, RED, Plot
from waac_cli.report.contents import Rows, Run
from waac_cli.wording import figure

MOST_NAMED, MOST_RINGED = 8, 30
_SETS = {"train": ("Training (fitted)", "o"), "external": ("External", "D")}


def _both_sets(
    axes: Axes, run: Run, place: Callable[[Rows], tuple[np.ndarray, np.ndarray]]
) -> list[tuple[Artist, str]]:
    entries: list[tuple[Artist, str]] = []
    for key, rows in run.rows.items():
        name, marker = _SETS[key]
        colour = GREY if key == "train" and "external" in run.rows else BLUE
        marker = marker if len(rows.ids) < 500 else "o"  # shapes cannot be told apart in a crowd
        canvas.dots(axes, *place(rows), colour, marker)
        entries.append((canvas.key(colour, marker), name))
    return entries


def _all(run: Run) -> Rows:
    return Rows(*map(np.concatenate, zip(*run.rows.values(), strict=True)))


def against_observed(axes: Axes, run: Run, observed: np.ndarray, estimates: np.ndarray) -> None:
    """Equal scales and the diagonal. A wild prediction does not squash the rest."""
    near = np.clip(estimates, *canvas.limits(observed, 0.5))
    scale = canvas.limits(np.concatenate([observed, near[near == estimates]]))
    axes.set(xlim=scale, ylim=scale)
    axes.yaxis.set_major_locator(axes.xaxis.get_major_locator())
    axes.plot(scale, scale, zorder=3, **GUIDE)
    canvas.label(axes, f"Observed {run.target}", f"Predicted {run.target}")


def predicted(run: Run) -> Plot | None:
    if run.classes:
        return None
    drawing, (axes,) = canvas.panels()
    every = _all(run)
    against_observed(axes, run, every.observed, every.predicted)
    canvas.legend(axes, _both_sets(axes, run, lambda rows: (rows.observed, rows.predicted)))
    caption = "Predicted against observed values. The dashed line is perfect agreement."
    if (half_width := run.summary["interval"]["half_width"]) is not None:
        ends = np.array(axes.get_xlim())
        axes.fill_between(ends, ends - half_width, ends + half_width, color=BLUE, alpha=0.08, lw=0)
        caption += f" The band is the {run.summary['interval']['level']:.0%} prediction interval."
    if "external" not in run.rows:
        caption += " The model was fitted on these compounds, so they flatter it."
    return Plot(drawing, caption + canvas.beyond_note(axes))


def residuals(run: Run) -> Plot | None:
    if run.classes:
        return None
    drawing, (axes,) = canvas.panels()
    every = _all(run)
    across = canvas.limits(every.observed)
    usual = every.residuals[np.abs(every.residuals) <= 1.5 * (across[1] - across[0])]
    axes.set(xlim=across, ylim=canvas.limits(np.append(usual, 0), 0.08))
    entries = _both_sets(axes, run, lambda rows: (rows.observed, rows.residuals))
    axes.plot(across, (0, 0), zorder=3, **GUIDE)
    caption = "Residuals (predicted − observed)."

    key = "external" if "external" in run.rows else "train"
    statistics = run.statistics[key]
    if (slope := statistics["residual_slope"]) is not None:
        line = statistics["residual_intercept"] + slope * np.array(across)
        entries.append((axes.plot(across, line, color=RED, zorder=4)[0], "Fitted line"))
        error = statistics["residual_slope_se"]
        caption += (
            f" The line, fitted to the {'external' if key == 'external' else 'training'} "
            f"compounds, has slope {figure(slope)}{f' ± {figure(error)}' if error else ''}; a "
            "negative slope shows predictions drawn towards the mean."
        )
    if len(far := np.flatnonzero(every.outlier)):
        far = far[np.argsort(-np.abs(every.residuals[far]))][:MOST_RINGED]
        x, y = every.observed[far], every.residuals[far]
        canvas.dots(axes, x, y, RED, markerfacecolor="none", markeredgewidth=0.7, markersize=5)
        points, named = np.column_stack([every.observed, every.residuals]), far[:MOST_NAMED]
        canvas.name_points(axes, points[named], every.ids[named].tolist(), points)
        count = every.outlier.sum()
        which = "Outliers" if len(far) == count else f"The largest {len(far)} of {count:,} outliers"
        caption += f" {which} are ringed, and named where there is room."
    canvas.legend(axes, entries)
    canvas.label(axes, f"Observed {run.target}", "Residual")
    return Plot(drawing, caption + canvas.beyond_note(axes))


def domain(run: Run) -> Plot:
    drawing, (axes,) = canvas.panels()
    every, limit, kind = _all(run), run.summary["domain"]["limit"], run.summary["domain"]["kind"]

    def height(rows: Rows) -> np.ndarray:
        if run.classes:
            return rows.outputs[np.arange(len(rows.ids)), rows.observed.astype(int)]
        return rows.residuals / (run.statistics["cv"]["rmse"] or 1)

    reach = 4 * limit or np.inf
    across = canvas.limits(np.append(every.distance[every.distance <= reach], [0, 1.1 * limit]))
    heights = height(every)
    if run.classes:
        up, name = (-0.04, 1.04), "Probability of the observed class"
    else:
        up = canvas.limits(np.append(heights[np.abs(heights) < 10], [-3.3, 3.3]))
        name = "Residual / cross-validated RMSE"
        axes.plot([*across, np.nan, *across], [3, 3, np.nan, -3, -3], ":", color=canvas.INK, lw=0.6)
    axes.set(xlim=across, ylim=up)
    entries = _both_sets(axes, run, lambda rows: (rows.distance, height(rows)))
    entries.append((axes.plot((limit, limit), up, color=RED, zorder=4)[0], "Limit"))
    canvas.legend(axes, entries)
    canvas.label(axes, kind.capitalize(), name)
    caption = (
        f"The applicability domain{' (Williams plot)' * (kind == 'leverage' and not run.classes)}. "
        f"Compounds to the right of the limit, {figure(limit)}, are outside it."
    )
    caption += "" if run.classes else " The dotted lines are at ±3."
    return Plot(drawing, caption + canvas.beyond_note(axes))
