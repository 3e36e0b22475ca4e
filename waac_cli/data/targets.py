"""The target column: which rows have a value, the task, and class labels."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waac_cli.data.cells import Cells, tidied
from waac_cli.data.columns import numbers_in, unsettled_message
from waac_cli.data.dataset import Task
from waac_cli.data.numbers import (
    NO_LABEL,
    PLAIN_NUMBER,
    is_listed,
    is_number,
    normalised,
    number_text,
    parse_numbers,
)
from waac_cli.data.roles import find_id
from waac_cli.data.settings import TableSettings
from waac_cli.data.table import read_table
from waac_cli.errors import InputError, listing
from waac_cli.wording import counted

MOST_CLASSES = 100
_MOST_NUMBERED_CLASSES = 10
_VALUE = r"([+-]?[\d.,]*\d\.?(?:e[+-]?\d+)?)"
_RANGE = re.compile(rf"{_VALUE} ?(?:-|to|~|\.\.\.) ?{_VALUE}")
_CENSORED = re.compile(rf"(?:[<>]{{1,2}}=?|[≤≥⩽⩾]) ?{_VALUE}")


def with_targets(
    cells: Cells, id_name: str | None, target: str, path: Path, settings: TableSettings
) -> Cells:
    """`cells` with the target column of a second table, joined by id."""
    if id_name is None:
        raise InputError(f"{cells.source}: data.targets needs a column of ids. Name it in data.id.")
    own_form = TableSettings(ragged=settings.ragged, encoding=settings.encoding)
    table = read_table(path, own_form, [target], header_optional=True)
    if not table.has_header and len(table.names) == 2:
        key, source = table.names
    else:
        source = table.require(target, "data.targets")
        key = table.find(id_name) or find_id(table, None, [source]) or table.names[0]
    values: dict[str, str] = {}
    for row, (label, value) in enumerate(zip(table.text(key), table.text(source), strict=True)):
        if label and values.setdefault(_id_key(label), value) != value:
            raise InputError(
                f"{table.where(key, row)}: '{label}' is listed again with another target. "
                "Keep one row for each id."
            )
    ids = [_id_key(label) for label in cells.text(id_name)]
    if not values.keys() & set(ids):
        raise InputError(
            f"No id in {table.source} ({listing(list(values), 3)}) is in column '{id_name}' of "
            f"{cells.source} ({listing(ids, 3)}). Name the matching column in data.id."
        )
    column = pa.array([values.get(label, "") for label in ids], pa.string())
    if table.mark != cells.mark:  # each file has its own decimal mark
        numbers = parse_numbers(column, table.mark)
        if not len(numbers.stray) + len(numbers.unsettled):
            column = pa.array([number_text(value) for value in numbers.values.tolist()])
    name = cells.find(target) or target
    note = f"The targets come from {table.source}, joined by '{id_name}'."
    return replace(cells, columns=cells.columns | {name: column}, notes=[*cells.notes, note])


def _id_key(label: str) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFKC", label))


def infer_task(labels: np.ndarray) -> Task:
    """Words are classes, and so are two values, or a few whole numbers that each recur."""
    counts = Counter(dict(islice(Counter(labels.tolist()).items(), 3 * MOST_CLASSES)))
    numbers = [label for label in counts if is_number(label)]
    bounds = [c for c in map(normalised, counts) if _RANGE.fullmatch(c) or _CENSORED.fullmatch(c)]
    if not numbers:
        measured = sum(bool(re.match(r"[-+<>~(]?\d", label)) for label in counts)
        return "regression" if measured > _MOST_NUMBERED_CLASSES else "classification"
    if len(numbers) + len(bounds) < len(counts) / 2:
        return "classification"
    is_whole = all(re.fullmatch(r"-?\d+", label) for label in numbers)
    recur = len(counts) <= min(_MOST_NUMBERED_CLASSES, counts.total() / 5)
    if len(numbers) == len(counts) and (len(counts) <= 2 or (is_whole and recur)):
        return "classification"
    return "regression"


def read_labels(cells: Cells, name: str, settings: TableSettings) -> np.ndarray:
    """Each row's class label, or "". Whole numbers lose a trailing .0."""
    labels = pc.replace_substring_regex(tidied(cells.column(name)), r"^(-?\d+)[.,]00?$", r"\1")
    gaps = [*NO_LABEL, *settings.missing, "inf", "-inf", "infinity", "-infinity"]
    return pc.if_else(is_listed(labels, gaps), "", labels).to_numpy(zero_copy_only=False)


def label_key(label: Any) -> Any:
    """Labels that differ only in letter case or in how a number is written are one class."""
    text = re.sub(r"(?<=[a-z]{2})\.$", "", " ".join(normalised(str(label)).strip("\0").split()))
    return float(text) if re.fullmatch(PLAIN_NUMBER, text) else text


