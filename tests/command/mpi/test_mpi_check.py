"""`gputopo-mpi check` in real Open MPI jobs, whose nodes are daemons on one loopback."""

import json
import socket

import pytest
from mpi_command import built_with_open_mpi, exported, loopback_nodes

HOST = "secret-node7"  # Of every made-up sysfs.


@pytest.fixture(scope="module")
def program(gputopo):
    return built_with_open_mpi(gputopo.path.with_name("gputopo-mpi"))


@pytest.fixture
def check_nodes(mpirun, program, tmp_path_factory):
    """Runs two ranks on a node for each environment."""
    settings = loopback_nodes(tmp_path_factory.mktemp("nodes"))

    def run(environments, *flags, status=0):
        words = []
        for node, env in enumerate(environments):
            place = (":", "-n", 2, "--host", f"127.0.0.{node + 2}:2")
            words += [*place, *exported(env), program, "check", *flags]
        return mpirun("--bind-to", "none", *words[3:], ranks=2, env=settings, status=status).stdout

    return run


def sources_with(text, status):
    return {found["source"] for found in json.loads(text)["findings"] if found["status"] == status}


@pytest.mark.parametrize("flags", [(), ("--json",), ("--expect", "dgx1-v100", "--json")])
def test_one_node_prints_what_check_prints(gputopo, mpirun, program, nvml, flags):
    env = nvml("lost-gpu")
    job = mpirun("--bind-to", "none", *exported(env), program, "check", *flags, ranks=3, status=1)
    assert job.stdout == gputopo("check", *flags, env=env, status=1).stdout


def test_the_faulty_node_is_named_and_a_waiver_clears_the_status(check_nodes, nvml):
    nodes = [nvml("cube-mesh"), nvml("cube-mesh"), nvml("lost-gpu")]
    printed = check_nodes(nodes, "--json", status=1)
    assert sources_with(printed, "fail") == {f"{HOST} (rank 4)"}
    failed = {found["id"] for found in json.loads(printed)["findings"] if found["status"] == "fail"}
    check_nodes(nodes, *(word for one in failed for word in ("--waive", one)))


@pytest.mark.parametrize("unread", [0, 1])
def test_a_node_that_cannot_be_read_fails(check_nodes, nvml, tmp_path, unread):
    nodes = [nvml("cube-mesh")] * 3
    nodes[unread] = {"HWLOC_FSROOT": tmp_path}
    printed = check_nodes(nodes, "--json", status=1)
    name = socket.gethostname()
    [found] = [one for one in json.loads(printed)["findings"] if one["source"] == name]
    assert found["status"] == "fail" and "HWLOC_FSROOT" in found["message"]
    assert sources_with(printed, "pass") == {f"{HOST} (rank {n})" for n in {0, 2, 4} - {2 * unread}}


def test_bad_input_ends_every_rank_with_one_error(mpirun, program):
    job = mpirun(program, "check", "--expect", "no-such-machine", ranks=3, status=2)
    assert job.stdout == "" and job.stderr.count("no-such-machine") == 1


def test_a_job_with_no_readable_node_does_not_pass(check_nodes, tmp_path):
    assert check_nodes([{"HWLOC_FSROOT": tmp_path}] * 2, status=3) == ""
