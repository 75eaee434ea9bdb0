"""Pins numpy to AVX2, so that the methods without a seed round identically on every processor.

torch is not pinned: only seeded methods use it, and they are compared exactly only on the same
processor model. The libraries read these variables when they are imported. Every job imports this
module first, so it uses only the standard library.
"""

import os
from contextlib import suppress
from functools import cache
from itertools import takewhile

PINNING_VARIABLES = {
    "MKL_CBWR": "AUTO",  # the fastest kernels whose results do not depend on memory alignment
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


@cache
def read_cpu_info() -> dict[str, str]:
    """Return the first processor's fields in /proc/cpuinfo, or {} if there is no such file."""
    with suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as stream:  # noqa: PTH123
        fields = (line.partition(":") for line in takewhile(str.strip, stream))
        return {name.strip(): value.strip() for name, _, value in fields}
    return {}


def get_pinning_variables() -> dict[str, str]:
    """Return those of `PINNING_VARIABLES` that are not set, or {} without AVX2."""
    if not {"avx2", "fma"} <= set(read_cpu_info().get("flags", "").split()):
        return {}
    defined_names = set(os.environ)
    if "NPY_ENABLE_CPU_FEATURES" in defined_names:  # numpy raises an error if both are set
        defined_names.add("NPY_DISABLE_CPU_FEATURES")
    return {name: value for name, value in PINNING_VARIABLES.items() if name not in defined_names}
