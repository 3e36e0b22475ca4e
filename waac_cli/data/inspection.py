"""How a table is read, without splitting it or computing anything from its structures."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from waac_cli.data import account as accounts
from waac_cli.data.cleaning import uninformative
from waac_cli.data.compounds import compound_groups, identify
from waac_cli.data.dataset import EXTERNAL
from waac_cli.data.keys import validated
from waac_cli.data.settings import DataSpec
from waac_cli.data.survey import survey_table
from waac_cli.data.targets import classes_of


def inspect_table(path: Path, keys: dict[str, Any], jobs: int = 1) -> dict[str, Any]:
    """`keys` are those of a spec's data section, where the target may be absent."""
    target = keys.get("target")
    keys = keys | {"train": path, "target": "" if target is None else target}
    return inspect_spec(validated(DataSpec, keys, "data"), jobs)


def inspect_spec(spec: DataSpec, jobs: int = 1) -> dict[str, Any]:
    """The account of `spec.train` as JSON. Rows that it marks as external decide nothing."""
    survey = survey_table(spec)
    samples, schema = survey.samples, survey.schema
    names = [name for name in survey.requested if name not in schema.computed]
    if schema.target:
        samples.leave_out_empty(names)
        if schema.smiles is not None:
            samples.read_structures(schema.smiles, [], jobs, None)
    training = np.flatnonzero(survey.marked_sets(spec) != EXTERNAL)
    matrix = samples.matrix
    useless = uninformative(matrix, names, training, spec.max_missing, survey.exact)
    pool = [name for name in names if name not in useless]
    account = accounts.new_account([samples], survey.left_out | useless)
    accounts.add_gaps(account, matrix, pool)
    if schema.target:
        if schema.task == "classification":
            classes = classes_of(samples.y, samples.cells.source, schema.target)
            schema = replace(schema, classes=classes)
        y = survey.numeric_target()
        accounts.add_near_copies(account, matrix, pool, training, y, schema)
        columns = [name for name in survey.usable if name in samples.values]
        compounds = identify(matrix, columns, training, samples.structures, samples.labels)
        accounts.add_repeats(account, compound_groups(compounds), samples.ids, y, schema)
    if schema.computed:
        account["notes"].append(
            f"A run computes {len(schema.computed)} RDKit descriptors from '{schema.smiles}'."
        )
    elif survey.question:
        account["warnings"].append(survey.question)
    elif not pool:
        account["warnings"].append("No column is usable as a descriptor.")
    return {
        "rows": len(samples),
        "id": schema.id,
        "target": schema.target or None,
        "task": schema.task if schema.target else None,
        "classes": schema.classes,
        "smiles": schema.smiles,
        "split_column": survey.split_column,
        "groups": survey.group_column,
        "descriptors": pool,
        "computed": schema.computed,
        **account,
    }
