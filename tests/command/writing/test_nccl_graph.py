"""`export --format nccl-graph` and `explore --graph`."""

import re
import xml.etree.ElementTree as ET

import pytest

QUAD = ("-t", "dgx1-v100", "--gpus", "0-3")
TWO_NODES = ("-t", "dgx-a100", "--gpus", "0,1", "--nodes", 2)


def graph(number, channels, speed=10, inter="PXB"):
    """A channel is its devs, with an `n` before a net's."""
    lines = [
        f'<graph id="{number}" pattern="{1 if number else 4}" crossnic="0" '
        f'nchannels="{len(channels)}" speedintra="{speed}" speedinter="{speed}" '
        f'typeintra="NVL" typeinter="{inter}" samechannels="0">'
    ]
    for channel in channels:
        devices = (
            f'<net dev="{dev[1:]}"/>' if dev[0] == "n" else f'<gpu dev="{dev}"/>'
            for dev in channel.split()
        )
        lines.append(f"<channel>{''.join(devices)}</channel>")
    return "\n".join([*lines, "</graph>\n"])


def graphs(*channels, trees=None, **options):
    body = graph(0, channels, **options) + graph(1, trees or channels, **options)
    return f'<graphs version="1">\n{body}</graphs>\n'


GOOD = graphs("0 1 2 3")


@pytest.fixture
def rate(gputopo):
    return lambda text, *job: gputopo.json("explore", *job, "--graph", "-", stdin=text)["graph"]


@pytest.fixture
def refusal(gputopo):
    return lambda text, *job: gputopo.refusal("explore", *job, "--graph", "-", stdin=text)


@pytest.fixture
def export(gputopo):
    return lambda *job, **options: gputopo("export", "-f", "nccl-graph", *job, **options)


def devs(element, tag):
    return [int(device.get("dev"), 16) for device in element.iter(tag)]


@pytest.mark.parametrize("nodes", [1, 4])
def test_every_catalog_machine_gets_a_file_that_keeps_its_rings(gputopo, export, nodes):
    written = 0
    for machine in gputopo.json("catalog")["machines"]:
        job = ("-t", machine["name"], "--nodes", nodes)
        shown = gputopo.json("show", *job[:2])
        if len(shown["gpus"]) * nodes == 1 or (nodes > 1 and not shown["nics"]):
            export(*job, status=3)
            continue
        text = export(*job).stdout
        rings, trees = ET.fromstring(text)
        assert len(rings) == len(trees) == int(rings.get("nchannels")) <= 32
        assert "rank" not in text
        for channel in [*rings, *trees]:
            assert len(set(devs(channel, "gpu"))) == len(shown["gpus"])
            assert len(devs(channel, "net")) == (2 if nodes > 1 else 0)
        explored = gputopo.json("explore", *job, "--graph", "-", stdin=text)
        report = explored["graph"]
        # NCCL's own rates fit 16 rings into a rack's NVLinks, where the peaks fit 18.
        share = 16 / 18 if job == ("-t", "gb200-nvl72", "--nodes", 4) else 1
        assert report["ring_peak"] == pytest.approx(share * explored["ring_peak"]), job
        assert all(each["claimed"] <= each["peak"] * 1.0001 for each in report["graphs"]), job
        assert all(
            "assumed" in line or "rail" in line or "crossnic" in line for line in report["warnings"]
        ), job
        written += 1
    assert written > 5


# What NCCL 2.30.7's own search finds: the rings and their speed, and the trees' pattern and speed
# inside a node.
@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("dgx1-p100", "4 18 1 18"),
        ("dgx1-v100", "6 20 1 20"),
        ("dgx2", "6 20 1 20"),
        ("dgx-a100", "12 20 1 20"),
        ("dgx-a100 --nodes 4", "8 24 1 30"),
        ("dgx-h100", "12 30 1 30"),
        ("dgx-h100 --nodes 4", "8 48 3 48"),
        ("dgx-b200", "16 45 1 45"),
        ("dgx-b200 --gpus 0,1", "16 45 1 90"),
        ("dgx-b200 --nodes 4", "8 48 3 96"),
        ("dgx-b200 --nodes 3 --gpus 0,1", "4 24 3 48"),
        ("alps-gh200 --nodes 2", "4 24 3 48"),
        ("pcie-8gpu", "1 10 1 10"),
    ],
)
def test_counts_and_speeds_are_those_of_nccls_search(export, job, expected):
    done = export("-t", *job.split())
    rings, trees = ET.fromstring(done.stdout)
    found = len(rings), rings.get("speedinter"), trees.get("pattern"), trees.get("speedintra")
    assert " ".join(map(str, found)) == expected
    assert "gains nothing" in done.stderr


