"""Tests adding a dataset plugin with `indoorlab data pin`."""

import hashlib
import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
import yaml

from indoorlab import InputError
from indoorlab.csi.sheets.sheet import read_sheet
from indoorlab.datasets import obtain, verification
from indoorlab.datasets.info import DatasetDescription, Traits
from indoorlab.datasets.manifest import get_manifest_path, list_files, read_manifest
from indoorlab.datasets.pinning import pin_dataset
from indoorlab.datasets.sheets import write_sheet
from indoorlab.runner.launch import load_study
from tests.helpers.csi_surveys import write_random_survey
from tests.helpers.upstreams import commit_all, serve_directory, write_dataset_definition

pytestmark = pytest.mark.usefixtures("project_directory")


@pytest.fixture
def survey_directory(tmp_path):
    return write_random_survey(tmp_path / "published").parent


@pytest.fixture
def http_server(tmp_path, monkeypatch):
    """Yield the served directory, its base URL and the list of requested paths."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (directory := tmp_path / "web").mkdir()
    with serve_directory(directory) as (base_url, requested_paths):
        yield directory, base_url, requested_paths


def compute_checksum(path, algorithm="md5"):
    return f"{algorithm}:{hashlib.new(algorithm, Path(path).read_bytes()).hexdigest()}"


def delete_local_data():
    shutil.rmtree("data")
    shutil.rmtree(".dvc/cache")


def assert_nothing_pinned():
    assert not get_manifest_path("hall").exists()
    assert "hall" not in Path("data.dvc").read_text()
    assert not Path("data/hall").exists()


def test_git_dataset_joins_study_with_credit_and_traits(survey_directory):
    expected_files = list_files(survey_directory)
    (survey_directory / "paper.pdf").write_text("not data")
    commit = commit_all(survey_directory)
    initial_entries = yaml.safe_load(Path("data.dvc").read_text())["outs"]
    source = f"Git({survey_directory.as_uri()!r}, {commit!r}, files=['*.csv', '*.dat', '*.np?'])"
    path = write_dataset_definition(
        source, directory=".", extra_arguments="credit='Ada', traits=Traits(scene='lab')"
    )
    assert f"pinned {len(expected_files)} files" in pin_dataset(str(path))

    assert list(read_manifest("hall")) == expected_files
    *other_entries, entry = yaml.safe_load(Path("data.dvc").read_text())["outs"]
    assert other_entries == initial_entries
    assert (entry["path"], entry["nfiles"]) == ("data/hall", len(expected_files))
    study = load_study({})
    assert study.csi_names == ["hall"]
    expected = DatasetDescription(
        name="hall",
        dataset_type="csi",
        origin="measured",
        is_pinned=True,
        is_built_in=False,
        credit="Ada",
        licence="",
        upstream_url=survey_directory.as_uri(),
        commit=commit,
        traits=Traits(scene="lab"),
    )
    assert study.descriptions["hall"] == expected
    write_sheet("hall", "results/sheet.csv")
    generated_entries, upstream_entries = map(
        read_sheet, ("results/sheet.csv", survey_directory / "sheet.csv")
    )
    assert [entry.position for entry in generated_entries] == [
        entry.position for entry in upstream_entries
    ]


@pytest.mark.parametrize("archive_format", ["zip", "gztar", "xztar"])
def test_archives_and_files_are_pinned_and_obtained_from_urls(
    survey_directory, http_server, archive_format
):
    directory, base_url, requested_paths = http_server
    (survey_directory / "sheet.csv").rename(directory / "the sheet.csv")
    archive_path = Path(
        shutil.make_archive(directory / "captures", archive_format, survey_directory)
    )
    archive_checksum = compute_checksum(archive_path)
    sheet_checksum = compute_checksum(directory / "the sheet.csv", "sha256")
    write_dataset_definition(
        f"Urls([Archive('{base_url}/{archive_path.name}?download=1', {archive_checksum!r}), "
        f"File('{base_url}/the sheet.csv', {sheet_checksum!r}, path='sheet.csv')])"
    )
    pin_dataset("hall")
    assert list_files(Path("data/hall")) == sorted([*list_files(survey_directory), "sheet.csv"])
    assert len(requested_paths) == 2

    for location, request_count in ((None, 4), (str(directory), 4), (base_url, 6)):
        delete_local_data()
        obtain.obtain_datasets(["hall"], location)
        assert verification.get_status("hall").is_ready
        assert len(requested_paths) == request_count


def test_sheet_function_and_site_floors_are_applied(survey_directory, mall_directory, tmp_path):
    first_file, second_file = [
        name for name in list_files(survey_directory) if name != "sheet.csv"
    ][:2]
    rows = [
        {"file": first_file, "x_m": 0, "y_m": -1},
        {"file": second_file, "x_m": 2, "y_m": 0, "role": ""},
    ]
    write_dataset_definition(
        f"Git({str(survey_directory)!r}, {commit_all(survey_directory)!r})",
        extra_arguments=f"sheet=lambda directory, files: {rows}",
    )
    pin_dataset("hall")
    write_sheet("hall", "sheet.csv")
    assert [entry.position for entry in read_sheet("sheet.csv")] == [(0, -1), (2, 0)]

    site_directory = tmp_path / "shops"
    shutil.copytree(mall_directory / "B1", site_directory / "site/Lower")
    source = f"Git({str(site_directory)!r}, {commit_all(site_directory)!r})"
    write_dataset_definition(source, "shops", "sites", extra_arguments="floors={'Lower': -1}")
    pin_dataset("shops")
    assert load_study({"only": ["shops"]}).raw_data["shops"].floor_levels == {"Lower": -1}


def test_changed_or_missing_download_is_reported(survey_directory, http_server):
    directory, base_url, _ = http_server
    archive_path = Path(shutil.make_archive(directory / "captures", "zip", survey_directory))
    write_dataset_definition(
        f"Urls([Archive('{base_url}/captures.zip', {compute_checksum(archive_path)!r})])"
    )
    archive_path.write_text("<html>Please log in</html>")
    with pytest.raises(InputError, match=r"captures.zip: its md5 is \w+, not"):
        pin_dataset("hall")
    write_dataset_definition(
        f"Urls([Archive('{base_url}/captures.zip', {compute_checksum(archive_path)!r})])"
    )
    with pytest.raises(InputError, match="neither zip nor tar"):
        pin_dataset("hall")
    archive_path.unlink()
    with pytest.raises(InputError, match=r"could not be downloaded.*404"):
        pin_dataset("hall")
    assert_nothing_pinned()


def test_archive_extraction_stays_inside_dataset_directory(survey_directory, tmp_path):
    with zipfile.ZipFile(archive_path := tmp_path / "a.zip", "w") as zip_file:
        zip_file.writestr("../../stray.txt", "")
    write_dataset_definition(
        f"Urls([Archive({archive_path.as_uri()!r}, {compute_checksum(archive_path)!r})])"
    )
    with pytest.raises(InputError, match="leads outside"):
        pin_dataset("hall")
    assert not list(tmp_path.rglob("stray.txt"))

    with tarfile.open(archive_path := tmp_path / "a.tar", "w") as tar:
        tar.add(survey_directory, ".")
        tar.addfile(tarfile.TarInfo("__MACOSX/._sheet.csv"), io.BytesIO())
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, "sheet.csv"
        tar.addfile(link)
    write_dataset_definition(
        f"Urls([Archive({archive_path.as_uri()!r}, {compute_checksum(archive_path)!r})])"
    )
    pin_dataset("hall")
    assert list(read_manifest("hall")) == list_files(survey_directory)


@pytest.mark.parametrize(
    ("source", "extra_arguments", "message"),
    [
        ("Git(URL, 'main')", "", r"hall.py, line 3.*not a full commit hash"),
        ("Git(URL, COMMIT, files=['*.pcapng'])", "", "no upstream file matches"),
        ("Git(URL, COMMIT)", "sheet=lambda directory, files: 1 / 0", "line 3: ZeroDivisionError"),
        ("Git(URL, COMMIT)", "sheet=lambda *_: [{'file': 'z.dat'}]", "z.dat, not a pinned file"),
        ("Git(URL, COMMIT)", "sheet=lambda _, files: [{'file': files[0]}]", "its sheet.*x_m"),
        ("Git(URL, COMMIT)", "license='MIT'", "unexpected keyword argument 'license'"),
        ("Urls([File(URL, 'md5:abc')])", "", "is not an MD5"),
    ],
)
def test_invalid_definition_is_reported_and_pins_nothing(
    survey_directory, source, extra_arguments, message
):
    source = source.replace("URL", repr(survey_directory.as_uri())).replace(
        "COMMIT", repr(commit_all(survey_directory))
    )
    write_dataset_definition(source, extra_arguments=extra_arguments)
    with pytest.raises(InputError, match=message):
        pin_dataset("hall")
    assert_nothing_pinned()


def test_dataset_description_is_not_inferred_from_its_name(survey_directory):
    config = {"csi": {"sim-office-2": {"sheet": str(survey_directory / "sheet.csv")}}}
    assert load_study(config).descriptions["sim-office-2"] == DatasetDescription(
        "sim-office-2", "csi", traits=Traits(several_sessions=True)
    )
    with pytest.raises(InputError, match="'polyu' is the name of a built-in dataset"):
        pin_dataset(
            str(write_dataset_definition(f"Git('.', {'0' * 40!r})", "polyu", directory="."))
        )


def test_repinning_simulator_reproduces_committed_pin():
    paths = (get_manifest_path("sim-lab"), Path("data.dvc"))
    committed_contents = [path.read_bytes() for path in paths]
    paths[0].unlink()
    pin_dataset("sim-lab")
    assert [path.read_bytes() for path in paths] == committed_contents
