"""A fork server, which imports the libraries once per run and forks a process for each job.

The imports take longer than most jobs do. The process that Snakemake starts (entry_point.py) is the
client: it passes its standard streams and environment to the forked job, and exits with the job's
status. If either process is killed, the other exits too.
"""

import atexit
import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from indoorlab.runner.jobs import execution
from indoorlab.runner.jobs.entry_point import ACKNOWLEDGEMENT, SERVER_ENV_VAR, STANDARD_STREAMS
from indoorlab.runner.jobs.instruction_set import get_pinning_variables

# The modules that many jobs need. A job imports any others itself.
_PRELOADED_MODULES = (
    "torch",
    "hyperopt",
    "pydantic.type_adapter",
    "safetensors.numpy",
    "scipy.signal",
    "scipy.spatial",
    "shapely",
    "lightgbm",
    "indoorlab.csi.steps.study",
)
# The values that Snakemake sets for a job. The libraries read them at import time.
_SINGLE_THREAD_ENV = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}


def start_server() -> None:
    """Start the server for the jobs that this process launches. It exits with this process."""
    if sys.platform != "linux":  # elsewhere, forking is unsafe once the libraries are loaded
        return
    socket_directory = tempfile.mkdtemp(prefix="indoorlab-")  # accessible to this user only
    address = str(Path(socket_directory, "jobs"))
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError:  # the path is too long, or the file system does not support sockets
            shutil.rmtree(socket_directory)
            return
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            pass_fds=[listener.fileno()],
            env=os.environ | _SINGLE_THREAD_ENV | get_pinning_variables(),
            stdin=subprocess.PIPE,  # its EOF stops the server, however this process exits
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # if the server fails, each client runs its own job
        )
    os.environ[SERVER_ENV_VAR] = address
    atexit.register(server.communicate)


def serve_jobs(listener: socket.socket) -> None:
    """Fork a job for each connection to `listener`, until stdin is closed."""
    job_pids: list[int] = []
    try:
        for module in _PRELOADED_MODULES:
            import_module(module)
        gc.freeze()  # otherwise garbage collection in a job would copy every shared page
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            job_pids = [pid for pid in job_pids if os.waitpid(pid, os.WNOHANG)[0] == 0]
            with listener.accept()[0] as connection:
                if (pid := os.fork()) == 0:
                    listener.close()
                    _run_forked_job(connection)
                job_pids.append(pid)
    finally:
        shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)
        listener.close()
    for pid in job_pids:
        os.waitpid(pid, 0)


def _run_forked_job(connection: socket.socket) -> NoReturn:
    exit_code = 1
    try:
        arguments = _receive_job(connection)
        execution.main(*arguments)
        exit_code = 0
    except Exception:
        traceback.print_exc()
    finally:  # also reached by KeyboardInterrupt and SystemExit
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
            connection.sendall(bytes([exit_code]))
        os._exit(exit_code)  # skip the cleanup handlers inherited from the server


def _receive_job(connection: socket.socket) -> list[str]:
    """Adopt the client's standard streams and environment, and return the job's arguments."""
    _, descriptors, _, _ = socket.recv_fds(connection, 1, len(STANDARD_STREAMS))
    for received_fd, standard_fd in zip(descriptors, STANDARD_STREAMS, strict=True):
        os.dup2(received_fd, standard_fd)
        os.close(received_fd)
    arguments, environment = json.loads(connection.makefile("rb").readline())
    os.environ.update(environment)
    tempfile.tempdir = None  # clear the cached value, so that the job's $TMPDIR applies
    connection.sendall(ACKNOWLEDGEMENT)
    threading.Thread(target=_exit_on_disconnect, args=[connection], daemon=True).start()
    return arguments


def _exit_on_disconnect(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.recv(1)  # the client sends nothing more, so this blocks until it exits
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    serve_jobs(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)  # skip interpreter shutdown, which is slow with torch loaded
