"""The probes of the RSSI study's readers and scoring. rssi/probe.py has those of its methods."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.io import savemat

from indoorlab.core.serialization import Arrays, add_prefix
from indoorlab.datasets.registry import load_built_in_datasets
from indoorlab.datasets.rssi_splits import read_split
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord
from indoorlab.papers.results.rssi_outcomes import build_rssi_outcomes
from indoorlab.rssi.models.locations import get_locations
from indoorlab.rssi.probe import simulate_survey
from indoorlab.rssi.scans import Survey
from indoorlab.rssi.steps.methods import ENSEMBLE_MEMBERS, ENSEMBLE_METHOD
from indoorlab.rssi.steps.split_files import separate_truth

READER_PROBE = "reader"
_TABLE_LABELS = "LONGITUDE,LATITUDE,FLOOR,BUILDINGID,PHONEID"
_MAP_ORIGIN = (-7500.0, 4_864_900.0)  # as in UJIIndoorLoc, so that these are not read as degrees


def write_published_files(train: Survey, test: Survey, directory: Path) -> dict[str, list[str]]:
    """Write a split in each published layout, and return the files by a dataset that has it."""
    (directory / "data/tut").mkdir(parents=True)
    database = {}
    for survey, prefix, table_names in (
        (train, "Training", ("trainingdata.csv", "Training_A.csv")),
        (test, "Test", ("validationdata.csv", "Testing_A.csv")),
    ):
        rssi = np.nan_to_num(survey.scans.rssi, nan=100).round()
        phones = np.zeros(len(survey), int) if survey.phones is None else survey.phones
        labels = np.column_stack([survey.floors, survey.buildings])
        coordinates = np.column_stack([survey.positions, 3.7 * survey.floors])
        header = ",".join([*(f"WAP{index:03}" for index in range(rssi.shape[1])), _TABLE_LABELS])
        table = np.column_stack([rssi, survey.positions + _MAP_ORIGIN, labels, phones])
        for name in table_names:
            np.savetxt(directory / name, table, "%.12g", ",", header=header, comments="")
        for content, values in (
            ("rss", rssi),
            ("coordinates", coordinates),
            ("device", [f"phone {phone}" for phone in phones]),
            ("date", [f"2017-08-{phone + 10} 12:00:00" for phone in phones]),
        ):
            np.savetxt(directory / f"data/tut/{prefix}_{content}_21Aug17.csv", values, "%s", ",")
        database[f"{prefix.lower()}Macs"] = rssi
        database[f"{prefix.lower()}Labels"] = np.column_stack([coordinates, labels])
    savemat(directory / "A.mat", {"database": database})
    return {
        "uji": ["trainingdata.csv", "validationdata.csv"],
        "cetc331": ["Training_A.csv", "Testing_A.csv"],
        "tampere": [],
        "dsi1": ["A.mat", "license"],
    }


def probe_rssi_readers() -> Arrays:
    """Return what the built-in datasets' definitions read from a synthetic split."""
    parts: Arrays = {}
    with TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory)
        surveys = simulate_survey(5, seed=0), simulate_survey(3, seed=1)
        for name, files in write_published_files(*surveys, directory).items():
            split = read_split(load_built_in_datasets()[name], directory, files)
            for role, survey in zip(("train", "test"), split, strict=True):
                locations = get_locations(survey)
                groups = [
                    column for column in (survey.phones, survey.times_s) if column is not None
                ]
                arrays = {
                    "rssi": survey.scans.rssi,
                    "locations": locations - locations.min(axis=0),
                    "groups": np.diff(groups) if groups else np.empty(0),
                }
                parts |= add_prefix(f"{name} {role}", arrays)
    return parts


def probe_rssi_scoring() -> Arrays:
    """Return the outcome arrays of fixed random predictions for 2 seeds."""
    rng = np.random.RandomState(0)
    truth = separate_truth(simulate_survey(5, seed=0), simulate_survey(4, seed=1))[1]
    shape = (2, len(truth.locations))
    predictions = {
        method: {
            "location": truth.locations
            + np.dstack([rng.normal(0, 2, (*shape, 2)), rng.rand(*shape, 2) < 0.3]),
            "radius": rng.uniform(1, 3, shape),
            "validation_m": rng.rand(2),
        }
        for method in ENSEMBLE_MEMBERS
    }
    records = dict.fromkeys((*predictions, ENSEMBLE_METHOD), MethodRecord())
    outcomes = build_rssi_outcomes(DatasetInfo("probe", "rssi", ""), truth, predictions, records)
    protocol = outcomes.protocols[outcomes.headline]
    parts = protocol.groups | {"facts": np.array(list(outcomes.facts.values()))}
    for method, outcome in protocol.methods.items():
        parts |= add_prefix(method, outcome.arrays)
    return parts
