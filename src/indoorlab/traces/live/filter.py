"""A grid-based Bayes filter over floor, position and heading error.

The belief is stored in a few patches, so an update costs the same on any site and after any length
of walk. Each scan is also scored over the whole site, and a new patch is created at a well-matching
position that no patch covers.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.distance import cdist

from indoorlab.traces.estimate import COVERAGE
from indoorlab.traces.inertial.altitude import AltitudeFilter, FloorHeights
from indoorlab.traces.live.grid import CELLS_PER_SIDE, Patch
from indoorlab.traces.live.heading_filter import HeadingFilter
from indoorlab.traces.live.measurement_model import MeasurementModel
from indoorlab.traces.live.measurements import Measurement, Scan
from indoorlab.traces.live.scan_index import ReceiverGain, SurveyScanIndex
from indoorlab.traces.live.standstill import Standstill
from indoorlab.traces.live.track_gain import TrackGain

# The process noise: the variance of the tracker's displacement along each axis.
_PROCESS_NOISE_M2_PER_M, _PROCESS_NOISE_M2_PER_S, _SENSOR_GAP_NOISE_M2_PER_S = 0.05, 0.01, 3.0
_MAX_PENDING_VARIANCE_M2 = 0.2

# The measurement weights. Errors within a walk are correlated, so the first scans weigh most.
_RADIO_WEIGHT, _INITIAL_SCAN_GAIN, _GAIN_DECAY_SCANS = 2.0, 6.0, 2.0
_SIMILARITY_WEIGHT, _MATCH_WEIGHT = 6.0, 8.0  # in a floor's score
# With a compass map, scans weigh less against the field, and much less while the walker stands.
_COMPASS_RADIO_FACTOR, _STANDING_RADIO_FACTOR = 0.9, 0.3
# A new patch gets the clearance penalty of this distance, so that it starts in the corridors.
_WALL_PRIOR_DISTANCE_M = 4.0

# Floor transitions, and their rates without and with steps.
STATIONARY_TRANSITIONS_PER_S, WALKING_TRANSITIONS_PER_S = 0.05, 1e-7
MAX_STATIONARY_SPEED_M_S, MIN_TRANSITION_S = 0.2, 3.0
TRANSITION_DECAY_S = 4.0  # the scans that show a new floor may arrive after walking has resumed
TRANSITION_VARIANCE_M2 = 25.0  # an escalator moves a walker who takes no steps
_CLIMB_NOISE_M2_PER_M = 1.0  # steps on stairs are short, and an escalator needs none
# With a barometer: the weight of a scan's floor scores, and their prior for a floor's survey size.
_ALTITUDE_SCAN_WEIGHT_BY_COSINE, _SURVEY_SIZE_WEIGHT = ((0.6, 0.9), (0.05, 0.3)), 0.3

# Relocalisation: the probability that the walker is outside every patch.
_RELOCALISATION_PROBABILITY = 1e-7
_RELOCALISATION_DECAY_PER_SCAN = 2.0  # it starts at one, and decays exponentially at this rate
MAX_PATCHES = 3
# Both are distances from a patch's centre along each axis.
_COVERED_DISTANCE_M, _MERGE_DISTANCE_M = CELLS_PER_SIDE // 2 - 5, CELLS_PER_SIDE // 4
_MAX_LOG_LIKELIHOOD_DEFICIT = 3.0  # of a new patch's floor and position, below the scan's maximum
CENTRE_CANDIDATE_COUNT = 60  # a new patch's centre is the weighted medoid of this many positions
_MIN_LOG_MASS = np.log(_RELOCALISATION_PROBABILITY) - 3
_RADIUS_BINS_PER_M = 10


@dataclass(frozen=True)
class Belief:
    """The filter's immutable state, with one measurement model per floor."""

    measurement_models: list[MeasurementModel]
    scan_index: SurveyScanIndex
    lead_s: float  # a scan's apparent position is this many seconds of walking ahead of the walker
    floor_heights: FloorHeights | None = None  # None if a barometer is of no use
    patches: tuple[Patch, ...] = ()  # in descending order of mass; empty before the first scan
    scan_count: int = 0
    pending_variance_m2: float = 0.0  # process noise that is deferred while nothing happens
    stationary_s: float = 0.0  # the time since the last step
    transition_probability: float = 0.0  # of a floor transition that no scan has shown yet
    standstill: Standstill = field(default_factory=Standstill)
    is_unverified: bool = False  # whether the next scan must confirm the position, after an alarm
    heading: HeadingFilter | None = None  # only on a site with a compass map
    altitude: AltitudeFilter | None = None  # only while there is a barometer
    track_gain: TrackGain = field(default_factory=TrackGain)
    receiver_gain: ReceiverGain = field(default_factory=ReceiverGain)

    def apply_measurement(self, measurement: Measurement) -> Belief:
        """Return the belief after the motion in `measurement`, and after its scan if it has one."""
        scan = measurement.scan
        if scan and scan.is_first_wifi and self.patches:
            # Restart: the belief came from beacons alone, which are unreliable where the survey
            # recorded Wi-Fi.
            return self.clear_patches().apply_measurement(measurement)
        duration_s, distance_m = measurement.duration_s, math.hypot(*measurement.displacement)
        is_stationary = distance_m <= MAX_STATIONARY_SPEED_M_S * duration_s
        stationary_s = is_stationary * (self.stationary_s + duration_s)
        transition_rate = (
            STATIONARY_TRANSITIONS_PER_S
            if stationary_s > MIN_TRANSITION_S
            else WALKING_TRANSITIONS_PER_S
        )
        decay = math.exp(-duration_s / TRANSITION_DECAY_S)
        is_standing = is_stationary and not measurement.sensor_gap_s
        patches, standstill = self.patches, self.standstill
        if not is_standing:  # a sensor gap counts as walking at 1 m/s
            patches = self._get_reported_patches()
            standstill = standstill.add_steps(distance_m + measurement.sensor_gap_s)
        belief = replace(
            self,
            patches=patches,
            stationary_s=stationary_s,
            transition_probability=self.transition_probability * decay
            + transition_rate * duration_s,
            standstill=standstill,
            altitude=self._update_altitude(measurement),
        )._apply_motion(measurement)
        if scan is None:
            return belief._follow_barometer(measurement)
        scan = replace(scan, vector=self.receiver_gain.correct_vector(scan.vector))
        similarities = [
            model.radio_map.compute_similarity(scan.vector[None])[0]
            for model in self.measurement_models
        ]
        match = self.scan_index.find_matches(scan.vector)
        floor_scores = _MATCH_WEIGHT * match.floor_cosines + _SIMILARITY_WEIGHT * np.array(
            [similarity.max() for similarity in similarities]
        )
        deficits = floor_scores.max() - floor_scores
        if belief.altitude:
            # A scan that matches no surveyed scan says little about the floor.
            weight = np.interp(match.floor_cosines.max(), *_ALTITUDE_SCAN_WEIGHT_BY_COSINE)
            scores = floor_scores + _SURVEY_SIZE_WEIGHT * self.scan_index.log_scan_counts
            belief = replace(belief, altitude=belief.altitude.apply_floor_scores(weight * scores))
        prior = belief._follow_barometer(measurement)
        log_likelihoods = prior._compute_log_likelihoods(scan, similarities, deficits)
        patches = _merge_and_prune_patches(prior._apply_scan(scan, log_likelihoods))
        track_gain, standstill = prior.track_gain, prior.standstill
        if is_standing:
            standstill = standstill.add_scan(scan.vector, patches)
        elif prior.patches:
            track_gain = _adapt_track_gain(track_gain, prior.patches[0], patches[0])
        return replace(
            prior,
            patches=patches,
            scan_count=prior.scan_count + 1,
            standstill=standstill,
            track_gain=track_gain,
            receiver_gain=self.receiver_gain.add_match(scan.vector, match),
        )

    def _apply_motion(self, measurement: Measurement) -> Belief:
        """Move the patches, and weight them by the maps. Update the heading and the track gain."""
        heading, reading, duration_s = None, measurement.heading, measurement.duration_s
        displacement, compass_error = measurement.displacement, None
        if reading and self.heading:
            heading = self.heading.apply_gyroscope(reading, duration_s)
            displacement = heading.rotate_displacement(reading)
            compass_error = heading.compute_compass_error(reading)
        elif reading:
            heading = HeadingFilter.from_compass(reading.compass)
        displacement = self.track_gain.correct_displacement(displacement)
        measurement = replace(measurement, displacement=displacement)
        variance_m2 = (
            self.pending_variance_m2
            + _PROCESS_NOISE_M2_PER_M * math.hypot(*displacement)
            + _PROCESS_NOISE_M2_PER_S * duration_s
            + _SENSOR_GAP_NOISE_M2_PER_S * measurement.sensor_gap_s
        )
        if measurement.altitude:
            variance_m2 += _CLIMB_NOISE_M2_PER_M * measurement.altitude.climb_m_s * duration_s
        patches, track_gain = self.patches, self.track_gain.add_displacement(displacement)
        has_moved = displacement.any() or measurement.sensor_gap_s
        if has_moved or measurement.scan or variance_m2 > _MAX_PENDING_VARIANCE_M2:
            patches = tuple(patch.apply_motion(displacement, variance_m2) for patch in patches)
            variance_m2 = 0.0
        if has_moved and patches:
            posteriors = [
                patch.apply_likelihood(
                    self._get_model(patch).score_motion(patch, measurement, compass_error)
                )
                for patch in patches
            ]
            track_gain = _adapt_track_gain(track_gain, patches[0], posteriors[0])
            patches = _merge_and_prune_patches(posteriors)
        if heading and reading:
            map_error = (heading.map_error, heading.map_variance)
            if patches and has_moved:
                map_error = self._get_model(patches[0]).predict_compass_error(patches[0])
            heading = heading.apply_compass(reading, duration_s, *map_error)
        elif not has_moved:
            heading = self.heading  # after a move without a reading, the filter restarts
        return replace(
            self,
            patches=patches,
            heading=heading,
            track_gain=track_gain,
            pending_variance_m2=variance_m2,
        )

    def _update_altitude(self, measurement: Measurement) -> AltitudeFilter | None:
        if measurement.altitude is None or self.floor_heights is None:
            return None
        if self.altitude is not None:
            return self.altitude.apply_reading(measurement.altitude, measurement.duration_s)
        floor_index = self.patches[0].floor_index if self.patches else None
        return AltitudeFilter.from_reading(self.floor_heights, measurement.altitude, floor_index)

    def _follow_barometer(self, measurement: Measurement) -> Belief:
        """Move the position to the floor that `altitude` finds most probable."""
        if self.altitude is None or not self.patches:
            return self
        floor_index, patches = self.altitude.floor_index, self._get_reported_patches()
        if floor_index == self.patches[0].floor_index:
            return self
        moved_patches = [self._transform_to_floor(floor_index, patch) for patch in patches]
        if moved_patches[0] is None:  # the offset is unknown, so the next scan starts afresh
            return self.clear_patches() if measurement.scan else self
        if not self.measurement_models[floor_index].covers_patch(moved_patches[0]):
            return self  # the previous floor's maps serve in an area that was not surveyed
        is_climbing = measurement.altitude is not None and measurement.altitude.climb_m_s > 0
        return replace(
            self,
            patches=tuple(filter(None, moved_patches)),
            standstill=Standstill(),
            # Without a climb the previous floor was wrong, and so perhaps was the position.
            scan_count=self.scan_count if is_climbing else min(self.scan_count, 2),
        )

    def _get_reported_patches(self) -> tuple[Patch, ...]:
        return self.standstill.held_patches or self.patches

    def clear_patches(self) -> Belief:
        """Return a belief without a position, which the next scan initialises."""
        return replace(self, patches=(), scan_count=0, standstill=Standstill())

    def reset_adaptation(self) -> Belief:
        """Return the belief without the heading and the track gain, which depend on the maps."""
        return replace(self, heading=None, track_gain=TrackGain())

    def estimate_position(self) -> tuple[int, np.ndarray, float]:
        """Return the floor level, the position, and the radius holding `COVERAGE` of the belief.

        The position and radius are in metres. The belief must have at least one patch.
        """
        patches = self._get_reported_patches()
        best_patch = patches[0]
        xy, bin_indices, probabilities = best_patch.compute_geometric_median(), [], []
        for patch in patches:
            aligned_patch = self._transform_to_floor(best_patch.floor_index, patch) or patch
            distances_m = aligned_patch.compute_distances(xy)
            bin_indices.append((distances_m * _RADIUS_BINS_PER_M).astype(int))
            probabilities.append(np.exp(patch.log_mass) * patch.marginal)
        cumulative_mass = np.bincount(np.ravel(bin_indices), np.ravel(probabilities)).cumsum()
        bin_count = np.searchsorted(cumulative_mass, COVERAGE * cumulative_mass[-1]) + 1
        floor_index = (self.altitude or best_patch).floor_index
        return (
            self.measurement_models[floor_index].floor.level,
            xy,
            float(bin_count / _RADIUS_BINS_PER_M),
        )

    def _apply_scan(self, scan: Scan, log_likelihoods: dict[int, np.ndarray]) -> list[Patch]:
        patches = list(self.patches)
        initial_log_mass = np.log(
            _RELOCALISATION_PROBABILITY + np.exp(-_RELOCALISATION_DECAY_PER_SCAN * self.scan_count)
        )
        for _ in range(1 if patches else MAX_PATCHES):
            if not (candidate := self._find_patch_centre(log_likelihoods, patches)):
                break
            new_patch = Patch.create_uniform(*candidate, initial_log_mass)
            model = self.measurement_models[new_patch.floor_index]
            log_prior = _WALL_PRIOR_DISTANCE_M * model.score_clearance(new_patch)
            patches.append(new_patch.apply_likelihood(log_prior))
        if self.patches:
            patches = list(map(self._apply_floor_transition, patches))
        shift = self.lead_s * scan.velocity - scan.displacement_since_scan
        updated_patches = []
        for patch in patches:
            radio_map = self.measurement_models[patch.floor_index].radio_map
            log_likelihood = patch.interpolate_values(
                log_likelihoods[patch.floor_index], radio_map.position_index_raster, shift
            )
            updated_patches.append(patch.apply_likelihood(log_likelihood))
        return updated_patches

    def _compute_log_likelihoods(
        self, scan: Scan, similarities: list[np.ndarray], deficits: np.ndarray
    ) -> dict[int, np.ndarray]:
        """Return the log-likelihood of `scan` at each radio map position, by floor index.

        `deficits` is how far each floor's score is below the best. Only the floors that have a
        patch are scored, and either the barometer's floor or those with a small deficit.
        """
        floor_indices = {patch.floor_index for patch in self.patches}
        if self.altitude:
            floor_index = self.patches[0].floor_index if self.patches else self.altitude.floor_index
            deficits = _MAX_LOG_LIKELIHOOD_DEFICIT * (np.arange(len(deficits)) != floor_index)
        floor_indices |= {
            int(index)
            for index in np.argsort(deficits)[:MAX_PATCHES]
            if deficits[index] < _MAX_LOG_LIKELIHOOD_DEFICIT
        }
        gain = 1 + _INITIAL_SCAN_GAIN * math.exp(-self.scan_count / _GAIN_DECAY_SCANS)
        weight = _RADIO_WEIGHT * gain
        if self.heading:
            # During a hold, the filter runs only to detect a movement without steps.
            is_standing = self.stationary_s > MIN_TRANSITION_S and not self.standstill.held_patches
            is_repeat = self.scan_count and is_standing
            weight *= _COMPASS_RADIO_FACTOR * (_STANDING_RADIO_FACTOR if is_repeat else 1)
        log_likelihoods = {}
        for index in sorted(floor_indices):
            scores = self.measurement_models[index].score_scan(scan.vector, similarities[index])
            log_likelihoods[index] = weight * scores - float(deficits[index])
        return log_likelihoods

    def _find_patch_centre(
        self, log_likelihoods: dict[int, np.ndarray], patches: list[Patch]
    ) -> tuple[int, np.ndarray] | None:
        """Return a new patch's floor index and centre, or None if `patches` cover every match."""
        candidate, best_score = None, -_MAX_LOG_LIKELIHOOD_DEFICIT
        for floor_index, scores in log_likelihoods.items():
            indices = np.flatnonzero(scores > best_score)
            xy = self.measurement_models[floor_index].radio_map.positions[indices]
            for patch in (patch for patch in patches if patch.floor_index == floor_index):
                is_outside = np.abs(xy - patch.centre).max(axis=1) > _COVERED_DISTANCE_M
                indices, xy = indices[is_outside], xy[is_outside]
            if len(indices):
                top_indices = np.argsort(-scores[indices], kind="stable")[:CENTRE_CANDIDATE_COUNT]
                top_xy, top_scores = xy[top_indices], scores[indices[top_indices]]
                medoid = top_xy[(cdist(top_xy, top_xy) @ np.exp(top_scores)).argmin()]
                candidate, best_score = (floor_index, medoid), top_scores[0]
        return candidate

    def _apply_floor_transition(self, patch: Patch) -> Patch:
        """Add to `patch` the probability of a transition from the most probable patch's floor."""
        best_patch = self.patches[0]
        if patch.floor_index == best_patch.floor_index:
            return patch
        level_difference = abs(self._get_level(patch) - self._get_level(best_patch))
        # A transition is slightly less probable for each further level that it crosses.
        log_probability = math.log(self.transition_probability) - (level_difference - 1)
        log_mass = best_patch.log_mass + log_probability
        if source_patch := self._transform_to_floor(patch.floor_index, best_patch):
            source_patch = replace(source_patch, log_mass=log_mass)
            return patch.merge_patch(source_patch, TRANSITION_VARIANCE_M2)
        # The offset between the two floor plans is unknown, so the arrival position is uniform.
        return patch.merge_patch(Patch.create_uniform(patch.floor_index, patch.centre, log_mass))

    def _transform_to_floor(self, floor_index: int, patch: Patch) -> Patch | None:
        """Return `patch` in the frame of floor `floor_index`, or None if the offset is unknown."""
        if patch.floor_index == floor_index:
            return patch
        target_floor = self.measurement_models[floor_index].floor
        offset = target_floor.compute_offset(self._get_model(patch).floor)
        if offset is None:
            return None
        return replace(patch, floor_index=floor_index, centre=patch.centre + offset)

    def _get_model(self, patch: Patch) -> MeasurementModel:
        return self.measurement_models[patch.floor_index]

    def _get_level(self, patch: Patch) -> int:
        return self._get_model(patch).floor.level


