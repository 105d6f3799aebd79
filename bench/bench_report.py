"""How long a report of 72 GPUs takes to draw, and in how much memory."""

import itertools
import random
import tempfile
from pathlib import Path

from timing import GPUTOPO, cost_of, megabytes_of, verdict

GPUS = 72
MOST_SECONDS = 2
MOST_MEGABYTES = 500


def write_pairs(path: Path, sizes: list[int]) -> None:
    """Random rates, since a picture of many colours is the slowest to compress."""
    rates = random.Random(1)
    lines = ["GPU 1,GPU 2,Message Size / Byte,Bandwidth / MB/s"]
    for size, source, target in itertools.product(sizes, range(GPUS), range(GPUS)):
        lines.append(f"{source},{target},{size},{rates.uniform(300e3, 800e3):.0f}")
    path.write_text("\n".join(lines))


def time_report(results: Path, extension: str, what: str) -> None:
    output = results.with_suffix(f".{extension}")
    words = (GPUTOPO, "report", results, "-t", "gb200-nvl72", "-o", output)
    cost, megabytes = cost_of(*words), megabytes_of(*words)
    if cost.status != 0:
        raise SystemExit(f"report failed to write {output.name}")
    met = cost.seconds < MOST_SECONDS and megabytes < MOST_MEGABYTES
    print(
        f"{what} as {extension}: {cost.seconds:.2f} s, "
        f"{megabytes:.0f} MB, a file of {output.stat().st_size / 1e6:.1f} MB; "
        f"target {MOST_SECONDS} s and {MOST_MEGABYTES} MB {verdict(met)}"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "pairs.csv"
        for sizes in ([4 << 20], [4 << 20, 64 << 20]):
            write_pairs(results, sizes)
            for extension in ("svg", "png", "pdf", "html"):
                time_report(results, extension, f"{2 * len(sizes)} panels")
        # Only the page holds every matrix, and it judges each of them too.
        write_pairs(results, [256 << step for step in range(20)])
        time_report(results, "html", "20 matrices")
