"""Where a table's header and its data are, judged from its first rows."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from waac_cli.data.numbers import PLAIN_NUMBER, is_error_sentence, is_number, is_word
from waac_cli.data.settings import TableSettings
from waac_cli.data.smiles_text import is_structure
from waac_cli.errors import InputError

HEAD_ROWS = 200
MOST_COLUMNS = 100_000
_SAMPLED_COLUMNS = 60
_UNIT_SIGN = re.compile(r"[/°%()\[\]^²³µÅ]")
_UNIT_HEADING = re.compile(r"|-+|units?|[(\[].*[)\]]", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    names: list[str]  # "" where a column has none
    first_row: int  # rows before the data
    width: int  # cells in a data row: more than the names when rows end in a separator
    has_header: bool = True
    notes: list[str] = field(default_factory=list)
    typed_text: list[str] | None = None  # from a workbook: cells that are text and not numbers


def find_layout(
    head: list[list[str]], settings: TableSettings, source: str, header_optional: bool = False
) -> Layout:
    filled = {i: count for i, row in enumerate(head) if (count := _count_filled(row))}
    if not filled:
        raise InputError(f"{source} is empty. Export the table again.")
    if max(map(len, head)) > MOST_COLUMNS:
        raise InputError(
            f"{source} has more than {MOST_COLUMNS:,} columns, the most that can be read. "
            "Remove columns, or check data.delimiter."
        )
    # Titles and remarks fill few cells; the header and most data rows fill many.
    most = max(filled.values())
    wide = [i for i, count in filled.items() if 2 * count > most or count > 20 + most // 4]
    wide = [i for i in wide if not _is_remark(head, i, wide)] or wide
    usual_width = _commonest_width([head[i] for i in wide[1:]], len(head[wide[0]]))
    usual = [head[i] for i in wide if len(head[i]) == usual_width]
    numeric = _numeric_columns(usual[len(usual) // 2 :][-20:])

    if settings.header is False:
        header = None
    elif settings.header is True or settings.header is None:
        header = _header_row(head, wide, numeric)
        if header is None and settings.header:
            header = wide[0]
        elif header is None and not header_optional:
            raise InputError(
                f"{source}, row {wide[0] + 1}: this looks like data, and no row of column names "
                "is above it. Set data.header=false to call the columns column1, column2 and so "
                f"on, or data.header={wide[0] + 1} if these are the names."
            )
    else:
        header = settings.header - 1
        if header not in filled:
            raise InputError(
                f"{source}: data.header is {settings.header}, but that row is empty or not among "
                f"the first {len(head)}. Give the number of the row that holds the column names."
            )
    if header is None:
        first = next(i for i in filled if i in wide or len(head[i]) == len(head[wide[0]]) > 1)
        names = [f"column{i + 1}" for i in range(usual_width)]
        return Layout(names, first, usual_width, has_header=False)
    return _under_header(head, header, [i for i in filled if i > header], numeric, settings)


def _commonest_width(rows: list[list[str]], likely: int) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width == likely), default=likely)


def _count_filled(row: list[str]) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def _is_remark(head: list[list[str]], i: int, wide: list[int]) -> bool:
    """A # line is a remark unless it has the table's width, as numpy's header has."""
    return head[i][0].startswith("#") and len(head[i]) != len(head[wide[-1]])


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    """Of a sample of the columns, those that hold mostly numbers."""
    width = max(map(len, rows))
    sample = {*range(min(width, 10)), *np.linspace(0, width - 1, _SAMPLED_COLUMNS).astype(int)}
    columns = {int(j): [row[j] for row in rows if j < len(row)] for j in sorted(sample)}
    return [
        j for j, cells in columns.items() if sum(map(is_number, cells)) > sum(map(is_word, cells))
    ]


def _over(row: list[str], columns: list[int]) -> list[str]:
    return [row[j] for j in columns if j < len(row)]


