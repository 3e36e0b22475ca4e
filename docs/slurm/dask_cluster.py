"""Start Dask workers as SLURM jobs, and give them a `waac run` or `waac validate`.

    python dask_cluster.py 4 run spec.yaml

The queue, account and network interface come from ~/.config/dask/jobqueue.yaml.
"""

import subprocess
import sys

from dask_jobqueue import SLURMCluster

if __name__ == "__main__":
    jobs, *arguments = sys.argv[1:]
    # One process a job: its threads share one copy of the data.
    with SLURMCluster(cores=4, processes=1, memory="8GB", walltime="01:00:00") as cluster:
        cluster.scale(jobs=int(jobs))
        code = subprocess.call(["waac", *arguments, "--scheduler", cluster.scheduler_address])
    sys.exit(code)
