"""The pinning of jobs to AVX2, and the description of a job's platform."""

import os

import pytest

from indoorlab.runner.jobs import instruction_set
from indoorlab.runner.jobs.instruction_set import PINNING_VARIABLES, get_pinning_variables
from indoorlab.runner.jobs.platform_info import PlatformInfo


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", variables := {"OMP_NUM_THREADS": "1"})
    return variables


@pytest.mark.parametrize(
    ("cpu_info", "expected"),
    [
        ({"flags": "sse2 fma avx2 avx512f"}, PINNING_VARIABLES),
        ({"flags": "sse2 avx"}, {}),
        ({"Features": "fp asimd"}, {}),
    ],
)
def test_only_a_processor_with_avx2_is_pinned(environment, monkeypatch, cpu_info, expected):
    monkeypatch.setattr(instruction_set, "read_cpu_info", lambda: cpu_info)
    assert get_pinning_variables() == expected


def test_variables_that_the_user_set_are_kept(environment, monkeypatch):
    monkeypatch.setattr(instruction_set, "read_cpu_info", lambda: {"flags": "fma avx2"})
    environment |= {"MKL_CBWR": "AVX2", "NPY_ENABLE_CPU_FEATURES": "X86_V3"}
    omitted_names = PINNING_VARIABLES.keys() - get_pinning_variables().keys()
    assert omitted_names == {"MKL_CBWR", "NPY_DISABLE_CPU_FEATURES"}


def test_platform_is_known_only_for_a_pinned_job_on_the_cpu(environment):
    assert PlatformInfo.from_environment("cpu") == PlatformInfo()
    environment |= PINNING_VARIABLES
    assert "torch " in PlatformInfo.from_environment("cpu").libraries
    assert PlatformInfo.from_environment("cuda") == PlatformInfo()
    assert not PlatformInfo().reproduces(PlatformInfo(), is_seeded=False)
