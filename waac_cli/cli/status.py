from pathlib import Path

import click

from waac_cli.cli import terminal
from waac_cli.cli.progress import show_notes
from waac_cli.cli.results import show_model, show_summary
from waac_cli.cli.terminal import show


@click.command("status")
@click.argument("run", type=terminal.RUN)
@click.option("--output", "-o", type=terminal.NEW_FILE, help="Save the best model so far here.")
@terminal.jobs_option
@terminal.json_option
def command(run: Path, output: Path | None, jobs: int | None, as_json: bool) -> None:
    """How far a run has got, and its best model so far."""
    from waac_cli.store.files import check_output
    from waac_cli.store.folder import started_run
    from waac_cli.workflows.execution import Execution
    from waac_cli.workflows.status import status

    show_notes()
    folder = started_run(run)
    if output:
        check_output(output, folder / "run.json", *folder.written_files())
    result = status(folder, output, Execution(jobs))
    if as_json:
        terminal.show_json(result)
    elif result["finished"]:
        show(f"{run} is finished.")
        show_summary(result)
    else:
        each = " ".join(f"{share:.0%}" for share in result["repeat_progress"])
        show(f"{run} is unfinished: {result['progress']:.0%} done (by repeat: {each or '-'}).")
        if "descriptors" in result:
            show("The best so far:")
            show_model(result)
