"""`select` for every K and objective, as a whole process"""

from dataclasses import dataclass, field
from pathlib import Path

from timing import CORPUS, GPUTOPO, cost_of, megabytes_of, verdict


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
                flags = ["-t", source, "-n", str(count), "--objective", objective]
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
            f"({Path(flags[1]).name} {' '.join(flags[2:])}), {memory:.0f} MB; "
            f"target {self.target_seconds * 1e3:.0f} ms and 100 MB {verdict(met)}"
        )
        for request in self.unproven:
            print(f"  unproven: {request}")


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
