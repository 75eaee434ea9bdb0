"""Times of weighted kNN against scikit-learn's, and of `train`, on UJIIndoorLoc."""

from functools import partial

import numpy as np

from benchmarks.timing import compare_timings, print_timing, run_python, time_call
from indoorlab.datasets.manifest import get_data_directory, read_manifest
from indoorlab.datasets.registry import find_dataset
from indoorlab.datasets.rssi_splits import read_split
from indoorlab.datasets.verification import get_status
from indoorlab.fingerprinting.models.base import TrainingRun
from indoorlab.rssi.locator import ModelConfig

NEIGHBOUR_COUNT = 7


def benchmark_uji(directory):
    """Time fitting and predicting the official split, and the command `train`."""
    from sklearn.neighbors import KNeighborsRegressor

    if not (status := get_status("uji")).is_ready:
        print(f"| {status} | | | | | | |", flush=True)
        return
    data_directory, files = get_data_directory("uji"), sorted(read_manifest("uji"))
    train, test = read_split(find_dataset("uji"), data_directory, files)

    def run_weighted_knn():
        model = ModelConfig("wknn", {}, {}).build_model(train)
        model.fit(train, train[:0], TrainingRun())
        model.decode_predictions(model.predict_raw(test.scans), str(NEIGHBOUR_COUNT))

    def run_scikit_learn(metric):
        train_levels, test_levels = (
            np.nan_to_num(survey.scans.rssi + 105, copy=False) for survey in (train, test)
        )
        regressor = KNeighborsRegressor(NEIGHBOUR_COUNT, weights="distance", metric=metric)
        regressor.fit(train_levels, train.positions).predict(test_levels)

    # Bray-Curtis is the Sorensen distance. Euclidean is scikit-learn's default, and its fastest.
    for metric, round_count in (("braycurtis", 1), ("euclidean", 3)):
        name = f"weighted kNN on UJI, against scikit-learn's {metric}"
        baseline = partial(run_scikit_learn, metric)
        compare_timings(name, run_weighted_knn, baseline, len(test), "scans", 2, round_count, False)

    arguments = ("train", data_directory / files[0], "-o", directory / "uji.model")
    timing = time_call(partial(run_python, "-m", "indoorlab", *arguments))
    print_timing("`train` on UJI", timing, len(train), "scans", target_s=60)
