"""The scripts of docs/slurm, with shell stand-ins for SLURM's commands."""

import signal
from pathlib import Path

import pytest
import yaml

from tests.batch.support import (
    ENDLESS,
    LOOPBACK,
    WAAC,
    checkpoints,
    result_of,
    wait_until,
    with_waac_on_path,
)

SCRIPTS = Path(__file__).parents[2] / "docs/slurm"

# Runs the tasks at once and returns when they end, which also satisfies any dependency.
ARRAY_SBATCH = r"""
while [[ $1 == --* ]]; do [[ $1 == --array=1-* ]] && tasks=${1#*1-}; shift; done
if [[ -z $tasks ]]; then SLURM_JOB_ID=20 exec bash "$@"; fi
for task in $(seq $tasks); do
    SLURM_JOB_ID=1$task SLURM_ARRAY_JOB_ID=10 SLURM_ARRAY_TASK_ID=$task bash "$@" >&2 &
done
wait
echo "10;cluster"
"""
# The script is deleted once sbatch returns, so it is read first.
WORKER_SBATCH = """
script=$(cat "$1")
bash -c "$script" >/dev/null 2>&1 &
echo "Submitted batch job $!"
"""


@pytest.fixture
def slurm(tmp_path):
    """Make stand-ins that note their calls, and give the environment that finds them."""

    def environment(**bodies):
        for name, body in ({"scontrol": ""} | bodies).items():
            (tmp_path / name).write_text(f'#!/bin/bash\necho "$@" >> "$0.calls"\n{body}\n')
            (tmp_path / name).chmod(0o755)
        return with_waac_on_path(tmp_path) | {"SLURM_JOB_ID": "7"}

    return environment


def test_a_warned_job_saves_and_requeues(study, slurm, start, tmp_path):
    job = start("bash", SCRIPTS / "job.sh", *study.arguments, *ENDLESS, env=slurm())
    wait_until(lambda: checkpoints(study.out) or job.poll() is not None)
    job.send_signal(signal.SIGUSR1)
    assert job.wait() == 75
    assert "same command again" in job.stderr.read()
    assert (tmp_path / "scontrol.calls").read_text() == "requeue 7\n"


@pytest.mark.parametrize("code", [0, 1, 2, 75, 130])
def test_only_a_stopped_task_is_requeued(slurm, start, tmp_path, code):
    task = slurm(waac=f"exit {code}") | {"SLURM_ARRAY_JOB_ID": "5", "SLURM_ARRAY_TASK_ID": "2"}
    assert start("bash", SCRIPTS / "job.sh", "run", "s.yaml", env=task).wait() == code
    assert (tmp_path / "waac.calls").read_text() == "run s.yaml --only-repeat 2\n"
    requeued = [path.read_text() for path in tmp_path.glob("scontrol.calls")]
    assert requeued == (["requeue 5_2\n"] if code == 75 else [])


def test_an_array_and_its_merge(study, expected, slurm, start, tmp_path):
    submit = start(SCRIPTS / "array.sh", 3, *study.arguments, env=slurm(sbatch=ARRAY_SBATCH))
    messages = submit.communicate()[1]
    assert submit.returncode == 0, messages
    assert "Continuing from a checkpoint, 100% done" in messages
    assert "--dependency=afterany:10 " in (tmp_path / "sbatch.calls").read_text()
    assert result_of(study.out) == expected
    assert (study.out / "report.html").exists()


def test_dask_jobqueue(study, expected, slurm, start, tmp_path):
    pytest.importorskip("dask_jobqueue")
    on_loopback = {
        "scheduler-options": {"host": LOOPBACK, "dashboard": False, "dashboard_address": LOOPBACK},
        "worker-extra-args": [
            "--host=127.0.0.1", "--no-dashboard", f"--dashboard-address={LOOPBACK}",
        ],
        "death-timeout": 30,
    }  # fmt: skip
    (tmp_path / "jobqueue.yaml").write_text(yaml.safe_dump({"jobqueue": {"slurm": on_loopback}}))
    environment = slurm(sbatch=WORKER_SBATCH, scancel='kill "$1" || true')
    environment["DASK_CONFIG"] = str(tmp_path / "jobqueue.yaml")
    script = SCRIPTS / "dask_cluster.py"
    driver = start(WAAC[0], script, 1, *study.arguments, "--only-repeat=1", env=environment)
    messages = driver.communicate()[1]
    assert driver.returncode == 0, messages
    assert (tmp_path / "scancel.calls").exists()
    assert len(checkpoints(study.out, "finished")) == 1
    assert result_of(study.run()) == expected
