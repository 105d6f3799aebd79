"""Tests the package that the build folder holds, beside the command from the same build."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUTOPO_BUILD_DIR", ROOT / "build"))
sys.path.insert(0, str(BUILD / "python"))
# A shell's background job ignores Ctrl-C, and so would the children that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.endswith("_VISIBLE_DEVICES") or name.startswith(("SLURM_", "GPUTOPO_TOPOLOGY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GPUTOPO_CLAIMS", str(tmp_path_factory.mktemp("claims")))
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "tests" / "fixtures"


@pytest.fixture(scope="session")
def command():
    """Gives the command's JSON, or its message if it refuses."""

    def run(name, *words):
        line = [BUILD / "bin" / "gputopo", name, "--json", *map(str, words)]
        done = subprocess.run(line, capture_output=True, text=True, timeout=120)
        if done.returncode in (0, 1):
            return json.loads(done.stdout)
        return done.stderr.removeprefix("gputopo: error: ").strip()

    return run
