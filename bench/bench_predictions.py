"""Predictions against real sweeps: as shipped, refitted, and with each site left out of the fit"""

import itertools
import json
import math
import statistics
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

from timing import BIN, CORPUS, GPUTOPO, verdict

CLUSTERS = CORPUS.parent / "cluster-corpus"
BANDS = {"up to 4 MiB": (0, 2**22), "up to 128 MiB": (2**22, 2**27), "above": (2**27, math.inf)}
TARGETS = (1.35, 1.2, 1.07)
TARGETS_LEFT_OUT = (1.5, 1.25, 1.07)

# Where each fit starts, and what it is drawn back to: a figure of NCCL's or of another run where
# there is one, and else a round one. A constant that only one site shows stays here without it.
PRIORS = {
    "launch": 3,
    "fabric_hop": 1,
    "pcie_hop": 1,
    "nic_latency": 2,
    "network_step": 2,
    "peer_launch": 1,
    "remote_peer": 5,
    "ll_network_share": 0.1,
    "direct_share": 0.95,
    "ring_fill": 1,
    "chain_fill": 4,
    "tree_fill": 4,
    "ramp": 2,
    "nvlink_1_2": 0.8,
    "xgmi_cdna_3": 0.7,
}
AT_MOST = {"ll_network_share": 0.5, "direct_share": 1}
PULL = 0.1

Constants = dict[str, float]


@dataclass
class Sweep:
    name: str
    site: str
    words: list[str]
    nodes: int
    collective: str
    healthy: bool
    sizes: list[int]
    times: list[float]  # microseconds


def out_of_place_times(text: str) -> dict[int, float]:
    times = {}
    for line in text.splitlines():
        words = line.rpartition(":")[2].split()  # past a launcher's tag
        if len(words) > 6 and words[0].isdigit() and words[1].isdigit() and int(words[0]):
            # Past the type, the reduction and a root of 0 or -1.
            times[int(words[0])] = float(next(w for w in words[2:] if w[0] in "123456789"))
    return dict(sorted(times.items()))


def read_sweeps() -> list[Sweep]:
    sources = dict(line.split("\t")[:2] for line in (CLUSTERS / "index.tsv").open())
    sweeps = []
    for name, record in json.loads((CLUSTERS / "expected.json").read_text()).items():
        if not name.startswith("nccl-sweeps/"):
            continue
        times = out_of_place_times((CLUSTERS / name).read_text())
        site = sources[name].split("/")[1]  # the owner of the repository that published it
        job = (record["machine"].split(), record["nodes"], record["collective"])
        sweeps.append(Sweep(name, site, *job, "fault" not in record, [*times], [*times.values()]))
    return sweeps


def shipped_predictions(sweep: Sweep) -> list[dict[str, float]]:
    words = [GPUTOPO, "explore", "--json", "-t", *sweep.words, "--nodes", sweep.nodes]
    words += ["--collective", sweep.collective, "--bytes", ",".join(map(str, sweep.sizes))]
    printed = subprocess.check_output([str(word) for word in words], cwd=CLUSTERS)
    return [each for each in json.loads(printed)["predictions"] if each["best"]]


def by_band(sweep: Sweep, values: Iterable[float]) -> list[list[float]]:
    pairs = list(zip(sweep.sizes, values, strict=True))
    return [[value for size, value in pairs if low < size <= high] for low, high in BANDS.values()]


def factors(sweep: Sweep, predicted: Iterable[float]) -> list[float | None]:
    """For each band, the median factor between measured and predicted time, either way."""
    each = (max(a / b, b / a) for a, b in zip(sweep.times, predicted, strict=True))
    return [statistics.median(band) if band else None for band in by_band(sweep, each)]


def over_sweeps(rows: Iterable[list[float | None]]) -> list[float]:
    return [statistics.median(filter(None, band)) for band in zip(*rows, strict=True)]


