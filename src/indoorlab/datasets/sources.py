"""The sources of a dataset's files. These are data classes; fetch.py does the fetching."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

_ALGORITHM_BY_DIGEST_LENGTH = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}

# Glob patterns such as "raw/*.dat", in which * also matches "/". A directory's path matches every
# file under it.
Patterns = Sequence[str]
ALL_FILES = ("*",)


@dataclass(frozen=True)
class Git:
    """A git repository at one commit.

    `files` holds the patterns of the paths to pin. With `files=None`, the existing manifest selects
    the files and the number of bytes of each.
    """

    url: str
    commit: str
    _: KW_ONLY
    files: Patterns | None = ALL_FILES

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", self.commit):
            raise ValueError(
                f"{self.commit!r} is not a full commit hash; a branch or a tag can move"
            )


@dataclass(frozen=True)
class Download:
    """A URL and the checksum of its content."""

    url: str
    checksum: str  # "md5:..." as Zenodo shows it, "sha256:...", or the bare hexadecimal digest

    def __post_init__(self) -> None:
        if urlsplit(self.url).scheme not in ("https", "http", "ftp", "file"):
            raise ValueError(f"{self.url!r} is not a URL; it should start with https://")
        declared_algorithm = self.checksum.lower().rpartition(":")[0].strip()
        inferred_algorithm = _ALGORITHM_BY_DIGEST_LENGTH.get(len(self.digest))
        if (
            not re.fullmatch(r"[0-9a-f]+", self.digest)
            or not inferred_algorithm
            or declared_algorithm not in ("", inferred_algorithm)
        ):
            raise ValueError(f"{self.checksum!r} is not an MD5, SHA-1, SHA-256 or SHA-512 hash")

    @property
    def digest(self) -> str:
        return self.checksum.lower().rpartition(":")[2].strip()

    @property
    def algorithm(self) -> str:
        return _ALGORITHM_BY_DIGEST_LENGTH[len(self.digest)]

    @property
    def file_name(self) -> str:
        """The file name in the URL, ignoring the /content suffix that Zenodo's API appends."""
        return PurePosixPath(unquote(urlsplit(self.url).path).removesuffix("/content")).name


@dataclass(frozen=True)
class File(Download):
    """A single file, which is stored unchanged."""

    path: str = ""  # relative to the dataset's directory; defaults to the file name in the URL


@dataclass(frozen=True)
class Archive(Download):
    """A zip or tar archive, which is extracted."""

    into: str = ""  # the subdirectory of the dataset to extract to


@dataclass(frozen=True)
class Urls:
    """Files and archives to download, as from Zenodo. `files` selects the paths to pin."""

    downloads: Sequence[File | Archive]
    _: KW_ONLY
    files: Patterns = ALL_FILES
    page: str = ""  # the URL of the dataset's home page, which the report links to

    def __post_init__(self) -> None:
        has_downloads = isinstance(self.downloads, Sequence) and self.downloads
        if not has_downloads or not all(
            isinstance(download, File | Archive) for download in self.downloads
        ):
            raise ValueError("Urls takes a list of File(url, checksum) and Archive(url, checksum)")


@dataclass(frozen=True)
class Simulator:
    """A function that generates the dataset. It must write identical bytes on every machine."""

    function: str  # "module:function", called with the dataset's name and an empty directory


Source = Git | Urls | Simulator
