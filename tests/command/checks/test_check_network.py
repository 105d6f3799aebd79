"""Faults of cabling, and designs that only look like faults."""

import json
import random

import pytest
from fabrics import UNNAMED, fat_tree


@pytest.fixture
def check(gputopo, tmp_path):
    """Gives the status and hosts of each finding that warns or fails, by id."""

    def concerns(fabric, *words, older=None, without=(), statuses=("warn", "fail")):
        if older:
            words += ("--expect", older.save(tmp_path / "older"))
        path = fabric.save(tmp_path / "fabric", without)
        return findings_of(gputopo, path, *words, statuses=statuses)

    return concerns


def findings_of(gputopo, path, *words, statuses=("warn", "fail")):
    found = gputopo.json("check", "--network", path, *words, status=(0, 1))["findings"]
    assert len({each["id"] for each in found}) == len(found)
    return {e["id"]: (e["status"], *e["hosts"]) for e in found if e["status"] in statuses}


def swap(fabric, host, group):
    fabric.move(f"{host} mlx5_0", f"leaf{group}-0", f"leaf{group}-1")
    fabric.move(f"{host} mlx5_1", f"leaf{group}-1", f"leaf{group}-0")


@pytest.mark.parametrize(
    "shape", [{}, {"pods": 2}, {"rails": 1}, {"by_rail": False, "hosts": 2}, {"groups": 1}]
)
def test_a_sound_fabric_passes_with_its_service_hosts(check, shape):
    fabric = fat_tree(**shape)
    fabric.add_service(["login1", "login2"])
    fabric.add_host("ufm1", ["spine0-0"], "4xFDR")
    assert check(fabric) == {}
    assert "port-speed" in check(fabric, statuses=["pass"])


@pytest.mark.parametrize("rails", [1, 4])
@pytest.mark.parametrize("rate", ["4xEDR", "2xHDR", "1xHDR"])
def test_a_slow_port_fails_its_host(check, rails, rate):
    fabric = fat_tree(rails=rails)
    fabric.cable("gpu007 mlx5_0").rate = rate
    assert check(fabric) == {"port-speed:gpu007:mlx5_0": ("fail", "gpu007")}


def test_a_port_above_60_percent_only_warns(check):
    fabric = fat_tree()
    for cable in fabric.cables:
        cable.rate = "4xFDR"
    fabric.cable("gpu007 mlx5_2").rate = "4xFDR10"
    assert check(fabric) == {"port-speed:gpu007:mlx5_2": ("warn", "gpu007")}
    assert check(fabric, "--strict") == {"port-speed:gpu007:mlx5_2": ("fail", "gpu007")}


def test_a_slow_uplink_blames_no_host(check):
    fabric = fat_tree()
    fabric.cable("leaf1-2", "spine0-1").rate = "1xHDR"
    assert check(fabric) == {"cable-speed:leaf1-2:8": ("warn",)}


def test_storage_is_judged_against_storage(check):
    fabric = fat_tree()
    fabric.add_service([f"oss{number}" for number in range(4)] + ["login1"])
    fabric.cable("oss2 mlx5_0").rate = fabric.cable("login1 mlx5_0").rate = "4xQDR"
    assert check(fabric) == {"port-speed:oss2:mlx5_0": ("fail", "oss2")}


def test_a_slot_that_is_slower_on_every_host_is_by_design(check):
    fabric = fat_tree()
    for host in range(18):
        fabric.cable(f"gpu{host:03} mlx5_3").rate = "4xEDR"
    assert check(fabric) == {}


@pytest.mark.parametrize(
    ("name", "found"), [("old", {}), ("gpu9", {"port-speed:leaf9": ("warn",)})]
)
def test_older_hosts_are_not_blamed(check, name, found):
    fabric = fat_tree(rails=1)
    for host in range(5):
        fabric.add_host(f"{name}{host}", ["leaf9"], "4xEDR")
    fabric.join("leaf9", "spine0-0", "4xEDR", times=4)
    assert check(fabric) == found


def test_a_host_with_no_like_is_not_blamed(check):
    fabric = fat_tree(rails=1)
    fabric.add_host("bigmem", ["leaf0-0"], "4xEDR")
    assert check(fabric) == {"port-speed:bigmem:mlx5_0": ("warn",)}


def test_swapped_rails_and_a_leaf_of_another_domain(check):
    fabric = fat_tree()
    swap(fabric, "gpu002", 0)
    fabric.move("gpu008 mlx5_3", "leaf1-3", "leaf2-3")
    assert check(fabric) == {
        "host-rail:gpu002": ("fail", "gpu002"),
        "host-rail:gpu008": ("fail", "gpu008"),
    }


def test_two_hosts_that_disagree_are_not_blamed(check):
    fabric = fat_tree(hosts=2)
    swap(fabric, "gpu002", 1)
    assert check(fabric) == {"host-rail:leaf1-0": ("warn",)}


def test_of_two_hosts_the_one_outside_its_domain_is_blamed(check):
    fabric = fat_tree(hosts=2)
    fabric.move("gpu002 mlx5_1", "leaf1-1", "leaf2-1")
    assert check(fabric) == {"host-rail:gpu002": ("warn", "gpu002")}


