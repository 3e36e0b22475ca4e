"""Delimited text, plain or compressed, read block by block."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from waac_cli.data.cells import Block, columns_of
from waac_cli.data.layout import HEAD_ROWS, Layout, find_layout
from waac_cli.data.numbers import is_number
from waac_cli.data.settings import TableSettings
from waac_cli.data.text_files import LONGEST_LINE, open_text
from waac_cli.data.threads import map_ahead
from waac_cli.errors import InputError

BLOCK_CHARACTERS = 8_000_000
_HEAD_CHARACTERS = 500_000
_NO_DELIMITER = "\x1f"


def read_delimited(
    path: Path, settings: TableSettings, header_optional: bool
) -> Iterator[tuple[Layout, Block]]:
    with open_text(path, settings.encoding) as stream:
        yield from _blocks(stream, settings, path.name, header_optional)


def _blocks(
    stream: IO[str], settings: TableSettings, source: str, header_optional: bool
) -> Iterator[tuple[Layout, Block]]:
    csv.field_size_limit(LONGEST_LINE)
    lines = _head_lines(stream, source)
    delimiter = settings.delimiter or _find_delimiter(lines)
    reader = _reader(lines, delimiter)
    head, starts = [], [0]
    for record in reader:
        head.append(record)
        starts.append(reader.line_num)
    if lines and re.fullmatch(r'"?sep=."?\s*', lines[0]):
        head[0] = []
    layout = find_layout(head, settings, source, header_optional)

    texts = _texts("".join(lines[starts[layout.first_row] :]), stream, source)
    first_row = layout.first_row + 1
    for text, columns in map_ahead(lambda t: (t, _regular(t, delimiter, layout.width)), texts):
        if columns is None:
            block = _irregular(text, delimiter, layout.width, first_row, source)
        else:
            block = Block(columns, first_row + np.arange(len(columns[0])), {})
        yield layout, block
        first_row += len(block.rows)


def _texts(start: str, stream: IO[str], source: str) -> Iterator[str]:
    while text := _whole_rows([start, stream.read(BLOCK_CHARACTERS)], stream, source):
        yield text
        start = ""


def _line(stream: IO[str], source: str) -> str:
    line = stream.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        raise InputError(
            f"{source} has a line of more than {LONGEST_LINE:,} characters, the most that can be "
            "read. Export it with one compound on each line."
        )
    return line


def _head_lines(stream: IO[str], source: str) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < (HEAD_ROWS if size < _HEAD_CHARACTERS else 12):
        if not (line := _line(stream, source)):
            break
        if not lines and "\0" in line:
            raise InputError(
                f"{source} is not a text table. Save it as CSV or xlsx; if it is UTF-16 without "
                "a byte-order mark, set data.encoding=utf-16-le."
            )
        lines.append(line if lines else line.removeprefix("\ufeff"))
        size += len(line)
    return lines


def _whole_rows(begun: list[str], stream: IO[str], source: str) -> str:
    """Text continued to the end of its last row, which a quoted cell may spread over lines."""
    parts = [*begun, _line(stream, source)]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and parts[-1] and len(parts) < HEAD_ROWS:
        parts.append(_line(stream, source))
        quotes += parts[-1].count('"')
    return "".join(parts)


def _reader(lines: list[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _find_delimiter(lines: list[str]) -> str:
    """The delimiter that cuts the lines into the most regular rows, with most numbers intact."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        return declared[1]
    lines = [line for line in lines if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(map(is_number, lines[1:])):
        return _NO_DELIMITER if len(lines[0].split()) == 1 or is_number(lines[1]) else ","
    fits = {delimiter: _fit(lines, delimiter) for delimiter in "\t;,| "}
    best = max("\t;,|", key=lambda d: (fits[d][0] > 0, fits[d][1], fits[d][0]))
    # Names hold spaces too, so a space must also give more regular rows.
    (space_digits, space_share), (digits, share) = fits[" "], fits[best]
    if space_share > share and (space_digits > digits or (not share and space_share == 1)):
        return " "
    return best if share else _NO_DELIMITER


def _fit(lines: list[str], delimiter: str) -> tuple[int, float]:
    """Characters in numbers, and the share of rows that have the commonest width."""
    if not any(delimiter in line for line in lines):
        return 0, 0.0
    rows = list(_reader(lines, delimiter))
    later = rows[len(rows) // 2 :]
    widths = Counter(len(row) for row in later)
    width = max(widths, key=lambda w: (widths[w], w))
    if width < 2:
        return 0, 0.0
    regular = [row for row in later[-12:] if len(row) == width]
    step = max(1, width // 50)
    digits = step * sum(len(cell) for row in regular for cell in row[::step] if is_number(cell))
    return digits, sum(len(row) == width for row in rows) / len(rows)


def _regular(text: str, delimiter: str, width: int) -> list[pa.Array] | None:
    """The quick way, when each line is one row of the right width."""
    is_quoted = '"' in text
    if delimiter == " " or (is_quoted and _has_odd_quoting(text, delimiter)):
        return None
    data = text.encode()
    names = [str(i) for i in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=len(data) + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if is_quoted and len(table) != text.count("\n") + (not text.endswith("\n")):
        return None
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]


def _has_odd_quoting(text: str, delimiter: str) -> bool:
    """An unpaired quote, or spaces before an opening one, which Arrow would take for text."""
    spaced = ' "' in text and re.search(rf'[\n{re.escape(delimiter)}] +"', "\n" + text)
    return bool(spaced or text.count('"') % 2)


def _irregular(text: str, delimiter: str, width: int, first_row: int, source: str) -> Block:
    lines = io.StringIO(text).readlines()
    reader = _reader(lines, delimiter)
    rows, ragged, line = [], {}, 0
    for number, row in enumerate(reader, first_row):
        if reader.line_num > line + 1 and _swallows_rows(lines[line : reader.line_num], row, width):
            raise InputError(
                f'{source}, row {number}: a quotation mark (") opens a cell that runs on over '
                "the next rows. Close it or remove it."
            )
        line = reader.line_num
        if len(row) < width or any(cell.strip() for cell in row[width:]):
            ragged[number] = len(row)
        rows.append(row[:width])
    return Block(columns_of(rows, width), first_row + np.arange(len(rows)), ragged)


def _swallows_rows(lines: list[str], row: list[str], width: int) -> bool:
    """Whether a record of several lines is an unclosed quote, and not a cell with line breaks."""
    if sum(line.count('"') for line in lines) % 2:
        return True
    spanning = "".join(cell for cell in row if "\n" in cell)
    separators = max(map(spanning.count, ",;\t"))
    return width > 2 and separators >= (width - 1) * (len(lines) - 1) and separators > 3
