"""From the outcomes and results.csv to the report: notebooks and HTML pages."""


rule notebooks:
    """Run the notebooks with papermill on this run's outcomes, to build its tables and figures."""
    input:
        define_rerun_trigger("notebooks"),
        get_exhibits_trigger,
        outcomes_paths=OUTCOMES_PATHS,
        results_path=rules.results.output.results_path,
    output:
        NOTEBOOK_PATHS,
        [report(path, "../notebooks/caption.rst", "Notebooks") for path in NOTEBOOK_HTML_PATHS],
    params:
        call=define_call(
            "indoorlab.runner.steps.notebooks:run_notebooks",
            code_roots=[*list_source_paths(NOTEBOOKS), *PAPER_MODULE_PATHS],
            watched_paths=[*list_source_paths(NOTEBOOKS), TEMPLATE_DIRECTORY, *PAPER_DIRECTORIES],
            options=study.config.report.model_dump(),
        ),
        files=serialise_named_files,
    message:
        "running the notebooks on this run"
    log:
        "results/logs/notebooks.log",
    resources:
        mem_mb=2000,
        runtime=15,
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


# Each table and figure can be requested by its path, which is the name of an alias rule.
for file in EXHIBIT_FILES:

    rule:
        name:
            f"reports/{file}"
        input:
            NOTEBOOK_PATHS,


rule reference_notebooks:
    """Recompute the reference run's results, and run the notebooks on them. It needs no job."""
    input:
        define_rerun_trigger("reference_notebooks"),
    output:
        results_path=REBUILT_RESULTS_PATH,
    params:
        call=define_call(
            "indoorlab.runner.steps.notebooks:rebuild_reference_exhibits",
            code_roots=[*list_source_paths(REFERENCE_NOTEBOOKS), *PAPER_MODULE_PATHS],
            watched_paths=[
                *list_source_paths(REFERENCE_NOTEBOOKS),
                TEMPLATE_DIRECTORY,
                reference.REFERENCE_OUTCOMES,
                reference.REFERENCE_JOBS,
                *(reference.REFERENCE_DIRECTORY / name for name in ("figures", "layout")),
                *PUBLISHED_VALUE_PATHS,
            ],
        ),
        files=serialise_named_files,
    message:
        "running the notebooks on the reference run"
    log:
        "results/logs/reference-notebooks.log",
    resources:
        mem_mb=2000,
        runtime=15,
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


# A study of only the user's data has nothing to compare with the reference run.
REFERENCE_INPUTS = [
    REBUILT_RESULTS_PATH,
    *expand(signatures.get_signatures_path("{group}"), group=signatures.GROUPS),
]


rule page:
    """Write the HTML pages of the report, including the result of the regression check."""
    input:
        define_rerun_trigger("page"),
        NOTEBOOK_PATHS,
        REFERENCE_INPUTS if study.has_built_in_data else [],
        outcomes_paths=OUTCOMES_PATHS,
        results_path=rules.results.output.results_path,
    output:
        ["reports/accepted.html"] if study.has_built_in_data else [],
        "reports/this-run.html",
        multiext("reports/tables/verdict-table", ".csv", ".md", ".tex"),
        index_path="reports/index.html",
    params:
        call=define_call(
            "indoorlab.runner.steps.report:write_report",
            code_roots=PAPER_PATHS,
            watched_paths=[
                TEMPLATE_DIRECTORY, "config.yaml", "README.md", reference.REFERENCE_DIRECTORY
            ],
            datasets=list(study.descriptions.values()),
            has_reference=study.has_built_in_data,
        ),
        files=serialise_named_files,
    message:
        "writing {output.index_path}"
    log:
        "results/logs/page.log",
    resources:
        mem_mb=1000,
        runtime=10,
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND
