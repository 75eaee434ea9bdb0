"""Limits that change a result only on inputs larger than the probes' surveys.

Their values are signed directly, under literal keys, so renaming a constant changes no signature.
Chunk sizes that only bound memory do not belong here.
"""

from indoorlab.csi.data import correlation, dataset
from indoorlab.csi.models.baselines import boosted_trees
from indoorlab.csi.models.robust import field_features, field_fitting, fields, invariants, model
from indoorlab.csi.models.robust.walking import label_alignment
from indoorlab.csi.models.robust.walking import model as walking_model
from indoorlab.csi.steps import trainer
from indoorlab.fingerprinting.model_selection import rolling_origin


def get_model_limits(model_name: str) -> dict[str, int]:
    """Return the limits of the built-in model `model_name`. Most models have none."""
    invariant_limits = {
        "max link lag": invariants.MAX_LINK_LAG,
        "max subcarriers": invariants.MAX_SUBCARRIERS,
    }
    limits_by_model = {
        "forest": {"features per tree": boosted_trees.FEATURES_PER_TREE},
        "knn-invariant": invariant_limits,
        "mhsa-invariant": invariant_limits,
        "robust": {
            **invariant_limits,
            "max exemplars": model.MAX_EXEMPLARS,
            "max calibration packets": model.MAX_CALIBRATION_PACKETS,
            "field packets": model.FIELD_PACKET_COUNT,
            "max clusters": field_fitting.MAX_CLUSTERS,
            "held-out clusters": field_fitting.HELD_OUT_CLUSTER_COUNT,
            "held-out packets per cluster": field_fitting.HELD_OUT_PACKET_COUNT,
            "max cells": fields.MAX_CELLS,
            "max cells per axis": fields.MAX_CELLS_PER_AXIS,
            "max DCT terms": field_features.MAX_DCT_TERMS,
            "max DCT terms per link": field_features.MAX_DCT_TERMS_PER_LINK,
            "max walking cells": walking_model.MAX_CELLS,
            "max walking validation packets": walking_model.MAX_VALIDATION_PACKETS,
            "max blend packets": walking_model.MAX_BLEND_PACKETS,
            "max alignment references": label_alignment.MAX_REFERENCES,
            "max alignment queries": label_alignment.MAX_QUERIES,
        },
    }
    return limits_by_model.get(model_name, {})


def get_split_limits() -> dict[str, int]:
    """Return the limits of the splits, the subcarrier correlations and the retry after a stall."""
    return {
        "max grouped points": dataset.MAX_GROUPED_POINTS,
        "max validation sessions": rolling_origin.MAX_VALIDATION_SESSIONS,
        "max correlated subcarriers": correlation.MAX_SUBCARRIERS,
        "stalled loss percent": round(100 * trainer.STALLED_LOSS_FRACTION),
        "stalled walk loss percent": round(100 * trainer.STALLED_WALK_LOSS_FRACTION),
    }
