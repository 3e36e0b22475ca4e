"""The run folder: what is in it, whose it is, and how it is cleared."""

import json
import logging
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from waac_cli.data.archive import dataset_from_stored
from waac_cli.data.dataset import Dataset
from waac_cli.errors import InputError, WaacError
from waac_cli.store import checkpoints, files
from waac_cli.store.checkpoints import Checkpoints
from waac_cli.store.model import FittedModel, read_model
from waac_cli.version import __version__

FORMAT = 1
SEARCH_DEPTH = 3
FIGURES = (
    "predicted", "residuals", "convergence", "frequency", "importance", "parameters", "domain",
    "confusion", "roc", "scan", "randomisation", "nested",
)  # fmt: skip
# All that a run writes beside its record. The summary goes first, since it marks the run finished.
_WRITTEN = (
    "summary.json", "data.npz", "model.npz", "models/consensus.npz", "models/repeat-[0-9]*.npz",
    "descriptors.csv", "predictions.csv", "history.csv", "spec.yaml", "report.html", "run.log",
    "scan.csv", "validation.json", "validation.csv", f"checkpoints/{checkpoints.PATTERN}",
    *(f"plots/{name}.{kind}" for name in FIGURES for kind in ("png", "svg", "pdf")),
)  # fmt: skip


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def __str__(self) -> str:
        return str(self.path)

    @property
    def started(self) -> bool:
        return (self / "run.json").is_file()

    @property
    def finished(self) -> bool:
        return self.started and (self / "summary.json").is_file()

    def read_json(self, name: str, *required: str) -> dict[str, Any]:
        with files.intact(self / name, "a waac run's file"):
            record: dict[str, Any] = json.loads((self / name).read_bytes())
            files.check_format(self / name, record, FORMAT)
            if not record.keys() >= set(required):
                raise KeyError(required)
        return record

    def record(self) -> dict[str, Any]:
        """Whose folder this is: the release, the completed spec, and digests of spec and data."""
        return self.read_json("run.json", "release", "inputs", "given", "completed", "settings")

    def summary(self) -> dict[str, Any]:
        return self.read_json("summary.json", "descriptors", "parameters", "statistics")

    def dataset(self) -> Dataset:
        with files.intact(self / "data.npz", "a waac run's data"):
            return dataset_from_stored(files.read_arrays(self / "data.npz"))

    def model(self, consensus: bool = False) -> FittedModel:
        return read_model(self / ("models/consensus.npz" if consensus else "model.npz"))

    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self / "checkpoints", f"{__version__}-{self.record()['completed'][:12]}")

    def written_files(self) -> list[Path]:
        return [path for pattern in _WRITTEN for path in self.path.glob(pattern)]

    def clear(self) -> None:
        """Remove what a run wrote, and nothing else. The record stays until it is replaced."""
        for path in self.written_files():
            path.unlink(missing_ok=True)
        self.remove_leftovers()

    def remove_leftovers(self) -> None:
        """Remove the half-written files of jobs that were killed. Hold the lock."""
        for folder in ("", "models", "plots"):  # other jobs write checkpoints without the lock
            for path in (self / folder).glob(files.TEMPORARY):
                path.unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """For the steps that one job must take alone. The lock dies with its process."""
        from filelock import FileLock

        with FileLock(self / ".lock"):
            yield

    @contextmanager
    def logging(self) -> Iterator[None]:
        logger = logging.getLogger("waac_cli")
        handler = logging.FileHandler(self / "run.log", encoding="utf-8", errors="replace")
        handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(message)s"))
        handler.handleError = lambda record: None  # type: ignore[method-assign]  # a full disk
        logger.addHandler(handler)
        logger.debug("Started waac %s on %s.", __version__, platform.node())
        try:
            yield
        except Exception as error:
            logger.debug("Ended: %s", error, exc_info=not isinstance(error, WaacError | OSError))
            raise
        finally:
            logger.removeHandler(handler)
            with suppress(OSError):
                handler.close()


def started_run(path: Path) -> RunFolder:
    if not RunFolder(path).started:
        cause = "is not a run folder" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Give the folder that `waac run` wrote.")
    return RunFolder(path)


def finished_run(path: Path) -> RunFolder:
    if not (folder := started_run(path)).finished:
        raise InputError(
            f"The run in {path} is unfinished. Give its `waac run` command again to finish it, "
            f"or see its best model so far with `waac status {path}`."
        )
    return folder


def find_runs(top: Path, depth: int = SEARCH_DEPTH) -> list[RunFolder]:
    """The finished runs in or below a folder."""
    found = []
    for folder, below, names in os.walk(top):
        deeper = len(Path(folder).relative_to(top).parts) < depth
        below[:] = sorted(name for name in below if deeper and not name.startswith("."))
        if {"run.json", "summary.json"} <= set(names):
            found.append(RunFolder(Path(folder)))
    return found


def open_model(path: Path, consensus: bool = False) -> FittedModel:
    """The model of a run folder, or of a model file."""
    if not path.is_file():
        return finished_run(path).model(consensus)
    model = read_model(path)
    if consensus and len(model.members) == 1:
        raise InputError(
            f"{path} holds a single model. For the consensus, give the run folder or its "
            "models/consensus.npz."
        )
    return model
