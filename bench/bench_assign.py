"""Assignment by identity, for 10 times the ranks, each of which sees 8 GPUs"""

import sys

from growth import Usage, print_growth
from timing import BIN, cost_with_megabytes, verdict

PROGRAM = BIN / "library_benchmarks"
PATTERNS = ("equal", "rotated", "surplus", "scattered", "chain", "scattered_chain")
RANKS = (104_864, 1_048_576)
ROUNDS = 5
TARGET_SECONDS = 2
TARGET_MEGABYTES = 1000


def usage_of(pattern: str, ranks: int) -> Usage:
    chosen = f"--benchmark_filter=^assign/{pattern}/{ranks}/"
    cost, megabytes = cost_with_megabytes(PROGRAM, chosen, "--benchmark_format=json")
    (run,) = cost.json()["benchmarks"]
    if "error_message" in run:
        sys.exit(f"{run['name']}: {run['error_message']}")
    return Usage(run["cpu_time"] / 1e3, megabytes)


def main() -> None:
    largest = []
    for pattern in PATTERNS:
        rounds = [[usage_of(pattern, ranks) for ranks in RANKS] for _ in range(ROUNDS)]
        small, large = (
            sorted(runs, key=lambda usage: usage.seconds)[ROUNDS // 2]
            for runs in zip(*rounds, strict=True)
        )
        print_growth(f"{pattern}, {RANKS[0]:,} to {RANKS[1]:,} ranks", small, large)
        largest.append(large)
    seconds = max(usage.seconds for usage in largest)
    megabytes = max(usage.megabytes for usage in largest)
    met = verdict(seconds < TARGET_SECONDS and megabytes < TARGET_MEGABYTES)
    print(f"at most {seconds:.2f} s and {megabytes:.0f} MB; target 2 s and 1 GB {met}")


if __name__ == "__main__":
    main()
