"""Reading and checking a fabric, and `nodes` for many K, as whole processes"""

import random
import tempfile
from pathlib import Path

from timing import CORPUS, GPUTOPO, cost_of, cost_with_megabytes, verdict


def write_tree(file: Path, hosts: int, leaf_size: int, fanouts: tuple[int, ...]) -> Path:
    """A tree of free hosts, with 1 to `leaf_size` of them on a leaf, at random."""
    chance = random.Random(hosts)
    lines: list[str] = []
    first = 0
    while first < hosts:
        last = min(hosts, first + chance.randint(1, leaf_size)) - 1
        lines.append(f"SwitchName=t0s{len(lines)} Nodes=n[{first}-{last}]")
        first = last + 1
    count = len(lines)
    for tier, fanout in enumerate((*fanouts, hosts), 1):
        starts = range(0, count, fanout)
        lines += [
            f"SwitchName=t{tier}s{i} Switches=t{tier - 1}s[{at}-{min(count, at + fanout) - 1}]"
            for i, at in enumerate(starts)
        ]
        count = len(starts)
    file.write_text("\n".join(lines) + "\n")
    return file


def choose(file: Path, hosts: int, target: float, leaf_size: int, *shapes: tuple[int, ...]) -> None:
    runs = []
    for fanouts in shapes:
        write_tree(file, hosts, leaf_size, fanouts)
        for count in (1, 16, hosts // 50, hosts // 7, hosts // 2 + 1, hosts * 9 // 10, hosts):
            words = GPUTOPO, "nodes", "--json", "--network", file, "-n", count
            cost, megabytes = cost_with_megabytes(*words)
            assert len(cost.json()["hosts"]) == count
            runs.append((cost.seconds, megabytes, cost.json()["optimal"]))
    seconds, megabytes = (max(run[column] for run in runs) for column in (0, 1))
    unproven = sum(not run[2] for run in runs)
    print(
        f"{len(runs)} choices from {hosts:,} hosts, up to {leaf_size} a leaf, "
        f"{unproven} unproven: at most {seconds * 1e3:.0f} ms and {megabytes:.0f} MB; "
        f"target {target * 1e3:.0f} ms and 300 MB "
        f"{verdict(seconds < target and megabytes < 300 and not unproven)}"
    )


def main() -> None:
    selene = CORPUS.parent / "cluster-corpus/ibnetdiscover/selene-compute-hdr.txt"
    if selene.exists():
        cost = cost_of(GPUTOPO, "check", "--json", "--network", selene, repeats=9)
        assert cost.json()["findings"]
        met = verdict(cost.seconds < 0.1)
        print(f"Selene read and checked: {cost.seconds * 1e3:.0f} ms; target 100 ms {met}")
    with tempfile.TemporaryDirectory() as folder:
        for hosts, target in (5_000, 0.05), (100_000, 1):
            choose(Path(folder) / "topology.conf", hosts, target, 32, (), (16,), (16, 8))
            choose(Path(folder) / "topology.conf", hosts, target, 2, (64, 8))