def _adapt_track_gain(track_gain: TrackGain, prior: Patch, posterior: Patch) -> TrackGain:
    """Return `track_gain` after the update from `prior` to `posterior`, if they are one patch."""
    if prior.centre is not posterior.centre:
        return track_gain
    (prior_mean, variance_m2), (posterior_mean, _) = prior.moments, posterior.moments
    return track_gain.add_correction(complex(*(posterior_mean - prior_mean)), variance_m2)


def _merge_and_prune_patches(patches: list[Patch]) -> tuple[Patch, ...]:
    """Normalise the masses, merge nearby patches on one floor, and keep the most probable."""
    total_log_mass = float(np.logaddexp.reduce([patch.log_mass for patch in patches]))
    top_patches: list[Patch] = []
    for patch in sorted(patches, key=lambda patch: -patch.log_mass):
        patch = replace(patch, log_mass=patch.log_mass - total_log_mass)
        for index, top_patch in enumerate(top_patches):
            distance_m = np.abs(top_patch.centre - patch.centre).max()
            if top_patch.floor_index == patch.floor_index and distance_m < _MERGE_DISTANCE_M:
                top_patches[index] = top_patch.merge_patch(patch)
                break
        else:
            if patch.log_mass > _MIN_LOG_MASS and len(top_patches) < MAX_PATCHES:
                top_patches.append(patch)
    return tuple(top_patches)
