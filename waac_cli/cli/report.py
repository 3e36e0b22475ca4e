from pathlib import Path

import click

from waac_cli.cli import terminal


@click.command("report")
@click.argument("run", type=terminal.RUN)
@click.option("--vector", is_flag=True, help="Also write each figure as SVG and PDF.")
@terminal.json_option
def command(run: Path, vector: bool, as_json: bool) -> None:
    """Redraw a run's report and figures."""
    from waac_cli.report.page import write_report
    from waac_cli.store.folder import finished_run

    folder = finished_run(run)
    write_report(folder, vector)
    if as_json:
        terminal.show_json({"report": str(folder / "report.html")})
    else:
        terminal.show(str(folder / "report.html"))
