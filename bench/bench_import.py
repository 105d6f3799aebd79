"""what `import gputopo` adds to `import numpy`"""

import statistics
import subprocess

from timing import BIN, package_python, verdict

TARGET_MS = 50
PROBE = """
import sys, time
sys.path.insert(0, sys.argv[1])
def cost(name):
    start = time.thread_time()  # NumPy's BLAS threads spin while they start
    __import__(name)
    return (time.thread_time() - start) * 1e3
print(cost("numpy"), cost("gputopo"))
"""


def main() -> None:
    # -I, so that no variable keeps Python from caching bytecode, as pip does on installing.
    command = [package_python(), "-I", "-c", PROBE, str(BIN.parent / "python")]
    runs = [subprocess.check_output(command).split() for _ in range(12)][1:]
    numpy, added = (statistics.median(float(run[side]) for run in runs) for side in (0, 1))
    print(
        f"numpy {numpy:.0f} ms, then gputopo {added:.0f} ms of CPU time; "
        f"target {TARGET_MS} ms {verdict(added < TARGET_MS)}"
    )
