"""`check` and `accept`, on a small study whose results are accepted as its reference run.

The probes are replaced by fixed signatures. test_fault_injection.py runs the real ones.
"""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from indoorlab import InputError
from indoorlab.cli import main
from indoorlab.core.regression_signature import compute_signature
from indoorlab.csi.steps.prepare import prepare_dataset
from indoorlab.csi.steps.study import train_model
from indoorlab.papers.competition import paper as competition
from indoorlab.papers.mhsa_ec import paper as mhsa_ec
from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.results.csi_outcomes import build_csi_outcomes
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord, Outcomes
from indoorlab.papers.rows import read_results, write_results
from indoorlab.runner.config import read_config
from indoorlab.runner.jobs.execution import INPUTS_KEY, OUTPUTS_KEY, JobSpec, run_job
from indoorlab.runner.jobs.platform_info import PlatformInfo
from indoorlab.runner.regression import accept, budgets, documents, reference, signatures
from indoorlab.runner.regression.accept import accept_run
from indoorlab.runner.regression.check import run_checks
from tests.helpers.csi_surveys import write_random_survey
from tests.helpers.paths import REPOSITORY_ROOT

CONFIG = """
models: [centre, knn, cnn1d]
csi:
  sim-lab: {train_packets: 12, experiments: []}
"""
MEASURED_ENTRY = "  polyu: {train_packets: 4, experiments: []}\n"
PAPER_SIZE_ENTRY = "  polyu-large: {paper_size_of: polyu}\n"
INTEL, AMD = PlatformInfo("torch 2", "Intel"), PlatformInfo("torch 2", "AMD")
SIGNATURES = {
    f"csi {name}": compute_signature({"its outputs": np.zeros(3)})
    for name in ("centre", "knn", "cnn1d")
}
PREDICTIONS_PATH = Path("results/csi/lab/held-out/cnn1d.predictions")
LAB_OUTCOMES_PATH = reference.get_outcomes_path("sim-lab")


def record_job(output_path, input_paths=(), platform=INTEL):
    """Run an empty job that declares `output_path`, which writes that file's job manifest."""
    spec_json = json.dumps(asdict(JobSpec("platform:machine", {}, [], [])))
    files = {INPUTS_KEY: list(map(str, input_paths)), OUTPUTS_KEY: [str(output_path)]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PlatformInfo, "from_environment", lambda device: platform)
        run_job(spec_json, files, f"{output_path.name}.log")


def write_run(*datasets, platform=INTEL):
    """Write the outcomes, job manifests and results.csv of a workflow run on `datasets`."""
    record_job(PREDICTIONS_PATH, platform=platform)
    for outcomes in datasets:
        outcomes.save(path := reference.get_outcomes_path(outcomes.subject.name))
        record_job(path, [PREDICTIONS_PATH], platform)
    write_results(reference.RESULTS_PATH, compute_results(datasets, find_papers()))


def map_outcomes(outcomes, transform):
    """Return `outcomes` with each outcome replaced by `transform(method, outcome)`."""
    protocols = {
        name: replace(
            protocol,
            methods={
                method: transform(method, outcome) for method, outcome in protocol.methods.items()
            },
        )
        for name, protocol in outcomes.protocols.items()
    }
    return replace(outcomes, protocols=protocols)


def label_outcomes(outcomes, name, origin="simulated", current_signatures=SIGNATURES):
    """Return `outcomes` as those of the dataset `name`, under the current config and code."""
    config_hash = budgets.compute_dataset_hash(read_config(reference.CONFIG_PATH), name)

    def update_record(method, outcome):
        method_signatures = {f"csi {method}": current_signatures[f"csi {method}"]}
        record = replace(outcome.record, config_hash=config_hash, signatures=method_signatures)
        return replace(outcome, record=record)

    return replace(map_outcomes(outcomes, update_record), subject=DatasetInfo(name, "csi", origin))


def add_error(outcomes, changed_method, error_m):
    def inflate_errors(method, outcome):
        errors = outcome.arrays["error"] + round(error_m * 10_000) * (method == changed_method)
        return replace(outcome, arrays=outcome.arrays | {"error": errors})

    return map_outcomes(outcomes, inflate_errors)


