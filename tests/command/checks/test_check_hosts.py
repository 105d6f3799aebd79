"""`check` on runs between hosts: what is slow, who is blamed, and when nobody is."""

import itertools
import json
import random

import pytest
from fabrics import fat_tree
from pair_runs import CSV_HEADER, Fault, SimulatedFabric, nccl_log, perftest_log

HOSTS = [f"gpu{number:03}" for number in range(16)]


def failures(verdict):
    return {each["id"]: each for each in verdict["findings"] if each["status"] == "fail"}


def blamed(verdict):
    return sorted({host for each in verdict["findings"] for host in each["hosts"]})


def finding(verdict, name):
    (found,) = (each for each in verdict["findings"] if each["id"] == name)
    return found


def rounds(gputopo, hosts=HOSTS, *words):
    plan = gputopo.json("pairs", "--among", ",".join(hosts), *words)
    return [tuple(pair) for each in plan["rounds"] for pair in each["pairs"]]


def table(pairs, rate, devices=("",)):
    """`rate` takes the two hosts and the device."""
    rows = (f"{a},{b},{d},{d},{rate(a, b, d)}\n" for a, b in pairs for d in devices)
    return CSV_HEADER + "".join(rows)


def check(gputopo, text, *words, status=1):
    return gputopo.json("check", "-", *words, stdin=text, status=status)


def test_two_slow_nodes_in_a_fleet_of_single_node_runs(gputopo, tmp_path):
    for number in range(64):
        busbw = 345 if number in (17, 40) else 478 + number % 5
        (tmp_path / f"{number}.log").write_text(nccl_log([f"n{number}"] * 8, busbw, "all_reduce"))
    verdict = gputopo.json("check", tmp_path, status=1)
    assert set(failures(verdict)) == {"hosts-slow:n17", "hosts-slow:n40"}
    assert "345 GB/s" in finding(verdict, "hosts-slow:n17")["message"]
    assert gputopo("check", "--format", "hosts", tmp_path, status=1).stdout == "n17\nn40\n"
    waived = gputopo("check", "--format", "hosts", "--waive", "hosts-slow:n17", tmp_path, status=1)
    assert waived.stdout == "n40\n"


def test_logs_as_operands_and_as_measured_are_compared_too(gputopo, tmp_path):
    for number, busbw in enumerate((480, 481, 479, 300)):
        (tmp_path / f"{number}.log").write_text(nccl_log([f"n{number}"] * 8, busbw, "all_reduce"))
    for words in sorted(tmp_path.iterdir()), ["--measured", tmp_path]:
        assert blamed(gputopo.json("check", *words, status=1)) == ["n3"]


def test_unlike_runs_are_not_compared(gputopo, tmp_path):
    logs = [
        nccl_log(["a"] * 8, 480, "all_reduce"),
        nccl_log(["b"] * 4, 300, "all_reduce"),
        nccl_log(["c"] * 8, 200, "all_reduce").replace("H100 80GB HBM3", "A100-SXM4-80GB"),
        nccl_log(["d"] * 8, 100, "sendrecv"),
    ]
    for number, log in enumerate(logs):
        (tmp_path / f"{number}.log").write_text(log)
    verdict = gputopo.json("check", tmp_path)
    assert verdict["status"] == "unchecked"
    assert "nothing to compare" in finding(verdict, "hosts-alone")["message"]


@pytest.mark.parametrize("fast_share", [0.1, 0.5, 0.9])
def test_healthy_pairs_may_differ_by_13_percent(gputopo, fast_share):
    chance = random.Random(1)
    text = table(rounds(gputopo), lambda *_: 44.2 if chance.random() < fast_share else 38.5)
    assert check(gputopo, text, status=0)["status"] == "pass"


@pytest.mark.parametrize("count", [3, 4, 5, 6, 16])
def test_a_host_that_is_a_quarter_slower_in_a_tight_fleet(gputopo, count):
    chance = random.Random(count)
    pairs = rounds(gputopo, HOSTS[:count])
    text = table(pairs, lambda *ends: chance.uniform(39, 41) * (0.75 if "gpu002" in ends else 1))
    assert set(failures(check(gputopo, text))) == {"hosts-slow:gpu002"}


