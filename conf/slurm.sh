#!/bin/sh
# An example of owld as a preemptible Slurm job: sbatch --array=0-7 slurm.sh
# Each task takes up to days_of_work of assignments, and ends when they are finished and reported.
# One that is preempted, or runs out of time and is submitted again, goes on from its checkpoints.
#SBATCH --job-name=owld
#SBATCH --gpus=1
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=4-00:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@90
set -eu

# On a file system that every node sees and that has locks.
state=$HOME/owld/${SLURM_ARRAY_TASK_ID:-0}
socket=$state/owld.sock

# --until-done fetches nothing, so a task's first start fills its queue.
if [ "${SLURM_RESTART_COUNT:-0}" -eq 0 ]; then
    owld --state-dir "$state" --socket "$socket" &
    until owlctl --socket "$socket" status >/dev/null 2>&1; do
        kill -0 $!
        sleep 1
    done
    owlctl --socket "$socket" sync || echo "going on with what is queued" >&2
    owlctl --socket "$socket" stop
fi

exec owld --state-dir "$state" --socket "$socket" --until-done
