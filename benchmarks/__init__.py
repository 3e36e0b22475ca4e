"""Measurements that are too long or too noisy for tests. Run as `python -m benchmarks.NAME`."""

import os

# As in the `waac` command, and for the peers too: threads are set by each measurement.
for _variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(_variable, "1")
