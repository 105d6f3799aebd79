"""Each export, against the rules of the program that reads it."""

import json
import re
import shutil
import subprocess
import tarfile
import xml.etree.ElementTree as ET

import pytest
from project import ROOT

CATALOG = sorted(p.stem for p in (ROOT / "catalog/machines").glob("*.json"))
SVG = "{http://www.w3.org/2000/svg}"
CHILDREN = {
    "system": "cpu",
    "cpu": "pci nic",
    "pci": "pci gpu nic",
    "nic": "net",
    "gpu": "nvlink c2c xgmi",
}
REQUIRED = {
    "cpu": "numaid arch",
    "pci": "busid class link_speed link_width",
    "gpu": "dev rank sm gdr",
    "nvlink": "target count tclass",
    "xgmi": "target count tclass",
    "c2c": "bw count",
    "net": "dev",
}
DETECTABLE = {"arch", "link_speed", "link_width", "sm", "gdr"}


def check_nccl(text, complete=True):
    """Applies the rules of NCCL's and RCCL's parser, and gives the root."""
    assert re.fullmatch(r"""( *(<\w+( \w+="[^"'<>&\n]{0,254}"){0,16}/?>|</\w+>)\n)+""", text)
    root = ET.fromstring(text)
    rccl = {"1": False, "2": True}[root.get("version")]
    assert len(list(root.iter())) <= (8192 if rccl else 256)
    for element in root.iter():
        assert {child.tag for child in element} <= set(CHILDREN.get(element.tag, "").split())
        assert element.tag not in (("nvlink", "c2c") if rccl else ("xgmi",))
        missing = set(REQUIRED.get(element.tag, "").split()) - set(element.attrib)
        assert missing <= (set() if complete else DETECTABLE), element.attrib
        speed = element.get("link_speed", "8.0 GT/s PCIe")
        assert re.fullmatch(r"(2\.5|5\.0|8\.0|16\.0|32\.0|64\.0) GT/s PCIe", speed)
        if complete and element.get("arch") == "x86_64":
            assert {"vendor", "familyid", "modelid"} <= set(element.attrib)
    links = {
        (cpu.get("host_hash"), pci.get("busid"), link.get("target")): link.get("count")
        for cpu in root
        for pci in cpu.iter("pci")
        for link in pci.findall("gpu/*[@tclass]")
        if not link.get("tclass").startswith("0x0680")
    }
    assert all(links[host, b, a] == count for (host, a, b), count in links.items())
    return root


@pytest.fixture
def export(gputopo):
    return lambda source, format, *words: gputopo("export", "-t", source, "-f", format, *words)


@pytest.fixture
def frozen(fixtures):
    return fixtures / "frozen-version-1.json"


def check_round_trip(gputopo, source):
    first = gputopo("export", "-t", source, "--format", "json").stdout
    assert gputopo("export", "-t", "-", "--format", "json", stdin=first).stdout == first, source
    for flags in ([], ["--json"]):
        again = gputopo("show", "-t", "-", *flags, stdin=first).stdout
        assert again == gputopo("show", "-t", source, *flags).stdout, source


@pytest.mark.parametrize("name", CATALOG)
def test_json_loses_nothing(gputopo, name):
    check_round_trip(gputopo, name)


def test_version_1_keeps_every_key(export, frozen):
    assert json.loads(export(frozen, "json").stdout) == json.loads(frozen.read_text())


def test_every_corpus_topology_exports(gputopo, export, corpus, tmp_path):
    sources = [corpus / name for name in json.loads((corpus / "expected.json").read_text())]
    sources += corpus.glob("[nr]ccl-xml/*.topofile.xml")
    checked = 0
    for source in sources:
        if source.name.endswith(".tar.gz"):
            with tarfile.open(source) as archive:
                archive.extractall(tmp_path / source.name)
            source = next((tmp_path / source.name).rglob("nodes")).parent
        if subprocess.run([gputopo.path, "show", "-t", source], capture_output=True).returncode:
            continue
        check_round_trip(gputopo, source)
        ET.fromstring(export(source, "svg").stdout)
        if source.parent.name in ("nccl-xml", "rccl-xml"):
            text = export(source, "nccl-topo").stdout
            check_nccl(text, complete=False)
            ours, real = (gputopo.json("show", "-t", s, stdin=text) for s in ("-", source))
            assert ours["links"] == real["links"], source
        checked += 1
    assert checked > 30


@pytest.mark.parametrize("name", CATALOG)
def test_nccl_topo_is_strict_and_reloads(gputopo, export, name):
    done = export(name, "nccl-topo")
    real, ours = (gputopo.json("show", "-t", source, stdin=done.stdout) for source in (name, "-"))
    root = check_nccl(done.stdout, complete="only offline" in done.stderr)
    assert root.get("version") == {"nvidia": "1", "amd": "2"}[real["gpus"][0]["vendor"]]
    size = 4 if name == "gb200-nvl72" else len(real["gpus"])
    assert ours["links"] == [row[:size] for row in real["links"][:size]]
    assert [gpu["cpus"] is None for gpu in ours["gpus"]] == [False] * size
    assert [gpu["numa"] for gpu in ours["gpus"]] == [gpu["numa"] for gpu in real["gpus"][:size]]
    assert ("only offline" in done.stderr) == (real["gpus"][0]["bus_id"] is None)


