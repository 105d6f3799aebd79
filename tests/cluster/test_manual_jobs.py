"""The manual's commands that need srun or torchrun, as written, with NVML's stand-in as driver."""

import shlex
import sys

import manual
import pytest
from jobs import BUILD, HERE, visible
from test_slurm_examples import Site

SHOWN = {shown.command for page in manual.PAGES for shown in manual.commands(page)}


@pytest.mark.parametrize("command", sorted(filter(manual.needs_cluster, SHOWN)))
def test_each_rank_starts_on_a_gpu_of_its_own(command, slurm, job, tmp_path_factory):
    folder = Site(tmp_path_factory.mktemp("reader")).folder
    record = [sys.executable, "-IS", str(HERE / "rank.py"), str(job.folder)]
    (folder / "train.py").write_text(f"import os\nos.execv({record[0]!r}, {record!r})\n")
    (folder / "app").write_text(f"#!/bin/sh\nexec {shlex.join(record)}\n")
    (folder / "app").chmod(0o755)
    path = shlex.quote(f"{folder}:{job.env['PATH']}:{BUILD / 'torch' / 'bin'}")
    slurm.batch(f"-N1 -n4 --gres=gpu:8 --chdir={folder}", f"export PATH={path}; {command}")

    by_torchrun = "torchrun" in command
    ranks = job.ranks("RANK" if by_torchrun else "SLURM_PROCID")
    assert len(ranks) >= 4
    masks = visible(ranks)
    if by_torchrun:
        assert all(len(mask) == len(ranks) for mask in masks)
        assert len({mask[rank] for rank, mask in enumerate(masks)}) == len(ranks)
    elif "gputopo" in command:
        assert len({gpu for (gpu,) in masks}) == len(ranks)
