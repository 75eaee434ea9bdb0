"""Tests downloading, verifying and repairing pinned datasets."""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import csiread
import numpy as np
import pytest
import yaml

from indoorlab import InputError, read_capture
from indoorlab.cli import main
from indoorlab.datasets import dvc_tracking, obtain, verification
from indoorlab.datasets.manifest import ManifestEntry, read_manifest, write_manifest
from indoorlab.datasets.registry import load_built_in_datasets
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.upstreams import commit_all, write_dataset_definition

FILE_CONTENTS = {"LICENSE": b"terms\n", "raw/a b.dat": b"first 9 bytes only are pinned"}


def run_dvc(*arguments):
    return subprocess.check_output([sys.executable, "-m", "dvc", *arguments], text=True)


def pin_upstream(directory, files, unpinned_names=()):
    """Commit `files` to a new repository, and pin their first nine bytes as dataset `hall`."""
    for name, content in (files | dict.fromkeys(unpinned_names, b"unpinned")).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    write_dataset_definition(f"Git({directory.as_uri()!r}, {commit_all(directory)!r}, files=None)")
    file_pins = {
        name: ManifestEntry(len(content[:9]), hashlib.md5(content[:9]).hexdigest())
        for name, content in files.items()
    }
    write_manifest("hall", file_pins)
    dvc_tracking.write_entry("hall", file_pins)


@pytest.fixture
def upstream_directory(project_directory, tmp_path):
    pin_upstream(directory := tmp_path / "upstream", FILE_CONTENTS)
    (directory / "LICENSE").write_text("changed after the pinned commit")
    commit_all(directory)
    return directory


def test_data_dvc_matches_the_manifests(monkeypatch):
    monkeypatch.chdir(REPOSITORY_ROOT)
    entries = {
        output["path"]: output for output in yaml.safe_load(Path("data.dvc").read_text())["outs"]
    }
    assert entries == {
        f"data/{name}": dvc_tracking.build_entry(name, read_manifest(name))
        for name in load_built_in_datasets()
    }


def test_git_upstream_files_are_fetched_in_one_request(project_directory, tmp_path, monkeypatch):
    names = [f"d{index // 8}/{index}.dat" for index in range(60)]
    names += ["[a] *.dat", "#1.dat", "!é.dat", "LICENSE"]  # These need escaping in a git pattern.
    pin_upstream(
        tmp_path / "upstream", {name: name.encode() for name in names}, ["a b.dat", "x/LICENSE"]
    )
    monkeypatch.setenv("GIT_TRACE2", str(trace_path := tmp_path / "trace"))
    obtain.obtain_datasets(["hall"])
    assert str(verification.get_status("hall")) == "hall: ready, 64 files verified"
    # One request fetches the commit's tree, and one fetches the blobs.
    assert trace_path.read_text().count("cmd_name upload-pack") == 2


def test_downloaded_dataset_round_trips_through_dvc_remote(upstream_directory, tmp_path):
    assert main(["data", "get", "hall"]) == 0
    assert Path("data/hall/raw/a b.dat").read_bytes() == b"first 9 b"
    run_dvc("remote", "add", "--default", "lab", str(tmp_path / "remote"))
    run_dvc("push", "data/hall")
    shutil.rmtree("data")
    shutil.rmtree(".dvc/cache")
    run_dvc("pull", "data/hall")
    assert "up to date" in run_dvc("status", "data/hall")
    assert verification.get_status("hall").is_ready


def test_corruption_is_reported_and_repaired_without_data_loss(upstream_directory):
    obtain.obtain_datasets(["hall"], str(upstream_directory))
    Path("data/hall/LICENSE").write_text("edited")
    Path("data/hall/raw/a b.dat").unlink()
    Path("data/hall/notes.txt").write_text("user data")
    cache_path = next(
        path
        for path in Path(".dvc/cache").rglob("*")
        if path.is_file() and path.read_bytes() == b"terms\n"
    )
    cache_path.chmod(0o644)
    cache_path.write_text("corrupted")
    with pytest.raises(InputError, match=r"1 missing.*1 changed.*indoorlab data get hall"):
        obtain.list_available_datasets(["hall"])
    assert main(["data", "status"]) == 1
    obtain.obtain_datasets(["hall"])
    assert obtain.list_available_datasets(["hall", "csu"]) == ["hall"]
    assert Path("data/hall/notes.txt").read_text() == "user data"
    assert [path.read_text() for path in Path("data/set-aside").rglob("LICENSE")] == ["edited"]


