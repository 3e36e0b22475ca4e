"""Columns of numbers that would give the target away, or that only count the rows."""

import math
import re
from itertools import compress

import numpy as np

from waac_cli.data.cells import name_key
from waac_cli.data.columns import Matrix

_PREDICTIONS = "a model's predictions"
_COPY = "a monotone copy of the target"
_CLASS_SOURCE = "the classes follow from it alone"
COUNTER = "a row counter"
LEAKS = (_PREDICTIONS, _COPY, _CLASS_SOURCE, COUNTER)

NEAR_COPY = 0.95
_SCREENED_ROWS = 500
# Leave a column out only for a pattern that chance would show in under one column in a billion.
_LOG_ODDS = math.log(1e9)
_PREDICTION = re.compile(
    r"\$(x?pred|x?res|x?z-?score|pca).*|(.*[^a-z])?"
    r"(y?pred(ict(ed|ions?))?|y ?hat|fitted)([^a-z].*)?|(\w+ )?resid(uals?)?"
)
_ESTIMATE = re.compile(r"pred|calc(d|ulated)?|\b(est(imated?)?|model|fit|loo|cv|resid(ual)?)\b")
_MEASURED = re.compile(r"\b(obs(erved)?|exp(t|erimental)?|measured)\b")
_MARKER = re.compile(r"(is )?(set|subset|split|fold|cv fold|train|training|test)( set)?")
_ACTIVITY = re.compile(r"(.*[^a-z])?p?([iel][cd] ?50|activity|potency)([^a-z].*)?")


def reason_from_name(name: str, target: str | None) -> str | None:
    key = name_key(re.sub(r"(?<=[a-z])(?=Pred)", " ", name))
    if _PREDICTION.fullmatch(key):
        return _PREDICTIONS
    if target and _ESTIMATE.search(key):
        rest, stem = _ESTIMATE.sub("", key), _MEASURED.sub("", name_key(target))
        if re.sub(r"\W", "", rest) == re.sub(r"\W", "", stem):
            return _PREDICTIONS
    if _MARKER.fullmatch(key):
        return "marks a subset of the rows"
    return None


def row_counters(matrix: Matrix, names: list[str], rows: np.ndarray) -> list[str]:
    """The columns that number the rows, perhaps with gaps or in another order."""
    top = matrix.values(names, rows[:10])
    steps = np.diff(np.sort(top, axis=0), axis=0)
    possible = ((top == np.round(top)) | np.isnan(top)).all(axis=0) & (steps != 0).all(axis=0)
    return [name for name in compress(names, possible) if _counts_rows(matrix.columns[name][rows])]


def _counts_rows(column: np.ndarray) -> bool:
    values = column[~np.isnan(column)]
    n = len(values)
    if n < max(5, 0.8 * len(column)) or (values != np.round(values)).any() or values.min() < 0:
        return False
    span, steps = np.ptp(values) + 1, np.diff(values)
    if (steps > 0).all() or (steps < 0).all():
        return bool(n >= 15 or span == n or (n >= 8 and span <= 2 * n))
    if n >= 20 and (steps == 1).mean() > 0.8:  # restarts where tables were stacked
        return True
    # n whole numbers drawn from so narrow a span would hardly all differ.
    return len(np.unique(values)) == n and bool((n >= 10 and span == n) or n * n / span > 30)


def target_copies(
    matrix: Matrix, names: list[str], rows: np.ndarray, y: np.ndarray, classification: bool
) -> dict[str, str]:
    """Columns that are a monotone function of the target, or the source of its classes."""
    sample = rows[_screened(y[rows])]
    x = matrix.values(names, sample)
    if classification:
        possible = _separates(x, y[sample])
    else:
        steps = np.diff(x, axis=0)[np.diff(y[sample]) > 0]
        # Ties in the target leave their rows in any order, but cannot reverse a step.
        possible = ~((steps > 0).any(axis=0) & (steps < 0).any(axis=0))
    reasons = {}
    for name in compress(names, possible & (np.fmax.reduce(x) > np.fmin.reduce(x))):
        known = rows[~np.isnan(matrix.columns[name][rows])]
        values, targets = matrix.columns[name][known], y[known]
        if classification:
            if _gives_classes(values, targets, name):
                reasons[name] = _CLASS_SOURCE
        elif _is_monotone(values, targets):
            reasons[name] = _COPY
    return reasons


