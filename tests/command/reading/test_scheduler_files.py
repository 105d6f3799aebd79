"""Slurm's topology files and Kubernetes' lists of nodes, as sources of --network."""

import json

import pytest
from scheduler_networks import CLUSTERS, TIER, TWO_PODS, domains, node, node_list

PAIRS = [["n1", "n2"], ["n3", "n4"], ["n5", "n6"]]
NESTED = [PAIRS, [["n1", "n2", "n3", "n4"], ["n5", "n6"]]]
BLOCKS = "".join(f"BlockName=b{i} Nodes=n[{2 * i - 1}-{2 * i}]\n" for i in (1, 2, 3))
YAML = """\
- topology: pairs
  block:
    block_sizes: [2, 4]
    blocks:
      - {block: b1, nodes: "n[1-2]"}
      - {block: b2, nodes: [n3, n4]}
      - block: b3
        nodes: n[5-6]
"""
YAML_TREE = """\
- topology: halves
  cluster_default: true
  tree:
    switches:
      - {switch: top, children: "s[1-2]"}
      - {switch: s1, nodes: "n[1-3]"}
      - {switch: s2, nodes: "n[4-6]"}
"""


@pytest.fixture
def read(gputopo):
    return lambda text: gputopo.json("show", "--network", "-", stdin=text)["network"]


@pytest.mark.parametrize(
    "text",
    [
        TWO_PODS.lower(),
        TWO_PODS.replace("=", " = "),
        TWO_PODS.replace("\n", " LinkSpeed=100 # a comment\r\n"),
        TWO_PODS.replace("gpu[01-04]", 'gpu[01-02],\\\ngpu[03-04] Switches=""'),
        TWO_PODS.replace("Switches=leaf[1-2]", "Level=1 Nodes=gpu[01-08] Switches=leaf[1-2]"),
        f"[me@login1 ~]$ scontrol show topology\n{TWO_PODS}[me@login1 ~]$ ",
        "".join(f"> {line}\n" for line in TWO_PODS.splitlines()),
        "\n".join(reversed(TWO_PODS.splitlines())),
        TWO_PODS + "SwitchName=rail2 Nodes=gpu[01-04]\n",
    ],
    ids=range(9),
)
def test_a_tree_in_each_of_its_spellings(read, text):
    hosts = [f"gpu{number:02}" for number in range(1, 17)]
    expected = [[hosts[at : at + size] for at in range(0, 16, size)] for size in (4, 8)]
    assert domains(read(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        BLOCKS + "BlockSizes=2,4,8\n",
        BLOCKS.replace("\n", " BlockIndex=0 BlockSize=2\n")
        + "AggregatedBlock=b[1-2] BlockIndex=3 Nodes=n[1-4] BlockSize=4\n",
        YAML,
        f"$ cat topology.yaml\n---\n{YAML}$ \n",
        "- topology: plain\n  cluster_default: true\n  flat: true\n" + YAML,
    ],
    ids=range(5),
)
def test_larger_block_sizes_are_wider_tiers(read, text):
    assert domains(read(text)) == NESTED


def test_a_job_may_span_blocks(gputopo):
    assert len(gputopo("nodes", "--network", "-", "-n", 6, stdin=BLOCKS).stdout.split()) == 6


def test_the_default_topology_is_used_and_the_others_are_named(read):
    network = read(YAML + YAML_TREE)
    assert domains(network) == [[["n1", "n2", "n3"], ["n4", "n5", "n6"]]]
    assert "the topology 'halves' is used, and not 'pairs'" in network["notes"]


