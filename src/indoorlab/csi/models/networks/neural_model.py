"""The base class of the neural classifiers."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from indoorlab.core import training
from indoorlab.core.errors import InputError
from indoorlab.core.serialization import Arrays, add_prefix, extract_prefixed
from indoorlab.csi.data.packets import Packets, Survey
from indoorlab.csi.models.amplitude_features import scale_min_max
from indoorlab.csi.models.base import Classifier, History, Settings, TrainingRun
from indoorlab.fingerprinting.inference.decoding import CandidatePositions

PAPER_SPACE: dict[str, list[Any]] = {
    "batch_size": [16, 32, 64, 128],
    "learning_rate": [0.0005, 0.00075, 0.001, 0.0025],
}
TRAINING_DEFAULTS: Settings = {
    "batch_size": 16,
    "learning_rate": 0.0005,
    "epochs": 20,
    "patience": 5,
}


class NeuralModel(Classifier):
    """A network with Glorot initialisation, trained by cross-entropy over the reference points."""

    defaults: ClassVar[Settings] = TRAINING_DEFAULTS
    space = PAPER_SPACE
    inference_batch_size = 64  # small enough for the activations to fit in the CPU cache

    @abstractmethod
    def build_network(self) -> nn.Module:
        """Return a module that maps the tensors of `compute_features` to one logit per point."""

    def initialise_network(self) -> nn.Module:
        """Build the network with its initial weights for training."""
        return training.init_glorot(self.build_network())

    def compute_features(self, packets: Packets) -> list[Tensor]:
        """Return the network's input tensors, each with one row per packet."""
        return [torch.from_numpy(scale_min_max(np.abs(packets.csi)))]

    def fit_preprocessing(self, train: Survey) -> None:
        """Store in `arrays` any statistics of `train` that `compute_features` needs."""

    def compute_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Return the mean loss of `logits` (batch, points) for the point indices `labels`."""
        return nn.functional.cross_entropy(logits, labels)

    @cached_property
    def network(self) -> nn.Module:
        return self.build_network().eval()

    def fit(self, train: Survey, validation: Survey, run: TrainingRun) -> History:
        if run.device != "cpu" and not torch.cuda.is_available():
            raise InputError(
                f"device {run.device} was requested, but CUDA is not available to torch"
            )
        self.fit_preprocessing(train)
        torch.manual_seed(run.seed)
        self.network = self.initialise_network().to(run.device)
        inputs = self.compute_features(train.packets)
        labels = torch.from_numpy(self.compute_labels(train))
        validation_inputs = (
            self.compute_features(validation.packets) if len(validation.packets) else []
        )

        candidates = CandidatePositions(self.points)

        def compute_validation_error() -> float:
            belief = self.predict_logits(validation_inputs).softmax(dim=-1).numpy()
            predictions = np.array(
                [candidates.decode_belief(belief, decoder) for decoder in self.decoders]
            )
            errors = np.linalg.norm(predictions - validation.positions, axis=2)
            return float(errors.mean(axis=1).min())  # the best decoder's mean error

        history = training.train_network(
            self.network,
            lambda: [*inputs, labels],
            lambda *batch: self.compute_loss(self.network(*batch[:-1]), batch[-1]),
            training.Schedule.from_settings(self.settings, run.seed, run.last_epoch),
            compute_validation_error if validation_inputs else None,
            run.checkpoint,
            run.pruner.should_prune if run.pruner else None,
        )
        self.network.cpu()
        return history

    def predict_logits(self, features: list[Tensor]) -> Tensor:
        """Run the network on `features` in batches, and return logits (packets, points)."""
        return training.run_inference(self.network, features, self.inference_batch_size)

    def predict_raw(self, packets: Packets) -> np.ndarray:
        return self.predict_logits(self.compute_features(packets)).softmax(dim=-1).numpy()

    def get_state(self) -> Arrays:
        weights = training.get_weights(self.network)
        return add_prefix("fitted", self.arrays) | add_prefix("weights", weights)

    def load_state(self, state: Arrays) -> None:
        self.arrays = extract_prefixed("fitted", state)
        training.load_weights(self.network, extract_prefixed("weights", state))

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())
