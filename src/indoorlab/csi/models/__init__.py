"""The registry of CSI models. Importing it imports no model, so start-up stays fast."""

from typing import TYPE_CHECKING

from indoorlab.fingerprinting.models.registry import ModelEntry, ModelRegistry

if TYPE_CHECKING:
    from indoorlab.csi.models.base import Model

MODELS = {
    "centre": ModelEntry("baselines.centroid", "Centroid", is_deterministic=True),
    "knn": ModelEntry(
        "baselines.knn", "NearestNeighbours", is_deterministic=True, is_baseline=True
    ),
    "wknn": ModelEntry(
        "baselines.weighted_knn", "WeightedNeighbours", is_deterministic=True, is_baseline=True
    ),
    "forest": ModelEntry(
        "baselines.boosted_trees", "BoostedTrees", is_deterministic=True, is_baseline=True
    ),
    "cnn1d": ModelEntry("networks.cnn1d", "Cnn1d"),
    "confi": ModelEntry("networks.confi", "ConFi"),
    "mhsa": ModelEntry("networks.mhsa", "Mhsa"),
    "mhsa-ec": ModelEntry("networks.mhsa", "MhsaEc"),
    "robust": ModelEntry("robust.model", "Robust"),
    "knn-invariant": ModelEntry(
        "robust.knn_invariant", "InvariantKnn", is_deterministic=True, is_ablation=True
    ),
    "mhsa-invariant": ModelEntry("robust.mhsa_invariant", "InvariantMhsa", is_ablation=True),
}
REGISTRY: ModelRegistry[Model] = ModelRegistry(__name__, MODELS, f"{__name__}.plugins.loader")
MAIN_MODELS = REGISTRY.main_names
BASELINES = REGISTRY.baseline_names
is_deterministic = REGISTRY.is_deterministic
get_module_name = REGISTRY.get_module_name
load_model_class = REGISTRY.load_model_class
