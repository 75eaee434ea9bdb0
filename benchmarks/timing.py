"""Measurement of CPU and wall time, printed as rows of a Markdown table."""

import cProfile
import os
import pstats
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

TABLE_HEADER = (
    "| work | amount | ours: CPU, wall | baseline: CPU, wall | ratio by CPU | by wall | target |\n"
    "|---|---|---|---|---|---|---|"
)
_PROFILE_ROW_COUNT = 10  # functions that PROFILE=1 lists under a row


class Timing(NamedTuple):
    cpu_s: float  # of this process and its terminated children
    wall_s: float

    def __str__(self):
        return ", ".join(
            f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms" for seconds in self
        )


def _read_clocks():
    child_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + child_usage.ru_utime + child_usage.ru_stime, time.perf_counter()


def time_call(function):
    """Return the `Timing` of one call of `function`."""
    start_times = _read_clocks()
    function()
    return Timing(*(end - start for start, end in zip(start_times, _read_clocks(), strict=True)))


def compare_timings(
    name, candidate, baseline, item_count, unit, target_speedup, round_count=5, warm_up=True
):
    """Time `candidate` against `baseline`, and print a table row named `name`.

    The calls alternate for `round_count` rounds, so that background load affects both, and the
    minimum time of each is reported. `warm_up` adds a first round that is discarded. One call
    processes `item_count` of `unit`. `target_speedup` is the target ratio, or None.
    """
    rounds = [(time_call(candidate), time_call(baseline)) for _ in range(round_count + warm_up)]
    timing_pairs = rounds[warm_up:]
    timing, baseline_timing = (
        Timing(*map(min, zip(*timings, strict=True))) for timings in zip(*timing_pairs, strict=True)
    )
    _print_comparison(name, timing, baseline_timing, item_count, unit, target_speedup)
    if os.environ.get("PROFILE"):
        _print_profile(candidate)


def _print_profile(function):
    """Print the functions with the highest self time, which includes numpy operators."""
    with cProfile.Profile() as profile:
        function()
    stats = pstats.Stats(profile)
    self_time_s = {
        f"{Path(file).stem} {name}": row[2] for (file, _, name), row in stats.stats.items()
    }
    for name, seconds in Counter(self_time_s).most_common(_PROFILE_ROW_COUNT):
        print(f"| {seconds / stats.total_tt:.0%} in {name} | | | | | | |", flush=True)


def _print_comparison(name, timing, baseline_timing, item_count, unit, target_speedup):
    ratios = [
        f"{baseline_s / candidate_s:.2f}x"
        for candidate_s, baseline_s in zip(timing, baseline_timing, strict=True)
    ]
    target = f"{target_speedup}x" if target_speedup else ""
    _print_row(name, f"{item_count:,.0f} {unit}", timing, baseline_timing, *ratios, target)


def print_timing(name, timing, item_count, unit, target_s=None):
    """Print the table row of a `timing` that has no baseline, and optionally a target time."""
    target = f"{target_s} s" if target_s else ""
    _print_row(name, f"{item_count:,.0f} {unit}", timing, "", "", "", target)


def _print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def run_python(*arguments, cwd=None):
    """Run Python with `arguments` in a subprocess, and return its stdout."""
    environment = dict(os.environ)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has cached bytecode
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout
