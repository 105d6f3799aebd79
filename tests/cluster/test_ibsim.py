"""The real ibnetdiscover walks a simulated fabric, and `check` reads what it prints."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from fabrics import fat_tree
from jobs import GPUTOPO


def wait_for(is_done, what):
    deadline = time.monotonic() + 30
    while not is_done():
        assert time.monotonic() < deadline, what
        time.sleep(0.05)


@pytest.fixture
def fabric():
    fabric = fat_tree(groups=2, hosts=4, rails=2)
    fabric.cable("gpu002 mlx5_1").rate = "1xHDR"
    return fabric


@pytest.fixture
def console(fabric, tmp_path):
    """The input of a running ibsim. Its sockets are abstract, so they stay in our namespace."""
    log = tmp_path / "ibsim.log"
    words = ["ibsim", "-s", fabric.save(tmp_path / "wiring")]
    with (
        log.open("w") as out,
        subprocess.Popen(words, stdin=subprocess.PIPE, stdout=out, stderr=out, bufsize=0) as ibsim,
    ):
        try:
            wait_for(lambda: "simulator ready" in log.read_text(), "ibsim did not start")
            yield ibsim.stdin
        finally:
            ibsim.kill()


def discover(path, form):
    (library,) = Path("/usr/lib").glob("*/umad2sim/libumad2sim.so")
    env = os.environ | {"LD_PRELOAD": str(library)}
    words = ["ibnetdiscover", *form]
    path.write_bytes(subprocess.check_output(words, env=env, cwd=path.parent, timeout=60))
    return path


def concerns(*words):
    done = subprocess.run([GPUTOPO, "check", "--json", *words], capture_output=True, timeout=60)
    assert done.returncode == 1, done.stderr
    found = json.loads(done.stdout)["findings"]
    return {each["id"]: each["hosts"] for each in found if each["status"] != "pass"}


@pytest.mark.parametrize("form", [[], ["-p"]], ids=["records", "ports"])
def test_a_degraded_cable_and_an_unlinked_one_are_named(fabric, console, tmp_path, form):
    slow = {"port-speed:gpu002:mlx5_1": ["gpu002"]}
    before = discover(tmp_path / "before", [])
    assert concerns("--network", before) == slow

    leaf, port = fabric.cable("leaf1-0", "spine0-1").ends[0]
    console.write(f'Unlink "{fabric.devices[leaf].id}"[{port}]\n'.encode())
    now = tmp_path / "now"
    wait_for(lambda: len(concerns("--network", discover(now, form))) > 1, "the cable stays")
    short = slow | {"leaf-uplinks:leaf1-0": []}
    assert concerns("--network", now) == short
    gone = {f"changed-cable:leaf1-0:{port}": []}
    assert concerns("--network", now, "--expect", before) == short | gone
