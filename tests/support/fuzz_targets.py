"""The fuzz targets. Each is an entry of tests/fuzz/entries.cpp, steered by its seeds."""

from dataclasses import dataclass

from project import ROOT

FIXTURES = "tests/fixtures"
RESULTS = f"{FIXTURES}/results"


@dataclass(frozen=True)
class Target:
    name: str
    entry: str
    patterns: tuple[str, ...] = ()

    def inputs(self):
        """Its fixtures, its own seeds, and the inputs that once made it fail."""
        own = (f"tests/fuzz/{kind}/{self.name}/*" for kind in ("seeds", "faults"))
        return [path for pattern in (*self.patterns, *own) for path in sorted(ROOT.glob(pattern))]


TARGETS = [
    Target("json", "topology", ("catalog/machines/*", f"{FIXTURES}/frozen-*", f"{FIXTURES}/own-*")),
    Target("capture", "topology", (f"{FIXTURES}/capture-*",)),
    Target("nvml", "topology"),
    Target("kfd", "topology"),
    Target("nccl-xml", "topology", (f"{FIXTURES}/?ccl-*.xml",)),
    Target("hwloc", "topology"),
    Target("nvidia-smi", "topology", (f"{FIXTURES}/nvidia-smi-*",)),
    Target("amd-smi", "topology"),
    Target("matrix-csv", "topology"),
    Target("measurement", "results", (f"{FIXTURES}/measurement-*",)),
    Target("sweeps", "results", (f"{RESULTS}/all_reduce.txt", f"{RESULTS}/osu_bw.txt")),
    Target("nvbandwidth", "results", (f"{RESULTS}/nvbandwidth.*",)),
    Target(
        "pair-tables",
        "results",
        tuple(f"{RESULTS}/{tool}.txt" for tool in ("p2p", "rocm", "transferbench")),
    ),
    Target("results-csv", "results", (f"{RESULTS}/*.csv", f"{FIXTURES}/pairs-*")),
    Target("nccl-log", "job-log"),
    Target("perftest", "host-results"),
    Target("host-tables", "host-results"),
    Target("nccl-graph", "graph"),
    Target("traffic", "traffic"),
    Target("masks", "masks"),
    Target("launchers", "launchers"),
    Target("launcher-flags", "flags"),
    Target("values", "values"),
    Target("ibnetdiscover", "network", (f"{FIXTURES}/fabric-rails.txt",)),
    Target("ibnetdiscover-ports", "network", (f"{FIXTURES}/fabric-ports.txt",)),
    Target("slurm-conf", "network"),
    Target("slurm-yaml", "network"),
    Target("kubernetes", "network"),
    Target("host-names", "hosts"),
]
