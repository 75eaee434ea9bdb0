"""Loading of plugins from users' Python files.

Loading executes the file, so its path must come from the user, never from a data or model file.
"""

import hashlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from indoorlab.core.errors import InputError

_sibling_modules: list[str] = []  # the modules that the last plugin imported from its directory


@dataclass(frozen=True)
class PluginSpec:
    """A reference to a user's class, written as `FILE.py:CLASS`."""

    path: Path
    class_name: str

    @staticmethod
    def is_valid(text: str) -> bool:
        """Return True if `text` has the form `FILE.py:CLASS`."""
        return re.search(r"\.py:\w+$", text) is not None

    @classmethod
    def parse(cls, text: str) -> PluginSpec:
        """Split `text` at its last colon, or raise `InputError` if it is not `FILE.py:CLASS`."""
        if not cls.is_valid(text):
            raise InputError(f"{text!r} is not of the form FILE.py:CLASS")
        path, _, class_name = text.rpartition(":")
        return cls(Path(path), class_name)


class PluginObject(str):
    """The class name of a user's object, which carries the object wherever a name is expected."""

    value: Any
    source_path: Path

    @classmethod
    def from_value(cls, value: Any) -> PluginObject:
        """Wrap `value`, which is an estimator, a class or a factory function."""
        definition = value if hasattr(value, "__name__") else type(value)
        name = cls(definition.__name__)
        module = sys.modules.get(definition.__module__)
        name.value, name.source_path = value, Path(getattr(module, "__file__", None) or str(name))
        return name


def load_object(object_spec: str) -> Any:
    """Execute the file of a `FILE.py:NAME` spec, and return its attribute `NAME`."""
    spec = PluginSpec.parse(object_spec)
    module = load_module(spec.path)
    if not hasattr(module, spec.class_name):
        raise InputError(f"{spec.path}: defines no {spec.class_name}")
    return getattr(module, spec.class_name)


def load_module(path: Path) -> ModuleType:
    """Execute `path` as a module that, like a script, can import from its own directory."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    # The name hashes the path and the source, so a file is executed again only after an edit.
    source = path.read_bytes()
    module_name = "plugin_" + hashlib.sha256(bytes(path.resolve()) + source).hexdigest()[:16]
    if module_name in sys.modules:
        return sys.modules[module_name]
    spec = importlib.util.spec_from_file_location(module_name, path.resolve())
    if spec is None:
        raise InputError(f"{path}: not a Python file")
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        with _isolate_imports(path.resolve().parent), wrap_plugin_errors(path):
            exec(compile(source, path.resolve(), "exec"), vars(module))
    except InputError:
        del sys.modules[module_name]
        raise
    return module


@contextmanager
def _isolate_imports(directory: Path) -> Generator[None]:
    """Put `directory` first on `sys.path`, and unload the previous plugin's sibling modules.

    Two plugins in different directories can thus each import a module with the same name.
    """
    for name in _sibling_modules:
        sys.modules.pop(name, None)
    sys.path[:] = [str(directory), *(entry for entry in sys.path if entry != str(directory))]
    importlib.invalidate_caches()
    # Cached bytecode is validated by the source's size and mtime, which an edit may not change.
    previous_bytecode_flag, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    previous_modules = set(sys.modules)
    try:
        yield
    finally:
        sys.dont_write_bytecode = previous_bytecode_flag
        _sibling_modules[:] = [
            name
            for name in sys.modules.keys() - previous_modules
            if _is_imported_from(directory, name)
        ]


def _is_imported_from(directory: Path, module_name: str) -> bool:
    """Return True if the module was found through `directory`, not a virtualenv below it."""
    module_path = Path(getattr(sys.modules[module_name], "__file__", None) or "")
    top_level_path = directory / module_name.partition(".")[0]
    return module_path == top_level_path.with_suffix(".py") or top_level_path in module_path.parents


@contextmanager
def wrap_plugin_errors(path: Path) -> Generator[None]:
    """Convert an exception into an `InputError` that gives its line in the plugin at `path`."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if Path(frame.filename) == path.resolve()]
        location = f"{path}, line {line_numbers[-1]}" if line_numbers else str(path)
        raise InputError(f"{location}: {type(error).__name__}: {error}") from error
