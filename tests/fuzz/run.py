"""Fuzzes each target for so much CPU time, goes on after a fault, and prints a table."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from fuzz_targets import TARGETS

FLAGS = [
    "-max_len=20000",
    "-rss_limit_mb=1024",
    "-timeout=3600",  # the fuzzer has its own limit, in CPU time
    "-report_slow_units=3600",
    "-print_final_stats=1",
    "-print_funcs=0",
    "-entropic=0",  # with so many counters, it would take most of the time
]
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "quarantine_size_mb=32:malloc_context_size=2",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}
OWN_FRAME = re.compile(r"^ +#\d+ .* \S*/(src/\S+?:\d+)", re.MULTILINE)
BROKEN_PROMISE = re.compile(r"broken promise: [^:\n]*")


@dataclass
class Tally:
    seconds: float = 0
    executions: int = 0
    faults: set[str] = field(default_factory=set)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(command, seconds, log):
    """Gives the CPU time that it used, and whether it failed."""
    with log.open("wb") as output:
        process = subprocess.Popen(command, stderr=output, env=SANITIZER_OPTIONS | os.environ)
    used = 0
    while process.poll() is None:
        used = cpu_seconds(process.pid)
        if used > seconds:
            process.send_signal(signal.SIGUSR1)  # libFuzzer prints its counts and ends
        time.sleep(0.2)
    return used, process.returncode != 0


def fuzz(target, options):
    corpus, crashes = (options.work / kind / target.name for kind in ("corpus", "crashes"))
    corpus.mkdir(parents=True, exist_ok=True)
    crashes.mkdir(parents=True, exist_ok=True)
    for seed in target.inputs():
        shutil.copy(seed, corpus)
    command = [options.fuzzer, f"--entry={target.entry}", *FLAGS, f"-artifact_prefix={crashes}/"]
    log = options.work / f"{target.name}.log"
    tally = Tally()
    while tally.seconds < options.seconds:
        used, failed = run_for([*command, corpus], options.seconds - tally.seconds, log)
        report = log.read_text(errors="replace")
        executed = re.search(r"number_of_executed_units: (\d+)", report)
        if not executed:
            sys.exit(f"the fuzzer did not start; see {log}")
        tally.seconds += used
        tally.executions += int(executed[1])
        if failed:
            record_fault(report, crashes, tally)
            if "INITED" not in report:
                break  # it would fail on the same seed each time
    return tally


def record_fault(report, crashes, tally):
    """Keeps the report beside the first input that fails at each place."""
    saved = re.search(r"Test unit written to (\S+)", report)
    promise, frame = BROKEN_PROMISE.search(report), OWN_FRAME.search(report)
    place = promise[0] if promise else frame[1] if frame else "outside the library"
    if place not in tally.faults:
        kept = Path(saved[1] if saved else crashes / "unsaved").with_suffix(".log")
        kept.write_text(report)
        print(f"fault: {place}; see {kept}", file=sys.stderr, flush=True)
    tally.faults.add(place)


def main():
    by_name = {target.name: target for target in TARGETS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", type=Path)
    parser.add_argument("work", type=Path, help="keeps the corpus, the logs and the crashes")
    parser.add_argument("targets", nargs="*", help=f"by default all: {', '.join(by_name)}")
    parser.add_argument("--seconds", type=float, default=300, help="of CPU time for each")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.targets if name not in by_name]:
        parser.error(f"no target {unknown[0]}; use one of {', '.join(by_name)}")
    names = options.targets or list(by_name)
    row = "{:<16}{:>12}{:>12}{:>8}".format
    print(row("target", "CPU seconds", "executions", "faults"), flush=True)
    faults = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        tallies = pool.map(lambda name: fuzz(by_name[name], options), names)
        for name, tally in zip(names, tallies, strict=True):
            print(row(name, int(tally.seconds), tally.executions, len(tally.faults)), flush=True)
            faults += len(tally.faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
