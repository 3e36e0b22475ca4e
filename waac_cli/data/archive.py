"""A dataset as plain arrays, for data.npz. Every later release must read what this writes."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from waac_cli.data.dataset import Compounds, Dataset, Schema
from waac_cli.errors import InputError

FORMAT = 1
_ARRAYS = ("x", "y", "sets", "groups", "repeated")
_HASHES = ("structures", "descriptors", "labels")


def dataset_to_arrays(dataset: Dataset) -> dict[str, np.ndarray]:
    arrays = {name: getattr(dataset, name) for name in _ARRAYS}
    arrays["ids"] = np.asarray(dataset.ids.tolist(), dtype=str)
    arrays["names"] = np.asarray(dataset.names, dtype=str)
    record = {"format": FORMAT, "schema": asdict(dataset.schema), "account": dataset.account}
    if (compounds := dataset.compounds) is not None:
        arrays |= {f"compound_{name}": getattr(compounds, name) for name in _HASHES}
        record["compounds"] = {"columns": compounds.columns, "distinctive": compounds.distinctive}
    arrays["record"] = np.frombuffer(json.dumps(record, allow_nan=False).encode(), np.uint8)
    return arrays


def dataset_from_stored(arrays: Mapping[str, np.ndarray]) -> Dataset:
    record = json.loads(arrays["record"].tobytes())
    if record["format"] > FORMAT:
        raise InputError("The run's data were stored by a later release of waac; upgrade waac.")
    compounds = None
    if "compounds" in record:
        hashes = {name: arrays[f"compound_{name}"] for name in _HASHES}
        compounds = Compounds(**(hashes | record["compounds"]))
    return Dataset(
        **{name: arrays[name] for name in _ARRAYS},
        ids=arrays["ids"],
        names=arrays["names"].tolist(),
        schema=Schema.from_record(record["schema"]),
        account=record["account"],
        compounds=compounds,
    )
