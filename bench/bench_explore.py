"""`explore` with one rank queried, for 10 times the nodes, kinds of node and GPUs in a node"""

import tempfile
from pathlib import Path

from growth import compare_commands
from made_machines import save_machine, switched_host
from timing import CORPUS, GPUTOPO, cost_with_megabytes, verdict

EXPLORE = ("explore", "--rank", 9)


def more_nodes() -> None:
    def compare(*sizes: int) -> tuple[float, float]:
        usage = compare_commands(
            "{:,} to {:,} nodes of dgx-h100",
            sizes,
            lambda nodes: [*EXPLORE, "-t", "dgx-h100", "--nodes", nodes],
            lambda nodes, cost: cost.json()["ranks"] == 8 * nodes,
            repeats=9,
        )
        return usage.seconds, usage.megabytes

    seconds, megabytes = compare(1_638, 16_384)
    print(f"  target 300 ms and 100 MB {verdict(seconds < 0.3 and megabytes < 100)}")
    compare(13_107, 131_072)


def more_kinds(folder: Path) -> None:
    def with_added(kinds: int) -> list[object]:
        words: list[object] = [*EXPLORE, "-t", "dgx-h100"]
        for kind in range(1, kinds):
            host = switched_host(8, nic_peak=50 - kind / 100)
            words += ["--add", f"{save_machine(folder / f'kind{kind}.json', host)}:4"]
        return words

    def with_failures(count: int) -> list[object]:
        failed = [f"--without=nic:mlx5_0@{2 * node + 1}" for node in range(count)]
        return [*EXPLORE, "-t", "dgx-h100", "--nodes", 16_384, *failed]

    compare_commands(
        "{} to {} kinds of node",
        (50, 500),
        with_added,
        lambda kinds, cost: cost.json()["nodes"] == 4 * kinds - 3,
    )
    compare_commands(
        "{} to {} nodes with a failed NIC",
        (10, 100),
        with_failures,
        lambda _, cost: cost.json()["ring_peak"] < 400,
    )


def more_gpus(folder: Path) -> None:
    def words_for(gpus: int) -> list[object]:
        machine = save_machine(folder / f"gpus{gpus}.json", switched_host(gpus))
        return [*EXPLORE, "-t", machine, "--nodes", 4]

    for sizes in (8, 80), (72, 720):
        compare_commands(
            "{} to {} GPUs and NICs in a node",
            sizes,
            words_for,
            lambda gpus, cost: cost.json()["ranks"] == 4 * gpus,
        )


def racks() -> None:
    off_fabric = ("-t", "gb200-nvl72", "--without", "link:5-switch")
    cases: list[tuple[str, tuple[object, ...], float]] = [("a GPU off the fabric", off_fabric, 0.1)]
    if (file := CORPUS.parent / "cases/nvl576.json").exists():
        cases.append(("2 nodes of 576 GPUs", ("-t", file, "--nodes", 2), 0.2))
    for title, words, target in cases:
        cost, megabytes = cost_with_megabytes(GPUTOPO, "explore", "--json", *words)
        met = cost.json()["optimal"] and cost.seconds < target and megabytes < 100
        print(
            f"{title}: {cost.seconds * 1e3:.0f} ms, {megabytes:.0f} MB; "
            f"target {target * 1e3:.0f} ms and 100 MB {verdict(met)}"
        )


def main() -> None:
    more_nodes()
    racks()
    with tempfile.TemporaryDirectory() as folder:
        more_kinds(Path(folder))
        more_gpus(Path(folder))
