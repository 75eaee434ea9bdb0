"""The properties of a job's environment that determine its floating-point rounding."""

import os
import platform
import re
from dataclasses import dataclass
from functools import cache
from importlib import metadata

from indoorlab.runner.jobs.instruction_set import PINNING_VARIABLES, read_cpu_info

_LIBRARIES = ("hyperopt", "lightgbm", "numpy", "scipy", "shapely", "torch")
# oneDNN selects block sizes from the cache size.
_PROCESSOR_FIELDS = ("vendor_id", "cpu family", "model", "model name", "cache size")


@dataclass(frozen=True)
class PlatformInfo:
    """The libraries and the processor of a job. The default is an unknown platform."""

    libraries: str = ""  # their versions and builds; "" unless pinned to AVX2 on one CPU thread
    processor: str = ""

    @classmethod
    def from_environment(cls, device: str) -> PlatformInfo:
        """Describe this process, for a job that trains on the torch `device`."""
        variables = PINNING_VARIABLES | {"OMP_NUM_THREADS": "1"}
        if device != "cpu" or not variables.items() <= os.environ.items():
            return cls()
        python_version = ".".join(platform.python_version_tuple()[:2])
        libraries = [f"python {python_version}", " ".join(platform.libc_ver())]
        libraries += map(_describe_library, _LIBRARIES)
        processor = [read_cpu_info().get(field, "") for field in _PROCESSOR_FIELDS]
        if "avx512f" in read_cpu_info().get("flags", "").split():  # a hypervisor may hide it
            processor.append("AVX-512")
        return cls(", ".join(libraries), ", ".join(processor))

    def reproduces(self, other: PlatformInfo, is_seeded: bool) -> bool:
        """Return True if a method must give identical outcomes on this platform and on `other`.

        A method without a seed uses no torch kernel, so it does not depend on the processor.
        """
        has_same_libraries = bool(self.libraries) and self.libraries == other.libraries
        return has_same_libraries and (not is_seeded or self.processor == other.processor)


@cache
def _describe_library(name: str) -> str:
    """Return the version and wheel tag of `name`. PyPI's and conda's builds have different tags."""
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return f"no {name}"
    tags = re.findall(r"^Tag: (\S+)", distribution.read_text("WHEEL") or "", re.MULTILINE)
    return " ".join([name, distribution.version, *tags[:1]])
