"""Regression probes, which run each trace stage on a small simulated site.

They return sums and means wherever a choice among near ties could differ between processors. The
names of the probes and of their parts are keys of the stored signatures.
"""

import numpy as np

from indoorlab.traces.probe import live, paper, reader, study, system
from indoorlab.traces.probe.limits import get_limits
from indoorlab.traces.probe.site_fixture import SiteFixture


def run_probes() -> dict[str, dict[str, object]]:
    """Run every trace probe, and return the parts of each by probe name.

    The names are those in `Solution.probe_names`, plus "zones", "general-model", "study",
    "later-days" and "routes".
    """
    site = SiteFixture.create()
    outputs = (
        reader.run_probes(site)
        | paper.run_probes(site)
        | system.run_probes(site)
        | live.run_probes(site)
        | study.run_probes(site.floors[1])
        | {"routes": study.probe_routes(site)}
    )
    results: dict[str, dict[str, object]] = {
        name: {key: np.asarray(values, float) for key, values in arrays.items()}
        for name, arrays in outputs.items()
    }
    for name, limits in get_limits().items():
        results[name]["its limits"] = limits
    return results
