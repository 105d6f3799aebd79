"""How often `pairs` and `check` name a slow part of a cluster, and what 10,000 logs cost"""

import random
import sys
import tempfile
from pathlib import Path

from timing import CORPUS, GPUTOPO, ROOT, cost_with_megabytes, verdict

sys.path.append(str(ROOT / "tests" / "support"))
from pair_runs import Fault, SimulatedFabric, nccl_log  # type: ignore[import-not-found]


def wrongly_named(failures: set[str], faults: set[Fault]) -> int:
    named = {each for each in failures if each.startswith("hosts-slow:")}
    return len(named - {fault.finding for fault in faults})


def simulate(fabric: SimulatedFabric, healthy: int = 1000, trials: int = 200) -> None:
    chance = random.Random(18)
    alarms = sum(bool(fabric.failures(set(), chance)) for _ in range(healthy))
    print(f"{alarms} of {healthy} healthy trials fail; target 0 {verdict(alarms == 0)}", flush=True)
    for kind in "host", "device", "uplinks":
        right = 0
        for _ in range(trials):
            fault = fabric.random_fault(chance, kind)
            right += fabric.failures({fault}, chance) == {fault.finding}
        met = verdict(right >= 0.99 * trials)
        print(f"one {kind}: named, and nothing else fails, in {right} of {trials}; 99% {met}")
    named = planted = wrong = whole = 0
    for _ in range(trials):
        faults = {fabric.random_fault(chance) for _ in range(5)}
        failures = fabric.failures(faults, chance, retest=True)
        found = sum(fault.finding in failures for fault in faults)
        named, planted, whole = named + found, planted + len(faults), whole + (found == len(faults))
        wrong += wrongly_named(failures, faults)
    print(
        f"five at once and one more round: {named} of {planted} named, all in {whole} of {trials} "
        f"trials, and {wrong} healthy parts; 95% {verdict(named >= 0.95 * planted)}"
    )


def check_many_logs(folder: Path, count: int = 10_000) -> None:
    chance = random.Random(18)
    hosts = count // 2
    for at in range(count):
        pair = [f"gpu{(at + step) % hosts:04}" for step in (0, 1 + 6 * (at // hosts))]
        busbw = chance.uniform(39, 44) * (0.5 if "gpu0017" in pair else 1)
        tests = (nccl_log(pair, busbw, name, sizes=10) for name in ("alltoall", "sendrecv"))
        (folder / f"{at}.log").write_text("\n".join(tests))
    cost, megabytes = cost_with_megabytes(GPUTOPO, "check", "--format", "hosts", folder)
    assert cost.output == b"gpu0017\n", cost.output
    print(
        f"{count:,} logs of two sweeps: {cost.seconds:.1f} s and {megabytes:.0f} MB; "
        f"target 5 s and 300 MB {verdict(cost.seconds < 5 and megabytes < 300)}"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        check_many_logs(Path(folder))
    selene = CORPUS.parent / "cluster-corpus/ibnetdiscover/selene-compute-hdr.txt"
    if selene.exists():
        simulate(SimulatedFabric(GPUTOPO, selene))
