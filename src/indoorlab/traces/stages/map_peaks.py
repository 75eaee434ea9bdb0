"""A positioner that shifts each window of scans to its best-scoring position on the radio map."""

import numpy as np

from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.search.floor_segments import FloorSegment
from indoorlab.traces.search.radio_likelihood import RadioLikelihood
from indoorlab.traces.stages.base import Fix, Positioner, Query


class RadioMapPositioner(Positioner):
    def locate_query(self, query: Query) -> Fix:
        model, readings = self.context.model, query.readings
        track = model.compute_track(FloorSegment(query.floor, query.trace))
        radio_map, _ = model.get_maps(query.floor)
        vectors = readings.to_vectors()
        windows = RadioLikelihood.from_scans(radio_map, vectors, readings.scan_times, track).windows
        shifts = np.array(
            [radio_map.positions[window.scores.argmax()] - window.centroid for window in windows]
        )
        window_times = [window.times.mean() for window in windows]
        nearest_indices = np.abs(query.times[:, None] - window_times).argmin(axis=1)
        positions = track.interpolate(query.times) + shifts[nearest_indices]
        return Fix(query.floor, Track(query.times, positions))
