"""Which rows are one compound: the same parent structure or, without one, the same descriptors."""

from collections.abc import Sequence

import numpy as np

from waac_cli.data.columns import Matrix
from waac_cli.data.dataset import Compounds

_SAMPLED_ROWS = 2000
# Values are compared to about nine digits, so that saving a table again does not change them.
_DROPPED_BITS = np.uint64(22)


def text_hashes(texts: Sequence[str] | np.ndarray) -> np.ndarray:
    """A hash for each text, the same in every process; 0 for empty text."""
    from pandas.util import hash_array

    texts = np.asarray(texts, dtype=object)
    return np.where(texts == "", np.uint64(0), hash_array(texts, categorize=False))


def value_hashes(matrix: Matrix, names: Sequence[str]) -> np.ndarray:
    """A hash for each row's values; 0 for a row that lacks most of them, which tells nothing."""
    if (known := matrix.hashes.get(tuple(names))) is not None:
        return known
    hashes, n_gaps = np.zeros(matrix.n_rows, np.uint64), np.zeros(matrix.n_rows, np.int64)
    values = np.empty(matrix.n_rows)
    bits = values.view(np.uint64)
    for name in names:
        np.add(matrix.columns[name], 0.0, out=values)  # -0.0 becomes 0.0
        if (gaps := np.isnan(values)).any():
            values[gaps] = np.inf
            n_gaps += gaps
        bits += np.uint64(3) << (_DROPPED_BITS - np.uint64(1))  # rounds, and lifts 0 to 1
        bits >>= _DROPPED_BITS
        hashes += bits
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= np.right_shift(hashes, np.uint64(29), out=bits)
    hashes |= np.uint64(1)
    hashes[3 * (len(names) - n_gaps) <= len(names)] = 0
    matrix.hashes[tuple(names)] = hashes
    return hashes


def are_distinctive(matrix: Matrix, names: Sequence[str], rows: np.ndarray) -> bool:
    """Whether equal values mean one compound: chance should make no two of these rows equal."""
    expected_pairs = len(rows) * (len(rows) - 1) / 2
    sample = rows[:: max(1, len(rows) // _SAMPLED_ROWS)]
    for name in names:
        counts = np.unique(matrix.columns[name][sample], return_counts=True)[1]
        # One more pair than was seen: a sample cannot show that values never coincide.
        expected_pairs *= ((counts * (counts - 1)).sum() + 1) / (
            len(sample) * (len(sample) - 1) + 1
        )
        if expected_pairs < 0.1:
            return True
    return False


def identify(
    matrix: Matrix,
    names: list[str],
    training: np.ndarray,
    structures: np.ndarray | None = None,
    labels: np.ndarray | None = None,
) -> Compounds:
    """The identity of every row. Only `training` rows judge how distinctive the columns are."""
    unknown = np.zeros(matrix.n_rows, np.uint64)
    return Compounds(
        structures=unknown if structures is None else structures,
        descriptors=value_hashes(matrix, names),
        labels=unknown if labels is None else labels,
        columns=names,
        distinctive=are_distinctive(matrix, names, training),
    )


def _by_values(compounds: Compounds, distinctive: bool) -> np.ndarray:
    """Where different compounds can have equal values, the id must agree as well."""
    if distinctive:
        return compounds.descriptors
    both = (compounds.descriptors != 0) & (compounds.labels != 0)
    return np.where(both, compounds.descriptors ^ compounds.labels, np.uint64(0))


def repeated_among(new: Compounds, known: Compounds) -> np.ndarray:
    """Mask of the rows of `new` whose compound is in `known`."""
    new_values, known_values = (_by_values(c, known.distinctive) for c in (new, known))
    by_values = (new_values != 0) & np.isin(new_values, known_values)
    if not new.structures.any():
        return by_values
    by_structure = np.isin(new.structures, known.structures)
    by_structure |= (new_values != 0) & np.isin(new_values, known_values[known.structures == 0])
    return np.where(new.structures != 0, by_structure, by_values)


def compound_groups(compounds: Compounds) -> np.ndarray:
    """A number for each row, shared by the rows of one compound."""
    values = _by_values(compounds, compounds.distinctive)
    has_structure = compounds.structures != 0
    # Equal values link two rows only if one of them has no structure to say otherwise.
    needless = has_structure.copy()
    if has_structure.any():
        needless[has_structure] = ~np.isin(values[has_structure], values[~has_structure])
    return linked(compounds.structures, np.where(needless, np.uint64(0), values))


def linked(*keys: np.ndarray) -> np.ndarray:
    """Numbers from 0, in order of first row, shared by rows that any key but 0 links."""
    first_row = np.arange(len(keys[0]))
    links = [(np.flatnonzero(k), np.unique(k[k != 0], return_inverse=True)[1]) for k in keys]
    while True:
        before = first_row.copy()
        for rows, member_of in links:
            lowest = np.full(len(rows), len(first_row))
            np.minimum.at(lowest, member_of, first_row[rows])
            np.minimum.at(first_row, first_row[rows], lowest[member_of])
            first_row = first_row[first_row]
        if (first_row == before).all():
            return np.unique(first_row, return_inverse=True)[1].astype(np.int64)
