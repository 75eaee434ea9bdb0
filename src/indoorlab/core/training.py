"""The training loop of every network: AdamW, cosine decay, early stopping and checkpoints."""

import math
import time
import warnings
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from indoorlab.core import serialization
from indoorlab.core.cpu_tuning import flush_subnormals, retain_freed_memory
from indoorlab.core.errors import InputError
from indoorlab.core.progress import ProgressReporter, track_progress

CHECKPOINT_INTERVAL_S = 30.0
_LARGE_PARAMETER_SIZE = 2**16  # elements, from which a gradient is too costly to copy
_WARMUP_FRACTION = 0.05

History = list[dict[str, float]]


@dataclass(frozen=True)
class Schedule:
    """The hyperparameters of a training run."""

    epochs: int
    batch_size: int
    learning_rate: float
    patience: int = 10**9
    weight_decay: float = 0.0
    seed: int = 0
    last_epoch: int | None = None  # stops at this epoch, while the decay still spans `epochs`

    @classmethod
    def from_settings(
        cls, settings: Mapping[str, Any], seed: int, last_epoch: int | None = None
    ) -> Schedule:
        """Build a schedule from the entries of `settings` that name its fields."""
        names = {field.name for field in fields(cls)} & settings.keys()
        return cls(**{name: settings[name] for name in names}, seed=seed, last_epoch=last_epoch)

    def compute_learning_rate(self, progress_fraction: float) -> float:
        """Return the rate at `progress_fraction` (0 to 1), with linear warm-up and cosine decay."""
        warmup_factor = min(1.0, progress_fraction / _WARMUP_FRACTION)
        return self.learning_rate * warmup_factor * (1 + math.cos(math.pi * progress_fraction)) / 2


