"""A fitted model, or a consensus of several, and the file that is sufficient to use it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from waac_cli.data.dataset import Schema
from waac_cli.models import MODELS
from waac_cli.models.base import Arrays
from waac_cli.models.folds import Scaling
from waac_cli.store import files
from waac_cli.validation.domain import domain_distance
from waac_cli.validation.intervals import half_width
from waac_cli.validation.probabilities import softmax
from waac_cli.version import __version__

FORMAT = 1


def positions(wanted: list[str], names: list[str]) -> np.ndarray:
    """Where each wanted descriptor stands among `names`."""
    position = {name: column for column, name in enumerate(names)}
    return np.array([position[name] for name in wanted], np.intp)


@dataclass(frozen=True)
class Member:
    """One fit. A plain model has one member; a consensus has one for each repeat."""

    kind: str
    descriptors: list[str]
    parameters: dict[str, Any]
    n_classes: int
    scaling: Scaling
    arrays: Arrays
    domain: Arrays = field(default_factory=dict)
    sharpness: float | None = None  # turns class outputs into probabilities, unless they are so

    @cached_property
    def predictor(self) -> Callable[[np.ndarray], np.ndarray]:
        return MODELS[self.kind].predictor(self.arrays, self.n_classes)

    def outputs(self, x: np.ndarray) -> np.ndarray:
        """From this member's descriptors in their own units, (rows, descriptors)."""
        outputs = self.predictor(self.scaling.apply(x))
        return outputs if self.sharpness is None else softmax(outputs, self.sharpness)

    def domain_coordinates(self, x: np.ndarray) -> np.ndarray:
        """Unclipped, so that an extreme value shows as one."""
        z = self.scaling._replace(clip=np.inf).apply(x)
        return MODELS[self.kind].domain_space(self.arrays, z)

    def distance(self, x: np.ndarray) -> np.ndarray:
        """Leverage or neighbour distance."""
        return domain_distance(self.domain, self.domain_coordinates(x))


class Prediction(NamedTuple):
    outputs: np.ndarray  # (rows, 1) on the model's scale, or class probabilities
    remoteness: np.ndarray  # distance over the domain's limit; for a consensus, the median

    @property
    def in_domain(self) -> np.ndarray:
        return self.remoteness <= 1


@dataclass(frozen=True)
class FittedModel:
    schema: Schema
    members: list[Member]
    calibration: np.ndarray  # absolute residuals of rows that their search never saw
    interval_level: float
    no_interval: str = ""  # why there are no such residuals
    caution: str = ""  # shown whenever the model is used

    @cached_property
    def descriptors(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.descriptors))

    def _each_member(self, x: np.ndarray) -> list[tuple[Member, np.ndarray]]:
        return [(m, x[:, positions(m.descriptors, self.descriptors)]) for m in self.members]

    def outputs(self, x: np.ndarray) -> np.ndarray:
        """From the columns of `descriptors`, in that order; NaN is imputed."""
        return np.mean([member.outputs(own) for member, own in self._each_member(x)], axis=0)

    def apply(self, x: np.ndarray) -> Prediction:
        shares = [
            member.distance(own) / max(float(member.domain["limit"]), 1e-12)
            for member, own in self._each_member(x)
        ]
        return Prediction(self.outputs(x), np.median(shares, axis=0))

    def half_width(self, level: float | None = None) -> float | None:
        return half_width(self.calibration, level or self.interval_level)

    def columns(self, prediction: Prediction, level: float | None = None) -> dict[str, np.ndarray]:
        """A prediction as users see it: in the target's own unit, or with its own labels."""
        outputs, schema = prediction.outputs, self.schema
        if schema.classes:
            columns = {"predicted": np.array(schema.classes, dtype=object)[outputs.argmax(axis=1)]}
            columns |= {f"p_{label}": outputs[:, k] for k, label in enumerate(schema.classes)}
        else:
            width = self.half_width(level)
            width = np.nan if width is None else width
            offsets = {"predicted": 0.0, "lower": -width, "upper": width}
            columns = {k: schema.to_original_unit(outputs[:, 0] + v) for k, v in offsets.items()}
        return columns | {"in_domain": prediction.in_domain}


def save_model(model: FittedModel, path: Path) -> None:
    arrays = {"calibration": model.calibration}
    members = []
    for number, member in enumerate(model.members):
        arrays |= files.prefixed(f"{number}/scaling", member.scaling._asdict())
        arrays |= files.prefixed(f"{number}/fit", member.arrays)
        arrays |= files.prefixed(f"{number}/domain", member.domain)
        members.append(
            {
                key: getattr(member, key)
                for key in ("kind", "descriptors", "parameters", "sharpness")
            }
        )
    record = {"format": FORMAT, "release": __version__, "schema": asdict(model.schema)}
    record |= {key: getattr(model, key) for key in ("interval_level", "no_interval", "caution")}
    files.write_arrays(path, {"model": files.json_array(record | {"members": members})} | arrays)


def read_model(path: Path) -> FittedModel:
    with files.intact(path, "a waac model"):
        arrays = files.read_arrays(path)
        record = json.loads(arrays["model"].tobytes())
        files.check_format(path, record, FORMAT)
        schema = Schema.from_record(record["schema"])
        members = [
            _member(about, files.section(arrays, str(number)), len(schema.classes))
            for number, about in enumerate(record["members"])
        ]
        model = FittedModel(
            schema, members, arrays["calibration"], record["interval_level"],
            record["no_interval"], record["caution"],
        )  # fmt: skip
        # Arrays that do not fit together fail here, as a damaged file, and not in mid-table.
        model.columns(model.apply(np.full((1, len(model.descriptors)), np.nan)))
    return model


def _member(about: dict[str, Any], arrays: Arrays, n_classes: int) -> Member:
    scaling: dict[str, Any] = files.section(arrays, "scaling")
    return Member(
        about["kind"], about["descriptors"], about["parameters"], n_classes,
        Scaling(**scaling)._replace(clip=float(scaling["clip"])), files.section(arrays, "fit"),
        files.section(arrays, "domain"), about["sharpness"],
    )  # fmt: skip
