"""Made-up runs between hosts: logs as the tools print them, and a fabric on which to run rounds."""

import json
import re
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass

CSV_HEADER = "src_host,dst_host,src_device,dst_device,Bandwidth GB/s\n"


def nccl_log(ends, busbw, collective="sendrecv", sizes=4, finished=True):
    """`ends` are hosts, or `(host, bus id)`, one a rank."""
    ends = [(end, "0000:1b:00") if isinstance(end, str) else end for end in ends]
    factor = 2 * (len(ends) - 1) / len(ends) if collective == "all_reduce" else 1
    least, most = 1 << (34 - sizes), 1 << 33
    lines = [
        f"# Collective test starting: {collective}_perf",
        f"# nThread 1 nGpus 1 minBytes {least} maxBytes {most} step: 2(factor) warmup iters: 5",
        "#\n# Using devices",
        *(
            f"#  Rank {rank:2} Group  0 Pid {4000 + rank} on {host} device  0 [{bus}] "
            "NVIDIA H100 80GB HBM3"
            for rank, (host, bus) in enumerate(ends)
        ),
        f"#\n#{'out-of-place':>74}{'in-place':>31}",
        "#       size         count      type   redop    root     time   algbw   busbw  #wrong"
        "     time   algbw   busbw  #wrong",
    ]
    if not finished:
        return "\n".join(lines) + "\n"
    for size in (least << step for step in range(sizes)):
        algbw = busbw / factor
        half = f"{size / algbw / 1e3:9.1f} {algbw:7.2f} {busbw:7.2f}       0"
        lines.append(f"{size:12} {size // 4:13}     float     sum      -1 {half} {half}")
    lines += ["# Out of bounds values : 0 OK", f"# Avg bus bandwidth    : {busbw}", "#"]
    return "\n".join(lines) + "\n"


def perftest_log(average, device="mlx5_0", unit="Gb/sec", title="RDMA_Write BW Test"):
    """With no `average` it stops after the header."""
    rule = "-" * 87
    header = (
        f"{rule}\n{'':20}{title}\n Dual-port       : OFF\t\tDevice         : {device}\n"
        f" Number of qps   : 1\t\tTransport type : IB\n Link type       : IB\n{rule}\n"
        f" #bytes     #iterations    BW peak[{unit}]    BW average[{unit}]   MsgRate[Mpps]\n"
    )
    if average is None:
        return header
    row = f" 8388608    5000 {average * 1.01:18.2f} {average:18.2f} \t\t   0.002\n"
    return f"{header}{row}{rule}\n"


@dataclass(frozen=True)
class Fault:
    """A `host`, a `device` (`host:mlx5_0`) or the `uplinks` of a leaf, at half of its rate."""

    kind: str
    name: str

    @property
    def finding(self):
        return "hosts-slow:" + ("uplinks:leaf:" if self.kind == "uplinks" else "") + self.name


class SimulatedFabric:
    """Runs the rounds of `pairs` on the wiring in an ibnetdiscover file, which it reads by itself.

    All pairs of a round send at once on all rails. A run gets the rate of its slower NIC, or its
    even share of either leaf's uplinks if that is less, times a random factor from 0.87 to 1.
    """

    def __init__(self, command, path):
        self.command, self.path = command, path
        self.leaf_of, self.uplinks = {}, Counter()
        for record in path.read_text().split("\nSwitch")[1:]:
            record = record.split("\n\n")[0]
            leaf = re.sub(r"^MF0;|:.*", "", re.search(r'# "([^"]*)"', record)[1])
            self.uplinks[leaf] = len(re.findall(r'^\[\d+\]\s+"S-', record, re.M))
            for host, device in re.findall(r'"H-.*# "(\S+) (\S+) *"', record):
                number = re.fullmatch(r"HCA-(\d+)", device)
                self.leaf_of[host, f"mlx5_{int(number[1]) - 1}" if number else device] = leaf
        self.rounds = self.pairs()
        self.ends = sorted({end for runs in self.rounds for run in runs for end in run})

    def ask(self, *words, stdin=""):
        done = subprocess.run(
            [self.command, *words, "--json", "--network", self.path],
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    def pairs(self, *words, stdin=""):
        """Each round as its runs, and each run as its two ends."""
        return [
            [
                tuple(zip(hosts, rail, strict=True))
                for hosts, rails in zip(each["pairs"], each["devices"], strict=True)
                for rail in rails
            ]
            for each in self.ask("pairs", *words, stdin=stdin)["rounds"]
        ]

    def random_fault(self, chance, kind=None):
        kind = kind or chance.choice(["host", "device", "uplinks"])
        host, device = chance.choice(self.ends)
        names = {"host": host, "device": f"{host}:{device}", "uplinks": self.leaf_of[host, device]}
        return Fault(kind, names[kind])

    def run(self, rounds, faults, chance):
        """The rows of a CSV."""
        rates = defaultdict(lambda: 1, {(fault.kind, fault.name): 0.5 for fault in faults})
        rows = []
        for runs in rounds:
            leaves = [[self.leaf_of[end] for end in run] for run in runs]
            loads = Counter(way for pair in leaves if pair[0] != pair[1] for way in enumerate(pair))
            for run, pair in zip(runs, leaves, strict=True):
                shares = [
                    min(rates["host", host], rates["device", f"{host}:{device}"])
                    for host, device in run
                ]
                shares += [
                    self.uplinks[leaf] * rates["uplinks", leaf] / loads[side, leaf]
                    for side, leaf in enumerate(pair)
                    if pair[0] != pair[1]
                ]
                gbps = 24 * min(shares) * chance.uniform(0.87, 1)
                rows.append(f"{run[0][0]},{run[1][0]},{run[0][1]},{run[1][1]},{gbps:.2f}\n")
        return "".join(rows)

    def failures(self, faults, chance, retest=False):
        """The ids that fail after the four rounds, and with `retest` after one of `--after`."""
        results = CSV_HEADER + self.run(self.rounds, faults, chance)
        if retest:
            results += self.run(self.pairs("--after", "-", stdin=results)[:1], faults, chance)
        findings = self.ask("check", "-", stdin=results)["findings"]
        return {each["id"] for each in findings if each["status"] == "fail"}
