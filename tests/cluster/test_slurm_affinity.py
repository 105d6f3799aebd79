"""A Slurm whose nodes have this machine's CPUs, and which binds tasks to them itself."""

import os

import pytest
from jobs import BUILD, MPIRUN, assert_two_ranks_split_the_cpus, own_gpus
from nvml_standin import sysfs_for
from slurm import Slurm

pytestmark = pytest.mark.usefixtures("slurm")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, two_cores):
    if len(os.sched_getaffinity(0)) < os.cpu_count():
        pytest.skip("Slurm would hand out CPUs that this process may not use")
    with Slurm(tmp_path_factory.mktemp("slurm"), os.cpu_count(), "affinity") as slurm:
        slurm.start()
        yield slurm


def test_tasks_that_slurm_bound_keep_apart(job):
    job.run("srun -N1 -n2 --exclusive --cpu-bind=cores", "--surplus none")
    assert_two_ranks_split_the_cpus(job.ranks("SLURM_PROCID"))


def test_a_second_job_keeps_off_the_first_jobs_cpu(job, slurm):
    slurm.occupy("-w n1 -n1")
    job.run("srun -w n1 -n1", "--surplus none")
    [rank] = job.ranks("SLURM_PROCID")
    assert len(rank["cpus"]) == 1
    assert rank["cpus"] != [0]


def test_mpirun_inside_sbatch_keeps_off_the_first_jobs_cpu(job, slurm):
    slurm.occupy("-w n1 -n1")
    slurm.batch("-w n1 -n1", f"{MPIRUN} --bind-to none -n 1 {job.bind('--surplus none')}")
    [rank] = job.ranks("OMPI_COMM_WORLD_RANK")
    assert len(rank["cpus"]) == 1
    assert rank["cpus"] != [0]


@pytest.mark.parametrize("gpus", ["--gres=gpu:2", "--gpus-per-task=1"])
def test_tasks_get_gpus_from_the_driver_and_cores_of_their_own(job, gpus):
    driver = sysfs_for("cube-mesh", job.folder / "root").env | {
        "LD_LIBRARY_PATH": BUILD / "standins" / "nvml",
        "NVML_STANDIN_MACHINE": "cube-mesh",
    }
    # Slurm uses hwloc too, and must go on seeing the real machine.
    settings = " ".join(f"{name}='{value}'" for name, value in driver.items())
    job.run(f"srun -N1 -n2 --cpu-bind=cores {gpus} env {settings}", "")
    ranks = job.ranks("SLURM_PROCID")
    assert own_gpus(ranks) == [0, 1]
    assert_two_ranks_split_the_cpus(ranks)
