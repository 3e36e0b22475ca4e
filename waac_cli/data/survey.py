"""The training table, read: the role of each column, and the columns that may be descriptors."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from waac_cli.data.cells import Cells
from waac_cli.data.cleaning import select
from waac_cli.data.columns import checked, numbers_by_name, numbers_in
from waac_cli.data.dataset import EXTERNAL, Schema
from waac_cli.data.leaks import COUNTER, reason_from_name, row_counters, target_copies
from waac_cli.data.numbers import Numbers, is_word
from waac_cli.data.roles import could_be_id, find_id, find_smiles, find_split_column, sets_marked
from waac_cli.data.samples import Samples
from waac_cli.data.settings import DEFAULT_EXTERNAL, DataSpec
from waac_cli.data.table import is_unnamed, read_table
from waac_cli.data.targets import class_codes, classes_of, infer_task, read_labels, with_targets
from waac_cli.errors import InputError, listing

FEW_COLUMNS = 10  # beside SMILES, so few may be mere annotations
_DRESSED_NUMBER = re.compile(r"[^\w\s]{0,2} ?\d[\d.,]*([^\w\s]|°[CF]| [^\d\s]\S*| ?± ?[\d.,]+)?")
# How a project's tables are written, unlike the sheet or the decimal mark of one file.
_LASTING_KEYS = {"samples_in_columns", "missing", "stray_text", "repeated_names"}
_LASTING_KEYS |= {"ranges", "censored"}


@dataclass
class Survey:
    samples: Samples
    schema: Schema  # its classes are not yet known, since only training rows may decide them
    split_column: str | None = None
    group_column: str | None = None
    usable: list[str] = field(default_factory=list)  # what identifies a compound
    requested: list[str] = field(default_factory=list)  # the pool, before cleaning
    exact: set[str] = field(default_factory=set)
    left_out: dict[str, str] = field(default_factory=dict)
    question: str | None = None  # what the spec must settle before a run

    def marked_sets(self, spec: DataSpec) -> np.ndarray:
        """The sets that the table itself gives; all TRAIN without a split column."""
        if self.split_column is None:
            return np.zeros(len(self.samples), np.int8)
        return sets_marked(self.samples.cells, self.split_column, spec.external_labels)

    def numeric_target(self) -> np.ndarray:
        y = self.samples.y
        if self.schema.task == "regression":
            return y
        return class_codes(y, classes_of(y, self.samples.cells.source, self.schema.target))


def survey_table(spec: DataSpec) -> Survey:
    """Read `spec.train`. An empty `spec.target` reads it as a table without targets."""
    cells = read_table(spec.train, spec, [spec.target] if spec.target else [])
    named = {cells.find(name) for name in (spec.target, spec.groups, spec.split_column) if name}
    id_name = find_id(cells, spec.id, named | {cells.find(name) for name in spec.descriptors})
    if spec.targets is not None and spec.target:
        cells = with_targets(cells, id_name, spec.target, spec.targets, spec)
    target = cells.require(spec.target, "data.target") if spec.target else ""
    if target == id_name:
        raise InputError(f"data.id and data.target both name '{target}'. Change one of them.")
    schema = Schema(
        target=target,
        task=spec.task or "regression",
        transform=spec.transform,
        id=id_name,
        smiles=find_smiles(cells, spec.smiles),
        reading=spec.model_dump(include=_LASTING_KEYS, exclude_defaults=True),
        unnamed_columns=[] if cells.has_header else cells.names,
        case_twins=cells.twins,
    )
    survey = Survey(Samples.of(cells, id_name), schema)
    if spec.groups is not None:
        survey.group_column = cells.require(spec.groups, "data.groups")
    if target:
        survey.samples.leave_out(read_labels(cells, target, spec) == "", "no target")
    if spec.split_column is not None:
        survey.split_column = cells.require(spec.split_column, "data.split_column")
    elif spec.split == "auto" and spec.external == DEFAULT_EXTERNAL:
        survey.split_column = find_split_column(survey.samples.cells, named)
    if target:
        _read_target(survey, spec)
    if _ends_in_summary(survey):
        last = np.arange(len(survey.samples)) == len(survey.samples) - 1
        survey.samples.leave_out(last, "the look of a summary, not a compound")
    _sort_columns(survey, spec)
    return survey


def _read_target(survey: Survey, spec: DataSpec) -> None:
    samples, target = survey.samples, survey.schema.target
    if spec.task is None and spec.transform == "none":
        labels = read_labels(samples.cells, target, spec)
        task = infer_task(labels[survey.marked_sets(spec) != EXTERNAL])
        survey.schema = replace(survey.schema, task=task)
        samples.notes.append(f"The task is {task}, judging by '{target}'; data.task changes it.")
    elif spec.task == "classification" and spec.transform != "none":
        raise InputError("Classes have no logarithm. Remove data.transform or change data.task.")
    samples.read_target(target, survey.schema, spec)


def _ends_in_summary(survey: Survey) -> bool:
    """Only the last row lacks an id, and it lacks a structure too or sums up the target."""
    samples, schema = survey.samples, survey.schema

    def only_last_lacks(name: str | None) -> bool:
        if name is None or samples.cells.cell(name, -1):
            return False
        return bool((samples.cells.text(name)[:-1] != "").all())

    if len(samples) < 5 or not only_last_lacks(schema.id):
        return False
    if schema.target and schema.task == "regression":
        y = schema.to_original_unit(samples.y)
        if np.isclose(y[-1], [y[:-1].sum(), y[:-1].mean()], rtol=1e-3).any():
            return True
    return schema.smiles != schema.id and only_last_lacks(schema.smiles)


def _sort_columns(survey: Survey, spec: DataSpec) -> None:
    """Give every column either a place in the pool or a reason for being left out."""
    samples, schema, cells = survey.samples, survey.schema, survey.samples.cells
    names = [name for name in cells.names if name != schema.target]
    numbers, reasons = _read_columns(survey, spec, names)
    samples.values = {name: numbers[name].values for name in numbers if name not in reasons}
    reasons |= _not_descriptors(survey, spec)
    own = [name for name in names if name not in reasons]

    computed = dict.fromkeys(_computed_names(survey, spec, own))
    wanted, exact, excluded = _wanted(spec, [*names, *computed], schema.target, cells.source)
    for name in names:
        if name in computed:
            reasons[name] = "computed afresh from the structures"
        elif name in exact:
            reasons.pop(name, None)
        elif name in excluded:
            reasons.setdefault(name, "in data.exclude")
        elif computed:
            reasons.setdefault(name, "descriptors are computed; name it in data.descriptors")
        elif name not in wanted:
            reasons.setdefault(name, "not in data.descriptors")
    survey.left_out = {name: reasons[name] for name in names if name in reasons}

    from_table = [name for name in names if name not in reasons]
    usable = [] if computed else [n for n in own if n in numbers and n not in excluded]
    samples.values = {name: numbers[name].values for name in usable}
    for name in from_table:
        parsed = numbers[name] if name in numbers else numbers_in(cells, name, spec)
        samples.values[name] = checked(cells, name, parsed, spec)
    survey.schema = replace(
        schema, computed=[n for n in computed if n in wanted and n not in excluded]
    )
    survey.requested, survey.exact = from_table + survey.schema.computed, exact
    survey.usable = survey.requested if computed else usable
    dressed = [n for n, why in survey.left_out.items() if why == "text" and _has_units(cells, n)]
    if dressed := [name for name in dressed if name in wanted and name not in excluded]:
        samples.warnings.append(
            "Left out as text, though their cells hold numbers with a unit or sign: "
            f"{listing(dressed)}. Remove these from the cells to use the columns."
        )


def _read_columns(
    survey: Survey, spec: DataSpec, names: list[str]
) -> tuple[dict[str, Numbers], dict[str, str]]:
    """The columns as numbers, and a reason for each that has a role or is mostly text."""
    cells = survey.samples.cells
    roles = {
        survey.schema.id: "id",
        survey.schema.smiles: "structures",
        survey.split_column: "marks training and test rows",
        survey.group_column: "groups",
    }
    names = [name for name in names if name not in cells.clashes]
    reasons = {
        name: roles.get(name, "text") for name in names if name in roles or _is_words(cells, name)
    }
    numbers = numbers_by_name(cells, [name for name in names if name not in reasons], spec)
    for name, column in numbers.items():
        if len(column.stray) > np.isfinite(column.values).sum() + len(column.unsettled):
            reasons[name] = "text"
    return numbers, reasons


def _is_words(cells: Cells, name: str) -> bool:
    """Spares a long column of names from being read cell by cell."""
    column = cells.columns[name]
    if len(column) < 1000 or not is_word(column[0].as_py()):
        return False
    sample = column.take(np.arange(0, len(column), len(column) // 100)).to_pylist()
    return all(map(is_word, sample)) and len(set(sample)) > len(sample) / 2


def _has_units(cells: Cells, name: str) -> bool:
    top = [cell.strip() for cell in cells.columns[name][:20].to_pylist() if cell.strip()]
    return sum(_DRESSED_NUMBER.fullmatch(cell) is not None for cell in top) > len(top) / 2


def _not_descriptors(survey: Survey, spec: DataSpec) -> dict[str, str]:
    """Columns of numbers that identify the rows or give the target away."""
    samples, schema = survey.samples, survey.schema
    reasons = {}
    for name in samples.values:
        if is_unnamed(name):
            reasons[name] = "has no name"
        elif could_be_id(name, samples.cells.columns[name]):
            reasons[name] = "an id"
        elif reason := reason_from_name(name, schema.target):
            reasons[name] = reason
    names = [name for name in samples.values if name not in reasons]
    training = np.flatnonzero(survey.marked_sets(spec) != EXTERNAL)
    reasons |= dict.fromkeys(row_counters(samples.matrix, names, training), COUNTER)
    if schema.target:
        y, classification = survey.numeric_target(), schema.task == "classification"
        copies = target_copies(samples.matrix, names, training, y, classification)
        reasons = copies | reasons
    return reasons


def _computed_names(survey: Survey, spec: DataSpec, own: list[str]) -> list[str]:
    """The descriptors that RDKit would supply, or none if the table's own are meant."""
    cells, smiles = survey.samples.cells, survey.schema.smiles
    if spec.compute and smiles is None:
        raise InputError(
            f"data.compute is true, but no column of {cells.source} looks like SMILES. Name it in "
            "data.smiles."
        )
    if smiles is None or spec.compute is False:
        return []
    if spec.compute is None:
        excluded = set(select(spec.exclude, cells.names, "data.exclude", None)[0])
        own = [name for name in own if name not in excluded]
        if select(spec.descriptors, survey.samples.values, "data.descriptors", None)[0]:
            return []
        own = [n for n in own if n in cells.clashes or not np.isnan(survey.samples.values[n]).all()]
        if 0 < len(own) <= FEW_COLUMNS:
            survey.question = (
                f"{cells.source} has structures in '{smiles}' and only a few columns of numbers "
                f"({listing(own, 4)}). Set data.compute=true to compute RDKit's descriptors from "
                "the structures, or data.compute=false to use these columns."
            )
        if own:
            return []
    from waac_cli.data.molecules import descriptor_names

    return descriptor_names()


def _wanted(
    spec: DataSpec, names: list[str], target: str, source: str
) -> tuple[Collection[str], set[str], set[str]]:
    """The names that data.descriptors matches, those it gives exactly, and those excluded."""
    known = dict.fromkeys([*names, target] if target else names)
    wanted, exact = select(spec.descriptors, known, "data.descriptors", source)
    excluded, excluded_exactly = select(spec.exclude, known, "data.exclude", source)
    if target in exact:
        raise InputError(f"data.descriptors names the target, '{target}'. Remove it from the list.")
    exact -= excluded_exactly
    return set(wanted or names), exact, set(excluded) - exact
