"""The one reader: any supported file as named columns of text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waac_cli.data.cells import Block, Cells
from waac_cli.data.delimited import read_delimited
from waac_cli.data.layout import MOST_COLUMNS, Layout
from waac_cli.data.numbers import Mark, decimal_mark, in_one_piece, matches
from waac_cli.data.settings import TableSettings
from waac_cli.data.workbook import WORKBOOK_SUFFIXES, read_workbook
from waac_cli.errors import InputError, listing, suggestion
from waac_cli.wording import counted

MOST_CELLS = 200_000_000
MOST_BYTES = 2_000_000_000
_MARK_SAMPLE = 50_000
_RULE = r"\s*(-+|={3,}|_{3,}|\*{3,}|`{3})?\s*"
_SUMMARY = r"(?i)\s*((grand |sub)?totals?|sum|mean|average|median|st\.? ?dev\.?):?\s*"


def read_blocks(
    path: Path,
    settings: TableSettings,
    expected: Collection[str] = (),
    header_optional: bool = False,
) -> Iterator[Cells]:
    """The rows in order, a block at a time. `expected` names choose among a workbook's sheets."""
    _check_file(path)
    blocks = _named_blocks(path, settings, expected, header_optional)
    if settings.samples_in_columns:
        blocks = iter([_transposed(_joined(blocks, settings), settings)])
    return blocks


def read_table(
    path: Path,
    settings: TableSettings,
    expected: Collection[str] = (),
    header_optional: bool = False,
) -> Cells:
    """The whole table, without empty unnamed columns, and with its ragged rows resolved."""
    _check_file(path)
    if path.stat().st_size > MOST_BYTES:
        raise _too_large(path.name)
    return _joined(read_blocks(path, settings, expected, header_optional), settings)


def is_unnamed(name: str) -> bool:
    """Our own name for a column without one, which is also pandas', or readr's."""
    return re.fullmatch(r"Unnamed: \d+(\.\d+)?|\.\.\.\d+", name) is not None


def _check_file(path: Path) -> None:
    if path.is_file():
        return
    if path.exists():
        raise InputError(f"{path} is a folder or a pipe. Give the path of a table's file.")
    beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    raise InputError(f"{path}: no such file.{suggestion(path.name, beside) or ' Check the path.'}")


def _too_large(source: str) -> InputError:
    return InputError(
        f"{source} is over the limit of {MOST_BYTES / 1e9:g} GB or {MOST_CELLS:,} cells for a "
        "table that is read whole. Use a sample of its rows; waac predict has no such limit."
    )


def _raw_blocks(
    path: Path, settings: TableSettings, expected: Collection[str], header_optional: bool
) -> Iterator[tuple[Layout, Block]]:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        yield from read_workbook(path, settings, header_optional, expected)
    elif re.search(r"\.(sdf?|mol)(\.gz)?$", path.name, re.IGNORECASE):
        from waac_cli.data.molecules import read_sdf

        named = read_sdf(path, settings.encoding)
        columns = [pa.array(cells, pa.string()) for cells in named.values()]
        rows = 1 + np.arange(len(columns[0]))
        yield Layout(list(named), 0, len(named)), Block(columns, rows, {})
    else:
        yield from read_delimited(path, settings, header_optional)


def _named_blocks(
    path: Path, settings: TableSettings, expected: Collection[str], header_optional: bool
) -> Iterator[Cells]:
    mark, rows_found = settings.decimal, False
    for layout, block in _raw_blocks(path, settings, expected, header_optional):
        is_data, notes = _data_rows(block, layout)
        if not is_data.any():
            continue
        if not rows_found:
            notes = layout.notes + notes
            mark = mark or _table_mark(layout, block.columns)
            if mark == "comma":
                notes.append("The decimal mark is a comma.")
        rows_found = True
        # Before transposing, the names are ids, which may repeat.
        policy = "number" if settings.samples_in_columns else settings.repeated_names
        columns, clashes = _by_name(layout.names, block.columns, policy)
        ragged = _ragged_rows(block, layout, is_data, pad=settings.ragged == "pad")
        cells = Cells(path.name, columns, block.rows, mark, ragged, clashes, notes)
        yield replace(cells, has_header=layout.has_header).keep(is_data)
    if not rows_found:
        raise InputError(f"{path.name} has a header but no rows of data. Export the table again.")


