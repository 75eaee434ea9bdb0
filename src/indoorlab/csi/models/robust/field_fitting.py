"""Fitting of one field per feature, weighted by leave-one-out localization performance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indoorlab.csi.data.dataset import subsample_evenly
from indoorlab.csi.models.robust.fields import Field, compute_softmax
from indoorlab.csi.models.robust.kriging import GaussianProcess, Prediction
from indoorlab.fingerprinting.inference.decoding import compute_distances, compute_spacing

MAX_CLUSTERS = 300  # A Gaussian process has cubic cost, and the grid resolves no more than this.
# The number of clusters held out in turn to weight the features, and of packets scored for each.
HELD_OUT_CLUSTER_COUNT, HELD_OUT_PACKET_COUNT = 64, 4
_CANDIDATE_WEIGHTS = (0.0, 0.06, 0.12, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
_MIN_CLUSTERS_FOR_AUXILIARY = 12  # With fewer, apparent gains arise by chance.
_AUXILIARY_BANDWIDTH = 0.4  # in units of the cluster spacing
_NOISE_KNOT_COUNT = 30  # the number of levels at which the noise is estimated
_NOISE_BANDWIDTH = 0.35  # relative to the standard deviation of the levels
_NOISE_PRIOR = 3  # pseudo-count for the prior that the noise is equal at every level
_EIGENVALUE_THRESHOLD_FACTOR = 1.3  # times the largest eigenvalue expected by chance
_MIN_UNIQUE_VARIANCE = 0.02  # minimum unshared fraction of a link's noise, even for a duplicate
_EPSILON = 1e-9


def fit_fields(
    features: dict[str, np.ndarray], points: np.ndarray, labels: np.ndarray, cells: np.ndarray
) -> dict[str, Field]:
    """Fit a field to each feature, by greedy forward selection on the energy score.

    Args:
        features: Arrays of shape (packets, dimensions), by name. The first must be the link levels.
            The others are auxiliary, and each is weighted given those before it.
        points: The reference points in metres, of shape (points, 2).
        labels: The index in `points` of each packet.
        cells: The grid cell positions in metres, of shape (cells, 2).

    Returns:
        The fields of the features that improve the score. With none, all cells are equally likely.
    """
    clusters = _PointClusters.from_points(points, labels, cells)
    fields, total_logits = {}, np.zeros((len(clusters.held_out_indices), len(cells)))
    for index, (name, values) in enumerate(features.items()):
        if index and len(clusters.positions) < _MIN_CLUSTERS_FOR_AUXILIARY:
            break
        field_model = _AuxiliaryModel(values, clusters) if index else _LevelModel(values, clusters)
        scores = np.array(
            [
                clusters.compute_energy_scores(total_logits + field_model.compute_logits(weight))
                for weight in _CANDIDATE_WEIGHTS
            ]
        )
        best_index = scores.mean(axis=1).argmin()
        gains = scores[0] - scores[best_index]
        # The gain of an auxiliary feature must exceed its standard error.
        if gains.mean() > (gains.std() / np.sqrt(len(gains)) if index else 0):
            fields[name] = field_model.build_field(_CANDIDATE_WEIGHTS[best_index])
            total_logits += field_model.compute_logits(_CANDIDATE_WEIGHTS[best_index])
    return fields


@dataclass(frozen=True)
class _PointClusters:
    """One cluster per reference point or, in a large survey, per square of several points."""

    cluster_indices: np.ndarray  # (packets,)
    true_positions: np.ndarray  # (packets, 2)
    cells: np.ndarray

    @classmethod
    def from_points(
        cls, points: np.ndarray, labels: np.ndarray, cells: np.ndarray
    ) -> _PointClusters:
        cluster_indices, square_size_m = np.arange(len(points)), compute_spacing(points)
        while cluster_indices.max() >= MAX_CLUSTERS:
            square_size_m *= 1.1
            cluster_indices = np.unique(points // square_size_m, axis=0, return_inverse=True)[1]
        return cls(cluster_indices[labels], points[labels], cells)

    def compute_means(self, values: np.ndarray) -> np.ndarray:
        """Average `values` (packets, features) by cluster, into (clusters, features)."""
        sums = np.stack([np.bincount(self.cluster_indices, column) for column in values.T], axis=1)
        return sums / np.bincount(self.cluster_indices)[:, None]

    @cached_property
    def positions(self) -> np.ndarray:
        return self.compute_means(self.true_positions)

    @cached_property
    def held_out_rows(self) -> dict[int, np.ndarray]:
        """A sample of packet indices for each cluster that is held out in turn."""
        held_out_clusters = subsample_evenly(np.arange(len(self.positions)), HELD_OUT_CLUSTER_COUNT)
        return {
            cluster_index: subsample_evenly(
                np.flatnonzero(self.cluster_indices == cluster_index), HELD_OUT_PACKET_COUNT
            )
            for cluster_index in held_out_clusters
        }

    @cached_property
    def held_out_indices(self) -> np.ndarray:
        return np.concatenate(list(self.held_out_rows.values()))

    @cached_property
    def _distances(self) -> tuple[np.ndarray, np.ndarray]:
        errors = compute_distances(self.true_positions[self.held_out_indices], self.cells)
        return errors, compute_distances(self.cells, self.cells).astype(np.float32)

    def compute_energy_scores(self, logits: np.ndarray) -> np.ndarray:
        """Return each held-out cluster's mean energy score in metres, for `logits` over cells.

        The energy score is a proper scoring rule, so it also penalises overconfidence.
        """
        (errors, cell_distances), belief = self._distances, compute_softmax(logits)
        scores = (belief * (errors - belief @ cell_distances / 2)).sum(axis=1)
        packet_clusters = self.cluster_indices[self.held_out_indices]
        _, group_indices = np.unique(packet_clusters, return_inverse=True)
        return np.bincount(group_indices, scores) / np.bincount(group_indices)


class _LevelModel:
    """A Gaussian process on the clusters' mean levels, with a likelihood tempered by a weight."""

    def __init__(self, values: np.ndarray, clusters: _PointClusters) -> None:
        means = clusters.compute_means(values)
        self.process = GaussianProcess(clusters.positions, means, clusters.cells)
        margins = np.outer([-1, 1], values.std(axis=0))
        self.limits = np.array([values.min(axis=0), values.max(axis=0)]) + margins
        squared_deviations = (values - means[clusters.cluster_indices]) ** 2
        self.within_variance = clusters.compute_means(squared_deviations).mean(axis=0) + _EPSILON

        # Weak signals are noisier than strong ones, so kernel regression fits the noise by level.
        leave_one_out = self.process.leave_one_out
        expected_levels = leave_one_out.mean.ravel()
        squared_z_scores = (means - leave_one_out.mean) ** 2 / leave_one_out.variance
        self.noise_knots = np.linspace(
            expected_levels.min(), expected_levels.max(), _NOISE_KNOT_COUNT
        )
        bandwidth = _NOISE_BANDWIDTH * expected_levels.std() + _EPSILON
        scaled_distances = (self.noise_knots[:, None] - expected_levels) / bandwidth
        kernel_weights = np.exp(-(scaled_distances**2) / 2)
        weighted_sums = kernel_weights @ squared_z_scores.ravel() + _NOISE_PRIOR
        self.noise_scales = weighted_sums / (kernel_weights.sum(axis=1) + _NOISE_PRIOR)

        residuals = values - leave_one_out.mean[clusters.cluster_indices]
        residuals /= self._compute_std(leave_one_out)[clusters.cluster_indices]
        self.noise_factors, self.unique_variance = _fit_noise_factors(
            residuals, clusters.cluster_indices
        )
        log_likelihoods = []
        for cluster_index, rows in clusters.held_out_rows.items():
            field = self._build_field(self.process.predict_without_point(cluster_index), 1.0)
            log_likelihoods.append(field.compute_log_likelihood(values[rows]))
        self.log_likelihood = np.vstack(log_likelihoods)

    def compute_logits(self, weight: float) -> np.ndarray:
        """Return leave-one-cluster-out logits, of shape (held-out packets, cells)."""
        return weight * self.log_likelihood

    def build_field(self, weight: float) -> Field:
        return self._build_field(self.process.posterior, weight)

    def _build_field(self, prediction: Prediction, weight: float) -> Field:
        std = self._compute_std(prediction) * np.sqrt(self.unique_variance)
        return Field(prediction.mean, std, self.noise_factors, self.limits, np.array([weight]))

    def _compute_std(self, prediction: Prediction) -> np.ndarray:
        noise_scale = np.interp(prediction.mean, self.noise_knots, self.noise_scales)
        return np.sqrt(prediction.variance * noise_scale + self.within_variance)