def test_a_stray_cable_that_joins_two_small_domains_blames_no_neighbour(check):
    fabric = fat_tree(hosts=2, rails=2)
    fabric.move("gpu002 mlx5_1", "leaf1-1", "leaf2-1")
    assert check(fabric).keys() <= {"host-rail:gpu002"}


@pytest.mark.parametrize("shape", [{}, {"rails": 2}, {"by_rail": False}])
def test_a_host_short_of_a_port_fails(check, shape):
    fabric = fat_tree(**shape)
    fabric.unplug("gpu007 mlx5_1")
    assert check(fabric) == {"host-ports:gpu007": ("fail", "gpu007")}


def test_an_unnamed_port_may_be_the_missing_one_only_on_its_leaf(check, tmp_path):
    fabric = fat_tree()
    card = fabric.devices["gpu007 mlx5_1"]
    card.description = UNNAMED
    fabric.unplug("gpu008 mlx5_2")
    assert check(fabric) == {"host-ports:gpu008": ("fail", "gpu008")}
    assert check(fabric, statuses=["unchecked"]) == {"host-ports:gpu007": ("unchecked",)}
    (tmp_path / "names").write_text(f'{card.guid:#x} "gpu007 mlx5_1"\n')
    assert check(fabric, "--names", tmp_path / "names", statuses=["unchecked"]) == {}


def test_a_rack_without_a_leaf_is_one_finding(check):
    fabric = fat_tree()
    fabric.switch_off("leaf1-2")
    assert check(fabric) == {"domain-leaves:leaf1-0": ("fail",)}
    fabric.unplug("gpu007 mlx5_1")
    assert check(fabric)["host-ports:gpu007"] == ("fail", "gpu007")


def test_a_leaf_short_of_uplinks_warns_and_one_with_none_fails(check):
    fabric = fat_tree()
    fabric.unplug("leaf0-1", "spine0-0")
    for spine in (0, 0, 1, 1):
        fabric.unplug("leaf2-3", f"spine0-{spine}")
    assert check(fabric) == {"leaf-uplinks:leaf0-1": ("warn",), "leaf-uplinks:leaf2-3": ("fail",)}


def test_a_cut_text_shows_no_fault(check):
    fabric = fat_tree()
    cut = ["leaf1-2", "spine0-1", "gpu007 mlx5_2"]
    assert check(fabric, without=cut) == check(fabric, without=cut, older=fat_tree()) == {}
    assert "network-cables" in check(fabric, without=cut, statuses=["unchecked"])


