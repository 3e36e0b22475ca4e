"""A stored model in Python, which predicts exactly as `waac predict` does."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from waac_cli.data.writing import write_csv
from waac_cli.errors import InputError, listing
from waac_cli.estimator.cores import cores_for
from waac_cli.store.files import check_output
from waac_cli.store.folder import open_model
from waac_cli.store.model import FittedModel, save_model
from waac_cli.workflows.predict import predict_table

_ROW = "waac row"
_OWN_FORM = {"id": _ROW, "header": True, "delimiter": ",", "decimal": "point", "encoding": "utf-8"}
_ABOUT_CELLS = ("missing", "stray_text")  # the reading keys that hold whatever the file's form


class TrainedModel:
    """One fitted model, or a consensus. Its methods take the compounds in any of these forms:

    - a DataFrame, whose columns are found by name;
    - an array (rows, descriptors), in the order of `descriptors`, or of the training columns if
      those had no names;
    - the path of a table;
    - a list of SMILES, if the model computes its descriptors.
    """

    def __init__(self, fitted: FittedModel) -> None:
        self.fitted = fitted

    def __repr__(self) -> str:
        members = self.fitted.members
        kind = members[0].kind + (f" consensus of {len(members)}" if len(members) > 1 else "")
        return f"<TrainedModel: {kind} for {self.target} from {listing(self.descriptors)}>"

    def __getstate__(self) -> dict[str, Any]:
        # Fresh members have not yet cached their predictors, which are closures.
        members = [replace(member) for member in self.fitted.members]
        return {"fitted": replace(self.fitted, members=members)}

    @property
    def target(self) -> str:
        return self.fitted.schema.target

    @property
    def descriptors(self) -> list[str]:
        return list(self.fitted.descriptors)

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of `predict_proba`; none for regression."""
        return list(self.fitted.schema.classes)

    def save(self, path: str | PathLike[str]) -> None:
        check_output(Path(path))
        save_model(self.fitted, Path(path))

    def predict(self, compounds: Any) -> np.ndarray:
        """(rows,) values in the target's unit, or labels; NaN or None for a row that fails."""
        predicted = self.predict_table(compounds)["predicted"]
        if predicted.isna().any() and self.classes:
            return predicted.to_numpy(object, na_value=None)
        return predicted.infer_objects().to_numpy()

    def predict_proba(self, compounds: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes`."""
        if not self.classes:
            raise InputError(f"'{self.target}' is a quantity, so it has no class probabilities.")
        return self.predict_table(compounds)[[f"p_{label}" for label in self.classes]].to_numpy()

    def predict_table(
        self,
        compounds: Any,
        level: float | None = None,
        reading: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """The columns of `waac predict`. A DataFrame's index stands in place of `id`.

        `level` is the share of compounds that the intervals cover, `reading` holds keys of the
        spec's data section, such as {"sheet": 2}, and `n_jobs` compute descriptors.
        """
        reading, jobs = dict(reading or {}), cores_for(n_jobs)
        if isinstance(compounds, str | PathLike):
            return _predicted(self.fitted, Path(compounds), reading, level, jobs)
        frame, schema = self._as_frame(compounds), self.fitted.schema
        lasting = {key: schema.reading[key] for key in _ABOUT_CELLS if key in schema.reading}
        model = replace(self.fitted, schema=replace(schema, reading=lasting, unnamed_columns=[]))
        # By way of a file, so that one reader decides about names, gaps, text and structures.
        with TemporaryDirectory() as folder:
            path = Path(folder, "The input")
            with path.open("w", encoding="utf-8", newline="") as stream:
                write_csv(self._columns(frame), stream)
            table = _predicted(model, path, reading | _OWN_FORM, level, jobs)
        return table.drop(columns="id").set_axis(frame.index)

    def _as_frame(self, compounds: Any) -> pd.DataFrame:
        schema = self.fitted.schema
        frame = pd.DataFrame(compounds)
        if frame.empty:
            raise InputError("There are no compounds to predict.")
        is_list = not isinstance(compounds, Mapping) and np.ndim(compounds) == 1
        if is_list and any(isinstance(cell, str) for cell in frame.iloc[:, 0]):
            if not schema.computed:
                raise InputError(
                    "This model does not compute its descriptors, so it cannot predict from "
                    f"SMILES. Give the columns {listing(self.descriptors)}."
                )
            return frame.set_axis([schema.smiles], axis=1)
        if any(isinstance(name, str) for name in frame.columns) and not is_list:
            return frame.rename(columns=str)
        in_training = [name for name in schema.unnamed_columns if name != schema.target]
        for names in (in_training, self.descriptors):
            if len(names) == frame.shape[1]:
                return frame.set_axis(names, axis=1)
        raise InputError(
            f"An array of the shape {np.shape(compounds)} does not fit this model. It needs a row "
            f"for each compound and the {len(self.descriptors)} columns "
            f"{listing(self.descriptors)}, in that order. A DataFrame is matched by name."
        )

    def _columns(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        if not self.fitted.schema.computed and set(self.descriptors) <= set(frame.columns):
            frame = frame[self.descriptors]
        if len(repeated := frame.columns[frame.columns.duplicated()]):
            raise InputError(f"Several columns are named '{repeated[0]}'. Keep one.")
        # Numbered, because the reader passes over an empty row.
        return {_ROW: np.arange(len(frame))} | {
            str(name): column.to_numpy(float, na_value=np.nan)
            if pd.api.types.is_numeric_dtype(column)
            else column.astype("string").to_numpy(object, na_value="")
            for name, column in frame.items()
        }


def _predicted(
    model: FittedModel, path: Path, reading: dict[str, Any], level: float | None, jobs: int
) -> pd.DataFrame:
    blocks = predict_table(model, path, reading, level, jobs)
    table = pd.concat(map(pd.DataFrame, blocks), ignore_index=True)
    # A row that fails holds None, which would leave whole columns as objects.
    classes = model.schema.classes
    numbers = [f"p_{label}" for label in classes] or ["predicted", "lower", "upper"]
    table["in_domain"] = table["in_domain"].eq(True)
    return table.astype(dict.fromkeys(numbers, float))


def load_model(path: str | PathLike[str], consensus: bool = False) -> TrainedModel:
    """The model of a run folder or a model file; with `consensus`, the mean of all repeats."""
    return TrainedModel(open_model(Path(path), consensus))
