"""The hosts that `nodes` picks beside those of a real slurmctld, among Leonardo's idle nodes."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from timing import CORPUS, GPUTOPO, ROOT

sys.path.insert(0, str(ROOT / "tests" / "cluster"))
from controller import Controller  # type: ignore[import-not-found]

TREE = CORPUS.parent / "cluster-corpus" / "scontrol-topology" / "leonardo.txt"
STATES = CORPUS.parent / "cluster-corpus" / "sinfo" / "leonardo.txt"
# Slurm listens on every address, so it gets a network with only loopback.
LOOPBACK = 'ip link set lo up && ip address add 127.0.0.2/8 dev lo && "$@"'


def ask(command: str, *words: str) -> Any:
    return json.loads(
        subprocess.check_output(
            [GPUTOPO, command, "--json", "--network", TREE, *words], stderr=subprocess.DEVNULL
        )
    )


def spread(hosts: list[str], places: dict[str, list[str]]) -> tuple[int, int, int]:
    """Cells, leaves, and the hops between leaves of a ring in this order."""
    leaves = [places[host][0] for host in hosts]
    hops = sum(leaf != leaves[at - 1] for at, leaf in enumerate(leaves))
    return len({places[host][1] for host in hosts}), len(set(leaves)), hops


def compare() -> None:
    places = {host["name"]: host["domains"] for host in ask("show")["network"]["hosts"]}
    rows = [line.split() for line in STATES.read_text().splitlines()]
    (idle,) = (row[5] for row in rows if row[0] == "boost_usr_prod" and row[4] == "idle")
    tree = ask("export", "--format", "slurm-tree")["content"]
    with (
        tempfile.TemporaryDirectory() as folder,
        Controller(Path(folder), tree, sorted(places)) as slurm,
    ):
        slurm.start()
        free = set(slurm.ask("scontrol", "show", "hostnames", idle))
        busy = ",".join(sorted(set(places) - free))
        version = " ".join(slurm.ask("sinfo", "--version"))
        print(
            f"{len(free)} idle GPU nodes; {version} with topology/tree, and not the site's settings"
        )
        print(
            "Each pair is Slurm / gputopo.\nNodes      Cells     Leaves  Ring hops between leaves"
        )
        for count in (16, 32, 64, 128, 256, 512):
            theirs = slurm.pick(count, "--exclude", busy)
            ours = ask("nodes", "-n", str(count), "--among", idle)["hosts"]
            if any(len(free.intersection(hosts)) != count for hosts in (theirs, ours)):
                raise SystemExit(f"a choice is not of {count} idle nodes")
            pairs = zip(spread(theirs, places), spread(ours, places), strict=True)
            print(f"{count:5}" + "".join(f"{f'{a} / {b}':>11}" for a, b in pairs))


def main() -> None:
    env = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    programs = ("slurmctld", "munged", "sbatch", "ip", "unshare")
    if not TREE.exists() or not all(shutil.which(name, path=env["PATH"]) for name in programs):
        print("the corpus of clusters or Slurm is missing, so there is nothing to compare")
        return
    as_root = ["--map-root-user"] if os.geteuid() != 0 else []
    unshare = ["unshare", *as_root, "--net", "--pid", "--kill-child"]
    if subprocess.run([*unshare, "true"], env=env).returncode != 0:
        print("Slurm cannot have a network of its own here, so there is nothing to compare")
        return
    inside = [sys.executable, "-c", "import bench_slurm_nodes; bench_slurm_nodes.compare()"]
    done = subprocess.run(
        [*unshare, "sh", "-c", LOOPBACK, "sh", *inside],
        env=env
        | {
            "GPUTOPO_BUILD_DIR": str(GPUTOPO.parents[1].resolve()),
            "GPUTOPO_CORPUS": str(CORPUS.resolve()),
        },
        cwd=Path(__file__).parent,
        stderr=subprocess.PIPE,  # the daemons' logs
        text=True,
    )
    if done.returncode != 0:
        raise SystemExit(done.stderr[-2000:])
