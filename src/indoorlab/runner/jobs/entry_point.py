"""The command of every rule: `python -m indoorlab.runner.jobs.entry_point SPEC FILES LOG`.

It replaces Snakemake's `script` directive, which fails if the interpreter's path contains a space.
Every job starts this module, so it imports little and delegates to the fork server if one is
running.
"""

import json
import os
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

from indoorlab.runner.jobs.instruction_set import get_pinning_variables

SERVER_ENV_VAR = "INDOORLAB_FORK_SERVER"  # holds the path of the server's socket
LAUNCHER_ENV_VAR = "INDOORLAB_LAUNCHER_PID"  # holds the PID of the Snakemake that started the job
ACKNOWLEDGEMENT = b"+"  # the server's first byte; the second and last is the job's exit status
STANDARD_STREAMS = (0, 1, 2)
_POLL_INTERVAL_S = 0.1


def submit_job(address: str, arguments: list[str]) -> int | None:
    """Run a job in the fork server at the socket path `address`, and wait for it to exit.

    `arguments` are those of `execution.main`. Return the job's exit status, or None if the server
    did not accept the job.
    """
    request = json.dumps([arguments, dict(os.environ)])
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(address)
            socket.send_fds(connection, [b" "], STANDARD_STREAMS)
            connection.sendall(f"{request}\n".encode())
            if connection.recv(1) != ACKNOWLEDGEMENT:
                return None
        except OSError:
            return None
        if response := connection.recv(1):
            return response[0]
    print("indoorlab: the job crashed or was killed, perhaps for lack of memory", file=sys.stderr)
    return 1


def can_fork_job(spec_json: str) -> bool:
    """Return True if the job described by `spec_json` is single-threaded and runs no plugin.

    The server's libraries are initialised with one thread, and a plugin may need to configure them
    before they are imported.
    """
    return os.environ.get("OMP_NUM_THREADS") == "1" and not json.loads(spec_json)["plugin_files"]


def _exit_with_launcher(launcher_pid: int) -> None:
    """Kill this process when the process `launcher_pid` exits.

    A killed Snakemake cannot stop its jobs, and they would overwrite the outputs of the next run.
    """
    _wait_for_exit(launcher_pid)
    os.kill(os.getpid(), signal.SIGKILL)


def _wait_for_exit(pid: int) -> None:
    with suppress(AttributeError, OSError):  # process descriptors require Linux 5.3
        poller = select.poll()
        poller.register(os.pidfd_open(pid), select.POLLIN)
        poller.poll()
        return
    parent_pid = os.getppid()
    while os.getppid() == parent_pid:  # signal 0 still succeeds while `pid` is a zombie
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return
        except PermissionError:  # the process exists, but belongs to another user
            pass
        time.sleep(_POLL_INTERVAL_S)


def main(arguments: list[str]) -> int:
    """Run the job in the fork server if possible, else in this process. Return its exit status."""
    os.environ.update(get_pinning_variables())  # on the node that runs the job, before any import
    launcher_pid = int(os.environ.pop(LAUNCHER_ENV_VAR, "0"))
    if launcher_pid and os.name == "posix":
        threading.Thread(target=_exit_with_launcher, args=[launcher_pid], daemon=True).start()
    address = os.environ.pop(SERVER_ENV_VAR, "")
    if address and can_fork_job(arguments[0]):
        exit_code = submit_job(address, arguments)
        if exit_code is not None:
            return exit_code
    from indoorlab.runner.jobs import execution

    execution.main(*arguments)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
