"""The probes of live localisation, and of walks that are joined across floors."""

from dataclasses import replace

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.traces.inertial.resampling import Sensor
from indoorlab.traces.live.model import LiveModel, LiveParameters
from indoorlab.traces.probe.site_fixture import SiteFixture
from indoorlab.traces.solution import Solution
from indoorlab.traces.steps import multi_floor_walks


def run_probes(site: SiteFixture) -> dict[str, Arrays]:
    """Return the arrays of the "live" and "crossings" probes on `site`."""
    live_model, query = site.context.model.live_model, site.context.queries[0]
    joined_walks = multi_floor_walks.join_walk_pairs(site.floors, max_count=2)
    estimate = live_model.locate_trace(joined_walks[0].trace, joined_walks[0].times)
    dead_reckoning_model = replace(live_model, tracker=LiveParameters().compute_track)
    compass_model = LiveModel.from_measurement_models(
        live_model.vocabulary,
        live_model.initial_belief.measurement_models,
        replace(site.context.model.live_parameters, has_compass_map=True, step_scale=0.9),
    )
    walk = joined_walks[0]
    time = np.arange(0, walk.trace.duration, 0.5)
    pressure_hpa = 1000 - 0.5 * np.interp(time, walk.times, walk.ground_truth[:, 0])
    barometric_trace = replace(walk.trace, barometer=Sensor(time, pressure_hpa[:, None]))
    return {
        "live": {
            "compass and barometer": compass_model.locate_trace(barometric_trace, walk.times).rows,
            "answers": site.predict_rows(Solution("live")),
            "across floors": estimate.rows,
            "radius": estimate.radius_m,
            "by steps": dead_reckoning_model.locate_trace(query.trace, query.times[:3]).rows,
        },
        "crossings": {
            "truth": np.vstack([np.c_[walk.times, walk.ground_truth] for walk in joined_walks])
        },
    }
