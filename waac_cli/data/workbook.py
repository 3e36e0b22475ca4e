"""A sheet of an Excel or OpenDocument workbook, as the text that a CSV of it would hold."""

import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from waac_cli.data.cells import Block, columns_of, name_key
from waac_cli.data.layout import HEAD_ROWS, Layout, find_layout
from waac_cli.data.numbers import number_text
from waac_cli.data.settings import TableSettings
from waac_cli.errors import InputError, listing

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_SHEET_CELLS = 30_000_000
_MOST_UNPACKED_BYTES = 2_000_000_000
_BLOCK_CELLS = 1_000_000


def read_workbook(
    path: Path, settings: TableSettings, header_optional: bool, expected: Collection[str]
) -> Iterator[tuple[Layout, Block]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(path)
        with path.open("rb") as binary:
            book = CalamineWorkbook.from_filelike(binary)
        name, sheet = _choose_sheet(book, settings.sheet, expected, path.name)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path.name} cannot be opened as a workbook ({error}). Save it again without a "
            "password or, if it is really text, give it the ending .csv."
        ) from None
    rows = _rows(sheet)
    pending = list(islice(rows, HEAD_ROWS))
    head = [[_as_shown(cell) for cell in row] for row in pending]
    layout = find_layout(head, settings, f"{path.name}, sheet '{name}'", header_optional)
    text = [cell for row in pending[layout.first_row :] for cell in row if isinstance(cell, str)]
    layout = replace(layout, typed_text=text)
    if others := [other for other in book.sheet_names if other != name]:
        note = f"Sheet '{name}' was read; data.sheet chooses another: {listing(others)}."
        layout = replace(layout, notes=[note, *layout.notes])
    pending, first_row = pending[layout.first_row :], layout.first_row + 1
    while pending := pending + list(islice(rows, _BLOCK_CELLS // layout.width + 1)):
        numbers = first_row + np.arange(len(pending))
        cells = [[number_text(c) if type(c) is float else str(c) for c in row] for row in pending]
        yield layout, Block(columns_of(cells, layout.width), numbers, {})
        pending, first_row = [], first_row + len(pending)


def _check_size(path: Path) -> None:
    """A sheet is held whole in memory, up to its farthest cell, however small the file."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        too_large = sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED_BYTES
        for entry in archive.namelist():
            if entry.startswith("xl/worksheets/") and entry.endswith(".xml"):
                with archive.open(entry) as sheet:
                    corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if corner:
                    width = sum((c - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                    # Formatting whole columns stretches the corner too, so leave room for that.
                    too_large |= width * int(corner[2]) > 10 * MOST_SHEET_CELLS
    if too_large:
        raise _too_large(path.name)


def _too_large(source: str) -> InputError:
    return InputError(
        f"{source} has a sheet that spans more than {MOST_SHEET_CELLS:,} cells, the most that can "
        "be read from a workbook. Delete any stray cells far from the table, or save it as CSV."
    )


def _choose_sheet(
    book: Any, wanted: str | None, expected: Collection[str], source: str
) -> tuple[str, Any]:
    names: list[str] = book.sheet_names
    if wanted is not None:
        chosen = [name for name in names if name_key(name) == name_key(wanted)]
        if not chosen and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            chosen = [names[int(wanted) - 1]]
        if not chosen:
            raise InputError(
                f"{source} has no sheet '{wanted}'. Set data.sheet (data.external_sheet for the "
                f"external table) to a number from 1, or to one of: {listing(names, 20)}."
            )
        names = chosen[:1]
    keys = {name_key(name) for name in expected}
    best: tuple[tuple[bool, bool], str, Any] | None = None
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height * sheet.width > MOST_SHEET_CELLS:
            raise _too_large(source)
        top = [[_as_shown(cell) for cell in row] for row in islice(_rows(sheet), 20)]
        words = {name_key(cell) for row in top for cell in row if keys}
        has_numbers = sum(bool(re.match(r"-?\d", cell)) for row in top for cell in row) > 3
        fit = (keys <= words, sheet.width > 1 and sheet.height > 1 and has_numbers)
        if best is None or fit > best[0] or not best[2].height:
            best = fit, name, sheet
        if all(fit):
            break
    if best is None:
        raise InputError(f"{source} has no sheets. Export the table again.")
    return best[1:]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    return iter(sheet.iter_rows() if sheet.height else ())


def _as_shown(cell: object) -> str:
    return repr(cell).removesuffix(".0") if type(cell) is float else str(cell)
