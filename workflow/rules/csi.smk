"""The CSI study: write the sheet, prepare the dataset, tune, and train."""


rule csi_sheet:
    """List a pinned dataset's captures in a sheet, in the same format as a user's."""
    input:
        define_rerun_trigger("csi_sheet"),
    output:
        sheet_path=f"{CSI_DIRECTORY}/sheet.csv",
    params:
        call=define_call(
            "indoorlab.datasets.sheets:write_sheet",
            code_roots=lambda wildcards: [study.pinned_datasets[wildcards.name].defined_in],
            watched_paths=get_raw_paths,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: writing its sheet"
    log:
        "results/logs/{name}/sheet.log",
    priority: READING_PRIORITY
    localrule: True
    resources:
        **define_resources(JobCost(1)),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule csi_prepare:
    """Read the captures and split their packets. The test ground truth is a separate file."""
    input:
        define_rerun_trigger("csi_prepare"),
        sheet_path=get_sheet_path,
    output:
        dataset_path=DATASET_PATH,
        truth_path=f"{SPLIT_DIRECTORY}/truth.json",
    params:
        call=define_call(
            "indoorlab.csi.steps.prepare:prepare_dataset",
            watched_paths=get_raw_paths,
            packet_limits=get_packet_limits,
            unsurveyed_packets=lambda wildcards: get_csi_config(wildcards).unsurveyed_packets,
            origin_count=lambda wildcards: get_csi_config(wildcards).origins,
            transmitters=lambda wildcards: get_csi_config(wildcards).transmitters,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: reading captures for the {wildcards.split} split"
    log:
        "results/logs/{name}/prepare-{split}.log",
    priority: READING_PRIORITY
    resources:
        **define_resources(estimate_reading),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule csi_tune:
    """Tune one model with Hyperopt, on the validation packets of a leak-free split."""
    input:
        define_rerun_trigger("csi_tune"),
        dataset_path=DATASET_PATH,
        primary_tuning_paths=list_primary_tuning_paths,
    output:
        tuning_path=f"{CSI_DIRECTORY}/tuning/{{split}}/{{method}}.json",
    params:
        call=define_call(
            "indoorlab.csi.steps.study:tune_model",
            code_roots=list_model_code_roots,
            checkpoint_directories=list_tuning_checkpoints,
            model_name=lambda wildcards: get_method(wildcards).source,
            settings=get_model_settings,
            trial_count=lambda wildcards: get_csi_config(wildcards).trials,
            max_packets=lambda wildcards: get_csi_config(wildcards).tuning_packets,
            device=study.config.device,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: tuning {wildcards.method} on the {wildcards.split} split"
    log:
        "results/logs/{name}/tune-{split}-{method}.log",
    priority: define_priority(estimate_tuning, TUNING_PRIORITY)
    resources:
        **define_resources(estimate_tuning),
        gpu=get_gpu_count,
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule csi_train_deterministic:
    """Fit a method that has no seed on every fold or origin, and predict the test packets."""
    input:
        define_rerun_trigger("csi_train_deterministic"),
        dataset_path=DATASET_PATH,
        tuning_paths=list_training_tuning_paths,
    output:
        predictions_path=f"{SPLIT_DIRECTORY}/{{method}}.predictions",
    wildcard_constraints:
        method=build_method_pattern(has_seeds=False),
    params:
        call=define_training_call(
            "indoorlab.csi.steps.study:train_model", f"{SPLIT_DIRECTORY}/{{method}}", seed_count=1
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: training {wildcards.method} on the {wildcards.split} split"
    log:
        "results/logs/{name}/train-{split}-{method}.log",
    priority: define_priority(estimate_all_folds)
    resources:
        **define_resources(estimate_all_folds),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule csi_calibrate:
    """Fit one of the folds that select the epoch, decoder and radius for all seeds of a method."""
    input:
        define_rerun_trigger("csi_calibrate"),
        dataset_path=DATASET_PATH,
        tuning_paths=list_training_tuning_paths,
    output:
        calibration_path=f"{CALIBRATION_DIRECTORY}.json",
    params:
        call=define_training_call(
            "indoorlab.csi.steps.study:fit_calibration_fold",
            CALIBRATION_DIRECTORY,
            shard_count=get_calibration_fold_count,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: calibrating {wildcards.method} on the {wildcards.split} split, "
        "fold {wildcards.fold}"
    log:
        "results/logs/{name}/calibrate-{split}-{method}-fold{fold}.log",
    priority: define_priority(estimate_run, TUNING_PRIORITY)
    resources:
        **define_resources(estimate_run),
        gpu=get_gpu_count,
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule csi_train:
    """Train one seed of a method on one fold or origin, and predict its test packets."""
    input:
        define_rerun_trigger("csi_train"),
        dataset_path=DATASET_PATH,
        tuning_paths=list_training_tuning_paths,
        calibration_paths=list_calibration_paths,
    output:
        run_path=f"{RUN_DIRECTORY}.run",
    params:
        call=define_training_call(
            "indoorlab.csi.steps.study:train_run", RUN_DIRECTORY, shard_count=get_fold_count
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: training {wildcards.method} on the {wildcards.split} split, "
        "seed {wildcards.seed}, fold {wildcards.fold}"
    log:
        "results/logs/{name}/train-{split}-{method}-seed{seed}-fold{fold}.log",
    priority: define_priority(estimate_run)
    resources:
        **define_resources(estimate_run),
        gpu=get_gpu_count,
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule csi_merge:
    """Combine a method's runs, and calibrate each fold's radius on the other folds."""
    input:
        define_rerun_trigger("csi_merge"),
        run_paths=list_run_paths,
    output:
        predictions_path=f"{SPLIT_DIRECTORY}/{{method}}.predictions",
    wildcard_constraints:
        method=build_method_pattern(has_seeds=True),
    params:
        call=define_call(
            "indoorlab.csi.steps.study:merge_runs",
            seed_count=lambda wildcards: get_csi_config(wildcards).seeds,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: merging the runs of {wildcards.method} on the {wildcards.split} split"
    log:
        "results/logs/{name}/merge-{split}-{method}.log",
    localrule: True
    resources:
        **define_resources(JobCost(0.3)),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND
