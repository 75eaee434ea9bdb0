# snakemake --workflow-profile slurm reports/all
executor: slurm
jobs: 64
rerun-incomplete: true
nolock: true
scheduler: greedy
quiet: [reason, host]
max-checksum-file-size: 4GB
rerun-triggers: [code, input, mtime, params]
latency-wait: 60
# A job that fails is submitted again with twice the time and memory, and resumes.
retries: 2
# Name your partition and account here if the cluster needs them.
# default-resources: {slurm_partition: compute, slurm_account: my-lab}
