"""Gradient-boosted trees (LightGBM) that predict positions from one floor's scans."""

from dataclasses import asdict, dataclass
from typing import Any

import lightgbm
import numpy as np
from scipy import sparse

from indoorlab.traces.positioning.scan_table import ScanEncoder, ScanTable

SEARCH_SPACE: dict[str, list[Any]] = {
    "components": [16, 24, 32, 48],
    "num_leaves": [12, 24, 48],
    "min_data_in_leaf": [2, 5, 12],
    "feature_fraction": [0.25, 0.5, 1.0],
    "learning_rate": [0.05, 0.1],
}
_FIXED_PARAMS = {
    "objective": "l2",
    "max_bin": 63,
    "extra_trees": True,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class Settings:
    """Hyperparameters. All except `components` are passed to LightGBM."""

    components: int = 32  # principal components in a scan's encoding
    num_leaves: int = 24
    min_data_in_leaf: int = 5
    feature_fraction: float = 0.5
    learning_rate: float = 0.1


class BoostedTreesRegressor:
    """One model per coordinate, which predicts the residual of the encoder's coarse position."""

    def __init__(self, scans: ScanTable, settings: Settings, tree_count: int, seed: int) -> None:
        """Fit the encoder and `tree_count` trees per coordinate to `scans`."""
        params: dict[str, Any] = _FIXED_PARAMS | asdict(settings) | {"seed": seed}
        self.encoder = ScanEncoder(scans, params.pop("components"))
        features = self.encoder(scans.vectors)
        residuals = scans.positions - self._get_coarse_positions(features)
        self.models = [
            lightgbm.train(params, lightgbm.Dataset(features, axis_residuals), tree_count)
            for axis_residuals in residuals.T
        ]

    def _get_coarse_positions(self, features: np.ndarray) -> np.ndarray:
        return self.encoder.mean_position + features[:, :2]

    def predict(self, vectors: sparse.csr_array | np.ndarray) -> np.ndarray:
        """Return the positions (scans, 2) of `vectors` (scans, transmitters), in metres."""
        features = self.encoder(vectors)
        corrections = [np.asarray(model.predict(features, num_threads=1)) for model in self.models]
        return self._get_coarse_positions(features) + np.column_stack(corrections)