def test_a_wide_spread_is_no_fault_but_a_halved_host_in_it_is(gputopo):
    chance = random.Random(2)
    pairs = list(itertools.combinations(HOSTS, 2))
    assert check(gputopo, table(pairs, lambda *_: chance.gauss(40, 3.5)), status=0)
    text = table(pairs, lambda *ends: chance.gauss(40, 3.5) * (0.5 if "gpu007" in ends else 1))
    assert blamed(check(gputopo, text)) == ["gpu007"]


def test_one_nic_is_told_from_its_host(gputopo):
    def rate(a, b, device):
        return 12 if "gpu009" in (a, b) or ("gpu003" in (a, b) and device == "mlx5_1") else 24

    verdict = check(gputopo, table(rounds(gputopo), rate, ["mlx5_0", "mlx5_1", "mlx5_2"]))
    assert set(failures(verdict)) == {"hosts-slow:gpu009", "hosts-slow:gpu003:mlx5_1"}
    assert {part["kind"] for part in verdict["runs"]["blamed"]} == {"host", "device"}


def test_a_host_that_only_sends_slowly(gputopo):
    pairs = list(itertools.permutations(HOSTS[:6], 2))
    verdict = check(gputopo, table(pairs, lambda a, *_: 3 if a == "gpu004" else 12))
    assert set(failures(verdict)) == {"hosts-slow:gpu004"}


def test_one_round_cannot_tell_two_hosts_apart_and_a_retest_can(gputopo):
    def rate(*ends):
        return 20 if "gpu005" in ends else 40

    first = table(zip(HOSTS[::2], HOSTS[1::2], strict=True), rate)
    verdict = check(gputopo, first)
    assert blamed(verdict) == []
    (failure,) = failures(verdict).values()
    assert "cannot tell whether it is gpu004 or gpu005" in failure["message"]
    (retest,) = gputopo.json("pairs", "--after", "-", stdin=first)["rounds"]
    assert len(retest["pairs"]) == 2
    both = first + table(retest["pairs"], rate).removeprefix(CSV_HEADER)
    assert set(failures(check(gputopo, both))) == {"hosts-slow:gpu005"}
    assert gputopo("pairs", "--after", "-", stdin=both).stdout == ""


def test_a_slow_pair_of_fast_hosts_blames_nobody_and_only_warns_if_it_is_fast_again(gputopo):
    pairs = list(itertools.combinations(HOSTS[:8], 2))
    text = table(pairs, lambda a, b, _: 20 if (a, b) == pairs[9] else 40)
    verdict = check(gputopo, text)
    assert blamed(verdict) == []
    assert ["no part explains" in each["message"] for each in failures(verdict).values()] == [True]
    assert gputopo("pairs", "--after", "-", stdin=text).stdout.split() == ["1", *pairs[9]]
    again = text + table([pairs[9]], lambda *_: 40).removeprefix(CSV_HEADER)
    assert check(gputopo, again, status=0)["status"] == "warn"


def test_a_rail_that_is_slow_everywhere_blames_no_host(gputopo):
    rails = [f"mlx5_{rail}" for rail in range(8)]
    verdict = check(gputopo, table(rounds(gputopo), lambda *e: 12 if "mlx5_4" in e else 24, rails))
    assert blamed(verdict) == []
    assert "has device mlx5_4 at one end" in finding(verdict, "hosts-lead")["message"]


@pytest.mark.parametrize("slow_share", [0.3, 0.75])
def test_runs_that_are_slow_at_random_blame_no_host(gputopo, slow_share):
    """As on an oversubscribed fabric that is not given."""
    chance = random.Random(3)
    pairs = rounds(gputopo, [f"n{number}" for number in range(300)])
    text = table(pairs, lambda *_: 15 if chance.random() < slow_share else 40)
    assert blamed(check(gputopo, text, status=(0, 1))) == []


def test_a_slow_majority_is_not_passed(gputopo):
    pairs = list(itertools.combinations(HOSTS, 2))
    text = table(pairs, lambda a, b, _: 40 if max(a, b) < "gpu005" else 20)
    verdict = check(gputopo, text, status=0)
    assert blamed(verdict) == []
    assert finding(verdict, "hosts-uneven")["status"] == "warn"


