"""How far a repeat has got, as plain arrays: what is checkpointed and sent to workers."""

import json
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from waac_cli.models.base import Arrays
from waac_cli.store import files

HISTORY = ("phase", "best_objective", "descriptors", "pool_size", "candidates")


def _empty() -> np.ndarray:
    return np.empty(0)


@dataclass
class RepeatState:
    progress: float = 0.0
    turns: int = 0  # calls of `advance` so far
    subset: np.ndarray = field(default_factory=_empty)  # the best candidate of any phase
    values: np.ndarray = field(default_factory=_empty)
    score: float = np.nan
    rank: tuple[float, int] = (np.inf, 0)  # its loss and then its size: lower is better
    phase_rank: tuple[float, int] = (np.inf, 0)
    phase_best: float = np.nan  # penalised
    history: np.ndarray = field(default_factory=lambda: np.empty((0, len(HISTORY))))
    candidates: int = 0
    fitted: int = 0
    unconverged: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    rng: dict[str, object] = field(default_factory=dict)
    strategy: Arrays = field(default_factory=dict)
    batch: Arrays = field(default_factory=dict)  # asked and not yet told, with the scores known

    @property
    def finished(self) -> bool:
        return self.progress >= 1

    @property
    def has_model(self) -> bool:
        return len(self.subset) > 0

    def to_arrays(self) -> Arrays:
        arrays = files.prefixed("strategy", self.strategy) | files.prefixed("batch", self.batch)
        plain = {}
        for name in (f.name for f in fields(self) if f.name not in ("strategy", "batch")):
            if isinstance(value := getattr(self, name), np.ndarray):
                arrays[name] = value
            else:
                plain[name] = value
        return arrays | {"plain": files.json_array(plain)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        plain = json.loads(arrays["plain"].tobytes())
        plain |= {name: tuple(plain[name]) for name in ("rank", "phase_rank")}
        plain |= {name: arrays[name] for name in ("subset", "values", "history")}
        return cls(
            **plain,
            strategy=files.section(arrays, "strategy"),
            batch=files.section(arrays, "batch"),
        )
