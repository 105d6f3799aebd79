"""A network's cabling is checked from Python as by the command."""

import gputopo
import pytest
from fabrics import fat_tree


def test_a_slow_port_names_its_host_and_is_a_change(tmp_path):
    fabric = fat_tree()
    older = gputopo.load_network(fabric.save(tmp_path / "older"))
    assert gputopo.check(network=older).status == "pass"
    fabric.cable("gpu007 mlx5_0").rate = "1xHDR"
    verdict = gputopo.check(network=fabric.save(tmp_path / "now"), expect=older)
    assert {each.id: each.hosts for each in verdict.findings if each.status == "fail"} == {
        "port-speed:gpu007:mlx5_0": ["gpu007"],
        "changed-port:gpu007:mlx5_0": ["gpu007"],
    }
    with pytest.raises(gputopo.InputError, match="network="):
        gputopo.check(expect=older)
