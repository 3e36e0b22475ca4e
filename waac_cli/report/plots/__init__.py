"""The report's figures. Each function gives a plot, or nothing where a run has none to show."""

from collections.abc import Callable

from waac_cli.report.canvas import Plot
from waac_cli.report.contents import Run
from waac_cli.report.plots import classes, compounds, descriptors, scan, search, validation

PLOTS: dict[str, Callable[[Run], Plot | None]] = {
    "predicted": compounds.predicted,
    "residuals": compounds.residuals,
    "domain": compounds.domain,
    "confusion": classes.confusion,
    "roc": classes.roc,
    "importance": descriptors.importance,
    "frequency": descriptors.frequency,
    "convergence": search.convergence,
    "parameters": search.parameters,
    "scan": scan.scan,
    "randomisation": validation.randomisation,
    "nested": validation.nested,
}