class FlatAdam:
    """AdamW over one flat buffer of parameters, with a single fused kernel call per step.

    The gradients of small parameters are concatenated, and those of large ones are used in place.
    torch's optimiser classes are avoided because they import its compiler, which adds over a second
    to every job. As in torch, a complex weight is treated as two real ones.
    """

    def __init__(self, network: nn.Module) -> None:
        trainable_parameters = [
            parameter for parameter in network.parameters() if parameter.requires_grad
        ]
        self.parameters = sorted(trainable_parameters, key=_is_large_parameter)
        self._small_count = sum(
            not _is_large_parameter(parameter) for parameter in trainable_parameters
        )
        real_views = [_view_as_real(parameter.detach()) for parameter in self.parameters]
        self.values = torch.cat([values.reshape(-1) for values in real_views])
        # Complex or lower-precision parameters cannot be views of the buffer, so are copied.
        self._copy_pairs = []
        sizes = [values.numel() for values in real_views]
        for parameter, real_view, flat_slice in zip(
            self.parameters, real_views, self.values.split(sizes), strict=True
        ):
            if parameter.dtype == self.values.dtype:
                parameter.data = flat_slice.view_as(real_view)
            else:
                self._copy_pairs.append((real_view, flat_slice.view_as(real_view)))
        group_sizes = [sum(sizes[: self._small_count]), *sizes[self._small_count :]]
        self._small_grads = self.values.new_zeros(group_sizes[0])
        self.state = {name: torch.zeros_like(self.values) for name in ("mean", "square")}
        self.state["steps"] = self.values.new_zeros(len(group_sizes), dtype=torch.float32)
        self._groups = [
            list(buffer.split(group_sizes))
            for buffer in (self.values, self.state["mean"], self.state["square"])
        ]
        self._step_counts = list(self.state["steps"].unbind())

    def step(self, loss: Tensor, learning_rate: float, weight_decay: float) -> None:
        """Backpropagate the scalar `loss`, and update the parameters in place."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        flat_grads = [_view_as_real(gradient).ravel() for gradient in gradients]
        if self._small_count:
            torch.cat(flat_grads[: self._small_count], out=self._small_grads)
        large_grads = [
            gradient.to(self.values.dtype) for gradient in flat_grads[self._small_count :]
        ]
        for real_view, flat_slice in self._copy_pairs:
            flat_slice.copy_(real_view)
        params, exp_avgs, exp_avg_sqs = self._groups
        adam(
            params=params, grads=[self._small_grads, *large_grads], state_steps=self._step_counts,
            exp_avgs=exp_avgs, exp_avg_sqs=exp_avg_sqs, max_exp_avg_sqs=[],
            fused=True, decoupled_weight_decay=True, amsgrad=False, maximize=False,
            beta1=0.9, beta2=0.999, eps=1e-8, lr=learning_rate, weight_decay=weight_decay,
        )  # fmt: skip
        for real_view, flat_slice in self._copy_pairs:
            real_view.copy_(flat_slice)


def _is_large_parameter(parameter: Tensor) -> bool:
    return parameter.numel() >= _LARGE_PARAMETER_SIZE


def _view_as_real(values: Tensor) -> Tensor:
    return torch.view_as_real(values.resolve_conj()) if values.is_complex() else values


@retain_freed_memory()
def train_network(
    network: nn.Module,
    get_samples: Callable[[], Sequence[Tensor]],
    compute_loss: Callable[..., Tensor],
    schedule: Schedule,
    compute_validation_error: Callable[[], float] | None = None,
    checkpoint_path: Path | None = None,
    should_prune: Callable[[list[float], int], bool] | None = None,
) -> History:
    """Train `network` on shuffled mini-batches, and leave it with the best epoch's weights.

    An epoch with a non-finite loss, validation error or weight is never the best. If every epoch
    has one, the network keeps its initial weights, and a warning is issued.

    Args:
        network: The network, which is left in evaluation mode.
        get_samples: Returns tensors with one row per sample. It is called for each epoch.
        compute_loss: Takes a batch of each of those tensors, and returns the scalar loss.
        schedule: The hyperparameters and the seed.
        compute_validation_error: Returns the error in metres after an epoch. Without it, the last
            epoch counts as the best.
        checkpoint_path: A file for periodic checkpoints, from which an interrupted run resumes. It
            is deleted when training ends.
        should_prune: Takes the validation errors so far and the planned epoch count, and returns
            True to stop training.

    Returns:
        One record per epoch, with `epoch`, `loss` and, if validated, `validation_m`.
    """
    optimiser = FlatAdam(network)
    history: History = []
    best_weights = get_weights(network)
    # A checkpoint is valid only for the same initial weights, schedule and samples.
    checksums = _compute_checksums([optimiser.values, *get_samples()]) if checkpoint_path else ""
    cache_key = f"{schedule} {checksums}"
    if checkpoint_path and checkpoint_path.exists():
        with suppress(InputError):  # ignore a damaged checkpoint, and train from the start
            header, arrays = serialization.read_arrays(checkpoint_path, "checkpoint")
            if header["identity"] == cache_key:
                history = header["history"]
                best_weights = serialization.extract_prefixed("best", arrays)
                load_weights(network, serialization.extract_prefixed("last", arrays))
                for name, value in optimiser.state.items():
                    value.copy_(torch.from_numpy(arrays[name]))

    last_save_time = time.monotonic()
    last_epoch = schedule.last_epoch or schedule.epochs

    def should_stop() -> bool:
        validation_errors = [
            record["validation_m"] for record in history if "validation_m" in record
        ]
        if validation_errors and should_prune and should_prune(validation_errors, last_epoch):
            return True
        return len(history) >= last_epoch or _count_epochs_since_best(history) >= schedule.patience

    with ProgressReporter("training epochs", last_epoch - len(history)) as reporter:
        while not should_stop():
            epoch = len(history)
            # Seed each epoch, so that a resumed run is identical to an uninterrupted one.
            torch.manual_seed(schedule.seed * 100_003 + epoch)
            loss = _train_epoch(network, optimiser, get_samples(), compute_loss, schedule, epoch)
            if not optimiser.values.isfinite().all():  # the last step diverged, after its loss
                loss = math.nan
            history.append({"epoch": epoch + 1, "loss": loss})
            if compute_validation_error:
                history[-1]["validation_m"] = compute_validation_error()
            if _count_epochs_since_best(history) == 0:
                best_weights = get_weights(network)
            if checkpoint_path and time.monotonic() - last_save_time >= CHECKPOINT_INTERVAL_S:
                arrays = {name: value.cpu().numpy() for name, value in optimiser.state.items()}
                arrays |= serialization.add_prefix("last", get_weights(network))
                arrays |= serialization.add_prefix("best", best_weights)
                header = {"identity": cache_key, "history": history}
                serialization.write_arrays(checkpoint_path, "checkpoint", header, arrays)
                last_save_time = time.monotonic()
            reporter.advance()
    if history and _count_epochs_since_best(history) == len(history):
        warnings.warn(
            f"training diverged at learning_rate={schedule.learning_rate:g}: no epoch had a finite "
            "loss and validation error, so the network keeps its initial weights",
            stacklevel=2,
        )
    load_weights(network, best_weights)
    network.eval()
    if checkpoint_path:
        checkpoint_path.unlink(missing_ok=True)
    return history


def _train_epoch(
    network: nn.Module,
    optimiser: FlatAdam,
    columns: Sequence[Tensor],
    compute_loss: Callable[..., Tensor],
    schedule: Schedule,
    epoch: int,
) -> float:
    """Train for one epoch, and return the mean batch loss."""
    device = optimiser.values.device
    shuffled_indices = torch.randperm(len(columns[0]))
    batches = shuffled_indices.tensor_split(math.ceil(len(shuffled_indices) / schedule.batch_size))
    network.train()
    total_loss = torch.zeros((), device=device)
    with flush_subnormals():
        description = f"batches of epoch {epoch + 1}"
        for batch_index, row_indices in enumerate(track_progress(batches, description)):
            batch = (column.index_select(0, row_indices).to(device) for column in columns)
            loss = compute_loss(*batch)
            progress_fraction = (epoch + (batch_index + 0.5) / len(batches)) / schedule.epochs
            learning_rate = schedule.compute_learning_rate(progress_fraction)
            optimiser.step(loss, learning_rate, schedule.weight_decay)
            total_loss += loss.detach()
    network.eval()
    return total_loss.item() / len(batches)


def _count_epochs_since_best(history: History) -> int:
    """Count the epochs since the lowest validation error. Ties go to the later epoch.

    Epochs with a non-finite value are excluded. If all are, the count is `len(history)`.
    """
    candidates = [
        (record.get("validation_m", 0.0), epochs_since)
        for epochs_since, record in enumerate(reversed(history))
        if all(map(math.isfinite, record.values()))
    ]
    return min(candidates)[1] if candidates else len(history)


def _compute_checksums(tensors: Sequence[Tensor]) -> list[int]:
    return [zlib.crc32(tensor.cpu().contiguous().numpy().data) for tensor in tensors]


def run_inference(network: nn.Module, inputs: Sequence[Tensor], batch_size: int) -> Tensor:
    """Return `network(*inputs)` on the CPU, computed in batches of `batch_size` rows."""
    device = next(network.parameters()).device
    with torch.inference_mode():
        if device.type == "cpu" and len(inputs[0]) <= batch_size:
            return network(*inputs)
        batches = zip(*(tensor.split(batch_size) for tensor in inputs), strict=True)
        outputs = [network(*(tensor.to(device) for tensor in batch)).cpu() for batch in batches]
        return torch.cat(outputs)


def init_glorot(network: nn.Module) -> nn.Module:
    """Give linear and convolutional layers Glorot-uniform weights and zero biases, in place."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    return network


def get_weights(network: nn.Module) -> serialization.Arrays:
    """Return a numpy copy of the state dict. Complex tensors gain a last axis of size 2."""
    state = network.state_dict()
    return {name: _view_as_real(value).cpu().numpy().copy() for name, value in state.items()}


def load_weights(network: nn.Module, arrays: serialization.Arrays) -> None:
    """Load `arrays`, as returned by `get_weights`, into `network`."""
    state = {name: torch.from_numpy(array) for name, array in arrays.items()}
    for name, tensor in network.state_dict().items():
        if tensor.is_complex() and name in state:
            state[name] = torch.view_as_complex(state[name])
    network.load_state_dict(state)
