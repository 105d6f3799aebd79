"""Starts real Open MPI jobs, each in a network namespace where only loopback is up."""

import functools
import os
import shutil
import subprocess
import sys

import pytest

# What `ip link set lo up` does, since conda-forge has no iproute2.
RAISE_LOOPBACK = """
import fcntl, socket, struct
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
"""
LOOPBACK_UP = ("sh", "-c", '"$0" -Sc "$1" && shift && exec "$@"', sys.executable, RAISE_LOOPBACK)
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    # Shared memory alone, so that no fabric is probed.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,openib,ofi,uct",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


def find_launcher():
    """Plain `mpirun` may be MPICH's."""
    for path in filter(None, map(shutil.which, ("mpirun.openmpi", "mpirun"))):
        version = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
        if "Open MPI" in version or "OpenRTE" in version:
            return path
    pytest.fail("Open MPI is not installed; 'make test' installs it")


class OpenMpi:
    def __init__(self, kept_variables):
        self.environment = {name: os.environ[name] for name in kept_variables if name in os.environ}
        self.launcher = find_launcher()
        self.isolation = self.find_isolation()

    def find_isolation(self):
        run = functools.partial(subprocess.run, capture_output=True, env=self.environment)
        for flags in ("-n", "-rn"):
            words = ("unshare", flags, *LOOPBACK_UP)
            if run([*words, "true"]).returncode == 0:
                return words
        pytest.skip("neither 'unshare -n' nor 'unshare -rn' is allowed, and MPI tests need one")

    def __call__(self, *words, ranks=8, env=None, stdin="", status=0):
        """Runs `mpirun -n RANKS WORDS`, and gives the finished process after checking its status.

        `env` reaches mpirun and every rank. `-x NAME=value` among the words reaches the ranks only.
        """
        command = [*self.isolation, self.launcher, "--oversubscribe", "-n", ranks, *words]
        with subprocess.Popen(
            list(map(str, command)),
            env=self.environment | SETTINGS | {k: str(v) for k, v in (env or {}).items()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as job:
            try:
                stdout, stderr = job.communicate(stdin, timeout=120)
            except subprocess.TimeoutExpired:
                job.terminate()  # SIGKILL would leave the ranks running
                pytest.fail(f"the job hung: {job.communicate()}")
        assert job.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(command, job.returncode, stdout, stderr)
