#!/usr/bin/env bash
# Runs a small study on a one-node Slurm on loopback and locally, and compares the tables.
# Needs root, and Debian's slurmctld, slurmd, slurm-client and munge. It stops what it starts.
# BIN names the directory with indoorlab and snakemake, if that is not .venv/bin.
set -euo pipefail
bin=${BIN:-$(realpath "$(dirname "$0")/../../.venv/bin")}
work=$(mktemp -d)
chmod 755 "$work"
mkdir "$work/state" "$work/spool"
export SLURM_CONF=$work/slurm.conf
# The executor clears SLURM_* inside a job. This wrapper passes SLURM_CONF to srun.
mkdir "$work/bin"
printf '#!/bin/sh\nSLURM_CONF=%q exec %q "$@"\n' "$SLURM_CONF" "$(command -v srun)" > "$work/bin/srun"
chmod +x "$work/bin/srun"
PATH=$work/bin:$PATH

cat > "$SLURM_CONF" <<CONF
ClusterName=indoorlab
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=local Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF

trap 'kill $(cat "$work"/*.pid) 2>/dev/null; sleep 2; rm -rf "$work"' EXIT
mungekey --create --keyfile "$work/munge.key"
munged --force --key-file "$work/munge.key" --socket "$work/munge.socket" \
  --pid-file "$work/munged.pid" --log-file "$work/munged.log" --seed-file "$work/munged.seed"
slurmctld
slurmd

study=(reports/results.csv --config 'only=[sim-lab]' 'models=[robust]'
  'csi={sim-lab: {experiments: []}}')
"$bin/indoorlab" init "$work/local"
"$bin/indoorlab" init "$work/cluster"
(cd "$work/local" && "$bin/snakemake" --cores 2 "${study[@]}")
mkdir -p "$work/cluster/results/.receipts"
cp -r "$work/local/results/signatures" "$work/cluster/results/"
cp "$work"/local/results/.receipts/signatures-*.json "$work/cluster/results/.receipts/"
(cd "$work/cluster" && "$bin/snakemake" --workflow-profile slurm \
  --slurm-no-account --slurm-status-command squeue --slurm-init-seconds-before-status-checks 3 \
  "${study[@]}")
cmp "$work/local/reports/results.csv" "$work/cluster/reports/results.csv"
echo "the same table as from a local run, from these Slurm jobs:"
squeue --states=COMPLETED --Format=Comment:80,TimeLimit,TimeUsed,MinMemory
