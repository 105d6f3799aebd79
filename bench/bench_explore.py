"""`explore` with one rank queried, as the cluster grows"""

from timing import GPUTOPO, cost_of, megabytes_of, verdict

TARGET_NODES = 16_384


def report(nodes: int, *more: str) -> None:
    flags = ["-t", "dgx-h100", "--nodes", str(nodes), "--rank", str(nodes * 4 + 1), *more]
    cost = cost_of(GPUTOPO, "explore", "--json", *flags, repeats=9)
    if cost.status != 0:
        raise SystemExit(f"explore {' '.join(flags)} failed")
    memory = megabytes_of(GPUTOPO, "explore", "--json", *flags)
    line = (
        f"{' '.join([f'{nodes:,} nodes', *more])}: {cost.json()['ranks']:,} ranks, "
        f"{cost.seconds * 1e3:.0f} ms, {memory:.0f} MB"
    )
    if nodes == TARGET_NODES and not more:
        line += f"; target 300 ms and 100 MB {verdict(cost.seconds < 0.3 and memory < 100)}"
    print(line)


def main() -> None:
    for nodes in (4, TARGET_NODES, 131_072):
        report(nodes)
    report(TARGET_NODES, "--add", "dgx-a100:4096")
    report(TARGET_NODES, "--without", "nic:mlx5_0@77")
