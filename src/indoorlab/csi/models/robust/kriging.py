"""Kriging: Gaussian process interpolation of features between the reference points."""

from dataclasses import dataclass

import numpy as np

from indoorlab.fingerprinting.inference.decoding import compute_distances

_NOISE_VARIANCES = (0.01, 0.05, 0.3, 2.0)  # candidate nugget variances, relative to the kernel's
# A signal varies more slowly along a corridor than across it, so kernels may be anisotropic.
_ANISOTROPY_RATIO, _DIRECTION_COUNT = 2.0, 4
_MEAN_PRIOR_VARIANCE = 1e3  # a diffuse prior, so a held-out point does not affect even the mean
_EPSILON = 1e-12


@dataclass(frozen=True)
class Kernel:
    """An exponential kernel, the standard model of spatial correlation in shadowing."""

    metric: np.ndarray  # (2, 2); maps metres to fractions of the survey's extent
    noise_variance: float

    def compute_covariance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the noise-free covariance (n, m) between positions `a` (n, 2) and `b` (m, 2)."""
        return np.exp(-compute_distances(a @ self.metric, b @ self.metric))


def fit_kernel(points: np.ndarray, values: np.ndarray) -> Kernel:
    """Select the kernel of maximum likelihood by grid search.

    One kernel serves all columns of `values` (points, features), each of which has its own mean and
    variance. `points` has shape (points, 2), in metres.
    """
    centred_values = values - values.mean(axis=0)
    extent = compute_distances(points, points).max()
    candidates = []
    for metric in _build_candidate_metrics(points):
        scaled_metric = metric / extent
        eigenvalues, eigenvectors = np.linalg.eigh(
            Kernel(scaled_metric, 0.0).compute_covariance(points, points)
        )
        energy = (eigenvectors.T @ centred_values) ** 2  # (eigenvectors, features)
        for noise_variance in _NOISE_VARIANCES:
            variance = (energy / (eigenvalues + noise_variance)[:, None]).mean(axis=0) + _EPSILON
            cost = (
                len(points) * np.log(variance).mean() + np.log(eigenvalues + noise_variance).sum()
            )
            # The cost is rounded so that floating-point error cannot break a tie.
            candidates.append((round(cost, 6), Kernel(scaled_metric, noise_variance)))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _build_candidate_metrics(points: np.ndarray) -> list[np.ndarray]:
    """Return the isotropic metric, and metrics stretched at angles to the principal axis."""
    (xx, xy), (_, yy) = np.cov(points.T)
    angles = (
        np.arctan2(2 * xy, xx - yy) / 2 + np.pi * np.arange(_DIRECTION_COUNT) / _DIRECTION_COUNT
    )
    normals = np.column_stack([-np.sin(angles), np.cos(angles)])
    return [
        np.eye(2),
        *(np.eye(2) + (_ANISOTROPY_RATIO - 1) * np.outer(normal, normal) for normal in normals),
    ]


@dataclass(frozen=True)
class Prediction:
    """A predictive mean and variance, each of shape (positions, features)."""

    mean: np.ndarray
    variance: np.ndarray


class GaussianProcess:
    """A Gaussian process fitted to `values` (points, features) at `points` (points, 2).

    Attributes:
        posterior: The prediction at `query_positions`, from all points.
        leave_one_out: The prediction at each of `points`, from all the other points.
    """

    def __init__(self, points: np.ndarray, values: np.ndarray, query_positions: np.ndarray) -> None:
        kernel = fit_kernel(points, values)
        noise_covariance = kernel.noise_variance * np.eye(len(points))
        precision_matrix = np.linalg.inv(
            kernel.compute_covariance(points, points) + noise_covariance + _MEAN_PRIOR_VARIANCE
        )
        centred_values = values - values.mean(axis=0)
        alpha = precision_matrix @ centred_values
        self._feature_variance = (alpha * centred_values).mean(axis=0) + _EPSILON
        self._precision = np.diag(precision_matrix)[:, None]
        self._residuals = alpha / self._precision  # leave-one-out, (points, features)

        cross_covariance = kernel.compute_covariance(query_positions, points) + _MEAN_PRIOR_VARIANCE
        self._kriging_weights = cross_covariance @ precision_matrix  # (queries, points)
        explained_variance = (self._kriging_weights * cross_covariance).sum(axis=1, keepdims=True)
        posterior_variance = 1 + kernel.noise_variance + _MEAN_PRIOR_VARIANCE - explained_variance
        mean = values.mean(axis=0) + cross_covariance @ alpha
        self.posterior = Prediction(mean, posterior_variance * self._feature_variance)
        self.leave_one_out = Prediction(
            values - self._residuals, self._feature_variance / self._precision
        )

    def predict_without_point(self, point_index: int) -> Prediction:
        """Return the prediction at the query positions with the point `point_index` removed.

        The update has a closed form, so nothing is fitted again.
        """
        kriging_weights = self._kriging_weights[:, point_index, None]
        added_variance = kriging_weights**2 / self._precision[point_index] * self._feature_variance
        mean = self.posterior.mean - kriging_weights * self._residuals[point_index]
        return Prediction(mean, self.posterior.variance + added_variance)
