"""`show` and `catalog`, on built-in machines and on small files of each kind."""

import pytest

# GPUs, then the links and the peak between the first two.
CATALOG = {
    "alps-gh200": (4, 6, 150), "dgx-a100": (8, 12, 300), "dgx-b200": (8, 18, 900),
    "dgx-h100": (8, 18, 450), "dgx1-p100": (8, 1, 20), "dgx1-v100": (8, 1, 25),
    "dgx2": (16, 6, 150), "frontier": (8, 4, 200), "gb200-nvl72": (72, 18, 900),
    "juwels-booster": (4, 4, 100), "mi250": (8, 4, 200), "mi300a": (4, 2, 128),
    "mi300x": (8, 1, 64), "pcie-8gpu": (8, 0, 31.5), "perlmutter": (4, 4, 100),
    "summit": (6, 2, 50),
}  # fmt: skip


def fields(machine, *names):
    return [tuple(gpu[name] for name in names) for gpu in machine["gpus"]]


def test_catalog_lists_its_machines(gputopo):
    assert {machine["name"] for machine in gputopo.json("catalog")["machines"]} == set(CATALOG)
    assert set(CATALOG) <= set(gputopo("catalog").stdout.split())
    assert gputopo("show", "-t", "lumi").stdout == gputopo("show", "-t", "frontier").stdout


@pytest.mark.parametrize("name", CATALOG)
def test_catalog_machine_has_its_published_links(gputopo, name):
    machine = gputopo.json("show", "-t", name)
    found = (len(machine["gpus"]), machine["links"][0][1], machine["peak"][0][1])
    assert found == pytest.approx(CATALOG[name], abs=0.02)
    assert machine["links"] == [list(column) for column in zip(*machine["links"], strict=True)]


def test_text_has_the_tree_and_the_matrix(gputopo):
    text = " ".join(gputopo("show", "-t", "dgx1-v100").stdout.split())
    for part in ("NUMA 1 CPUs 20-39,60-79", "GPU 7 V100", "NIC mlx5_3", "NV2 50 relay 25"):
        assert part in text


def test_72_gpus_fit_a_screen(gputopo):
    lines = gputopo("show", "-t", "gb200-nvl72").stdout.splitlines()
    assert len(lines) < 50 and max(map(len, lines)) <= 100
    assert "0-71  SW18 900" in gputopo("show", "-t", "gb200-nvl72", "--all").stdout.splitlines()


@pytest.mark.parametrize(
    ("name", "path", "peak"),
    [("dgx-h100", "18 shared links to a switch", 450), ("perlmutter", "4 NVLinks", 100)],
)
def test_like_pairs_fold_into_a_sentence(gputopo, name, path, peak):
    text = gputopo("show", "-t", name).stdout
    sentence = f"Every pair of GPUs is joined by {path}, with a peak of {peak} GB/s one way."
    assert text.splitlines()[1] == sentence and "Path and peak" not in text
    assert "Path and peak" in gputopo("show", "-t", name, "--all").stdout


def test_pairs_do_not_fold_where_the_source_is_silent_on_links(gputopo):
    gpus = "".join(
        f'<pci busid="0000:0{n}:00.0" class="0x030200" vendor="0x10de"/>' for n in (1, 2)
    )
    xml = f'<system version="1"><cpu numaid="0">{gpus}</cpu></system>'
    text = gputopo("show", "-t", "-", stdin=xml).stdout
    assert "Path and peak" in text and "joined" not in text


def test_the_first_line_counts_the_parts_of_a_file(gputopo, fixtures):
    path = fixtures / "nccl-bridge.xml"
    first = gputopo("show", "-t", path).stdout.splitlines()[0]
    assert first == f"{path}: 3 x A100-PCIe-80GB with NVLink, 1 NIC, 2 NUMA nodes"


def test_nccl_dialect(gputopo, fixtures):
    machine = gputopo.json("show", "-t", fixtures / "nccl-bridge.xml")
    assert machine["schema"] == 1
    assert fields(
        machine, "index", "vendor", "model", "uuid", "bus_id", "physical", "numa", "cpus"
    )[2] == (2, "nvidia", "A100-PCIe-80GB", None, "0000:30:00.0", 2, 1, "8-15")
    assert machine["links"] == [[0, 0, 0], [0, 0, 12], [0, 12, 0]]
    assert machine["peak"][1] == pytest.approx([31.5, None, 300], abs=0.02)
    assert [(n["name"], n["numa"], n["peak"]) for n in machine["nics"]] == [("mlx5_0", 0, 25)]


def test_rccl_dialect_routes_through_the_fabric(gputopo, fixtures):
    machine = gputopo.json("show", "-t", fixtures / "rccl-chain.xml")
    assert fields(machine, "vendor", "model") == [("amd", "MI250")] * 3
    assert machine["links"][2] == [0, 4, 0]
    assert machine["peak"][2] == [100, 200, None]


def test_hosts_share_a_switch_and_are_numbered_by_rank(gputopo, fixtures):
    path = fixtures / "nccl-two-hosts.xml"
    machine = gputopo.json("show", "-t", path)
    assert fields(machine, "index", "host") == [(i, f"0xhost{i // 2}") for i in range(4)]
    assert machine["peak"][0] == [None, 900, 900, 900]
    assert "c2c to the CPU, 200 GB/s" in gputopo("show", "-t", path).stdout


def test_file_without_gpu_elements(gputopo, fixtures):
    path = fixtures / "nccl-no-gpu-elements.xml"
    machine = gputopo.json("show", "-t", path, "--nic-speed", "400Gb/s")
    assert fields(machine, "model", "numa") == [("H100-SXM", 1), ("H100-SXM", 0)]
    assert machine["nics"][0]["peak"] == 50
    assert "no <gpu> elements" in " ".join(machine["notes"])
    assert "assumed or unknown" in gputopo("select", "-t", path, "-n", 2).stderr


def test_own_machine_by_flag_variable_or_pipe(gputopo, fixtures):
    path = fixtures / "own-machine.json"
    machine = gputopo.json("show", "-t", path, env={"GPUTOPO_TOPOLOGY": "dgx2"})
    assert machine["peak"][1][2] == 300
    assert gputopo.json("show", env={"GPUTOPO_TOPOLOGY": path}) == machine
    assert gputopo.json("show", "-t", "-", stdin=path.read_text()) == machine


@pytest.mark.parametrize("name", ["own-machine.json", "nccl-bridge.xml"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(gputopo, fixtures, name, encoding):
    text = (fixtures / name).read_text()
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert gputopo.json("show", "-t", "-", stdin=saved) == gputopo.json(
        "show", "-t", "-", stdin=text
    )


@pytest.mark.parametrize("name", ["own-machine.json", "nccl-bridge.xml"])
def test_files_pasted_from_markdown(gputopo, fixtures, name):
    text = (fixtures / name).read_text()
    pasted = gputopo.json("show", "-t", "-", stdin=f"```text\n{text}```\n")
    assert pasted == gputopo.json("show", "-t", "-", stdin=text)
