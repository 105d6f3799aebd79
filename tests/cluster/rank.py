"""The program of every job: saves its environment and CPU affinity in the folder named."""

import json
import os
import sys

with open(os.path.join(sys.argv[1], f"{os.getpid()}.json"), "w") as file:
    json.dump({"env": dict(os.environ), "cpus": sorted(os.sched_getaffinity(0))}, file)
