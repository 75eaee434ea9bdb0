"""The competition study: parse each site once, then predict five folds and the later days."""


rule site_parse:
    """Parse the traces into columnar arrays, with one file per floor."""
    input:
        define_rerun_trigger("site_parse"),
    output:
        index_path=f"{SITE_DIRECTORY}/floors.json",
    params:
        call=define_call(
            "indoorlab.traces.io.site:parse_site",
            watched_paths=get_raw_paths,
            layout=get_site_layout,
            directory=lambda wildcards: study.raw_data[wildcards.name].path,
            manifest_path=get_manifest_path,
            levels=lambda wildcards: study.raw_data[wildcards.name].floor_levels,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: parsing traces"
    log:
        "results/logs/{name}/parse.log",
    priority: READING_PRIORITY
    resources:
        **define_resources(estimate_reading),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule site_fold:
    """Fit every stage on four folds, and predict the fifth with every solution."""
    input:
        define_rerun_trigger("site_fold"),
        index_path=f"{SITE_DIRECTORY}/floors.json",
    output:
        predictions_path=f"{SITE_DIRECTORY}/fold-{{fold}}.predictions",
    params:
        call=define_call(
            "indoorlab.traces.steps.study:run_fold",
            code_roots=[PluginSpec.parse(spec).path for spec in study.config.own_stages.values()],
            watched_paths=get_raw_paths,  # the floor index does not reflect their content
            layout=get_site_layout,
            solutions=[solution.to_dict() for solution in plan_solutions(study.config)],
            plugin_specs=study.config.own_stages,
            settings=get_site_settings,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: fold {wildcards.fold}"
    log:
        "results/logs/{name}/fold-{fold}.log",
    priority: define_priority(estimate_site_fold)
    resources:
        **define_resources(estimate_site_fold),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule site_later_days:
    """Fit on the site's first day, and predict the walks of the later days, if there are any."""
    input:
        define_rerun_trigger("site_later_days"),
        index_path=f"{SITE_DIRECTORY}/floors.json",
    output:
        predictions_path=f"{SITE_DIRECTORY}/later-days.predictions",
    params:
        call=define_call(
            "indoorlab.traces.steps.later_days:run_later_days",
            watched_paths=get_raw_paths,  # the floor index does not reflect their content
            layout=get_site_layout,
            settings=get_site_settings,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: later days"
    log:
        "results/logs/{name}/later-days.log",
    priority: define_priority(estimate_later_days)
    resources:
        **define_resources(estimate_later_days),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule route_fold:
    """Fit on the training logs outside one fold of routes, and predict it or the testing logs."""
    input:
        define_rerun_trigger("route_fold"),
        index_path=f"{SITE_DIRECTORY}/floors.json",
    output:
        predictions_path=f"{SITE_DIRECTORY}/routes-{{split}}.predictions",
    wildcard_constraints:
        split=r"\d+|official",
    params:
        call=define_call(
            "indoorlab.traces.steps.routes:run_route_fold",
            watched_paths=get_raw_paths,  # the floor index does not reflect their content
            layout=get_site_layout,
            settings=get_site_settings,
        ),
        files=serialise_named_files,
    message:
        "{wildcards.name}: routes, split {wildcards.split}"
    log:
        "results/logs/{name}/routes-{split}.log",
    priority: define_priority(estimate_site_fold)
    resources:
        **define_resources(estimate_site_fold),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND


rule general_model:
    """Compare one MLP trained on all the sites with one MLP per site."""
    input:
        define_rerun_trigger("general_model"),
        index_paths=expand(f"{SITE_DIRECTORY}/floors.json", name=GENERAL_MODEL_SITES),
    output:
        predictions_path="results/sites/general.predictions",
    params:
        call=define_call(
            "indoorlab.traces.steps.general_model:compare_site_models",
            watched_paths=[
                path for name in GENERAL_MODEL_SITES for path in study.raw_data[name].input_paths
            ],
            epochs=lambda _: study.config.sites[GENERAL_MODEL_SITES[0]].network_epochs,
        ),
        files=serialise_named_files,
    message:
        "training the general model on all sites"
    log:
        "results/logs/general.log",
    priority: define_priority(estimate_general_model)
    resources:
        **define_resources(estimate_general_model),
    conda:
        ENVIRONMENT_PATH
    shell:
        STEP_COMMAND
