"""Made-up output of NCCL_DEBUG=INFO, in the wording of NCCL 2.26."""

GDR = "NET/IB/0/GDRDMA"
STAGED = "NET/IB/0"
TCP = "NET/Socket/0"


def rank_log(
    rank,
    hosts=3,
    gpus=2,
    *,
    net=GDR,
    inside="P2P/CUMEM",
    nics=("mlx5_0", "mlx5_1"),
    version="2.26.2",
    job=0xC0FFEE,
    first_host=0,
    says=(),
):
    """What one process prints. It also `says` these, and with no `job` names no communicator."""
    host, gpu = first_host + rank // gpus, rank % gpus
    ranks, address = hosts * gpus, f"eth0:10.0.{host // 256}.{host % 256}<0>"
    ports = "".join(f" [{at}]{nic}:1/IB" for at, nic in enumerate(nics))
    messages = [
        f"Bootstrap: Using {address}",
        f"NCCL version {version}+cuda12.4",
        f"NET/IB : Using{ports} [RO]; OOB {address}" if nics else "NET/IB : No device found.",
        f"Using network {net.split('/')[1]}",
        *says,
    ]
    if job:
        messages += [
            f"ncclCommInitRank comm 0x55 rank {rank} nranks {ranks} cudaDev {gpu} nvmlDev {gpu} "
            f"busId {0x11 + gpu:x}000 commId {job:#x} - Init START",
            f"comm 0x55 rank {rank} nRanks {ranks} nNodes {hosts} localRanks {gpus} "
            f"localRank {gpu} MNNVL 0",
        ]
    before, after = (rank - 1) % ranks, (rank + 1) % ranks
    onward = f"Channel 00/0 : {rank}[{gpu}] -> {after}[{after % gpus}]"
    if hosts > 1 and gpu == 0:
        messages.append(f"Channel 00/0 : {before}[{gpus - 1}] -> {rank}[0] [receive] via {net}")
    if hosts > 1 and gpu == gpus - 1:
        messages.append(f"{onward} [send] via {net}")
    elif ranks > 1:
        messages.append(f"{onward} via {inside}")
    return "".join(f"n{host}:{100 + rank}:7 [{gpu}] NCCL INFO {each}\n" for each in messages)


def rank_logs(hosts=3, gpus=2, odd=None, **options):
    """A text for each rank. The options in `odd` hold on the last host alone."""
    last = options | (odd or {})
    return [
        rank_log(rank, hosts, gpus, **(last if rank // gpus == hosts - 1 else options))
        for rank in range(hosts * gpus)
    ]


def job_log(*sizes, **options):
    return "".join(rank_logs(*sizes, **options))


def setting(name, value):
    return f"{name} set by environment to {value}."


def warning(host, message, time=""):
    return f"\n{time}n{host}:{100 + 2 * host}:9 [0] transport/net_ib.cc:12 NCCL WARN {message}\n"


def failed_send(host, peer, time=""):
    message = f"NET/IB: Got completion from peer 10.0.0.{peer}<4123> with status=12 hca mlx5_1"
    return warning(host, message, time)
