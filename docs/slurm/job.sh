#!/bin/bash
# Any `waac run` or `waac validate` as a job that requeues itself until it is done:
#   sbatch job.sh run spec.yaml
# As a task of an array, it does the repeat with the task's number.
#SBATCH --job-name=waac
#SBATCH --time=01:00:00
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120

job=$SLURM_JOB_ID
if [[ -n $SLURM_ARRAY_TASK_ID ]]; then
    job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
    set -- "$@" --only-repeat "$SLURM_ARRAY_TASK_ID"
fi

# SLURM warns only this shell, which can pass the signal on only while waac is in the background.
warned=
trap 'warned=1; kill -USR1 $!' USR1
waac "$@" &
wait $!
code=$?
if [[ -n $warned ]]; then
    wait $!  # the signal ended the first wait, not waac
    code=$?
fi

# 138: the signal came while Python was starting.
if ((code == 75 || code == 138)); then
    scontrol requeue "$job"
fi
exit $code
