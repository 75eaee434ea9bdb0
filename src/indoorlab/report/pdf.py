"""Conversion of an HTML page to PDF, with an installed Chromium or Chrome."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from indoorlab.core.errors import InputError
from indoorlab.core.files import atomic_write

BROWSER_VARIABLE = "INDOORLAB_BROWSER"
_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
OFFLINE_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
)
_PRINT_FLAGS = ("--headless", "--disable-gpu", "--no-pdf-header-footer")
_TIMEOUT_S = 300
# The replacement has the same length, so the PDF's byte offsets stay valid.
_DATE_PATTERN, _FIXED_DATE = re.compile(rb"(?<=Date \(D:)\d{14}"), b"20000101000000"


def find_browser() -> str | None:
    """Return the path of the browser in $INDOORLAB_BROWSER, or of an installed one if that is
    unset.

    The result is None if there is no such executable.
    """
    configured_browser = os.environ.get(BROWSER_VARIABLE)
    candidates = [configured_browser] if configured_browser else _BROWSERS
    return next(filter(None, map(shutil.which, candidates)), None)


def print_pdf(browser: str, html_path: Path, pdf_path: Path) -> None:
    """Print `html_path` to `pdf_path` with `browser`, or raise `InputError` if that fails."""
    # Chromium will not start as root with its sandbox on, as in a container.
    sandbox_flags = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with TemporaryDirectory() as profile_directory, atomic_write(pdf_path) as temporary_path:
        command = [
            browser,
            *_PRINT_FLAGS,
            *OFFLINE_FLAGS,
            *sandbox_flags,
            f"--user-data-dir={profile_directory}",
        ]
        # Tags for every cell of every table would double the file size.
        command += ["--disable-pdf-tagging", f"--print-to-pdf={temporary_path.resolve()}"]
        try:
            process = subprocess.run(
                [*command, html_path.resolve().as_uri()], capture_output=True, timeout=_TIMEOUT_S
            )
        except subprocess.TimeoutExpired as error:
            raise InputError(f"{browser} printed no PDF in {_TIMEOUT_S} s") from error
        if process.returncode or not (temporary_path.is_file() and temporary_path.stat().st_size):
            last_error_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"{browser} printed no PDF: {last_error_line}")
        # With fixed dates, an unchanged report has the same bytes and adds nothing to git.
        temporary_path.write_bytes(_DATE_PATTERN.sub(_FIXED_DATE, temporary_path.read_bytes()))
