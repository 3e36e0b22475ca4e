"""The options of long commands, and their answer to signals and time limits."""

import math
import re
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeVar

import click

from waac_cli.cli.progress import progress_bar, show_notes
from waac_cli.cli.startup import load_arrow_without_pandas
from waac_cli.cli.terminal import jobs_option, quiet_option
from waac_cli.errors import Stopped

if TYPE_CHECKING:
    from waac_cli.workflows.execution import Execution

Result = TypeVar("Result")

PATIENCE_SECONDS = 1.2  # for a checkpoint, after which the one before it serves
STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGUSR1", "SIGHUP")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"\d+\.?\d*|\.\d+"


def seconds_in(text: str) -> float:
    """90, 45m, 1h30m or 1:30:00."""
    text = text.lower().replace(" ", "").replace("min", "m")
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        text = "".join(f"{n or 0}{unit}" for n, unit in zip(clock.groups(), _SECONDS, strict=True))
    if not re.fullmatch(rf"({_NUMBER})|(({_NUMBER})[dhms])+", text):
        raise ValueError(f"'{text}' is not a time such as 90s, 45m, 2h, 1h30m or 1:30:00.")
    parts = re.findall(rf"({_NUMBER})([dhms]?)", text)
    return sum(float(number) * _SECONDS[unit or "s"] for number, unit in parts)


def bytes_in(text: str) -> int:
    if not (match := re.fullmatch(rf"({_NUMBER}) ?([mgt])(i?)b?", text.lower())) or not float(
        match[1]
    ):
        raise ValueError(f"'{text}' is not a size such as 800MB or 4GB.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** ("mgt".index(match[2]) + 2))


def batch_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        jobs_option,
        click.option("--time-limit", type=seconds_in, metavar="TIME",
                     help="Stop with a checkpoint and exit 75 after this long, such as 2h."),
        click.option("--only-repeat", type=click.IntRange(min=1), metavar="K",
                     help="Do only repeat K, from 1, as one job of an array."),
        click.option("--scheduler", metavar="ADDRESS",
                     help="Search on a Dask cluster: its scheduler's address or file."),
        click.option("--memory", type=bytes_in, metavar="SIZE",
                     help="The memory budget, such as 8GB. Default: what the run needs, and "
                     "caches up to 4 GB in all."),
        quiet_option,
    ]  # fmt: skip
    for option in reversed(options):
        command = option(command)
    return command


def supervise(
    work: Callable[["Execution"], Result],
    label: str,
    quiet: bool,
    time_limit: float | None = None,
    **options: Any,
) -> Result:
    """Work on another thread, so that this one answers a signal even during a long fit."""
    show_notes(quiet)
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    stop, caught = threading.Event(), list[int]()
    numbers = [getattr(signal, name) for name in STOP_SIGNALS if hasattr(signal, name)]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)  # under nohup
    earlier = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in numbers}
    executions: list[Execution] = []  # one, once the slow imports are done
    outcome: Future[Result] = Future()

    def attempt() -> None:
        try:
            load_arrow_without_pandas()
            from waac_cli.workflows.execution import Execution

            executions.append(Execution(stop=stop, progress=progress, deadline=deadline, **options))
            result = work(executions[0])
            executions[0].forget_overrun()
            outcome.set_result(result)
        except BaseException as error:
            outcome.set_exception(error)

    with progress_bar(label, quiet) as progress:
        thread = threading.Thread(target=attempt, name="waac", daemon=True)
        thread.start()
        while thread.is_alive() and not caught and not any(e.out_of_time() for e in executions):
            thread.join(0.05)
        stop.set()
        thread.join(PATIENCE_SECONDS)
    if outcome.done():  # otherwise a second signal must not spoil the exit code
        for number, handler in earlier.items():
            signal.signal(number, handler)

    error = outcome.exception() if outcome.done() else Stopped()
    if isinstance(error, Stopped):
        error.exit_code = 130 if signal.SIGINT in caught else error.exit_code
        raise error
    return outcome.result()