@pytest.mark.parametrize("name", ["unknown", "None", "no-topology"])
def test_a_leaf_for_the_rest_gives_no_place(read, name):
    network = read(f"{BLOCKS}BlockName={name} Nodes=x[1-2]\n")
    assert (domains(network), len(network["hosts"]), network["switches"]) == ([PAIRS], 8, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SwitchName=a Switches=b\nSwitchName=b Switches=a,c\nSwitchName=c Nodes=n", "a cycle"),
        ("SwitchName=a Switches=b", "line 1: switch 'a': its child 'b' is not defined"),
        (TWO_PODS + "SwitchName=leaf1 Nodes=x", "line 8: switch 'leaf1': it is defined twice"),
        (TWO_PODS + "SwitchName=x Nodes=x Switches=leaf1", "both nodes and switches"),
        (TWO_PODS + "SwichName=x Nodes=x", "line 8: 'SwichName' is no key"),
        (TWO_PODS + "SwitchName x Nodes=x", "line 8: 'SwitchName x Nodes=x' is only a piece"),
        (TWO_PODS + "gpu17,gpu18", "only a piece"),
        (TWO_PODS + "...\nSwitchName=x Nodes=x", "line 8 above it is no entry"),
        (TWO_PODS + "Include more.conf", "Include is not followed"),
        (TWO_PODS + BLOCKS, "both switches and blocks"),
        ("SwitchName=a Nodes=n1, n2", "without blanks"),
        ("SwitchName=a Nodes=n[1-", "bracket without its partner"),
        ("SwitchName=a Nodes=n[1-999999999]", "limit of 262144"),
        ("SwitchName=a", "the network is empty"),
        ('SwitchName="a Nodes=n1"', "its name must be one word"),
        ("RingName=r Nodes=n[1-4]", "a ring or a torus"),
        (BLOCKS + "BlockSizes=2,6", "the block size 6 follows 2"),
        (BLOCKS + "BlockSizes=0", "'0' is no block size"),
        ("- topology: t\n  flat: true\n", "of the kind 'flat'"),
        ("- topology: t\n  ring:\n    rings: []\n" + YAML, "of the kind 'ring'"),
        (YAML.replace("nodes: n[5", "node: n[5"), "node"),
        (YAML.replace("- block: b3", "- block: b3\n        nodes: x"), "'nodes' is given twice"),
        (YAML.replace("[n3, n4]", "[n3, n4"), "this is not YAML"),
        (YAML.replace('"n[1-2]"', "&a n1").replace("[n3, n4]", "*a"), "aliases"),
        (YAML + "---\n" + YAML_TREE, "second YAML document"),
        (node_list(), "the network is empty"),
        (node_list(node("a"), node("a")), "listed twice"),
        (node_list(node("a") | {"kind": "Pod"}), "it holds a 'Pod'"),
        (node_list(node("a")) + "\n" + node_list(node("b")), "several documents"),
        ("apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Node\n", "-o json"),
        ('{"items": [{"name": "a"}]}', "no network found"),
        ("- name: a\n  tree: oak\n", "no network found"),
    ],
    ids=range(32),
)
def test_a_bad_file_is_refused_by_its_cause(gputopo, text, cause):
    assert cause in gputopo.refusal("show", "--network", "-", stdin=text)


@pytest.mark.parametrize("text", [TWO_PODS, BLOCKS, YAML, node_list(node("a"))], ids=range(4))
def test_a_network_is_no_machine(gputopo, text):
    assert "give it to --network" in gputopo.refusal("show", "-t", "-", stdin=text)


@pytest.mark.parametrize(
    ("prefix", "wide", "narrow"),
    [
        (TIER, "1", "0"),
        ("network.topology.nvidia.com/", "spine", "leaf"),
        ("network.topology.nvidia.com/", "leaf", "accelerator"),
        ("topology.k8s.aws/network-node-layer-", "1", "2"),
        ("cloud.google.com/gce-topology-", "block", "subblock"),
        ("cloud.google.com/gce-topology-", "subblock", "host"),
        ("oci.oraclecloud.com/rdma.", "network_block_id", "local_block_id"),
        ("ib.coreweave.cloud/", "superpod", "leafgroup"),
        ("backend.coreweave.cloud/", "fabric", "superpod"),
        ("", TIER + "0", "nvidia.com/gpu.clique"),
        ("", TIER + "0", "accelerator.topograph.run/domain"),
    ],
)
def test_each_family_of_labels(read, prefix, wide, narrow):
    nodes = [
        node(f"n{i + 1}", {prefix + wide: f"w{i // 4}", prefix + narrow: f"x{i // 2}"})
        for i in range(6)
    ]
    assert domains(read(f"$ kubectl get nodes -o json\n{node_list(*nodes)}\n$ ")) == NESTED


