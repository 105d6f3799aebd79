#!/bin/sh
# sbatch job.sbatch PROGRAM [ARGUMENTS]
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --time=10
set -eu
: "${1:?name the program to run, as in: sbatch job.sbatch ./app}"

# A faulty node ends the job here, before it costs anything. The output names the part.
srun --label --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 gputopo check

# Each rank gets its own GPU, and the cores, memory and NICs nearest to it.
srun gputopo bind -- "$@"
