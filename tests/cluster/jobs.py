"""Starts `gputopo bind` under a launcher, and gathers what each rank's program was given."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("GPUTOPO_BUILD_DIR", HERE.parents[1] / "build"))
GPUTOPO = BUILD / "bin" / "gputopo"
MPIEXEC = "mpiexec.mpich"
MPIRUN = "mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo"
TORCHRUN = f"{shlex.quote(str(BUILD / 'torch/bin/torchrun'))} --no-python --master-addr 127.0.0.1"
MASKS = "CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL".split()
DGX_A100_NICS = [f"mlx5_{number}" for number in (0, 1, 2, 3, 6, 7, 8, 9)]


class Job:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"PATH": os.environ["PATH"], "HOME": folder, "TMPDIR": os.environ["TMPDIR"]}

    def bind(self, options):
        """The shell words that a launcher is to start."""
        program = shlex.join([sys.executable, "-IS", str(HERE / "rank.py"), str(self.folder)])
        return f"{shlex.quote(str(GPUTOPO))} bind {options} -- {program}"

    def start(self, launcher, options):
        return subprocess.run(
            shlex.split(f"{launcher} {self.bind(options)}"),
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def run(self, launcher, options):
        done = self.start(launcher, options)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr

    def ranks(self, variable):
        """In the order of the launcher's variable for the rank in the whole job."""
        ranks = [json.loads(path.read_text()) for path in self.folder.glob("*.json")]
        return sorted(ranks, key=lambda rank: int(rank["env"][variable]))


def values(ranks, variable):
    return [rank["env"].get(variable) for rank in ranks]


def visible(ranks, mask="CUDA_VISIBLE_DEVICES"):
    return [[int(gpu) for gpu in text.split(",")] for text in values(ranks, mask)]


def own_gpus(ranks, mask="CUDA_VISIBLE_DEVICES"):
    lists = visible(ranks, mask)
    assert all(len(gpus) == 1 for gpus in lists), lists
    return [gpus[0] for gpus in lists]


def assert_on_dgx_a100(ranks, gpus):
    """The ranks of one node have these GPUs, and each a NIC of its own on its GPU's switch."""
    assert own_gpus(ranks) == list(gpus)
    assert_nics_beside(ranks, gpus)


def assert_nics_beside(ranks, gpus):
    lists = [text.split(",") for text in values(ranks, "GPUTOPO_NICS")]
    for gpu, nics in zip(gpus, lists, strict=True):
        assert set(nics) <= set(DGX_A100_NICS[gpu // 2 * 2 :][:2]), lists
    used = [nic for nics in lists for nic in nics]
    assert len(used) == len(set(used)), lists


def assert_two_ranks_split_the_cpus(ranks):
    first, second = (set(rank["cpus"]) for rank in ranks)
    assert first and second and not first & second, (first, second)
    assert first | second <= os.sched_getaffinity(0)
