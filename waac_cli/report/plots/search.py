"""How the search went: convergence, and the parameters that the repeats chose."""

import numpy as np
from matplotlib.artist import Artist

from waac_cli.report import canvas
from waac_cli.report.canvas import BLUE, GREY, INK, PALE, Plot
from waac_cli.report.contents import Run
from waac_cli.report.plots import scores

MOST_PHASES_MARKED = 30


def steps(x: np.ndarray, y: np.ndarray, *parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One stepped line, broken wherever any of `parts` changes, without its idle points."""
    starts = np.ones(len(x), bool)
    starts[1:] = np.any([np.diff(part) != 0 for part in parts], axis=0)
    kept = starts | np.roll(starts, -1) | (y != np.roll(y, 1))
    breaks = np.flatnonzero(starts[kept])[1:]
    return np.insert(x[kept], breaks, np.nan), np.insert(y[kept], breaks, np.nan)


def convergence(run: Run) -> Plot | None:
    if not run.selects:
        return None
    drawing, (left, right) = canvas.panels(2, 2.7, scores.LEFT)
    history = run.history
    iteration, repeat, phase = history["iteration"], history["repeat"], history["phase"]
    final = repeat == run.summary["chosen_repeat"]
    changes = iteration[final][1:][np.diff(phase[final]) != 0] - 0.5
    # A phase of one iteration has no line to show it.
    marker = "." if np.count_nonzero(final) <= 2 * (len(changes) + 1) else ""
    entries: list[tuple[Artist, str]] = []
    for axes, column in ((left, "best_objective"), (right, "descriptors")):
        for rows, colour, thickness, name in (
            (~final, GREY, 0.6, "Other repeats"),
            (
                final,
                BLUE,
                1.4,
                "Final model's repeat" if run.n_repeats > 1 else "Best of the phase",
            ),
        ):
            if rows.any():
                points = steps(iteration[rows], history[column][rows], repeat[rows], phase[rows])
                (line,) = axes.plot(
                    *points, color=colour, lw=thickness, drawstyle="steps-post", marker=marker
                )
                entries = [(line, name), *entries] if axes is left else entries
        if 0 < len(changes) <= MOST_PHASES_MARKED:
            axes.vlines(changes, 0, 1, PALE, lw=0.7, zorder=0, transform=axes.get_xaxis_transform())
        axes.set_xlim(canvas.limits([0, iteration.max()], 0.02))
        canvas.whole_numbers(axes.xaxis)
        canvas.label(axes, "Iteration", "Descriptors in the best model" if axes is right else "")
    left.set_ylim(canvas.limits(scores.sane(run, history["best_objective"])))
    scores.label_objective(left, scores.objective_label(run, penalised=True))
    canvas.legend(left, entries)

    sizes, pool = history["descriptors"], history["pool_size"][final]
    caption = "Convergence: the best objective so far in each phase, and the size of that model."
    if np.ptp(pool) and pool.max() <= 3 * sizes.max():  # a far larger pool would flatten the rest
        (line,) = right.plot(iteration[final], pool, ":", color=INK, lw=0.9, drawstyle="steps-post")
        canvas.legend(right, [(line, "Pool, in the final model's repeat")])
        sizes = np.append(sizes, pool)
    right.set_ylim(0, max(sizes.max(), 1) * 1.08)
    canvas.whole_numbers(right.yaxis)
    if len(changes) and np.ptp(pool):
        caption += (
            " Each phase starts afresh, so its curve does too. The pool went from "
            f"{pool[0]:,.0f} descriptors to {pool[-1]:,.0f}."
        )
    if "withheld" in run.statistics and run.n_repeats > 1:
        caption += " Each repeat saw different rows, so their levels do not compare."
    return Plot(drawing, caption)


def parameters(run: Run) -> Plot | None:
    repeats, grids = run.summary["repeats"], {}
    for name, grid in run.settings["model"]["grid"].items():
        found = [repeat["parameters"][name] for repeat in repeats if name in repeat["parameters"]]
        worded = any(isinstance(value, str) for value in found)
        # A word that stands for numbers, such as auto, is not itself a value.
        offered = [value for value in grid if worded or not isinstance(value, str)]
        if found and (len(grid) > 1 or len(set(found)) > 1):
            grids[name] = scores.in_order(offered + found), len(offered) == len(grid)
    if not grids:
        return None
    drawing, all_axes = canvas.panels(len(grids), 2.6, scores.LEFT)
    score = np.array([repeat["score"] for repeat in repeats])
    final = np.array([repeat["repeat"] == run.summary["chosen_repeat"] for repeat in repeats])
    for axes, (name, (values, spaced)) in zip(all_axes, grids.items(), strict=True):
        places = scores.value_axis(axes, name, values, spaced)
        x = np.array([places[scores.value_name(r["parameters"][name])] for r in repeats])
        axes.set_ylim(canvas.limits(scores.sane(run, score), 0.1))
        others = canvas.dots(axes, x[~final], score[~final], GREY, markersize=5)
        chosen = canvas.dots(axes, x[final], score[final], BLUE, "D", markersize=6, alpha=1)
        if axes is all_axes[0]:
            scores.label_objective(axes, scores.objective_label(run))
            canvas.legend(
                axes, [(chosen, "Final model"), (others, "Other repeats")][: len(repeats)]
            )
    caption = "The parameter values of each repeat's best model, against its objective."
    return Plot(drawing, caption + canvas.beyond_note(*all_axes))
