"""The AST digest, and the source signatures of dataset files and model files that use it."""

import ast

import pytest

from indoorlab.runner.jobs import import_scan
from indoorlab.runner.regression.signatures import probe_source

SOURCE = """\
import os
from helper import offset

LAST_DAY = 19

class Sheet:
    def list_rows(self, day, *, is_test=False):
        return [f"{day!r:>3} '{os.sep}' é", {**vars(self), "": None}, 0, b"", day - offset]
"""
REFORMATTED_SOURCE = '''\
"""A module docstring."""
import os  # a comment
from helper import (
    offset,
)
LAST_DAY = 0x13
class Sheet:
  """A class docstring."""
  def list_rows(self, day, *, is_test=False):
    """A method docstring."""
    return [
      f"{day!r:>3} '{os.sep}' é", {**vars(self), u'': None}, 0, b'', (day - offset),
    ]
'''


def probe_files(directory, source, helper_source="offset = 1"):
    directory.mkdir()
    (directory / "dataset.py").write_bytes(source.encode())
    (directory / "helper.py").write_bytes(helper_source.encode())
    return probe_source(directory / "dataset.py")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_source_signature_ignores_docstrings_comments_formatting_and_location(tmp_path, newline):
    expected = probe_files(tmp_path / "original", SOURCE)
    edited_source = REFORMATTED_SOURCE.replace("\n", newline)
    assert probe_files(tmp_path / "edited", edited_source, '"""Text."""\noffset=1') == expected


@pytest.mark.parametrize(
    ("old_text", "new_text"),
    [
        ("19", "23"),
        ("19", "19.0"),
        ("19", "'19'"),
        ("day - offset", "day + offset"),
        ("day - offset", "offset - day"),
        ("False", "0"),
        ("False", "None"),
        ('b""', '""'),
        ("!r", ""),
        ("*, ", ""),
        ("import os", "from . import os"),
    ],
)
def test_source_signature_changes_with_code(tmp_path, old_text, new_text):
    original = probe_files(tmp_path / "original", SOURCE)
    assert probe_files(tmp_path / "edited", SOURCE.replace(old_text, new_text)) != original


def test_source_signature_covers_imported_plugin_files(tmp_path):
    original = probe_files(tmp_path / "original", SOURCE)
    assert probe_files(tmp_path / "edited", SOURCE, "offset = 2") != original


def test_digest_is_identical_on_every_machine_and_python_version(tmp_path):
    # The reference run stores such digests, so changing this value makes its CSI results stale.
    (path := tmp_path / "dataset.py").write_bytes(SOURCE.encode())
    assert import_scan.scan_file(path)["digest"].startswith("471ce2a5c2ae8f60")


def test_normalised_ast_ignores_fields_that_newer_python_versions_add():
    tree = ast.parse("import os")
    expected = import_scan._normalise_ast(tree)
    statement = tree.body[0]
    statement._fields, statement.new_flag = (*statement._fields, "new_flag"), 0
    assert import_scan._normalise_ast(tree) == expected
