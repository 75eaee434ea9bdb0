"""Tests the `robust` model, its features and its ablations."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from indoorlab.csi.data.packets import Layout
from indoorlab.csi.model_selection.split import build_complementary_split
from indoorlab.csi.models.robust import ensemble, invariants
from indoorlab.csi.models.robust.ensemble_training import Ensemble
from indoorlab.papers.ours.methods import ABLATIONS
from tests.helpers.csi_surveys import (
    CELL_CENTRES,
    GRID_POSITIONS,
    load_dataset,
    write_random_survey,
)
from tests.helpers.model_fitting import fit_model, make_survey, simulate_survey


@pytest.mark.parametrize("transmitter_count", [4, 1])
def test_robust_beats_baselines_with_one_or_several_transmitters(transmitter_count):
    validation = simulate_survey(CELL_CENTRES, transmitter_count)
    errors = {
        name: fit_model(
            name, simulate_survey(GRID_POSITIONS, transmitter_count), validation
        ).validation_m
        for name in ("robust", "wknn", "centre")
    }
    assert errors["robust"] < min(errors["wknn"], errors["centre"] / 2)


def test_robust_uses_frequency_selective_fading_on_subwavelength_grid():
    rng = np.random.default_rng(0)
    positions = np.array([(x, y) for x in range(7) for y in range(7)]) * 0.02
    arrival_directions = np.exp(2j * np.pi * rng.random(20))
    phases = np.exp(
        2j * np.pi * positions @ [arrival_directions.real, arrival_directions.imag] / 0.125
    )
    path_responses = np.exp(-2j * np.pi * np.outer(rng.exponential(0.8, 20), np.linspace(0, 1, 24)))
    csi = np.einsum("pk,lk,ks->pls", phases, rng.normal(size=(3, 20)), path_responses)
    csi /= np.abs(csi).mean(axis=2, keepdims=True)  # Remove all level information.
    survey = make_survey(csi[:, None] + rng.normal(0, 0.02, (49, 4, 3, 24)), positions)
    held_out_mask = survey.packets.capture_indices % 5 == 3
    robust_model, centroid_model = (
        fit_model(name, survey[~held_out_mask], survey[held_out_mask])
        for name in ("robust", "centre")
    )
    assert robust_model.validation_m < 0.6 * centroid_model.validation_m


def test_each_ablation_changes_the_belief():
    train = simulate_survey(GRID_POSITIONS[:8])
    validation = simulate_survey(GRID_POSITIONS[:8], day=1)

    def compute_belief(**settings):
        locator = fit_model("robust", train, validation, epochs=1, **settings)
        return locator.model.predict_raw(validation.packets)

    full_model_belief = compute_belief()
    np.testing.assert_array_equal(compute_belief(), full_model_belief)
    for method in ABLATIONS:
        assert not np.array_equal(compute_belief(**method.settings), full_model_belief), method.name


def test_phase_ablation_ignores_phase():
    train = simulate_survey(GRID_POSITIONS[:4])
    model = fit_model("robust", train, train, epochs=1, without="phase").model
    amplitude_packets = replace(train.packets, csi=np.abs(train.packets.csi))
    np.testing.assert_array_equal(
        model.predict_raw(amplitude_packets), model.predict_raw(train.packets)
    )


def test_ensemble_numpy_logits_match_torch():
    torch.manual_seed(0)
    network, views = Ensemble([7, 5], 3, 0.5).eval(), [20 * torch.randn(9, size) for size in (7, 5)]
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    actual = ensemble.predict_logits(weights, [view.numpy() for view in views])
    np.testing.assert_allclose(actual, network(*views).detach(), atol=1e-5)


def test_features_are_invariant_to_receiver_gain_and_phase_offsets():
    torch.manual_seed(0)
    csi = torch.fft.fft(torch.randn(5, 6, 4, dtype=torch.complex64), 30)
    quarter_turns = (1j ** torch.tensor([0, 0, 1, 1, 3, 3]))[:, None]
    distorted_csi = 7 * csi * quarter_turns * torch.exp(1j * (0.8 + 0.1 * torch.arange(30)))
    layout = Layout(6, 30, (1.0,) * 30, stream_count=2)
    for original_view, distorted_view in zip(
        invariants.compute_views(csi.numpy(), layout),
        invariants.compute_views(distorted_csi.numpy(), layout),
        strict=True,
    ):
        torch.testing.assert_close(original_view, distorted_view, atol=2e-3, rtol=0)


def test_radius_is_larger_at_unsurveyed_point(tmp_path):
    survey_dataset, _ = load_dataset(
        write_random_survey(tmp_path, session_count=1, packet_count=80, link_count=1),
        build_complementary_split,
    )
    train, validation = (
        survey[survey.packets.capture_indices != 0]
        for survey in (survey_dataset.train, survey_dataset.validation)
    )
    model = fit_model("robust", train, validation, epochs=15)
    radius = model.estimate_positions(survey_dataset.test).radius
    held_out_mask = survey_dataset.test.capture_indices == 0
    assert radius[held_out_mask].mean() > 1.5 * radius[~held_out_mask].mean()


def test_later_packets_stay_at_their_points_without_validation_there():
    rng = np.random.default_rng(0)
    positions = np.column_stack([np.arange(40.0), np.zeros(40)])
    channels = np.fft.fft(rng.normal(size=(40, 1, 1, 6, 2)) @ [1, 1j], 24)
    channels /= np.abs(channels).mean(axis=3, keepdims=True)  # The fields have no information.
    survey = make_survey(channels + rng.normal(0, 0.3, (40, 30, 1, 24, 2)) @ [1, 1j], positions)
    late_mask = survey.packets.packet_indices >= 25
    held_out_mask = survey.packets.capture_indices % 10 == 5
    locator = fit_model(
        "robust", survey[~late_mask & ~held_out_mask], survey[held_out_mask], epochs=8
    )
    test = survey[late_mask & ~held_out_mask]
    assert locator.estimate_positions(test.packets).compute_errors(test.positions).mean() < 0.3
