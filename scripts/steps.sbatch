#!/bin/bash
# A campaign in which one driver starts each evaluation as an srun step, so the simulator may be an MPI program.
#
#   [RANKS_PER_STEP=16] sbatch [SBATCH OPTIONS] scripts/steps.sbatch DIR 'sim {temperature}' --budget 200
#
# Arguments after the command are those of `physbo-mpi run`. The job's tasks are divided into steps of RANKS_PER_STEP.
# Ask for memory with --mem-per-cpu: otherwise one step takes all of a node's, and the others wait for it.
#SBATCH --job-name=physbo-steps
#SBATCH --ntasks=2
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
folder=${1:?give the folder of a campaign} command=${2:?give the command of one evaluation} ranks=${RANKS_PER_STEP:-1}
shift 2

trap 'stopped=1 woken=1; kill -USR1 $! 2>/dev/null' USR1 TERM
physbo-mpi run "$folder" --workers $((SLURM_NTASKS / ranks)) "$@" \
    --command "srun --exact --kill-on-bad-exit --nodes=1-$ranks --ntasks=$ranks $command" &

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