def test_rccl_gets_its_own_speeds(export):
    done = export("-t", "dgx-a100", "--dialect", "rccl")
    assert [(len(each), each.get("speedintra")) for each in ET.fromstring(done.stdout)] == [
        (12, "24")
    ] * 2
    assert "gains nothing" not in done.stderr


def hops_that_change_rail(text, nodes):
    """Joins the nodes as NCCL does, and gives those that send to another rail."""
    rings = ET.fromstring(text)[0]
    nets = [devs(channel, "net") for channel in rings]
    swaps = rings.get("crossnic") == "2" and len(nets) % 2 == 0
    of_node = [[nets[c ^ (swaps and n % 2)] for c in range(len(nets))] for n in range(nodes)]
    return [
        n
        for n in range(nodes)
        if [last for _, last in of_node[n]] != [first for first, _ in of_node[(n + 1) % nodes]]
    ]


@pytest.mark.parametrize(
    ("machine", "nodes", "crossing"),
    [
        ("dgx-h100", 4, []),
        ("dgx-h100", 3, [2]),
        ("perlmutter", 2, []),
        ("dgx-a100", 3, []),
        ("dgx-b200", 3, []),
        ("alps-gh200", 5, []),
    ],
)
def test_rings_keep_their_rails_or_say_what_crosses(export, machine, nodes, crossing):
    done = export("-t", machine, "--nodes", nodes)
    assert hops_that_change_rail(done.stdout, nodes) == crossing
    assert ("change rail from the last node to the first" in done.stderr) == bool(crossing)


def dump(speed="16.0 GT/s PCIe", gdr=1, numa=0, links=True):
    """Two bridged A100 cards, each under a switch with a NIC."""
    link = f'link_speed="{speed}" link_width="16"'
    cpus = {}
    for i, node in enumerate((0, numa)):
        bridge = f'<nvlink target="0000:{2 - i}1:00.0" count="12" tclass="0x030200"/>' * links
        cpus[node] = cpus.get(node, "") + (
            f'<pci busid="0000:{i + 1}0:00.0" class="0x060400" vendor="0x1000" {link}>'
            f'<pci busid="0000:{i + 1}1:00.0" class="0x030200" vendor="0x10de" {link}>'
            f'<gpu dev="{i}" sm="80" rank="{i}" gdr="1">{bridge}</gpu></pci>'
            f'<pci busid="0000:{i + 1}2:00.0" class="0x020700" vendor="0x15b3" {link}><nic>'
            f'<net name="mlx5_{i}" dev="{i}" speed="200000" gdr="{gdr}"/></nic></pci></pci>'
        )
    model = 'arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="85"'
    body = "".join(f'<cpu numaid="{node}" {model}>{tree}</cpu>' for node, tree in cpus.items())
    return f'<system version="1">{body}</system>'


@pytest.mark.parametrize(("gdr", "path"), [(1, "PIX"), (0, "PHB")])
def test_without_gpudirect_the_path_is_through_the_cpu(gputopo, export, gdr, path):
    stored = gputopo("export", "-t", "-", "-f", "json", stdin=dump(gdr=gdr)).stdout
    rings, _ = ET.fromstring(export("-t", "-", "--nodes", 2, stdin=stored).stdout)
    assert rings.get("typeinter") == path


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (dump(speed=""), "does not tell a PCIe speed"),
        (dump(numa=1, links=False), "takes the host for several nodes"),
        (re.sub("<gpu .*?</gpu>", "", dump()), "does not tell the GPUs' links"),
    ],
    ids=["hidden speeds", "split host", "overlay"],
)
def test_a_file_that_could_do_harm_leaves_the_search_to_nccl(export, source, cause):
    done = export("-t", "-", "--nodes", 2, stdin=source)
    assert len(ET.fromstring(done.stdout)) == 0
    assert cause in done.stderr


