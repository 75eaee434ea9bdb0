"""The methods of the RSSI study. Importing this imports no model, so planning stays fast."""

from indoorlab.rssi.models import MODELS

DEVICE_METHOD = "wknn+device"  # weighted kNN, after each test phone's gain is removed
ENSEMBLE_METHOD = "ensemble"
ENSEMBLE_MEMBERS = ("wknn", "forest", "mlp")
# The model of each method that has a job. The ensemble is computed from its members' predictions.
MODELS_BY_METHOD = {name: name for name in MODELS} | {DEVICE_METHOD: "wknn"}
