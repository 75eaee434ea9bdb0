"""The Python side of the Snakemake workflow: config, planning, jobs, steps and regression check."""
