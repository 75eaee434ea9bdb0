"""Ablations of `robust`'s spatial fields: `python -m benchmarks.between_points data/fudan`.

The cross-validation is nested: each of the study's folds is split again, so that no score uses that
fold's test points.
"""

import sys
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from scipy.spatial.distance import cdist

from indoorlab.core.bootstrap import Sample, summarise_draws
from indoorlab.core.tables.tabular import write_table
from indoorlab.csi.data.dataset import FOLD_COUNT, GROUP_COUNT
from indoorlab.csi.data.sampling import read_dataset
from indoorlab.csi.model_selection.fitting import ModelConfig
from indoorlab.csi.model_selection.split import build_held_out_split
from indoorlab.csi.models.base import TrainingRun
from indoorlab.csi.models.robust import field_fitting, fields, kriging
from indoorlab.csi.models.robust.field_features import FEATURE_NAMES, compute_feature
from indoorlab.csi.models.robust.fields import Field, compute_softmax
from indoorlab.csi.models.robust.kriging import GaussianProcess, Kernel, Prediction, fit_kernel
from indoorlab.csi.sheets.sheet import read_sheet
from indoorlab.datasets.builtin import fudan
from indoorlab.fingerprinting.inference.decoding import (
    CandidatePositions,
    compute_distances,
    compute_spacing,
    find_nearest_indices,
)

PACKET_COUNTS = {"train": 20, "validation": 3, "test": 1}
ANTENNA_HEIGHT_M = 1.5
DEGREES_OF_FREEDOM = 6
DB_PER_EXTENT = 600  # the level difference that is equivalent to the survey's extent


def build_inner_splits(directory):
    """Return the (train, validation) surveys of each inner fold of fudan in `directory`."""
    rows = [
        row | {key: directory / row[key] for key in ("file", "positions")}
        for row in fudan.iter_sheet_rows(directory, [])
    ]
    with TemporaryDirectory() as temp_directory:
        write_table(sheet_path := Path(temp_directory, "sheet.csv"), rows)
        entries = read_sheet(sheet_path)
        data, _ = read_dataset(entries, build_held_out_split(entries), PACKET_COUNTS)
    train_groups, validation_groups = (
        data.groups[part.packets.capture_indices] for part in (data.train, data.validation)
    )
    return [
        (
            data.train[(train_groups % FOLD_COUNT != fold) & (train_groups != group)],
            data.validation[validation_groups == group],
        )
        for fold in range(FOLD_COUNT)
        for group in range(GROUP_COUNT)
        if group % FOLD_COUNT != fold
    ]


def predict_with_fields(
    train, packets, feature_names=("levels",), max_spacings=2, decoder="centroid"
):
    """Fit fields of `feature_names` on `train`, and return the positions of `packets`.

    The grid extends `max_spacings` point spacings from the reference points.
    """
    points = np.unique(train.positions, axis=0)
    cells = fields.build_grid(points, max_spacings)
    train_features = {name: compute_feature(name, train.packets) for name in feature_names}
    fitted_fields = field_fitting.fit_fields(
        train_features, points, find_nearest_indices(train.positions, points), cells
    )
    logits = sum(
        field.compute_log_likelihood(compute_feature(name, packets))
        for name, field in fitted_fields.items()
    )
    return CandidatePositions(cells).decode_belief(compute_softmax(logits), decoder)


def predict_with_wknn(train, packets):
    """Fit `wknn` with its default settings on `train`, and return the positions of `packets`."""
    model = ModelConfig("wknn", {}, {}).build_model(train)
    model.fit(train, train[:0], TrainingRun())
    return model.decode_predictions(model.predict_raw(packets), "centroid").position


