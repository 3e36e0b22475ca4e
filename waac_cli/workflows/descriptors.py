"""A table of structures, written again with RDKit's descriptors beside its own columns."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from waac_cli.data.keys import validated
from waac_cli.data.molecules import Described, describe, descriptor_names, parents
from waac_cli.data.roles import find_smiles
from waac_cli.data.settings import TableSettings
from waac_cli.data.table import read_table
from waac_cli.errors import InputError, listing
from waac_cli.machine import allowed_cores
from waac_cli.store.files import check_output, write_table

_OTHER_FORMATS = (".gz", ".parquet", ".sdf", ".tsv", ".xls", ".xlsx")


@dataclass(frozen=True)
class Written:
    rows: int
    descriptors: int
    problems: dict[int, str]  # by row number, from 1
    renamed: list[str]  # added columns that gave way to an input column of the same name


def write_descriptors(
    source: Path,
    output: Path,
    overrides: dict[str, Any],
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Written:
    """Keep every row and column of `source`. `overrides` are keys of a spec's data section."""
    _check_output(source, output)
    names = descriptor_names()  # a missing RDKit shows before a long read
    settings = validated(TableSettings, overrides, "data")
    cells = read_table(source, settings)
    if (structures := find_smiles(cells, settings.smiles)) is None:
        raise InputError(
            f"{source}: no column looks like SMILES among {listing(cells.names)}. Name it with "
            "--smiles COLUMN."
        )
    columns: dict[str, Any] = {name: cells.text(name) for name in cells.names}
    if "header" not in overrides and "smiles" not in overrides and parents([structures])[0]:
        raise InputError(
            f"{source}: the column name '{structures}' is itself a structure. Give "
            "--set data.header=false if the file has no header, or else --smiles with that name."
        )
    smiles = columns[structures].tolist()
    described = describe(smiles, names, jobs or allowed_cores(), progress)
    if not any(described.parents):
        cause = f" (row 1: {described.problems[0]})" if smiles else ""
        raise InputError(
            f"{source}: column '{structures}' holds no usable structure{cause}. "
            "Name the right one with --smiles COLUMN."
        )
    added = {"note": _notes(smiles, described), **dict(zip(names, described.x.T, strict=True))}
    renamed = _add_under_free_names(columns, added)
    write_table(output, columns)
    problems = {row: reason for row, reason in enumerate(described.problems, start=1) if reason}
    return Written(len(smiles), len(names), problems, renamed)


def _check_output(source: Path, output: Path) -> None:
    check_output(output, source)
    if output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{output}: the table is written as CSV. End its name in .csv.")


def _notes(smiles: list[str], described: Described) -> list[str]:
    return [
        problem or (f"computed for the parent {parent}" if "." in typed else "")
        for typed, parent, problem in zip(
            smiles, described.parents, described.problems, strict=True
        )
    ]


def _add_under_free_names(columns: dict[str, Any], added: dict[str, Any]) -> list[str]:
    renamed = []
    for name, values in added.items():
        free = name
        while free in columns:
            free += "_rdkit"
        columns[free] = values
        if free != name:
            renamed.append(free)
    return renamed
