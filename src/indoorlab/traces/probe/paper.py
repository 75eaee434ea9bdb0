"""The probes of the competition paper's stages."""

import numpy as np
import shapely

from indoorlab.core.serialization import Arrays
from indoorlab.traces.fusion import least_squares
from indoorlab.traces.inertial import device_identification
from indoorlab.traces.io.site import Floor
from indoorlab.traces.maps import floor_plan, zones
from indoorlab.traces.probe.site_fixture import SETTINGS, SiteFixture
from indoorlab.traces.solution import Solution
from indoorlab.traces.stages import (
    device,
    ensemble,
    neural,
    snap,
    validation_split,
)
from indoorlab.traces.stages.base import Query
from indoorlab.traces.steps import general_model

_KNN_STAGES = ("knn", "knn-untuned", "knn-ble", "knn-magnetic", "knn-floor")


def run_probes(site: SiteFixture) -> dict[str, Arrays]:
    """Return the arrays of each stage's probe on `site`, by probe name.

    Each has the predictions of a minimal solution with that stage, and intermediate values whose
    changes are too small to show in those.
    """
    context, query = site.context, site.context.queries[0]
    outputs = {"scan-vectors": _probe_scan_vectors(query), "fusion": _probe_fusion(site)}
    for name in (*_KNN_STAGES, "lightgbm", "mlp", "lstm", "ensemble"):
        outputs[name] = site.probe_positioner(name)
    for name in ("pdr", "pdr-scaled"):
        outputs[name] = site.probe_tracker(name)
    for name in ("device", "retrain", "kalman", "plan", "snap"):
        outputs[name] = {"answers": site.predict_rows(Solution("knn", "learned", (name,)))}

    for name in ("mlp", "lstm"):
        history = context.get_stage(name, neural.NeuralPositioner).ensemble.histories[0]
        outputs[name]["losses"] = np.array([epoch["loss"] for epoch in history])
    for name in ensemble.MEMBER_NAMES:
        member = context.get_stage(name, validation_split.EnsembleMember)
        outputs[name]["rehearsal"] = member.get_validation_predictions()
    ensemble_stage = context.get_stage("ensemble", ensemble.EnsemblePositioner)
    outputs["ensemble"]["weights"] = ensemble_stage.weights
    snap_stage = context.get_stage("snap", snap.LandmarkSnapRefiner)
    outputs["snap"]["errors"] = np.array(list(snap_stage.errors.values()))
    device_stage = context.get_stage("device", device.DeviceRefiner)
    outputs["device"]["scales"] = device_stage.devices.step_scale
    interval_ms = device_identification.estimate_sampling_interval_ms(query.trace)
    outputs["device"]["interval"] = np.array([interval_ms])
    points = np.array([[30.0, 5], [14, 20]])
    outputs["plan"]["moved"] = query.floor.plan.project_to_corridors(points)
    return outputs | {"zones": _probe_zones(), "general-model": _probe_general_model(site.floors)}


def _probe_scan_vectors(query: Query) -> Arrays:
    return {
        "times": query.readings.scan_times,
        "plain": query.readings.to_vectors(),
        "aged": query.readings.to_vectors(6.0),
        "surveyed": query.floor.get_scan_vectors("knn").sum(axis=0),
        "positions": query.floor.arrays["scan_xy"],
    }


def _probe_fusion(site: SiteFixture) -> Arrays:
    model, query = site.context.model, site.context.queries[0]
    fixes = model.predict_fixes(query.readings, query.floor)
    return {
        "fused": site.predict_rows(Solution("knn", "pdr")),
        "soft": least_squares.fuse_track(fixes, model.tracker(query.trace), query.times, 3.0),
        "stiffness": np.log([model.stiffness, *site.context.stiffness.values()]),
    }


def _probe_zones() -> Arrays:
    """Classify points on a synthetic plan with a dead end, a corner, and a hall with a void.

    The hall counts as an atrium only because of its void.
    """
    outline, void = shapely.box(0, 0, 90, 90), shapely.Point(60, 72).buffer(7)
    corridors = [shapely.box(0, 0, 60, 3), shapely.box(57, 0, 60, 60), shapely.box(48, 60, 72, 84)]
    shops = outline.difference(shapely.union_all(corridors)).union(void)
    plan = floor_plan.FloorPlan(outline, shops, shapely.LineString())
    offsets_m = np.arange(0.3, 84, 0.7)
    points = np.vstack(
        [
            np.c_[offsets_m, np.full(len(offsets_m), 1.5)][:85],
            np.c_[0 * offsets_m + 58.5, offsets_m],
        ]
    )
    passage_types = np.unique(zones.classify_passages(plan, points), return_inverse=True)[1]
    return {"passages": passage_types, "atrium": zones.is_in_atrium(plan, points)}


def _probe_general_model(floors: list[Floor]) -> Arrays:
    predictions = general_model.predict_fold(floors, 0, SETTINGS.network_epochs)
    return {"answers": np.concatenate(list(predictions.values()), axis=1)}
