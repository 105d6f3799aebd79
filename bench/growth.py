"""Compares the cost of some work with that of 10 times as much."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from timing import GPUTOPO, Cost, cost_with_megabytes, verdict

MOST_GROWTH = 12


@dataclass
class Usage:
    seconds: float
    megabytes: float
    output_bytes: int = 1


def print_growth(title: str, small: Usage, large: Usage) -> None:
    """The target is 12 times the time and memory, or the growth of the output."""
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    output = large.output_bytes / small.output_bytes
    allowed = max(MOST_GROWTH, output)
    print(
        f"{title}: {small.seconds * 1e3:.0f} to {large.seconds * 1e3:.0f} ms ({time:.1f} times), "
        f"{small.megabytes:.0f} to {large.megabytes:.0f} MB ({memory:.1f} times); "
        f"target {allowed:.0f} times {verdict(max(time, memory) <= allowed)}",
        flush=True,
    )


def compare_commands(
    title: str,
    sizes: Sequence[int],
    words_for: Callable[[int], Sequence[object]],
    is_right: Callable[[int, Cost], bool],
    repeats: int = 3,
) -> Usage:
    """Runs gputopo at two sizes in turns, and gives the larger one's usage."""
    commands = [[GPUTOPO, *words_for(size), "--json"] for size in sizes]
    rounds = [[cost_with_megabytes(*command) for command in commands] for _ in range(repeats)]
    usages = []
    for size, runs in zip(sizes, zip(*rounds, strict=True), strict=True):
        cost, megabytes = runs[0]
        if cost.status > 1 or cost.status < 0 or not is_right(size, cost):
            raise SystemExit(f"{title}: the answer at {size:,} is wrong")
        seconds = statistics.median(run.seconds for run, _ in runs)
        usages.append(Usage(seconds, megabytes, len(cost.output)))
    print_growth(title.format(*sizes), *usages)
    return usages[-1]
