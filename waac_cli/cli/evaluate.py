from pathlib import Path

import click

from waac_cli.cli import terminal
from waac_cli.cli.progress import show_notes
from waac_cli.cli.results import show_external_details, show_statistics
from waac_cli.cli.startup import load_arrow_without_pandas
from waac_cli.cli.terminal import FILE, NEW_FILE, RUN, show
from waac_cli.machine import allowed_cores


@click.command("evaluate")
@click.argument("runs", metavar="[RUN]...", nargs=-1, type=RUN)
@click.option(
    "--external", "table", required=True, type=FILE, help="A table with measured targets."
)
@click.option("--output", "-o", type=NEW_FILE, help="Write each row's residual to this CSV file.")
@terminal.set_option
@terminal.jobs_option
@terminal.json_option
def command(
    runs: tuple[Path, ...],
    table: Path,
    output: Path | None,
    overrides: tuple[str, ...],
    jobs: int | None,
    as_json: bool,
) -> None:
    """Statistics and residuals on new measured data.

    With no RUN: every finished run in or below the current folder, three levels down.
    """
    load_arrow_without_pandas()
    from waac_cli.data.keys import data_overrides
    from waac_cli.store.files import check_output
    from waac_cli.workflows.evaluate import evaluate, write_residuals

    show_notes()
    if output:
        check_output(output, table)
    evaluations = evaluate(runs, table, data_overrides(overrides), jobs or allowed_cores())
    if output:
        write_residuals(evaluations, output)
    results = [evaluation.result for evaluation in evaluations]
    if as_json:
        terminal.show_json(results)
        return
    for task in dict.fromkeys(result["task"] for result in results):
        rows = [
            (result["run"] + suffix, result[key])
            for result in results
            if result["task"] == task
            for suffix, key in (("", "statistics"), (" (consensus)", "consensus"))
        ]
        show_statistics(task, "run", rows)
    for result in results:
        show(f"\n{result['run']}")
        for note in result["notes"]:
            show(note)
        show_external_details(result["statistics"])
        show(result["verdict"]["text"])
