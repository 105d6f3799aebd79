#!/bin/sh
# Checks a node before each job. In slurm.conf: Prolog=/etc/slurm/prolog.sh

gputopo=/usr/local/bin/gputopo
settings=/etc/gputopo # good.json and waived.txt, where they exist
log=/var/log/gputopo-$SLURMD_NODENAME.txt

# Slurm gives a prolog no search path, and masks that hold only the job's GPUs.
export PATH=/usr/bin:/bin
unset CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL

set -- check
[ ! -e "$settings/good.json" ] || set -- "$@" --expect "$settings/good.json"
[ ! -e "$settings/waived.txt" ] || set -- "$@" --waive "$settings/waived.txt"
report=$(timeout --kill-after=5 60 "$gputopo" "$@" 2>&1)
status=$?
printf '%s\nexit status %s\n' "$report" "$status" >"$log"

# Slurm drains the node on any status but 0, and only 1 means that a part is faulty. Passing the
# others on would let one bad file of settings drain the whole cluster.
[ "$status" -ne 1 ]
