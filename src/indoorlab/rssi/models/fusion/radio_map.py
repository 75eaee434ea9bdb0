"""A radio map, and the likelihood of a scan at each of its candidate locations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.rssi.models.levels import MAX_LEVEL_DB

_GAINS_DB = np.array([-12, -8, -4, 0, 4, 8, 12])
_GAIN_PENALTIES = (_GAINS_DB / 4) ** 2

LEVEL_BIN_DB, LEVEL_BINS, RATE_BINS = 1.5, 64, 8
STATE_LEVELS = np.arange(LEVEL_BINS).repeat(RATE_BINS) * LEVEL_BIN_DB  # the mean level of each
_WEAKNESS = ((40 - STATE_LEVELS) / 20).clip(0, 1)
# (profiles, states): the probability that a scan misses an access point that the survey would have
# detected. A scan may be like the survey's, shorter, or less sensitive.
_MISS_RATES = np.array(
    [
        np.full_like(_WEAKNESS, 0.1),
        np.full_like(_WEAKNESS, 0.5),
        0.1 + 0.5 * _WEAKNESS,
        0.2 + 0.65 * _WEAKNESS,
    ],
    np.float32,
)


@dataclass(frozen=True)
class RadioMap:
    """The state of each access point at each candidate, and the readings that each state gives.

    A state is a quantised pair: the mean level when detected, and the detection rate.
    """

    states: np.ndarray  # (access points, candidates) uint16
    log_likelihoods: np.ndarray  # (levels, states); level 0 is no detection
    weights: np.ndarray  # (access points,); low for the redundant and the unpredictable

    def to_arrays(self) -> Arrays:
        """Return the fields under the keys of the saved-model format."""
        return {
            "states": self.states,
            "log_likelihoods": self.log_likelihoods,
            "weights": self.weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> RadioMap:
        """Invert `to_arrays`."""
        return cls(arrays["states"], arrays["log_likelihoods"], arrays["weights"])

    @cached_property
    def _miss_scores(self) -> np.ndarray:
        """The log-likelihood of no detection, (profiles, states)."""
        return np.log(_MISS_RATES + (1 - _MISS_RATES) * np.exp(self.log_likelihoods[0]))

    @cached_property
    def _empty_scan_scores(self) -> np.ndarray:
        """The log-likelihood of detecting nothing, (profiles, candidates)."""
        return np.array([self.weights @ scores[self.states] for scores in self._miss_scores])

    @cached_property
    def _reading_scores(self) -> np.ndarray:
        """What a reading adds to the empty scan's score, (levels * states, gains + profiles).

        It is the sum of one gain's column and one profile's, so each is maximised on its own.
        """
        levels = np.clip(np.arange(MAX_LEVEL_DB + 1)[:, None] + _GAINS_DB, 1, MAX_LEVEL_DB)
        profile_scores = np.log1p(-_MISS_RATES) - self._miss_scores
        scores = np.hstack(
            [self.log_likelihoods[levels], np.tile(profile_scores, (len(levels), 1, 1))]
        )
        return scores.transpose(0, 2, 1).reshape(-1, scores.shape[1])

    def score_candidates(self, levels: np.ndarray, candidate_indices: np.ndarray) -> np.ndarray:
        """Return the log-likelihood of one scan's `levels` at each of `candidate_indices`.

        It is maximised over the phone's gain and its profile of misses. Readings are not
        independent, so it is divided by the square root of their count.
        """
        detected_indices = np.flatnonzero(levels)
        if not len(detected_indices):
            return np.zeros(len(candidate_indices))
        states = self.states[detected_indices].take(candidate_indices, axis=1)
        rows = np.rint(levels[detected_indices]).astype(int) * self.log_likelihoods.shape[1]
        reading_scores = self._reading_scores.take(rows[:, None] + states, axis=0)
        scores = self.weights[detected_indices] @ reading_scores.reshape(len(detected_indices), -1)
        scores = scores.reshape(len(candidate_indices), -1).T
        gain_scores = scores[: len(_GAINS_DB)] - _GAIN_PENALTIES[:, None]
        profile_scores = scores[len(_GAINS_DB) :] + self._empty_scan_scores[:, candidate_indices]
        total_scores = gain_scores.max(axis=0) + profile_scores.max(axis=0)
        return total_scores / np.sqrt(len(detected_indices))
