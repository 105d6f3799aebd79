"""Times whole processes by the CPU time and memory that the kernel charges them."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("GPUTOPO_BUILD_DIR", ROOT / "build")) / "bin"
GPUTOPO = BIN / "gputopo"
# Real machines' files, which are not ours to ship. Benchmarks leave them out where it is absent.
CORPUS = Path(os.environ.get("GPUTOPO_CORPUS", ROOT.parent / "shared" / "corpus"))


@dataclass
class Cost:
    seconds: float
    status: int
    output: bytes

    def json(self) -> Any:
        return json.loads(self.output)


def run_once(command: list[str]) -> Cost:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    return Cost(usage.ru_utime + usage.ru_stime, child.returncode, output)


def cost_of(*words: object, repeats: int = 3) -> Cost:
    """The median CPU time of a command, with its output."""
    runs = [run_once([str(word) for word in words]) for _ in range(repeats)]
    return Cost(statistics.median(run.seconds for run in runs), runs[0].status, runs[0].output)


def cost_with_megabytes(*words: object) -> tuple[Cost, float]:
    """One run, with its peak resident memory by GNU time: Python's child starts at Python's."""
    with tempfile.NamedTemporaryFile("r") as report:
        cost = run_once(["time", "-q", "-f", "%M", "-o", report.name, *map(str, words)])
        return cost, int(report.read()) * 1024 / 1e6


def megabytes_of(*words: object) -> float:
    return cost_with_megabytes(*words)[1]


def package_python() -> str:
    """The Python that the package was built for."""
    return subprocess.check_output([ROOT / "scripts" / "python-env", BIN.parent], text=True).strip()


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def compare_with_lstopo(words: list[str], target: float, repeats: int = 101) -> None:
    """Prints the median CPU time of one of our commands beside that of lstopo-no-graphics."""
    lstopo = shutil.which("lstopo-no-graphics")
    if not lstopo:
        print("lstopo-no-graphics is not installed, so there is nothing to compare with")
        return
    # In turns, so that a change in the machine's load falls on both.
    pairs = [(run_once([str(GPUTOPO), *words]), run_once([lstopo])) for _ in range(repeats)]
    if any(run.status != 0 for pair in pairs for run in pair):
        raise SystemExit(f"{words[0]} or lstopo-no-graphics failed")
    ours, theirs = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
    print(
        f"{words[0]} {ours * 1e3:.1f} ms, {megabytes_of(GPUTOPO, *words):.0f} MB; "
        f"lstopo-no-graphics {theirs * 1e3:.1f} ms, {megabytes_of(lstopo):.0f} MB: "
        f"{ours / theirs:.2f} times; target {target} {verdict(ours <= target * theirs)}"
    )
