"""The cores and memory that this process may use."""

import os
from contextlib import suppress
from pathlib import Path


def allowed_cores() -> int:
    """By CPU affinity, cgroup quota and SLURM's allocation."""
    from joblib import cpu_count

    allocated = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(min(cpu_count(), int(allocated)) if allocated.isdigit() else cpu_count(), 1)


def reuse_freed_memory() -> None:
    """Give glibc's allocator the limits that it would settle on by itself.

    Dask's nanny pins them so low that every candidate's arrays are fresh pages, which costs a
    sixth of the time.
    """
    import ctypes
    import platform

    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, mallopt = -1, -3, ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 * 2**20)
        mallopt(trim_threshold, 64 * 2**20)


def _cgroup_limits(listing: Path, root: Path) -> list[int]:
    """A limit on any ancestor binds too, and schedulers set theirs a few levels up."""
    limits = []
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for level in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):
                limits.append(int((root / controllers / level.relative_to("/") / name).read_text()))
    return limits


def allowed_memory(
    cgroups: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> int:
    import psutil

    limits = [psutil.virtual_memory().total, *_cgroup_limits(cgroups, root)]
    if (megabytes := os.environ.get("SLURM_MEM_PER_NODE", "")).isdigit() and int(megabytes):
        limits.append(int(megabytes) * 2**20)
    return int(min(limits))
