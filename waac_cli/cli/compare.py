from pathlib import Path

import click

from waac_cli.cli import terminal
from waac_cli.cli.results import MOST_NAMES, show_statistics
from waac_cli.cli.terminal import show
from waac_cli.errors import listing
from waac_cli.wording import METRIC_NAMES, assignments, figure


@click.command("compare")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=terminal.RUN)
@click.option(
    "--output",
    "-o",
    type=terminal.NEW_FILE,
    default="compare.png",
    show_default=True,
    help="The figure to write: .png, .svg or .pdf.",
)
@terminal.json_option
def command(runs: tuple[Path, ...], output: Path, as_json: bool) -> None:
    """Runs side by side: statistics, convergence, descriptors."""
    from waac_cli.report.comparison import draw_comparison
    from waac_cli.store.files import check_output
    from waac_cli.store.folder import finished_run
    from waac_cli.workflows.compare import compare

    folders = [finished_run(run) for run in runs]
    check_output(output)
    result = compare(folders)
    draw_comparison(folders, output)
    if as_json:
        terminal.show_json(result | {"figure": str(output)})
        return
    terminal.show_table(
        ["run", "model", "method", "parameters", "descriptors", "objective (optimistic)"],
        [
            [r["run"], r["model"], r["method"], assignments(r["parameters"]), len(r["descriptors"]),
             f"{METRIC_NAMES[r['objective']['metric']]} {figure(r['objective']['score'])}"]
            for r in result["runs"]
        ],
        text_columns=4,
    )  # fmt: skip
    judged = [run for run in result["runs"] if "external" in run["statistics"]]
    for task in dict.fromkeys(run["task"] for run in judged):
        show()
        rows = [(r["run"], r["statistics"]["external"]) for r in judged if r["task"] == task]
        show_statistics(task, "external rows", rows)
    if not result["same_external_rows"]:
        show("The runs have different external rows, so their statistics do not compare directly.")
    show(
        f"\nIn every model: {listing(result['shared_descriptors'], MOST_NAMES) or 'no descriptor'}"
    )
    show(f"The figure is {output}.")
