"""Tables to a Dataset. The order is: parse, roles, split, and only then anything learnt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from waac_cli.data import account as accounts
from waac_cli.data.cleaning import uninformative
from waac_cli.data.columns import Matrix
from waac_cli.data.compounds import compound_groups, identify, linked, repeated_among
from waac_cli.data.dataset import EXTERNAL, INTERNAL_TEST, TRAIN, Compounds, Dataset, Schema, Task
from waac_cli.data.partition import assign_sets, group_hashes, split_method
from waac_cli.data.samples import Progress, Samples, read_like_training
from waac_cli.data.settings import MAX_MISSING, DataSpec
from waac_cli.data.survey import Survey, survey_table
from waac_cli.data.targets import class_codes, classes_of, label_key
from waac_cli.errors import InputError, listing
from waac_cli.wording import counted

FEWEST_ROWS = 3


def load_dataset(spec: DataSpec, seed: int, jobs: int = 1, progress: Progress = None) -> Dataset:
    """`progress` is told (done, total) while descriptors are computed from structures."""
    if not spec.target:
        raise InputError("data.target is empty. Give the name of the column to predict.")
    return _Loading(spec, seed, jobs, progress).dataset()


def dataset_from_arrays(
    x: np.ndarray,
    y: np.ndarray,
    names: Sequence[str],
    task: Task,
    groups: np.ndarray | None = None,
) -> Dataset:
    """Every row for training."""
    x, y, names = np.asarray(x, float), np.asarray(y), list(names)
    matrix = Matrix(dict(zip(names, np.asfortranarray(x).T, strict=True)), len(x))
    rows = np.arange(len(x))
    left_out = uninformative(matrix, names, rows, MAX_MISSING)
    if len(left_out) == len(names):
        del left_out[min(names, key=lambda name: left_out[name] == "empty")]
    pool = [name for name in names if name not in left_out]
    classes = []
    if task == "classification":
        labels, y = np.unique(y, return_inverse=True)
        # In a table's order, whatever their letter case, since the folds follow the order.
        keys = [label_key(label) for label in labels]
        order = sorted(range(len(keys)), key=lambda k: (isinstance(keys[k], str), keys[k]))
        classes, y = labels[order].tolist(), np.argsort(order)[y]
    compounds = identify(matrix, names, rows)
    given = rows if groups is None else np.unique(groups, return_inverse=True)[1]
    account = accounts.new_account([], left_out) | {"rows_read": len(x), "rows_used": len(x)}
    accounts.add_gaps(account, matrix, pool)
    return Dataset(
        x=matrix.values(pool),
        y=y.astype(float),
        names=pool,
        ids=(rows + 1).astype(str),
        sets=np.full(len(x), TRAIN, np.int8),
        groups=linked(compound_groups(compounds) + 1, given + 1),
        repeated=np.zeros(len(x), bool),
        schema=Schema("y", task, classes),
        account=account,
        compounds=compounds,
    )


class _Loading:
    """The tables of a run, stacked in the order: training, internal test, external."""

    def __init__(self, spec: DataSpec, seed: int, jobs: int, progress: Progress) -> None:
        self.spec, self.jobs, self.progress = spec, jobs, progress
        self.survey = survey = survey_table(spec)
        if survey.question:
            raise InputError(survey.question)
        self.source = survey.samples.cells.source
        if survey.schema.smiles is not None:
            smiles, computed = survey.schema.smiles, survey.schema.computed
            survey.samples.read_structures(smiles, computed, jobs, progress)
        _check_pool(survey, survey.requested, survey.left_out)
        survey.samples.leave_out_empty(survey.requested)
        self._check_rows(len(survey.samples))
        self.tables = [survey.samples]
        self.sets = assign_sets(survey, spec, seed)

    @property
    def training(self) -> np.ndarray:
        return np.flatnonzero(self.sets != EXTERNAL)

    def dataset(self) -> Dataset:
        spec, survey = self.spec, self.survey
        if spec.internal_test is not None:
            useless = self._uninformative()
            needed = [
                n for n in survey.requested if n not in useless or n in survey.schema.computed
            ]
            table = self._add_table(spec.internal_test, INTERNAL_TEST, spec.sheet, needed)
            if table.id_name is None:  # or its row numbers would repeat the training table's
                table.ids = "internal " + table.ids
        self._check_rows(len(self.training))
        useless = self._uninformative()
        pool = [name for name in survey.requested if name not in useless]
        left_out = survey.left_out | useless
        _check_pool(survey, pool, left_out)
        schema = self._final_schema(pool)
        identifying = [n for n in survey.usable if all(n in table.values for table in self.tables)]

        if isinstance(spec.external, Path):
            self._add_table(spec.external, EXTERNAL, spec.external_sheet or spec.sheet, pool)
        self._code_classes(schema)
        matrix = self._matrix([*pool, *identifying])
        ids, y = self._stacked("ids"), self._stacked("y")
        compounds = identify(
            matrix, identifying, self.training, self._stacked("structures"), self._stacked("labels")
        )
        account = accounts.new_account(self.tables, left_out)
        account["split"] = self._split_record(account)
        accounts.add_gaps(account, matrix, pool)
        accounts.add_near_copies(account, matrix, pool, self.training, y, schema)
        return Dataset(
            x=matrix.values(pool),
            y=y,
            names=pool,
            ids=ids.astype(str),
            sets=self.sets,
            groups=self._groups(compounds, schema, account),
            repeated=self._repeated(matrix, compounds, account),
            schema=schema,
            account=account,
            compounds=compounds,
        )

    def _add_table(self, path: Path, kind: int, sheet: str | None, needed: list[str]) -> Samples:
        survey = self.survey
        # The training table's id and SMILES columns are looked for, but others will do.
        settings = self.spec.model_copy(update={"sheet": sheet, "id": None, "smiles": None})
        optional = [*survey.usable, *survey.requested]
        table = read_like_training(
            path, survey.schema, settings, needed, optional, self.jobs, self.progress
        )
        self.tables.append(table)
        self.sets = np.append(self.sets, np.full(len(table), kind, np.int8))
        return table

    def _stacked(self, attribute: str) -> np.ndarray:
        return np.concatenate([getattr(table, attribute) for table in self.tables])

    def _matrix(self, names: list[str]) -> Matrix:
        if len(self.tables) == 1:
            return self.tables[0].matrix
        gaps = [np.full(len(table), np.nan) for table in self.tables]
        columns = {
            name: np.concatenate(
                [t.values.get(name, g) for t, g in zip(self.tables, gaps, strict=True)]
            )
            for name in dict.fromkeys(names)
        }
        return Matrix(columns, len(self.sets))

    def _uninformative(self) -> dict[str, str]:
        names, exact = self.survey.requested, self.survey.exact
        return uninformative(
            self._matrix(names), names, self.training, self.spec.max_missing, exact
        )

    def _check_rows(self, count: int) -> None:
        if count < FEWEST_ROWS:
            raise InputError(
                f"{self.source} leaves {counted(count, 'usable training row')}, and a "
                f"model needs at least {FEWEST_ROWS}. Add rows, or set data.external=none."
            )

    def _final_schema(self, pool: list[str]) -> Schema:
        schema, y = self.survey.schema, self._stacked("y")[self.training]
        if schema.task == "classification":
            schema = replace(schema, classes=classes_of(y, self.source, schema.target))
        if len(schema.classes) == 1 or (y == y[0]).all():
            raise InputError(
                f"{self.source}: '{schema.target}' is the same in every training row, so there is "
                "nothing to learn. Check data.target."
            )
        if computed := [name for name in pool if name in schema.computed]:
            from waac_cli.data.molecules import toolkit_record

            schema = replace(schema, toolkit=toolkit_record(computed))
        return replace(schema, computed=computed)

    def _code_classes(self, schema: Schema) -> None:
        if schema.task == "classification":
            self.sets = self.sets[~np.isnan(class_codes(self._stacked("y"), schema.classes))]
            for table in self.tables:
                table.code_classes(schema)

    def _split_record(self, account: dict[str, Any]) -> dict[str, Any]:
        method, column = split_method(self.survey, self.spec), self.survey.split_column
        train, internal, external = np.bincount(self.sets, minlength=3).tolist()
        how = {
            "column": f"as '{column}' marks them",
            "random": "chosen at random",
            "group": "chosen at random, in whole groups",
            "kennard_stone": "chosen by Kennard-Stone",
            "scaffold": "those with the rarest scaffolds",
            "table": "from their own table",
            "none": "as data.external is none",
        }[method]
        internal_rows = f"{internal:,} internal test, " if internal else ""
        account["notes"].append(
            f"Rows: {train:,} training, {internal_rows}{external:,} external ({how})."
        )
        counts = {"train": train, "internal_test": internal, "external": external}
        return {"method": method, "column": column, **counts}

    def _groups(self, compounds: Compounds, schema: Schema, account: dict[str, Any]) -> np.ndarray:
        """Training rows are grouped alone, so that no external row can link two of them."""
        given = np.concatenate([group_hashes(t, self.survey.group_column) for t in self.tables])
        training, external = self.training, np.flatnonzero(self.sets == EXTERNAL)
        same = compound_groups(compounds.take(training))
        ids, y = self._stacked("ids")[training], self._stacked("y")[training]
        accounts.add_repeats(account, same, ids, y, schema)
        groups = np.empty(len(self.sets), np.int64)
        groups[training] = linked(same + 1, given[training])
        outside = linked(compound_groups(compounds.take(external)) + 1, given[external])
        groups[external] = groups[training].max() + 1 + outside

        is_internal = self.sets[training] == INTERNAL_TEST
        shared = np.isin(groups[training][is_internal], groups[training][~is_internal]).sum()
        if shared:
            account["notes"].append(
                f"Internal test rows whose compound or group is also in training: {shared:,}."
            )
        if divided := np.isin(given[external], given[training][given[training] != 0]).sum():
            raise InputError(
                f"{divided:,} external rows belong to groups of '{self.survey.group_column}' that "
                "also have training rows, and a group is never split. Move those rows, let "
                "data.split=group choose the external rows, or remove data.groups."
            )
        return groups

    def _repeated(
        self, matrix: Matrix, compounds: Compounds, account: dict[str, Any]
    ) -> np.ndarray:
        training, external = self.training, self.sets == EXTERNAL
        repeated = np.zeros(len(external), bool)
        if not compounds.distinctive and not compounds.structures[training].all():
            account["notes"].append(accounts.INDISTINCT_NOTE)
        if external.any():
            shared = [name for name in compounds.columns if name in self.tables[-1].values]
            if shared != compounds.columns:
                compounds = identify(
                    matrix, shared, training, compounds.structures, compounds.labels
                )
            repeated[external] = repeated_among(compounds.take(external), compounds.take(training))
        ids = self._stacked("ids")
        account["repeated_in_external"] = ids[repeated].tolist()
        most = repeated.sum() > external.sum() / 2
        account["warnings" if most else "notes"] += accounts.repeated_note(ids, repeated)
        return repeated


def _check_pool(survey: Survey, pool: list[str], left_out: dict[str, str]) -> None:
    if pool:
        return
    common = [why for why, _ in Counter(left_out.values()).most_common()]
    reasons = [
        f"{n}: {why}" for n, why in sorted(left_out.items(), key=lambda i: common.index(i[1]))
    ]
    raise InputError(
        f"{survey.samples.cells.source} has no usable descriptor"
        f"{f' ({listing(reasons, 6)})' if reasons else ''}. Add columns of numbers or a column of "
        "SMILES, or name a column exactly in data.descriptors to keep it."
    )
