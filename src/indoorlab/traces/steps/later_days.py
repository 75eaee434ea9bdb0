"""Workflow step: fits a site on its first day, and predicts the walks of the later days.

Five folds test on walks that were recorded seconds from a training walk. This step measures what
remains of that accuracy on another day.
"""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from indoorlab.core import serialization
from indoorlab.core.files import read_json
from indoorlab.core.provenance import build_run_record
from indoorlab.traces.builtin_solutions import LATER_DAYS_SOLUTIONS
from indoorlab.traces.io.site import Floor, load_floors
from indoorlab.traces.model.site_model import SiteModel
from indoorlab.traces.stages import STAGE_FACTORIES
from indoorlab.traces.stages.base import FoldContext, StudySettings
from indoorlab.traces.steps.study import concatenate_predictions, predict_queries
from indoorlab.traces.trace import Walk

# Traces have no time zone, so a day ends at a pause between walks that is as long as a night.
MIN_NIGHT_HOURS = 8


def run_later_days(index_path: str, settings: Mapping[str, int], predictions_path: str) -> None:
    """Fit on the first day's walks, and write the predictions for later ones.

    If there are no later walks, nothing is fitted, and the file lists no walks.

    Args:
        index_path: The index file of the parsed site.
        settings: The fields of `StudySettings`.
        predictions_path: The file to write, with arrays as for a fold.
    """
    start_time, budget = time.monotonic(), StudySettings(**settings)
    training_floors, test_walks = split_first_day(load_floors(index_path))
    predictions = []
    if test_walks:
        model = SiteModel.fit(training_floors, budget)
        context = FoldContext(model, training_floors, budget, STAGE_FACTORIES)
        queries = [context.create_query(walk.trace, walk.times) for walk in test_walks]
        predictions = predict_queries(context, queries, list(LATER_DAYS_SOLUTIONS))
    header = build_run_record(dict(settings), read_json(index_path)["floors"], "cpu", start_time)
    header |= {
        "walks": [walk.name for walk in test_walks],
        "training_walks": [walk.name for floor in training_floors for walk in floor.walks],
    }
    serialization.write_arrays(
        predictions_path, "prediction file", header, concatenate_predictions(predictions)
    )


def split_first_day(floors: list[Floor]) -> tuple[list[Floor], list[Walk]]:
    """Return `floors` with only the first day's walks, and the later walks sorted by name.

    A floor that has no radio readings on the first day is omitted, with its later walks.
    """
    start_times_ms = np.sort([walk.start_ms for floor in floors for walk in floor.walks])
    night_mask = np.diff(start_times_ms, append=np.inf) >= MIN_NIGHT_HOURS * 3.6e6
    last_start_ms = start_times_ms[night_mask.argmax()]
    training_floors, test_walks = [], []
    for floor in floors:
        walks = [walk for walk in floor.walks if walk.start_ms <= last_start_ms]
        if any(len(walk.trace.wifi_id) or len(walk.trace.beacon_id) for walk in walks):
            training_floors.append(replace(floor, walks=walks))
            test_walks += [walk for walk in floor.walks if walk.start_ms > last_start_ms]
    return training_floors, sorted(test_walks, key=lambda walk: walk.name)
