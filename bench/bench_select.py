"""`select` for every K and objective, as a whole process"""

import random
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from timing import CORPUS, GPUTOPO, ROOT, cost_of, megabytes_of, verdict

sys.path.append(str(ROOT / "tests" / "support"))
from racks import off_the_fabric  # type: ignore[import-not-found]  # noqa: E402

RACK = "gb200-nvl72"


@dataclass
class Tally:
    target_seconds: float
    machines: int = 0
    unproven: list[str] = field(default_factory=list)
    costs: list[tuple[float, list[str]]] = field(default_factory=list)

    def add(self, source: str, gpus: int) -> None:
        self.machines += 1
        for objective in ("ring", "mean", "min"):
            for count in range(1, gpus + 1):
                self.ask(["-t", source, "-n", str(count), "--objective", objective])

    def add_rack(self, *source: str) -> None:
        """Rings for every K, alone, in two groups and in as many as fit."""
        self.machines += 1
        for count in range(1, 73):
            for groups in {1, min(2, 72 // count), 72 // count}:
                self.ask([*source, "-n", str(count), "--groups", str(groups)])

    def ask(self, flags: list[str]) -> None:
        cost = cost_of(GPUTOPO, "select", "--json", *flags, repeats=1)
        if cost.seconds > self.target_seconds / 2:
            cost = cost_of(GPUTOPO, "select", "--json", *flags)
        self.costs.append((cost.seconds, flags))
        if not cost.json()["optimal"]:
            self.unproven.append(" ".join(flags))

    def report(self, title: str) -> None:
        slowest = sorted(self.costs, reverse=True)[:10]
        seconds, flags = slowest[0]
        memory = max(megabytes_of(GPUTOPO, "select", *each) for _, each in slowest)
        met = seconds <= self.target_seconds and memory < 100 and not self.unproven
        print(
            f"{title}: {self.machines} machines, {len(self.costs)} requests, "
            f"{len(self.unproven)} unproven; slowest {seconds * 1e3:.0f} ms "
            f"({' '.join(Path(flag).name for flag in flags[1:])}), {memory:.0f} MB; "
            f"target {self.target_seconds * 1e3:.0f} ms and 100 MB {verdict(met)}"
        )
        for request in self.unproven:
            print(f"  unproven: {request}")


def rack_figures(folder: Path, bad_pairs: int) -> Path:
    """Every pair of the rack near 720 GB/s, but for some at a third of that."""
    chance = random.Random(bad_pairs)
    pairs = [(a, b) for a in range(72) for b in range(72) if a != b]
    bad = [set(pair) for pair in chance.sample(pairs, bad_pairs)]
    rows = [f"{a},{b},{chance.gauss(240 if {a, b} in bad else 720, 7):.2f}\n" for a, b in pairs]
    path = folder / f"{bad_pairs}-bad-pairs.csv"
    path.write_text("src,dst,Bandwidth GB/s\n" + "".join(rows))
    return path


def time_racks(folder: Path) -> None:
    measured = Tally(0.1)
    for bad_pairs in (0, 1, 8):
        measured.add_rack("-t", RACK, "--measured", str(rack_figures(folder, bad_pairs)))
    measured.report("a rack's measured figures")
    path = folder / "gpu5-off-fabric.json"
    exported = cost_of(GPUTOPO, "export", "-t", RACK, "--format", "json").output
    path.write_text(off_the_fabric(exported, 5))
    damaged = Tally(0.1)
    damaged.add_rack("-t", str(path))
    damaged.report("a rack with one GPU off the fabric")


def main() -> None:
    catalog = cost_of(GPUTOPO, "catalog", "--json").json()["machines"]
    files = sorted(CORPUS.glob("?ccl-xml/*.xml"))
    tallies = {8: Tally(0.05), 16: Tally(2), 72: Tally(0.05)}
    for source in [machine["name"] for machine in catalog] + [str(file) for file in files]:
        shown = cost_of(GPUTOPO, "show", "--json", "-t", source, repeats=1)
        gpus = len(shown.json()["gpus"]) if shown.status == 0 else 0
        if gpus in tallies:
            tallies[gpus].add(source, gpus)
    for gpus, tally in tallies.items():
        tally.report(f"{gpus} GPUs")
    with tempfile.TemporaryDirectory() as folder:
        time_racks(Path(folder))
