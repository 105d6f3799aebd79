"""Runs the benchmarks, or those whose names are given: `run.py select`."""

import importlib
import sys
from pathlib import Path


def main(names: list[str]) -> None:
    files = Path(__file__).parent.glob("bench_*.py")
    known = sorted(file.stem.removeprefix("bench_") for file in files)
    for name in names or known:
        if name not in known:
            sys.exit(f"no benchmark {name!r}; there are {', '.join(known)}")
        module = importlib.import_module(f"bench_{name}")
        print(f"\n== {name}: {module.__doc__}", flush=True)
        module.main()


if __name__ == "__main__":
    main(sys.argv[1:])
