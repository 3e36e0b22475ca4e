"""The `waac` command. Commands import their work late, so that `--help` answers at once."""

import atexit
import errno
import gc
import os
import sys
import threading
import warnings
from importlib import import_module
from multiprocessing import active_children
from typing import Any, cast

import click

from waac_cli.errors import Stopped, WaacError
from waac_cli.version import __version__

COMMANDS = (
    "run", "evaluate", "predict", "inspect", "init", "status", "scan", "validate", "refit",
    "compare", "report", "descriptors", "schema",
)  # fmt: skip


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"waac_cli.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)
        except (WaacError, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise
            from waac_cli.cli.terminal import say, say_error

            if isinstance(error, Stopped):
                say(str(error))
            else:
                say_error(error)
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                say("Free some space and give the same command again; what was saved is kept.")
            ctx.exit(getattr(error, "exit_code", 1))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="waac")
def waac() -> None:
    """Build QSPR and QSAR models by ant colony search of descriptors and parameters."""


def main() -> None:
    # Work is spread over our own threads; a BLAS pool beside them would only oversubscribe.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"
    # Imports make many objects and little garbage; looking for it costs a tenth of the start-up.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # joblib remarks on the tasks that a stop cancels.
    warnings.filterwarnings("ignore", r"\d+ tasks ", module="joblib")
    try:
        waac(prog_name="waac")
    except SystemExit as leaving:
        if leaving.code and any(t.name.startswith("waac") for t in threading.enumerate()):
            _abandon_work(cast(int, leaving.code))
        raise


def _abandon_work(code: int) -> None:
    """Exit without waiting for a thread in mid-fit. Every file is written atomically."""
    for child in active_children():  # those that compute descriptors
        child.terminate()
    sys.stdout.flush()
    os._exit(code)
