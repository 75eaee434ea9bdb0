"""The registry of RSSI models. Importing it imports no model, so start-up stays fast."""

from typing import TYPE_CHECKING

from indoorlab.fingerprinting.models.registry import ModelEntry, ModelRegistry

if TYPE_CHECKING:
    from indoorlab.rssi.model import Model

DEFAULT_MODEL = "fusion"
MODELS = {
    "1nn": ModelEntry("baselines.knn", "NearestNeighbour", is_deterministic=True, is_baseline=True),
    "wknn": ModelEntry(
        "baselines.knn", "WeightedNeighbours", is_deterministic=True, is_baseline=True
    ),
    "forest": ModelEntry(
        "baselines.boosted_trees", "BoostedTrees", is_deterministic=True, is_baseline=True
    ),
    "mlp": ModelEntry("baselines.mlp", "Mlp", is_baseline=True),
    DEFAULT_MODEL: ModelEntry("fusion.model", "Fusion"),
}
REGISTRY: ModelRegistry[Model] = ModelRegistry(__name__, MODELS, "indoorlab.rssi.plugins")
