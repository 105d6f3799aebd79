"""The rules of `check` for PCIe links, virtual machines, ACS, the IOMMU, masks and NCCL."""

import json

import pytest
from fake_sysfs import BRIDGE, H100, three_gpu_machine

HOST_RULES = ("pcie-", "topology-hidden", "acs", "iommu", "gpu-mask", "nccl-setting")
GUEST = "processor\t: 0\nflags\t\t: fpu hypervisor sse\n"


@pytest.fixture
def machine(tmp_path):
    made = three_gpu_machine(tmp_path / "root")
    set_slot(made, 16)
    return made


def set_slot(machine, lanes):
    """That of GPU 2, which idles."""
    machine.write(machine.folders["80:01.0"], max_link_width=lanes, current_link_width=lanes)
    set_link(machine, "81:00.0", 2.5, lanes)


@pytest.fixture
def check(gputopo):
    """Gives the host's findings by id, whatever the other rules make of the exit status."""

    def findings(*words, **options):
        found = gputopo.json("check", *words, status=(0, 1), **options)["findings"]
        return {each["id"]: each for each in found if each["id"].startswith(HOST_RULES)}

    return findings


def having(status, found):
    return sorted(name for name, finding in found.items() if finding["status"] == status)


def set_link(machine, address, speed, lanes):
    machine.write(
        machine.folders[address],
        current_link_speed=f"{speed:.1f} GT/s PCIe",
        current_link_width=lanes,
    )


def set_iommu(machine, kind):
    machine.write("sys/kernel/iommu_groups/7", type=kind)
    machine.link(machine.folders["03:00.0"] + "/iommu_group", "sys/kernel/iommu_groups/7")


def nccl_xml(links, bridge='vendor="0x1000" device="0xc030"', inside=""):
    """An A100 behind a switch of its own for each `(speed, lanes)`."""
    cards = "".join(
        f'<pci busid="0000:{i + 1}0:00.0" class="0x060400" {bridge} link_speed="16 GT/s" '
        f'link_width="16"><pci busid="0000:{i + 1}2:00.0" class="0x030200" vendor="0x10de" '
        f'device="0x20b0" link_speed="{speed}" link_width="{lanes}">'
        f'<gpu dev="{i}" sm="80" rank="{i}">{inside}</gpu></pci></pci>'
        for i, (speed, lanes) in enumerate(links)
    )
    return f'<system version="1"><cpu numaid="0" affinity="ff">{cards}</cpu></system>'


def test_idle_links_are_unchecked(check, machine):
    found = check(env=machine.env)
    assert having("fail", found) == []
    assert found["pcie-width"]["status"] == "pass"
    assert found["pcie-speed"]["status"] == "unchecked"
    assert "GPUs 0-2" in found["pcie-speed"]["message"]


@pytest.mark.parametrize(("lanes", "status"), [(12, "warn"), (8, "fail"), (1, "fail")])
def test_a_narrow_slot_fails_at_60_percent_of_its_like(check, machine, lanes, status):
    set_slot(machine, lanes)
    found = check(env=machine.env)
    assert found["pcie-width"]["status"] == "pass"
    assert found["pcie-slot:gpu2"]["status"] == status
    assert f"gen4 x{lanes} by its slot" in found["pcie-slot:gpu2"]["message"]


def test_slots_that_are_all_narrow_only_warn(check, machine):
    set_slot(machine, 8)
    for port, gpu in ("02:00.0", "03:00.0"), ("02:01.0", "04:00.0"):
        machine.write(machine.folders[port], max_link_width=8, current_link_width=8)
        set_link(machine, gpu, 2.5, 8)
    found = check(env=machine.env)
    assert having("fail", found) == []
    assert [found[f"pcie-slot:gpu{gpu}"]["status"] for gpu in range(3)] == ["warn"] * 3


@pytest.mark.parametrize(("speed", "warned"), [("16 GT/s", []), ("8 GT/s", ["pcie-slot:gpu0"])])
def test_the_link_inside_an_amd_card_is_no_measure_for_its_slot(check, speed, warned):
    text = (
        '<system version="2"><cpu numaid="0" affinity="ff"><pci busid="0000:10:00.0" '
        f'class="0x060400" link_speed="{speed}" link_width="16"><pci busid="0000:12:00.0" '
        'class="0x038000" vendor="0x1002" link_speed="32 GT/s" link_width="16">'
        '<gpu dev="0" gcn="gfx90a" rank="0"/></pci></pci></cpu></system>'
    )
    assert having("warn", check("-", stdin=text)) == warned


@pytest.mark.parametrize(
    ("address", "speed", "lanes", "name", "gpus"),
    [
        ("04:00.0", 16, 8, "pcie-width:gpu1", [1]),
        ("04:00.0", 2.5, 4, "pcie-width:gpu1", [1]),  # GPU 0 idles too, at full width
        ("01:00.0", 16, 4, "pcie-width:0000:01:00.0", [0, 1]),
        ("01:00.0", 8, 16, "pcie-speed:0000:01:00.0", [0, 1]),
        ("05:00.0", 16, 8, "pcie-width:mlx5_0", []),
        ("05:00.0", 8, 16, "pcie-speed:mlx5_0", []),
    ],
)
def test_a_degraded_hop_fails_alone(check, machine, address, speed, lanes, name, gpus):
    set_link(machine, address, speed, lanes)
    found = check(env=machine.env)
    assert having("fail", found) == [name]
    assert found[name]["gpus"] == gpus
    assert f"lspci -vv -s 0000:{address}" in found[name]["next_step"]