def test_gpus_keep_their_numbers_in_hexadecimal(export):
    done = export("-t", "dgx2", "--gpus", "10-12", env={"CUDA_VISIBLE_DEVICES": "10,11,12"})
    assert {gpu.get("dev") for gpu in ET.fromstring(done.stdout).iter("gpu")} == {
        "0xa",
        "0xb",
        "0xc",
    }
    assert "renumbers" in done.stderr


def test_hosts_of_one_nvlink_domain_go_in_the_top_byte(export):
    done = export("-t", "gb200-nvl72", "--gpus", "4,5,9")
    assert set(devs(ET.fromstring(done.stdout), "gpu")) == {0, 1, (1 << 56) + 1}
    assert "MNNVL" in done.stderr


def test_guessed_net_numbers_are_told_and_can_be_given(gputopo, export):
    assert "--nets" in export(*TWO_NODES).stderr
    used = {ring["nic_in"] for ring in gputopo.json("explore", *TWO_NODES)["rings"]}
    names = [nic["name"] for nic in gputopo.json("show", *TWO_NODES[:2])["nics"]][::-1]
    done = export(*TWO_NODES, "--nets", ",".join(names))
    assert "--nets" not in done.stderr
    assert {names[dev] for dev in devs(ET.fromstring(done.stdout), "net")} == used
    assert "no number" in export(*TWO_NODES, "--nets", names[0], status=2).stderr
    assert "no NIC" in export(*TWO_NODES, "--nets", "ib9", status=2).stderr


def test_each_kind_of_node_gets_a_file_with_the_same_count(export):
    job = ("-t", "dgx-h100", "--add", "dgx1-v100:1")
    assert "--kind" in export(*job, status=2).stderr
    files = [ET.fromstring(export(*job, "--kind", kind).stdout) for kind in (0, 1)]
    assert len({len(each) for file in files for each in file}) == 1


