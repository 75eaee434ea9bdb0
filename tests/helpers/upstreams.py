"""Fake dataset upstreams: a local git repository and a loopback HTTP server."""

import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread


def commit_all(directory):
    """Commit `directory` to a repository that allows partial clones. Return the commit hash."""
    git = ["git", "-C", directory, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (
        ["init", "-q"],
        ["config", "uploadpack.allowFilter", "true"],
        ["add", "."],
        ["commit", "-qm", "data"],
    ):
        subprocess.run([*git, *command], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@contextmanager
def serve_directory(directory):
    """Serve `directory` over HTTP. Yield the base URL and the list of requested paths."""
    requested_paths = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requested_paths.append(self.path)

        def log_error(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=directory)) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requested_paths
        finally:
            server.shutdown()


def write_dataset_definition(
    source, name="hall", dataset_type="csi", directory="workflow/sources", extra_arguments=""
):
    """Write a dataset plugin whose `source` is the given Python expression. Return its path."""
    path = Path(directory, f"{name}.py")
    path.write_text(
        "from indoorlab.datasets import Archive, Dataset, File, Git, Traits, Urls\n\n"
        f"DATASET = Dataset(name={name!r}, kind={dataset_type!r}, source={source}, "
        f"{extra_arguments})\n"
    )
    return path
