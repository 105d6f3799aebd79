"""The real MPI test over TCP between six hosts, one of which has a slow cable."""

import json
import os
import subprocess

import pytest
from jobs import GPUTOPO
from wired_hosts import FAST_MEGABITS, OVER_TCP, SHORT_TEST, SLOW_MEGABITS, wired_hosts

SLOW = "n4"


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    env = OVER_TCP | {"PATH": os.environ["PATH"], "HOME": folder, "TMPDIR": folder}
    env |= {"OMPI_MCA_plm_rsh_agent": folder / "agent", "OMPI_MCA_plm_rsh_no_tree_spawn": "1"}

    def run(*flags):
        launcher = ["mpirun.openmpi", "--allow-run-as-root", "--host", ",".join(hosts)]
        words = [*launcher, f"{GPUTOPO}-mpi", "measure", *SHORT_TEST, *flags]
        subprocess.run(words, env=env, stdin=subprocess.DEVNULL, check=True, timeout=120)

    with wired_hosts(6, folder) as hosts:
        for name, host in hosts.items():
            host.throttle(SLOW_MEGABITS if name == SLOW else FAST_MEGABITS)
        yield run


@pytest.mark.parametrize("flags", [(), ("--rounds",)], ids=["every-pair", "rounds"])
def test_check_names_the_throttled_host_and_no_other(measure, tmp_path, flags):
    path = tmp_path / "result.json"
    measure(*flags, "-o", path)
    done = subprocess.run([GPUTOPO, "check", path, "--json"], capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    failed = [found for found in json.loads(done.stdout)["findings"] if found["status"] == "fail"]
    assert {host for found in failed for host in found["hosts"]} == {SLOW}, failed
    assert any(SLOW in found["message"] for found in failed)
