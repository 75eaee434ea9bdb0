"""Execution of notebooks with papermill."""

import os
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.papers.paper import Exhibit, Paper
from indoorlab.report.exhibit_store import CURRENT_STORE, ExhibitStore
from indoorlab.report.notebooks.export import render_notebook_html
from indoorlab.report.notebooks.sources import NotebookSource
from indoorlab.report.tables.markdown import escape_markdown

# A socket's path is limited to 103 bytes on macOS and 107 on Linux, of which we append about 25.
_MAX_SOCKET_DIRECTORY_BYTES = 70
_FALLBACK_SOCKET_DIRECTORIES = ("/tmp", "/var/tmp", "/dev/shm")
_KERNEL_SPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
# Clears the variables of the previous notebook, and keeps the imported modules. Figures allocate so
# many objects that the garbage collector's default threshold wastes time.
_RESET_CODE = "import gc; gc.set_threshold(100_000); get_ipython().reset()"


def execute_notebooks(
    sources: Iterable[NotebookSource], parameters: dict[str, Any], store: ExhibitStore
) -> None:
    """Execute each of `sources` with `parameters` and its `name`, and save it in `store`.

    They share one kernel, because importing the libraries takes longer than most notebooks do.

    Raises:
        InputError: If a cell raises an exception. The message names the notebook's source.
    """
    report_url = "../this-run.html" if store == CURRENT_STORE else "../../accepted.html"
    with start_kernel() as kernel:
        for source in sources:
            document = jupytext.read(source.path, fmt="py:percent")
            if source.paper:
                _add_exhibit_cells(document, source.paper)
            try:
                document = run_notebook(document, parameters | {"name": source.name}, kernel)
            except papermill.PapermillExecutionError as error:
                print(error)  # the cell's traceback, for the job's log
                cause = "" if error.ename == InputError.__name__ else f"{error.ename}: "
                last_line = error.source.strip().rpartition("\n")[2]
                raise InputError(
                    f"{source.path}, in the cell that ends with `{last_line}`: "
                    f"{cause}{error.evalue}"
                ) from error
            write_text(store.get_notebook_path(source.name), nbformat.writes(document))
            html = render_notebook_html(document, source, report_url)
            write_text(store.get_notebook_path(source.name, "html"), html)


@contextmanager
def start_kernel() -> Generator[AsyncKernelManager]:
    """Run a kernel in this interpreter, whatever kernels the user has installed."""
    with TemporaryDirectory(dir=_find_socket_directory()) as socket_directory:
        # Over TCP, kernels that start together can pick the same free port, and one then hangs.
        kernel = AsyncKernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",
            ip=f"{socket_directory}/kernel",
        )
        run_sync(kernel.start_kernel)(extra_arguments=["--HistoryManager.enabled=False"])
        try:
            yield kernel
        finally:
            run_sync(kernel.shutdown_kernel)(now=True)


def run_notebook(
    document: NotebookNode, parameters: dict[str, Any], kernel: AsyncKernelManager
) -> NotebookNode:
    """Return a copy of `document` that was executed with `parameters` in an empty namespace."""
    document = nbformat.from_dict(
        document | {"cells": [new_code_cell(_RESET_CODE), *document.cells]}
    )
    document.metadata["kernelspec"] = _KERNEL_SPEC
    with TemporaryDirectory() as directory:
        nbformat.write(document, input_path := Path(directory, "notebook.ipynb"))
        # Without an output path papermill skips its save after each cell, which is slow.
        document = papermill.execute_notebook(
            input_path, None, parameters, progress_bar=False, km=kernel
        )
    document.cells = [cell for cell in document.cells if cell.source != _RESET_CODE]
    return document


def _find_socket_directory() -> str:
    """Return a writable temporary directory whose path is short enough for Unix sockets."""
    for directory in (gettempdir(), *_FALLBACK_SOCKET_DIRECTORIES):
        is_short = len(os.fsencode(directory)) <= _MAX_SOCKET_DIRECTORY_BYTES
        if is_short and os.access(directory, os.W_OK):
            return directory
    raise InputError(
        f"{gettempdir()}: is too long a path for the notebook kernel's sockets; set TMPDIR to a "
        f"writable directory of at most {_MAX_SOCKET_DIRECTORY_BYTES} bytes"
    )


def _add_exhibit_cells(document: NotebookNode, paper: Paper) -> None:
    """Insert the title of `paper` before the cells of `document`, and its exhibits after them."""
    source = paper.source
    citation = f"{source.authors}, {source.title}, {source.venue}." if source else ""
    document.cells.insert(0, _create_markdown_cell("#", paper.title, citation, paper.introduction))
    for exhibit in paper.exhibits:
        document.cells += [
            _create_markdown_cell("##", exhibit.title, _describe_claims(paper, exhibit)),
            new_code_cell(f'report.show_exhibit("{exhibit.key}")'),
        ]


def _describe_claims(paper: Paper, exhibit: Exhibit) -> str:
    quoted_claims = [f"“{claim.words}”" for claim in paper.claims if exhibit.key in claim.exhibits]
    return (
        f"It is evidence on the paper's claims: {' '.join(quoted_claims)}" if quoted_claims else ""
    )


def _create_markdown_cell(heading_prefix: str, title: str, *paragraphs: str) -> NotebookNode:
    blocks = [
        f"{heading_prefix} {escape_markdown(title)}",
        *map(escape_markdown, filter(None, paragraphs)),
    ]
    return new_markdown_cell("\n\n".join(blocks))