def test_lanes_that_idleness_may_explain_only_warn(check, machine):
    for address in ("03:00.0", "04:00.0", "81:00.0"):
        set_link(machine, address, 2.5, 1)
    found = check(env=machine.env)
    assert having("fail", found) == []
    assert "idle" in found["pcie-width:gpu0"]["message"]


def test_a_slow_link_under_load_fails(check, machine):
    machine.write(machine.folders["03:00.0"], gpu_busy_percent=97)
    assert having("fail", check(env=machine.env)) == ["pcie-speed:gpu0"]


def test_a_link_that_cannot_be_read_is_unchecked(check, machine):
    machine.write(machine.folders["04:00.0"], current_link_speed="Unknown")
    unread = check(env=machine.env)["pcie-link"]
    assert (unread["status"], unread["message"][:6]) == ("unchecked", "GPU 1:")


def test_a_guest_is_hidden_and_keeps_its_iommu(check, machine):
    machine.write("proc", cpuinfo=GUEST)
    set_link(machine, "04:00.0", 16, 1)
    set_iommu(machine, "DMA")
    found = check(env=machine.env)
    assert having("unchecked", found) == ["acs", "iommu", "pcie-errors", "topology-hidden"]
    assert having("warn", found) == having("fail", found) == []
    assert "leave it" in found["iommu"]["next_step"]


def test_acs_counts_only_on_peer_paths(check, machine):
    machine.pci("80:02.0", BRIDGE, buses=(0x82, 0x82), acs=0x1D)
    machine.amd_gpu(3, "82:00.0", parent="80:02.0")
    found = check(env=machine.env)
    names = [name for name in found if name.startswith("acs")]
    assert sorted(names) == ["acs:0000:02:01.0", "acs:0000:02:02.0"]
    assert "ECAP_ACS+0x6.w=0011" in found["acs:0000:02:02.0"]["next_step"]


def test_acs_is_unchecked_without_root(check, machine):
    config = machine.root / machine.folders["02:00.0"] / "config"
    config.write_bytes(config.read_bytes()[:64])
    acs = check(env=machine.env)["acs"]
    assert acs["status"] == "unchecked"
    assert "0000:02:00.0" in acs["message"]


@pytest.mark.parametrize(("kind", "status"), [("DMA-FQ", "warn"), ("identity", "pass")])
def test_the_iommu_warns_where_it_translates(check, machine, kind, status):
    set_iommu(machine, kind)
    assert check(env=machine.env)["iommu"]["status"] == status


def test_passthrough_keeps_acs_and_the_iommu(check, machine):
    set_iommu(machine, "DMA")
    machine.pci("80:1f.0", H100, driver="vfio-pci")
    found = check(env=machine.env)
    assert "keep the IOMMU on" in found["iommu"]["next_step"]
    assert "leave ACS on" in found["acs:0000:02:02.0"]["next_step"]


@pytest.mark.parametrize(
    ("masks", "status", "words"),
    [
        ({}, "pass", "no mask"),
        ({"ROCR_VISIBLE_DEVICES": "2,1,0"}, "pass", "every GPU"),
        ({"ROCR_VISIBLE_DEVICES": "0,2"}, "warn", "hidden: 1"),
        ({"ROCR_VISIBLE_DEVICES": "0,2", "SLURM_GPUS_ON_NODE": "2"}, "pass", "Slurm gave"),
        ({"ROCR_VISIBLE_DEVICES": "0", "SLURM_GPUS_ON_NODE": "2"}, "warn", "see 1 of 3"),
        ({"ROCR_VISIBLE_DEVICES": "0,2,7", "SLURM_GPUS_ON_NODE": "2"}, "warn", "see 2 of 3"),
        ({"ROCR_VISIBLE_DEVICES": "1,2", "HIP_VISIBLE_DEVICES": "1,2"}, "warn", "see 1 of 3"),
    ],
)
def test_masks(check, machine, masks, status, words):
    finding = check(env=machine.env | masks)["gpu-mask"]
    assert finding["status"] == status
    assert words in finding["message"]


