"""The manual's commands that need srun or torchrun, as written, with NVML's stand-in as driver."""

import shlex
import shutil
import sys

import manual
import pytest
from fabrics import fat_tree
from jobs import BUILD, GPUTOPO, HERE, own_gpus, values, visible
from slurm import GPUS_A_NODE, Slurm
from test_slurm_accept import SCRIPT, STANDIN
from test_slurm_examples import Site
from wired_hosts import OVER_TCP, wired_hosts
from wired_slurm import WiredSlurm

PAGES = [page for page in manual.PAGES if page not in manual.GUIDES]
SHOWN = {shown.command for page in PAGES for shown in manual.commands(page)}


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


class GpuSlurm(WiredSlurm):
    """Its hosts have GPUs, and name order leaves each leaf twice."""

    def write_settings(self):
        Slurm.write_settings(self)  # for gres.conf and its devices
        for name in ("n1", "n2"):
            (self.folder / name).rmdir()
        super().write_settings()
        settings = self.folder / "slurm.conf"
        text = settings.read_text().replace("CPUs=2", f"CPUs=8 Gres=gpu:{GPUS_A_NODE}")
        settings.write_text(f"GresTypes=gpu\n{text}")
        (self.folder / "topology.conf").write_text(
            "SwitchName=leaf1 Nodes=n1,n3\nSwitchName=leaf2 Nodes=n2,n4\n"
            "SwitchName=spine Switches=leaf1,leaf2\n"
        )


@pytest.fixture(scope="module")
def four_hosts(tmp_path_factory):
    with wired_hosts(4, tmp_path_factory.mktemp("hosts")) as hosts:
        for host in hosts.values():
            host.show_port("mlx5_0", 400)
        with GpuSlurm(tmp_path_factory.mktemp("slurm"), hosts) as slurm:
            slurm.start()
            yield slurm


def add_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    "guide", list(filter(manual.on_cluster, manual.GUIDES)), ids=manual.name_of
)
def test_a_guide_can_be_followed_from_a_login_node(guide, four_hosts, job, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    tools = tmp_path_factory.mktemp("tools")
    # The hosts share /dev/shm and their GPUs' ids, so each needs a folder for its claims.
    claims = f"export GPUTOPO_CLAIMS={four_hosts.folder}/$SLURMD_NODENAME"
    add_program(tools / "gputopo", f'{claims}; exec {site.gputopo} "$@"')
    fat_tree().save(tools / "fabric.txt")
    add_program(tools / "ibnetdiscover", f"cat {tools}/fabric.txt")
    add_program(tools / "ib_write_bw", f'exec {STANDIN} ib_write_bw "$@"')
    folder = job.folder / "reader"
    folder.mkdir()
    shutil.copy(SCRIPT, folder)
    record = [sys.executable, "-IS", str(HERE / "rank.py"), str(job.folder)]
    add_program(folder / "app", f"exec {shlex.join(record)}")
    env = job.env | four_hosts.env | OVER_TCP | {"PAIR_STANDIN_SLOW": "n3@mlx5_0"}
    env["PATH"] = f"{tools}:{GPUTOPO.parent}:{env['PATH']}"
    try:
        outputs = manual.follow(guide, folder, env)
    finally:
        four_hosts.cancel_all()

    assert "is claimed" not in "".join(outputs.values())
    if "./app" in guide.read_text():
        ranks = job.ranks("SLURM_PROCID")
        assert values(ranks, "SLURMD_NODENAME")[::4] == ["n1", "n3", "n2", "n4"]
        assert [len(set(own_gpus(ranks[first:][:4]))) for first in (0, 4, 8, 12)] == [4] * 4
