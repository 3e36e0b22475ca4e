"""Whether a search fits in memory, worked out before it starts."""

from waac_cli.engine.problem import Problem
from waac_cli.errors import InputError
from waac_cli.machine import allowed_memory
from waac_cli.wording import counted, gigabytes

PROGRAM_BYTES = 450_000_000  # Python, its libraries, the compiler and the caches of scores
CACHE_BUDGET = 3_600_000_000  # unless told otherwise, caches keep a run under 4 GB
USABLE_SHARE = 0.9


def spare_memory(problem: Problem, jobs: int, budget: int | None = None) -> int:
    """The bytes that each job may use for speed alone, once all that is needed is counted."""
    n_rows, width = len(problem.dataset.training), len(problem.dataset.names)
    n_folds, n_outputs = problem.n_folds(n_rows), max(problem.dataset.n_classes, 1)
    # A job holds its folds, a copy while it arranges them, and three numbers a fold and column.
    each_job = 8 * width * (2 * n_rows + 3 * n_folds)
    each_job += problem.model.memory(n_rows, width, n_folds, n_outputs)
    needed = PROGRAM_BYTES + 2 * problem.dataset.x.nbytes + jobs * each_job
    limit = budget or allowed_memory()
    if needed > limit:
        fewer_jobs = "fewer --jobs, " if jobs > 1 else ""
        raise InputError(
            f"This run needs about {gigabytes(needed)} of memory for {n_rows:,} rows, "
            f"{width:,} descriptors, {counted(n_folds, 'fold')} and {counted(jobs, 'job')}, and "
            f"may use {gigabytes(limit)}. Allow more (--memory, or the job's limit), or use "
            f"{fewer_jobs}fewer objective.folds or a smaller data.descriptors pool."
        )
    usable = USABLE_SHARE * limit if budget else min(USABLE_SHARE * limit, CACHE_BUDGET)
    return max(int(usable - needed), 0) // jobs
