"""What a finished run's folder holds, in the form that figures and tables need."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from waac_cli.models import MODELS
from waac_cli.store import files
from waac_cli.store.folder import RunFolder
from waac_cli.validation.metrics import METRICS, Metric
from waac_cli.wording import METRIC_NAMES

Json = dict[str, Any]

# The keys of the summary's statistics. Each name says how far its rows can be trusted.
ROW_NAMES = {
    "external": "External",
    "withheld": "Withheld from the repeats",
    "out_of_bag": "Out of bag (after selection)",
    "cv": "Cross-validated (after selection)",
    "train": "Training (fitted)",
}


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


class Columns(dict[str, Sequence[str]]):
    """A table that the run wrote, as text."""

    def numbers(self, name: str) -> np.ndarray:
        return np.array([cell or "nan" for cell in self[name]], dtype=float)

    def flags(self, name: str) -> np.ndarray:
        return np.array([cell == "true" for cell in self[name]], dtype=bool)

    def text(self, name: str) -> list[str]:
        if not any(cell.startswith("'") for cell in self[name]):
            return list(self[name])  # as nearly always, which saves importing Arrow
        import pyarrow as pa

        from waac_cli.data.writing import unguarded

        return list(unguarded(pa.array(self[name], pa.string())).to_pylist())


class Rows(NamedTuple):
    """Compounds with their predictions, on the model's scale."""

    ids: np.ndarray
    observed: np.ndarray  # values, or class codes
    outputs: np.ndarray  # (rows, 1), or class probabilities
    distance: np.ndarray  # leverage or neighbour distance
    outlier: np.ndarray

    @property
    def predicted(self) -> np.ndarray:
        return self.outputs[:, 0]

    @property
    def residuals(self) -> np.ndarray:
        return self.predicted - self.observed


class Descriptor(NamedTuple):
    name: str
    selected: bool
    repeats: int
    importance: float
    impurity_importance: float
    coefficient: float
    standardised_coefficient: float


@dataclass(frozen=True)
class Run:
    folder: RunFolder

    def table(self, name: str) -> Columns:
        path = self.folder / name
        with files.intact(path, "a waac run's table"):
            with path.open(encoding="utf-8", newline="") as stream:
                header, *rows = csv.reader(stream)
            return Columns(zip(header, zip(*rows, strict=True), strict=True))

    @cached_property
    def summary(self) -> Json:
        return self.folder.summary()

    @cached_property
    def validation(self) -> Json:
        present = (self.folder / "validation.json").is_file()
        return self.folder.read_json("validation.json") if present else {}

    @cached_property
    def history(self) -> dict[str, np.ndarray]:
        table = self.table("history.csv")
        return {name: table.numbers(name) for name in table}

    @cached_property
    def descriptors(self) -> list[Descriptor]:
        """The pool: selected ones first, by importance."""
        table = self.table("descriptors.csv")
        names = table.text("descriptor")
        measures = [
            table.numbers(key).tolist() if key in table else [np.nan] * len(names)
            for key in Descriptor._fields[3:]
        ]
        counts = table.flags("selected").tolist(), map(int, table["repeats"])
        return list(map(Descriptor, names, *counts, *measures))

    @cached_property
    def rows(self) -> dict[str, Rows]:
        """The training rows, then the external ones that count, if there are any."""
        table, path = self.table("predictions.csv"), self.folder / "data.npz"
        with files.intact(path, "a waac run's data"), np.load(path) as stored:
            ids, observed = stored["ids"], stored["y"]  # and not the matrix, which can be huge
        with files.intact(self.folder / "predictions.csv", "this run's predictions"):
            if self.classes:
                outputs = np.column_stack([table.numbers(f"p_{name}") for name in self.classes])
                outlier = np.zeros(len(ids), bool)
            else:
                outputs = self.to_model_scale(table.numbers("predicted"))[:, None]
                outlier = table.flags("outlier")
            distance = table.numbers("remoteness") * max(self.summary["domain"]["limit"], 1e-12)
            training = np.array(table["set"]) == "train"
            sets = {"train": training, "external": ~training & ~table.flags("repeated")}
            columns = ids, observed, outputs, distance, outlier
            return {k: Rows(*(c[rows] for c in columns)) for k, rows in sets.items() if rows.any()}

    @property
    def statistics(self) -> Json:
        return self.summary["statistics"]

    @property
    def settings(self) -> Json:
        return self.summary["settings"]

    @property
    def classes(self) -> list[str]:
        return [str(label) for label in self.statistics["train"].get("classes", [])]

    @property
    def logarithmic(self) -> bool:
        return self.statistics["train"].get("scale") == "log10"

    def to_model_scale(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.log10(values) if self.logarithmic else values

    @property
    def target(self) -> str:
        """The quantity that was modelled."""
        return f"log₁₀ {self.summary['target']}" if self.logarithmic else self.summary["target"]

    @property
    def model_name(self) -> str:
        return MODELS[self.summary["model"]].title

    @property
    def selects(self) -> bool:
        return self.summary["method"] != "none"

    @property
    def n_repeats(self) -> int:
        return len(self.summary["repeats"])

    @property
    def metric(self) -> Metric:
        return METRICS[self.summary["objective"]["metric"]]

    @property
    def metric_name(self) -> str:
        return METRIC_NAMES[self.summary["objective"]["metric"]]

    @property
    def headline(self) -> str:
        """The statistic by which models are set side by side."""
        return "balanced_accuracy" if self.classes else "rmse"

    @property
    def fairest(self) -> str:
        """The key of the statistics that selection has flattered least."""
        return next(key for key in ("external", "withheld", "cv") if key in self.statistics)

    @property
    def trivial_baseline(self) -> tuple[str, Json]:
        baselines = self.summary["baselines"]
        if self.classes:
            return "the majority class", baselines["majority_class"]
        return "the training mean", baselines["mean"]
