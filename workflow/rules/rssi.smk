"""The RSSI study: read each official split, train and predict with every method, and score."""


rule rssi_split:
    """Read the published files, and separate the test locations from the models' inputs."""
    input:
        define_rerun_trigger("rssi_split"),
    output:
        inputs_path=f"{RSSI_DIRECTORY}/inputs.safetensors",
        truth_path=f"{RSSI_DIRECTORY}/truth.safetensors",
    params:
        call=define_call(
            "indoorlab.datasets.rssi_splits:write_split",
            code_roots=lambda wildcards: [study.pinned_datasets[wildcards.name].defined_in],
            watched_paths=get_raw_paths,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: reading the official split"
    log:
        "results/logs/{name}/split.log",
    priority: READING_PRIORITY
    resources:
        **define_resources(estimate_reading),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule rssi_predict:
    """Tune, calibrate and fit one seed of a method, and locate the test scans."""
    input:
        define_rerun_trigger("rssi_predict"),
        inputs_path=rules.rssi_split.output.inputs_path,
    output:
        run_path=f"{RSSI_DIRECTORY}/{{method}}/seed{{seed}}.run",
    params:
        call=define_call(
            "indoorlab.rssi.steps.study:run_method",
            code_roots=list_rssi_code_roots,
            trials=lambda wildcards: study.config.rssi[wildcards.name].trials,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: training {wildcards.method}, seed {wildcards.seed}"
    log:
        "results/logs/{name}/{method}-seed{seed}.log",
    priority: define_priority(estimate_rssi_training)
    resources:
        **define_resources(estimate_rssi_training),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule rssi_merge:
    """Combine the predictions of a method's seeds."""
    input:
        define_rerun_trigger("rssi_merge"),
        run_paths=list_rssi_run_paths,
    output:
        predictions_path=f"{RSSI_DIRECTORY}/{{method}}.predictions",
    params:
        call=define_call("indoorlab.rssi.steps.study:merge_seeds", seed_count=get_rssi_seed_count),
        files=serialise_named_files,
    message:
        "{wildcards.name}: merging the seeds of {wildcards.method}"
    log:
        "results/logs/{name}/merge-{method}.log",
    localrule: True
    resources:
        **define_resources(JobCost(0.3)),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule rssi_outcomes:
    """Compute the error of every test scan, from the predictions and the ground truth."""
    input:
        define_rerun_trigger("rssi_outcomes"),
        predictions_paths=expand(
            rules.rssi_merge.output.predictions_path, method=MODELS_BY_METHOD, name="{name}"
        ),
        truth_path=rules.rssi_split.output.truth_path,
        signatures_paths=define_signatures_input("rssi"),
    output:
        outcomes_path=OUTCOMES_PATTERN,
    wildcard_constraints:
        name=build_wildcard_pattern(study.rssi_names),
    params:
        call=define_call(
            "indoorlab.runner.steps.rssi_scoring:score_rssi",
            dataset=lambda wildcards: study.descriptions[wildcards.name],
            dataset_hash=compute_dataset_hash,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: scoring"
    log:
        "results/logs/{name}/score.log",
    localrule: True
    resources:
        **define_resources(JobCost(1)),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND
