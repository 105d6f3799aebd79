"""Fixtures for real jobs. `make test-cluster` starts these tests through the script `run`."""

import os

import pytest
from slurm import Slurm

pytest.register_assert_rewrite("jobs")

from jobs import Job  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    if "GPUTOPO_CLUSTER_STATE" not in os.environ:
        pytest.exit("these tests need a network of their own; run 'make test-cluster'", 2)


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Slurm(tmp_path_factory.mktemp("slurm")) as slurm:
        slurm.start()
        yield slurm


@pytest.fixture
def slurm(cluster, job):
    """The idle cluster, which `job` then reaches."""
    job.env |= cluster.env
    yield cluster
    cluster.cancel_all()


@pytest.fixture(scope="session")
def two_cores():
    with open("/sys/devices/system/cpu/cpu0/topology/thread_siblings") as siblings:
        threads = int(siblings.read().replace(",", ""), 16).bit_count()
    if len(os.sched_getaffinity(0)) < 2 * threads:
        pytest.skip("two ranks need two cores")
