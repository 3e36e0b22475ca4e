import sys
from contextlib import ExitStack
from pathlib import Path

import click

from waac_cli.cli import terminal
from waac_cli.cli.progress import show_notes
from waac_cli.cli.startup import load_arrow_without_pandas
from waac_cli.cli.terminal import FILE, NEW_FILE, RUN
from waac_cli.machine import allowed_cores


@click.command("predict")
@click.argument("source", metavar="RUN_OR_MODEL", type=RUN)
@click.argument("table", type=FILE)
@click.option("--output", "-o", type=NEW_FILE, help="The file to write. Default: standard output.")
@click.option("--consensus", is_flag=True, help="Average the models of all repeats.")
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The share of compounds that the intervals cover. Default: the run's, 0.9.",
)
@terminal.set_option
@terminal.jobs_option
@terminal.quiet_option
@terminal.json_option
def command(
    source: Path,
    table: Path,
    output: Path | None,
    consensus: bool,
    level: float | None,
    overrides: tuple[str, ...],
    jobs: int | None,
    quiet: bool,
    as_json: bool,
) -> None:
    """Predict every row of a table, in order, as CSV."""
    load_arrow_without_pandas()
    from waac_cli.data.keys import data_overrides
    from waac_cli.store.files import check_output, replacing
    from waac_cli.store.folder import open_model
    from waac_cli.workflows.predict import predict_table, write_predictions

    show_notes(quiet)
    model = open_model(source, consensus)
    blocks = predict_table(model, table, data_overrides(overrides), level, jobs or allowed_cores())
    with ExitStack() as stack:
        stream = sys.stdout
        if output:
            check_output(output, table, source)
            temporary = stack.enter_context(replacing(output))
            stream = stack.enter_context(temporary.open("w", encoding="utf-8", newline=""))
        write_predictions(blocks, stream, as_json)