def test_flags_that_would_do_nothing_are_refused(gputopo):
    assert "nccl-graph" in gputopo.refusal("export", "-f", "json", *QUAD)
    assert "--graph" in gputopo.refusal("explore", *QUAD, "--dialect", "rccl")
    assert "--graph" in gputopo.refusal("show", "-t", "-", stdin=GOOD)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<?xml version="1.0"?>\n' + GOOD, "line 1: the library's parser refuses a declaration"),
        (GOOD.replace('dev="0"', 'dev="&#48;"'), "entities"),
        ("\ufeff" + GOOD, "byte-order mark"),
        (GOOD.replace("<channel>", "\t<channel>"), "line 3: the library's parser refuses a tab"),
        (GOOD.replace(" pattern", "\n pattern"), "inside a tag"),
        (GOOD + "$ exit", "$ exit"),
        (GOOD[:60], "cut short"),
        ("", "it is empty"),
        (GOOD.replace('version="1"', 'version="2"'), "version"),
        (GOOD.replace(' typeintra="NVL"', ""), "line 2: <graph> has no typeintra"),
        (GOOD.replace('nchannels="1"', 'nchannels="2"'), "nchannels is 2"),
        (GOOD.replace('id="1"', 'id="0"'), "twice"),
        (GOOD.replace('dev="3"', 'dev="3" rank="0"'), "repeats GPU 0"),
        (GOOD.replace('dev="3"', 'dev="3" rank="4"'), "no rank 4"),
        (graphs("0 1 2 3", "0 1 1 3"), "line 4: the channel repeats GPU 1"),
        (graphs("0 1 2"), "omits GPU 3"),
        (graphs("0 1 2 10"), "dev 0x10"),
        (graphs("0 1 2 x"), "hexadecimal"),
        (graphs(*["0 1 2 3"] * 33), "limit of 32"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_file_that_would_crash_a_job_is_refused(refusal, text, words):
    assert words in refusal(text, *QUAD)


def test_several_nodes_need_real_nets_and_no_ranks(rate, refusal):
    assert rate(graphs("n0 0 1 n0"), *TWO_NODES)["ring_peak"] == 25
    assert "needs two" in refusal(graphs("0 1"), *TWO_NODES)
    assert "dev 0x40" in refusal(graphs("n0 0 1 n40"), *TWO_NODES)
    ranked = graphs("n0 0 1 n0").replace('<gpu dev="0"', '<gpu dev="0" rank="0"')
    assert "rank" in refusal(ranked, *TWO_NODES)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (graphs("0 1 2 3", speed=40), "claim 40 GB/s, but a link is full at 25"),
        (graphs("0 1 2 3", speed=24), "NCCL would give it at most 20"),
        (GOOD.replace('pattern="1"', 'pattern="3"'), "before Hopper"),
        (GOOD.replace("NVL", "XGMI"), "reads as LOC"),
        (GOOD.replace("NVL", "LOC"), "a hop is NVL"),
        (GOOD.replace('nchannels="1"', 'nchannels="0"'), "no rings"),
        (graphs("n0 0 1 2 3 n0"), "--nodes"),
        (graphs("0 1 2 3", "3 2 1 0", trees=["0 1 2 3"]), "uses only 1"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_file_that_a_job_survives_gets_a_warning(rate, text, words):
    assert words in " ".join(rate(text, *QUAD)["warnings"])


@pytest.mark.parametrize(
    ("channel", "words"),
    [("n0 1 0 n0", "enters by GPU 1, far from its NIC"), ("n0 0 1 n1", "nodes: mlx5_1 to mlx5_0")],
)
def test_a_poor_way_through_a_node_gets_a_warning(rate, tmp_path, channel, words):
    (tmp_path / "node.xml").write_text(dump())
    job = "-t", tmp_path / "node.xml", "--nodes", 2
    assert words in " ".join(rate(graphs(channel), *job)["warnings"])
    assert words not in " ".join(rate(graphs("n0 0 1 n0"), *job)["warnings"])


def test_rccl_needs_a_tree_for_each_ring(refusal):
    text = graphs("0 1", "1 0", trees=["0 1"])
    assert "RCCL" in refusal(text, "-t", "mi300x", "--gpus", "0,1")


def test_a_file_is_rated_beside_our_rings(gputopo, rate):
    text = graphs("0 1 2 3", "3 2 1 0")
    report = rate(text, *QUAD)
    assert (report["ring_peak"], report["warnings"]) == (50, [])
    assert rate("<!-- a\tb -->" + text.replace("\n", "\r\n").replace('"', "'"), *QUAD) == report
    assert "50% of the 100 GB/s" in gputopo("explore", *QUAD, "--graph", "-", stdin=text).stdout


@pytest.mark.parametrize(
    ("name", "source", "flags", "rings", "peak"),
    [
        ("dgx1-8xv100", None, (), 6, 150),
        ("dgx1-v100-gpus0123", "dgx1-8xv100", ("--gpus", "0-3"), 4, 100),
        ("perlmutter-4xa100", None, (), 12, 300),
        ("azure-ncv4-4xa100-bridged", None, (), 2, None),
        ("pcie-8x-sm86", None, ("--nodes", 2), 1, None),
    ],
)
def test_real_files_are_read_and_rated(gputopo, corpus, export, name, source, flags, rings, peak):
    job = ("-t", corpus / "nccl-xml" / f"{source or name}.xml", *flags)
    explored = gputopo.json("explore", *job, "--graph", corpus / "nccl-xml" / f"{name}.graph.xml")
    report = explored["graph"]
    assert len(report["rings"]) == rings
    assert 0 < report["ring_peak"] <= explored["ring_peak"] * 1.0001
    assert peak is None or report["ring_peak"] == pytest.approx(peak)
    assert "--nets" not in export(*job).stderr
