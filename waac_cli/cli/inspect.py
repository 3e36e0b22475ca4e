"""waac inspect: how a table is read."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from waac_cli.cli.terminal import json_option, set_option, show, show_json, show_table
from waac_cli.errors import listing


@click.command("inspect")
@click.argument("table", type=click.Path(path_type=Path))
@click.option("--target", metavar="COLUMN", help="The column to predict.")
@set_option
@json_option
def command(table: Path, target: str | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Show each column's role, and what is left out and why."""
    from waac_cli.data.inspection import inspect_table
    from waac_cli.data.keys import data_overrides

    keys = data_overrides(overrides) | ({} if target is None else {"target": target})
    result = inspect_table(table, keys)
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
    if rows := _left_out_by_reason(result["left_out"]):
        show()
        show_table(["Left out", "Columns"], rows, text_columns=2)
    if result["notes"]:
        show()
    for note in result["notes"]:
        show(note)


def _left_out_by_reason(left_out: dict[str, str]) -> list[tuple[str, str]]:
    names = defaultdict(list)
    for name, reason in left_out.items():
        if reason.startswith("duplicate of "):
            names["duplicate"].append(f"{name} (= {reason.removeprefix('duplicate of ')})")
        else:
            names[reason.split(" (")[0]].append(name)
    return [(reason, listing(columns, 12)) for reason, columns in names.items()]
