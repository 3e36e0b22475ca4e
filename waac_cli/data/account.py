"""What was done to the data, as JSON and as sentences."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from waac_cli.data.columns import Matrix
from waac_cli.data.dataset import Schema
from waac_cli.data.leaks import LEAKS, near_copies
from waac_cli.data.samples import Samples
from waac_cli.errors import listing
from waac_cli.wording import by_reason

_MOST_LISTED = 1000


def new_account(tables: Sequence[Samples], left_out: dict[str, str]) -> dict[str, Any]:
    rows_left_out: dict[str, list[str]] = {}
    for table in tables:
        for reason, ids in table.left_out.items():
            rows_left_out.setdefault(reason, []).extend(ids)
    used = sum(map(len, tables))
    notes = [note for table in tables for note in (*table.notes, *table.row_notes)]
    warnings = [warning for table in tables for warning in table.warnings]
    if kinds := sorted(by_reason(left_out).items(), key=lambda kind: -len(kind[1])):
        counts = ", ".join(f"{why.split(';')[0]} ({len(names):,})" for why, names in kinds)
        notes.append(f"Columns left out: {counts}.")
    if leaks := [f"{name} ({why})" for name, why in left_out.items() if why in LEAKS]:
        notes.append(
            f"Left out, as they could give the target away: {listing(leaks)}. To use such a "
            "column, name it exactly in data.descriptors."
        )
    return {
        "rows_read": used + sum(map(len, rows_left_out.values())),
        "rows_used": used,
        "rows_left_out": {
            reason: {"count": len(ids), "ids": ids[:_MOST_LISTED]}
            for reason, ids in rows_left_out.items()
        },
        "left_out": left_out,
        "imputed": {},
        "repeated_compounds": [],
        "conflicts": [],
        "notes": list(dict.fromkeys(notes)),
        "warnings": warnings,
    }


def add_gaps(account: dict[str, Any], matrix: Matrix, pool: Sequence[str]) -> None:
    gaps = {name: int(np.count_nonzero(np.isnan(matrix.columns[name]))) for name in pool}
    imputed = account["imputed"] = {name: count for name, count in gaps.items() if count}
    if imputed:
        account["notes"].append(
            f"Gaps get the training median: {sum(imputed.values()):,} in "
            f"{listing(list(imputed), 5)}."
        )


def add_near_copies(
    account: dict[str, Any],
    matrix: Matrix,
    pool: list[str],
    training: np.ndarray,
    y: np.ndarray,
    schema: Schema,
) -> None:
    found = near_copies(matrix, pool, training, y, schema.task == "classification")
    if found:
        strongest = sorted(found, key=found.__getitem__, reverse=True)
        named = [f"{name} (correlation {found[name]:.3f})" for name in strongest]
        account["warnings"].append(
            f"Nearly a copy of the target: {listing(named, 5)}. If it is a measurement or derived "
            "from the target, the results are too good: add it to data.exclude."
        )


def add_repeats(
    account: dict[str, Any], compounds: np.ndarray, ids: np.ndarray, y: np.ndarray, schema: Schema
) -> None:
    """List the training compounds that have several rows, and those whose targets differ."""
    rows = np.flatnonzero(np.bincount(compounds)[compounds] > 1)
    if not len(rows):
        return
    rows = rows[np.argsort(compounds[rows], kind="stable")]
    repeats = np.split(rows, np.flatnonzero(np.diff(compounds[rows])) + 1)
    conflicts = [group for group in repeats if (y[group] != y[group[0]]).any()]

    def targets(group: np.ndarray) -> list[Any]:
        if schema.task == "classification":
            return [schema.classes[int(code)] for code in y[group]]
        return [float(f"{value:.12g}") for value in schema.to_original_unit(y[group])]

    account["repeated_compounds"] = [ids[group].tolist() for group in repeats[:_MOST_LISTED]]
    account["conflicts"] = [
        {"ids": ids[group].tolist(), "targets": targets(group)}
        for group in conflicts[:_MOST_LISTED]
    ]
    account["notes"].append(
        f"Compounds with several rows: {len(repeats):,}. The rows of each stay in one fold."
    )
    if conflicts:
        examples = [
            listing([f"{i} = {t}" for i, t in zip(ids[group], targets(group), strict=True)], 3)
            for group in conflicts[:3]
        ]
        account["notes"].append(
            f"Compounds with conflicting measurements, all of which are kept: {len(conflicts):,} "
            f"({'; '.join(examples)}{'; ...' * (len(conflicts) > 3)})."
        )


def repeated_note(ids: np.ndarray, repeated: np.ndarray) -> list[str]:
    if not repeated.any():
        return []
    return [
        f"External rows whose compound is also a training row do not count towards the external "
        f"statistics: {repeated.sum():,} ({listing(ids[repeated].tolist(), 5)})."
    ]


INDISTINCT_NOTE = (
    "Different compounds can have equal values in so few or such coarse columns, so two rows count "
    "as one compound only if their ids agree too."
)