def edit_file(path, old_text, new_text):
    text = Path(path).read_text(encoding="utf-8")
    assert old_text in text
    Path(path).write_text(text.replace(old_text, new_text, 1), encoding="utf-8")


def count_failures_by_check(*methods):
    return [len(check.failures) for check in run_checks(list(methods) or None).checks]


def replace_probes_and_figures(patch):
    def write_documents(run_outcomes, results_path):
        documents.write_documents(read_results(results_path), find_papers())
        return ""

    patch.setattr(signatures, "get_current_signatures", lambda *groups: SIGNATURES)
    patch.setattr(accept, "update_reference_report", write_documents)
    patch.setattr("indoorlab.runner.regression.tolerances._RESAMPLE_COUNT", 4)


def train_small_study():
    directory = PREDICTIONS_PATH.parent
    dataset_path, tuning_path = str(directory / "dataset.safetensors"), Path("tuning.json")
    directory.mkdir(parents=True)
    tuning_path.write_text("{}")
    packet_limits = {"train": 8, "validation": 3, "test": 3}
    sheet_path = str(write_random_survey(Path("captures").absolute()))
    prepare_dataset(sheet_path, "held-out", packet_limits, dataset_path, directory / "truth.json")
    records = {}
    for model, seed_count in {"centre": 1, "knn": 1, "cnn1d": 2}.items():
        path = str(directory / f"{model}.predictions")
        settings = {"epochs": 4, "learning_rate": 0.0005}
        train_model(dataset_path, [tuning_path], model, settings, 100, seed_count, "cpu", "", path)
        records[model] = MethodRecord(model, is_trained=seed_count > 1)
    dataset_info = DatasetInfo("lab", "csi", "simulated")
    return build_csi_outcomes(dataset_info, directory.parent, {"held-out": records})


