"""`waac run` as a function."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from waac_cli.data.keys import parse_overrides
from waac_cli.errors import InputError
from waac_cli.estimator.arguments import plain
from waac_cli.estimator.cores import cores_for
from waac_cli.estimator.trained import TrainedModel, load_model
from waac_cli.spec.protocols import merged
from waac_cli.spec.reading import default_output, read_spec, spec_from_keys
from waac_cli.workflows.execution import Execution
from waac_cli.workflows.run import run as run_in_folder


@dataclass(frozen=True)
class Run:
    """A finished run."""

    path: Path  # its folder
    summary: dict[str, Any] = field(repr=False)  # as in summary.json

    @cached_property
    def model(self) -> TrainedModel:
        return load_model(self.path)

    @cached_property
    def consensus(self) -> TrainedModel:
        return load_model(self.path, consensus=True)


def run(
    spec: str | PathLike[str] | Mapping[str, Any],
    *,
    target: str | None = None,
    output: str | PathLike[str] | None = None,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    force: bool = False,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    scheduler: str | None = None,
    memory: int | None = None,
) -> Run:
    """Search, refit, evaluate and write a run folder; or continue or reopen the one there is.

    `spec` is a spec's path, its keys, or a table's path with `target`. The rest are the options
    of `waac run`: `overrides` as for --set ("search.ants=20"), `time_limit` in seconds, after
    which `Stopped` is raised, and `memory` in bytes.
    """
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    overrides, seed = [overrides] if isinstance(overrides, str) else overrides, plain(seed)
    if isinstance(spec, Mapping):
        keys = merged(plain(spec), parse_overrides(overrides))
        keys = keys if target is None else merged(keys, {"data": {"target": target}})
        read = spec_from_keys(keys if seed is None else keys | {"seed": seed})
        source = read.data.train
    elif (source := Path(spec)).is_file():
        read = read_spec(source, target, seed, overrides)
    else:
        raise InputError(f"There is no file {source}. Give a spec, or a table and its target.")
    place = Path(output or read.output or default_output(source, target, seed, overrides))
    execution = Execution(cores_for(n_jobs), memory, scheduler, deadline=deadline)
    folder = run_in_folder(read, place, execution, force)
    return Run(folder.path.resolve(), folder.summary())
