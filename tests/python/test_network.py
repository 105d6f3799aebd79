"""Networks from Python give what the command gives."""

import pickle
from dataclasses import asdict

import gputopo
import pytest
from project import ROOT

FABRIC = ROOT / "tests/fixtures/fabric-rails.txt"


def test_a_network_has_the_commands_hosts(command):
    network, expected = gputopo.load_network(FABRIC), command("show", "--network", FABRIC)
    assert [asdict(host) for host in network.hosts] == expected["network"]["hosts"]
    assert (network.rails, len(network.to_pandas())) == (2, 13)
    assert "Oversubscription" in str(network)


def test_nodes_gives_the_commands_choice(command):
    expected = command("nodes", "--network", FABRIC, "-n", "6", "--exclude", "gpu01")
    for network in (FABRIC, pickle.loads(pickle.dumps(gputopo.load_network(FABRIC)))):
        found = gputopo.nodes(network, 6, exclude=["gpu01"])
        assert list(found) == expected["hosts"]
        assert [asdict(tier) for tier in found.tiers] == expected["tiers"]


def test_nodes_speaks_in_pythons_words():
    with pytest.warns(gputopo.GputopoWarning, match="goes last"):
        assert gputopo.nodes(FABRIC, among="a,gpu[01-02]").hosts == ["gpu01", "gpu02", "a"]
    with pytest.raises(gputopo.InputError, match="segment="):
        gputopo.nodes(FABRIC, 4, segment=3)
    with pytest.raises(gputopo.Unavailable):
        gputopo.nodes(FABRIC, 13)


def test_an_exported_tree_gives_the_same_choice(tmp_path):
    with pytest.warns(gputopo.GputopoWarning):
        gputopo.load_network(FABRIC).export(path=tmp_path / "topology.conf")
    assert gputopo.nodes(tmp_path / "topology.conf", 7) == gputopo.nodes(FABRIC, 7)


def test_pairs_and_check_name_a_slow_host(tmp_path):
    def save(name, rounds):
        pairs = (pair for each in rounds for pair in each.pairs)
        rows = (f"{a},{b},{20 if 'n3' in (a, b) else 40}\n" for a, b in pairs)
        (tmp_path / name).write_text("src_host,dst_host,GB/s\n" + "".join(rows))

    rounds = gputopo.pairs(among="n[1-8]")
    assert [len(each.pairs) for each in rounds] == [4] * 4
    save("first.csv", rounds[:1])
    assert gputopo.check(tmp_path).runs["blamed"] == []
    save("second.csv", gputopo.pairs(after=tmp_path))
    assert [each.hosts for each in gputopo.check(tmp_path).findings] == [["n3"]]
