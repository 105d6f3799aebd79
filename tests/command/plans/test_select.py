"""`select`: its flags, its answers on known machines, and its reasons."""

import json

import pytest
from racks import off_the_fabric


@pytest.mark.parametrize(
    "words, chosen",
    [
        ("dgx1-v100 -n 4", "0,1,2,3"),
        ("dgx1-v100 -n 4 --objective mean", "0,3,4,7"),
        ("dgx1-v100 -n 2 --objective min", "0,3"),
        ("mi250 -n 1", "0"),
        ("mi250 -n 4", "0,1,2,3"),
        ("mi250 -n 2 --objective mean", "0,1"),
        ("mi250 -n 3 --objective mean", "0,1,6"),
        ("mi250 -n 4 --objective mean", "0,1,6,7"),
        ("mi250 -n 5 --objective mean", "0,1,2,6,7"),
        ("mi250 -n 2 --require 5", "4,5"),
        ("mi250 -n 2 --exclude 0-2 --exclude 4", "6,7"),
        ("mi250 --groups 2", "0,1,2,3 4,5,6,7"),
        ("dgx1-v100 -n 2 --groups 4", "0,3 1,2 4,7 5,6"),
    ],
)
def test_choice(gputopo, words, chosen):
    assert gputopo("select", "-t", *words.split()).stdout == chosen.replace(" ", "\n") + "\n"


def test_json(gputopo):
    result = gputopo.json("select", "-t", "mi250", "-n", 2)
    assert (result["objective"], result["optimal"], result["bound"]) == ("ring", True, 200)
    assert [(group["gpus"], group["score"]) for group in result["groups"]] == [([0, 1], 200)]
    assert gputopo.json("select", "-t", "mi250", "-n", 1)["groups"][0]["score"] is None


def test_reasons_go_to_stderr(gputopo):
    said = gputopo("select", "-t", "dgx1-v100", "-n", 2).stderr
    for part in ("ring peak 50 GB/s", "weakest pair", "more than the first 2 GPUs"):
        assert part in said
    assert "all choices are equal" in gputopo("select", "-t", "dgx-h100", "-n", 4).stderr
    assert gputopo("select", "-t", "dgx-h100", "-n", 4, "-q").stderr == ""


def described(tmp_path, gpus, links):
    """Two sockets with two PCIe switches each. `gpus` gives the switch of each GPU."""
    host = {
        "processor": {"arch": "x86_64", "vendor": "GenuineIntel", "family": 6, "model": 106},
        "numa": [{"numa": 0}, {"numa": 1}],
        "switches": [
            {"id": f"sw{n}", "parent": f"numa{n // 2}", "pcie": "gen4 x16"} for n in range(4)
        ],
        "gpus": [
            {"index": index, "model": "A100-SXM4-80GB", "parent": f"sw{n}", "pcie": "gen4 x16"}
            for index, n in sorted(gpus.items())
        ],
        "links": [{"kind": "nvlink", "count": n, "pairs": [[a, b]]} for a, b, n in links],
    }
    path = tmp_path / "machine.json"
    path.write_text(json.dumps({"format": "gputopo-topology", "version": 1, "hosts": [host]}))
    return path


def test_a_higher_peak_across_sockets_loses_to_what_one_socket_attains(gputopo, tmp_path):
    switches = {gpu: 0 if gpu < 4 else 2 for gpu in range(8)}
    path = described(tmp_path, switches, [(1, 2, 4), (3, 4, 4), (5, 6, 4)])
    (chosen,) = gputopo.json("select", "-t", path, "-n", 4)["groups"]
    assert chosen["gpus"] == [0, 1, 2, 3]
    peaks = [gputopo.json("explore", "-t", path, "--gpus", g)["ring_peak"] for g in ("0-3", "1-4")]
    assert chosen["score"] == peaks[0] < peaks[1]


def test_without_peer_access_a_pair_takes_two_uplinks(gputopo):
    def table(cell):
        rows = [[f"GPU{a}", *(" X " if a == b else cell(a, b) for b in range(4))] for a in range(4)]
        return "".join("\t".join(row) + "\n" for row in [["", *(row[0] for row in rows)], *rows])

    wiring = table(lambda a, b: "PIX" if a // 2 == b // 2 else "SYS")
    access = "\n$ nvidia-smi topo -p2p r\n" + table(lambda a, b: "CNS")
    words = ("select", "-t", "-", "-n", 2, "--gpu-model", "RTX 4090")
    assert gputopo(*words, stdin=wiring).stdout == "0,1\n"
    assert gputopo(*words, stdin=wiring + access).stdout == "0,2\n"


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4, 5), (5, 3, 0, 4, 1, 2), (2, 4, 5, 1, 0, 3)])
def test_relays_give_one_score_however_they_are_numbered(gputopo, tmp_path, order):
    double, single = (
        [(0, 1), (0, 5), (1, 4), (1, 5), (3, 4)],
        [(0, 2), (0, 4), (1, 3), (2, 3), (4, 5)],
    )
    links = [(order[a], order[b], 2 if (a, b) in double else 1) for a, b in double + single]
    path = described(tmp_path, dict(zip(order, (1, 0, 0, 0, 0, 3), strict=True)), links)
    chosen = gputopo.json("select", "-t", path, "-n", 5)
    assert (chosen["optimal"], chosen["bound"]) == (True, pytest.approx(75))


@pytest.mark.parametrize(
    "words, classes",
    [("-n 64", {"fabric"}), ("-n 72", {"pcie"}), ("--groups 9", {"fabric", "pcie"})],
)
def test_a_rack_with_one_gpu_off_the_fabric_is_proven(gputopo, words, classes):
    rack = gputopo("export", "-t", "gb200-nvl72", "--format", "json").stdout
    chosen = gputopo.json("select", "-t", "-", *words.split(), stdin=off_the_fabric(rack, 5))
    assert chosen["optimal"]
    assert {group["hop_class"] for group in chosen["groups"]} == classes