class _AuxiliaryModel:
    """A model of a weak feature as a mixture of the nearest clusters' means, scaled by a weight.

    The mixture weights have the same norm in every cell. A Gaussian process would revert to the
    mean far from the training points, exactly where the held-out points lie, so even a feature of
    pure noise would appear to help.
    """

    def __init__(self, values: np.ndarray, clusters: _PointClusters) -> None:
        self.means = clusters.compute_means(values)
        self.global_mean = self.means.mean(axis=0)
        self.std = np.sqrt(
            clusters.compute_means((values - self.global_mean) ** 2).mean(axis=0) + _EPSILON
        )
        bandwidth_m = _AUXILIARY_BANDWIDTH * compute_spacing(clusters.positions)
        # (cells, clusters)
        self.scaled_distances = compute_distances(clusters.cells, clusters.positions) / bandwidth_m

        dot_products, squared_norms = [], []
        for cluster_index, rows in clusters.held_out_rows.items():
            train_mask = np.arange(len(self.means)) != cluster_index
            template = self._compute_template(train_mask)
            dot_products.append(
                (values[rows] - self.means[train_mask].mean(axis=0)) / self.std @ template.T
            )
            squared_norms.append(np.tile(np.vecdot(template, template), (len(rows), 1)))
        self.dot_products, self.squared_norms = np.vstack(dot_products), np.vstack(squared_norms)

    def _compute_template(self, cluster_mask: np.ndarray | slice) -> np.ndarray:
        """Return expected z-scores (cells, features), from only the clusters in `cluster_mask`."""
        mixture_weights = compute_softmax(-self.scaled_distances[:, cluster_mask])
        # Centring the weights also subtracts the mean of the clusters.
        mixture_weights -= mixture_weights.mean(axis=1, keepdims=True)
        mixture_weights /= np.linalg.norm(mixture_weights, axis=1, keepdims=True) + _EPSILON
        return mixture_weights @ ((self.means[cluster_mask] - self.global_mean) / self.std)

    def compute_logits(self, weight: float) -> np.ndarray:
        """Return leave-one-cluster-out logits, of shape (held-out packets, cells)."""
        return weight * self.dot_products - weight**2 * self.squared_norms / 2

    def build_field(self, weight: float) -> Field:
        mean = self.global_mean + weight * self.std * self._compute_template(slice(None))
        empty_factors = np.empty((0, len(self.global_mean)))
        infinite_limits = np.array([-np.inf, np.inf])
        return Field(mean, self.std[None], empty_factors, infinite_limits, np.ones(1))


