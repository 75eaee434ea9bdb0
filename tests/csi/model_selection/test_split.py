"""Tests splitting a survey into training, validation and test partitions."""

from pathlib import Path

import numpy as np
import pytest

from indoorlab import InputError
from indoorlab.csi.data.dataset import Dataset
from indoorlab.csi.model_selection.split import (
    build_complementary_split,
    build_held_out_split,
    build_random_split,
    build_rolling_split,
)
from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.csi.sheets.sheet import Entry, Source
from tests.helpers.csi_surveys import (
    GRID_POSITIONS,
    load_dataset,
    make_entries,
    write_random_survey,
    write_survey,
)


def make_test_entries(*positions):
    return [Entry((), position, session="s9", role="test") for position in positions]


@pytest.mark.parametrize(
    ("entries", "headline", "secondary"),
    [
        (make_entries(10), ["later-sessions"], ["unsurveyed"]),
        (make_entries(2), ["later-sessions"], ["unsurveyed"]),
        (
            make_entries(1, point_count=20) + make_entries(2, point_count=2)[2:],
            ["later-sessions"],
            ["unsurveyed"],
        ),
        (
            make_entries(2, point_count=20) + make_entries(3, point_count=1)[2:],
            ["later-sessions"],
            ["unsurveyed"],
        ),
        (make_entries(3, has_sessions=False), ["unsurveyed"], ["other-captures"]),
        (make_entries(1), ["unsurveyed"], ["later-packets"]),
        ([Entry((), (i, 0), session=f"s{i}") for i in range(9)], ["unsurveyed"], ["later-packets"]),
        (make_entries(1) + make_test_entries((0.5, 0)), ["unsurveyed"], ["later-packets"]),
        (make_entries(1) + make_test_entries((1, 0)), ["later-sessions"], ["unsurveyed"]),
        (
            make_entries(3) + make_test_entries((1, 0), (0.5, 0)),
            ["later-sessions", "unsurveyed"],
            [],
        ),
        (make_entries(2, point_count=3), ["later-sessions"], []),
        (make_entries(1, point_count=3), ["later-packets"], []),
    ],
)
def test_strictest_available_protocol_is_the_headline(entries, headline, secondary):
    split = build_held_out_split(entries)
    assert split.list_test_protocols(entries) == headline
    assert build_complementary_split(entries).list_test_protocols(entries) == secondary
    assert any("validation" in split.get_parts(index) for index in range(len(entries)))


def test_sessions_are_held_out_in_chronological_order():
    assert (
        build_held_out_split(make_entries(10)).rules[::6]
        == ["train"] * 7 + ["validation"] + ["test"] * 2
    )


def test_small_second_session_is_used_only_for_testing():
    rules = build_held_out_split(
        make_entries(1, point_count=20) + make_entries(2, point_count=3)[3:]
    ).rules
    assert rules == ["by-points"] * 20 + ["test"] * 3


@pytest.mark.parametrize(
    ("packet_count", "budget", "validation_count"), [(1000, 10**6, 100), (1000, 70, 10)]
)
def test_random_split_is_70_20_10_for_any_budget(packet_count, budget, validation_count):
    max_packets = {"train": budget, "validation": 3, "test": 500}
    sample = build_random_split(make_entries(1)).sample_packets(0, packet_count, max_packets)
    sizes = {part: len(rows) / validation_count for part, (rows, _) in sample.items()}
    assert sizes == {"train": 7, "test": 2, "validation": 1}
    assert len(set(np.concatenate([rows for rows, _ in sample.values()]))) == 10 * validation_count


def test_rolling_origin_trains_only_on_earlier_sessions(tmp_path):
    sheet_path = write_survey(tmp_path, GRID_POSITIONS[:2], days=range(12))
    survey_dataset, _ = load_dataset(
        sheet_path, lambda sheet_entries: build_rolling_split(sheet_entries, 2)
    )
    survey_dataset.save(tmp_path / "dataset")
    survey_dataset = Dataset.load(tmp_path / "dataset")

    def get_days(*parts):
        return [sorted(set(packets.capture_indices // 2)) for packets in parts]

    first_origin_days, last_origin_days = (
        get_days(origin.train.packets, origin.validation.packets, origin.test)
        for origin in map(survey_dataset.slice_at_origin, (0, 1))
    )
    assert first_origin_days == [[0, 1, 2, 3], [4, 5], [6, 7, 8]]
    assert last_origin_days == [[0, 1, 2, 3, 4, 5, 6], [7, 8], [9, 10, 11]]
    assert (
        get_days(*(survey.packets for survey in survey_dataset.get_tuning_split()))
        == first_origin_days[:2]
    )


def test_rolling_origin_requires_enough_sessions_and_surveyed_points():
    with pytest.raises(InputError, match="4 origins need 6 sessions, and the sheet has 5"):
        build_rolling_split(make_entries(5), 4)
    unsurveyed_entry = Entry((Source("late.dat", Path(), ReadOptions()),), (9, 9), session="s7")
    with pytest.raises(InputError, match=r"late\.dat: its point is in none of the first"):
        build_rolling_split([*make_entries(8), unsurveyed_entry], 2)


@pytest.mark.parametrize(
    ("make_split", "session_count"),
    [(build_held_out_split, 3), (build_complementary_split, 1), (build_random_split, 1)],
)
def test_partitions_and_their_windows_are_disjoint(tmp_path, make_split, session_count):
    survey_dataset, _ = load_dataset(write_random_survey(tmp_path, session_count), make_split)
    packet_sets = []
    for packets in (
        survey_dataset.train.packets,
        survey_dataset.validation.packets,
        survey_dataset.test,
    ):
        windows = packets.compute_window_indices(4)
        assert (packets.capture_indices[windows] == packets.capture_indices[:, None]).all()
        assert (windows == np.arange(len(packets))[:, None]).any(axis=1).all()
        packet_sets.append({packet.tobytes() for packet in packets.csi[windows.ravel()]})
    assert all(packet_sets)
    assert len(set.union(*packet_sets)) == sum(map(len, packet_sets))


@pytest.mark.parametrize(("point_count", "day_count"), [(20, 1), (4, 1), (20, 3)])
def test_each_point_is_tested_by_one_fold_that_excludes_it(tmp_path, point_count, day_count):
    survey_dataset, true_positions = load_dataset(
        write_survey(tmp_path, GRID_POSITIONS[:point_count], range(day_count))
    )
    validation_captures = set(survey_dataset.get_tuning_split()[1].packets.capture_indices)
    tested_positions = []
    for fold in map(survey_dataset.build_fold, range(survey_dataset.fold_count)):
        positions = set(map(tuple, true_positions[fold.test.capture_indices]))
        assert not positions & set(map(tuple, [*fold.train.positions, *fold.validation.positions]))
        assert not set(fold.train.packets.capture_indices) & set(
            fold.validation.packets.capture_indices
        )
        assert survey_dataset.is_tuning_fold(fold) == bool(
            validation_captures & set(fold.test.capture_indices)
        )
        tested_positions += positions
    min_tested_count = point_count if day_count == 1 else point_count / 2
    assert len(tested_positions) == len(set(tested_positions)) >= min_tested_count
