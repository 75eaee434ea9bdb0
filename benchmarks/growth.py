"""Measures each command's time and peak memory on one core, as one input dimension grows 10x."""

import json
import os
import random
import shutil
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.rooms import write_room
from benchmarks.surveys import write_rssi_table, write_walking_survey
from benchmarks.timing import run_python
from indoorlab.core.parallel import CORES_ENV_VAR
from indoorlab.core.tables.tabular import write_table
from indoorlab.traces import simulate
from indoorlab.traces.io.reader import read_trace
from tests.helpers.app_logs import format_get_sensor_data

GROWTH_FACTOR = 10
# A child inherits its parent's peak memory, so a small intermediate process starts the command.
MEASURE_SCRIPT = """
import json, resource, subprocess, sys, time
start_time = time.perf_counter()
subprocess.run([sys.executable, "-m", "indoorlab", *sys.argv[1:]], check=True, stdout=sys.stderr)
wall_s, usage = time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss]))
"""


def measure_command(*arguments):
    """Run `indoorlab` with `arguments`, and format its CPU time, wall time and peak memory."""
    cpu_s, wall_s, peak_kb = json.loads(run_python("-c", MEASURE_SCRIPT, *arguments))
    return f"{cpu_s:.1f} s ({wall_s:.1f}), {peak_kb / 1024:.0f} MB"


def measure_csi_commands(directory, *, packet_count=1000, point_count=20, transmitter_count=1):
    """Return the measurement of each CSI command, on a simulated room of the given size."""
    sheet_path = write_room(directory / "room", point_count, packet_count, transmitter_count)
    model_path, output_path = directory / "model", directory / "out.csv"
    single_point_path = sheet_path.with_name("single_point.csv")
    single_point_path.write_text(
        "".join(sheet_path.read_text().splitlines(keepends=True)[: 1 + transmitter_count])
    )
    return {
        "`inspect`, every file": measure_command("inspect", *sheet_path.parent.glob("*.dat")),
        "`train`": measure_command("train", sheet_path, "-o", model_path),
        "`predict --per-packet`, one point": measure_command(
            "predict",
            model_path,
            single_point_path,
            "--per-packet",
            "-o",
            directory / "packets.csv",
        ),
        "`predict`, the sheet": measure_command(
            "predict", model_path, sheet_path, "-o", output_path
        ),
        "`score`": measure_command("score", output_path, sheet_path),
    }


def measure_rssi_commands(directory, *, scan_count=2000, access_point_count=100):
    """Return the measurement of each command on a simulated RSSI table of the given size."""
    table_path = write_rssi_table(directory / "scans.csv", scan_count, access_point_count)
    return _measure_fingerprinting(table_path)


def measure_walking_commands(directory, *, walk_count=3, packet_count=200):
    """Return the measurement of each command on simulated walks of `packet_count` packets each."""
    sheet_path = write_walking_survey(directory, walk_count, packet_count)
    return _measure_fingerprinting(sheet_path, "--causal")


def _measure_fingerprinting(survey_path, *predict_options):
    model_path, output_path = survey_path.with_name("model"), survey_path.with_name("out.csv")
    return {
        "`train`": measure_command("train", survey_path, "-o", model_path),
        f"`{' '.join(['predict', *predict_options])}`, the survey": measure_command(
            "predict", model_path, survey_path, *predict_options, "-o", output_path
        ),
        "`score`": measure_command("score", output_path, survey_path),
    }


def measure_log_commands(directory, *, minutes=0.5):
    """Return the measurement of each command on 15 GetSensorData logs of `minutes` each."""
    building = simulate.write_site("sim-mall", directory, 5, 20)
    _resize_walks(building, directory / "site", minutes)
    (log_directory := directory / "logs").mkdir()
    for path in directory.glob("site/*/*/*.txt"):
        walk, level = read_trace(path).walk, simulate.FLOOR_LEVELS[path.parents[1].name]
        log_text = format_get_sensor_data(walk, [level] * len(walk.waypoints))
        (log_directory / path.name).write_text(log_text)
    model_path, log_path = directory / "model", min(log_directory.iterdir())
    return {
        "`survey`": measure_command("survey", log_directory, "-o", model_path),
        "`locate --causal --plot`, one log": measure_command(
            "locate", model_path, log_path, "--causal", "--plot", directory / "walk.png"
        ),
    }


