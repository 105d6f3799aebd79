"""The trees that we write and the orders that we print, in a real Slurm."""

import json
import re
import subprocess

import pytest
from controller import Controller
from jobs import GPUTOPO
from scheduler_networks import MADE, corpus_networks, domains, host_names
from slurm import Slurm

SOURCES = MADE | corpus_networks()


def gputopo(*words, **options):
    done = subprocess.run([GPUTOPO, *words], capture_output=True, text=True, timeout=60, **options)
    assert done.returncode == 0, done.stderr
    return done


def shown(source, **options):
    return json.loads(gputopo("show", "--json", "--network", source, **options).stdout)["network"]


@pytest.mark.parametrize("name", SOURCES)
def test_slurm_takes_our_tree_and_can_schedule_all_of_it(tmp_path, name):
    text = SOURCES[name] if name in MADE else SOURCES[name].read_text(errors="replace")
    exported = gputopo("export", "--network", "-", "-f", "slurm-tree", input=text)
    hosts = shown("-", input=exported.stdout)["hosts"]
    parts = {}
    for host in hosts:
        part = host["domains"][-1] if "no switches join" in exported.stderr else ""
        parts.setdefault(part, []).append(host["name"])
    with Controller(tmp_path, exported.stdout, [host["name"] for host in hosts]) as slurm:
        slurm.start()
        complaints = re.findall(r"(?im)^.*(?:error|warning).*(?:switch|topolog).*", slurm.log())
        assert complaints == [] or len(parts) > 1
        for part in parts.values():
            wanted = ["-w", ",".join(part)] if len(parts) > 1 else []
            assert sorted(slurm.pick(len(part), *wanted)) == sorted(part)
        after = shown("slurm", env=slurm.env)
    assert host_names(after) == {host["name"].lower() for host in hosts}
    assert domains(after) == domains(shown("-", input=text), host_names(after))


def test_ranks_land_in_the_order_that_nodes_printed(tmp_path):
    """n1 is of unknown place, so it goes last, against Slurm's own order."""
    (tmp_path / "topology.conf").write_text(
        "SwitchName=leaf Nodes=n2\nSwitchName=unknown Nodes=n1\n"
        "SwitchName=root Switches=leaf,unknown\n"
    )
    script = f"""set -e; cd {tmp_path}
        {GPUTOPO} nodes --ranks-per-host 2 > hosts
        SLURM_HOSTFILE=hosts srun -m arbitrary sh -c 'echo $SLURMD_NODENAME > rank$SLURM_PROCID'"""
    with Slurm(tmp_path, more_settings="TopologyPlugin=topology/tree\n") as slurm:
        slurm.start()
        slurm.batch("-N2 --ntasks-per-node=2", script)
    landed = [(tmp_path / f"rank{rank}").read_text().strip() for rank in range(4)]
    assert landed == (tmp_path / "hosts").read_text().split() == ["n2", "n2", "n1", "n1"]