class PathLossProcess(GaussianProcess):
    """A Gaussian process on the residuals of a log-distance path-loss model fitted per feature."""

    def __init__(self, points, values, cells):
        def compute_log_gain(transmitters, positions):
            return -np.log(compute_distances(transmitters, positions) ** 2 + ANTENNA_HEIGHT_M**2)

        correlation_matrix = np.corrcoef(compute_log_gain(cells, points), values.T)
        correlations = correlation_matrix[: len(cells), len(cells) :]  # (cells, features)
        transmitters = cells[correlations.argmax(axis=0)]
        point_gains = compute_log_gain(transmitters, points).T  # (points, features)
        cell_gains = compute_log_gain(transmitters, cells).T  # (cells, features)
        coefficients = correlations.max(axis=0) * values.std(axis=0) / point_gains.std(axis=0)
        super().__init__(points, values - coefficients * point_gains, cells)
        self.posterior = Prediction(
            self.posterior.mean + coefficients * cell_gains, self.posterior.variance
        )
        self.leave_one_out = Prediction(
            self.leave_one_out.mean + coefficients * point_gains, self.leave_one_out.variance
        )


@dataclass(frozen=True)
class WallAwareKernel(Kernel):
    """A kernel that adds the difference in local signal level to the distance, to model walls."""

    points: np.ndarray
    values: np.ndarray

    @classmethod
    def fit(cls, points, values):
        base_kernel = fit_kernel(points, values)
        return cls(base_kernel.metric, base_kernel.noise_variance, points, values)

    def compute_covariance(self, a, b):
        def augment_positions(positions):
            weights = compute_softmax(
                -((compute_distances(positions, self.points) / compute_spacing(self.points)) ** 2)
            )
            return np.hstack([positions @ self.metric, weights @ self.values / DB_PER_EXTENT])

        return np.exp(-cdist(augment_positions(a), augment_positions(b)))


def compute_student_log_likelihood(field, values):
    """Return `field`'s log-likelihood of `values` with Student's t noise, up to a constant."""
    squared_z = ((values[:, None] - field.mean) / field.std) ** 2
    penalty = (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(squared_z / DEGREES_OF_FREEDOM)
    return -field.weight * (penalty + np.log(field.std)).sum(axis=2)


NO_PATCH = nullcontext()
ABLATIONS = {
    "levels alone": (NO_PATCH, predict_with_fields),
    "with ripples and fading, as in `robust`": (
        NO_PATCH,
        partial(predict_with_fields, feature_names=FEATURE_NAMES),
    ),
    "`wknn`, at its defaults": (NO_PATCH, predict_with_wknn),
    "without a kernel that has a direction": (
        patch.object(kriging, "_DIRECTION_COUNT", 0),
        predict_with_fields,
    ),
    "without noise that follows the level": (
        patch.object(field_fitting, "_NOISE_PRIOR", 1e9),
        predict_with_fields,
    ),
    "without a fitted weight": (
        patch.object(field_fitting, "_CANDIDATE_WEIGHTS", (0.0, 1.0)),
        predict_with_fields,
    ),
    "cells within one spacing, not two": (NO_PATCH, partial(predict_with_fields, max_spacings=1)),
    "the belief's median, not its mean": (NO_PATCH, partial(predict_with_fields, decoder="median")),
    "with a path-loss mean": (
        patch.object(field_fitting, "GaussianProcess", PathLossProcess),
        predict_with_fields,
    ),
    "with a kernel that finds walls": (
        patch.object(kriging, "fit_kernel", WallAwareKernel.fit),
        predict_with_fields,
    ),
    "with heavy tails": (
        patch.object(Field, "compute_log_likelihood", compute_student_log_likelihood),
        predict_with_fields,
    ),
    "with a quarter of `wknn`": (
        NO_PATCH,
        lambda *args: 0.75 * predict_with_fields(*args) + 0.25 * predict_with_wknn(*args),
    ),
}


def main(directory):
    splits = build_inner_splits(directory)
    ground_truth = np.vstack([validation.positions for _, validation in splits])
    point_indices = np.unique(ground_truth, axis=0, return_inverse=True)[1]
    errors = {}
    for name, (patcher, predictor) in ABLATIONS.items():
        with patcher:
            predictions = np.vstack(
                [predictor(train, validation.packets) for train, validation in splits]
            )
        errors[name] = np.linalg.norm(predictions - ground_truth, axis=1)
        draws = Sample(errors[name] - errors["levels alone"], point_indices).mean()
        difference = "{:+.2f} [{:+.2f}, {:+.2f}]".format(*summarise_draws(draws))
        print(f"| {name} | {errors[name].mean():.2f} | {difference} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
