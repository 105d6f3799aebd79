"""`show` on the live machine, against lstopo-no-graphics"""

import shutil
import statistics

from timing import GPUTOPO, run_once, verdict

REPEATS = 101
TARGET_RATIO = 1.5


def main() -> None:
    lstopo = shutil.which("lstopo-no-graphics")
    if not lstopo:
        print("lstopo-no-graphics is not installed, so there is nothing to compare with")
        return
    # In turns, so that a change in the machine's load falls on both.
    pairs = [(run_once([str(GPUTOPO), "show"]), run_once([lstopo])) for _ in range(REPEATS)]
    if any(run.status != 0 for pair in pairs for run in pair):
        raise SystemExit("show or lstopo-no-graphics failed")
    ours, theirs = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
    print(
        f"show {ours * 1e3:.1f} ms, lstopo-no-graphics {theirs * 1e3:.1f} ms: "
        f"{ours / theirs:.2f} times; target {TARGET_RATIO} {verdict(ours <= TARGET_RATIO * theirs)}"
    )
