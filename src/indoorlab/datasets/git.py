"""Fetches files from one commit of a git repository."""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from indoorlab.core.errors import InputError
from indoorlab.datasets.extraction import FileSelection, copy_from_directory

_REGULAR_FILE_MODE_PREFIX = "100"  # excludes symbolic links (120000) and submodules (160000)
_LFS_POINTER_PREFIX = b"version https://git-lfs.github.com/spec/"


def fetch_from_git(url: str, commit: str, selection: FileSelection, output_directory: Path) -> None:
    """Write the files of `commit` that are in `selection` to `output_directory`.

    A blobless fetch lists the commit's files in one request, and a sparse checkout downloads the
    selected ones in a second. `git checkout -- PATHS` would make one request per file.
    """
    with TemporaryDirectory(dir=output_directory) as clone_directory:

        def run_git(*arguments: str, stdin: str = "") -> str:
            result = subprocess.run(
                ["git", "-c", "core.autocrlf=false", "-c", "core.eol=lf", *arguments],
                cwd=clone_directory,
                env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
            if result.returncode:
                raise InputError(
                    f"{url}: could not get commit {commit[:10]}: {result.stderr.strip()}\n"
                    "Without network, use `indoorlab data get --from DIR` with archives in DIR"
                )
            return result.stdout

        run_git("init", "--quiet")
        remote_url = str(Path(url).resolve()) if Path(url).exists() else url
        run_git("remote", "add", "--", "origin", remote_url)
        run_git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", commit)
        entries = run_git("ls-tree", "-r", "-z", commit).split("\0")  # "MODE TYPE HASH\tPATH"
        files = (
            entry.partition("\t")[2]
            for entry in entries
            if entry.startswith(_REGULAR_FILE_MODE_PREFIX)
        )
        paths = [path for path in files if path in selection]
        sparse_patterns = "\n".join(map(_to_sparse_pattern, paths))
        run_git("sparse-checkout", "set", "--no-cone", "--stdin", stdin=sparse_patterns)
        run_git("checkout", "--quiet", commit)
        for path in paths:
            _reject_lfs_pointer(url, Path(clone_directory), path)
        copy_from_directory(Path(clone_directory), paths, selection, output_directory)


def _to_sparse_pattern(path: str) -> str:
    """Return the sparse-checkout pattern that matches only `path`."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)


def _reject_lfs_pointer(url: str, clone_directory: Path, path: str) -> None:
    with (clone_directory / path).open("rb") as stream:
        if stream.read(len(_LFS_POINTER_PREFIX)) == _LFS_POINTER_PREFIX:
            raise InputError(f"{url}: {path} is stored in Git LFS; install git-lfs and try again")