def measure_trace_commands(
    directory, *, walk_count=5, transmitter_count=20, floor_count=3, minutes=0.5
):
    """Return the measurement of each trace command, on a simulated mall of the given size.

    `walk_count` and `transmitter_count` are per floor, and `minutes` is the duration of a walk.
    """
    building = simulate.write_site("sim-mall", directory, walk_count, transmitter_count)
    site_directory = directory / "site"
    model_path, output_path = directory / "model", directory / "out.csv"
    _resize_walks(building, site_directory, minutes)
    _add_floors(site_directory, floor_count)
    trace_paths = sorted(site_directory.glob("F1/*/*.txt"))[:5]
    return {
        "`inspect`, every file": measure_command("inspect", *site_directory.glob("*/*/*.txt")),
        "`survey`": measure_command("survey", site_directory, "-o", model_path),
        "`locate --causal`, 5 traces": measure_command(
            "locate", model_path, *trace_paths, "--causal", "-o", directory / "causal.csv"
        ),
        "`locate`, 5 traces": measure_command(
            "locate", model_path, *trace_paths, "-o", output_path
        ),
        "`score`": measure_command("score", output_path, site_directory, "--partial"),
    }


def _resize_walks(building, site_directory, minutes):
    """Simulate each walk again, back and forth along its route, to last about `minutes`."""
    rng = np.random.RandomState(0)
    for path in sorted(site_directory.glob("*/*/*.txt")):
        trace_file = read_trace(path)
        route_points, duration_s = trace_file.walk.waypoints, trace_file.walk.times[-1]
        waypoint_count = max(3, round((len(route_points) - 1) * 60 * minutes / duration_s) + 1)
        waypoints = np.resize(np.vstack([route_points, route_points[-2:0:-1]]), (waypoint_count, 2))
        route = simulate.Route(
            waypoints, np.full(waypoint_count, simulate.FLOOR_LEVELS[path.parents[1].name])
        )
        path.unlink()
        phone = simulate.PHONES[0]
        simulate._write_walk(path.parent, building, route, phone, trace_file.start_ms, rng)


def _add_floors(site_directory, floor_count):
    """Copy the top floor, with new transmitter addresses, until there are `floor_count` floors."""
    for index in range(3, floor_count):
        shutil.copytree(site_directory / "F2", site_directory / f"F{index}")
        for path in list(site_directory.glob(f"F{index}/*/*.txt")):
            text = path.read_text().replace("\t02:00:", f"\t02:{index:02x}:")
            path.with_stem(f"{index:02x}{path.stem[2:]}").write_text(text)
            path.unlink()


def measure_table_scoring(directory, *, row_count=100_000):
    """Return the measurement of `score` on a per-packet table of `row_count` rows."""
    sheet_path, output_path = directory / "sheet.csv", directory / "out.csv"
    points = [(f"day6/p{index:04d}.dat", index % 30, index // 30) for index in range(1000)]
    write_table(sheet_path, ({"file": file_name, "x_m": x, "y_m": y} for file_name, x, y in points))
    rng = random.Random(0)
    predictions = (
        {
            "file": file_name,
            "x_m": round(rng.gauss(x, 1), 4),
            "y_m": round(rng.gauss(y, 1), 4),
            "radius_90_m": 2.146,
            "packet": packet,
        }
        for file_name, x, y in points
        for packet in range(row_count // len(points))
    )
    write_table(output_path, predictions)
    return {"`score`, one row per packet": measure_command("score", output_path, sheet_path)}


def print_growth_table(job):
    """Print a column for `job`'s default sizes, and one for each size multiplied on its own."""
    defaults = job.__kwdefaults__
    labels = {name: name.replace("_count", "s") for name in defaults}
    sizes = {", ".join(f"{size:,} {labels[name]}" for name, size in defaults.items()): {}}
    for name, size in defaults.items():
        sizes[f"{GROWTH_FACTOR}x {labels[name]}"] = {name: GROWTH_FACTOR * size}
    columns = []
    for overrides in sizes.values():
        with TemporaryDirectory() as temp_directory:
            columns.append(job(Path(temp_directory), **overrides))
    print(f"\n| CPU (wall), peak memory | {' | '.join(sizes)} |\n|{'---|' * (1 + len(sizes))}")
    for command in columns[0]:
        print(f"| {command} | {' | '.join(column[command] for column in columns)} |", flush=True)


def main():
    jobs = {
        "captures": measure_csi_commands,
        "rssi": measure_rssi_commands,
        "walks": measure_walking_commands,
        "traces": measure_trace_commands,
        "logs": measure_log_commands,
        "tables": measure_table_scoring,
    }
    parser = ArgumentParser("python -m benchmarks.growth", description=__doc__)
    parser.add_argument("job", nargs="?", choices=jobs)
    job_name = parser.parse_args().job
    os.environ[CORES_ENV_VAR] = "1"
    print(f"`--help`: {measure_command('--help')}")
    for name in [job_name] if job_name else jobs:
        print_growth_table(jobs[name])


if __name__ == "__main__":
    main()