@pytest.mark.parametrize("seed", range(8))
def test_exactly_the_damaged_hosts_are_blamed_in_any_order_of_the_file(check, seed):
    chance = random.Random(seed)
    fabric = fat_tree(hosts=8, rails=chance.choice([2, 4, 8]), pods=chance.choice([1, 2]))
    slow, short, swapped = chance.sample(range(24), 3)
    fabric.cable(f"gpu{slow:03} mlx5_1").rate = "2xHDR"
    fabric.unplug(f"gpu{short:03} mlx5_0")
    swap(fabric, f"gpu{swapped:03}", swapped // 8)
    fabric.devices = dict(chance.sample(list(fabric.devices.items()), len(fabric.devices)))
    assert check(fabric) == {
        f"port-speed:gpu{slow:03}:mlx5_1": ("fail", f"gpu{slow:03}"),
        f"host-ports:gpu{short:03}": ("fail", f"gpu{short:03}"),
        f"host-rail:gpu{swapped:03}": ("fail", f"gpu{swapped:03}"),
    }


def test_text_sums_up_like_findings_and_json_names_each(gputopo, check, tmp_path):
    fabric = fat_tree(groups=20)
    for group in range(20):
        fabric.unplug(f"leaf{group}-0", "spine0-0")
    assert len(check(fabric)) == 20
    words = ["check", "--network", tmp_path / "fabric"]
    text = gputopo(*words).stdout
    assert "20 leaves are short of uplinks: leaf0-0, leaf1-0" in text and text.count("\n") < 6
    assert gputopo(*words, "--all").stdout.count("[leaf-uplinks:") == 20


def test_waivers_and_metrics(gputopo, tmp_path):
    fabric = fat_tree()
    fabric.cable("gpu007 mlx5_0").rate = "1xHDR"
    words = ["check", "--network", fabric.save(tmp_path / "fabric")]
    assert 'hosts="gpu007"' in gputopo(*words, "--format", "prometheus", status=1).stdout
    assert "WAIVED" in gputopo(*words, "--waive", "port-speed:gpu007").stdout


def test_only_the_flag_names_a_network_and_then_no_node_is_assumed(gputopo, tmp_path):
    path = fat_tree().save(tmp_path / "fabric")

    def sources(*words):
        found = gputopo.json("check", *words, env={"GPUTOPO_NETWORK": path})["findings"]
        assert all(each["hosts"] == [] for each in found)
        return {each["source"] for each in found}

    assert sources("dgx-a100") == {"dgx-a100"}
    assert len(sources("--network", path)) == 1
    assert sources("dgx-a100", "--network", path) == {"dgx-a100"} | sources("--network", path)
    assert "only for --network" in gputopo.refusal("check", "--names", path)
    assert "--expect" in gputopo.refusal("check", "--network", path, "--expect", "dgx-a100")


def test_a_network_with_nothing_to_compare_is_no_pass(gputopo, tmp_path):
    fabric = fat_tree(groups=1, hosts=1, rails=1, uplinks=0)
    done = gputopo("check", "--network", fabric.save(tmp_path / "fabric"), status=3)
    assert done.stdout.startswith("UNCHECKED")


def changes(check, fabric, older):
    found = check(fabric, older=older)
    return {key[8:]: value for key, value in found.items() if key.startswith("changed-")}


def with_storage():
    fabric = fat_tree()
    fabric.add_service(["oss1", "oss2", "oss3"])
    return fabric


def test_the_same_fabric_has_no_changes(check):
    fabric = with_storage()
    fabric.devices = dict(reversed(fabric.devices.items()))
    assert check(fabric, older=with_storage()) == {}
    assert "changed-host" in check(fabric, older=with_storage(), statuses=["pass"])


def test_losses_fail_only_for_compute_hosts_and_gains_never(check):
    fabric = with_storage()
    fabric.switch_off("gpu001")
    fabric.switch_off("oss1")
    fabric.unplug("gpu002 mlx5_1")
    fabric.unplug("leaf1-0", "spine0-0")
    fabric.unplug("edge", "spine0-0")
    fabric.cable("gpu003 mlx5_0").rate = fabric.cable("leaf2-0", "spine0-0").rate = "4xEDR"
    assert changes(check, fabric, with_storage()) == {
        "host:gpu001": ("fail", "gpu001"),
        "host:oss1": ("warn", "oss1"),
        "port:gpu002:mlx5_1": ("fail", "gpu002"),
        "port:gpu003:mlx5_0": ("fail", "gpu003"),
        "cable:leaf1-0:7": ("fail",),
        "cable:leaf2-0:7": ("fail",),
        "cable:spine0-0:25": ("warn",),
    }
    assert list(changes(check, with_storage(), fabric).values()) == [("warn",)] * 7


def test_a_switch_that_is_gone_stands_for_its_cables(check):
    fabric = fat_tree()
    fabric.switch_off("leaf1-2")
    assert changes(check, fabric, fat_tree()) == {"switch:leaf1-2": ("fail",)}


def test_what_is_moved_replaced_or_renamed_is_not_gone(check):
    fabric = fat_tree()
    fabric.move("gpu001 mlx5_0", "leaf0-0", "leaf0-0")
    fabric.move("leaf1-0", "spine0-0", "spine0-1")
    fabric.devices["gpu002 mlx5_0"].guid = 0x900000
    fabric.devices["leaf2-1"].guid = 0x900010
    fabric.devices["leaf2-2"].description = "row2"
    for slot in range(4):
        fabric.devices[f"gpu003 mlx5_{slot}"].description = UNNAMED
    ids = "port:gpu001:mlx5_0 cable:leaf1-0:7 port:gpu002:mlx5_0 switch:leaf2-1 switch:leaf2-2"
    assert changes(check, fabric, fat_tree()) == dict.fromkeys(
        [*ids.split(), "host:gpu003"], ("warn",)
    )


@pytest.mark.parametrize(
    ("name", "hosts", "counts"),
    [
        ("ibnetdiscover/gb200-8racks-ndr.txt", {"b08-p1-dgx-08-c01"}, {"domain-leaves": 1}),
        ("ibnetdiscover-ports/avakas-qdr.txt", {"node008"}, {"port-speed": 1}),
        ("ibnetdiscover/rails-degraded.sim.txt", {"gpu03", "gpu06"}, {"cable-speed": 1}),
        ("ibnetdiscover/selene-compute-hdr.txt", set(), {"leaf-uplinks": 13}),
        ("ibnetdiscover/janus-qdr.txt", set(), {"port-speed": 0}),
    ],
)
def test_real_faults_are_named(gputopo, clusters, name, hosts, counts):
    found = findings_of(gputopo, clusters / name)
    assert {host for _, *blamed in found.values() for host in blamed} == hosts
    assert {rule: sum(key.startswith(rule) for key in found) for rule in counts} == counts
    assert gputopo("check", "--network", clusters / name, status=(0, 1)).stdout.count("\n") < 20


def test_real_fabrics_with_no_known_fault_do_not_fail(gputopo, clusters):
    expected = json.loads((clusters / "expected.json").read_text())
    sound = [name for name in expected if "ibnetdiscover" in name and "fault" not in expected[name]]
    assert len(sound) > 5
    for name in sound:
        gputopo("check", "--network", clusters / name, status=(0, 3))
        gputopo("check", "--network", clusters / name, "--expect", clusters / name)
    psmn = clusters / "ibnetdiscover" / "psmn-x5"
    gputopo("check", "--network", f"{psmn}-qdr-unnamed.txt", "--names", f"{psmn}.map")
