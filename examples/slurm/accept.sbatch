#!/bin/bash
# Tests the network between the job's hosts, gives a verdict, and lists the hosts to drain.
#   sbatch --nodes=64 --gpus-per-node=8 accept.sbatch [PROGRAM [ITS FLAGS]]
# PROGRAM is gputopo-mpi (the default), ib_write_bw, or one of nccl-tests such as sendrecv_perf.
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --no-kill
#SBATCH --no-requeue
#SBATCH --time=2:00:00
set -euo pipefail

program=${1:-gputopo-mpi}
flags=("${@:2}")
limit=${LIMIT:-120} # seconds for one run
gpus=${GPUS:-${SLURM_GPUS_ON_NODE:-1}}
out=accept-${SLURM_JOB_ID:?start this script with sbatch}-$(date +%H%M%S)

fail() { echo "accept.sbatch: $1" >&2 && exit 2; }

# step SECONDS HOSTS TASKS_A_HOST COMMAND...
step() {
  local hosts
  IFS=, read -ra hosts <<<"$2"
  timeout --kill-after=2 "$1" srun --overlap --kill-on-bad-exit --nodelist="$2" \
    --nodes=${#hosts[@]} --ntasks=$((${#hosts[@]} * $3)) --ntasks-per-node="$3" "${@:4}" </dev/null
}

# Keeps the hosts that can start a task in $live, and notes their active RDMA ports.
call_roll() {
  local host
  for host in ${live//,/ }; do
    # shellcheck disable=SC2016 # the host expands it
    step "$limit" "$host" 1 bash -c 'for port in /sys/class/infiniband/*/ports/*; do
        if grep -qs ACTIVE "$port/state"; then echo "$(cut -d" " -f1 "$port/rate") $port"; fi
      done' >"$out/ports/$host" || echo "$host" >>"$out/dead.txt" &
  done
  wait
  live=$(grep -vxFf "$out/dead.txt" "$out/hosts.txt" | paste -sd,) || true
  [[ $live == *,* ]] || fail "fewer than two hosts can start a task"
}

# The fastest of the ports that half of the hosts have. Slower ones are for storage or management.
usual_ports() {
  sort "$out"/ports/* | uniq -c | sort -k2,2nr -k3V |
    awk -v all="$(wc -l <"$out/hosts.txt")" '2 * $1 >= all && $2 >= top { top = $2; print $3 }' |
    sed 's|.*infiniband/||; s|/ports/|:|; s|:1$||' | paste -sd,
}

# run_ib FROM TO FROM_PORT TO_PORT
run_ib() {
  local address
  address=$(sinfo --noheader --nodes="$2" --format=%o)
  # The server's figure repeats the client's, and the client does not wait for it to listen.
  # shellcheck disable=SC2016 # the hosts expand it
  step "$limit" "$1,$2" 1 bash -c 'server=$1 address=$2 from=$3:1 to=$4:1 && shift 4
    on() { IFS=: read -r card port _ <<<"$1" && "$2" --ib-dev="$card" --ib-port="$port" "${@:3}"; }
    if [ "$SLURMD_NODENAME" = "$server" ]; then on "$to" "$@" >&2; exit; fi
    until log=$(on "$from" "$@" "$address" 2>&1); do
      [[ $log == *"t connect to"* ]] || { echo "$log"; exit 1; }
      sleep 0.2
    done
    echo "$log"' - "$2" "$address" "$3" "$4" \
    "$program" --size=1048576 --qp=4 --duration=5 --report_gbits --CPU-freq "${flags[@]}"
}

# run_nccl FROM TO GPU: with one GPU a host and no NVLink between hosts, NCCL takes that GPU's NIC.
run_nccl() {
  NCCL_MNNVL_ENABLE=0 NCCL_TESTS_DEVICE=$3 step "$limit" "$1,$2" 1 \
    "$program" --ngpus 1 --minbytes 1G --maxbytes 1G --iters 100 "${flags[@]}"
}

# run_mpi SECONDS HOSTS [FLAGS]: a rank a GPU, each on its nearest NIC.
run_mpi() {
  step "$1" "$2" "$gpus" gputopo bind --surplus none --pin-nics ucx,libfabric -- \
    "$program" measure --rounds --output - "${@:3}" "${flags[@]}"
}

# Turns the lines of `gputopo pairs` into one a rail. It takes all rails where a line names others.
by_rail() {
  awk -v rails="$rails" '{
    count = split($4, from, ","); split($5, to, ",")
    for (i in from) if (!index("," rails ",", "," from[i] ",")) count = 0
    if (!count) { count = split(rails, from, ","); split(rails, to, ",") }
    for (i = 1; i <= count; i++) print "round" $1 "-" i, $2, $3, from[i], to[i]
  }' | sort -sV -k1,1
}

# run_pairs PASS < PAIRS: the pairs of a round run at once, a rail at a time.
run_pairs() {
  local wave last='' from to from_rail to_rail name
  while read -r wave from to from_rail to_rail; do
    [ "$wave" = "$last" ] || { wait && mkdir -p "$out"/{logs,errors}/"$1/$wave"; }
    last=$wave name=$from,$to
    [ "$tool" != ib ] || name=$from@$from_rail,$to@$to_rail
    case $tool in
      ib) run_ib "$from" "$to" "$from_rail" "$to_rail" ;;
      nccl) run_nccl "$from" "$to" "$from_rail" ;;
      mpi) run_mpi "$limit" "$from,$to" ;;
    esac >"$out/logs/$1/$wave/$name.log" 2>"$out/errors/$1/$wave/$name.txt" &
  done < <(by_rail)
  wait
}

# run_pass NAME [FLAGS OF gputopo pairs]
run_pass() {
  gputopo pairs --among "$live" "${network[@]}" "${@:2}" >"$out/$1.txt" ||
    fail "cannot plan the $1 pass; if earlier runs crashed, $out/errors and $out/logs tell why"
  echo "Pairs in the $1 pass: $(wc -l <"$out/$1.txt")"
  [ -s "$out/$1.txt" ] || return 0
  if [ "$tool" = mpi ]; then
    # One MPI job starts its pairs closest together, but one bad host stops all of it.
    run_mpi $((4 * limit)) "$live" "${network[@]}" "${@:2}" \
      >"$out/$1.json" 2>"$out/errors/$1.txt" && mv "$out/$1.json" "$out/logs" && return
    echo "The MPI job failed, as $out/errors/$1.txt tells, so each pair runs as a job of its own."
  fi
  run_pairs "$1" <"$out/$1.txt"
}

case ${program##*/} in
  gputopo-mpi) tool=mpi rails=all ;;
  ib_write_bw) tool=ib rails=${RAILS:-} ;;
  *_perf*) tool=nccl rails=$(seq -s, 0 $((gpus - 1))) ;;
  *) fail "'$program' is not gputopo-mpi, ib_write_bw or a program of nccl-tests" ;;