def _fit_noise_factors(
    residuals: np.ndarray, cluster_indices: np.ndarray
) -> tuple[np.ndarray, float]:
    """Fit a factor model to the correlation of `residuals` (packets, links).

    Antennas of one array share their shadowing, and distant transmitters do not. The factors, and
    not the sheet, therefore determine which links count as independent evidence.

    Returns:
        The factors, of shape (factors, links), and the fraction of variance that is unique.
    """
    counts = np.bincount(cluster_indices)
    # Give every cluster the same total weight.
    weighted_residuals = residuals / np.sqrt(counts[cluster_indices, None])
    weighted_residuals /= np.linalg.norm(weighted_residuals, axis=0) + _EPSILON
    eigenvalues, eigenvectors = np.linalg.eigh(weighted_residuals.T @ weighted_residuals)
    marchenko_pastur_edge = (1 + np.sqrt(len(eigenvalues) / len(counts))) ** 2
    significant_mask = eigenvalues > _EIGENVALUE_THRESHOLD_FACTOR * marchenko_pastur_edge
    unique_variance = (
        max(float(eigenvalues[~significant_mask].mean()), _MIN_UNIQUE_VARIANCE)
        if significant_mask.any()
        else 1.0
    )
    factor_scales = np.sqrt(1 - unique_variance / eigenvalues[significant_mask])
    return (eigenvectors[:, significant_mask] * factor_scales).T, unique_variance