@pytest.fixture(scope="module")
def accepted_project(tmp_path_factory):
    """A project whose reference has the dataset sim-lab."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory := tmp_path_factory.mktemp("accepted"))
        replace_probes_and_figures(patch)
        for template_path in ("workflow/sources", "workflow/notebooks"):
            shutil.copytree(REPOSITORY_ROOT / template_path, template_path)
        reference.CONFIG_PATH.write_text(CONFIG)
        write_run(label_outcomes(train_small_study(), "sim-lab"))
        accept_run()
    return directory


@pytest.fixture
def lab(accepted_project, tmp_path, monkeypatch):
    """The outcomes of sim-lab, in a copy of `accepted_project` that is the working directory."""
    monkeypatch.chdir(shutil.copytree(accepted_project, tmp_path / "project"))
    replace_probes_and_figures(monkeypatch)
    return Outcomes.load(LAB_OUTCOMES_PATH)


@pytest.fixture
def polyu(lab):
    """The outcomes of a measured dataset, which the reference has but the current run lacks."""
    reference.CONFIG_PATH.write_text(CONFIG + MEASURED_ENTRY)
    write_run(outcomes := label_outcomes(lab, "polyu", "measured"))
    accept_run()
    write_run(lab)
    return outcomes


def test_output_says_which_datasets_were_retrained(polyu, capsys):
    assert main(["check"]) == 0
    output = capsys.readouterr().out
    assert "3 of 3 sets of errors are identical (this platform requires 3)" in output
    assert output.splitlines()[-3:] == [
        "Retrained here: sim-lab.",
        "Not retrained here, only recomputed from stored errors: polyu.",
        "ok",
    ]


def test_user_data_and_plugin_models_are_excluded_from_reference(lab):
    for protocol in lab.protocols.values():
        plugin_record = MethodRecord("mine", is_plugin=True)
        protocol.methods["mine"] = replace(protocol.methods["knn"], record=plugin_record)
    write_run(lab, replace(lab, subject=DatasetInfo("my-room", "csi", "measured", own=True)))
    original_bytes = reference.REFERENCE_RESULTS.read_bytes()
    accept_run()
    assert reference.REFERENCE_RESULTS.read_bytes() == original_bytes
    status = run_checks()
    assert (status.conclusion, status.user_items) == ("ok", ["my-room", "mine"])


@pytest.mark.parametrize(
    ("table_path", "metric", "transform"),
    [
        (reference.RESULTS_PATH, "mean_m", lambda row: [row._replace(value=row.value + 2e-5)]),
        (reference.RESULTS_PATH, "mean_m", lambda row: [row._replace(n=row.n + 1)]),
        (reference.RESULTS_PATH, "mean_m", lambda row: [row, row]),
        (reference.REFERENCE_RESULTS, "mean_m", lambda row: [row._replace(high=9.0)]),
        (reference.REFERENCE_RESULTS, "mean_m", lambda row: [row._replace(origin="measured")]),
        (reference.REFERENCE_RESULTS, "mean_m", lambda row: []),
        (reference.REFERENCE_RESULTS, "claim", lambda row: [row._replace(verdict="supported")]),
    ],
)
def test_table_inconsistent_with_outcomes_fails_check(lab, table_path, metric, transform):
    rows = read_results(table_path)
    index = next(
        i for i, row in enumerate(rows) if (row.dataset, row.metric) == ("sim-lab", metric)
    )
    write_results(table_path, [*rows[:index], *transform(rows[index]), *rows[index + 1 :]])
    (failure,) = run_checks().failures
    assert failure.startswith(f"{table_path}: {' '.join(rows[index].key)}")


def test_falsified_committed_tables_and_readme_figures_fail_check(lab):
    marked_number = f"0.0<!-- polyu {lab.headline} centre mean_m -->"
    blocks = "<!-- pending -->\n<!-- end -->\n<!-- csi -->\n<!-- end -->\n"
    documents.README.write_text(f"The centroid has {marked_number} m.\n{blocks}")
    documents.TABLES_DIRECTORY.mkdir()
    (raw_table_path := documents.TABLES_DIRECTORY / "from-raw-data.tex").write_text("12 epochs")
    reference.CONFIG_PATH.write_text(CONFIG + MEASURED_ENTRY)
    write_run(label_outcomes(lab, "polyu", "measured"))
    accept_run()
    assert run_checks().conclusion == "ok"
    error_m = lab.protocols[lab.headline].methods["centre"].get_metres("error").mean()
    assert documents.README.read_text("utf-8").startswith(f"The centroid has {error_m:.1f}<!--")

    table_path = documents.TABLES_DIRECTORY / "mhsa-table-errors.md"
    edit_file(table_path, f"{error_m:.2f}", "0.01")
    edit_file(raw_table_path, "12", "24")
    edit_file(documents.README, f"| {error_m:.2f}", "| 0.01")
    (extra_path := documents.TABLES_DIRECTORY / "extra.md").write_text("| 1 |")
    failures = dict(failure.split(": ", 1) for failure in run_checks().failures)
    assert failures.keys() == set(map(str, (table_path, raw_table_path, extra_path, "README.md")))
    assert f"{error_m:.2f}" in failures[str(table_path)].partition("the outcomes give")[2]

    edit_file(documents.README, f"has {error_m:.1f}", "has 9.9")
    assert any(line.startswith("README.md: line 1 ") for line in run_checks().failures)


def test_edited_notebook_cell_fails_check_and_broken_one_names_its_line(polyu):
    documents.TABLES_DIRECTORY.mkdir()
    accept_run()
    source_path = "workflow/notebooks/mhsa-ec.py"
    edit_file(source_path, '(groups, "error_m", 0.9)', '(groups, "error_m", 0.1)')
    (failure,) = run_checks().failures
    assert failure.startswith(f"{documents.TABLES_DIRECTORY}/mhsa-table-errors.md: line")
    edit_file(source_path, '"error_m", 0.1', '"eror_m", 0.1')
    with pytest.raises(InputError, match=r"mhsa-ec\.py, line \d+: KeyError: 'eror_m'"):
        run_checks()


def test_readme_names_pending_datasets_and_keeps_its_other_text(polyu):
    other_text = "Kept.\n<!-- other -->\n<!-- end -->\n"
    documents.README.write_text(f"<!-- pending -->\n<!-- end -->\n{other_text}")
    documents.TABLES_DIRECTORY.mkdir()
    reference.PENDING_PATH.write_text("polyu\n")
    accept_run()
    readme = documents.README.read_text("utf-8")
    assert readme.startswith("<!-- pending -->\n**Pending a rerun:** `polyu`.")
    assert readme.endswith(f"\n<!-- end -->\n{other_text}")
    assert run_checks().conclusion == "ok"


def test_marked_number_without_a_row_is_an_error():
    with pytest.raises(InputError, match="has no row mall1 five-folds knn scor_m"):
        documents.update_marked_numbers("1.5<!-- mall1 five-folds knn scor_m -->", [])


def test_changed_threshold_fails_check_even_if_no_verdict_changes(lab, monkeypatch):
    claim = next(claim for claim in competition.PAPER.claims if claim.below)
    claims = [
        replace(other, below=claim.below + 0.1) if other is claim else other
        for other in competition.PAPER.claims
    ]
    monkeypatch.setattr(competition, "PAPER", replace(competition.PAPER, claims=claims))
    (failure,) = run_checks().failures
    assert failure.startswith("claims of competition: ")
    assert f"the rule of {claim.key};" in failure


def test_cut_budget_fails_check_even_if_the_dataset_is_pending(polyu):
    edit_file(reference.CONFIG_PATH, "train_packets: 4", "train_packets: 2")
    signature_failure, staleness_failure = run_checks().failures
    assert signature_failure.startswith("budget of polyu: the signature differs in train_packets;")
    assert staleness_failure.startswith("polyu: the reference is out of date, since the dataset's")
    reference.PENDING_PATH.write_text("polyu\n")
    assert run_checks().failures == [signature_failure]


def test_run_with_a_budget_from_an_overlay_fails_check(lab):
    edit_file(reference.CONFIG_PATH, "train_packets: 12", "train_packets: 2")
    write_run(label_outcomes(lab, "sim-lab"))
    reference.CONFIG_PATH.write_text(CONFIG)
    (failure,) = run_checks().failures
    assert failure.startswith("sim-lab: ran with other files or another budget")


def test_shrunken_paper_size_network_fails_check_although_it_never_ran(lab, monkeypatch):
    reference.CONFIG_PATH.write_text(CONFIG + MEASURED_ENTRY + PAPER_SIZE_ENTRY)
    reference.PENDING_PATH.write_text("polyu\npolyu-large\n")
    accept_run()
    assert run_checks().conclusion == "ok"
    settings = {"mhsa-ec": {**mhsa_ec.PAPER.paper_size_settings["mhsa-ec"], "width": 60}}
    monkeypatch.setattr(mhsa_ec, "PAPER", replace(mhsa_ec.PAPER, paper_size_settings=settings))
    (failure,) = run_checks().failures
    assert failure.startswith("budget of polyu-large: the signature differs in its methods")


def test_configured_dataset_without_outcomes_must_be_listed_as_pending(lab):
    reference.CONFIG_PATH.write_text(CONFIG + MEASURED_ENTRY)
    assert accept_run().endswith("pending.txt: polyu")
    (failure,) = run_checks().failures
    assert failure.startswith("polyu: the reference is out of date, since it has no outcomes")
    reference.PENDING_PATH.write_text("# until the full run\npolyu\n")
    status = run_checks()
    assert (status.conclusion, status.pending_datasets) == ("ok", ["polyu"])
    reference.PENDING_PATH.write_text("polyu\npoly\n")
    assert run_checks().failures == [f"{reference.PENDING_PATH}: no dataset is called 'poly'"]


def test_code_change_makes_datasets_out_of_date_until_they_are_rerun(lab, polyu, monkeypatch):
    new_signatures = SIGNATURES | {"csi knn": compute_signature({"its outputs": np.ones(3)})}
    monkeypatch.setattr(signatures, "get_current_signatures", lambda *groups: new_signatures)
    code_failure, results_failure = run_checks().checks[1].failures
    assert code_failure.startswith("csi knn: the signature differs in")
    assert results_failure.startswith("sim-lab: older code ran knn;")
    with pytest.raises(InputError, match="older code made the results of sim-lab"):
        accept_run()

    write_run(label_outcomes(lab, "sim-lab", "simulated", new_signatures))
    accept_run()
    (failure,) = run_checks().failures
    assert failure.startswith("polyu: the reference is out of date, since csi knn changed after")
    reference.PENDING_PATH.write_text("polyu\n")
    assert run_checks().conclusion == "ok"

    new_polyu = label_outcomes(polyu, "polyu", "measured", new_signatures)
    write_run(new_polyu.select_methods(["centre"]))
    accept_run()
    assert reference.PENDING_PATH.read_text() == "polyu\n"
    write_run(new_polyu)
    accept_run()
    assert not reference.PENDING_PATH.exists()
    assert run_checks().conclusion == "ok"


def test_copied_outcomes_do_not_count_as_retrained(polyu, lab):
    shutil.rmtree("results/.receipts")
    write_run(lab)
    shutil.copy(reference.REFERENCE_OUTCOMES / "polyu.npz", reference.OUTCOMES_DIRECTORY)
    shutil.copy(reference.REFERENCE_RESULTS, reference.RESULTS_PATH)
    status = run_checks()
    assert (status.retrained_datasets, status.recomputed_datasets) == (["sim-lab"], ["polyu"])
    (failure,) = status.failures
    assert failure.startswith("results/outcomes/polyu.npz: no job of this project wrote")
    with pytest.raises(InputError, match="no job of this project wrote"):
        accept_run()


def test_replaced_predictions_do_not_count_as_retrained(lab):
    shutil.copy(PREDICTIONS_PATH.with_stem("knn"), PREDICTIONS_PATH)
    status = run_checks()
    assert not status.retrained_datasets
    assert status.failures[0].startswith(f"{PREDICTIONS_PATH}: no job of this project wrote")


def test_copy_of_reference_table_without_outcomes_fails_check(lab):
    shutil.rmtree(reference.OUTCOMES_DIRECTORY)
    assert "nothing was compared" in run_checks().checks[2].failures[0]


def test_accept_rejects_edited_outcomes_of_a_dataset_that_did_not_run(polyu):
    add_error(polyu, "centre", -0.1).save(reference.REFERENCE_OUTCOMES / "polyu.npz")
    with pytest.raises(InputError, match=r"polyu\.npz: has changed"):
        accept_run()


def test_accepting_subset_of_models_preserves_other_reference_rows(lab):
    original_bytes = reference.REFERENCE_RESULTS.read_bytes()
    write_run(lab.select_methods(["centre", "knn"]))
    assert count_failures_by_check("centre", "knn", "data") == [0, 0, 0, 0]
    status = run_checks()
    assert status.failures == [f"sim-lab {lab.headline} cnn1d: did not run"]
    assert status.is_partial_run
    assert "knm: no dataset that ran has such a method" in run_checks(["knm"]).failures
    accept_run()
    assert reference.REFERENCE_RESULTS.read_bytes() == original_bytes


def test_different_test_packets_fail_check_and_cannot_be_merged(lab):
    lab = lab.select_methods(["knn"])
    lab.protocols[lab.headline].groups["capture"] += 1
    write_run(lab)
    assert "the test set differs" in str(run_checks(["knn"]))
    with pytest.raises(InputError, match=r"test packets of .* not comparable with centre, cnn1d"):
        accept_run()


@pytest.mark.parametrize(
    ("method", "platform", "must_be_exact"),
    [
        ("cnn1d", INTEL, True),
        ("cnn1d", AMD, False),
        ("knn", AMD, True),
        ("knn", PlatformInfo("torch 3", "Intel"), False),
        ("knn", PlatformInfo(), False),
    ],
)
def test_errors_must_be_identical_where_the_platform_allows(lab, method, platform, must_be_exact):
    write_run(add_error(lab, method, 0.0001), platform=platform)
    assert count_failures_by_check() == [0, 0, must_be_exact, 0]


def test_regression_beyond_tolerance_fails_on_another_processor(lab):
    write_run(add_error(lab, "cnn1d", 5.0), platform=AMD)
    status = run_checks()
    assert status.failures == status.checks[2].failures
    assert any(" cnn1d mean_m: value is" in failure for failure in status.failures)


def test_metric_without_a_tolerance_is_an_error(lab):
    edit_file(reference.REFERENCE_TOLERANCES, "knn,max_m", "knn,other_m")
    (failure,) = run_checks().checks[2].failures
    assert " knn max_m: the metric has no measured tolerance" in failure