def _header_row(head: list[list[str]], wide: list[int], numeric: list[int]) -> int | None:
    """The row above the data that gives most distinct names to columns of numbers."""
    wide = _below_metadata(head, wide, numeric)
    scores: dict[int, tuple[int, int]] = {}
    data_rows = 0
    for i in wide if numeric else wide[:1]:
        cells = _over(head[i], numeric)
        names = {cell for cell in cells if is_word(cell)}
        is_data = sum(map(is_number, cells)) > len(names)
        data_rows += is_data
        # A title can look like data, as Dragon's counts do, but not below a good header.
        if data_rows > 2 or (is_data and scores and max(scores.values())[0] > len(numeric) / 2):
            break
        # Once data has begun, a little text is a slip or an error message, and not a header.
        if not scores or (not is_data and (data_rows < 2 or len(names) > len(numeric) / 2)):
            scores[i] = len(names), len(set(head[i]) - {""})
    best = max(scores, key=scores.__getitem__)
    if scores[best][0]:
        return best
    if any(map(is_structure, head[wide[0]][:2])):  # a bare list of SMILES
        return None
    return wide[0] if not numeric or _is_axis(head, wide, numeric) else None


def _below_metadata(head: list[list[str]], wide: list[int], numeric: list[int]) -> list[int]:
    """Lines such as 'Author, Me' are as wide as a table of two columns; an empty row ends them."""
    for count, i in enumerate(wide[: min(20, len(wide) // 2 + 1)]):
        if count and not _count_filled(head[i - 1]):
            is_header = bool(numeric) and all(map(is_word, head[i]))
            return wide[count:] if is_header and head[i] != head[wide[0]] else wide
        if _count_filled(head[i]) > 2:
            break
    return wide


def _is_axis(head: list[list[str]], wide: list[int], numeric: list[int]) -> bool:
    """Whether numbers are the names: wavelengths or bit positions run in order, as data do not."""

    def in_order(row: list[str]) -> bool:
        cells = [cell.strip().replace(",", ".") for cell in _over(row, numeric)]
        values = [float(cell) for cell in cells if re.fullmatch(PLAIN_NUMBER, cell)]
        signs = {np.sign(b - a) for a, b in pairwise(values)}
        return values in ([0, 1, 2], [0, 1, 2, 3]) or (len(values) >= 5 and signs in ({1}, {-1}))

    return in_order(head[wide[0]]) and not all(in_order(head[i]) for i in wide[1:6])


def _under_header(
    head: list[list[str]],
    header: int,
    below: list[int],
    numeric: list[int],
    settings: TableSettings,
) -> Layout:
    names = [_clean_name(cell) for cell in head[header]]
    notes = [f"The column names are in row {header + 1}."] if header else []
    first_row = header + 1
    if below and not settings.samples_in_columns and _is_units(head[below[0]], numeric):
        first_row = below.pop(0) + 1
        notes.append(f"Row {first_row} was taken for units or remarks, and skipped.")
    width = _commonest_width([head[i] for i in below], len(names))
    usual = [head[i] for i in below if len(head[i]) == width]
    while len(names) > width and not names[-1]:
        names.pop()
    if width > len(names) and any(_count_filled(row[len(names) :]) for row in usual):
        all_longer = all(len(head[i]) != len(names) for i in below)
        if width == len(names) + 1 and all_longer and _has_row_names(names, usual):
            names.insert(0, "")
        else:
            width = len(names)
    return Layout(names, first_row, max(width, len(names)), notes=notes)


def _has_row_names(names: list[str], rows: list[list[str]]) -> bool:
    """R's write.table leaves the ids without a name. If they have one, a cell was cut in two."""
    if (
        names[0].lower() in ("id", "name", "compound")
        and is_word(rows[0][0])
        and is_number(rows[0][1])
    ):
        return False
    return len({row[0] for row in rows}) == len(rows)


def _clean_name(cell: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", cell).replace("\ufeff", "").split())
    return re.sub(r"^'('*[=+\-@])|^# (?=[Ii][Dd]$)", r"\1", name)


def _is_units(row: list[str], numeric: list[int]) -> bool:
    cells = _over(row, numeric)
    words = [cell for cell in cells if is_word(cell)]
    if not words or any(map(is_number, cells)) or any(map(is_error_sentence, words)):
        return False
    # A compound's name in the first cell would make it a row of bad values instead.
    unnamed = 0 in numeric or _UNIT_HEADING.fullmatch(row[0].strip()) is not None
    return unnamed or sum(_UNIT_SIGN.search(word) is not None for word in words) > len(words) / 2