esac
for needed in gputopo "$program"; do
  command -v "$needed" >/dev/null || fail "'$needed' is not on the path"
done
network=()
if [ -n "${GPUTOPO_NETWORK:-}" ] || gputopo show --network slurm &>/dev/null; then
  network=(--network "${GPUTOPO_NETWORK:-slurm}")
fi

mkdir "$out" "$out"/{logs,errors,ports}
touch "$out/dead.txt"
scontrol show hostnames >"$out/hosts.txt"
live=$(paste -sd, "$out/hosts.txt")
call_roll
rails=${rails:-$(usual_ports)}
[ -n "$rails" ] || fail "the hosts have no active RDMA port in common; set RAILS=mlx5_0,mlx5_1"

run_pass first
if grep -rq '# *Rank  *0 ' "$out/logs" && ! grep -rq '# *Rank  *1 ' "$out/logs"; then
  fail "each host ran alone; build nccl-tests with MPI=1, and set SLURM_MPI_TYPE for its MPI"
fi
call_roll
run_pass second --after "$out/logs"

status=0
gputopo check "$out/logs" "${network[@]}" | tee "$out/verdict.txt" || status=$?
[ "$status" -le 1 ] || exit "$status"
gputopo check "$out/logs" "${network[@]}" --format hosts >"$out/blamed.txt" || [ $? = 1 ] || exit 2
# A network's file may show faults of hosts outside this job, which the verdict alone names.
grep -xF -f "$out/blamed.txt" -f "$out/dead.txt" "$out/hosts.txt" >"$out/drain.txt" || true
if [ -s "$out/dead.txt" ]; then
  echo "FAIL: no task starts on $(sort -V "$out/dead.txt" | paste -sd,)" | tee -a "$out/verdict.txt"
  status=1
fi
gputopo report "$out/logs" "${network[@]}" -o "$out/hosts.html" 2>"$out/errors/report.txt" || true
echo "The logs, verdict.txt, drain.txt and the map hosts.html are in $PWD/$out"
if [ "$status" = 0 ]; then
  findings=$(gputopo check "$out/logs" "${network[@]}" --json)
  [[ $findings == *'"hosts-slow'* && $findings != *'"hosts-alone'* ]] ||
    fail "no verdict, since some host has no runs of others to compare with; test more hosts"
fi
[ ! -s "$out/drain.txt" ] ||
  echo "scontrol update NodeName=$(paste -sd, "$out/drain.txt") State=DRAIN Reason='gputopo: $out'"
exit "$status"
