"""Progress on standard error: a live bar on a terminal, a plain line now and then in a log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from waac_cli.cli.terminal import plain, say
from waac_cli.wording import duration

FIRST_LINE_SECONDS = 5
LONGEST_SILENCE_SECONDS = 60


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warning = "Warning: " if record.levelno >= logging.WARNING else ""
        say(warning + record.getMessage())


def show_notes(quiet: bool = False) -> None:
    """Print what the layers below log. Warnings show even when quiet."""
    logger = logging.getLogger("waac_cli")
    logger.setLevel(logging.DEBUG)
    logger.handlers = [_Notes(logging.WARNING if quiet else logging.INFO)]


class _Reporter:
    def __init__(self, label: str, quiet: bool, stack: ExitStack) -> None:
        self.label, self.quiet, self.stack = label, quiet, stack
        self.first: tuple[float, float] | None = None  # when, and how much was then done
        self.next_line = float(FIRST_LINE_SECONDS)
        self.bar: Any = None

    def __call__(self, done: float, total: float, detail: str = "") -> None:
        now = time.monotonic()
        self.first = self.first or (now, done)
        elapsed, gained = now - self.first[0], done - self.first[1]
        left = f"about {duration(elapsed * (total - done) / gained)} left" if gained > 0 else ""
        status = ", ".join(filter(None, [f"{done / max(total, 1):.0%}", left, detail]))
        if sys.stderr.isatty() and not self.quiet:
            self._draw(done, total, status)
        elif elapsed >= self.next_line:
            self.next_line = elapsed + min(elapsed, LONGEST_SILENCE_SECONDS)
            logging.getLogger("waac_cli").info("%s: %s", self.label, status)

    def _draw(self, done: float, total: float, status: str) -> None:
        if self.bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            columns = self.label, BarColumn(20), TextColumn("{task.description}", markup=False)
            bar = Progress(*columns, console=Console(stderr=True), transient=True)
            self.bar = self.stack.enter_context(bar)
            self.bar.add_task("")
        self.bar.update(0, completed=done, total=total, description=plain(status))
        if done >= total:
            self.stack.close()
            self.bar = self.first = None


@contextmanager
def progress_bar(label: str, quiet: bool) -> Iterator[_Reporter]:
    """A function to call with the work done, the total and, optionally, a few words."""
    with ExitStack() as stack:
        yield _Reporter(label, quiet, stack)
