"""Results go to standard output, messages to standard error, and users' text stays text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
RUN = click.Path(path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
quiet_option = click.option("--quiet", "-q", is_flag=True, help="Show no progress or notes.")
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), metavar="N",
    help="Cores to use. Default: all that this process may use.",
)  # fmt: skip
set_option = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE",
    help="Set a key of the spec, such as data.sheet=2. Repeatable.",
)  # fmt: skip


def plain(text: object) -> str:
    """Text with its control characters made visible, so that it cannot steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match.group())[1:-1], str(text))


def show(text: str = "") -> None:
    click.echo(plain(text))


def say(message: str) -> None:
    print(plain(message), file=sys.stderr, flush=True)  # a live bar redirects sys.stderr


def say_error(error: Exception) -> None:
    if isinstance(error, OSError) and error.strerror:
        say(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
    else:
        say(f"Error: {error}")


def show_json(result: Any) -> None:
    click.echo(json.dumps(result, indent=2, allow_nan=False))


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> None:
    """A table whose first `text_columns` are aligned left, and the rest right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, title in enumerate(header):
        table.add_column(
            Text(plain(title)), justify="left" if position < text_columns else "right",
            overflow="fold",
        )  # fmt: skip
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 400  # a log has no edge to wrap at
    console.print(table)