def classes_of(labels: np.ndarray, source: str, target: str) -> list[Any]:
    """The classes in order, each in its commonest spelling; whole numbers as integers."""
    spelling: dict[Any, str] = {}
    for label, _ in Counter(labels.tolist()).most_common():
        spelling.setdefault(label_key(label), label)
    classes = [spelling[key] for key in sorted(spelling, key=lambda k: (isinstance(k, str), k))]
    if len(classes) > MOST_CLASSES or (len(classes) > 10 and len(classes) > len(labels) / 2):
        raise InputError(
            f"{source}: '{target}' has {len(classes):,} different labels in {len(labels):,} rows "
            f"({listing(classes, 3)}), too many to be classes; at most {MOST_CLASSES} recurring "
            "ones can be. Check data.target, or set data.task=regression for a quantity."
        )
    if all(re.fullmatch(r"0|-?[1-9]\d{0,14}", label) for label in classes):
        return [int(label) for label in classes]
    return classes


def class_codes(labels: np.ndarray, classes: list[Any]) -> np.ndarray:
    """Each label's position among `classes`, or NaN."""
    code_of_key = {label_key(label): float(code) for code, label in enumerate(classes)}
    codes = {label: code_of_key.get(label_key(label), np.nan) for label in set(labels.tolist())}
    return np.array([codes[label] for label in labels], float)


def read_quantity(
    cells: Cells, name: str, settings: TableSettings, transform: str
) -> tuple[np.ndarray, list[str]]:
    """The target on the model's scale, NaN where a row has none, and notes on what was done."""
    numbers = numbers_in(cells, name, settings)
    if len(numbers.unsettled):
        raise InputError(unsettled_message(cells, name, numbers.unsettled[0]))
    values, text = numbers.values.copy(), cells.text(name)
    # Text in a target is never a descriptor program's error message, so look at every gap.
    worded = np.union1d(numbers.stray, _sentences(text, values, settings))
    found = {row: normalised(text[row]) for row in worded.tolist()}
    ranges = {row: m.groups() for row, cell in found.items() if (m := _RANGE.fullmatch(cell))}
    bounds = {row: m.groups() for row, cell in found.items() if (m := _CENSORED.fullmatch(cell))}
    notes = []
    for rows, key, kind, keeping in (
        (ranges, "ranges", "a range", "midpoint"),
        (bounds, "censored", "only a bound", "bound"),
    ):
        if not rows:
            continue
        policy, row = getattr(settings, key), next(iter(rows))
        if policy == "error":
            raise InputError(
                f"{cells.where(name, row)}: '{text[row]}' is {kind} "
                f"({counted(len(rows), 'such row')}). Set data.{key}={keeping} to use the "
                f"{keeping}, or data.{key}=drop to leave them out."
            )
        if policy == keeping:
            values[list(rows)] = _midpoints(rows, cells, name)
        done = f"the {keeping} was used" if policy == keeping else "they count as missing"
        notes.append(f"{len(rows):,} targets in {cells.source} are {kind}: {done}.")
    other = [row for row in found if row not in ranges and row not in bounds]
    if other and settings.stray_text == "error":
        raise InputError(
            f"{cells.where(name, other[0])}: '{cells.cell(name, other[0])}' is not a number "
            f"({counted(len(other), 'such row')}). Correct it, or set data.stray_text=missing to "
            "leave such rows out, or data.task=classification if the values are classes."
        )
    if transform == "log10":
        if (values <= 0).any():
            row = int(np.argmax(values <= 0))
            raise InputError(
                f"{cells.where(name, row)}: {text[row]} has no logarithm. Correct the value, or "
                "set data.transform=none."
            )
        values = np.log10(values)
    return values, notes


def _sentences(text: np.ndarray, values: np.ndarray, settings: TableSettings) -> np.ndarray:
    listed = {normalised(word) for word in settings.missing}
    gaps = np.flatnonzero(np.isnan(values))
    spaced = [row for row in gaps if " " in text[row] and normalised(text[row]) not in listed]
    return np.array(spaced, int)


def _midpoints(ends_of_row: dict[int, tuple[str, ...]], cells: Cells, name: str) -> np.ndarray:
    ends = [_written_out(*pair) for pair in ends_of_row.values()]
    numbers = parse_numbers(pa.array([end for pair in ends for end in pair]), cells.mark)
    values = numbers.values.reshape(len(ends), 2).mean(axis=1)
    if np.isnan(values).any():
        row = list(ends_of_row)[int(np.isnan(values).argmax())]
        raise InputError(unsettled_message(cells, name, row))
    return values


def _written_out(low: str, high: str | None = None) -> tuple[str, str]:
    """Both ends of a range. Chemists shorten 216-218 to 216-8; a bound is both its ends."""
    high = high or low
    if low.isdecimal() and high.isdecimal() and len(high) < len(low):
        full = int(low[: -len(high)] + high)
        high = str(full if full >= int(low) else full + 10 ** len(high))
    return low, high
