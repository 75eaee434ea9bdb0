"""The probe of the trace reader."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.traces.io import discovery, reader
from indoorlab.traces.io.site import Floor
from indoorlab.traces.probe.site_fixture import SiteFixture


def run_probes(site: SiteFixture) -> dict[str, Arrays]:
    """Return the arrays of the "reader" probe on `site`."""
    with TemporaryDirectory() as temp_directory:
        path = Path(temp_directory) / "walk.txt"
        return {"reader": _probe_reader(path, site.trace_text.splitlines(), site.floors)}


def _probe_reader(path: Path, lines: list[str], floors: list[Floor]) -> Arrays:
    """Parse `lines` with realistic corruption added, and return the trace and the floors' walks.

    The lines are reversed, two records share a line, one is truncated, and one reading is stale.
    """
    wifi_fields = next(line for line in lines if "TYPE_WIFI" in line).split("\t")
    stale_line = "\t".join(
        [*wifi_fields[:4], "-33", wifi_fields[5], str(int(wifi_fields[6]) - 5000)]
    )
    path.write_text("\n".join([*lines[:1:-1], stale_line + lines[20], lines[21][9:]]))
    trace_file = reader.read_trace(path)
    arrays = trace_file.walk.trace.to_arrays()
    arrays |= {name: arrays[name] % 1009 for name in ("wifi_id", "beacon_id")}
    walks = [walk for floor in floors for walk in floor.walks]
    return arrays | {
        "repaired": np.array(list(trace_file.repair_counts.values())),
        "levels": np.array([floor.level for floor in floors]),
        "folds": np.array([discovery.assign_fold(walk.name) for walk in walks]),
        "times": np.concatenate([walk.times for walk in walks]),
        "waypoints": np.vstack([walk.waypoints for walk in walks]),
    }
