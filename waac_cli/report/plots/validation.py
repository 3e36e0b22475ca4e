"""y-randomisation and nested cross-validation."""

import numpy as np

from waac_cli.report import canvas
from waac_cli.report.canvas import BLUE, GREY, Plot
from waac_cli.report.contents import Run
from waac_cli.report.plots import classes, compounds, scores
from waac_cli.wording import counted


def randomisation(run: Run) -> Plot | None:
    if not (result := run.validation.get("randomisation")):
        return None
    drawing, (axes,) = canvas.panels()
    shuffled, real = np.array(result["shuffled_scores"], float), result["score"]
    scale = canvas.limits(np.append(scores.sane(run, shuffled), real), 0.08)
    counts, edges = np.histogram(shuffled.clip(*scale), 24, scale)
    bars = axes.stairs(counts, edges, fill=True, color=GREY)
    axes.set(xlim=scale, ylim=(0, counts.max() * 1.1))
    line = axes.axvline(real, color=BLUE, linewidth=1.6)
    canvas.whole_numbers(axes.yaxis)
    canvas.label(axes, y="Searches")
    axes.set_xlabel(scores.objective_label(run).replace("\n", " "), size=7)
    canvas.legend(axes, [(line, "Real target"), (bars, "Shuffled targets")])
    return Plot(
        drawing,
        f"y-randomisation: the objective that the whole search reached on the real target and on "
        f"{counted(len(shuffled), 'shuffled one')}, which show what chance alone can give.",
    )


def nested(run: Run) -> Plot | None:
    if not (result := run.validation.get("nested")):
        return None
    caption = (
        "Nested cross-validation: each training compound as predicted by a search that never "
        "saw it."
    )
    if run.classes:
        matrix = classes.confusion_matrix(result["statistics"], "Nested cross-validation")
        return Plot(matrix, f"{caption} {classes.SHADING}")
    table = run.table("validation.csv")
    observed, predicted = (run.to_model_scale(table.numbers(k)) for k in ("observed", "predicted"))
    drawing, (axes,) = canvas.panels()
    compounds.against_observed(axes, run, observed, predicted)
    canvas.dots(axes, observed, predicted, BLUE)
    axes.set_title("Nested cross-validation", loc="left")
    return Plot(drawing, caption + canvas.beyond_note(axes))
