"""Static analysis of a Python file: a digest of its AST, and the names that it imports."""

import ast
import hashlib
import json
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TypedDict

_DOCSTRING_NODE_TYPES = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


class ScanResult(TypedDict):
    digest: str  # independent of comments, docstrings, formatting and the Python version
    imports: list[str]  # dotted names, which may end in an attribute; relative ones start with dots


def scan_file(path: Path) -> ScanResult:
    """Return the AST digest and the imports of the file at `path`, without running it.

    The digest of a file that does not parse is that of its bytes.
    """
    return _scan_source(path.read_bytes())


@cache
def _scan_source(source: bytes) -> ScanResult:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError, ValueError:  # the step that runs the file reports the error
        return {"digest": hashlib.sha256(source).hexdigest(), "imports": []}
    nodes = list(_iter_runtime_nodes(tree))
    for node in nodes:
        if (
            isinstance(node, _DOCSTRING_NODE_TYPES)
            and ast.get_docstring(node, clean=False) is not None
        ):
            del node.body[0]
    digest = hashlib.sha256(json.dumps(_normalise_ast(tree), sort_keys=True).encode()).hexdigest()
    return {"digest": digest, "imports": sorted(set(_iter_imports(nodes)))}


def _normalise_ast(value: object) -> object:
    """Convert an AST to JSON types that do not depend on the Python version.

    Empty and zero fields are omitted, since new syntax adds fields with such defaults. The output
    of both `ast.dump` and `ast.unparse` differs between versions.
    """
    match value:
        case ast.Constant(constant):
            return ascii(constant)  # `repr` depends on the version of the Unicode database
        case ast.AST():
            fields = {
                name: _normalise_ast(field) for name, field in ast.iter_fields(value) if field
            }
            return [type(value).__name__, fields]
        case list():
            return list(map(_normalise_ast, value))
    return value


def _iter_runtime_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    """Yield every node of `tree`, including function bodies but not `if TYPE_CHECKING` blocks."""
    stack = [tree]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, ast.If) and _get_last_identifier(node.test) == "TYPE_CHECKING":
            stack += node.orelse
        else:
            stack += ast.iter_child_nodes(node)


def _iter_imports(nodes: list[ast.AST]) -> Iterator[str]:
    """Yield the names in imports, literal `import_module` calls and `indoorlab.NAME` accesses."""
    # The package imports lazily, so reading one of its attributes is an import too.
    package_aliases = {"indoorlab"}
    for node in nodes:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
                package_aliases |= {
                    alias.asname for alias in names if alias.name == "indoorlab" and alias.asname
                }
            case ast.ImportFrom(module, names, level):
                prefix = "." * level + (f"{module}." if module else "")
                yield from (prefix + alias.name for alias in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if _get_last_identifier(function) in ("import_module", "__import__"):
                    yield name
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(owner), attribute) if owner in package_aliases:
                yield f"indoorlab.{attribute}"


def _get_last_identifier(node: ast.AST) -> str:
    """Return `b` for the expression `a.b` or `b`, and "" for any other."""
    return getattr(node, "attr", "") or getattr(node, "id", "")
