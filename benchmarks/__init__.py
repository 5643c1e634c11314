"""Measurements, each run as `python -m benchmarks.NAME`. Run nothing else beside one."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the `armwise` command does.
