from pathlib import Path

import click

from waac_cli.cli import terminal
from waac_cli.cli.progress import show_notes
from waac_cli.wording import counted


@click.command("refit")
@click.argument("run", type=terminal.RUN)
@click.option(
    "--output", "-o", required=True, type=terminal.NEW_FILE, help="The model file to write."
)
@click.option("--consensus", is_flag=True, help="Refit the models of all repeats, as a consensus.")
@terminal.jobs_option
@terminal.json_option
def command(run: Path, output: Path, consensus: bool, jobs: int | None, as_json: bool) -> None:
    """Fit the chosen model on all rows, for use."""
    from waac_cli.store.files import check_output
    from waac_cli.store.folder import finished_run
    from waac_cli.store.model import save_model
    from waac_cli.workflows.execution import Execution
    from waac_cli.workflows.refit import refit

    show_notes()
    folder = finished_run(run)
    check_output(output, *folder.written_files())
    model, n_rows = refit(folder, consensus, Execution(jobs))
    save_model(model, output)
    if as_json:
        terminal.show_json({"model": str(output), "rows": n_rows, "descriptors": model.descriptors})
    else:
        terminal.show(
            f"Wrote {output}, fitted on all {counted(n_rows, 'row')}. No row is left to test it, "
            "so it has no external statistics of its own."
        )
