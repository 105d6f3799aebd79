"""examples/slurm/accept.sbatch under a real Slurm of six wired hosts.

Our MPI test is real, and ib_write_bw and nccl-tests are stand-ins.
"""

import os
import re
import shlex
import signal
import subprocess
import sys

import pytest
from jobs import GPUTOPO, HERE
from slurm import wait_until
from wired_hosts import FAST_MEGABITS, OVER_TCP, SHORT_TEST, SLOW_MEGABITS, wired_hosts
from wired_slurm import WiredSlurm

SCRIPT = HERE.parents[1] / "examples" / "slurm" / "accept.sbatch"
STANDIN = shlex.join([sys.executable, "-IS", str(HERE.parent / "standins" / "pair_tools.py")])


@pytest.fixture(scope="module")
def wired(tmp_path_factory):
    with wired_hosts(6, tmp_path_factory.mktemp("hosts")) as hosts:
        for name, host in hosts.items():
            host.throttle(SLOW_MEGABITS if name == "n5" else FAST_MEGABITS)
            host.show_port("mlx5_0", 400)
            host.show_port("mlx5_1", 400, port=2)
            host.show_port("mlx5_2", 100)
            host.show_port("mlx5_3", 400, state="1: DOWN")
        with WiredSlurm(tmp_path_factory.mktemp("slurm"), hosts) as slurm:
            slurm.start()
            yield slurm


class Acceptance:
    """One job, in a folder whose name needs quotes."""

    def __init__(self, slurm, folder):
        self.slurm, self.folder = slurm, folder / "it's here"
        self.folder.mkdir()
        for tool in ("ib_write_bw", "sendrecv_perf"):
            self.add_program(tool, f'exec {STANDIN} {tool} "$@"')

    def add_program(self, name, body):
        (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o755)

    def run(self, *words, hosts="n[1-6]", **variables):
        """Gives the script's exit status."""
        variables["PATH"] = f"{self.folder}:{GPUTOPO.parent}:{self.slurm.env['PATH']}"
        env = [f"{name}={value}" for name, value in variables.items()]
        options = ["--parsable", f"--nodelist={hosts}", f"--chdir={self.folder}", "--output=output"]
        [job] = self.slurm.ask("env", *env, "sbatch", *options, SCRIPT, *words)
        wait_until(lambda: self.slurm.state(job) not in ("PENDING", "RUNNING"), "the script")
        self.output = (self.folder / "output").read_text()
        print(self.output)
        shown = " ".join(self.slurm.ask("scontrol", "show", "job", job))
        return int(re.search(r" ExitCode=(\d+)", shown)[1])

    def path(self, name):
        return max(self.folder.glob("accept-*"), key=lambda path: path.stat().st_mtime) / name

    def logs(self, under=""):
        return sorted(self.path(f"logs/{under}").rglob("*.log"))

    def drained(self):
        hosts = self.path("drain.txt").read_text().split()
        named = re.findall(r"^scontrol update NodeName=(\S+) State=DRAIN", self.output, re.M)
        assert named == ([",".join(hosts)] if hosts else [])
        assert "drain" not in self.slurm.ask("sinfo", "-hNo", "%t")
        return hosts


@pytest.fixture
def accept(wired, tmp_path):
    yield Acceptance(wired, tmp_path)
    wired.cancel_all()


def test_our_mpi_test_finds_the_throttled_host(accept):
    assert accept.run("gputopo-mpi", *SHORT_TEST, SLURM_MPI_TYPE="pmix", **OVER_TCP) == 1
    assert accept.drained() == ["n5"]
    assert "n5" in accept.path("hosts.html").read_text()
    assert accept.path("logs/first.json").exists() and accept.logs() == []


def test_pairs_run_apart_where_the_whole_mpi_job_fails(accept):
    real = shlex.quote(f"{GPUTOPO}-mpi")
    accept.add_program("gputopo-mpi", f'[ "$SLURM_STEP_NUM_NODES" = 2 ] && exec {real} "$@"')
    settings = OVER_TCP | {"SLURM_MPI_TYPE": "pmix"}
    assert accept.run("gputopo-mpi", *SHORT_TEST, hosts="n[3-6]", **settings) == 1
    assert accept.drained() == ["n5"]
    assert len(accept.logs("first")) >= 4


def test_ib_write_bw_finds_a_slow_nic_despite_a_dead_host_and_a_hang(accept, wired):
    hang = accept.folder / "hang"
    hang.touch()
    faults = {"PAIR_STANDIN_SLOW": "n2@mlx5_1", "PAIR_STANDIN_HANG": hang}
    wired.daemons["n6"].send_signal(signal.SIGSTOP)
    try:
        assert accept.run("ib_write_bw", LIMIT=3, **faults) == 1
    finally:
        wired.daemons["n6"].send_signal(signal.SIGCONT)
    assert accept.drained() == ["n2", "n6"]
    assert "mlx5_1:2 of n2" in accept.path("verdict.txt").read_text()
    rails = {rail for log in accept.logs() for rail in re.findall("@([^,]+)", log.stem)}
    assert rails == {"mlx5_0", "mlx5_1:2"}
    assert not hang.exists() and accept.logs("second")


def test_nccl_tests_find_a_slow_gpu_that_the_next_job_does_not_inherit(accept):
    assert accept.run("sendrecv_perf", hosts="n[1-5]", GPUS=2, PAIR_STANDIN_SLOW="n3@1") == 1
    assert accept.drained() == ["n3"]
    assert "0000:1c:00 of n3" in accept.path("verdict.txt").read_text()

    assert accept.run("sendrecv_perf", hosts="n[1-3]") == 0
    assert accept.drained() == []


@pytest.mark.parametrize("rails", ["mlx5_0", "mlx5_0,mlx5_1:2"])
def test_two_hosts_give_no_verdict(accept, rails):
    assert accept.run("ib_write_bw", hosts="n[1-2]", RAILS=rails) == 2
    assert "test more hosts" in accept.output and accept.drained() == []


def test_nccl_tests_that_never_leave_their_hosts_give_no_verdict(accept):
    assert accept.run("sendrecv_perf", hosts="n[1-2]", PAIR_STANDIN_NO_MPI=1) == 2
    assert "MPI=1" in accept.output and "scontrol" not in accept.output


@pytest.mark.parametrize(
    ("program", "complaint"), [("absent_perf", "not on the path"), ("true", "is not gputopo-mpi")]
)
def test_a_wrong_program_is_refused_before_anything_runs(tmp_path, program, complaint):
    env = {"PATH": f"{GPUTOPO.parent}:{os.environ['PATH']}", "SLURM_JOB_ID": "1"}
    words = ["bash", SCRIPT, program]
    done = subprocess.run(words, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and complaint in done.stderr
    assert list(tmp_path.iterdir()) == []
