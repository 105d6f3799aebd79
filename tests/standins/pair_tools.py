"""Stands in for ib_write_bw or sendrecv_perf, as the first argument says.

PAIR_STANDIN_SLOW is the `host@device` that runs at half speed. The first client that can remove the
file PAIR_STANDIN_HANG hangs. With PAIR_STANDIN_NO_MPI, each rank takes itself for the whole job.
"""

import argparse
import contextlib
import os
import socket
import sys
import time

PORT = 18515
HOST = socket.gethostname()


def share_of_speed(ends):
    return 0.5 if os.environ.get("PAIR_STANDIN_SLOW") in ends else 1


def hang_if_asked():
    with contextlib.suppress(KeyError, FileNotFoundError):
        os.remove(os.environ["PAIR_STANDIN_HANG"])
        time.sleep(600)


def meet(server, own):
    """Gives both ends, the client's first. Like perftest's, a client tries only once."""
    if server:
        try:
            link = socket.create_connection((server, PORT))
        except ConnectionRefusedError:
            sys.exit(f"Couldn't connect to {server}:{PORT}")
        hang_if_asked()
    else:
        with socket.create_server(("", PORT)) as listener:
            link, _ = listener.accept()
    with link:
        link.sendall(f"{own}\n".encode())
        other = link.makefile().readline().strip()
    return [own, other] if server else [other, own]


def ib_write_bw(parser):
    for flag in ("--ib-dev", "--ib-port", "--size", "--qp", "--duration"):
        parser.add_argument(flag, required=True)
    for flag in ("--report_gbits", "--CPU-freq"):
        parser.add_argument(flag, action="store_true", required=True)
    parser.add_argument("server", nargs="?")
    given = parser.parse_args()
    if not os.path.isdir(f"/sys/class/infiniband/{given.ib_dev}/ports/{given.ib_port}"):
        sys.exit(" Unable to find the Infiniband/RoCE device")
    rate = 390 * share_of_speed(meet(given.server, f"{HOST}@{given.ib_dev}"))
    rule = "-" * 87
    print(f"""{rule}
                    RDMA_Write BW Test
 Dual-port       : OFF\t\tDevice         : {given.ib_dev}
 Number of qps   : {given.qp}\t\tTransport type : IB
 Connection type : RC\t\tUsing SRQ      : OFF
{rule}
 #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
 {given.size}    139000           0.00               {rate:.2f} \t\t   0.046000
{rule}""")


def sendrecv_perf(parser):
    parser.add_argument("--ngpus", choices=["1"], required=True)
    for flag in ("--minbytes", "--maxbytes"):
        parser.add_argument(flag, choices=["1G"], required=True)
    parser.add_argument("--iters", required=True)
    parser.parse_args()
    assert os.environ["NCCL_MNNVL_ENABLE"] == "0"
    hosts = os.popen('scontrol show hostnames "$SLURM_STEP_NODELIST"').read().split()
    if "PAIR_STANDIN_NO_MPI" in os.environ:
        hosts = [HOST]
    if HOST != hosts[0]:
        return
    gpu = int(os.environ["NCCL_TESTS_DEVICE"])
    size, rate = 1 << 30, 44 * share_of_speed([f"{host}@{gpu}" for host in hosts])
    print("# Collective test starting: sendrecv_perf")
    print(f"# nThread 1 nGpus 1 minBytes {size} maxBytes {size} step: 1048576(bytes)")
    print("# Using devices")
    for rank, host in enumerate(hosts):
        device = f"device {gpu:2} [0000:{0x1B + gpu:02x}:00] NVIDIA H100 80GB HBM3"
        print(f"#  Rank {rank:2} Group  0 Pid   4242 on {host:>10} {device}")
    half = f"{size / rate / 1e3:.1f} {rate:.2f} {rate:.2f}"
    print("#  size  count  type  redop  root" + "  time  algbw  busbw  #wrong" * 2)
    print(f"  {size} {size // 4} float sum -1 {half} 0 {half} N/A")
    print(f"# Out of bounds values : 0 OK\n# Avg bus bandwidth    : {rate}")


if __name__ == "__main__":
    tool = {"ib_write_bw": ib_write_bw, "sendrecv_perf": sendrecv_perf}[sys.argv.pop(1)]
    tool(argparse.ArgumentParser(allow_abbrev=False))
