"""Benchmarks and ablations. `make bench` runs the timings of docs/performance.md."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # time a single thread
