"""The method variants for the ablations of `robust` and for the survey-size experiment."""

from indoorlab.csi.method import Method

ROBUST = Method("robust")
# For each model, variants trained on 10% and 30% of each point's captures, or of its packets where
# it has only one capture.
SUBSAMPLED_SURVEY_METHODS = {
    model: [Method(model, f"survey-{percent}", survey_percent=percent) for percent in (10, 30)]
    for model in ("knn", "mhsa-ec", "robust")
}

# Other models on the features of `robust`. These include phase, unlike the baselines' features.
ROBUST_FEATURE_METHODS = [Method("knn-invariant"), Method("mhsa-invariant")]
ABLATIONS = [
    Method("robust", f"without-{component}", {"without": component})
    for component in ("phase", "link-products", "field", "networks")
]
