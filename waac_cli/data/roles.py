"""What a column is for, judged from its name and its cells: id, structures or split marker."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from waac_cli.data.cells import Cells, name_key
from waac_cli.data.dataset import EXTERNAL, INTERNAL_TEST, TRAIN
from waac_cli.data.numbers import NO_LABEL, is_number, is_word
from waac_cli.data.smiles_text import holds_smiles, is_smiles_heading
from waac_cli.data.table import is_unnamed
from waac_cli.errors import InputError, listing

_THING = "compound|cmpd|cpd|comp|mol|molecule|molecular|sample|substance|chemical|drug|ligand|data"
_ID = re.compile(rf"(({_THING}|record|row|entry|reg) ?)?(id|identifier)s?")
_NAME = re.compile(rf"({_THING})? ?(name|title|code)s?|compound|cmpd|cpd|molecule|sample|drug|mol")
_NUMBER = re.compile(
    rf"(({_THING}|row|entry|serial|record|s|sl|sr|reg|line) ?)?(no|nr|num|number|index|idx|#|№)"
    r"|row( ?names?)?|rn|entry|serial|record|obs|level 0|.+ id|id .+"
    r"|(pubchem )?(compound )?[cs]id|cas ?(rn|no|number)?|chembl ?(id)?|zinc id|molregno|nsc"
    r"|inchi ?key|dtx[sc]id"
)
_TRAINING_WORDS = {"train", "training", "learn", "learning", "calibration", "cal"}
_EXTERNAL_WORDS = {"test", "testing", "external", "ext", "prediction", "holdout", "external test"}
_EXTERNAL_WORDS |= {"external validation"}
_INTERNAL_WORDS = {"valid", "validation", "val", "internal", "internal test"}
_INITIALS = {"l": "train", "tr": "train", "t": "test", "te": "test", "ts": "test", "v": "valid"}
_SAMPLE = 200


def id_rank(name: str) -> int | None:
    """0 for a name like 'id', 1 like 'name', 2 for none, 3 like 'No.'; None for other names."""
    key = name_key(re.sub(r"[.\-]", " ", name))
    if is_unnamed(name):
        return 2
    if name == "nO":  # the count of oxygen atoms
        return None
    ranked = ((0, _ID), (1, _NAME), (3, _NUMBER))
    return next((rank for rank, pattern in ranked if pattern.fullmatch(key)), None)


def could_be_id(name: str, column: pa.Array) -> bool:
    """Named like an id, with cells to match: Dragon's CID, for one, holds fractions."""
    if id_rank(name) is None:
        return False
    cells = [cell for cell in _sample(column) if cell.lower() not in NO_LABEL]
    numbers = [cell for cell in cells if is_number(cell)]
    if cells and len(numbers) == len(cells) and id_rank(name) in (1, 3):
        is_whole = all(re.fullmatch(r"\d+([.,]0*)?", cell) for cell in numbers)
        is_telling = id_rank(name) == 1 or name_key(name).endswith(" id")
        return is_whole and (is_telling or len(set(cells)) > len(cells) / 2)
    return bool(cells)


def find_id(cells: Cells, wanted: str | None, taken: Collection[str | None]) -> str | None:
    """The named column, else the one most like an id, else a first column of distinct text."""
    if wanted is not None:
        return cells.require(wanted, "data.id")
    free = [name for name in cells.names if name not in taken and name not in cells.clashes]
    named = [name for name in free if could_be_id(name, cells.columns[name])]
    named = [name for name in named if not is_unnamed(name) or name == cells.names[0]]
    best = min(named, key=lambda name: id_rank(name) or 0, default=None)
    if (best is None or (id_rank(best) or 0) > 1) and not (best and _is_text(cells.columns[best])):
        worded = [name for name in free[:2] if _is_text(cells.columns[name], distinct=True)]
        worded.sort(key=lambda name: holds_smiles(name, _sample(cells.columns[name])))
        return next(iter(worded), best)
    return best


def _sample(column: pa.Array) -> list[str]:
    rows = np.arange(0, len(column), max(1, len(column) // _SAMPLE))
    return [cell.strip() for cell in column.take(rows).to_pylist()]


def _is_text(column: pa.Array, distinct: bool = False) -> bool:
    cells = _sample(column)
    words = [cell for cell in cells if is_word(cell) or re.fullmatch(r"0\d+", cell)]
    return len(set(words) if distinct else words) > len(cells) / 2


def find_smiles(cells: Cells, wanted: str | None) -> str | None:
    if wanted is not None:
        return cells.require(wanted, "data.smiles")
    found = [
        name
        for name, column in cells.columns.items()
        if is_smiles_heading(name) or re.search("[A-Zcno]", column[0].as_py())
        if holds_smiles(name, _sample(column))
    ]
    # 'smiles' before 'solvent_smiles' before a column whose name says nothing.
    ranks = {name: (name_key(name) != "smiles", "smi" not in name_key(name)) for name in found}
    return min(found, key=ranks.__getitem__, default=None)


def _set_word(label: str) -> str:
    return name_key(label).removesuffix("set").strip()


def find_split_column(cells: Cells, taken: Collection[str | None]) -> str | None:
    """A column that says of every row, in words, whether it is for training or for testing."""
    known = _TRAINING_WORDS | _EXTERNAL_WORDS | _INTERNAL_WORDS
    for name, column in cells.columns.items():
        if name not in taken and _set_word(column[0].as_py()) in known:
            words = {_set_word(label) for label in column.unique().to_pylist()}
            if words <= known and words & _TRAINING_WORDS and words - _TRAINING_WORDS:
                return name
    return None


def sets_marked(cells: Cells, name: str, external_labels: Sequence[str]) -> np.ndarray:
    """TRAIN, INTERNAL_TEST or EXTERNAL for each row, as column `name` marks them."""
    labels, first_rows, label_of_row = np.unique(
        cells.text(name), return_index=True, return_inverse=True
    )
    words = [_set_word(label) for label in labels]
    if external_labels:
        wanted = {_set_word(label) for label in external_labels}
        if not wanted & set(words):
            raise InputError(
                f"{cells.source}: no row of '{name}' holds {listing(external_labels)}. Set "
                f"data.external_labels to some of {listing(labels.tolist())}."
            )
        codes = [EXTERNAL if word in wanted else TRAIN for word in words]
    else:
        # T is for test beside L (learn), but for training beside P (prediction).
        initials = _INITIALS if {"l", "tr"} & set(words) else {}
        words = [initials.get(word, word) for word in words]
        validation = INTERNAL_TEST if _EXTERNAL_WORDS & set(words) else EXTERNAL
        meaning = dict.fromkeys(_TRAINING_WORDS, TRAIN) | dict.fromkeys(_EXTERNAL_WORDS, EXTERNAL)
        meaning |= dict.fromkeys(_INTERNAL_WORDS, validation)
        for word, row in zip(words, first_rows, strict=True):
            if word not in meaning:
                raise InputError(
                    f"{cells.where(name, row)}: '{cells.cell(name, row)}' does not say training, "
                    "validation or test. Set data.external_labels to the values that mark "
                    f"external rows, out of {listing([repr(label) for label in labels])}."
                )
        codes = [meaning[word] for word in words]
    if TRAIN not in codes:
        raise InputError(
            f"{cells.source}: '{name}' marks no row for training. Check data.split_column and "
            "data.external_labels."
        )
    return np.array(codes, np.int8)[label_of_row]
