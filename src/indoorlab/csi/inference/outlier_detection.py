"""Model-independent detection of captures that are out of the survey's distribution.

A fingerprint varies with position and day, so it is not tested directly. The statistics here depend
on the building and the equipment, and each is compared with its range over the survey.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.csi.data.dataset import GROUP_COUNT, subsample_evenly
from indoorlab.csi.data.packets import Packets, Survey


class Statistic(NamedTuple):
    """A test statistic of a capture. It is logarithmic, so `tolerance` is a log ratio."""

    name: str
    tolerance: float  # added to the survey's range, to allow for drift on later days
    is_two_sided: bool = True
    # True if the range over several walks needs no tolerance for a mean over many windows.
    is_covered_by_walks: bool = False


STATISTICS = (
    Statistic("signal level", 0.7),
    Statistic("roughness of amplitude along the band", 0.5),
    Statistic("roughness of phase along the band", 0.5),
    Statistic("shape of the spectrum", 0.08, is_two_sided=False, is_covered_by_walks=True),
    Statistic("balance between transmitters", 0.4, is_two_sided=False),
)
_TAIL_FRACTION = 0.01  # trimmed from each end of a statistic's distribution over the survey
_SMALL_SAMPLE_STD_FACTOR = 5  # extra tolerance in standard deviations, divided by the capture count
_SINGLE_PACKET_TOLERANCE = 0.2  # extra tolerance, divided by the packet count
WINDOW_PACKETS = 64  # the consecutive packets that are tested together along a walk
_MIN_COVERING_WALKS = 3
_MAX_CAPTURES, _PACKETS_PER_CAPTURE = 300, 16
_MAX_SUBCARRIERS = 64  # spectra are subsampled to at most this many
_RIDGE = 0.003  # times the mean variance, so that directions of zero variance do not dominate
_MIN_ROUGHNESS = 1e-3  # below the noise of any card
_MIN_IMBALANCE = 0.3  # 2.6 dB, which a person blocking the path can cause
_EPSILON = 1e-30


@dataclass(frozen=True)
class _CaptureSummary:
    """The features of one capture, computed over the transmitters that are present."""

    present_mask: np.ndarray  # (survey transmitters,)
    level: np.ndarray  # (present transmitters,): the median log RMS amplitude
    roughness: np.ndarray  # (2,): the log roughness of amplitude and of phase
    spectra: np.ndarray  # (packets, links, subcarriers), each link normalised to unit power

    @classmethod
    def from_packets(cls, packets: Packets, present_mask: np.ndarray) -> _CaptureSummary:
        packets = packets[subsample_evenly(np.arange(len(packets)), _PACKETS_PER_CAPTURE)]
        transmitter_shape = (len(packets), len(present_mask), -1, packets.csi.shape[2])
        csi = packets.csi.reshape(transmitter_shape)[:, present_mask].astype(complex)
        power = (np.abs(csi) ** 2).mean(axis=3, keepdims=True) + _EPSILON
        level = np.median(np.log(power.mean(axis=(2, 3))) / 2, axis=0)
        normalised_csi = (csi / np.sqrt(power)).reshape(len(csi), -1, csi.shape[3])
        spectra = np.abs(normalised_csi)

        amplitude_roughness = (np.diff(spectra) ** 2).mean(axis=(1, 2))
        # These all have the same angle if phase is linear in frequency.
        phase_increments = normalised_csi[..., 1:] * normalised_csi[..., :-1].conj()
        coherent_sum = np.abs(phase_increments.sum(axis=2)) + _EPSILON
        incoherent_sum = np.abs(phase_increments).sum(axis=2) + _EPSILON
        phase_coherence = coherent_sum / incoherent_sum
        phase_roughness = (1 - phase_coherence).clip(min=0).mean(axis=1)
        roughness = (
            np.median(np.sqrt([amplitude_roughness, phase_roughness]), axis=1) + _MIN_ROUGHNESS
        )
        step = -(-spectra.shape[2] // _MAX_SUBCARRIERS)
        return cls(present_mask, level, np.log(roughness), spectra[..., ::step].copy())


@dataclass(frozen=True)
class OutlierDetector:
    """The distribution of `STATISTICS` over a survey's captures."""

    levels: np.ndarray  # (captures, transmitters)
    mean_spectrum: np.ndarray  # (subcarriers,)
    whitening: np.ndarray  # (subcarriers, subcarriers)
    limits: np.ndarray  # (statistics, 2): low and high
    # (statistics,): how much narrower the limits are for a deviation that is sustained.
    sustained_offsets: np.ndarray = field(default_factory=lambda: np.zeros(len(STATISTICS)))

    def to_arrays(self) -> Arrays:
        """Return the fields under the keys of the saved-model format."""
        return {
            "levels": self.levels,
            "mean_shape": self.mean_spectrum,
            "whitening": self.whitening,
            "limits": self.limits,
            "sustained_offsets": self.sustained_offsets,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> OutlierDetector:
        """Invert `to_arrays`."""
        return cls(
            levels=arrays["levels"],
            mean_spectrum=arrays["mean_shape"],
            whitening=arrays["whitening"],
            limits=arrays["limits"],
            sustained_offsets=arrays.get("sustained_offsets", np.zeros(len(STATISTICS))),
        )

    @classmethod
    def from_survey(cls, survey: Survey) -> OutlierDetector:
        """Fit a detector to `survey`, with limits cross-validated over groups of points."""
        packets = survey.packets
        present_mask = np.ones(packets.layout.transmitter_count, bool)
        start_indices = np.unique(packets.capture_indices, return_index=True)[1]
        capture_spans = np.column_stack([start_indices, [*start_indices[1:], len(packets)]])
        if survey.cell_size_m:  # A walk is tested both as a whole and in windows.
            window_spans = [
                (window_start, min(window_start + WINDOW_PACKETS, stop))
                for start, stop in capture_spans
                for window_start in range(start, stop, WINDOW_PACKETS)
            ]
            capture_spans = np.vstack([capture_spans, window_spans])
        capture_spans = subsample_evenly(capture_spans, _MAX_CAPTURES)
        summaries = [
            _CaptureSummary.from_packets(packets[start:stop], present_mask)
            for start, stop in capture_spans
        ]
        capture_positions = survey.reference_positions[capture_spans[:, 0]]
        point_indices = np.unique(capture_positions, axis=0, return_inverse=True)[1]

        # Each capture is scored with its point held out, like a capture from a new position.
        statistics = []
        for group in np.unique(point_indices % GROUP_COUNT):
            held_out_mask = point_indices % GROUP_COUNT == group
            fold_detector = cls._from_summaries(
                [summaries[i] for i in np.flatnonzero(~held_out_mask)] or summaries
            )
            statistics += [
                fold_detector._compute_statistics(summaries[i])
                for i in np.flatnonzero(held_out_mask)
            ]
        has_walks = bool(survey.cell_size_m) and len(start_indices) >= _MIN_COVERING_WALKS
        offsets = [item.tolerance * item.is_covered_by_walks * has_walks for item in STATISTICS]
        return replace(
            cls._from_summaries(summaries),
            limits=_compute_limits(np.array(statistics)),
            sustained_offsets=np.array(offsets),
        )

    @classmethod
    def _from_summaries(cls, summaries: list[_CaptureSummary]) -> OutlierDetector:
        """Fit the levels and the spectrum's mean and whitening matrix. `limits` stays empty."""
        spectra = np.vstack(
            [summary.spectra.reshape(-1, summary.spectra.shape[2]) for summary in summaries]
        )
        covariance = np.cov(spectra.T, bias=True)
        ridge = _RIDGE * np.diag(covariance).mean() + _MIN_ROUGHNESS**2
        whitening = np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(len(covariance))))
        levels = np.array([summary.level for summary in summaries])
        return cls(levels, spectra.mean(axis=0), whitening.T, np.empty((0, 2)))

    def find_outlier_statistics(self, packets: Packets, present_mask: np.ndarray) -> list[str]:
        """Return the names of the statistics of one capture's `packets` that exceed the limits.

        `present_mask` (transmitters,) marks the transmitters that the capture has.
        """
        deviations, _ = self.compute_deviations(packets, present_mask)
        return list_statistic_names(deviations > 1)

    def compute_deviations(
        self, packets: Packets, present_mask: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the deviations of `STATISTICS` from the centre of their limits, (statistics,).

        Those of the first array are 1 at the limits, and those of the second at the limits for a
        sustained deviation. The arguments are those of `find_outlier_statistics`.
        """
        statistics = self._compute_statistics(_CaptureSummary.from_packets(packets, present_mask))
        # A mean over fewer transmitters or packets has a larger variance.
        midpoints, half_widths = self.limits.mean(axis=1), np.diff(self.limits)[:, 0] / 2
        packet_tolerance = _SINGLE_PACKET_TOLERANCE / len(packets)
        thresholds = half_widths / np.sqrt(present_mask.mean()) + packet_tolerance
        deviations = (statistics - midpoints) / thresholds
        two_sided_mask = [statistic.is_two_sided for statistic in STATISTICS]
        deviations = np.where(two_sided_mask, np.abs(deviations), deviations)
        return deviations, deviations + self.sustained_offsets / thresholds

    def _compute_statistics(self, summary: _CaptureSummary) -> np.ndarray:
        """Return the values of `STATISTICS` for `summary`, in that order."""
        # (survey captures, present transmitters)
        level_differences = summary.level - self.levels[:, summary.present_mask]
        imbalance = level_differences.std(axis=1).min() + _MIN_IMBALANCE
        whitened_spectra = (summary.spectra - self.mean_spectrum) @ self.whitening
        mahalanobis_distance = (
            np.median(np.sqrt((whitened_spectra**2).mean(axis=(1, 2)))) + _MIN_ROUGHNESS
        )
        return np.array(
            [
                level_differences.mean(),
                *summary.roughness,
                np.log(mahalanobis_distance),
                np.log(imbalance),
            ]
        )


def list_statistic_names(mask: np.ndarray) -> list[str]:
    """Return the names of the `STATISTICS` that `mask` marks."""
    return [STATISTICS[index].name for index in np.flatnonzero(mask)]


def _compute_limits(statistics: np.ndarray) -> np.ndarray:
    """Return the (statistics, 2) low and high limits of `statistics` (captures, statistics)."""
    capture_count, limits = len(statistics), []
    for statistic, values in zip(STATISTICS, statistics.T, strict=True):
        low, high = np.quantile(values, [_TAIL_FRACTION, 1 - _TAIL_FRACTION])
        # A small survey underestimates the range.
        sample_tolerance = _SMALL_SAMPLE_STD_FACTOR * values.std(ddof=1) / capture_count
        tolerance = statistic.tolerance + sample_tolerance
        limits.append((low - tolerance, high + tolerance))
    return np.array(limits)
