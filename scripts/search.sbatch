#!/bin/bash
# A campaign on many ranks, which share the scoring and, with --spread, the evaluations.
#
#   sbatch [SBATCH OPTIONS] scripts/search.sbatch DIR --command 'sim {temperature}' --budget 200 [--spread]
#
# The arguments are those of `physbo-mpi run`. Set SLURM_MPI_TYPE to pmi2 for MPICH, or to pmix for Open MPI.
#SBATCH --job-name=physbo-search
#SBATCH --ntasks=2
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# srun passes USR1 on to the ranks, where TERM would make it kill them.
trap 'stopped=1 woken=1; kill -USR1 $! 2>/dev/null' USR1 TERM
srun --kill-on-bad-exit physbo-mpi run "$@" &

# A signal ends `wait` early.
woken=1
while [[ $woken ]]; do
    woken=
    wait $!
    status=$?
done

# 75 is a clean stop. A job that is no longer RUNNING was cancelled, or SLURM is requeueing it already.
if [[ $status = 75 || (${stopped:-} && $status -gt 128) ]]; then
    [[ $(squeue --noheader --job "$SLURM_JOB_ID" --format %T) = RUNNING ]] && scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
