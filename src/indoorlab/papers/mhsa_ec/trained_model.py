"""A trained MHSA-EC model of a run, from which the notebook draws the paper's diagrams."""

from pathlib import Path
from typing import cast

import numpy as np
import torch

from indoorlab.core.errors import InputError
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.models.networks.mhsa import MhsaEc, MhsaNetwork, SelfAttention
from indoorlab.papers.run import CsiRun, Training


class TrainedModel:
    """The last model of `training` on `csi_run`. Raises `InputError` if it cannot be loaded."""

    def __init__(self, csi_run: CsiRun, training: Training) -> None:
        self.csi_run, model_path = csi_run, Path(training.runs[-1].file)
        try:
            self.model = cast(MhsaEc, Locator.load(model_path).model)
        except InputError as error:
            directory = model_path.parents[1]
            hint = f"delete {directory}/ and {directory}.predictions to retrain it"
            raise InputError(*error.args, hint) from error

    @property
    def network(self) -> MhsaNetwork:
        return cast(MhsaNetwork, self.model.network)

    def compute_attention(self) -> np.ndarray:
        """Return the first subcarrier attention layer's weights for the first test packet.

        The shape is (heads, queries, keys). Weights are multiples of the uniform weight, because
        they lie close to it, and are at least 1e-3, for a logarithmic colour scale.
        """
        dataset = self.csi_run.dataset()
        # Folds take their test packets from the validation part.
        packets = dataset.test if len(dataset.test) else dataset.validation.packets
        amplitude = self.model.compute_features(packets[:1])[0]
        branch, token_count = self.network.carriers, amplitude.shape[2]
        with torch.inference_mode():
            layer = cast(SelfAttention, branch.layers[0])
            weights, _ = layer.compute_attention(branch.embed_tokens(amplitude.mT), token_count)
        return np.maximum(weights.numpy() * token_count, 1e-3)
