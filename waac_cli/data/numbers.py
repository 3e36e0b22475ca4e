"""Columns of text to numbers: the spellings of 'no value', decimal marks and flags."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal["point", "comma"] | None

_EXPONENT = r"([eE][+-]?\d+)?"
PLAIN_NUMBER = rf"[+-]?(\d+\.?\d*|\.\d+){_EXPONENT}"
_COMMA_NUMBER = rf"[+-]?\d*,\d+{_EXPONENT}"
_LEAD = r"[+-]?[1-9]\d{0,2}"
_COMMA_GROUPED = rf"{_LEAD}(,\d{{3}})+(\.\d*)?"
_POINT_GROUPED = rf"{_LEAD}(\.\d{{3}})+(,\d*)?"
_SPACE_GROUPED = rf"{_LEAD}([ '’]\d{{3}})+([.,]\d*)?"
_UNSETTLED_COMMA = rf"{_LEAD},\d{{3}}"
_UNSETTLED_POINT = rf"{_LEAD}\.\d{{3}}"
_ANY_NUMBER = re.compile(
    "|".join((PLAIN_NUMBER, _COMMA_NUMBER, _COMMA_GROUPED, _POINT_GROUPED, _SPACE_GROUPED))
)

NO_LABEL = frozenset(
    {"", "na", "nan", "n/a", "n.a.", "?", "null", "<na>", "#n/a", "#na", "#div/0!", "#value!"}
    | {"#num!", "#name?", "#ref!", "#null!", "#nv"}
)
# These could name a class, so they are gaps only among numbers.
_NO_NUMBER = NO_LABEL | {"none", "-", "--", "---", ".", "nd", "n.d.", "n/d", "missing", "error"}
_NO_NUMBER |= {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞", "nan")}
_FLAGS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0, "vrai": 1.0, "faux": 0.0}
# Mordred writes the exception in the cell: "float division by zero (MDEC-11)".
_ERROR_SENTENCE = re.compile(r"[a-z'][^ ]*( [^ ]+){2}.*|[a-z][^ ]*( [^ ]+)* \(.+\)", re.DOTALL)
_MINUS_SIGNS = str.maketrans("−–—‐‑", "-----")
_COMMON_GAPS = ("", "NA", "?", "n/a", "N/A", "#N/A", "na")
_OVERFLOW = 1e300  # PaDEL writes the largest double, 1.797e308, for infinity
_DRAGON_GAP = -999.0


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # NaN where there is no number
    stray: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # rows of other text
    unsettled: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # rows like 1,234


def normalised(cell: str) -> str:
    """Full-width digits, typographic minus signs and no-break spaces as their plain forms."""
    return unicodedata.normalize("NFKC", cell).translate(_MINUS_SIGNS).strip().lower()


def is_number(cell: str) -> bool:
    return _ANY_NUMBER.fullmatch(normalised(cell)) is not None


def is_word(cell: str) -> bool:
    """Whether a cell could be a name: it is not a number, a flag or a spelling of 'no value'."""
    text = normalised(cell)
    return not (text in _NO_NUMBER or text in _FLAGS or _ANY_NUMBER.fullmatch(text))


def number_text(value: float) -> str:
    """A number as text that reads back the same under either decimal mark."""
    text = repr(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and re.fullmatch(_UNSETTLED_POINT, text) else text


def is_error_sentence(cell: str) -> bool:
    return _ERROR_SENTENCE.fullmatch(normalised(cell)) is not None


def in_one_piece(text: pa.Array | pa.ChunkedArray) -> pa.Array:
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, f"^({pattern})$"), dtype=bool)


def decimal_mark(text: pa.Array) -> Mark:
    """The mark that these cells prove: 0,5 proves the comma, 1,234 nothing, a mixture nothing."""
    text = pc.utf8_trim_whitespace(text)
    text = text.filter(
        ~matches(text, rf"[+-]?\d*|.*[eE]\+?308|{_UNSETTLED_COMMA}|{_UNSETTLED_POINT}")
    )
    point = matches(text, f"{PLAIN_NUMBER}|{_COMMA_GROUPED}") & matches(text, ".*[.,].*")
    comma = matches(text, f"{_COMMA_NUMBER}|{_POINT_GROUPED}")
    if point.any() == comma.any():
        return None
    return "point" if point.any() else "comma"


def parse_numbers(
    text: pa.Array, mark: Mark = None, missing: Sequence[str] = (), mark_is_given: bool = False
) -> Numbers:
    """Read a column. `mark` is the table's decimal mark; the column's own cells overrule it."""
    values = None if mark == "comma" else _cast(text)
    numbers = Numbers(values) if values is not None else _parse_mixed(text, mark, mark_is_given)
    values = numbers.values
    if not (values.min(initial=0) > _DRAGON_GAP and values.max(initial=0) < _OVERFLOW):
        values = np.where(np.abs(values) < _OVERFLOW, values, np.nan)
        is_gap = values == _DRAGON_GAP
        if is_gap.any() and not (np.abs(values[~is_gap] - _DRAGON_GAP) < 500).any():
            values[is_gap] = np.nan
    if not missing:
        return Numbers(values, numbers.stray, numbers.unsettled)
    listed = is_listed(text, missing)
    listed |= np.isin(values, [float(m) for m in missing if re.fullmatch(PLAIN_NUMBER, m)])
    stray, unsettled = (rows[~listed[rows]] for rows in (numbers.stray, numbers.unsettled))
    return Numbers(np.where(listed, np.nan, values), stray, unsettled)


def is_listed(text: pa.Array, words: Sequence[str] | frozenset[str]) -> np.ndarray:
    wanted = pa.array([word.strip().lower() for word in words], pa.string())
    return np.asarray(pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(text)), wanted), dtype=bool)


def _cast(text: pa.Array) -> np.ndarray | None:
    """The quick way, for a column of plain numbers and the commonest gaps."""
    try:
        return np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(text)
    try:
        is_gap = pc.is_in(text, pa.array(_COMMON_GAPS))
        return np.asarray(pc.if_else(is_gap, "nan", text).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _parse_mixed(text: pa.Array, table_mark: Mark, mark_is_given: bool) -> Numbers:
    """Read each distinct cell once: plain numbers in bulk, and the rest one by one."""
    encoded = in_one_piece(pc.utf8_trim_whitespace(text)).dictionary_encode()
    cells, cell_of_row = encoded.dictionary, np.asarray(encoded.indices)
    mark = table_mark if mark_is_given else decimal_mark(cells) or table_mark
    points_group = mark == table_mark == "comma"

    plain = matches(cells, f"{PLAIN_NUMBER}|{_COMMA_NUMBER}")
    if mark != "comma":
        plain &= ~matches(cells, _UNSETTLED_COMMA)
    elif points_group:
        plain &= ~matches(cells, _UNSETTLED_POINT)
    values = np.full(len(cells), np.nan)
    values[plain] = pc.replace_substring(cells.filter(plain), ",", ".").cast(pa.float64())

    stray, unsettled, sentence = np.zeros((3, len(cells)), bool)
    for i, cell in zip(np.flatnonzero(~plain), cells.filter(~plain).to_pylist(), strict=True):
        cell = normalised(cell)
        if mark is None and re.fullmatch(_UNSETTLED_COMMA, cell):
            unsettled[i] = True
        elif (value := _spelled_number(cell, mark, points_group)) is not None:
            values[i] = value
        else:
            stray[i] = True
            sentence[i] = _ERROR_SENTENCE.fullmatch(cell) is not None
    # Sentences are a descriptor's errors only where no other text suggests a column of names.
    if sentence.sum() == stray.sum() or np.isfinite(values).sum() > stray.sum():
        stray &= ~sentence
    return Numbers(
        values[cell_of_row],
        np.flatnonzero(stray[cell_of_row]),
        np.flatnonzero(unsettled[cell_of_row]),
    )


def _spelled_number(cell: str, mark: Mark, points_group: bool) -> float | None:
    if cell in _NO_NUMBER:
        return np.nan
    if cell in _FLAGS:
        return _FLAGS[cell]
    cell = cell.removeprefix("'")  # a spreadsheet's mark for a number kept as text
    if not _ANY_NUMBER.fullmatch(cell):
        return None
    if re.fullmatch(_UNSETTLED_COMMA, cell):
        commas_group = mark != "comma"
    elif re.fullmatch(_UNSETTLED_POINT, cell):
        commas_group = not points_group
    else:
        commas_group = re.fullmatch(f"{_COMMA_GROUPED}|[^,.]*\\.?[^,.]*", cell) is not None
    cell = cell.replace(",", "") if commas_group else cell.replace(".", "").replace(",", ".")
    return float(re.sub("[ '’]", "", cell))
