import os

os.environ["OMP_NUM_THREADS"] = "1"  # Must be set before torch is imported.
os.environ["INDOORLAB_CORES"] = "1"  # The other cores run other xdist workers.

import pytest

from indoorlab.runner import project
from indoorlab.traces.simulate import write_site
from tests.helpers.csi_surveys import write_random_survey
from tests.helpers.paths import REPOSITORY_ROOT

# These files run first, in this order, so that no worker is left with a long one at the end.
SLOWEST_FILES = (
    "tests/workflow/test_end_to_end.py",
    "tests/workflow/test_incremental_reruns.py",
    "tests/traces/live/test_live_tracking.py",
    "tests/traces/test_locate_robustness.py",
    "tests/traces/live/test_out_of_distribution.py",
    "tests/traces/model/test_site_model.py",
    "tests/traces/steps/test_study.py",
)


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would order the files by their test counts.


def pytest_collection_modifyitems(items):
    ranks = {REPOSITORY_ROOT / path: rank for rank, path in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


@pytest.fixture(scope="session", autouse=True)
def state_directory(tmp_path_factory):
    """Redirect XDG_STATE_HOME, where commands record the digests of their outputs."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def shared_directory():
    directory = REPOSITORY_ROOT.parent / "shared"
    if not (directory / "samples/public").is_dir():
        pytest.skip("../shared/samples/public does not exist")
    return directory


@pytest.fixture
def sheet_path(tmp_path):
    return write_random_survey(tmp_path / "salle é 1")


@pytest.fixture(scope="session")
def simulated_mall(tmp_path_factory):
    """The simulated mall's `Building`, and the directory of its survey."""
    directory = tmp_path_factory.mktemp("mall")
    return write_site("sim-mall", directory), directory / "site"


@pytest.fixture(scope="session")
def mall_directory(simulated_mall):
    return simulated_mall[1]


@pytest.fixture
def project_directory(tmp_path, monkeypatch):
    directory = tmp_path / "my project"
    project.init_project(directory)
    monkeypatch.chdir(directory)
    return directory
