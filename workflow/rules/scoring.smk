"""From predictions to numbers: the signatures, each dataset's outcomes, and results.csv."""


rule signatures:
    """Run each reader, stage and method on small inputs, and record its regression signature."""
    input:
        define_rerun_trigger("signatures"),
    output:
        signatures_path=signatures.get_signatures_path("{group}"),
    params:
        call=define_call(
            "indoorlab.runner.regression.signatures:record_signatures",
            cache_key=lambda wildcards: signatures.compute_cache_key(wildcards.group),
        ),
        files=serialise_named_files,
    message:
        "computing the signatures of the {wildcards.group} code"
    log:
        "results/logs/signatures-{group}.log",
    priority: 25
    resources:
        **define_resources(JobCost(25, 900)),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule csi_outcomes:
    """Compute the error of every test packet, from the predictions and the ground truth."""
    input:
        define_rerun_trigger("csi_outcomes"),
        predictions_paths=list_predictions_paths,
        truth_paths=list_truth_paths,
        dataset_path=f"{CSI_DIRECTORY}/{SplitName.HELD_OUT}/dataset.safetensors",
        sheet_path=get_sheet_path,
        signatures_paths=define_signatures_input("csi"),
    output:
        outcomes_path=OUTCOMES_PATTERN,
    wildcard_constraints:
        name=build_wildcard_pattern(study.csi_names),
    params:
        call=define_call(
            "indoorlab.runner.steps.scoring:score_csi",
            watched_paths=lambda wildcards: list(get_external_predictions(wildcards).values()),
            dataset=lambda wildcards: study.descriptions[wildcards.name],
            methods_by_split=get_methods_by_split,
            plugin_models=list(study.config.own_models),
            external_predictions=get_external_predictions,
            dataset_hash=compute_dataset_hash,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: scoring"
    log:
        "results/logs/{name}/score.log",
    localrule: True
    resources:
        **define_resources(JobCost(3, 1000)),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule site_outcomes:
    """Compute the error at every waypoint, from the predictions of all folds."""
    input:
        define_rerun_trigger("site_outcomes"),
        index_path=f"{SITE_DIRECTORY}/floors.json",
        predictions_paths=expand(
            f"{SITE_DIRECTORY}/fold-{{fold}}.predictions", fold=range(FOLD_COUNT), name="{name}"
        ),
        later_days_path=f"{SITE_DIRECTORY}/later-days.predictions",
        signatures_paths=define_signatures_input("traces"),
    output:
        outcomes_path=OUTCOMES_PATTERN,
    wildcard_constraints:
        name=build_wildcard_pattern(TRACE_FOLD_SITES),
    params:
        call=define_call(
            "indoorlab.runner.steps.scoring:score_site",
            dataset=lambda wildcards: study.descriptions[wildcards.name],
            dataset_hash=compute_dataset_hash,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: scoring"
    log:
        "results/logs/{name}/score.log",
    resources:
        **define_resources(estimate_reading),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule route_outcomes:
    """Compute the error at every waypoint of a site of repeated routes."""
    input:
        define_rerun_trigger("route_outcomes"),
        index_path=f"{SITE_DIRECTORY}/floors.json",
        official_path=f"{SITE_DIRECTORY}/routes-official.predictions",
        predictions_paths=expand(
            f"{SITE_DIRECTORY}/routes-{{fold}}.predictions", fold=range(FOLD_COUNT), name="{name}"
        ),
        signatures_paths=define_signatures_input("traces"),
    output:
        outcomes_path=OUTCOMES_PATTERN,
    wildcard_constraints:
        name=build_wildcard_pattern(ROUTE_SITES),
    params:
        call=define_call(
            "indoorlab.runner.steps.scoring:score_routes",
            dataset=lambda wildcards: study.descriptions[wildcards.name],
            dataset_hash=compute_dataset_hash,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: scoring"
    log:
        "results/logs/{name}/score.log",
    resources:
        **define_resources(JobCost(5, 1000)),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule general_outcomes:
    """Score the general model on the pooled waypoints of its sites."""
    input:
        define_rerun_trigger("general_outcomes"),
        index_paths=rules.general_model.input.index_paths,
        predictions_path=rules.general_model.output.predictions_path,
        signatures_path=signatures.get_signatures_path("traces"),
    output:
        outcomes_path=OUTCOMES_PATTERN,
    wildcard_constraints:
        name=build_wildcard_pattern(POOLED_NAMES),
    params:
        call=define_call(
            "indoorlab.runner.steps.scoring:score_general_model", dataset_hash=compute_dataset_hash
        ),
        files=serialise_named_files,
    message:
        "scoring the general model"
    log:
        "results/logs/{name}/score.log",
    localrule: True
    resources:
        **define_resources(JobCost(5, 1000)),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule results:
    """Compute the table of every metric and verdict, with its origin and protocol."""
    input:
        define_rerun_trigger("results"),
        outcomes_paths=OUTCOMES_PATHS,
    output:
        results_path=str(reference.RESULTS_PATH),
    params:
        call=define_call(
            "indoorlab.runner.steps.scoring:gather_results",
            code_roots=PAPER_PATHS,
            watched_paths=PUBLISHED_VALUE_PATHS,
            datasets=study.available_names,
        ),
        files=serialise_named_files,
    message:
        "gathering {output.results_path}"
    log:
        "results/logs/results.log",
    localrule: True
    resources:
        **define_resources(JobCost(10)),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND
