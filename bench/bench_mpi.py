"""gputopo-mpi measure beside NetPIPE's streaming test, at 4 MiB between two ranks."""

import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from timing import BIN, ROOT, verdict

sys.path.insert(0, str(ROOT / "tests" / "support"))
from open_mpi import OpenMpi  # type: ignore[import-not-found]

SIZE = 4 << 20


def main() -> None:
    netpipe = shutil.which("NPopenmpi")
    if not netpipe or not (BIN / "gputopo-mpi").exists():
        print("NPopenmpi or gputopo-mpi is missing, so there is nothing to compare")
        return
    mpirun = OpenMpi(("PATH", "HOME", "LD_LIBRARY_PATH"))
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "netpipe.txt"
        # In turns, so that a change in the machine's load falls on both.
        for _ in range(3):
            done = mpirun(BIN / "gputopo-mpi", "measure", "--sizes", SIZE, "-o", "-", ranks=2)
            ours.append(json.loads(done.stdout)["matrices"][0]["cells"][0][1]["value"])
            mpirun(netpipe, "-s", "-l", SIZE, "-u", SIZE, "-p", 0, "-o", table, ranks=2)
            size, _megabits, seconds = table.read_text().split()[:3]
            theirs.append(int(size) / float(seconds) / 1e9)
    own, other = statistics.median(ours), statistics.median(theirs)
    print(
        f"gputopo-mpi {own:.2f} GB/s, NetPIPE {other:.2f} GB/s: {own / other:.0%}; "
        f"target 90% {verdict(own >= 0.9 * other)}"
    )


if __name__ == "__main__":
    main()