def test_without_a_network_a_slow_leaf_drains_no_host(gputopo):
    hosts = [f"n{number}" for number in range(64)]
    on_leaf = [{a, b} & set(hosts[16:32]) for a, b in rounds(gputopo, hosts)]
    for is_slow in (lambda ends: len(ends) == 1), bool:  # its uplinks, or all of it
        rates = iter(20 if is_slow(ends) else 40 for ends in on_leaf)
        verdict = check(gputopo, table(rounds(gputopo, hosts), lambda *_, rates=rates: next(rates)))
        assert blamed(verdict) == []
        assert all("--network" in each["next_step"] for each in failures(verdict).values())
    far = list(zip(hosts[:32], hosts[32:], strict=True))
    far += [(a, hosts[32 + (at + 7) % 32]) for at, (a, _) in enumerate(far)]
    far += itertools.pairwise(hosts[32:])
    verdict = check(gputopo, table(far, lambda a, *_: 20 if a in hosts[4:14] else 40))
    assert set(failures(verdict)) == {"hosts-slow:near:n4"}


def test_a_host_in_every_run_of_its_test_is_not_passed(gputopo, tmp_path):
    star = table([(HOSTS[0], other) for other in HOSTS[1:]], lambda *_: 20)
    assert "gpu000" in finding(check(gputopo, star, status=0), "hosts-alone")["message"]
    assert len(gputopo.json("pairs", "--after", "-", stdin=star)["rounds"]) == 4
    for a, b in rounds(gputopo):
        ranks = [a] * (7 if a == "gpu005" else 8) + [b] * (7 if b == "gpu005" else 8)
        (tmp_path / f"{a},{b}.log").write_text(nccl_log(ranks, 400, "all_reduce"))
    alone = finding(gputopo.json("check", tmp_path), "hosts-alone")
    assert (alone["status"], "gpu005" in alone["message"]) == ("warn", True)


def test_blanks_fail_only_a_host_that_has_nothing_else(gputopo):
    pairs = rounds(gputopo)
    text = table(pairs, lambda a, b, _: "" if "gpu005" in (a, b) or (a, b) == pairs[0] else 40)
    verdict = check(gputopo, text)
    assert set(failures(verdict)) == {"hosts-unfinished:gpu005"}


def test_many_slow_hosts_still_fail(gputopo):
    slow = set(HOSTS[:3])
    text = table(rounds(gputopo, HOSTS[:6]), lambda a, b, _: 20 if {a, b} & slow else 40)
    assert set(blamed(check(gputopo, text))) <= slow


def test_a_host_with_and_without_its_dns_domain_is_one(gputopo):
    text = table(rounds(gputopo), lambda *ends: 20 if "gpu005" in ends else 40)
    assert blamed(check(gputopo, text.replace("gpu005", "gpu005.example.org", 2))) == ["gpu005"]


def test_two_leaves_cannot_be_told_apart(gputopo, tmp_path):
    path = fat_tree(groups=2, hosts=8, rails=2, uplinks=8).save(tmp_path / "fabric.txt")
    fabric = SimulatedFabric(gputopo.path, path)
    found = fabric.failures({Fault("uplinks", "leaf1-0")}, random.Random(1), retest=True)
    (only,) = found
    assert only.startswith("hosts-slow-run:")
    assert "leaf0-0" in only and "leaf1-0" in only


def test_a_slow_host_among_four_does_not_lower_the_usual_rate(gputopo, tmp_path):
    path = tmp_path / "topology.conf"
    path.write_text(
        "SwitchName=a Nodes=n1,n3\nSwitchName=b Nodes=n2,n4\nSwitchName=top Switches=a,b\n"
    )
    pairs = rounds(gputopo, ["n1", "n2", "n3", "n4"], "--network", path)
    text = table(pairs, lambda a, b, _: 20 if "n3" in (a, b) else 40)
    verdict = check(gputopo, text, "--network", path)
    assert blamed(verdict) == ["n3"]
    assert {run["usual"] for run in verdict["runs"]["slow"]} == {40}


