"""The small simulated site on which every trace probe runs."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.traces import simulate
from indoorlab.traces.io import discovery
from indoorlab.traces.io.site import Floor, read_floor
from indoorlab.traces.model.site_model import SiteModel
from indoorlab.traces.solution import Solution
from indoorlab.traces.stages import STAGE_FACTORIES
from indoorlab.traces.stages.base import FoldContext, StudySettings
from indoorlab.traces.trace import Trace

SETTINGS = StudySettings(
    knn_trials=2,
    tracker_epochs=3,
    network_epochs=3,
    trees=5,
    learner_trials=1,
    network_copies=2,
)
_WALKS_PER_FLOOR, _TRANSMITTERS_PER_FLOOR = 8, 12


@dataclass(frozen=True)
class SiteFixture:
    """A simulated site, with a model fitted to all but three walks of each floor."""

    floors: list[Floor]  # with all their walks
    context: FoldContext  # its queries are three held-out walks, the last with a sensor gap
    trace_text: str  # the contents of one trace file

    @classmethod
    def create(cls) -> SiteFixture:
        """Simulate the site, fit its model, and set up the three queries."""
        with TemporaryDirectory() as temp_directory:
            simulate.write_site(
                "probe", Path(temp_directory), _WALKS_PER_FLOOR, _TRANSMITTERS_PER_FLOOR
            )
            floor_directories = discovery.find_floors(Path(temp_directory))
            floors = list(map(read_floor, floor_directories))
            trace_text = floor_directories[0].trace_paths[0].read_text()
        training_floors = [replace(floor, walks=floor.walks[3:]) for floor in floors]
        context = FoldContext(
            SiteModel.fit(training_floors, SETTINGS), training_floors, SETTINGS, STAGE_FACTORIES
        )
        floor = context.model.floors[1]
        first_walk, second_walk, third_walk = floors[1].walks[:3]
        query_args = [(first_walk.trace, first_walk.times), (second_walk.trace, second_walk.times)]
        query_args.append((_insert_sensor_gap(third_walk.trace), third_walk.times))
        context.set_queries(
            [replace(context.create_query(*args), floor=floor) for args in query_args]
        )
        return cls(floors, context, trace_text)

    def predict_rows(self, solution: Solution) -> np.ndarray:
        """Return the (level, x, y) rows that `solution` predicts for all queries, stacked."""
        return np.vstack(
            [self.context.predict_rows(solution, query) for query in self.context.queries]
        )

    def probe_positioner(self, positioner: str) -> Arrays:
        """Return the predictions and the per-scan fixes of the stage named `positioner`."""
        predictions = self.predict_rows(Solution(positioner))
        fixes = [query.fixes[positioner].positions.xy for query in self.context.queries]
        return {"answers": predictions, "fixes": np.vstack(fixes)}

    def probe_tracker(self, tracker: str) -> Arrays:
        """Return the tracks of the stage named `tracker`, at the queries' waypoint times."""
        tracks = [
            self.context.get_track(tracker, query).interpolate(query.times)
            for query in self.context.queries
        ]
        return {"answers": np.vstack(tracks)}


def _insert_sensor_gap(trace: Trace) -> Trace:
    accelerometer = trace.accelerometer
    return replace(
        trace, accelerometer=accelerometer[(accelerometer.time < 6) | (accelerometer.time > 14)]
    )
