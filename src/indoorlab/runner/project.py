"""`indoorlab init`: creates a project from the workflow template, or updates an existing one."""

import csv
import hashlib
from itertools import count
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.files import atomic_write, write_text
from indoorlab.datasets import dvc_tracking

# pyproject.toml puts the same files into the wheel.
TEMPLATE_PATHS = (
    "Snakefile",
    "config.yaml",
    "data.dvc",
    "envs",
    "workflow",
    "profiles",
    "reports/reference",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
)
# Users are meant to edit these, and the package works with any version of them.
_EDITABLE_PATHS = ("profiles", "envs", "workflow/configs", ".dvc", ".dvcignore", ".gitignore")
_CONFIG_FILE, _DVC_FILE = Path("config.yaml"), Path("data.dvc")
# Digests of the template files of earlier releases, with which an update detects user edits.
_RELEASED_DIGESTS_PATH = Path(__file__).with_name("released.csv")


def init_project(directory: Path) -> None:
    """Copy the template into `directory`.

    Raises:
        InputError: If an existing file other than a .gitignore differs from the template's. Nothing
            is written in that case.
    """
    template = _list_template_files()
    existing_files = [file for file in template if (directory / file).exists()]
    modified_files = [
        file
        for file in existing_files
        if (directory / file).read_bytes() != template[file].read_bytes()
    ]
    if conflicts := [file for file in modified_files if file.name != ".gitignore"]:
        errors = [
            f"{directory / file}: exists and differs; nothing was written" for file in conflicts
        ]
        if _is_project(directory):
            errors.insert(0, f"{directory} is a project already; `--update` brings it up to date")
        raise InputError(*errors)
    for file in (file for file in template if file not in existing_files):
        _write_bytes(directory / file, template[file].read_bytes())
    if not any((directory / name).exists() for name in (".git", ".dvc/config.local")):
        write_text(directory / ".dvc/config.local", "[core]\n    no_scm = true\n")


def update_project(directory: Path) -> list[str]:
    """Update the project in `directory` to this release, and return messages for the user.

    Each replaced or deleted file is backed up in set-aside/. config.yaml is never replaced, nor is
    an edited file under `_EDITABLE_PATHS`.
    """
    if not _is_project(directory):
        raise InputError(
            f"{directory}: not a project; `indoorlab init` makes one, without --update"
        )
    template, released_digests = _list_template_files(), _read_released_digests()
    new_contents = {file: source.read_bytes() for file, source in template.items()}
    if (directory / _DVC_FILE).exists():  # it may also track user data
        new_contents[_DVC_FILE] = dvc_tracking.merge_dvc_files(
            directory / _DVC_FILE, template[_DVC_FILE]
        ).encode()
    backup_directory = next(
        candidate
        for index in count(1)
        if not (candidate := directory / f"set-aside/update-{index}").exists()
    )
    messages, changed_files = [], []
    for file in sorted({*new_contents, *released_digests}):
        path = directory / file
        if not path.is_file():
            changed_files += [file] if file in new_contents else []
            continue
        digest = _compute_digest(path.read_bytes())
        is_modified = digest not in released_digests.get(file, ())
        if file in new_contents and digest == _compute_digest(new_contents[file]):
            continue
        if file not in new_contents and is_modified:
            messages.append(f"{path}: has your edits, but is no longer read; see the changelog")
        elif file == _CONFIG_FILE or (is_modified and _is_relative_to_any(file, _EDITABLE_PATHS)):
            messages.append(f"{path}: kept as it is; this release's is {template[file]}")
        else:
            changed_files.append(file)
            if is_modified and file != _DVC_FILE:
                messages.append(f"{path}: replaced; your edited one is {backup_directory / file}")
    for file in changed_files:
        _replace_file(directory / file, new_contents.get(file), backup_directory / file)
    if not changed_files:
        return [*messages, "nothing to update"]
    backup_suffix = f"; backups are in {backup_directory}" if backup_directory.exists() else ""
    return [*messages, f"updated {len(changed_files)} files{backup_suffix}"]


def _replace_file(path: Path, content: bytes | None, backup_path: Path) -> None:
    """Back up `path`, then overwrite it with `content`, or delete it if `content` is None."""
    if path.is_file():
        _write_bytes(backup_path, path.read_bytes())
    if content is None:
        path.unlink()
    else:
        _write_bytes(path, content)


def _list_template_files() -> dict[Path, Path]:
    """Return the source path of each template file, by its path relative to the project."""
    packaged_directory = Path(__file__).parents[1] / "template"
    root = packaged_directory if packaged_directory.exists() else Path(__file__).parents[3]
    sources = {
        file.relative_to(root): file
        for entry in TEMPLATE_PATHS
        for file in (root / entry, *sorted((root / entry).rglob("*")))
        if file.is_file()
    }
    return {file: source for file, source in sources.items() if "__pycache__" not in file.parts}


def _read_released_digests() -> dict[Path, list[str]]:
    digests: dict[Path, list[str]] = {}
    with _RELEASED_DIGESTS_PATH.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            digests.setdefault(Path(row["path"]), []).append(row["md5"])
    return digests


def _is_project(directory: Path) -> bool:
    return (directory / "workflow/rules/csi.smk").is_file() and (directory / "Snakefile").is_file()


def _is_relative_to_any(file: Path, parents: tuple[str, ...]) -> bool:
    return any(map(file.is_relative_to, parents))


def _compute_digest(content: bytes) -> str:
    """Return the MD5 of `content` with LF line endings, since Git on Windows converts them."""
    return hashlib.md5(content.replace(b"\r\n", b"\n")).hexdigest()


def _write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(content)
