from pathlib import Path

import click

from waac_cli.cli import terminal
from waac_cli.cli.progress import progress_bar, show_notes
from waac_cli.wording import METRIC_NAMES, assignments, figure


@click.command("scan")
@click.argument("run", type=terminal.RUN)
@terminal.jobs_option
@terminal.quiet_option
@terminal.json_option
def command(run: Path, jobs: int | None, quiet: bool, as_json: bool) -> None:
    """The objective over the whole parameter grid.

    For the chosen subset and for all descriptors. Writes scan.csv and plots/scan.
    """
    from waac_cli.report.page import write_report
    from waac_cli.store.folder import finished_run
    from waac_cli.workflows.execution import Execution
    from waac_cli.workflows.scan import scan

    show_notes(quiet)
    folder = finished_run(run)
    with progress_bar("Scanning", quiet) as progress:
        result = scan(folder, Execution(jobs, progress=progress))
    write_report(folder)
    if as_json:
        terminal.show_json(result)
        return
    rows = {
        "chosen": result["chosen"],
        "best for the chosen subset": result["best"]["selected"],
        "best for all descriptors": result["best"]["all"],
    }
    terminal.show_table(
        ["", "parameters", f"{METRIC_NAMES[result['metric']]} (objective, optimistic)"],
        [
            [label, assignments(row["parameters"]), figure(row["score"])]
            for label, row in rows.items()
        ],
        text_columns=2,
    )
    terminal.show(
        f"\n{result['better_than_chosen']} of {len(result['selected'])} grid points beat the "
        f"chosen one. See {folder / 'scan.csv'} and {folder / 'plots/scan.png'}."
    )
