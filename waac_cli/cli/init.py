from pathlib import Path

import click

from waac_cli.cli import terminal
from waac_cli.machine import allowed_cores


@click.command("init")
@click.argument("table", type=terminal.FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@terminal.set_option
def command(table: Path, target: str, overrides: tuple[str, ...]) -> None:
    """Print a commented spec to start from."""
    from waac_cli.spec.reading import read_spec
    from waac_cli.workflows.template import template

    click.echo(template(read_spec(table, target, None, overrides), allowed_cores()), nl=False)
