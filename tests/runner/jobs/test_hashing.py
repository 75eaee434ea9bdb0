"""The import scan, and which edits change a job's code hash and content hash."""

import subprocess
import sys
from pathlib import Path

import pytest

from indoorlab.csi.models import MODELS, get_module_name
from indoorlab.runner.jobs import hashing
from indoorlab.runner.jobs.file_hash_cache import FileHashCache
from indoorlab.runner.jobs.hashing import (
    PACKAGE_DIRECTORY,
    DependencyGraph,
    hash_code,
    hash_contents,
)

TRAINING_MODULES = [
    "indoorlab.datasets.sheets",
    "indoorlab.csi.steps.prepare",
    "indoorlab.csi.steps.study",
    *map(get_module_name, MODELS),
    "indoorlab.traces.io.site",
    "indoorlab.traces.steps.study",
    "indoorlab.traces.steps.general_model",
]


def find_package_dependencies(*roots):
    files, _ = DependencyGraph(FileHashCache()).find_dependencies(roots)
    return {
        file.relative_to(PACKAGE_DIRECTORY).as_posix()
        for file in files
        if file.is_relative_to(PACKAGE_DIRECTORY)
    }


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


@pytest.mark.parametrize(
    "statement",
    [
        "import indoorlab.csi.readers.intel",
        "import os, indoorlab.csi.readers.intel as intel",
        "from indoorlab.csi.readers import (\n    intel,  # (the card)\n)",
        "def load_reader():\n    from indoorlab.csi.readers import intel",
        "from indoorlab import read_capture",
        "import indoorlab as lab\nlab.read_capture",
        "import importlib\nimportlib.import_module('indoorlab.csi.readers.intel')",
    ],
)
def test_import_scan_follows_every_import_form(tmp_path, statement):
    write_files(tmp_path, {"plugin.py": statement})
    assert {"csi/readers/intel.py", "csi/readers/capture.py"} <= find_package_dependencies(
        tmp_path / "plugin.py"
    )


@pytest.mark.parametrize(
    "edited_file", ["helper.py", "package/__init__.py", "package/a/sibling.py", "package/parent.py"]
)
def test_code_hash_covers_imported_modules_and_ignores_comments(tmp_path, edited_file):
    files = {"plugin.py": "import helper", "helper.py": "from package.a import b", "unused.py": ""}
    files |= {
        "package/__init__.py": "",
        "package/a/b.py": "from . import sibling\nfrom ..parent import x",
    }
    files |= {"package/a/sibling.py": "", "package/parent.py": "import plugin"}
    write_files(tmp_path / "original", files)
    original_hash = hash_code(tmp_path / "original/plugin.py")
    commented_source = f'"""A docstring."""\r\n\r\n{files[edited_file]}  # a comment\r\n'
    write_files(tmp_path / "edited", files | {edited_file: commented_source, "unused.py": "x = 1"})
    assert hash_code(tmp_path / "edited/plugin.py") == original_hash
    write_files(tmp_path / "edited", {edited_file: files[edited_file] + "\nx = 1"})
    assert hash_code(tmp_path / "edited/plugin.py") != original_hash


def test_library_version_changes_only_hashes_of_importing_code(tmp_path, monkeypatch):
    write_files(tmp_path, {"plugin.py": "from sklearn.tree import ExtraTreeRegressor"})
    roots = [tmp_path / "plugin.py", get_module_name("cnn1d"), "indoorlab.csi.steps.prepare"]
    original_hashes, get_version = list(map(hash_code, roots)), hashing._get_version
    assert get_version("sklearn") == hashing.metadata.version("scikit-learn")
    for library, expected_changes in (
        ("sklearn", [1, 0, 0]),
        ("torch", [0, 1, 0]),
        ("numpy", [0, 1, 1]),
    ):
        monkeypatch.setattr(
            hashing,
            "_get_version",
            lambda name, library=library: "99" * (name == library) or get_version(name),
        )
        assert [
            hash_code(root) != old_hash
            for root, old_hash in zip(roots, original_hashes, strict=True)
        ] == expected_changes


def test_training_depends_on_its_model_and_not_on_papers_or_report():
    files = find_package_dependencies("indoorlab.csi.steps.study", get_module_name("cnn1d"))
    assert {"csi/models/networks/cnn1d.py", "csi/models/amplitude_features.py"} <= files
    assert "core/training.py" in files
    for model in ("mhsa", "robust"):
        model_file = get_module_name(model).removeprefix("indoorlab.").replace(".", "/") + ".py"
        assert (PACKAGE_DIRECTORY / model_file).is_file()
        assert model_file not in files
    layers = {file.split("/")[0] for file in find_package_dependencies(*TRAINING_MODULES)}
    assert layers == {"core", "fingerprinting", "csi", "traces", "datasets"}


def test_import_scan_finds_every_module_that_python_loads():
    program = f"import sys, {', '.join(TRAINING_MODULES)}\n"
    program += "for module in list(sys.modules.values()): print(vars(module).get('__file__'))"
    loaded_files = map(
        Path, subprocess.check_output([sys.executable, "-c", program], text=True).split("\n")
    )
    package_files = {
        file.relative_to(PACKAGE_DIRECTORY).as_posix()
        for file in loaded_files
        if file.is_relative_to(PACKAGE_DIRECTORY)
    }
    assert package_files - find_package_dependencies(*TRAINING_MODULES) == {"__init__.py"}


def test_directory_hash_depends_on_file_names_and_contents(tmp_path):
    write_files(
        tmp_path, {"a/x/1.csv": "1", "b/x/1.csv": "1", "b/__pycache__/p.pyc": "", "c/y/1.csv": "1"}
    )
    assert (
        hash_contents(tmp_path / "a")
        == hash_contents(tmp_path / "b")
        != hash_contents(tmp_path / "c")
    )
