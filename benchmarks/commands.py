"""End-to-end times of the commands, including start-up. They have no baseline."""

import json
from contextlib import suppress
from functools import partial

from benchmarks.rooms import write_room
from benchmarks.timing import Timing, print_timing, run_python, time_call
from benchmarks.traces import find_site_directories, sample_trace_paths

POINT_COUNT, PACKET_COUNT = 50, 500
LOCATE_TRACE_COUNT = 100
CALL_COUNT = 200
# Runs in a fresh process, and prints the minimum CPU and wall time of one call.
SINGLE_PACKET_SCRIPT = f"""
import json, sys, time, indoorlab
model, clocks = indoorlab.load(sys.argv[1]), (time.process_time, time.perf_counter)
def time_prediction():
    start_times = [clock() for clock in clocks]
    indoorlab.predict(model, sys.argv[2])
    return [clock() - start for clock, start in zip(clocks, start_times)]
timings = [time_prediction() for _ in range({CALL_COUNT})]
print(json.dumps([min(times) for times in zip(*timings)]))
"""


def _time_command(*arguments):
    return time_call(partial(run_python, "-m", "indoorlab", *arguments))


def benchmark_csi_commands(directory):
    """Time `train` and `predict` on a simulated room, and one packet through the Python API."""
    sheet_path = write_room(directory / "room", POINT_COUNT, PACKET_COUNT)
    model_path, output_path = directory / "room.model", directory / "out.csv"
    timing = _time_command("train", sheet_path, "-o", model_path)
    print_timing(f"`train` on points of {PACKET_COUNT} packets", timing, POINT_COUNT, "points")

    capture_path = sheet_path.with_name("p0_t0.dat")
    timing = min(
        _time_command("predict", model_path, capture_path, "-o", output_path) for _ in range(3)
    )
    print_timing("`predict` on one file", timing, PACKET_COUNT, "packets")

    log, packet_path = capture_path.read_bytes(), directory / "packet.dat"
    packet_path.write_bytes(log[: len(log) // PACKET_COUNT])
    timing = Timing(*json.loads(run_python("-c", SINGLE_PACKET_SCRIPT, model_path, packet_path)))
    print_timing("`indoorlab.predict` with `robust`", timing, 1, "packet")


def benchmark_trace_commands(directory):
    """Time `survey` and `locate` on the first available site."""
    site_directory = find_site_directories(directory)[0]
    model_path, output_path = directory / "site.model", directory / "out.csv"
    timing = _time_command("survey", site_directory, "-o", model_path)
    print_timing(f"`survey` of {site_directory.name}", timing, 1, "site")

    trace_paths = list(dict.fromkeys(sample_trace_paths(site_directory, LOCATE_TRACE_COUNT)))
    timing = _time_command("locate", model_path, *trace_paths, "-o", output_path)
    print_timing(f"`locate` on {site_directory.name}", timing, len(trace_paths), "traces")

    timing = min(
        _time_command("locate", model_path, trace_paths[0], "-o", output_path) for _ in range(3)
    )
    print_timing("`locate` on one walk", timing, 1, "trace")


def benchmark_wrong_inputs(directory):
    """Time the error for a missing directory, and for a file that is neither model nor trace."""
    (wrong_path := directory / "notes.txt").write_text("not a trace")

    def run_failing_command(*arguments):
        with suppress(RuntimeError):
            run_python("-m", "indoorlab", *arguments, "-o", directory / "out")
            raise AssertionError(f"{arguments} succeeded")

    for arguments in [("survey", directory / "missing"), ("locate", wrong_path, wrong_path)]:
        timing = min(time_call(partial(run_failing_command, *arguments)) for _ in range(3))
        print_timing(f"`{arguments[0]}` with a wrong input", timing, 1, "call", target_s=0.5)
