"""Traces the files that a plugin reads at run time, such as pretrained weights.

The import scan cannot find those, nor a module that is imported through a modified `sys.path`.
"""

import ast
import os
import site
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from indoorlab.runner.jobs.file_hash_cache import FileHashCache
from indoorlab.runner.jobs.hashing import (
    PACKAGE_DIRECTORY,
    DependencyGraph,
    is_plugin_file,
    to_project_path,
)

_SYSTEM_DIRECTORIES = (
    "/dev",
    "/etc",
    "/lib",
    "/proc",
    "/run",
    "/sys",
    "/usr",
    sys.prefix,
    sys.base_prefix,
)
# Files here are covered by the code hash or by the rules' inputs.
_TRACKED_DIRECTORIES = (
    str(PACKAGE_DIRECTORY),
    ".snakemake",
    "results",
    "reports",
    "workflow/sources",
)
# Compiled libraries open these files without raising an audit event.
_UNTRACED_SUFFIXES = (".h5", ".hdf5", ".keras", ".onnx", ".parquet", ".pt", ".pth", ".safetensors")


class FileAccessTracer:
    """Records every file that the process opens after its creation, through an audit hook."""

    def __init__(self) -> None:
        self._start_time_ns = time.time_ns()
        self._opened_paths: set[str] = set()
        sys.addaudithook(self._handle_audit_event)

    def _handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            self._opened_paths.add(os.fsdecode(arguments[0]))

    def compute_digests(self, plugin_files: list[str]) -> dict[str, str]:
        """Return the digest of each input file read so far, by project-relative path.

        The import closure of `plugin_files` is excluded, since the job's code hash covers it.
        """
        # A module with cached bytecode is imported without its source being opened.
        module_files = (
            getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
        )
        paths = {*self._opened_paths, *filter(None, module_files)}
        hash_cache = FileHashCache.from_project()
        code_files, _ = DependencyGraph(hash_cache).find_dependencies(plugin_files)
        paths.update(
            path
            for file in filter(is_plugin_file, code_files)
            for path in _find_referenced_files(file)
        )
        files = (file for file in self._filter_inputs(paths) if file not in code_files)
        return {str(to_project_path(file)): hash_cache.get_digest(file) for file in sorted(files)}

    def _filter_inputs(self, paths: set[str]) -> Iterator[Path]:
        """Yield the files in `paths` that predate the job, except system and workflow files."""
        directories = (*_SYSTEM_DIRECTORIES, *_TRACKED_DIRECTORIES, site.getusersitepackages())
        resolved_directories = (Path(directory).resolve() for directory in directories)
        skipped_prefixes = tuple(
            f"{directory}{os.sep}"
            for directory in resolved_directories
            if not Path.cwd().is_relative_to(directory)
        )
        for real_path in set(map(os.path.realpath, paths)):
            file = Path(real_path)
            if (
                real_path.startswith(skipped_prefixes)
                or "__pycache__" in file.parts
                or not file.is_file()
            ):
                continue
            if file.stat().st_ctime_ns < self._start_time_ns:  # otherwise the job wrote it
                yield file


def _find_referenced_files(source_path: Path) -> Iterator[str]:
    """Yield the files with an untraced suffix that string literals in `source_path` name.

    Each name is tried relative to the working directory and to the source file's directory.
    """
    with suppress(SyntaxError, ValueError):  # the job may never have imported this file
        for node in ast.walk(ast.parse(source_path.read_bytes())):
            match node:
                case ast.Constant(str(name)) if name.endswith(_UNTRACED_SUFFIXES):
                    yield from filter(os.path.isfile, (name, f"{source_path.parent}{os.sep}{name}"))
