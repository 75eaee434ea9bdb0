"""The probes of the study's steps, which select the training walks and the test walks."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from indoorlab.core import serialization
from indoorlab.core.files import write_json
from indoorlab.core.serialization import Arrays
from indoorlab.traces.io.discovery import assign_fold
from indoorlab.traces.io.site import Floor
from indoorlab.traces.probe.site_fixture import SiteFixture
from indoorlab.traces.solution import Solution
from indoorlab.traces.steps import later_days, phone_models, routes, study

_SETTINGS = {"knn_trials": 0, "tracker_epochs": 1, "trees": 2, "learner_trials": 0}
# kNN reads the fitted site model, and LightGBM reads the walks of the fold's context.
_SOLUTIONS = (Solution("knn"), Solution("lightgbm"))
_DAY_MS = 24 * 3_600_000


def run_probes(floor: Floor) -> dict[str, Arrays]:
    """Run one fold and the later days on `floor`, and return their predictions."""
    *first_day_walks, last_walk = floor.walks
    later_walk = replace(last_walk, start_ms=last_walk.start_ms + _DAY_MS)
    floor = replace(floor, walks=[*first_day_walks, later_walk])
    with TemporaryDirectory() as temp_directory:
        index_path, fold_path, later_days_path = (
            str(Path(temp_directory, name)) for name in ("floors.json", "fold", "later-days")
        )
        floor.save(floor_path := Path(temp_directory, "floor"))
        write_json(index_path, {"floors": [str(floor_path)]})
        fold, solutions = assign_fold(later_walk.name), [item.to_dict() for item in _SOLUTIONS]
        study.run_fold(index_path, str(fold), _SETTINGS, solutions, {}, fold_path)
        later_days.run_later_days(index_path, _SETTINGS, later_days_path)
        return {
            "study": _read_predictions(fold_path, floor),
            "later-days": _read_predictions(later_days_path, floor),
        }


def probe_routes(site: SiteFixture) -> Arrays:
    """Return the split of repeated routes, and the predictions of the methods that only it runs."""
    floor = site.floors[1]
    walks = [
        replace(
            walk,
            name=f"{index // 4}_repetition{index}" if index < 6 else "test",
            trace=replace(walk.trace, device=str(index % 2)),
        )
        for index, walk in enumerate(floor.walks[:7])
    ]
    floors = [replace(floor, walks=walks)]
    _, predictions = phone_models.compare_phone_models(*routes.split_repetitions(floors, "0"), 1)
    training_names = [walk.name for walk in routes.split_routes(floors, "0")[0][0].walks]
    return predictions | {
        "its training walks": np.array([walk.name in training_names for walk in walks]),
        "single scans": routes.predict_from_scans(site.context, site.context.queries),
    }


def _read_predictions(path: str, floor: Floor) -> Arrays:
    """Return the mask of the test walks of `floor`, and the predictions of `_SOLUTIONS`."""
    header, arrays = serialization.read_arrays(path, "prediction file")
    names = (solution.name for solution in _SOLUTIONS if solution.name in arrays)
    test_mask = np.array([walk.name in header["walks"] for walk in floor.walks])
    return {"its test walks": test_mask} | {name: arrays[name] for name in names}