def test_nccl_settings_come_from_the_environment_and_both_files(check, machine):
    assert check(env=machine.env)["nccl-setting"]["status"] == "pass"
    system = "NCCL_P2P_DISABLE=1\nNCCL_IB_DISABLE=1\nNCCL_SHM_DISABLE=1\n#NCCL_NVLS_ENABLE=0"
    machine.write("etc", **{"nccl.conf": system})
    machine.write("home/user", **{".nccl.conf": "NCCL_IB_DISABLE=0\nNCCL_NET=Socket"})
    found = check(env=machine.env | {"NCCL_SHM_DISABLE": 0, "NCCL_NET_GDR_LEVEL": "LOC"})
    assert [
        each["message"].split()[:3] for name, each in sorted(found.items()) if "nccl" in name
    ] == [
        ["NCCL_NET=Socket", "in", "~/.nccl.conf"],
        ["NCCL_NET_GDR_LEVEL=LOC", "in", "the"],
        ["NCCL_P2P_DISABLE=1", "in", "/etc/nccl.conf"],
    ]
    elsewhere = check(env=machine.env | {"NCCL_CONF_FILE": "/opt/nccl.conf"})
    assert elsewhere["nccl-setting"]["status"] == "unchecked"


def test_a_capture_gives_the_live_findings(gputopo, check, machine):
    set_link(machine, "04:00.0", 16, 8)
    saved = gputopo("capture", "-o", "-", env=machine.env).stdout
    live, replayed = check(env=machine.env), check("-", stdin=saved)
    assert [(name, each["message"]) for name, each in live.items()] == [
        (name, each["message"]) for name, each in replayed.items()
    ]


@pytest.mark.parametrize("name", ["cube-mesh", "nvswitch", "grace", "power9", "vm", "mig"])
def test_healthy_nvidia_machines_do_not_fail(check, nvml, name):
    assert having("fail", check(env=nvml(name))) == []


def test_nvml_answers_where_sysfs_is_silent(gputopo, check, nvml):
    saved = json.loads(gputopo("capture", "-o", "-", env=nvml("pcie")).stdout)
    saved["nvml"]["gpus"][0]["pcie"]["width"] = 4
    found = check("-", stdin=json.dumps(saved))
    assert having("fail", found) == ["pcie-slot:gpu1", "pcie-width:gpu0"]
    assert "gen3 x16" in found["pcie-slot:gpu1"]["message"]


@pytest.mark.parametrize(
    ("odd", "name", "status"),
    [
        (("16 GT/s", 8), "pcie-width:gpu2", "fail"),
        (("8 GT/s", 16), "pcie-speed:gpu2", "fail"),
        (("2.5 GT/s", 16), "pcie-speed:gpu2", "warn"),
    ],
)
def test_a_file_compares_links_with_their_like(check, odd, name, status):
    found = check("-", stdin=nccl_xml([("16 GT/s", 16)] * 2 + [odd]))
    assert having(status, found) == [name]
    unchecked = ["acs", "gpu-mask", "iommu", "nccl-setting", "pcie-errors", "pcie-link"]
    assert having("unchecked", found) == unchecked
    assert having("pass", found) == []


def test_a_tiny_link_warns_unless_c2c_is_beside_it(check):
    tiny = [("16 GT/s", 1)] * 2
    assert having("warn", check("-", stdin=nccl_xml(tiny))) == ["pcie-slot:gpu0", "pcie-slot:gpu1"]
    assert having("warn", check("-", stdin=nccl_xml(tiny, inside='<c2c count="5"/>'))) == []


@pytest.mark.parametrize(
    "text",
    [
        nccl_xml([("16 GT/s", 16), ("8 GT/s", 1)], bridge='vendor="0x104c" device="0x8232"'),
        nccl_xml([("", 0)] * 2),
        "\n".join(
            ["\t" + "\t".join(f"GPU{i}" for i in range(8))]
            + [
                f"GPU{i}\t" + "\t".join("X" if i == j else "PHB" for j in range(8))
                for i in range(8)
            ]
        ),
    ],
    ids=["emulated-bridges", "empty-speeds", "flat-paste"],
)
def test_an_invented_tree_is_hidden_and_not_slow(check, text):
    found = check("-", stdin=text)
    assert "hidden" in found["topology-hidden"]["message"]
    assert having("warn", found) == having("fail", found) == []


def test_no_catalog_machine_fails_or_is_hidden(check, fixtures):
    names = [path.stem for path in (fixtures.parents[1] / "catalog/machines").glob("*.json")]
    assert "dgx1-v100" in names
    for name in names:
        found = check(name)
        assert having("fail", found) == [] and "topology-hidden" not in found, name


def test_no_sound_corpus_topology_fails(gputopo, check, corpus):
    expected = json.loads((corpus / "expected.json").read_text())
    folders = ("hwloc-xml", "nccl-xml", "rccl-xml", "nvidia-smi-topo", "rocm-smi", "amd-smi")
    hidden = set()
    for name, facts in expected.items():
        if name.startswith(folders) and "fault" not in facts:
            if gputopo("show", "-t", corpus / name, status=(0, 2)).returncode == 2:
                continue  # a graph file, or one that names no GPU
            found = check(corpus / name)
            assert having("fail", found) == [], name
            if "topology-hidden" in found:
                hidden.add(name.split("/")[1])
    assert {"hgx-8xh200-vm.xml", "azure-ncv4-4xa100-bridged.xml"} <= hidden
    assert not {"gb300-nvl72-1tray.xml", "g4dnmetal.xml", "mi250-8gcd.txt"} & hidden
