"""`export --network`. tests/cluster and tests/kubernetes give its files to the real schedulers."""

import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from scheduler_networks import (
    MADE,
    TIER,
    TWO_PODS,
    corpus_networks,
    domains,
    host_names,
    rail_fabric,
)

SOURCES = MADE | corpus_networks()
ISLANDS = TWO_PODS.replace("SwitchName=core", "#")
HOSTILE = '<b>&amp;\\N"#x'


@pytest.fixture
def export(gputopo):
    return lambda text, kind: gputopo("export", "--network", "-", "-f", kind, stdin=text)


@pytest.mark.parametrize("name", SOURCES)
def test_what_we_write_reads_back_to_the_same_domains(gputopo, export, name):
    text = SOURCES[name] if name in MADE else SOURCES[name].read_bytes()
    before = gputopo.json("show", "--network", "-", stdin=text)["network"]
    real = before["cables"] is not None
    kept = {h["name"].lower() for h in before["hosts"] if not real or h["role"] != "service"}
    for kind in ("slurm-tree", "slurm-yaml", "k8s-labels", "slurm-block"):
        done = export(text, kind)
        after = gputopo.json("show", "--network", "-", stdin=done.stdout)["network"]
        assert host_names(after) == kept
        lost = re.findall(r"leave out tier (\d+)", done.stderr) if kind == "slurm-block" else []
        expected = [t for at, t in enumerate(domains(before, kept), 1) if str(at) not in lost]
        assert domains(after) == expected, kind


def test_rails_are_merged_under_one_root_without_the_service_hosts(export):
    done = export(MADE["rails"], "slurm-tree")
    assert done.stdout.splitlines()[1:] == [
        "SwitchName=leaf_1 Nodes=a[1,3,5]",
        "SwitchName=leaf_5 Nodes=a[2,4,6]",
        "SwitchName=leaf_9 Nodes=a[7-8]",
        "SwitchName=root Switches=leaf_[1,5,9]",
    ]
    assert "1 host is left out, as being for management or storage: ufm1" in done.stderr


@pytest.mark.parametrize("text", [ISLANDS, rail_fabric([["a1"], ["a2"]], spine=False)], ids=[0, 1])
def test_no_root_is_invented_where_no_switch_joins_the_hosts(export, text):
    done = export(text, "slurm-tree")
    assert "root" not in done.stdout
    assert "no switches join the network's 2 parts" in done.stderr


def test_blocks_hold_a_wider_tier_only_where_slurm_can(export):
    assert export(TWO_PODS, "slurm-block").stdout.endswith("BlockSizes=4,8\n")
    done = export(TWO_PODS.replace("[1-2]", "[1-3]", 1).replace("[3-4]", "4"), "slurm-block")
    assert done.stdout.endswith("BlockSizes=4\n")
    assert "the blocks leave out tier 2" in done.stderr


def test_a_node_of_unknown_place_has_every_level_of_labels(export):
    nodes = json.loads(export(MADE["unknown-place"], "k8s-labels").stdout)["items"]
    labels = {each["metadata"]["name"]: each["metadata"]["labels"] for each in nodes}
    assert labels["gpu09"] == {TIER + "0": "leaf3", TIER + "1": "pod2"}
    assert labels["spare1"] == {TIER + "0": "unknown", TIER + "1": "unknown"}


@pytest.mark.parametrize("leaf", ["{} " + "é" * 40, "-{}-", "x" * 80 + "{}", "_" * 9 + "none"])
def test_names_are_legal_and_unique(export, leaf):
    fabric = rail_fabric([["A1"], ["A2"], ["A3"]], rails=1, leaf_name=leaf)
    nodes = [each["metadata"] for each in json.loads(export(fabric, "k8s-labels").stdout)["items"]]
    assert [each["name"] for each in nodes] == ["a1", "a2", "a3"]
    values = {each["labels"][TIER + "0"] for each in nodes}
    assert len(values) == 3
    assert all(re.fullmatch(r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", v, re.A) for v in values)


@pytest.mark.parametrize("kind", ["slurm-tree", "slurm-block", "slurm-yaml", "k8s-labels"])
def test_a_host_whose_name_would_be_syntax_is_left_out(export, kind):
    done = export(rail_fabric([["a1", "a2"], ["x,y[1-9]"]]), kind)
    assert "x,y" not in done.stdout and "leaf_3" not in done.stdout
    assert "takes no such name: x,y[1-9]" in done.stderr


def test_the_picture_has_a_box_for_each_domain_and_names_stay_text(export):
    fabric = rail_fabric([["a1", "a2"], ["a3", "a4"]], leaf_name=HOSTILE + "{}")
    picture = ElementTree.fromstring(export(fabric, "svg").stdout)
    titles = [title.text for title in picture.findall("{*}g/{*}title")]
    assert titles == [
        f"{HOSTILE}1, 2 hosts, 2 switches, a[1-2], 2 uplinks, 2:1",
        f"{HOSTILE}3, 2 hosts, 2 switches, a[3-4], 2 uplinks, 2:1",
    ]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_the_domains(export):
    graph = export(rail_fabric([["a1"], ["a2"]], leaf_name=HOSTILE + "{}"), "dot").stdout
    drawn = subprocess.check_output(["dot", "-Tsvg"], input=graph, text=True)
    texts = [text.text for text in ElementTree.fromstring(drawn).findall(".//{*}text")]
    assert {HOSTILE + "1", HOSTILE + "3", "The whole network", "2 uplinks, 1:1"} <= set(texts)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("topology.conf", "slurm-tree"),
        ("block.conf", "slurm-block"),
        ("topology.yaml", "slurm-yaml"),
        ("labels.json", "k8s-labels"),
        ("a.dot", "dot"),
        ("a.svg", "svg"),
    ],
)
def test_the_ending_picks_the_format(gputopo, export, tmp_path, name, kind):
    gputopo("export", "--network", "-", "-o", tmp_path / name, stdin=TWO_PODS)
    assert (tmp_path / name).read_text() == export(TWO_PODS, kind).stdout


def test_the_sites_network_counts_only_where_no_machine_can_be_meant(gputopo, tmp_path):
    source = tmp_path / "topology.conf"
    source.write_text(TWO_PODS)
    env = {"GPUTOPO_NETWORK": source, "GPUTOPO_TOPOLOGY": "dgx2"}
    assert "Nodes=gpu[01-04]" in gputopo("export", "-f", "slurm-tree", env=env).stdout
    assert gputopo("export", "-f", "dot", env=env).stdout.startswith("graph machine")
    assert "would overwrite" in gputopo.refusal("export", "-o", source, env=env)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-f slurm-tree", "give --network or set GPUTOPO_NETWORK"),
        ("-t dgx2 -f slurm-tree", "slurm-tree is a format for a network"),
        ("--network - -f gres", "gres is a format for a machine"),
        ("--network - -f svg -t dgx2", "--topology is only for exporting a machine"),
        ("--network - -f svg --nodes 2", "--nodes is only for exporting a machine"),
        ("--network - -o a.txt", "does not end in one of topology.conf"),
        ("-t dgx2 -f svg --names a", "--names is only for --network"),
    ],
)
def test_mistakes(gputopo, words, cause):
    assert cause in gputopo.refusal("export", *words.split(), stdin=TWO_PODS)


def test_a_fabric_that_names_no_host_asks_for_names(gputopo):
    fabric = rail_fabric([["localhost"]])
    assert "--names" in gputopo.refusal(
        "export", "--network", "-", "-f", "slurm-tree", stdin=fabric
    )
