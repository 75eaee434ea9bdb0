"""Limits that change a result only on sites or walks larger than the probes' site.

The constants of floor transitions are included, since the probes' walks hardly exercise them. The
values are signed directly, under literal keys, so renaming a constant changes no signature. Chunk
sizes that only bound memory do not belong here.
"""

from indoorlab.traces.fusion import least_squares
from indoorlab.traces.inertial import altitude
from indoorlab.traces.io import clock_steps, reader, records
from indoorlab.traces.live import calibration, standstill
from indoorlab.traces.live import filter as live_filter
from indoorlab.traces.live import model as live_model
from indoorlab.traces.maps import raster, zones
from indoorlab.traces.model import site_model
from indoorlab.traces.positioning import knn, networks
from indoorlab.traces.radio import body_shadow, floor_scores, gain, radio_map, scans
from indoorlab.traces.search import (
    floor_segments,
    lattice,
    radio_likelihood,
    radius_calibration,
    walk_search,
)
from indoorlab.traces.stages import nearest_neighbours, validation_split
from indoorlab.traces.steps import later_days, multi_floor_walks, phone_models


def get_limits() -> dict[str, dict[str, object]]:
    """Return the limits of each probe that has any, by probe name."""
    knn_limits: dict[str, object] = {"scans per trial": knn.SCANS_PER_TRIAL}
    validation_limits: dict[str, object] = {"max validation walks": validation_split.MAX_CASES}
    network_limits: dict[str, object] = {
        "scans per component": networks.SCANS_PER_COMPONENT,
        "component range": networks.COMPONENT_RANGE,
        "scans per batch": networks.SCANS_PER_BATCH,
    }
    return {
        "reader": {
            "max time deviation (ms)": reader.MAX_TIME_DEVIATION_MS,
            "max field bytes": records.MAX_FIELD_BYTES,
            "order tolerance (ms)": clock_steps.ORDER_TOLERANCE_MS,
        },
        "scan-vectors": {"max reading age (s)": scans.MAX_AGE_S},
        "fusion": {"max speed (m/s)": least_squares.MAX_SPEED_M_S},
        "knn": knn_limits,
        "knn-ble": knn_limits,
        "knn-magnetic": knn_limits,
        "knn-floor": knn_limits | {"max scans per walk": nearest_neighbours.MAX_FLOOR_SCANS},
        "lightgbm": validation_limits,
        "mlp": network_limits | validation_limits,
        "lstm": network_limits | validation_limits,
        "ensemble": validation_limits,
        "kalman": validation_limits,
        "snap": validation_limits,
        "general-model": network_limits,
        "zones": {"void area range (m2)": zones.VOID_AREA_RANGE_M2},
        "floor-plan": {
            "max raster cells": raster.MAX_CELLS,
            "survey margin (m)": raster.SURVEY_MARGIN_M,
        },
        # Every solution depends on this probe, so it holds the limits of the whole site model.
        "floor-estimator": {
            "max scans per walk": site_model.MAX_FLOOR_SCANS,
            "min scan cosine": floor_scores.MIN_SCAN_COSINE,
            "max tuning walks": site_model.MAX_TUNING_WALKS,
            "max tracker walks": site_model.MAX_TRACKER_WALKS,
            "max tracker examples": site_model.MAX_TRACKER_EXAMPLES,
            "min floor cosine ratio": site_model.MIN_FLOOR_COSINE_RATIO,
            "min held-out walks": site_model.MIN_HELD_OUT_WALKS,
            "max held-out duration (s)": site_model.MAX_HELD_OUT_DURATION_S,
            "min fold duration (s)": site_model.MIN_FOLD_DURATION_S,
            "max overfitted waypoints": site_model.MAX_OVERFITTED_WAYPOINTS,
            "default floor height (m)": altitude.DEFAULT_FLOOR_HEIGHT_M,
            "min transition duration (s)": floor_segments.MIN_TRANSITION_S,
            "max transition duration (s)": floor_segments.MAX_TRANSITION_S,
            "stationary transition cost": floor_segments.STATIONARY_TRANSITION_COST,
            "walking transition cost": floor_segments.WALKING_TRANSITION_COST,
            "min walking acceleration std (m/s2)": floor_segments.MIN_WALKING_STD_M_S2,
        },
        "radio-map": {
            "max positions": radio_map.MAX_POSITIONS,
            "max sampled positions": radio_map.MAX_SAMPLED_POSITIONS,
            "max survey distance (m)": radio_map.MAX_SURVEY_DISTANCE_M,
            "max scans per tile": radio_map.MAX_TILE_SCANS,
            "halo scans per tile": radio_map.TILE_HALO_SCANS,
            "max transmitters": radio_map.MAX_TRANSMITTERS,
            "weight of other floors in selecting transmitters": radio_map.OTHER_FLOOR_WEIGHT,
            "max components": radio_map.COMPONENT_COUNT,
            "max body shadow scans per floor": body_shadow.MAX_SCANS_PER_FLOOR,
            "max body shadow offset (m)": body_shadow.MAX_FORWARD_OFFSET_M,
            "max gain scans": gain.MAX_SCANS,
            "max window lag (s)": radio_likelihood.MAX_WINDOW_LAG_S,
            "scans at the minimum weight": radio_likelihood.MIN_WEIGHT_SCAN_COUNT,
        },
        "search": {
            "max node interval (s)": lattice.MAX_NODE_INTERVAL_S,
            "heading memory (s)": lattice.HEADING_MEMORY_S,
            "max calibration error (m)": radius_calibration.MAX_ERROR_M,
            "max map cells": lattice.MAX_MAP_CELLS,
            "max candidates": lattice.MAX_CANDIDATES,
            "max edges": lattice.MAX_EDGES,
            "transition distance (m)": walk_search.TRANSITION_DISTANCE_M,
            "min transition distance (m)": walk_search.MIN_TRANSITION_DISTANCE_M,
        },
        "live": {
            "max patches": live_filter.MAX_PATCHES,
            "centre candidates": live_filter.CENTRE_CANDIDATE_COUNT,
            "max stationary speed (m/s)": live_filter.MAX_STATIONARY_SPEED_M_S,
            "stationary transition rate (1/s)": live_filter.STATIONARY_TRANSITIONS_PER_S,
            "walking transition rate (1/s)": live_filter.WALKING_TRANSITIONS_PER_S,
            "min transition duration (s)": live_filter.MIN_TRANSITION_S,
            "transition decay (s)": live_filter.TRANSITION_DECAY_S,
            "transition variance (m2)": live_filter.TRANSITION_VARIANCE_M2,
            "max calibration walk duration (s)": calibration.MAX_WALK_DURATION_S,
            "min calibration waypoints": calibration.MIN_WAYPOINTS,
            "max calibration error (m)": calibration.MAX_ERROR_M,
            "max walks that select the lead": calibration.MAX_LEAD_WALKS,
            "min compass repeatability": live_model.MIN_COMPASS_REPEATABILITY,
            "scans before a hold": standstill.SCANS_BEFORE_HOLD,
            "max held distance (m)": standstill.MAX_DISTANCE_M,
            "max held drift (m)": standstill.MAX_DRIFT_M,
            "min held cosine": standstill.MIN_COSINE,
        },
        "later-days": {"min night (h)": later_days.MIN_NIGHT_HOURS},
        "routes": {"stiffness": phone_models.STIFFNESS},
        "crossings": {"max join distance (m)": multi_floor_walks.MAX_JOIN_DISTANCE_M},
    }
