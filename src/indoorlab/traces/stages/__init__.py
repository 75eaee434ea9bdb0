"""The implementations of the stages that `solution.STAGES` names."""

from functools import partial

from indoorlab.traces.stages.base import StageFactory
from indoorlab.traces.stages.device import DeviceRefiner
from indoorlab.traces.stages.ensemble import EnsemblePositioner
from indoorlab.traces.stages.floor_plan import FloorPlanRefiner
from indoorlab.traces.stages.joint_search import LatticeSearchRefiner, WaypointSearchRefiner
from indoorlab.traces.stages.kalman_smoother import KalmanRefiner
from indoorlab.traces.stages.live import LivePositioner
from indoorlab.traces.stages.map_peaks import RadioMapPositioner
from indoorlab.traces.stages.nearest_neighbours import (
    BeaconKnn,
    FloorEstimatingKnn,
    MagneticKnn,
    TunedKnn,
    UntunedKnn,
)
from indoorlab.traces.stages.neural import NeuralPositioner
from indoorlab.traces.stages.online_training import OnlineTrainingRefiner
from indoorlab.traces.stages.snap import LandmarkSnapRefiner
from indoorlab.traces.stages.trackers import (
    DeadReckoningTracker,
    LearnedTrackerStage,
    ScaledDeadReckoningTracker,
)
from indoorlab.traces.stages.trees import BoostedTreesPositioner

STAGE_FACTORIES: dict[str, StageFactory] = {
    "knn": TunedKnn,
    "knn-untuned": UntunedKnn,
    "knn-ble": BeaconKnn,
    "knn-magnetic": MagneticKnn,
    "knn-floor": FloorEstimatingKnn,
    "lightgbm": BoostedTreesPositioner,
    "mlp": partial(NeuralPositioner, is_recurrent=False),
    "lstm": partial(NeuralPositioner, is_recurrent=True),
    "ensemble": EnsemblePositioner,
    "radio-map": RadioMapPositioner,
    "live": LivePositioner,
    "pdr": DeadReckoningTracker,
    "pdr-scaled": ScaledDeadReckoningTracker,
    "learned": LearnedTrackerStage,
    "device": DeviceRefiner,
    "retrain": OnlineTrainingRefiner,
    "kalman": KalmanRefiner,
    "plan": FloorPlanRefiner,
    "snap": LandmarkSnapRefiner,
    "search": LatticeSearchRefiner,
    "waypoints": WaypointSearchRefiner,
}
