"""Estimates how much stronger or weaker a phone's readings are than the survey's."""

from dataclasses import replace

import numpy as np

from indoorlab.traces.radio.gaussian_process import Fingerprints
from indoorlab.traces.radio.scans import Readings

MAX_SCANS = 60
# A scan away from the surveyed paths is a weak copy of its best match, so only close matches count.
_MIN_COSINE, _MIN_MATCH_COUNT = 0.9, 10
_MIN_STRENGTH = 0.3  # weaker readings are censored by the receiver's sensitivity
# A smaller offset is within what position and time explain, so it is not corrected.
_DEAD_ZONE = 0.07


def estimate_gain(readings: Readings, survey: Fingerprints) -> float:
    """Return the offset of `readings` from their most similar scans in `survey`, as a strength."""
    vectors = readings.subsample(MAX_SCANS).to_vectors()
    cosines = survey.compute_cosines(vectors)
    is_matched = cosines.max(axis=1) > _MIN_COSINE
    if is_matched.sum() < _MIN_MATCH_COUNT:
        return 0.0
    vectors = vectors[is_matched]
    matches = survey.vectors[cosines[is_matched].argmax(axis=1)].toarray()
    mask = (np.minimum(vectors, matches) > 0) & (vectors + matches > 2 * _MIN_STRENGTH)
    return float(np.median((vectors - matches)[mask])) if mask.any() else 0.0


def remove_gain(readings: Readings, survey: Fingerprints) -> Readings:
    """Return `readings` as the phones of `survey` would have recorded them."""
    gain = estimate_gain(readings, survey)
    gain -= np.clip(gain, -_DEAD_ZONE, _DEAD_ZONE).item()
    return replace(readings, strength=np.maximum(readings.strength - gain, 0))
