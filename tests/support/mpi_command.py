"""What the tests of gputopo-mpi share."""

import subprocess

import pytest

# Stands in for ssh. Each daemon is a node to MPI, and needs a session folder of its own.
START_HERE = """#!/bin/sh
export TMPDIR="$(dirname "$0")/$1"
mkdir -p "$TMPDIR" && shift && exec sh -c "$*"
"""


def built_with_open_mpi(path):
    if not path.exists():
        pytest.skip(f"{path.name} is not built; 'make test' builds it or fails")
    if "libopen-pal" not in subprocess.check_output(["ldd", path], text=True):
        pytest.skip("the build uses another MPI; set MPI_CXX_COMPILER to Open MPI's mpicxx")
    return path


def exported(env):
    """For the ranks only, since mpirun must not take a test's sysfs for the machine's."""
    return ["env", *(f"{name}={value}" for name, value in (env or {}).items())]


def loopback_nodes(folder):
    """Open MPI's settings by which each `--host 127.0.0.N` is a node of its own."""
    agent = folder / "start-here"
    agent.write_text(START_HERE)
    agent.chmod(0o755)
    return {
        "OMPI_MCA_plm_rsh_agent": agent,
        "OMPI_MCA_plm_rsh_no_tree_spawn": 1,
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_rtc": "^hwloc",
    }
