"""Example trace stage plugins: a refiner, a positioner and a tracker. Each works on its own.

In config.yaml:  own_stages: {centre-line: "workflow/configs/my_stage.py:CentreLine"}
"""

import numpy as np
import shapely


class CentreLine:
    """A refiner that moves each position halfway to the nearest surveyed path."""

    def fit(self, walks):  # optional: one floor's training walks
        self.paths = shapely.MultiLineString([walk.waypoints for walk in walks])

    def refine(self, path):  # path.xy, .times, .trace, .corridors, .landmarks
        lines = shapely.shortest_line(self.paths, shapely.points(path.xy))
        return (path.xy + shapely.get_coordinates(lines)[::2]) / 2


class Centroid:
    """A positioner that averages the transmitters' centroids, weighted by signal strength."""

    def fit(self, scans, positions):  # one floor's (scans, transmitters) and (scans, 2)
        weights = scans.astype(float) ** 4
        self.centroids = weights.T @ positions / weights.sum(axis=0)[:, None]

    def locate(self, scans):
        weights = scans.astype(float) ** 4 + 1e-9
        return weights @ self.centroids / weights.sum(axis=1, keepdims=True)


class SteadyPace:
    """A tracker that follows the phone's heading at the survey's mean walking speed."""

    def fit(self, walks):  # optional: the site's training walks
        distance_m = sum(np.hypot(*np.diff(walk.waypoints, axis=0).T).sum() for walk in walks)
        self.speed_m_s = distance_m / sum(np.ptp(walk.times) for walk in walks)

    def track(self, trace):  # a position for each of trace.motion.time
        heading = -2 * np.arcsin(trace.motion.rotation[:, 2].clip(-1, 1))  # for a phone held flat
        steps_m = self.speed_m_s * np.diff(trace.motion.time, prepend=trace.motion.time[0])
        return np.cumsum(steps_m[:, None] * np.c_[np.sin(heading), np.cos(heading)], axis=0)
