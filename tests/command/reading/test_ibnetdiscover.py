"""Both forms of ibnetdiscover, and the names of its unnamed ports."""

import json
import re
from collections import Counter

import pytest

UNNAMED = re.compile(r'"H-(\w+)"\t\t# "MT4123')


@pytest.fixture
def text(fixtures):
    return (fixtures / "fabric-rails.txt").read_text()


@pytest.fixture
def shown(gputopo):
    return lambda text, *flags: gputopo.json("show", "--network", "-", *flags, stdin=text)[
        "network"
    ]


def domains(network, tier=0):
    return Counter(host["domains"][tier] for host in network["hosts"] if host["role"] == "compute")


@pytest.mark.parametrize("name", ["fabric-rails.txt", "fabric-ports.txt"])
def test_both_forms_give_the_wiring(shown, fixtures, name):
    found = shown((fixtures / name).read_text())
    assert [found[key] for key in ("switches", "cables", "unnamed_ports", "rails")] == [8, 38, 1, 2]
    assert domains(found) == {"leaf1": 4, "leaf3": 4, "leaf5": 4}
    assert [tier["oversubscription"] for tier in found["tiers"]] == [2]
    hosts = {host.pop("name"): host for host in found["hosts"]}
    assert hosts["gpu05"] == {"ports": 2, "domains": ["leaf3"], "role": "compute"}
    assert hosts["ufm01"] == {"ports": 1, "domains": [], "role": "service"}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "root@a:~# ibnetdiscover\r\n" + text.replace("\t", "").replace("\n", "\r\n"),
        lambda text: "".join("> " + line for line in text.splitlines(keepends=True)),
        lambda text: f"```\n{text}```\n",
        lambda text: text + text,
        lambda text: re.sub(r"^(\[\d+\])\t", r"\1[ext 3]\t", text, flags=re.M),
        lambda text: text.replace("4xHDR", "4xHDR s=4 w=2 v=4").replace("mlx5_0", "HCA-1 "),
    ],
    ids=["terminal", "quoted", "fenced", "twice", "chassis", "details"],
)
def test_a_saved_or_pasted_fabric_is_the_same(shown, text, change):
    assert shown(change(text)) == shown(text)


@pytest.mark.parametrize(
    "line", ['0x{} "gpu13 mlx5_1"', "H-{} gpu13", "gpu13: {}", "guid,host\n0x{},gpu13"]
)
def test_names_give_a_port_its_host(shown, text, tmp_path, line):
    (tmp_path / "names").write_text("# cards\n" + line.format(UNNAMED.search(text)[1]) + "\n")
    found = shown(text, "--names", tmp_path / "names")
    assert (found["unnamed_ports"], domains(found)["leaf5"]) == (0, 5)


def test_wrong_names_are_refused_or_noted(gputopo, shown, text, tmp_path):
    names = tmp_path / "names"
    names.write_text("0x1 a\nb\n")
    assert "line 2" in gputopo.refusal("show", "--network", "-", "--names", names, stdin=text)
    names.write_text("0x1 a\n")
    assert any("1 GUID" in note for note in shown(text, "--names", names)["notes"])


@pytest.mark.parametrize("name", ["localhost", "ubuntu", "golden-image"])
def test_hosts_are_never_merged_on_a_shared_name(shown, text, name):
    found = shown(re.sub("gpu0[12]", name, text))
    assert (found["unnamed_ports"], sum(domains(found).values())) == (5, 10)


def test_a_cut_or_mixed_text_is_named(gputopo, shown, text):
    cut = text.index("lid 4 4xHDR")
    assert "cut short" in gputopo.refusal("show", "--network", "-", stdin=text[: cut - 5])
    assert any(
        "cut short" in note for note in shown(text[: text.index("\nswitchguid", cut)])["notes"]
    )
    other = text.replace("[1]\t", "[2]\t", 1)
    assert "two cables" in gputopo.refusal("show", "--network", "-", stdin=other)


def test_a_fabric_and_a_machine_are_told_apart(gputopo, text, fixtures):
    assert "give it to --network" in gputopo.refusal("show", "-t", "-", stdin=text)
    assert "give it to -t" in gputopo.refusal("show", "--network", fixtures / "nccl-bridge.xml")


def test_the_sites_network_never_hides_a_machine(gputopo, fixtures):
    named = {"GPUTOPO_TOPOLOGY": "dgx2", "GPUTOPO_NETWORK": fixtures / "fabric-rails.txt"}
    assert {"gpus", "network"} <= set(gputopo.json("show", env=named))
    assert "network" not in gputopo.json("show", "-t", "dgx2", env=named)
    assert "GPUTOPO_NETWORK" in gputopo("show", env=named | {"GPUTOPO_NETWORK": "/absent"}).stderr


def test_real_fabrics_match_their_records(gputopo, clusters):
    records = json.loads((clusters / "expected.json").read_text())
    fabrics = {name: each for name, each in records.items() if name.startswith("ibnetdiscover")}
    assert fabrics
    for name, record in fabrics.items():
        if record["links"] == 0:
            assert "fabric is empty" in gputopo.refusal("show", "--network", clusters / name)
            continue
        found = gputopo.json("show", "--network", clusters / name)["network"]
        counts = len(found["hosts"]), found["switches"], found["cables"]
        assert counts == (record["hosts"], record["switches"], record["links"]), name
        unnamed = record.get("unnamed_hcas", record.get("unnamed_hca_ports"))
        assert unnamed <= found["unnamed_ports"] <= 2 * unnamed, name
        text = gputopo("show", "--network", clusters / name).stdout
        assert all(f"{count} at {rate} " in text for rate, count in record["rates"].items()), name
        assert text.count("\n") <= 24, name


@pytest.mark.parametrize(
    ("name", "hosts", "rails", "tiers"),
    [
        ("selene-compute-hdr", 458, 8, [25, 4]),
        ("gb200-8racks-ndr", 119, 4, [8]),
        ("janus-qdr", 1346, 1, [79]),
    ],
)
def test_real_fabrics_fall_into_their_domains(gputopo, clusters, name, hosts, rails, tiers):
    found = gputopo.json("show", "--network", clusters / f"ibnetdiscover/{name}.txt")["network"]
    assert (sum(domains(found).values()), found["rails"]) == (hosts, rails)
    assert [len(domains(found, tier)) for tier in range(len(found["tiers"]))] == tiers
