"""Each repeat's state on disk.

A repeat is deterministic and every write is atomic, so jobs need no lock: whichever of two jobs
wrote last, the file holds a state on the one path to the result.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from waac_cli.errors import InputError
from waac_cli.models.base import Arrays
from waac_cli.store import files

logger = logging.getLogger(__name__)

State = TypeVar("State")

PATTERN = "*.checkpoint"


class Checkpoints:
    def __init__(self, folder: Path, identity: str) -> None:
        """`identity` stands for the spec, data and release; the states of another are not read."""
        self.folder = folder
        self.identity = identity

    def _path(self, name: str, stage: str) -> Path:
        return self.folder / PATTERN.replace("*", f"{name}.{self.identity}.{stage}")

    def save(self, name: str, state: Arrays, finished: bool) -> None:
        latest, previous = self._path(name, "latest"), self._path(name, "previous")
        self.folder.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # none yet, or another job finished and cleared up
            if finished:
                files.write_arrays(self._path(name, "finished"), state)
                latest.unlink(missing_ok=True)
                previous.unlink()
                return
            with suppress(FileNotFoundError):
                latest.replace(previous)
            files.write_arrays(latest, state)

    def load(self, name: str, parse: Callable[[Arrays], State]) -> State | None:
        """The furthest state that is whole."""
        for path in (self._path(name, stage) for stage in ("finished", "latest", "previous")):
            try:
                with files.intact(path, "a checkpoint"):
                    return parse(files.read_arrays(path))
            except InputError as error:
                if not isinstance(error.__cause__, FileNotFoundError):
                    logger.warning("%s is damaged; going on from the last good state.", path)
        return None

    def clear(self) -> None:
        for pattern in (PATTERN, files.TEMPORARY):
            for path in self.folder.glob(pattern):
                path.unlink(missing_ok=True)
        with suppress(OSError):  # absent, or it holds a file of the user's
            self.folder.rmdir()
