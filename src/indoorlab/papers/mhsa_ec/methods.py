"""The methods that the paper compares, and the variants needed to test its claims."""

from indoorlab.csi.method import Method

CNN, CONFI, MHSA, MHSA_EC = map(Method, ("cnn1d", "confi", "mhsa", "mhsa-ec"))
NETWORKS = tuple(method.name for method in (CNN, CONFI, MHSA, MHSA_EC))
# The simple baselines, followed by the networks of the paper.
COMPARED_METHOD_NAMES = ("centre", "knn", "wknn", "forest", *NETWORKS)
LAYER_COUNTS, FUSIONS = (1, 2, 3, 4), ("sum", "concat")

# MHSA-EC by (layer count, fusion). The paper's choice, (3, "sum"), is the default model.
GRID = {
    (layer_count, fusion): Method(
        "mhsa-ec", f"{layer_count}-{fusion}", {"layers": layer_count, "fusion": fusion}
    )
    for layer_count in LAYER_COUNTS
    for fusion in FUSIONS
} | {(3, "sum"): MHSA_EC}
# The grid cells that the paper reports in its Tables 2 and 3.
DEPTH_METHODS = [*(GRID[layer_count, "sum"] for layer_count in LAYER_COUNTS), GRID[3, "concat"]]

EC_STANDARDISED, EC_AFTER_MIN_MAX = (
    Method("mhsa-ec", variant, {"effective": variant})
    for variant in ("standardised", "after-min-max")
)

# MHSA-EC again under other seeds. Any difference between the two is training variance.
NULL_CONTROL = Method("mhsa-ec", "null-control", seed_offset=10_000)

# For each model, a variant with half the packets and one with half the epochs. If the full budget
# barely improves on their validation error, the training budget does not limit the comparison.
HALF_BUDGET_METHODS = {
    model: (
        Method(model, "half-packets", packet_percent=50),
        Method(model, "half-epochs", epoch_percent=50),
    )
    for model in (CNN.model, CONFI.model, MHSA_EC.model)
}

# About 17 M parameters on the paper's 12 links of 30 subcarriers, with its Table 1's settings.
_PUBLISHED_SETTINGS = {"batch_size": 16, "learning_rate": 0.0005, "heads": 5}
PAPER_SIZE_SETTINGS = dict.fromkeys(
    (MHSA.model, MHSA_EC.model), _PUBLISHED_SETTINGS | {"width": 360, "fusion_width": 840}
)
