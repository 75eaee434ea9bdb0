"""Runs the timing benchmarks: `make bench`, or `make bench ROWS="large-files make"`."""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    capture_stream,
    captures,
    commands,
    networks,
    rssi,
    schedule,
    traces,
    workflow,
)
from benchmarks.timing import TABLE_HEADER

# Each function takes an empty working directory.
BENCHMARKS = {
    "training": lambda _: networks.run_training_benchmarks(),
    "inference": lambda _: networks.run_inference_benchmarks(),
    "tuning": lambda _: networks.run_tuning_benchmark(),
    "train-predict": commands.benchmark_csi_commands,
    "rssi": rssi.benchmark_uji,
    "streamed-packet": capture_stream.benchmark_streamed_packet,
    "survey-locate": commands.benchmark_trace_commands,
    "wrong-input": commands.benchmark_wrong_inputs,
    "small-files": captures.run_small_file_benchmarks,
    "large-files": captures.run_large_file_benchmarks,
    "trace-files": traces.benchmark_reading,
    "trace-stages": traces.benchmark_stages,
    "schedule": schedule.benchmark_schedule,
    "make": workflow.benchmark_workflow,
}


def main():
    parser = ArgumentParser("python -m benchmarks.run", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(BENCHMARKS)} (default: all)")
    names = parser.parse_args().rows or list(BENCHMARKS)
    if unknown_names := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"no row is named {unknown_names[0]}; choose from {', '.join(BENCHMARKS)}")
    print(TABLE_HEADER, flush=True)
    for name in names:
        with TemporaryDirectory() as temp_directory:
            BENCHMARKS[name](Path(temp_directory))


if __name__ == "__main__":
    main()