def test_mismatched_or_corrupt_archive_leaves_dataset_absent(upstream_directory, tmp_path):
    with tarfile.open(archive_path := tmp_path / "hall.tar.xz", "w:xz") as tar:
        for name in FILE_CONTENTS:
            tar.add(upstream_directory / name, name)
    with pytest.raises(
        InputError, match=r"LICENSE from .* is missing or differs from the manifest"
    ):
        obtain.obtain_datasets(["hall"], str(tmp_path))
    archive_path.write_bytes(archive_path.read_bytes()[:90])
    with pytest.raises(InputError, match="damaged archive"):
        obtain.obtain_datasets(["hall"], str(tmp_path))
    assert verification.get_status("hall").is_absent


def test_simulator_output_matches_pins_and_csiread(project_directory):
    assert obtain.list_available_datasets(["sim-lab", "mall1"]) == ["sim-lab"]
    obtain.obtain_datasets(["sim-lab"])
    csiread_reader = csiread.Intel(path := "data/sim-lab/s1/p00_t0.dat", 3, 1, if_report=False)
    csiread_reader.read()
    np.testing.assert_allclose(
        read_capture(path).csi, csiread_reader.get_scaled_csi()[..., 0].mT, rtol=1e-5
    )


@pytest.mark.parametrize("disabled_features", ["", "X86_V3 X86_V4 AVX512_ICL AVX512_SPR"])
def test_simulator_output_is_independent_of_instruction_set(project_directory, disabled_features):
    command = [sys.executable, "-m", "indoorlab", "data", "get", "sim-lab", "sim-mall"]
    subprocess.run(
        command, env=os.environ | {"NPY_DISABLE_CPU_FEATURES": disabled_features}, check=True
    )
    assert verification.get_status("sim-lab").is_ready
    assert verification.get_status("sim-mall").is_ready


@pytest.mark.parametrize("config_name", ["config", "config.local"])
def test_configured_cache_directory_is_written_and_read(upstream_directory, tmp_path, config_name):
    with Path(".dvc", config_name).open("a") as config_file:
        config_file.write("[cache]\n    dir = ../../lab-cache\n")
    obtain.obtain_datasets(["hall"])
    assert (tmp_path / "lab-cache/files/md5").is_dir()
    assert dvc_tracking.is_cached(read_manifest("hall"))
    shutil.rmtree("data")
    shutil.rmtree(upstream_directory)
    obtain.obtain_datasets(["hall"])
    assert Path("data/hall/LICENSE").read_bytes() == b"terms\n"


def test_unusable_site_cache_is_replaced(upstream_directory, tmp_path, monkeypatch, caplog):
    (site_cache_path := tmp_path / "regular-file").touch()
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(site_cache_path))
    monkeypatch.setattr(dvc_tracking.logger, "handlers", [caplog.handler])
    obtain.obtain_datasets(["hall"])
    assert dvc_tracking.is_cached(read_manifest("hall"))
    assert "site cache is unusable" in caplog.text
    assert str(site_cache_path) in caplog.text
    assert os.environ["DVC_SITE_CACHE_DIR"] == str(site_cache_path)


def test_unusable_cache_directory_is_named(upstream_directory):
    Path(".dvc/cache").touch()
    with pytest.raises(InputError, match=r"DVC could not cache hall in \.dvc/cache"):
        obtain.obtain_datasets(["hall"])


def test_read_only_data_directory_is_usable(upstream_directory, tmp_path, monkeypatch):
    obtain.obtain_datasets(["hall"])
    shutil.rmtree("data/.verified")
    shutil.rmtree(".dvc/cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    # Root ignores permissions, so these two paths are also made unusable by their types.
    Path("data/.verified").touch()
    Path("data/.lock").unlink(missing_ok=True)
    Path("data/.lock").mkdir()
    Path("data").chmod(0o555)
    try:
        assert main(["data", "status"]) == main(["data", "get", "hall"]) == 0
        assert dvc_tracking.is_cached(read_manifest("hall"))
        with pytest.raises(InputError, match=r"^sim-lab: .*data/ is not writable[^\n]*$"):
            obtain.obtain_datasets(["hall", "sim-lab"])
        monkeypatch.delattr(verification, "compute_md5")  # the stamp must make hashing unnecessary
        assert obtain.list_available_datasets(["hall"]) == ["hall"]
    finally:
        Path("data").chmod(0o755)
