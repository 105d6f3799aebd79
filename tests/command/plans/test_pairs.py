"""`pairs`: few rounds of disjoint pairs, held against plain counting."""

import itertools
import random
from collections import Counter

import pytest
from fabrics import fat_tree
from pair_runs import CSV_HEADER


def rounds_of(gputopo, *words, **options):
    """Checks what holds for all plans: disjoint pairs, and no pair twice."""
    rounds = [each["pairs"] for each in gputopo.json("pairs", *words, **options)["rounds"]]
    for pairs in rounds:
        hosts = [host for pair in pairs for host in pair]
        assert hosts
        assert len(set(hosts)) == len(hosts)
    every = [frozenset(pair) for pairs in rounds for pair in pairs]
    assert len(set(every)) == len(every)
    return rounds


def partners(rounds):
    return Counter(host for pairs in rounds for pair in pairs for host in pair)


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6, 9, 10, 16, 17, 19, 31, 64])
def test_each_host_gets_different_partners(gputopo, count):
    rounds = rounds_of(gputopo, "--among", f"n[1-{count}]")
    assert len(rounds) == min(4, count - 1 + count % 2)
    assert [len(pairs) for pairs in rounds] == [count // 2] * len(rounds)
    assert len(partners(rounds)) == count
    assert min(partners(rounds).values()) >= len(rounds) - count % 2


@pytest.mark.parametrize("count", [2, 7, 12])
def test_all_pairs(gputopo, count):
    rounds = rounds_of(gputopo, "--among", f"n[1-{count}]", "--all")
    assert len(rounds) == count - 1 + count % 2
    assert sum(map(len, rounds)) == count * (count - 1) // 2


@pytest.mark.parametrize("seed", range(12))
def test_rounds_stay_inside_leaves_and_then_leave_them(gputopo, seed):
    chance = random.Random(seed)
    sizes = [chance.randint(3, 9) for _ in range(chance.randint(6, 10))]
    lines = [f"SwitchName=s{at} Nodes=l{at}n[1-{size}]" for at, size in enumerate(sizes)]
    lines += ["SwitchName=p0 Switches=s[0-2]", f"SwitchName=p1 Switches=s[3-{len(sizes) - 1}]"]
    text = "\n".join([*lines, "SwitchName=top Switches=p[0-1]\n"])
    rounds = rounds_of(gputopo, "--network", "-", stdin=text)
    leaves = [[[int(host[1]) for host in pair] for pair in pairs] for pairs in rounds]
    inside = [sum(a == b for a, b in pairs) for pairs in leaves]
    assert inside[:2] == [len(pairs) for pairs in rounds[:2]] == [sum(s // 2 for s in sizes)] * 2
    assert [len(pairs) for pairs in rounds[2:]] == [sum(sizes) // 2] * 2
    assert max(inside[2:]) <= 1
    smaller_pod = min(sum(sizes[:3]), sum(sizes[3:]))
    assert sum((a < 3) != (b < 3) for a, b in leaves[3]) >= smaller_pod - 1
    assert min(partners(rounds).values()) >= 2


def test_the_hosts_of_a_leaf_all_send_or_all_receive(gputopo, tmp_path):
    path = fat_tree(groups=4).save(tmp_path / "fabric.txt")
    for pairs in rounds_of(gputopo, "--network", path)[2:]:
        senders, receivers = ({int(pair[side][3:]) // 6 for pair in pairs} for side in (0, 1))
        assert (len(senders), len(senders | receivers)) == (2, 4)


def test_devices_follow_the_wiring_and_service_hosts_stay_out(gputopo, tmp_path):
    fabric = fat_tree(groups=2, hosts=4, rails=2)
    fabric.add_service(["login1", "ufm1"])
    fabric.move("gpu000 mlx5_0", "leaf0-0", "leaf0-1")
    fabric.move("gpu000 mlx5_1", "leaf0-1", "leaf0-0")
    text = gputopo("pairs", "--network", fabric.save(tmp_path / "fabric.txt")).stdout
    lines = [line.split() for line in text.splitlines()]
    assert {host for line in lines for host in line[1:3]} == {f"gpu00{at}" for at in range(8)}
    for _, *hosts, ours, theirs in lines:
        for host, devices in zip(hosts, (ours, theirs), strict=True):
            assert devices == ("mlx5_1,mlx5_0" if host == "gpu000" else "mlx5_0,mlx5_1")


def test_hosts_that_no_switch_joins_are_not_paired(gputopo):
    text = "SwitchName=a Nodes=a[1-4]\nSwitchName=b Nodes=b[1-4]\n"
    rounds = rounds_of(gputopo, "--network", "-", stdin=text)
    assert [[a[0] == b[0] for a, b in pairs] for pairs in rounds] == [[True] * 4] * 3


def test_a_job_s_hosts_are_the_default(gputopo):
    job = {"SLURM_JOB_NODELIST": "n[1-5]", "PATH": "/nonexistent"}
    assert set(partners(rounds_of(gputopo, "--exclude", "n2", env=job))) == {"n1", "n3", "n4", "n5"}


def test_after_tests_the_device_in_doubt_and_hosts_that_have_not_run(gputopo):
    rows = [
        f"n{a},n{a + 1},{rail},{rail},{12 if (a, rail) == (1, 'ib1') else 24}\n"
        for a, rail in itertools.product((1, 3, 5), ("ib0", "ib1"))
    ]
    words = "pairs", "--after", "-", "--among", "n[1-7]"
    text = gputopo(*words, stdin=CSV_HEADER + "".join(rows)).stdout
    assert text == "1 n1 n3 ib1 ib1\n1 n4 n2 ib1 ib1\n1 n7 n5\n"


def test_refusals(gputopo, fixtures):
    assert "--among" in gputopo.refusal("pairs")
    assert "only n1" in gputopo.refusal("pairs", "--among", "n1", status=3)
    assert "limit" in gputopo.refusal("pairs", "--among", "n[1-5000]", "--all")
    assert "no run" in gputopo.refusal("pairs", "--after", fixtures / "results/p2p.txt")
    assert "contradicts" in gputopo.refusal("pairs", "--all", "--after", "x")
