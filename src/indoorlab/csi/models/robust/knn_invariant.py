"""An ablation that runs kNN on the features of `robust`, to separate them from its networks."""

from typing import Any, ClassVar

import numpy as np

from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.base import History, Settings, TrainingRun
from indoorlab.csi.models.baselines.knn import NearestNeighbours
from indoorlab.csi.models.robust import invariants


class InvariantKnn(NearestNeighbours):
    defaults: ClassVar[Settings] = {"neighbours": 7, "views": "all", "scaling": "unit"}
    space: ClassVar[dict[str, list[Any]]] = {
        "neighbours": [1, 3, 7, 15],
        "views": ["all", "first"],
        "scaling": ["unit", "none"],
    }

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        views = invariants.compute_views(train.packets.csi, self.layout)
        self.arrays = invariants.compute_scales(views)
        return super().fit(train, validation, run)

    def _compute_vectors(self, packets: Packets) -> np.ndarray:
        raw_views = invariants.compute_views(packets.csi, self.layout)
        views = invariants.standardise_views(raw_views, self.arrays)
        vectors = np.hstack(views) if self.settings["views"] == "all" else views[0]
        return invariants.normalise_rows(vectors) if self.settings["scaling"] == "unit" else vectors
