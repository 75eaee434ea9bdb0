"""The contents of the papers' tables and figures, on synthetic outcomes."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from shapely import box

from indoorlab import InputError
from indoorlab.core.plugins import load_object
from indoorlab.papers.competition import solutions
from indoorlab.papers.findings import RunSummary
from indoorlab.papers.labels import get_method_label
from indoorlab.papers.ours.findings import summarise_later_days
from indoorlab.papers.paper import ExhibitContent, Figure, Nothing, Table
from indoorlab.papers.plotting import PHONE_WIDTH_IN, Panels
from indoorlab.papers.plotting.diagrams import plot_attention
from indoorlab.papers.results.cells import infer_columns
from indoorlab.papers.results.outcomes import (
    MethodRecord,
    Outcome,
    ProtocolOutcomes,
    quantise_lengths,
)
from indoorlab.report.figures import save_figure, set_style
from tests.helpers.exhibit_outcomes import (
    CAPTURE_INDICES,
    MODELS,
    PAPERS,
    PLUGIN_METHOD,
    VARIANTS,
    load_exhibits,
    make_csi_outcomes,
    make_route_outcomes,
    make_run,
    make_site_outcomes,
    make_unit_scales,
)
from tests.helpers.paths import REPOSITORY_ROOT

EXHIBITS = {exhibit.key: exhibit for entry in PAPERS for exhibit in entry.paper.exhibits}


@pytest.fixture(autouse=True)
def figure_style():
    set_style()


def build_result(key, run, **options):
    return load_exhibits(run, **options)[key].build_content(run)


def build_exhibit(key, run, **options):
    rendered_exhibit = build_result(key, run, **options)
    assert isinstance(rendered_exhibit, ExhibitContent), rendered_exhibit
    return rendered_exhibit


def get_figure_texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def get_exhibit_texts(rendered_exhibit):
    """Return the notes of an exhibit, and its headings and cells or its figure labels."""
    if isinstance(rendered_exhibit.content, list):
        cells = [
            [column.heading for column in infer_columns(rendered_exhibit.content)],
            *(row.values() for row in rendered_exhibit.content),
        ]
        return [*rendered_exhibit.notes, *(str(cell) for row in cells for cell in row)]
    return [*rendered_exhibit.notes, *get_figure_texts(rendered_exhibit.content)]


ALL_METHOD_SCALES = make_unit_scales(*MODELS, *VARIANTS)


@pytest.fixture(scope="module")
def public_run():
    large_model_scales = make_unit_scales("mhsa") | {"mhsa-ec": 0.5}
    return make_run(
        make_csi_outcomes("hall", ALL_METHOD_SCALES | {"confi": 2.0, "mhsa-ec-half-packets": 1.25}),
        make_csi_outcomes("lab", make_unit_scales(*MODELS), scene="lab"),
        make_csi_outcomes("lab-large", large_model_scales, ["later-sessions"], paper_size_of="lab"),
        make_csi_outcomes("made-up", make_unit_scales(*MODELS), origin="simulated", scene="office"),
        make_site_outcomes("mall", floor_error_count=2),
        make_site_outcomes("shop"),
    )


@pytest.fixture(scope="module")
def user_run():
    scales = ALL_METHOD_SCALES | {PLUGIN_METHOD: 0.5, "robust": 0.8}
    return make_run(
        make_csi_outcomes("_room", scales, own=True),
        make_site_outcomes("_mall", 2, with_plugin=True, own=True),
    )


def test_published_values_follow_random_split_of_matching_dataset(public_run):
    rows = build_exhibit("mhsa-table-4", public_run).content
    assert [(row["dataset"], row["protocol"], row["MHSA-EC"].value_text) for row in rows] == [
        ("lab (measured)", "later sessions", "5.50"),
        ("lab (measured)", "random split", "0.55"),
        ("the paper's laboratory (published)", "random split", "0.64"),
        ("hall (measured)", "later sessions", "5.50"),
        ("hall (measured)", "random split", "0.55"),
    ]


def test_published_maxima_are_drawn_only_on_random_split_panel(public_run):
    def get_ring_positions(axis):
        return [line.get_xdata()[0] for line in axis.lines if line.get_mfc() == "none"]

    rendered_exhibit = build_exhibit("mhsa-figure-8", public_run)
    assert list(map(get_ring_positions, rendered_exhibit.content.panels)) == [
        [],
        [],
        [],
        [9.53, 9.36, 8.12, 7.23],
    ]
    assert "Rings" in rendered_exhibit.notes[0]
    exhibit_without_random_split = build_exhibit(
        "mhsa-figure-8",
        make_run(make_csi_outcomes("lab", make_unit_scales(*MODELS), ["unsurveyed"], scene="lab")),
    )
    assert not re.search(
        "ublished|Rings", " ".join(get_exhibit_texts(exhibit_without_random_split))
    )


def test_simulated_data_is_shown_only_without_measured_data(public_run):
    assert "made-up" not in " ".join(
        get_exhibit_texts(build_exhibit("mhsa-table-errors", public_run))
    )
    assert "made-up (simulated)\nrandom split" in get_exhibit_texts(
        build_exhibit("mhsa-figure-9", public_run)
    )


def test_user_table_lists_plugin_method_first_with_paired_differences(user_run):
    plugin_row, robust_row, *_ = rows = build_exhibit("own-table", user_run).content
    cells = [plugin_row[column] for column in ("mean", "median", "90th percentile", "RMSE")]
    assert plugin_row["method"] == PLUGIN_METHOD
    assert [cell.value for cell in cells] == pytest.approx([2.75, 2.5, 4.5, 38.5**0.5 / 2])
    assert all(cell.is_best and cell.unit == "m" for cell in cells)
    assert (robust_row["method"], robust_row["mean"].is_best) == ("Robust (indoorlab)", False)

    difference = robust_row[f"{PLUGIN_METHOD} minus this"]
    assert difference.value == pytest.approx(-0.3 * 5.5)
    # The marginal intervals overlap; only the paired interval excludes zero.
    assert plugin_row["mean"].high > robust_row["mean"].low
    assert difference.high < 0
    row = user_run.numbers.get_row("_room", "later-sessions", PLUGIN_METHOD, "minus_robust_m")
    assert (row.low, row.high) == pytest.approx((difference.low, difference.high))
    assert {row["method"] for row in rows} >= set(map(get_method_label, MODELS[:-1]))


def test_plugin_stage_is_compared_with_solution_without_it(user_run):
    rows = {row["solution"]: row for row in build_exhibit("own-stage-table", user_run).content}
    assert next(iter(rows)) == PLUGIN_METHOD
    assert rows[PLUGIN_METHOD]["mean"].value == pytest.approx(0.555)
    assert rows[PLUGIN_METHOD]["score"].value == pytest.approx(0.555 + 15 * 2 / 12)
    assert rows["kNN"][f"{PLUGIN_METHOD} minus this"].value == pytest.approx(-0.5)


def test_error_map_plots_mean_error_at_each_position(user_run, monkeypatch):
    positions = np.array([(0.0, 0.0), (3.0, 1.0)])
    truth = SimpleNamespace(positions=positions[CAPTURE_INDICES // 5], points=positions, tracks={})
    monkeypatch.setitem(vars(user_run.csi[0]), "truth", truth)
    plugin_scatter, baseline_scatter = (
        axis.collections[0] for axis in build_exhibit("own-figure-map", user_run).content.panels
    )
    assert plugin_scatter.get_offsets().tolist() == positions.tolist()
    assert plugin_scatter.get_array().tolist() == pytest.approx([1.5, 4])
    assert plugin_scatter.get_clim() == baseline_scatter.get_clim() == pytest.approx((0, 6.4))


def test_exhibits_of_user_data_cite_no_published_values(user_run):
    exhibits = [exhibit for exhibit in EXHIBITS.values() if exhibit.from_outcomes]
    rendered_exhibits = {
        exhibit.key: rendered_exhibit
        for exhibit in exhibits
        if isinstance(rendered_exhibit := build_result(exhibit.key, user_run), ExhibitContent)
    }
    assert {"mhsa-table-2", "competition-table-3", "competition-figure-6"} <= set(rendered_exhibits)
    for key, rendered_exhibit in rendered_exhibits.items():
        text = " ".join([EXHIBITS[key].published, *get_exhibit_texts(rendered_exhibit)])
        assert not re.search(r"ublished|paper's (lab|office|50|relative)|n/a|nan\b", text), key


def test_user_exhibits_are_empty_without_user_data_or_plugins(public_run):
    user_exhibits = [exhibit for exhibit in EXHIBITS.values() if exhibit.place == "own"]
    assert user_exhibits
    assert all(
        isinstance(build_result(exhibit.key, public_run), Nothing) for exhibit in user_exhibits
    )


def test_every_exhibit_states_reason_for_empty_run():
    empty_run = make_run()
    for key in EXHIBITS:
        result = build_result(key, empty_run)
        assert isinstance(result, Nothing), key
        assert re.fullmatch(r"[A-Z][^.]+\.", result.why), key


@pytest.mark.parametrize(
    "methods", [["centre"], ["robust"], ["mhsa-ec", "mhsa-ec-1-sum"], [PLUGIN_METHOD]]
)
def test_any_subset_of_methods_yields_tables_with_numeric_columns(methods, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # This directory has no results/ to read.
    run = make_run(make_csi_outcomes("lab", make_unit_scales(*methods), scene="lab"))
    results = [build_result(key, run) for key, exhibit in EXHIBITS.items() if exhibit.from_outcomes]
    tables = [
        result.content
        for result in results
        if isinstance(result, ExhibitContent) and isinstance(result.content, list)
    ]
    assert tables
    assert all(any(column.is_numeric for column in infer_columns(rows)) for rows in tables)


def test_outcome_exhibits_need_no_files_and_show_no_internal_keys(
    public_run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    internal_keys = {
        *MODELS,
        *VARIANTS,
        *(solution.name for solution in solutions.SOLUTIONS),
        "later-sessions",
    }
    results = {
        key: build_result(key, public_run)
        for key, exhibit in EXHIBITS.items()
        if exhibit.from_outcomes
    }
    assert any(
        isinstance(rendered_exhibit, ExhibitContent) for rendered_exhibit in results.values()
    )
    for key, rendered_exhibit in results.items():
        if isinstance(rendered_exhibit, ExhibitContent):
            assert not internal_keys & set(get_exhibit_texts(rendered_exhibit)), key


def test_site_without_floor_errors_gets_note_and_is_omitted_from_chart(public_run):
    for key in ("competition-figure-8", "competition-table-5"):
        rendered_exhibit = build_exhibit(key, public_run)
        assert "No waypoint of shop was put on a wrong floor." in rendered_exhibit.notes
        assert "shop" not in " ".join(get_exhibit_texts(replace(rendered_exhibit, notes=[])))
        assert "wrong floor" in build_result(key, make_run(make_site_outcomes("shop"))).why
    assert build_result("competition-table-4", public_run).why.startswith(
        "No trace of mall and shop"
    )


def test_tables_show_effect_of_parameter_count_and_training_budget(public_run):
    rendered_exhibit = build_exhibit("mhsa-table-size", public_run)
    assert {row["method"]: row["change"].value_text for row in rendered_exhibit.content} == {
        "MHSA": "0.00",
        "MHSA-EC": "−2.75",
    }
    budget_rows = {
        row["method"]: row for row in build_exhibit("mhsa-table-budget", public_run).content
    }
    assert str(budget_rows["MHSA-EC"]["doubling the packets"]) == "−20%"


def test_competition_tables_report_degradation_fusion_and_long_traces(public_run):
    losses = {
        (row["traces"], row["errors doubled"]): row["loss"] and row["loss"].value_text
        for row in build_exhibit("competition-table-degraded", public_run).content
    }
    assert losses["40 to 150 m long", "positioning"] == "1.00"
    assert losses["all traces", "tracking"] == "0.25"

    unfused_row, least_squares_row, kalman_row = build_exhibit(
        "competition-table-fusion", public_run
    ).content[:3]
    for previous_row, next_row in (
        (unfused_row, least_squares_row),
        (least_squares_row, kalman_row),
    ):
        gain = previous_row["score"].value - next_row["score"].value
        assert next_row["gain on the row above"].value == pytest.approx(gain)

    # The last 8 of 12 traces are long, and the error increases by 1 cm per trace.
    *_, row = build_exhibit("competition-table-long-traces", public_run).content
    assert row["40 to 150 m long"].value - row["all traces"].value == pytest.approx(0.02)


def test_live_tables_score_from_first_scan_and_label_joined_walks(public_run):
    *_, row = build_exhibit("robust-table-live", public_run).content
    columns = ("score", "after 30 s", "mean radius", "coverage")
    assert [row[column].value_text for column in columns] == ["2.00", "1.00", "2.00", "50%"]
    *_, row = build_exhibit("robust-table-floors", public_run).content
    assert (row["walks"], row["loss"].value_text) == ("joined walks", "0.50")


def test_claims_figure_shows_primary_test_before_its_datasets(public_run):
    scales = make_unit_scales(*MODELS) | {"mhsa": 2.0, "centre": 3.0}
    run = make_run(
        make_csi_outcomes("room", scales, has_cells=True), make_csi_outcomes("hall", scales)
    )
    labels = get_figure_texts(build_exhibit("claims-figure", run).content)
    start_index = labels.index("Effective CSI lowers the mean error.")
    assert labels[start_index + 1 : start_index + 13] == [
        *("the paper", "≥ 22%"),
        *("primary test", "50%", "✔", "✔"),
        *("room", "50%", "✔", "✔"),
        *("0", "20%"),  # the scale
    ]

    labels = get_figure_texts(build_exhibit("claims-figure", public_run).content)
    assert {"lab", "lab*", "hall, random split"} <= set(labels)
    assert not any("made-up" in text for text in labels)

    full_text = " ".join(get_figure_texts(build_exhibit("claims-figure-all", public_run).content))
    assert all(claim.words in full_text for entry in PAPERS for claim in entry.paper.claims)


def test_claims_figure_shows_absolute_margin_for_near_zero_errors():
    # The mean errors under the random split are 22 and 44 mm, and the resolution is 5 mm.
    scales = make_unit_scales(*MODELS) | {"mhsa": 0.04, "mhsa-ec": 0.08}
    labels = get_figure_texts(
        build_exhibit("claims-figure", make_run(make_csi_outcomes("hall", scales))).content
    )
    start_index = labels.index(
        "hall, random split", labels.index("Effective CSI lowers the mean error.")
    )
    assert labels[start_index + 1 : start_index + 4] == ["\N{MINUS SIGN}0.02 m", "✘", "?"]


def test_later_days_are_shown_beside_five_folds_with_surveyed_fraction():
    outcomes, trace_indices = make_site_outcomes("mall"), np.arange(10)
    for protocol, error_m, fold_count, visited_count in (
        ("later-days", 3.0, 1, 4),
        ("later-days-by-folds", 1.5, 5, 8),
    ):
        groups = {"trace": trace_indices, "fold": trace_indices % fold_count}
        groups["visited"] = trace_indices < visited_count
        errors = quantise_lengths(np.full(10, error_m), "system")
        arrays = {"error": errors, "radius": errors, "floors_off": np.zeros(10, int)}
        outcomes.protocols[protocol] = ProtocolOutcomes(
            groups, {"search+waypoints": Outcome(MethodRecord(), arrays)}
        )
    run = make_run(outcomes)
    assert [
        (row["trained on"], str(row["waypoints surveyed"]), row["Our system"].value)
        for row in build_exhibit("robust-table-later-days", run).content
    ] == [("the first day", "40%", 3), ("the other four folds", "80%", 1.5)]
    finding = summarise_later_days(RunSummary(run.numbers, [outcomes.subject]))
    assert "3.00\xa0m with 40% against 1.50\xa0m with 80% on mall" in finding.details


def test_null_control_table_lists_every_control(public_run):
    rows = build_exhibit("null-control-table", public_run).content
    assert [(row["protocol"], row["difference"].value) for row in rows] == [
        ("later sessions", 0),
        ("random split", 0),
    ]


def test_walk_figure_distinguishes_start_floor_plan_and_ground_truth(public_run, monkeypatch):
    plan = SimpleNamespace(corridors=box(0, 0, 40, 4))
    truth = np.c_[np.zeros(36), np.arange(36), np.full(36, 2)]
    test_walks = SimpleNamespace(
        ground_truth=truth, walks=[(SimpleNamespace(name="F1", plan=plan), None)] * 12
    )
    predictions = {solution.name: truth + 1 for solution in solutions.SOLUTIONS}
    for site_results in public_run.sites:
        monkeypatch.setitem(
            vars(site_results),
            "folds",
            SimpleNamespace(test_set=test_walks, predictions=predictions),
        )
    figure = build_exhibit("competition-figure-walks", public_run).content
    assert {"True walk", "Its start", "Corridor", "Our system"} <= set(figure.legend_handles)
    truth_line, start_marker, *estimate_lines = figure.panels[0].lines
    assert start_marker.get_xydata().tolist() == [[18, 2]]  # Trace 6 has the median error.
    assert all(truth_line.get_lw() > 3 * line.get_lw() for line in estimate_lines)


def test_drift_figure_plots_mean_error_of_each_session(public_run, monkeypatch):
    for csi_run in public_run.csi:
        truth = SimpleNamespace(sessions=np.array(["day9", "day10"])[CAPTURE_INDICES // 5])
        monkeypatch.setitem(vars(csi_run), "truth", truth)
    axis, _ = build_exhibit("robust-figure-drift", public_run).content.panels
    assert [label.get_text() for label in axis.get_xticklabels()] == ["day9", "day10"]
    assert axis.lines[0].get_ydata().tolist() == pytest.approx([3, 8])


def test_stage_error_map_shows_plugin_and_its_counterpart_on_one_floor(user_run, monkeypatch):
    test_set = SimpleNamespace(
        ground_truth=np.c_[np.zeros(36), np.arange(36) // 3, np.zeros(36)],
        get_floor_mask=lambda floor: np.arange(36) >= 30,
    )
    floor = SimpleNamespace(name="F1", plan=None, walks=[])
    folds = SimpleNamespace(test_set=test_set, floors=[floor])
    monkeypatch.setitem(vars(user_run.sites[0]), "folds", folds)
    plugin_axis, baseline_axis = build_exhibit("own-stage-figure-map", user_run).content.panels
    assert plugin_axis.collections[0].get_offsets().tolist() == [[10, 0], [11, 0]]
    assert plugin_axis.collections[0].get_array().tolist() == pytest.approx([0.6, 0.61])
    assert baseline_axis.get_title().startswith("kNN\n")


def test_near_uniform_attention_spans_colour_map():
    (axis,) = Panels(1).panels
    plot_attention(axis, np.linspace(0.95, 1.05, 100).reshape(10, 10))
    (image,) = axis.images
    assert image.norm(np.array([0.95, 1, 1.05])).tolist() == pytest.approx([0, 0.5, 1], abs=0.06)


def test_saved_figure_has_literal_names_no_type_3_font_and_narrow_variant(user_run, tmp_path):
    figure = build_exhibit("own-figure-protocols", user_run).content
    saved_figure = save_figure(figure, tmp_path, "errors")
    legend_text = figure.legends[0].get_texts()[0]
    assert (legend_text.get_text(), legend_text.get_parse_math()) == (PLUGIN_METHOD, False)
    assert b"/Type3" not in saved_figure.pdf_path.read_bytes()
    assert b"/FontFile2" in saved_figure.pdf_path.read_bytes()

    assert saved_figure.narrow.width <= 1.2 * PHONE_WIDTH_IN * 96 < saved_figure.wide.width
    assert saved_figure.narrow.height > saved_figure.wide.height
    assert Image.open(saved_figure.narrow.path).convert("L").getextrema()[0] < 50
    assert min(text.get_size() for text in figure.findobj(Text) if text.get_text()) >= 8
    darkest_level, _ = Image.open(saved_figure.wide.path).convert("L").getextrema()
    assert darkest_level < 50  # The image is not blank.


def test_author_names_methods_and_chooses_curves_and_test_of_one_panel(user_run):
    names = ((PLUGIN_METHOD, "TreeLoc"), ("knn", "KNN [3]"), ("_room", "Room A"))
    options = {"names": names, "curves": ("knn", PLUGIN_METHOD), "protocol": "random"}
    figure_content = build_exhibit("own-figure-errors", user_run, **options)
    (axis,) = figure_content.content.panels
    assert list(figure_content.content.legend_handles) == ["KNN [3]", "TreeLoc"]
    assert figure_content.notes == ["The test is on Room A (random split), with 10 packets."]
    # Under the random split kNN's errors are 0.1 to 1 m, and the plugin's are half of those.
    cdf_by_colour = {line.get_color(): np.interp(0.42, *line.get_data()) for line in axis.lines}
    handles = figure_content.content.legend_handles.values()
    assert [cdf_by_colour[handle.get_color()] for handle in handles] == pytest.approx([0.4, 0.8])

    first_row = build_exhibit("own-table", user_run, **options).content[0]
    assert (first_row["dataset"], first_row["method"]) == ("Room A", "TreeLoc")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"curves": ("kmn",)}, "report.curves has 'kmn'; choose from .*knn"),
        ({"dataset": "rom"}, "report.dataset is 'rom'; choose from _room"),
        ({"curves": ("knn", "wknn"), "names": (("knn", "A"), ("wknn", "A"))}, "the same name"),
    ],
)
def test_invalid_report_option_is_rejected(user_run, options, message):
    with pytest.raises(InputError, match=message):
        build_result("own-figure-errors", user_run, **options)


def test_text_that_an_author_prints_says_neither_ours_nor_yours(user_run):
    for key, exhibit in EXHIBITS.items():
        if exhibit.place == "own" and exhibit.from_outcomes:
            texts = [
                exhibit.title,
                exhibit.caption,
                *get_exhibit_texts(build_exhibit(key, user_run)),
            ]
            assert not re.search(r"(?i)\b(y?ours?|measured)\b", " ".join(texts)), key


def test_leaderboard_sets_our_method_beside_best_baseline_and_published_error():
    scales = make_unit_scales(*MODELS) | {"robust": 0.2, "wknn": 0.5}
    run = make_run(
        make_csi_outcomes("hwild-office", scales),
        make_csi_outcomes("made-up", scales, origin="simulated"),
        make_csi_outcomes("mine", scales, own=True),
        make_site_outcomes("mall"),
        make_route_outcomes("museum"),
    )
    rows = build_exhibit("leaderboard-table", run).content
    assert [row["data"] for row in rows] == [
        *("hwild-office", "mall", "mall, waypoints", "museum", "museum, live")
    ]
    columns = ("ours", "best baseline", "ours / best", "the paper's method", "published")
    assert [rows[0][column].value for column in columns] == pytest.approx(
        [1.1, 2.75, 0.4, 5.5, 1.601]
    )
    assert rows[0]["the best baseline is"] == "Weighted kNN"
    assert [row["ours / best"].value for row in rows[3:]] == pytest.approx([0.25, 0.5])
    assert "Published by others" in build_exhibit("leaderboard-figure", run).content.legend_handles


def test_routes_table_has_score_and_third_quartile_of_each_method():
    rows = build_exhibit(
        "competition-table-routes", make_run(make_route_outcomes("museum"))
    ).content
    assert [(row["score"].value, row["third quartile"].value) for row in rows] == [
        (11, 15.5),
        (5.5, 7.75),
        (22, 31),
    ]


def test_published_rows_of_table_2_come_first(public_run):
    assert "(published)" in build_exhibit("mhsa-table-2", public_run).content[0]["dataset"]


def test_every_exhibit_has_caption_and_every_figure_has_alt_text():
    for key, exhibit in EXHIBITS.items():
        assert exhibit.caption and (exhibit.prose or exhibit.place == "first"), key
        assert bool(exhibit.alt) == isinstance(exhibit, Figure), key


def test_example_paper_exhibits_render_or_state_reason(public_run):
    paper = load_object(f"{REPOSITORY_ROOT}/workflow/configs/my_paper/paper.py:PAPER")
    outcomes = make_csi_outcomes("lab", make_unit_scales("knn", "knn-vote-of-25"))
    table, figure = (
        exhibit.build_content(make_run(outcomes)).content for exhibit in paper.exhibits
    )
    assert str(table[0]["the vote"]).startswith("5.50 [")
    assert "lab (measured)" in get_figure_texts(figure)
    assert all(isinstance(exhibit.build_content(public_run), Nothing) for exhibit in paper.exhibits)


def test_exhibit_may_return_plain_rows_or_none(public_run):
    rows = [{"dataset": "hall", "verdict": "supported"}]
    table = Table("k", "Title", "Caption", lambda run: rows)
    assert table.build_content(public_run) == ExhibitContent(rows)
    figure = Figure("k", "Title", "Caption", lambda run: None)
    assert isinstance(figure.build_content(public_run), Nothing)
