"""A job's estimated cost follows its work, and the replay of a schedule follows the costs."""

import pytest

from benchmarks import schedule
from indoorlab.csi.method import Method
from indoorlab.runner.jobs.costs import JobCost, estimate_training, estimate_tuning
from indoorlab.runner.jobs.split_shapes import SplitShape

ROOM_SHAPE, MHSA_EC = SplitShape(capture_count=6), Method("mhsa-ec")


def estimate_seconds(method=MHSA_EC, packet_count=5000, **settings):
    return estimate_training(method, {"epochs": 6} | settings, ROOM_SHAPE, packet_count, 50).seconds


def test_training_time_grows_with_packets_epochs_and_model_size():
    base_seconds = estimate_seconds()
    assert estimate_seconds(packet_count=10_000) == pytest.approx(2 * base_seconds, rel=0.01)
    assert estimate_seconds(epochs=18) == pytest.approx(3 * base_seconds, rel=0.01)
    half_method = Method("mhsa-ec", "half", packet_percent=50)
    assert estimate_seconds(half_method) == pytest.approx(base_seconds / 2, rel=0.01)
    assert estimate_seconds(layers=1) < base_seconds < estimate_seconds(width=360) / 10
    assert estimate_seconds(Method("mine", file="mine.py:Mine")) > 10 * base_seconds


def test_tuning_costs_nothing_if_every_setting_is_fixed():
    fixed_settings = {"epochs": 6, "batch_size": 16, "learning_rate": 0.1, "heads": 5}
    assert estimate_tuning(MHSA_EC, fixed_settings, ROOM_SHAPE, 5000, 50, 4).seconds < 1
    cost = estimate_tuning(MHSA_EC, {"epochs": 6}, ROOM_SHAPE, 5000, 50, 4)
    assert 4 * 2 * estimate_seconds() < cost.seconds < 4 * 3 * estimate_seconds()


def test_time_limit_is_minutes_for_a_short_job_and_doubles_with_each_attempt():
    assert [JobCost(30).compute_time_limit(attempt) for attempt in (1, 2, 3)] == [7, 14, 28]


@pytest.mark.parametrize(
    ("first_priority", "memory_mb", "expected_s"), [(2, 2, 11), (0, 2, 15), (2, 1, 19)]
)
def test_replay_respects_dependencies_priorities_and_memory(
    monkeypatch, first_priority, memory_mb, expected_s
):
    monkeypatch.setattr(schedule, "JOB_LATENCY_S", 0)
    jobs = [
        schedule.Job("tune", 1, True, first_priority, 1, frozenset()),
        schedule.Job("train", 10, True, 2, 1, frozenset({"tune"})),
        *(schedule.Job(name, 4, True, 1, 1, frozenset()) for name in "ab"),
    ]
    assert schedule.replay_jobs(jobs, 2, memory_mb) == expected_s