def labelled(**columns):
    """Six nodes, with a letter each for each label. A blank leaves it out."""
    keys = {"leaf": TIER + "0", "spine": TIER + "1", "clique": "nvidia.com/gpu.clique"}
    keys |= {"host": "cloud.google.com/gce-topology-host", "other": "ib.coreweave.cloud/leafgroup"}
    return node_list(
        *(
            node(f"n{i + 1}", {keys[key]: row[i] for key, row in columns.items() if row[i] != " "})
            for i in range(6)
        )
    )


@pytest.mark.parametrize(
    ("columns", "expected", "note"),
    [
        ({"spine": "aaaabb", "leaf": "112211"}, NESTED, ""),
        ({"spine": "aaaa  ", "leaf": "112233"}, NESTED, ""),
        ({"spine": "aaaabb", "leaf": "1122  "}, NESTED, ""),
        ({"clique": "aabbcc"}, [PAIRS], ""),
        ({"leaf": "112233", "clique": "aabbcc"}, [PAIRS], ""),
        ({"leaf": "11223 ", "clique": "aabbcc"}, [PAIRS], ""),
        ({"leaf": "112233", "host": "abcdef"}, [PAIRS], ""),
        ({"leaf": "112233", "clique": "aaabbb"}, [PAIRS], "gpu.clique is not used"),
        ({"leaf": "1     ", "other": "112233"}, [PAIRS], "and not fabric.topograph.run"),
        ({"leaf": "1122  "}, [PAIRS[:2]], "2 hosts are of unknown place"),
        ({}, [], "no node has a label of its place"),
    ],
)
def test_labels_that_repeat_overlap_or_are_missing(read, columns, expected, note):
    network = read(labelled(**columns))
    assert domains(network) == expected
    assert note in " ".join(network["notes"])


def test_the_roles_of_nodes(read):
    down = node("down")
    down["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    boss = node("boss", {"node-role.kubernetes.io/control-plane": ""})
    nodes = [node("gpu"), node("held", unschedulable=True), down, node("cpu", gpus=0), boss]
    roles = [host["role"] for host in read(node_list(*nodes))["hosts"]]
    assert sorted(roles) == ["compute", "cordoned", "cordoned", "service", "service"]
    assert read(node_list(node("cpu", gpus=0)))["hosts"][0]["role"] == "compute"


SLURM_FILES = sorted([*CLUSTERS.glob("slurm-*/*"), *CLUSTERS.glob("scontrol-topology/*")])


@pytest.mark.parametrize("path", SLURM_FILES, ids=lambda path: path.name)
def test_real_slurm_files(gputopo, path):
    expected = json.loads((CLUSTERS / "expected.json").read_text())[str(path.relative_to(CLUSTERS))]
    if "topologies" in expected:
        (expected,) = (each for each in expected["topologies"].values() if each["default"])
    if expected.get("cycle") or expected["hosts"] == 0:
        cause = "form a cycle" if expected.get("cycle") else "lists no block"
        assert cause in gputopo.refusal("show", "--network", path)
        return
    network = gputopo.json("show", "--network", path)["network"]
    assert len(network["hosts"]) == expected["hosts"]
    sizes = [len(hosts) for hosts in domains(network)[0]]
    if "blocks" in expected:
        assert sizes == expected["blocks"]
        assert len(network["tiers"]) == len(expected["block_sizes"])
    if "leaves" in expected:
        unplaced = expected["hosts"] - sum(sizes)  # on a leaf named `unknown`
        sizes += [unplaced] if unplaced else []
        assert network["switches"] == expected["switches"]
        assert (len(sizes), [min(sizes), max(sizes)]) == (expected["leaves"], expected["leaf_size"])
        joined = expected["roots"] == 1 or expected["switches_with_several_parents"] > 0
        assert len(network["tiers"]) == expected["levels"] - joined