class Model:
    """The library's own model, which takes other constants here."""

    def __init__(self, child: "subprocess.Popen[str]", sweeps: list[Sweep]) -> None:
        assert child.stdin and child.stdout
        self.ask, self.answers, self.sweeps = child.stdin, child.stdout, sweeps
        names, values = self.answers.readline().split(), self.answers.readline().split()
        self.shipped = dict(zip(names, map(float, values), strict=True))
        for sweep in sweeps:
            source, *rest = sweep.words
            flags = list(zip(rest[::2], rest[1::2], strict=True))
            gpus = "-"
            if span := dict(flags).get("--gpus"):
                ends = [int(end) for end in span.split("-")]
                gpus = ",".join(map(str, range(ends[0], ends[-1] + 1)))
            failed = [part for flag, part in flags if flag == "--without"]
            sizes = ",".join(map(str, sweep.sizes))
            print("job", source, sweep.nodes, gpus, sweep.collective, sizes, *failed, file=self.ask)

    def times(self, constants: Constants) -> list[list[float]]:
        print("try", *(constants[name] for name in self.shipped), file=self.ask, flush=True)
        times = map(float, self.answers.readline().split())
        return [[next(times) for _ in sweep.sizes] for sweep in self.sweeps]

    def errors(self, constants: Constants) -> list[list[float | None]]:
        return list(map(factors, self.sweeps, self.times(constants)))


def fit(model: Model, left_out: str | None = None) -> Constants:
    """A search along each constant in turn, by ever smaller factors."""
    # An error counts in units of its band's target, and one far off counts for little more.
    units = [
        [
            (math.log(TARGETS[band]), 1 / len(sizes))
            for band, sizes in enumerate(bands)
            for _ in sizes
        ]
        for bands in (by_band(sweep, sweep.sizes) for sweep in model.sweeps)
    ]

    def loss(constants: Constants) -> float:
        total = PULL * sum(math.log(constants[name] / PRIORS[name]) ** 2 for name in PRIORS)
        for sweep, times, scales in zip(model.sweeps, model.times(constants), units, strict=True):
            if sweep.site != left_out:
                for a, b, (unit, weight) in zip(sweep.times, times, scales, strict=True):
                    total += weight * math.log1p((math.log(a / b) / unit) ** 2)
        return total

    best = dict(PRIORS)
    least = loss(best)
    for step in (1.5, 1.2, 1.07, 1.02, 1.005):
        before = math.inf
        while least < before - 1e-3:
            before = least
            for name, factor in itertools.product(PRIORS, (step, 1 / step)):
                tried = best | {name: min(best[name] * factor, AT_MOST.get(name, math.inf))}
                if (found := loss(tried)) < least:
                    best, least = tried, found
    return best


def print_errors(label: str, errors: list[float], targets: tuple[float, ...]) -> None:
    cells = (
        f"{band} {error:.3f} (target {target} {verdict(error <= target)})"
        for band, error, target in zip(BANDS, errors, targets, strict=True)
    )
    print(f"{label}: {', '.join(cells)}")


def as_shipped(sweeps: list[Sweep]) -> None:
    rows, inside = [], []
    for sweep in sweeps:
        found = shipped_predictions(sweep)
        rows.append(factors(sweep, (each["seconds"] * 1e6 for each in found)))
        pairs = zip(found, sweep.times, strict=True)
        hits = (each["seconds_low"] <= time / 1e6 <= each["seconds_high"] for each, time in pairs)
        if sweep.healthy:
            inside.append(by_band(sweep, hits))
    print_errors(f"{len(sweeps)} sweeps", over_sweeps(rows), TARGETS)
    for band, lists in zip(BANDS, zip(*inside, strict=True), strict=True):
        print(f"  {band}: {sum(map(sum, lists))} of {sum(map(len, lists))} times are in the range")


def refitted(model: Model) -> None:
    constants = fit(model)
    print_errors("refitted", over_sweeps(model.errors(constants)), TARGETS)
    for name, value in constants.items():
        print(f"  {name} {value:.3g} (shipped {model.shipped[name]})")
    sites = sorted({sweep.site for sweep in model.sweeps})
    rows = []
    for site in sites:
        errors = zip(model.sweeps, model.errors(fit(model, site)), strict=True)
        rows += [row for sweep, row in errors if sweep.site == site]
    print_errors(f"each of {len(sites)} sites left out", over_sweeps(rows), TARGETS_LEFT_OUT)


def main() -> None:
    if not CLUSTERS.is_dir():
        print("there is no corpus of clusters, so there is nothing to compare with")
        return
    sweeps = read_sweeps()
    as_shipped(sweeps)
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [BIN / "tuned_model"], stdin=pipe, stdout=pipe, text=True, cwd=CLUSTERS
    ) as child:
        refitted(Model(child, sweeps))
