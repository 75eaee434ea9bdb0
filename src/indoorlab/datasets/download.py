"""Downloads from URLs. Each file is verified against its checksum before it is opened."""

import hashlib
import shutil
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote
from urllib.request import Request, urlopen

from indoorlab.core.errors import InputError
from indoorlab.datasets.extraction import FileSelection, extract_archive
from indoorlab.datasets.sources import Archive, Download, Urls

_TIMEOUT_S = 60
# Reserved URL characters are not percent-encoded. Spaces and non-ASCII characters are.
_URL_SAFE_CHARACTERS = "%/:?=&#@+,;~!$'()*[]"


def fetch_from_urls(
    source: Urls, selection: FileSelection, output_directory: Path, mirror: str | None
) -> None:
    """Download `source` and write the files in `selection` to `output_directory`.

    `mirror`, if given, is a directory or base URL that holds the downloads under their original
    file names, and replaces the URLs in `source`.
    """
    for download in source.downloads:
        with TemporaryDirectory(dir=output_directory) as temp_directory:
            if isinstance(download, Archive):
                archive_path = _fetch_and_verify(download, mirror, Path(temp_directory))
                extract_archive(archive_path, selection, output_directory, download.into)
            elif (path := Path(download.path or download.file_name).as_posix()) in selection:
                with _fetch_and_verify(download, mirror, Path(temp_directory)).open("rb") as stream:
                    selection.copy_file(path, stream, output_directory)


def _fetch_and_verify(download: Download, mirror: str | None, temp_directory: Path) -> Path:
    """Return the local path of `download`, or raise `InputError` if its checksum differs."""
    if mirror and "://" not in mirror:
        path = Path(mirror, download.file_name)
        origin = str(path)
        if not path.is_file():
            raise InputError(f"{path}: no such file; download it from {download.url}")
    else:
        path = temp_directory / (download.file_name or "download")
        origin = f"{mirror.rstrip('/')}/{quote(download.file_name)}" if mirror else download.url
        _download_file(origin, path)
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, download.algorithm).hexdigest()
    if digest != download.digest:
        raise InputError(
            f"{origin}: its {download.algorithm} is {digest}, not {download.digest}; "
            "nothing was changed"
        )
    return path


def _download_file(url: str, path: Path) -> None:
    # Several data repositories reject urllib's default User-Agent.
    request = Request(quote(url, safe=_URL_SAFE_CHARACTERS), headers={"User-Agent": "indoorlab"})
    try:
        with urlopen(request, timeout=_TIMEOUT_S) as response, path.open("wb") as output_stream:
            shutil.copyfileobj(response, output_stream)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"{url}: could not be downloaded ({error})\n"
            f"Without network, put {path.name} in a directory and add `--from DIR`"
        ) from error
