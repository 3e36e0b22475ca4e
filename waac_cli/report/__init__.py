"""Figures and HTML, from a run folder alone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def quiet_matplotlib() -> Iterator[None]:
    """It logs about its font cache and a read-only home, and copes with both."""
    logger = logging.getLogger("matplotlib")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


with quiet_matplotlib():
    import_module("matplotlib.figure")