def test_a_fuller_leaf_of_a_scheduler_s_tree_may_be_slower(gputopo, tmp_path):
    leaves = ["n[0-7]", "n[8-11]", "n[12-15]", "n[16-19]", "n[20-23]"]
    lines = [f"SwitchName=s{at} Nodes={hosts}\n" for at, hosts in enumerate(leaves)]
    path = tmp_path / "topology.conf"
    path.write_text("".join(lines) + "SwitchName=top Switches=s[0-4]\n")
    pairs = rounds(gputopo, [f"n{at}" for at in range(24)], "--network", path)
    text = table(pairs, lambda a, b, _: 20 if (int(a[1:]) < 8) != (int(b[1:]) < 8) else 40)
    assert check(gputopo, text, "--network", path, status=0)["status"] == "pass"


def test_only_the_largest_size_is_judged(gputopo):
    rows = [
        f"{a},{b},8,{1 + at % 7}\n{a},{b},4MiB,24\n" for at, (a, b) in enumerate(rounds(gputopo))
    ]
    text = "src_host,dst_host,size,Bandwidth GB/s\n" + "".join(rows)
    assert check(gputopo, text, status=0)["status"] == "pass"


def test_the_host_that_is_in_every_crash(gputopo, tmp_path):
    for at, (a, b) in enumerate(rounds(gputopo)):
        text = ("", perftest_log(None))[at % 2] if "gpu011" in (a, b) else perftest_log(390)
        (tmp_path / f"{a},{b}.txt").write_text(text)
    verdict = gputopo.json("check", tmp_path, status=1)
    assert blamed(verdict) == ["gpu011"]
    assert len(verdict["runs"]["unfinished"]) == 4


def test_a_host_that_recurs_in_crashes_but_mostly_finishes_is_named_and_not_blamed(
    gputopo, tmp_path
):
    crashes = [("gpu000", "gpu003"), ("gpu003", "gpu005")]
    for pair in itertools.combinations(HOSTS[:8], 2):
        (tmp_path / "_".join(pair)).write_text(nccl_log(pair, 40, finished=pair not in crashes))
    verdict = gputopo.json("check", tmp_path, status=1)
    assert blamed(verdict) == []
    assert "gpu003 is in 2 of them" in finding(verdict, "hosts-unfinished")["message"]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Six leaves of Slurm's, with four hosts each."""
    path = tmp_path_factory.mktemp("tree") / "topology.conf"
    leaves = [f"SwitchName=s{at} Nodes=n[{4 * at}-{4 * at + 3}]\n" for at in range(6)]
    path.write_text("".join(leaves) + "SwitchName=top Switches=s[0-5]\n")
    return path


