"""The training table, read: the role of each column, and the columns that may be descriptors."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from waac_cli.data.cells import Cells
from waac_cli.data.cleaning import select
from waac_cli.data.columns import checked, numbers_in
from waac_cli.data.dataset import EXTERNAL, Schema
from waac_cli.data.leaks import COUNTER, reason_from_name, row_counters, target_copies
from waac_cli.data.numbers import is_word
from waac_cli.data.roles import could_be_id, find_id, find_smiles, find_split_column, sets_marked
from waac_cli.data.samples import Samples
from waac_cli.data.settings import DEFAULT_EXTERNAL, DataSpec
from waac_cli.data.table import is_unnamed, read_table
from waac_cli.data.targets import class_codes, classes_of, infer_task, read_labels, with_targets
from waac_cli.errors import InputError, listing

FEW_COLUMNS = 10  # beside SMILES, so few may be mere annotations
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


def _sort_columns(survey: Survey, spec: DataSpec) -> None:
    """Give every column either a place in the pool or a reason for being left out."""
    samples, schema, cells = survey.samples, survey.schema, survey.samples.cells
    roles = {
        schema.id: "id",
        schema.smiles: "structures",
        survey.split_column: "marks training and test rows",
        survey.group_column: "groups",
    }
    names = [name for name in cells.names if name != schema.target]
    numbers, reasons = {}, {}
    for name in names:
        if name in cells.clashes:
            continue
        if name in roles and name not in spec.descriptors:
            reasons[name] = roles[name]
        elif _is_words(cells, name):
            reasons[name] = "text"
        else:
            numbers[name] = numbers_in(cells, name, spec)
            known = np.count_nonzero(~np.isnan(numbers[name].values))
            if len(numbers[name].stray) > known + len(numbers[name].unsettled):
                reasons[name] = "text"
            else:
                samples.values[name] = numbers[name].values
    reasons = _not_descriptors(survey, spec) | reasons

    own = [name for name in names if name not in reasons]
    computed = _computed_names(survey, spec, own)
    candidates = list(dict.fromkeys([*names, *computed]))
    wanted, exact, excluded = _wanted(spec, candidates, schema.target, cells.source)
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

    from_table = [name for name in names if name not in reasons]
    for name in from_table:
        parsed = numbers[name] if name in numbers else numbers_in(cells, name, spec)
        samples.values[name] = checked(cells, name, parsed, spec)
    computed = [name for name in computed if name in wanted and name not in excluded]
    survey.schema = replace(schema, computed=computed)
    survey.requested, survey.exact = from_table + computed, exact
    usable = (name for name in own if name in samples.values and name not in excluded)
    survey.usable = survey.requested if computed else list(usable)
    survey.left_out = {name: reasons[name] for name in names if name in reasons}
    samples.values = {
        n: samples.values[n] for n in (*survey.usable, *from_table) if n not in computed
    }
    if worded := [
        n for n, why in survey.left_out.items() if why == "text" and _has_units(cells, n)
    ]:
        samples.warnings.append(
            f"Left out as text, though their cells hold numbers with a unit or sign: "
            f"{listing(worded)}. Remove these from the cells to use the columns."
        )


def _is_words(cells: Cells, name: str) -> bool:
    """Spares a long column of names from being read cell by cell."""
    column = cells.columns[name]
    if len(column) < 1000 or not is_word(column[0].as_py()):
        return False
    sample = column.take(np.arange(0, len(column), len(column) // 100)).to_pylist()
    return all(map(is_word, sample)) and len(set(sample)) > len(sample) / 2


def _has_units(cells: Cells, name: str) -> bool:
    top = [cell.split() for cell in cells.columns[name][:5].to_pylist()]
    return all(
        0 < len(words) < 3 and not is_word(words[0].strip("%$€£°")) and is_word("".join(words))
        for words in top
    )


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
        if spec.descriptors and select(spec.descriptors, cells.names, "data.descriptors", None)[0]:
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
