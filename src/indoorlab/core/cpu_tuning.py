"""Context managers for two process-wide settings that speed up training on a CPU."""

import ctypes
import platform
from collections.abc import Generator
from contextlib import contextmanager

import torch

_MB = 2**20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # options of glibc's mallopt
_TRAINING_MMAP_THRESHOLD = 128 * _MB
_GLIBC_MAX_MMAP_THRESHOLD = 32 * _MB
_SUBNORMAL = 1e-40


@contextmanager
def retain_freed_memory() -> Generator[None]:
    """Raise glibc's malloc thresholds, so that freed arrays are reused. Do nothing without glibc.

    By default glibc returns a training step's large arrays to the operating system, and the next
    step incurs page faults to map them again.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    glibc = ctypes.CDLL(None)
    glibc.mallopt(_M_MMAP_THRESHOLD, _TRAINING_MMAP_THRESHOLD)
    glibc.mallopt(_M_TRIM_THRESHOLD, 4 * _TRAINING_MMAP_THRESHOLD)
    try:
        yield
    finally:
        # The previous thresholds cannot be read, so set the maxima of glibc's dynamic adjustment.
        glibc.mallopt(_M_MMAP_THRESHOLD, _GLIBC_MAX_MMAP_THRESHOLD)
        glibc.mallopt(_M_TRIM_THRESHOLD, 2 * _GLIBC_MAX_MMAP_THRESHOLD)


@contextmanager
def flush_subnormals() -> Generator[None]:
    """Make torch flush subnormal floats (below about 1e-38) to zero.

    They are common in the gradients late in training, and many CPUs process them slowly.
    """
    previous_flush_flag = bool(torch.tensor(_SUBNORMAL, dtype=torch.float32) == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(previous_flush_flag)
