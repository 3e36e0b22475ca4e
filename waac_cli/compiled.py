"""The one way in which functions are compiled. Importing numba is slow, so import this late."""

import logging
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
    # Otherwise a kernel calls one copy of a step when freshly compiled and another when loaded
    # from the cache, and the two order their sums differently.
    "forceinline": True,
}


class _Watcher(event.Listener):
    """numba compiles under one lock, and a kernel's steps within the kernel."""

    announced = False
    depth = 0
    began = seconds = 0.0

    def on_start(self, started: Any) -> None:
        self.began = self.began if self.depth else time.monotonic()
        self.depth += 1
        ours = started.data["dispatcher"].py_func.__module__.startswith("waac_cli")
        if ours and not self.announced:
            self.announced = True
            logging.getLogger(__name__).info("Compiling kernels; later runs will reuse them.")

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if not self.depth:
            self.seconds += time.monotonic() - self.began


_watcher = _Watcher()
event.register("numba:compile", _watcher)


def seconds_compiling() -> float:
    """How long this process has spent on it so far."""
    return _watcher.seconds


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: without the GIL, and cached on disk."""
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install nor the home folder is writable
        return cast(Function, njit(**_OPTIONS)(function))


def step(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of them."""
    return cast(Function, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def lean_step(function: Function) -> Function:
    """A step that allocates and returns no array, and so can do without reference counts.

    Each count is an atomic operation, which costs as much as a short vector loop.
    """
    return cast(Function, njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))
