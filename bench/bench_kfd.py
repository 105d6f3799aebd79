"""How long a KFD tree of 63 partitions takes to load and show."""

import sys
import tempfile
from pathlib import Path

from timing import GPUTOPO, ROOT, cost_of, verdict

sys.path.append(str(ROOT / "tests" / "support"))
import kfd_tree  # type: ignore[import-not-found]  # noqa: E402

TARGET_SECONDS = 0.1


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tree = kfd_tree.mi300x(Path(folder), [8] * 7 + [7])
        cost = cost_of(GPUTOPO, "show", "--json", "-t", tree, repeats=9)
    met = verdict(cost.seconds < TARGET_SECONDS)
    print(
        f"KFD tree of {len(cost.json()['gpus'])} partitions: {cost.seconds * 1000:.0f} ms of CPU "
        f"(target {TARGET_SECONDS * 1000:.0f} ms: {met})"
    )


if __name__ == "__main__":
    main()
