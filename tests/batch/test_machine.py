import json
import os
import platform
import sys

import pytest
from threadpoolctl import threadpool_info

from tests.batch.support import WAAC, checkpoints
from waac_cli.cli.batch import bytes_in, seconds_in
from waac_cli.compiled import kernel
from waac_cli.machine import allowed_cores, allowed_memory
from waac_cli.store.files import read_arrays


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_cores_follow_the_affinity():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert allowed_cores() == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_slurm_allocations_bind(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    assert (allowed_cores(), allowed_memory()) == (1, 100 * 2**20)


@pytest.mark.parametrize(
    ("line", "top", "name", "unlimited"),
    [
        ("0::/job/step", "", "memory.max", "max"),
        ("4:memory:/job/step", "memory", "memory.limit_in_bytes", str(2**63 - 4096)),
    ],
)
def test_the_memory_limit_of_a_parent_cgroup_binds(tmp_path, line, top, name, unlimited):
    (tmp_path / "cgroup").write_text(f"3:cpu:/other\n{line}\n")
    (tmp_path / top / "job/step").mkdir(parents=True)
    (tmp_path / top / "job/step" / name).write_text(f"{unlimited}\n")
    (tmp_path / top / "job" / name).write_text("5000000\n")
    assert allowed_memory(tmp_path / "cgroup", tmp_path) == 5_000_000


PAGE_FAULTS = """
import resource, numpy as np
from waac_cli.machine import reuse_freed_memory

for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(200):
        np.ones(100_000)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
    reuse_freed_memory()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_freed_memory_is_reused_under_the_settings_of_dasks_nanny(start):
    environment = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    printed = start(sys.executable, "-c", PAGE_FAULTS, env=environment).communicate()[0]
    before, after = map(int, printed.split())
    assert after < before / 10


def test_blas_has_one_thread_during_a_search(study):
    threads = set()

    def note_threads(done, *_):
        if not done:
            threads.update(pool["num_threads"] for pool in threadpool_info())

    study.run(progress=note_threads)
    assert threads == {1}


def test_a_kernel_works_with_nowhere_to_cache_it():
    # For a function without a file numba finds no folder, as with a read-only install and home.
    assert kernel(eval("lambda x: x + 1", {"__name__": __name__}))(1) == 2


def test_compiling_is_not_counted_as_the_searchs_work(study, start, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    printed = start(*WAAC, *study.arguments, "--jobs=1", "--json", env=environment).communicate()[0]
    search = json.loads(printed)["search"]
    assert search["core_seconds"] < search["seconds"]


def test_fresh_and_cached_kernels_agree_to_the_last_bit(study, start, tmp_path):
    environment, histories = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, []
    for compiles in (True, False):
        options = "--set=search.iterations=50", "--set=search.ants=50", "--only-repeat=1"
        messages = start(*WAAC, *study.arguments, *options, env=environment).communicate()[1]
        assert ("Compiling" in messages) == compiles
        (saved,) = checkpoints(study.out)
        histories.append(read_arrays(saved)["history"].tolist())
        saved.unlink()
    assert histories[0] == histories[1]


def test_times_and_sizes():
    times = {"90": 90, "45min": 2700, "1h30m": 5400, "0.5s": 0.5, "1-01:00:05": 90005}
    assert {text: seconds_in(text) for text in times} == times
    assert (bytes_in("4GB"), bytes_in("512MiB")) == (4e9, 2**29)
    for parse, text in [(seconds_in, "soon"), (seconds_in, "-1"), (bytes_in, "0GB")]:
        with pytest.raises(ValueError, match="is not a"):
            parse(text)
