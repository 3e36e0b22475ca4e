"""waac inspect: how a table is read."""

from pathlib import Path
from typing import Any

import click

from waac_cli.cli.terminal import jobs_option, json_option, set_option, show, show_json, show_table
from waac_cli.errors import listing
from waac_cli.machine import allowed_cores
from waac_cli.wording import by_reason


@click.command("inspect")
@click.argument("table", metavar="TABLE_OR_SPEC", type=click.Path(path_type=Path))
@click.option("--target", metavar="COLUMN", help="The column to predict.")
@set_option
@jobs_option
@json_option
def command(
    table: Path, target: str | None, overrides: tuple[str, ...], jobs: int | None, as_json: bool
) -> None:
    """Show each column's role, and what is left out and why.

    Given a spec, show its training table.
    """
    from waac_cli.data.inspection import inspect_spec, inspect_table
    from waac_cli.data.keys import data_overrides
    from waac_cli.spec.reading import SPEC_SUFFIXES, read_spec

    jobs = jobs or allowed_cores()
    if table.suffix.lower() in SPEC_SUFFIXES and table.is_file():
        result = inspect_spec(read_spec(table, target, None, overrides).data, jobs)
    else:
        keys = data_overrides(overrides) | ({} if target is None else {"target": target})
        result = inspect_table(table, keys, jobs)
    if as_json:
        show_json(result)
    else:
        _show_account(result)


def _show_account(result: dict[str, Any]) -> None:
    for warning in result["warnings"]:
        show(f"Warning: {warning}\n")
    task = result["task"]
    if result["classes"]:
        task += f": {listing([str(label) for label in result['classes']])}"
    descriptors = result["descriptors"] + result["computed"]
    facts = {
        "Rows": f"{result['rows']:,} of {result['rows_read']:,}",
        "Id": result["id"] or "none, so rows are numbered",
        "Target": f"{result['target']} ({task})" if result["target"] else "none; give --target",
        "Structures": result["smiles"],
        "Split by": result["split_column"],
        "Groups": result["groups"],
        "Descriptors": f"{len(descriptors):,}: {listing(descriptors)}" if descriptors else "none",
    }
    for label, fact in facts.items():
        if fact:
            show(f"{label:<12} {fact}")
    if rows := [(why, listing(names, 12)) for why, names in by_reason(result["left_out"]).items()]:
        show()
        show_table(["Left out", "Columns"], rows, text_columns=2)
    if result["notes"]:
        show()
    for note in result["notes"]:
        show(note)