def on_tree(gputopo, tree, rate, status=1):
    """`rate` takes the two leaves."""
    pairs = rounds(gputopo, [f"n{at}" for at in range(24)], "--network", tree)
    text = table(pairs, lambda a, b, _: rate(int(a[1:]) // 4, int(b[1:]) // 4))
    return check(gputopo, text, "--network", tree, status=status)


def test_a_leaf_is_told_from_its_uplinks(gputopo, tree):
    verdict = on_tree(gputopo, tree, lambda a, b: 20 if 2 in (a, b) else 40)
    assert set(failures(verdict)) == {"hosts-slow:leaf:s2"}
    verdict = on_tree(gputopo, tree, lambda a, b: 20 if a != b and 2 in (a, b) else 40)
    assert set(failures(verdict)) == {"hosts-slow:uplinks:leaf:s2"}
    assert blamed(verdict) == []


def test_oversubscription_is_no_fault(gputopo, tree):
    assert on_tree(gputopo, tree, lambda a, b: 40 if a == b else 13, status=0)["status"] == "pass"


def test_the_environment_s_network_places_the_hosts(gputopo, tree):
    pairs = rounds(gputopo, [f"n{at}" for at in range(24)], "--network", tree)
    text = table(pairs, lambda a, b, _: 40 if int(a[1:]) // 4 == int(b[1:]) // 4 else 13)
    verdict = gputopo.json("check", "-", stdin=text, env={"GPUTOPO_NETWORK": tree})
    assert verdict["status"] == "pass"


def test_runs_without_devices_blame_the_uplinks_of_a_domain(gputopo, tmp_path):
    path = fat_tree(groups=4, hosts=4).save(tmp_path / "fabric.txt")
    group = {host: at // 4 for at, host in enumerate(HOSTS)}
    pairs = rounds(gputopo, HOSTS, "--network", path)
    text = table(pairs, lambda a, b, _: 45 if (group[a] == 1) != (group[b] == 1) else 90)
    assert set(failures(check(gputopo, text, "--network", path))) == {
        "hosts-slow:uplinks:domain:leaf1-0"
    }


def test_uplinks_are_blamed_on_an_oversubscribed_fabric_that_the_runs_did_not_fill(
    gputopo, tmp_path
):
    path = fat_tree(groups=4, hosts=4, rails=1, uplinks=1, spines=1).save(tmp_path / "fabric.txt")
    group = {host: at // 4 for at, host in enumerate(HOSTS)}
    pairs = rounds(gputopo, HOSTS, "--network", path)
    text = table(pairs, lambda a, b, _: 12 if (group[a] == 1) != (group[b] == 1) else 24)
    assert set(failures(check(gputopo, text, "--network", path))) == {
        "hosts-slow:uplinks:leaf:leaf1-0"
    }


def test_a_full_leaf_is_not_blamed_beside_leaves_of_which_few_hosts_ran(gputopo, tmp_path):
    path = fat_tree(groups=5, hosts=8, rails=1, uplinks=2).save(tmp_path / "fabric.txt")
    fabric = SimulatedFabric(gputopo.path, path)
    fabric.rounds = fabric.pairs("--among", "gpu[000-009,016-017,024-025,032-033]")
    assert fabric.failures(set(), random.Random(1)) == set()


def test_cabling_faults_of_hosts_that_did_not_run_are_left_out(gputopo, tmp_path):
    fabric = fat_tree()
    fabric.cable("gpu017 mlx5_1").rate = fabric.cable("gpu001 mlx5_1").rate = "1xHDR"
    path = fabric.save(tmp_path / "fabric.txt")
    text = table(rounds(gputopo, HOSTS[:6]), lambda *_: 24)
    assert blamed(check(gputopo, text, "--network", path)) == ["gpu001"]


@pytest.mark.parametrize("uplinks", [8, 4])
def test_four_rounds_name_each_kind_of_fault(gputopo, tmp_path, uplinks):
    wiring = fat_tree(groups=5, hosts=8, rails=2, uplinks=uplinks)
    fabric = SimulatedFabric(gputopo.path, wiring.save(tmp_path / "fabric.txt"))
    chance = random.Random(uplinks)
    for kind in ["host", "device", "uplinks"] * 2:
        assert fabric.failures(set(), chance) == set()
        fault = fabric.random_fault(chance, kind)
        assert fabric.failures({fault}, chance) == {fault.finding}


def test_faults_that_overlap_on_selene(gputopo, clusters):
    fabric = SimulatedFabric(gputopo.path, clusters / "ibnetdiscover/selene-compute-hdr.txt")
    faults = {
        Fault("uplinks", fabric.leaf_of["luna-0003", "mlx5_2"]),
        Fault("device", "luna-0003:mlx5_2"),
        Fault("host", "luna-0001"),
        Fault("host", "luna-0020"),
        Fault("device", "luna-0200:mlx5_9"),
    }
    found = fabric.failures(faults, random.Random(5), retest=True)
    assert found == {fault.finding for fault in faults}


def test_ten_real_healthy_nodes(gputopo, clusters):
    verdict = gputopo.json("check", clusters / "nccl-pairs/h100-10nodes-1gpu")
    assert (verdict["status"], verdict["runs"]["healthy"]) == ("pass", 90)


def test_seventeen_real_nodes_with_slow_pairs(gputopo, clusters):
    folder = "nccl-pairs/h100-17nodes-1gpu/"
    expected = json.loads((clusters / "expected.json").read_text())[folder]["slow_pairs"]
    verdict = gputopo.json("check", clusters / folder, status=1)
    slow = {tuple(end["host"] for end in run["ends"]) for run in verdict["runs"]["slow"]}
    assert slow == set(map(tuple, expected))
    assert blamed(verdict) == []
    assert len(verdict["runs"]["unfinished"]) == 5
    text = gputopo("check", clusters / folder, status=1).stdout
    assert all(f"{a} with {b}" in text for a, b in expected)
    assert "each of the 8 slow pairs has device 0000:9d:00 at one end" in text
    assert "5 runs did not finish" in text
    assert "cnode2-008 is in 3 of them, cnode2-016 in 2" in text
