"""`select` beside the ways in which others choose GPUs"""

import math
import sys
from dataclasses import dataclass

from timing import (
    BIN,
    CORPUS,
    ROOT,
    compare_with_lstopo,
    cost_with_megabytes,
    package_python,
    verdict,
)

RING_MACHINE = CORPUS / "rccl-xml" / "topo_16p1h.xml"


@dataclass
class Side:
    name: str
    seconds: float
    megabytes: float
    score: float
    bound: float

    def __str__(self) -> str:
        return f"{self.name} {self.seconds * 1e3:,.2f} ms, {self.megabytes:.0f} MB"


def on_matrix(solver: str, gpus: int, k: int, lowest_rate: float = 10) -> Side:
    # NumPy's idle BLAS threads would spin on the clock.
    variables = [f"PYTHONPATH={BIN.parent / 'python'}", "OPENBLAS_NUM_THREADS=1"]
    program = [package_python(), ROOT / "bench" / "matrix_solvers.py"]
    cost, megabytes = cost_with_megabytes("env", *variables, *program, solver, gpus, k, lowest_rate)
    if cost.status != 0:
        sys.exit(f"matrix_solvers.py {solver} {gpus} {k} {lowest_rate} failed")
    found = cost.json()
    bound = found.get("bound", found["score"])
    return Side(solver, found["seconds"], megabytes, found["score"], bound)


def in_library(work: str, way: str) -> Side:
    flags = [f"--benchmark_filter=^{work}_by_{way}$", "--benchmark_format=json"]
    variable = f"GPUTOPO_RING_MACHINE={RING_MACHINE}"
    cost, megabytes = cost_with_megabytes("env", variable, BIN / "library_benchmarks", *flags)
    (run,) = cost.json()["benchmarks"]
    return Side(way, run["cpu_time"] / 1e9, megabytes, run["score"], run["bound"])


def compare(title: str, ours: Side, baseline: Side, target: int, tolerance: float = 1e-9) -> None:
    ratio = baseline.seconds / ours.seconds
    same = math.isclose(ours.score, baseline.score, rel_tol=tolerance)
    proven = math.isclose(ours.score, ours.bound, rel_tol=1e-9)
    print(
        f"{title}: {ours}; {baseline}; {ratio:,.0f} times faster, "
        f"{'the same' if same else 'ANOTHER'} score, {'proven' if proven else 'UNPROVEN'}; "
        f"target {target:,} {verdict(ratio >= target and same and proven)}",
        flush=True,
    )


def main() -> None:
    compare("mean, 8 of 16", on_matrix("gputopo", 16, 8), on_matrix("enumeration", 16, 8), 1000)
    for gpus, k in ((32, 16), (72, 8)):
        ours, milp = (on_matrix(solver, gpus, k) for solver in ("gputopo", "milp"))
        # The MILP solver stops within this gap.
        compare(f"mean, {k} of {gpus}", ours, milp, 100, tolerance=1e-4)
    close = on_matrix("gputopo", 72, 36, lowest_rate=97)
    gap = close.bound / close.score - 1
    print(
        f"mean, 36 of 72 within 3%: {close}; its bound is {gap:.2%} higher; "
        f"target 1 s and 1% {verdict(close.seconds <= 1 and gap <= 0.01)}"
    )
    works = {"split": "mean, 4 groups of 4 from 16"}
    if RING_MACHINE.exists():
        works["ring"] = f"ring, 8 of 16 on {RING_MACHINE.name}"
    else:
        print(f"ring, 8 of 16: left out, since there is no {RING_MACHINE}")
    for work, title in works.items():
        compare(title, in_library(work, "gputopo"), in_library(work, "enumeration"), 100)
    compare_with_lstopo(["select", "-t", "dgx1-v100", "-n", "4"], target=1)
