"""The time and memory of checking a fleet of saved nodes, and how they grow."""

import subprocess
import tempfile
from pathlib import Path

from timing import GPUTOPO, cost_of, megabytes_of, verdict

SIZES = (2_500, 10_000)
TARGET_SECONDS = 10
TARGET_MEGABYTES = 500
ODD_EVERY = 500


def saved(machine: str) -> str:
    words = [str(GPUTOPO), "export", "--format", "json", "-t", machine]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def main() -> None:
    good = saved("dgx-h100")
    odd = good.replace('"count": 18', '"count": 17', 1)
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            for node in range(size):
                text = odd if node % ODD_EVERY == 1 else good
                name = f"node{node:05}"
                Path(folder, name + ".json").write_text(text.replace("dgx-h100", name))
            cost = cost_of(GPUTOPO, "check", "--json", folder, repeats=1)
            failed = {f["source"] for f in cost.json()["findings"] if f["status"] == "fail"}
            if len(failed) != size // ODD_EVERY:
                raise SystemExit(f"{len(failed)} nodes failed, and not {size // ODD_EVERY}")
            megabytes = megabytes_of(GPUTOPO, "check", "--json", folder)
            seconds.append(cost.seconds)
            print(f"{size} nodes: {cost.seconds:.1f} s of CPU, {megabytes:.0f} MB", flush=True)
    met = verdict(seconds[-1] < TARGET_SECONDS and megabytes < TARGET_MEGABYTES)
    print(f"target {TARGET_SECONDS} s and {TARGET_MEGABYTES} MB: {met}")
    print(
        f"{SIZES[1] / SIZES[0]:.0f} times the nodes: {seconds[1] / seconds[0]:.1f} times the time"
    )


if __name__ == "__main__":
    main()