def test_nccl_topo_leaves_guesses_to_the_library(gputopo, export, frozen):
    done = export(frozen, "nccl-topo", "--host", "a")
    root = check_nccl(done.stdout, complete=False)
    widths = {pci.get("busid")[5:7]: pci.get("link_width") for pci in root.iter("pci")}
    assert widths == {"80": None, "81": "8", "82": None, "21": None}
    assert root[0].get("familyid") == "175"
    assert not list(root.iter("nic"))
    assert "PCIe speeds are left" in done.stderr
    assert "both" in gputopo.refusal("export", "-t", frozen, "-f", "nccl-topo", status=3)


@pytest.mark.parametrize("name", ["alps-gh200", "perlmutter"])
def test_a_job_finds_its_own_nics(export, name):
    root = check_nccl(export(name, "nccl-topo").stdout, complete=False)
    assert len(list(root.iter("gpu"))) == 4
    assert not list(root.iter("nic"))
    assert not any(pci.get("busid").startswith("ffff") for pci in root.iter("pci"))


def machine_with_nameless_switch(**host):
    """A real switch, and below it one with no address that holds a GPU and such a NIC."""
    parts = {
        "processor": {"arch": "x86_64", "vendor": "GenuineIntel", "family": 6, "model": 143},
        "numa": [{"numa": 0, "cpus": "0-7"}],
        "switches": [
            {"id": "top", "parent": "numa0", "bus_id": "0000:10:00.0"},
            {"id": "low", "parent": "top"},
        ],
        "gpus": [
            {"index": 0, "model": "L40S", "parent": "low", "bus_id": "0000:14:00.0"},
            {"index": 1, "model": "L40S", "parent": "numa0", "bus_id": "0000:20:00.0"},
        ],
        "nics": [{"name": "mlx5_0", "kind": "infiniband", "peak": 25, "parent": "low"}],
    }
    return json.dumps({"format": "gputopo-topology", "version": 1, "hosts": [parts | host]})


def test_a_named_nic_has_no_gap_above_it(gputopo):
    words = "export", "-t", "-", "-f", "nccl-topo"
    root = ET.fromstring(gputopo(*words, stdin=machine_with_nameless_switch()).stdout)
    above = [pci for pci in root.iter("pci") if pci.find(".//net") is not None]
    assert len(above) == 3
    assert all({"link_speed", "link_width"} <= set(pci.attrib) for pci in above)
    assert {"vendor", "device", "subsystem_vendor", "subsystem_device"} <= set(above[0].attrib)
    assert [gpu.get("gdr") for gpu in root.iter("gpu")] == [None, None]

    done = gputopo(*words, stdin=machine_with_nameless_switch(processor={"arch": "x86_64"}))
    assert [pci.get("busid") for pci in ET.fromstring(done.stdout).iter("pci")] == ["0000:20:00.0"]
    assert "left for the library to detect, with its devices" in done.stderr


def test_an_interface_off_the_bus_lands_beside_the_first_gpu(gputopo):
    source = machine_with_nameless_switch(
        numa=[{"numa": 0, "cpus": "0-3"}, {"numa": 1, "cpus": "4-7"}],
        switches=[],
        gpus=[
            {"index": i, "model": "L40S", "parent": f"numa{1 - i}", "bus_id": f"0000:2{i}:00.0"}
            for i in (0, 1)
        ],
        nics=[{"name": "eth0", "kind": "ethernet", "parent": "numa0"}],
    )
    done = gputopo("export", "-t", "-", "-f", "nccl-topo", stdin=source)
    assert [cpu.get("numaid") for cpu in ET.fromstring(done.stdout)] == ["1", "0"]
    assert "no PCI device" in done.stderr


def test_an_offline_file_numbers_nets_as_a_graph_file_does(export):
    root = ET.fromstring(export("dgx-a100", "nccl-topo").stdout)
    guess = export("dgx-a100", "nccl-graph", "--nodes", 2).stderr
    numbers = {net.get("dev"): net.get("name") for net in root.iter("net") if net.get("dev")}
    assert numbers == dict(re.findall(r"\[(\d+)\](\w+)", guess))
    assert len(numbers) >= 8


def test_gres_counts_cores_by_socket_and_gpus_by_address(export, frozen):
    done = export(frozen, "gres", "--host", "a")
    assert done.stdout.splitlines()[1:] == [
        "Name=gpu Type=a100-sxm4-80gb File=/dev/nvidia0 Cores=2-3 Links=-1,0",
        "Name=gpu Type=a100-sxm4-80gb File=/dev/nvidia2 Cores=0-1 Links=0,-1",
    ]
    assert done.stderr == ""


