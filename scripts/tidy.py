"""Runs clang-tidy on each folder's sources as one translation unit.

Most of its time goes to walking the standard headers, which a batch does once. The sources are
pasted together, not included, since some checks look only at the main file. A batch is skipped
if nothing that it reads has changed since it last passed.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from bisect import bisect_right
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CONFIG = Path(__file__).resolve().parents[1] / ".clang-tidy"
COMPILE_ERROR = re.compile(r"^(.+?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", re.MULTILINE)


@dataclass(frozen=True)
class Batch:
    compiler: str
    flags: tuple[str, ...]
    files: tuple[Path, ...]

    def part(self, files: list[Path]) -> "Batch":
        return Batch(self.compiler, self.flags, tuple(files))


def digest(*pieces: bytes) -> str:
    return hashlib.sha256(b"\0".join(pieces)).hexdigest()


def parsing_flags(command: str) -> tuple[str, ...]:
    """The compiler, and those of its flags that bear on what the source means."""
    compiler, *rest = shlex.split(command)
    words = iter(rest)
    kept = [compiler]
    for word in words:
        if word in ("-o", "-c"):
            next(words)
        elif not word.startswith(("-O", "-W", "-f")):
            kept.append(word)
    return tuple(kept)


def plan_batches(build: Path, files: list[Path]) -> list[Batch]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    groups = defaultdict(list)
    for file in sorted(files):
        # A file outside the build borrows its nearest neighbour's flags, as clang-tidy does.
        nearest = max(commands, key=lambda known: len(os.path.commonpath([known, file])))
        groups[file.parent, parsing_flags(commands[nearest])].append(file)
    batches = [
        Batch(flags[0], (*flags[1:], "-iquote", str(folder)), tuple(members))
        for (folder, flags), members in groups.items()
    ]
    return sorted(batches, key=lambda batch: -len(batch.files))


class Linter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True)
        self.setup = (version.stdout, CONFIG.read_bytes(), Path(__file__).read_bytes())

    def check(self, batch: Batch) -> bool:
        name = f"{os.path.relpath(batch.files[0].parent)} ({len(batch.files)})"
        unit = self.folder / f"{digest(repr(batch).encode())[:16]}.cpp"
        stamp = unit.with_suffix(".passed")
        paste(batch, unit)
        inputs = self.fingerprint(batch, unit)
        if inputs and stamp.exists() and stamp.read_text() == inputs:
            print(f"{name}: unchanged", flush=True)
            return True
        start = time.monotonic()
        passed, report = lint(batch, unit)
        if passed and inputs:
            stamp.write_text(inputs)
        verdict = "passed" if passed else "FAILED"
        print(f"{report}{name}: {verdict} in {time.monotonic() - start:.0f} s", flush=True)
        return passed

    def fingerprint(self, batch: Batch, unit: Path) -> str | None:
        """A hash of all that the batch reads, or nothing if that cannot be told."""
        command = [batch.compiler, *batch.flags, "-M", "-MT", "unit", str(unit)]
        rule = subprocess.run(command, capture_output=True, text=True, check=False)
        if rule.returncode != 0:
            return None
        paths = shlex.split(rule.stdout.replace("\\\n", " "))[1:]
        return digest(*self.setup, *(Path(path).read_bytes() for path in paths))


def paste(batch: Batch, unit: Path) -> list[int]:
    """Writes the batch as one file, and gives the number of lines before each source."""
    text = b""
    offsets = []
    for file in batch.files:
        offsets.append(text.count(b"\n"))
        text += file.read_bytes() + b"\n"
    unit.write_bytes(text)
    return offsets


def lint(batch: Batch, unit: Path) -> tuple[bool, str]:
    """Whether the batch passes, and the findings at their places in the sources."""
    offsets = paste(batch, unit)

    def source_place(match: re.Match[str]) -> str:
        line = int(match[1])
        index = bisect_right(offsets, line - 1) - 1
        return f"{batch.files[index]}:{line - offsets[index]}"

    command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", str(unit), "--", *batch.flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    report = re.sub(re.escape(str(unit)) + r":(\d+)", source_place, done.stdout)
    broken = {Path(path) for path in COMPILE_ERROR.findall(report)}
    if broken and len(batch.files) > 1:
        results = [lint(part, unit) for part in split(batch, broken)]
        return all(passed for passed, _ in results), "".join(text for _, text in results)
    if done.returncode != 0 and not report:
        report = done.stderr
    return done.returncode == 0, report


def split(batch: Batch, broken: set[Path]) -> tuple[Batch, Batch]:
    """Parts the files whose local names collide from the rest, or else halves the batch."""
    apart = [file for file in batch.files if file in broken]
    if len(apart) in (0, len(batch.files)):
        apart = list(batch.files[len(batch.files) // 2 :])
    return batch.part([file for file in batch.files if file not in apart]), batch.part(apart)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="a configured build")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+", help="the .cpp files to check")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    batches = plan_batches(build, [file.resolve() for file in arguments.files])
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(Linter(build / "tidy").check, batches))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
