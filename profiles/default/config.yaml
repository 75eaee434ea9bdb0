# After a crash, rerun incomplete jobs. The workflow takes its own file lock, which the operating
# system releases when the process exits.
rerun-incomplete: true
nolock: true
# Scheduling is faster than with the default ILP solver, and as good for single-threaded jobs.
scheduler: greedy
quiet: [reason, host]
# Compare checksums up to this size, so that touching or copying a result triggers no rerun.
max-checksum-file-size: 4GB
# software-env is omitted because moving the project triggers it. Job specs hash the environment.
rerun-triggers: [code, input, mtime, params]
# With each job's mem_mb, this keeps the jobs and Snakemake itself within 8 GB.
resources: {mem_mb: 7200}