def test_gres_leaves_out_what_is_unknown(export, frozen):
    done = export(frozen, "gres")
    assert done.stdout.splitlines()[3].startswith("NodeName=b Name=gpu File=/dev/dri/renderD128")
    assert "Cores" not in done.stdout.splitlines()[3]
    assert "Cores is left out" in done.stderr
    assert "File is assumed" in done.stderr


@pytest.mark.parametrize("name", CATALOG)
def test_svg_stands_alone_and_names_every_gpu(gputopo, export, name):
    text = export(name, "svg").stdout
    assert text.startswith("<svg ")
    assert not re.search(r" id=|href|url\(|<style|<script", text)
    named = []
    for label in ET.fromstring(text).iter(SVG + "text"):
        if found := re.fullmatch(r"GPU (\d+)(?:-(\d+))?", label.text):
            named += range(int(found[1]), int(found[2] or found[1]) + 1)
    assert sorted(named) == [gpu["index"] for gpu in gputopo.json("show", "-t", name)["gpus"]]


def test_svg_draws_wider_links_wider(export):
    paths = ET.fromstring(export("dgx1-v100", "svg").stdout).iter(SVG + "path")
    widths = sorted(float(path.get("stroke-width")) for path in paths if "Q" in path.get("d"))
    socket, single, double = sorted(set(widths))
    assert [widths.count(width) for width in (socket, single, double)] == [1, 8, 8]


def test_names_stay_text(export, frozen, tmp_path):
    name = "<b>\"&lt;\\N'#"
    machine = json.loads(frozen.read_text())
    host = machine["hosts"][0]
    machine["name"] = name + "\nName=x\x1b\uffff"
    host["nics"][0]["name"] = host["gpus"][0]["model"] = name
    path = tmp_path / "names.json"
    path.write_text(json.dumps(machine))
    assert name in ET.fromstring(export(path, "svg").stdout).itertext()
    check_nccl(export(path, "nccl-topo", "--host", "a").stdout, complete=False)
    lines = export(path, "gres", "--host", "a").stdout.splitlines()
    assert [len(line.split("#")[0].split()) for line in lines] == [0, 5, 5]
    if not shutil.which("dot"):
        pytest.skip("no Graphviz")
    graph = export(path, "dot").stdout
    drawn = subprocess.run(["dot", "-Tsvg"], input=graph, text=True, capture_output=True)
    assert name in ET.fromstring(drawn.stdout.replace("\uffff", "")).itertext()


def test_output_file_is_whole_or_untouched(gputopo, export, tmp_path):
    path = tmp_path / "machine.SVG"
    assert gputopo("export", "-t", "dgx2", "-o", path).stdout == ""
    assert "no host" in gputopo.refusal("export", "-t", "dgx2", "-o", path, "--host", "x")
    assert "nccl-topo" in gputopo.refusal("export", "-t", "dgx2", "-o", path, "-f", "png")
    assert "--format" in gputopo.refusal("export", "-t", "dgx2")
    assert path.read_text() == export("dgx2", "svg").stdout
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["dgx1-v100", "frontier"])
def test_svg_puts_no_figure_where_another_link_crosses(export, name):
    picture = ET.fromstring(export(name, "svg").stdout)
    drops = []
    for path in picture.iter(SVG + "path"):
        if "Q" in path.get("d"):
            numbers = [float(number) for number in re.findall(r"[-\d.]+", path.get("d"))]
            drops += [(x, numbers[1], numbers[2]) for x in (numbers[0], numbers[8])]
    tags = [tag for tag in picture.iter(SVG + "rect") if tag.get("height") == "12"]
    assert len(tags) > len(drops) / 2 > 10
    for tag in tags:
        left, top, width = (float(tag.get(key)) for key in ("x", "y", "width"))
        assert not any(left < x < left + width and start < top + 6 < end for x, start, end in drops)


@pytest.mark.parametrize(("name", "gpus", "pairs"), [("mi300x", 8, 28), ("juwels-booster", 4, 6)])
def test_svg_draws_a_full_mesh_as_one_rail(export, name, gpus, pairs):
    text = export(name, "svg").stdout
    picture = ET.fromstring(text)
    assert f"each of the {pairs} pairs has its own" in text
    assert len(list(picture.iter(SVG + "circle"))) == gpus
    assert sum("Q" in path.get("d") for path in picture.iter(SVG + "path")) <= 1
    assert "Full mesh" not in export("dgx1-v100", "svg").stdout


def test_only_the_name_gres_conf_picks_gres(gputopo, tmp_path):
    slurms = tmp_path / "topology.conf"
    slurms.write_text("SwitchName=s0\n")
    assert "name a format" in gputopo.refusal("export", "-t", "dgx-a100", "-o", slurms)
    assert slurms.read_text() == "SwitchName=s0\n"
    gputopo("export", "-t", "dgx-a100", "-o", tmp_path / "node1-gres.conf")
    assert "Name=gpu" in (tmp_path / "node1-gres.conf").read_text()
