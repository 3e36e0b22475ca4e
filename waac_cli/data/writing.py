"""CSV that reads back exactly, and that a spreadsheet opens without running anything."""

from collections.abc import Mapping, Sequence
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waac_cli.data.numbers import PLAIN_NUMBER

_FORMULA = r"'*[=+\-@\t\r]"  # with any apostrophes, so that guarding can be undone
_CELLS_AT_ONCE = 1_000_000


def write_csv(
    columns: Mapping[str, Sequence[Any] | np.ndarray], stream: TextIO, header: bool = True
) -> None:
    """Write equally long columns. NaN and None are empty; floats keep every digit."""
    if header:
        stream.write(",".join(_text_cells(pa.array(list(columns), pa.string())).to_pylist()) + "\n")
    n_rows = max(map(len, columns.values()), default=0)
    step = max(1, _CELLS_AT_ONCE // max(1, len(columns)))
    for start in range(0, n_rows, step):
        cells = [_cells(values[start : start + step]) for values in columns.values()]
        lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        stream.write("\n".join(lines.to_pylist()) + "\n")


def unguarded(text: pa.Array) -> pa.Array:
    """Text as it was before `write_csv` put an apostrophe in front of it."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1")


def _cells(values: Sequence[Any] | np.ndarray) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # numbers and text in one column
        array = pa.array([None if v is None or v != v else str(v) for v in values], pa.string())
    text = array.cast(pa.string())
    return text if pa.types.is_primitive(array.type) else _text_cells(text)


def _text_cells(text: pa.Array) -> pa.Array:
    harmless = pc.match_substring_regex(text, f"^({PLAIN_NUMBER}|[+-])$")
    text = pc.if_else(harmless, text, pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1"))
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    # Semicolons and tabs too: a spreadsheet may be set to split cells at them.
    return pc.if_else(pc.match_substring_regex(text, '[",;\t\r\n]'), quoted, text)
