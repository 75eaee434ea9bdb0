"""The search for a whole walk: one lattice per floor segment, coupled at floor transitions."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from indoorlab.traces.estimate import LocationEstimate
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.search.forward_backward import Lattice
from indoorlab.traces.search.settings import SearchSettings

TRANSITION_DISTANCE_M = 12.0  # the typical horizontal length of an escalator or a flight of stairs
# A brief transition is shorter: this, plus its duration at walking speed.
MIN_TRANSITION_DISTANCE_M, _SPEED_M_S = 3.0, 1.0


@dataclass(frozen=True)
class WalkSearch:
    """The lattices of a walk's floor segments, built for the query times `times`."""

    times: np.ndarray
    segment_indices: np.ndarray  # (times,)
    floors: list[FloorModel]  # one per segment
    lattices: dict[int, Lattice]  # by segment index, for at least those that have a query time

    def solve(self, settings: SearchSettings) -> LocationEstimate:
        """Return the floor, position and calibrated radius at each of `times`."""
        beliefs = self.compute_marginals(settings)
        xy, raw_radius_m = np.empty((len(self.times), 2)), np.empty(len(self.times))
        for index, lattice in self.lattices.items():
            segment_mask = self.segment_indices == index
            xy[segment_mask], raw_radius_m[segment_mask] = lattice.decode_positions(
                beliefs[index], self.times[segment_mask]
            )
        levels = np.array([floor.level for floor in self.floors])
        return LocationEstimate(
            levels[self.segment_indices], xy, settings.radius_scale * raw_radius_m
        )

    def compute_marginals(self, settings: SearchSettings) -> dict[int, list[np.ndarray]]:
        """Return the posterior of each node, by segment index.

        The segments form a chain. One sweep passes each segment's last belief on to the next, and
        another passes first beliefs back, so that a short segment is placed by its neighbours.
        """
        couplings = {
            index: coupling
            for index in self.lattices
            if index + 1 in self.lattices
            and (coupling := self._compute_transition_potential(index)) is not None
        }

        def solve_segment(
            index: int, first_prior: np.ndarray | None, last_prior: np.ndarray | None
        ) -> list[np.ndarray]:
            lattice = self.lattices[index]
            node_potentials, edge_potentials = lattice.compute_potentials(settings.weights)
            for node_index, prior in ((0, first_prior), (-1, last_prior)):
                if prior is not None:
                    node_potentials[node_index] *= prior / prior.max()
            return lattice.compute_marginals(node_potentials, edge_potentials)

        first_priors: dict[int, np.ndarray] = {}
        last_priors: dict[int, np.ndarray] = {}
        for index in sorted(couplings):
            last_belief = solve_segment(index, first_priors.get(index), None)[-1]
            first_priors[index + 1] = last_belief @ couplings[index]
        for index in sorted(couplings, reverse=True):
            first_belief = solve_segment(index + 1, None, last_priors.get(index + 1))[0]
            last_priors[index] = couplings[index] @ first_belief
        return {
            index: solve_segment(index, first_priors.get(index), last_priors.get(index))
            for index in self.lattices
        }

    def _compute_transition_potential(self, index: int) -> np.ndarray | None:
        """Return the potential between the last candidates of segment `index` and the next's first.

        Return None if the offset between the two floors is unknown.
        """
        offset = self.floors[index].compute_offset(self.floors[index + 1])
        if offset is None:
            return None
        source, target = self.lattices[index], self.lattices[index + 1]
        duration_s = max(0, target.times[0] - source.times[-1])
        scale_m = min(MIN_TRANSITION_DISTANCE_M + _SPEED_M_S * duration_s, TRANSITION_DISTANCE_M)
        squared_distances = cdist(
            source.nodes[-1].positions, target.nodes[0].positions + offset, "sqeuclidean"
        )
        return (1 + squared_distances / scale_m**2) ** -3
