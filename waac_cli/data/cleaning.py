"""The pool: the columns that the spec asks for, less those that carry no information."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from waac_cli.data.cells import name_key
from waac_cli.data.columns import Matrix
from waac_cli.errors import InputError, suggestion


def select(
    entries: Sequence[str], names: Collection[str], key: str, source: str | None
) -> tuple[list[str], set[str]]:
    """The names that a list of names and patterns stands for, and those that it names exactly.

    An entry that matches nothing is an error when `source` names the table.
    """
    chosen, exact = [], set()
    by_key: dict[str, list[str]] = {}
    for name in names if entries else ():
        by_key.setdefault(name_key(name), []).append(name)
    for entry in entries:
        found = [entry] if entry in names else by_key.get(name_key(entry), [])
        if len(found) == 1:
            exact.update(found)
        else:
            # Only * and ? are special: brackets are part of names such as F01[N-N].
            pattern = re.sub(r"(\\\*)+", ".*", re.escape(entry)).replace(r"\?", ".")
            found = [name for name in names if re.fullmatch(pattern, name)]
            if not found and pattern != re.escape(entry):
                found = [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
        if not found and source is not None:
            advice = (
                ' Write a list in brackets, with quotes around odd names: [a, "F01[N-N]"].'
                if "," in entry
                else suggestion(entry, names) or " waac inspect lists the columns."
            )
            raise InputError(f"{key}: no column of {source} matches '{entry}'.{advice}")
        chosen += found
    return list(dict.fromkeys(chosen)), exact


def uninformative(
    matrix: Matrix,
    names: Sequence[str],
    training: np.ndarray,
    max_missing: float,
    exact: Collection[str] = (),
) -> dict[str, str]:
    """Why each column should go, judged on the training rows. Only emptiness removes `exact`."""
    reasons = {}
    kept: dict[float, list[str]] = {}  # by a weighted sum, which equal columns share
    weights = np.random.default_rng(0).random(len(training))
    everything = len(training) == matrix.n_rows

    def values_of(name: str) -> np.ndarray:
        return matrix.columns[name] if everything else matrix.columns[name][training]

    for name in sorted(names, key=lambda name: name not in exact):
        values = values_of(name)
        gaps = np.count_nonzero(np.isnan(values))
        weighted = values * weights
        alike = kept.setdefault(np.nansum(weighted) if gaps else weighted.sum(), [])
        if gaps == len(values):
            reasons[name] = "empty"
        elif name in exact:
            alike.append(name)
        elif gaps > max_missing * len(values):
            reasons[name] = f"too many gaps ({gaps:,} of {len(values):,} rows)"
        elif np.fmin.reduce(values) == np.fmax.reduce(values):
            reasons[name] = "constant"
        else:
            twins = (o for o in alike if np.array_equal(values, values_of(o), equal_nan=True))
            if (twin := next(twins, None)) is None:
                alike.append(name)
            else:
                reasons[name] = f"duplicate of {twin}"
    return reasons
