"""Reads the README and the other pages: their blocks, commands, links and headings."""

import re
import subprocess
from typing import NamedTuple

from project import ROOT

README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
GUIDES = [page for page in DOCS if page.name.startswith("guide-")]
PAGES = [
    README,
    ROOT / "CHANGELOG.md",
    *DOCS,
    ROOT / "CONTRIBUTING.md",
    ROOT / "examples" / "README.md",
]
FENCED = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.M | re.S)


class Block(NamedTuple):
    language: str
    text: str
    line: int
    lead: str  # the paragraph before it

    @property
    def saved_as(self):
        """The file that the reader is told to make of it, if any."""
        named = re.search(r"Save\s.*\sas\s`([^`]+)`:$", self.lead, re.S)
        return named and named[1]


class Shown(NamedTuple):
    line: int
    command: str
    output: str | None = None  # as quoted


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, *languages):
    text = page.read_text()
    for found in FENCED.finditer(text):
        before = text[: found.start()]
        if not languages or found[1] in languages:
            lead = before.rstrip().split("\n\n")[-1]
            yield Block(found[1], found[2], before.count("\n") + 2, lead)


def prose(page):
    """The page with its blocks emptied, so that lines keep their numbers."""
    return FENCED.sub(lambda found: "\n" * found[0].count("\n"), page.read_text())


def table_rows(page):
    """Each row's line, and its cells by the headings of their columns."""
    headings = None
    for number, line in enumerate(prose(page).splitlines(), 1):
        cells = [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        if not line.startswith("|"):
            headings = None
        elif headings is None:
            headings = cells
        elif not line.startswith("|-"):
            assert len(cells) == len(headings), f"{name_of(page)}:{number}: not a cell a column"
            yield number, dict(zip(headings, cells, strict=True))


def commands(page):
    """In order: the lines of `sh` blocks, the prompts of `console` blocks and the "Run" columns."""
    found = [Shown(line, row["Run"].strip("`")) for line, row in table_rows(page) if "Run" in row]
    for block in blocks(page, "sh", "console"):
        if block.saved_as:
            continue
        quoted = block.language == "console"
        assert not quoted or block.text.startswith("$ "), f"{name_of(page)}:{block.line}: no prompt"
        command = r"((?:.*\\\n)*.+)\n"
        pattern = rf"^\$ {command}((?:(?!\$ ).*\n)*)" if quoted else rf"^(?!#){command}"
        for shown in re.finditer(pattern, block.text, re.M):
            line = block.line + block.text.count("\n", 0, shown.start())
            found.append(Shown(line, re.sub(r" +# .*", "", shown[1]), shown[2] if quoted else None))
    return sorted(found, key=lambda shown: shown.line)


def needs_cluster(command):
    """tests/cluster/test_manual_jobs.py runs these under the real launcher."""
    launched = re.search(r"\b(srun|sbatch|salloc|mpiexec|torchrun) ", command)
    return bool(launched) and "--dry-run" not in command


def fits(quoted, output):
    """A line of `...` stands for any lines. All else must be equal."""
    lines = quoted.rstrip("\n").split("\n")
    pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in lines)
    return re.fullmatch(pattern, output.rstrip("\n") + "\n") is not None


def on_cluster(guide):
    return any(needs_cluster(shown.command) for shown in commands(guide))


def save_files(page, folder):
    for block in blocks(page):
        if block.saved_as:
            (folder / block.saved_as).write_text(block.text)


def follow(guide, folder, env):
    """Types a guide into one shell, as its reader does, and gives each command's output.

    A command may fail only where the guide goes on to show its status with `echo $?`.
    """
    save_files(guide, folder)
    steps = commands(guide)
    logs = [folder.parent / f"line-{step.line}.txt" for step in steps]
    script = []
    for number, step in enumerate(steps):
        log = f"../{logs[number].name}"
        script.append(f"{{ {step.command}\n}} >{log} 2>&1")
        if step.command.endswith("&"):
            # A reader sees the job's first line before typing on.
            script.append(f"until [ -s {log} ]; do sleep 0.05; done")
        elif [later.command for later in steps[number + 1 :][:1]] != ["echo $?"]:
            script.append(
                f'[ $? = 0 ] || {{ echo "line {step.line} failed:"; cat {log}; exit 1; }}'
            )
    script.insert(0, "set -o pipefail; trap 'kill $(jobs -p) 2>/dev/null' EXIT")
    done = subprocess.run(
        ["timeout", "180", "bash", "-c", "\n".join(script)],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    outputs = {}
    for step, log in zip(steps, logs, strict=True):
        if log.exists():
            outputs[step] = log.read_text()
            print(f"$ {step.command}\n{outputs[step]}")
    assert done.returncode == 0, f"{name_of(guide)}: {done.stdout}{done.stderr}"
    for step, output in outputs.items():
        quoted = step.output is None or fits(step.output, output)
        assert quoted, f"{name_of(guide)}:{step.line} quotes other output than:\n{output}"
    return {step.command: output for step, output in outputs.items()}


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    """As GitHub makes them of the headings."""
    made = []
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        made.append(f"{anchor}-{made.count(anchor)}" if anchor in made else anchor)
    return made


def flags_in(help_text):
    # CLI11 writes `-t,--topology`, or in newer versions two padded columns.
    rows = re.findall(r"^ {2,12}(-[\w-]+(?:, *-[\w-]+)*)", help_text, re.M)
    return [name.strip() for row in rows for name in row.split(",")]