def near_copies(
    matrix: Matrix, names: list[str], rows: np.ndarray, y: np.ndarray, classification: bool
) -> dict[str, float]:
    """Columns whose correlation with the target, by value or by rank, is suspiciously high."""
    if len(rows) < 10 or (classification and len(np.unique(y[rows])) > 2):
        return {}
    sample = rows[_screened(y[rows])]
    x, y = matrix.values(names, sample), y[sample]
    x = x / np.fmax(np.fmax.reduce(np.abs(x)), 1e-300)
    known = ~np.isnan(x)
    x = np.where(known, x, np.nansum(x, axis=0) / np.maximum(known.sum(axis=0), 1))
    strength = _correlation(x, y)
    if not classification:
        for column in np.flatnonzero(strength > 0.2):
            by_rank = _correlation(_ranks(x[:, column])[:, None], _ranks(y))[0]
            # One far outlier can make the correlation by value as high as it likes.
            strength[column] = max(strength[column], by_rank) if by_rank > 0.8 else by_rank
    return {names[j]: float(strength[j]) for j in np.flatnonzero(strength > NEAR_COPY)}


def _screened(y: np.ndarray) -> np.ndarray:
    """A sample of rows in order of the target, from its lowest to its highest."""
    positions = np.linspace(0, len(y) - 1, min(len(y), _SCREENED_ROWS)).round().astype(int)
    return np.argsort(y, kind="stable")[positions]


def _ranks(values: np.ndarray) -> np.ndarray:
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[position]


def _correlation(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, y = x - x.mean(axis=0), y - y.mean()
    return np.abs(y @ x) / np.fmax(np.linalg.norm(x, axis=0) * np.linalg.norm(y), 1e-300)


def _log_orderings(values: np.ndarray) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return math.lgamma(len(values) + 1) - sum(math.lgamma(c + 1) for c in counts[counts > 1])


def _is_monotone(values: np.ndarray, y: np.ndarray) -> bool:
    if len(y) >= 5 and any(np.array_equal(_ranks(sign * values), _ranks(y)) for sign in (1, -1)):
        return len(np.unique(y)) >= 8 or _correlation(values[:, None], y)[0] > 1 - 1e-9
    if min(_log_orderings(values), _log_orderings(y)) < _LOG_ODDS:
        return False
    return any((np.diff(v[np.lexsort((v, y))]) >= 0).all() for v in (values, -values))


def _class_ranges(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class's lowest and highest values, (classes, columns), in rising order."""
    low = np.array([np.fmin.reduce(x[y == code]) for code in np.unique(y)])
    high = np.array([np.fmax.reduce(x[y == code]) for code in np.unique(y)])
    return np.sort(low, axis=0), np.sort(high, axis=0)


def _separates(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    low, high = _class_ranges(x, y)
    return (low[1:] < high[:-1]).sum(axis=0) == 0


def _gives_classes(values: np.ndarray, y: np.ndarray, name: str) -> bool:
    """A recoding of the classes, or a measurement that was cut into them at a threshold."""
    low, high = (bound[:, 0] for bound in _class_ranges(values[:, None], y))
    gaps = low[1:] - high[:-1]
    if not len(gaps) or (gaps <= 0).any():
        return False
    if (low == high).all() or _ACTIVITY.fullmatch(name_key(name)):
        return _log_orderings(y) > _LOG_ODDS / 2
    # A threshold leaves the classes touching; distinct clusters are an honest descriptor.
    return _log_orderings(y) > _LOG_ODDS and bool(gaps.max() < 0.2 * values.std())
