"""scikit-learn's `n_jobs` as a number of threads."""

from numbers import Integral
from typing import Any

from waac_cli.errors import InputError
from waac_cli.machine import allowed_cores


def cores_for(n_jobs: Any) -> int:
    """None is every core, as on the command line; so is -1, and -2 is all but one."""
    if n_jobs is None:
        return allowed_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs should be None or a whole number other than 0, not {n_jobs!r}.")
    count = int(n_jobs)
    return count if count > 0 else max(allowed_cores() + 1 + count, 1)