def _table_mark(layout: Layout, columns: list[pa.Array]) -> Mark:
    if layout.typed_text is not None:  # a workbook's numbers have no mark, so they prove nothing
        return decimal_mark(pa.array(layout.typed_text, pa.string()))
    rows = max(3, _MARK_SAMPLE // len(columns))
    return decimal_mark(pa.concat_arrays([column[:rows] for column in columns]))


def _data_rows(block: Block, layout: Layout) -> tuple[np.ndarray, list[str]]:
    """Mask of the rows that are not empty, a rule, a remark, the header again or a total."""

    def rows_where(
        start: np.ndarray, columns: list[pa.Array], patterns: Iterable[str]
    ) -> np.ndarray:
        rows = np.flatnonzero(start)
        for column, pattern in zip(columns, patterns, strict=False):
            if not len(rows):
                break
            rows = rows[matches(column.take(rows), pattern)]
        return rows

    first, *rest = block.columns
    is_data = np.ones(len(first), bool)
    blank = matches(first, _RULE)
    is_data[rows_where(blank, rest, [_RULE] * len(rest))] = False
    is_data[rows_where(np.asarray(pc.starts_with(first, "# ")), rest, [r"\s*"] * len(rest))] = False
    skipped = np.flatnonzero(~is_data)
    between = block.rows[skipped[skipped < np.flatnonzero(is_data).max(initial=0)]]
    notes = [f"No data in {_rows_named(between.tolist())}: skipped."] if len(between) else []
    if layout.has_header:
        like_header = np.asarray(pc.equal(pc.utf8_trim_whitespace(first), layout.names[0]))
        patterns = (rf"\s*{re.escape(name)}\s*" for name in layout.names[1:])
        again = rows_where(like_header & is_data, rest, patterns)
        if len(again):
            is_data[again] = False
            notes.append(f"The header is repeated in {_rows_named(block.rows[again])}: skipped.")
    totals = np.flatnonzero(matches(first, _SUMMARY))
    if len(totals) and not np.delete(is_data, totals)[totals[0] :].any() and totals[0] > 0:
        is_data[totals] = False
        notes.append(f"A summary of the columns, in {_rows_named(block.rows[totals])}: skipped.")
    return is_data, notes


def _rows_named(numbers: Collection[int]) -> str:
    return f"row{'s' * (len(numbers) > 1)} {listing([str(number) for number in numbers])}"


def _ragged_rows(block: Block, layout: Layout, is_data: np.ndarray, pad: bool) -> dict[int, str]:
    width = len(layout.names)
    counts = dict(block.ragged)
    for position, column in enumerate(block.columns[width:], width + 1):
        counts |= dict.fromkeys(block.rows[~matches(column, r"\s*")].tolist(), position)
    while width > 1 and not layout.names[width - 1]:  # a row may stop short of unnamed columns
        width -= 1
    return {
        row: f"{counted(count, 'cell')} where the table has {width} columns"
        for row, count in sorted(counts.items())
        if is_data[row - block.rows[0]]
        and (count > len(layout.names) or (count < width and not pad))
    }


def _by_name(
    names: list[str], columns: list[pa.Array], policy: str
) -> tuple[dict[str, pa.Array], frozenset[str]]:
    named: dict[str, pa.Array] = {}
    clashes, repeats, taken = set(), Counter[str](), set(names)
    for position, (name, column) in enumerate(zip(names, columns, strict=False)):
        name = name or f"Unnamed: {position}"
        if name not in named or policy == "last":
            named[name] = column
        elif policy == "number":
            repeats[name] += 1
            while f"{name}.{repeats[name]}" in taken:
                repeats[name] += 1
            named[f"{name}.{repeats[name]}"] = column
        elif policy == "error" and not column.equals(named[name]):
            clashes.add(name)
    return named, frozenset(clashes)


def _joined(blocks: Iterator[Cells], settings: TableSettings) -> Cells:
    parts, n_cells = [], 0
    for part in blocks:
        n_cells += len(part) * len(part.columns)
        if n_cells > MOST_CELLS:
            raise _too_large(part.source)
        parts.append(_without_ragged(part, settings))
    columns = {
        name: pa.chunked_array([part.columns[name] for part in parts]) for name in parts[0].names
    }
    return replace(
        parts[0],
        columns={
            name: column.chunk(0) if len(parts) == 1 else column
            for name, column in columns.items()
            if not (is_unnamed(name) and matches(column, r"\s*").all())
        },
        rows=np.concatenate([part.rows for part in parts]),
        clashes=frozenset().union(*(part.clashes for part in parts)),
        notes=[note for part in parts for note in part.notes],
    )


def _without_ragged(cells: Cells, settings: TableSettings) -> Cells:
    if not cells.ragged:
        return cells
    if settings.ragged != "drop":
        row, problem = next(iter(cells.ragged.items()))
        raise InputError(
            f"{cells.source}, row {row}: {problem}. Correct the row (a cell that holds the "
            "delimiter needs quotes), or set data.ragged=drop to leave such rows out, or "
            "data.ragged=pad if short rows only lack their last cells."
        )
    note = f"Left out for a wrong number of cells: {_rows_named(cells.ragged)}."
    kept = cells.keep(~np.isin(cells.rows, list(cells.ragged)))
    return replace(kept, ragged={}, notes=[*cells.notes, note])


def _transposed(cells: Cells, settings: TableSettings) -> Cells:
    if len(cells) > MOST_COLUMNS:
        raise InputError(
            f"{cells.source} has more than {MOST_COLUMNS:,} descriptors, the most that can be "
            "read. Remove rows, or check data.samples_in_columns."
        )
    corner, *samples = cells.names
    if not samples:
        raise InputError(f"{cells.source} has one column, so no samples. Check data.delimiter.")
    by_sample = pa.concat_arrays([in_one_piece(cells.column(sample)) for sample in samples])
    order = np.arange(len(by_sample)).reshape(len(samples), len(cells)).T.ravel()
    by_name = by_sample.take(order)
    columns = [by_name.slice(i * len(samples), len(samples)) for i in range(len(cells))]
    names = cells.text(corner).tolist()
    if cells.has_header:
        names, columns = (
            ["id" if is_unnamed(corner) else corner, *names],
            [pa.array(samples), *columns],
        )
    named, clashes = _by_name(names, columns, settings.repeated_names)
    numbers = 2 + np.arange(len(samples))
    return Cells(cells.source, named, numbers, cells.mark, {}, clashes, cells.notes, True, "column")
