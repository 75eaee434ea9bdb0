"""Content hashes of a step's code and files. No hash depends on timestamps or absolute paths.

A root is the dotted name of a module of this package, or the path of a Python file.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import indoorlab
from indoorlab.core.files import StrPath
from indoorlab.runner.jobs.file_hash_cache import FileHashCache
from indoorlab.runner.jobs.import_scan import scan_file

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[2]
# The package's dependencies whose version can change a result or a figure. For plugins, the
# version of every imported library is hashed.
_NUMERIC_LIBRARIES = {"h5py", "hyperopt", "lightgbm", "matplotlib", "numpy", "pandas", "scipy"}
_NUMERIC_LIBRARIES |= {"seaborn", "shapely", "torch"}

# A source file, and the plugin directory that is on sys.path while it is imported.
type _Node = tuple[Path, Path | None]


def hash_code(*roots: StrPath) -> str:
    """Return `DependencyGraph.hash_code` of `roots`, using the project's persistent cache."""
    hash_cache = FileHashCache.from_project()
    digest = DependencyGraph(hash_cache).hash_code(roots)
    hash_cache.save()
    return digest


def hash_contents(*paths: StrPath) -> str:
    """Return a hash of the names and bytes of the files and directories in `paths`."""
    return DependencyGraph(FileHashCache()).hash_contents(paths)


def hash_json(value: object) -> str:
    """Return the first 16 hex digits of the SHA-256 of `value` serialised as JSON."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def is_file_path(root: StrPath) -> bool:
    """Return True if `root` is the path of a file, and False if it is a module name."""
    return not isinstance(root, str) or root.endswith(".py")


def is_plugin_file(file: Path) -> bool:
    """Return True if `file` is outside this package."""
    return not file.resolve().is_relative_to(PACKAGE_DIRECTORY)


def to_project_path(path: Path) -> Path:
    """Return `path` relative to the project if it is inside it, so that the project can move."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


class DependencyGraph:
    """The static import graph of this package and of plugins.

    Args:
        hash_cache: Caches the scan and the digest of each file.
        environment_path: The conda environment file, if the steps run in that environment. Its
            digest then replaces the installed libraries' versions in code hashes.
    """

    def __init__(self, hash_cache: FileHashCache, environment_path: Path | None = None) -> None:
        self._hash_cache, self._environment_path = hash_cache, environment_path
        self._direct_imports: dict[_Node, tuple[set[_Node], list[str]]] = {}

    def hash_code(self, roots: Iterable[StrPath]) -> str:
        """Return a hash of the ASTs of the import closure of `roots`, and of library versions."""
        files, libraries = self.find_dependencies(roots)
        file_digests = sorted(
            (file.name, self._hash_cache.get_or_compute(file, scan_file)["digest"])
            for file in files
        )
        if self._environment_path:
            return hash_json([file_digests, self._hash_cache.get_digest(self._environment_path)])
        return hash_json([file_digests, {name: _get_version(name) for name in sorted(libraries)}])

    def hash_contents(self, paths: Iterable[StrPath]) -> str:
        """Return a hash of the names and bytes of the files and directories in `paths`."""
        file_digests = []
        for path in map(Path, paths):
            if digest := self._hash_cache.get_digest(path):
                file_digests.append((path.name, digest))
            else:
                file_digests += [
                    (str(file.relative_to(path)), self._hash_cache.get_digest(file))
                    for file in _walk_files(path)
                ]
        return hash_json(file_digests)

    def find_dependencies(self, roots: Iterable[StrPath]) -> tuple[set[Path], set[str]]:
        """Return the source files in the import closure of `roots`, and the libraries imported."""
        nodes = set[_Node]()
        for root in roots:
            if is_file_path(root):
                file = Path(root).resolve()
                nodes.add(_make_node(file, file.parent))
            else:
                nodes.update(_make_node(file, None) for file in _resolve_package_module(str(root)))
        stack, libraries = list(nodes), set[str]()
        while stack:
            node = stack.pop()
            if node not in self._direct_imports:
                files, names = self._resolve_imports(*node)
                self._direct_imports[node] = {_make_node(file, node[1]) for file in files}, names
            imported_nodes, imported_libraries = self._direct_imports[node]
            stack += imported_nodes - nodes
            nodes |= imported_nodes
            libraries.update(imported_libraries)
        return {file for file, _ in nodes}, libraries

    def _resolve_imports(
        self, file: Path, plugin_directory: Path | None
    ) -> tuple[list[Path], list[str]]:
        """Return the source files and the libraries that `file` imports directly."""
        files, libraries = [], []
        for name in self._hash_cache.get_or_compute(file, scan_file)["imports"]:
            top_level_name = name.partition(".")[0]
            if relative_level := len(name) - len(name.lstrip(".")):
                base_directory = file.parents[min(relative_level, len(file.parents)) - 1]
                files += _resolve_module_files(base_directory, name[relative_level:])
            elif top_level_name == "indoorlab":
                files += _resolve_package_module(name)
            elif plugin_directory and (
                sibling_files := _resolve_module_files(plugin_directory, name)
            ):
                files += sibling_files
            elif top_level_name in _NUMERIC_LIBRARIES or plugin_directory:
                libraries += [] if top_level_name in sys.stdlib_module_names else [top_level_name]
        return files, libraries


@cache  # equal nodes are then one object, which makes set operations several times faster
def _make_node(file: Path, plugin_directory: Path | None) -> _Node:
    return file, None if file.is_relative_to(PACKAGE_DIRECTORY) else plugin_directory


@cache
def _resolve_package_module(name: str) -> list[Path]:
    """Return the files that importing `name` runs, resolving the lazy public API's names.

    The top-level `__init__.py` is excluded, since it only maps those names to modules.
    """
    submodule = name.partition(".")[2]
    if submodule in indoorlab._PUBLIC_MODULES:
        return _resolve_module_files(PACKAGE_DIRECTORY, indoorlab._PUBLIC_MODULES[submodule])
    parent_files = _resolve_package_module(name.rpartition(".")[0]) if "." in submodule else []
    if parent_files and parent_files[-1].name != "__init__.py":
        return parent_files  # `name` is an attribute of a module
    return _resolve_module_files(PACKAGE_DIRECTORY, submodule)


def _resolve_module_files(directory: Path, dotted_name: str) -> list[Path]:
    """Return the `__init__.py` files and the module that importing from `directory` runs."""
    files = []
    for part in filter(None, dotted_name.split(".")):
        module_path, directory = directory / f"{part}.py", directory / part
        if (directory / "__init__.py").is_file():
            files.append(directory / "__init__.py")
        elif module_path.is_file():
            return [*files, module_path]
    return files


def _walk_files(directory: Path) -> Iterator[Path]:
    """Yield the files below `directory` in sorted order, except hidden files and bytecode."""
    for parent, subdirectories, names in os.walk(directory, followlinks=True):
        subdirectories[:] = sorted(
            subdirectory
            for subdirectory in subdirectories
            if subdirectory != "__pycache__" and not subdirectory.startswith(".")
        )
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


@cache
def _get_version(library: str) -> str:
    """Return the version of the distribution that provides `library`, or "" if there is none."""
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError, ValueError:
        return ",".join(map(metadata.version, _get_distributions().get(library, [])))


# Slow, and needed only where the import name differs from the distribution name, as for sklearn.
_get_distributions = cache(metadata.packages_distributions)
