"""`explore` on a network, and for the groups of a layout."""

import pytest

IN_ORDER, ALTERNATING = "n[0-7]", "n0,n4,n1,n5,n2,n6,n3,n7"


def two_leaves(hosts_a_leaf):
    """What ibnetdiscover prints for hosts with one HDR port, on leaves with one HDR uplink."""
    lines = ['Switch 40 "S-0000000000000003" # "spine" enhanced port 0 lid 3 lmc 0']
    lines += [f'[{n}] "S-{n:016x}"[40] # "leaf{n}" lid {n} 4xHDR' for n in (1, 2)]
    for leaf in (1, 2):
        lines += ["", f'Switch 40 "S-{leaf:016x}" # "leaf{leaf}" enhanced port 0 lid {leaf} lmc 0']
        for port in range(1, hosts_a_leaf + 1):
            host = (leaf - 1) * hosts_a_leaf + port - 1
            guid = 0x100 + host
            lines.append(
                f'[{port}] "H-{guid:016x}"[1]({guid:x}) # "n{host} mlx5_0" lid {guid} 4xHDR'
            )
        lines.append(f'[40] "S-0000000000000003"[{leaf}] # "spine" lid 3 4xHDR')
    return "\n".join(lines) + "\n"


@pytest.fixture
def fabric(tmp_path):
    path = tmp_path / "fabric.txt"
    path.write_text(two_leaves(4))
    return path


def on_hosts(gputopo, *words, **options):
    return gputopo.json("explore", "-t", "dgx-a100", "--gpus", 0, *words, **options)


@pytest.mark.parametrize(
    ("hosts", "peak", "limit"), [(IN_ORDER, 25, "network port"), (ALTERNATING, 6.25, "uplinks")]
)
def test_the_order_of_hosts_sets_the_peak(gputopo, fabric, hosts, peak, limit):
    found = on_hosts(gputopo, "--network", fabric, "--hosts", hosts, "--layout", "dp=8")
    assert (found["nodes"], found["ring_peak"], found["bound"]) == (8, peak, peak)
    assert found["layout"][0]["peak"] == pytest.approx(peak)
    assert limit in found["bottleneck"]
    assert "non-blocking" not in str(found["notes"])


def test_the_environment_counts_only_with_the_other_flag(gputopo, fabric):
    env = {"GPUTOPO_NETWORK": str(fabric), "SLURM_JOB_NODELIST": ALTERNATING}
    assert on_hosts(gputopo, "--nodes", 8, env=env)["ring_peak"] == pytest.approx(31.5, abs=0.1)
    assert on_hosts(gputopo, "--hosts", IN_ORDER, env=env)["ring_peak"] == 25
    assert on_hosts(gputopo, "--network", fabric, env=env)["ring_peak"] == 6.25


def test_added_nodes_take_the_last_hosts_and_a_failure_is_judged_on_the_network(gputopo, fabric):
    words = ["--hosts", ALTERNATING, "--add", "dgx-a100:2", "--without", "gpu:7@7"]
    found = on_hosts(gputopo, "--network", fabric, *words)
    assert [kind["nodes"] for kind in found["kinds"]] == [6, 1, 1]
    assert found["without"]["ring_peak_before"] == found["ring_peak"] == 6.25


def test_a_rack_takes_a_host_for_each_tray(gputopo, fabric):
    fabric.write_text(two_leaves(18))
    found = gputopo.json("explore", "-t", "gb200-nvl72", "--network", fabric, "--hosts", "n[0-35]")
    assert (found["nodes"], found["ranks"], found["ring_peak"]) == (2, 144, pytest.approx(25))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("dgx-a100", "give --hosts"),
        ("dgx-a100 --hosts n0,n99", "no host n99"),
        ("dgx-a100 --hosts n0,N0.site", "listed twice"),
        ("dgx-a100 --hosts n[0-3] --nodes 1", "--nodes is 1, but the job has 4 hosts"),
        ("dgx-a100 --hosts n[0-1] --add dgx-h100:2", "none is left for dgx-a100"),
        ("gb200-nvl72 --hosts n[0-7]", "a node of gb200-nvl72 is 18 hosts"),
        ("dgx-a100 --hosts n[0-1] --layout tp=8,dp=4", "multiply to 32, and the cluster has 16"),
        ("dgx-a100 --hosts n0 --layout xp=8", "no kind of group"),
        ("dgx-a100 --hosts n0 --layout tp=2,tp=4", "tp is named twice"),
        ("dgx-a100 --hosts n0 --layout tp=0", "no name and size"),
    ],
)
def test_a_request_that_does_not_fit_is_refused(gputopo, fabric, words, complaint):
    assert complaint in gputopo.refusal("explore", "--network", fabric, "-t", *words.split())


@pytest.mark.parametrize(
    ("machine", "layout", "peaks"),
    [
        ("dgx1-v100", "tp=8,dp=4", [150, 6.25]),  # two GPUs share a NIC
        ("dgx-a100", "tp=8,pp=1,cp=4", [300, None, 25]),
        ("dgx-a100", "tp=2,dp=16", [300, 100]),
        ("dgx-h100", "ep=16,pp=2", [50 * 15 / 8, 50]),  # 8 of a rank's 15 peers are remote
    ],
)
def test_groups_on_one_node_share_its_nics(gputopo, machine, layout, peaks):
    found = gputopo.json("explore", "-t", machine, "--nodes", 4, "--layout", layout)["layout"]
    assert ",".join(f"{group['name']}={group['size']}" for group in found) == layout
    assert [group["peak"] for group in found] == pytest.approx(peaks)
    for group in found:
        assert group["peak"] is None or 0.6 < group["busbw"] / group["peak"] < 1


def test_one_group_of_all_ranks_gets_what_the_cluster_does(gputopo):
    words = ["-t", "dgx-h100", "--nodes", 4, "--without", "nic:mlx5_0@2", "--bytes", "1G"]
    found = gputopo.json("explore", *words, "--collective", "all-gather", "--layout", "cp=32")
    assert found["layout"][0]["peak"] == pytest.approx(found["ring_peak"])
    assert found["layout"][0]["busbw"] == pytest.approx(found["predictions"][0]["busbw"])
