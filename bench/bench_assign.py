"""How assignment by identity grows with the number of ranks, each of which sees 8 GPUs."""

import sys

from timing import BIN, cost_of, megabytes_of, verdict

PROGRAM = BIN / "library_benchmarks"
PATTERNS = ("equal", "rotated", "surplus", "scattered", "chain", "scattered_chain")
TARGET_MS = 2000
TARGET_MEGABYTES = 1000


def main() -> None:
    for pattern in PATTERNS:
        chosen = f"--benchmark_filter=^assign/{pattern}/"
        runs = cost_of(PROGRAM, chosen, "--benchmark_format=json", repeats=1).json()["benchmarks"]
        times = {}
        for run in runs:
            if "error_message" in run:
                sys.exit(f"{run['name']}: {run['error_message']}")
            times[int(run["name"].split("/")[2])] = run["cpu_time"]
        most = max(times)
        megabytes = megabytes_of(PROGRAM, f"{chosen}{most}")
        growth = ", ".join(f"{ms:.0f} ms for {ranks:,}" for ranks, ms in times.items())
        met = verdict(times[most] < TARGET_MS and megabytes < TARGET_MEGABYTES)
        print(f"{pattern}: {growth} ranks; {megabytes:.0f} MB (target 2 s and 1 GB: {met})")


if __name__ == "__main__":
    main()
