import json
import sys

import gputopo
import pytest
from open_mpi import OpenMpi

A, B, C = (f"GPU-{number:08x}-c0da-4000-8000-000000000000" for number in (1, 2, 3))

JOB = """
import json, sys, gputopo
from mpi4py import MPI
comm, (a, b, c) = MPI.COMM_WORLD, sys.argv[1:]
def attempt(view=None, **options):
    try:
        return gputopo.assign_gpu(comm, view, **options)
    except gputopo.Error as error:
        return f"{type(error).__name__}: {error}"
views = [[a, b], [a], [b, a]]
answers = comm.gather([
    gputopo.visible_gpus(),
    attempt(),
    attempt(views[comm.rank]),
    attempt(views[comm.rank], strict=comm.rank == 2),
    attempt(["gpu0"] if comm.rank == 1 else [c]),
    attempt(7 if comm.rank == 2 else [c]),
])
if answers:
    print(json.dumps(list(zip(*answers))))
"""


def test_as_many_ranks_are_served_as_is_possible():
    assert gputopo.assign([[A, B], [A], [B, A]]) == [1, 0, None]
    assert gputopo.assign([[A, B, C]] * 3) == [0, 1, 2]
    with pytest.raises(gputopo.InputError, match="list of UUIDs for each rank"):
        gputopo.assign([A, B])


def test_ranks_of_a_real_job_get_their_own_gpus_or_all_the_same_error(build):
    pytest.importorskip("mpi4py")
    standins = build / "standins" / "runtimes"
    if not (standins / "libcuda.so.1").exists():
        pytest.skip("the stand-in for CUDA is not built; 'make test' builds it")
    env = {
        "LD_LIBRARY_PATH": standins,
        "CUDA_STANDIN_GPUS": f"{A}@0000:10:00.0,{B}@0000:11:00.0",
        "MPI4PY_MPIABI": "openmpi",
    }
    mpirun = OpenMpi(("PATH", "HOME", "TMPDIR", "PYTHONPATH"))
    done = mpirun(sys.executable, "-c", JOB, A, B, C, ranks=3, env=env)
    seen, own, given, strict, mistyped, no_list = json.loads(done.stdout)
    assert seen == [[A, B]] * 3
    assert (own, given) == ([0, 1, None], [1, 0, None])
    for errors, start in (strict, ""), (mistyped, "rank 1: "), (no_list, "rank 2: "):
        assert len(set(errors)) == 1 and errors[0].startswith("InputError: " + start)
