"""The workflow from raw data to reports/index.html. Run `snakemake --cores 8 reports/all`."""

from pathlib import Path

from indoorlab.core.progress import configure_logging
from indoorlab.runner.config import merge_overlay, read_config
from indoorlab.runner.launch import exit_on_input_error, load_study

configure_logging()

with exit_on_input_error():
    read_config(Path("config.yaml"))  # before Snakemake parses it, for clearer error messages
    # Until the configfile directive, `config` holds only the values of --configfile and --config.
    study = load_study(merge_overlay(Path("config.yaml"), config))

    configfile: "config.yaml"

    include: "workflow/rules/common.smk"
    include: "workflow/rules/csi_inputs.smk"
    include: "workflow/rules/csi.smk"
    include: "workflow/rules/competition.smk"
    include: "workflow/rules/papers.smk"
    include: "workflow/rules/rssi.smk"
    include: "workflow/rules/scoring.smk"
    include: "workflow/rules/report.smk"


onstart:
    rule_support.reduce_job_overhead()
    with exit_on_input_error():
        study.start()
    rule_support.prepare_manifests()


rule:
    name: "reports/all"
    default_target: True
    input:
        rules.page.output,
        rules.results.output,
        NOTEBOOK_PATHS,
    message:
        "done: open reports/index.html"
