"""`explore` across nodes: its flags, one rank's view, and failures."""

import json

import pytest


def explore(gputopo, flags, **options):
    return gputopo.json("explore", "-t", *flags.split(), **options)


def transports(gputopo, flags, **options):
    found = explore(gputopo, flags, **options)["rank"]["transports"]
    return {each["rank"]: each["transport"] for each in found}


def test_rings_name_the_nics_of_the_first_node(gputopo):
    found = explore(gputopo, "perlmutter --nodes 3 --add dgx-h100:2")
    assert (found["nodes"], found["ranks"], found["ring_peak"]) == (5, 28, pytest.approx(100))
    for ring in found["rings"]:
        assert sorted(ring["gpus"]) == [0, 1, 2, 3]
        assert ring["nic_in"] == f"cxi{3 - ring['gpus'][0]}"
        assert ring["nic_out"] == f"cxi{3 - ring['gpus'][-1]}"
    starts = [(kind["name"], kind["first_node"], kind["first_rank"]) for kind in found["kinds"]]
    assert starts == [("perlmutter", 0, 0), ("dgx-h100", 3, 12)]


@pytest.mark.parametrize("nodes", [1, 2])
def test_only_several_nodes_are_said_to_have_a_non_blocking_network(gputopo, nodes):
    for form in ([], ["--json"]):
        text = gputopo("explore", "-t", "dgx-a100", "--nodes", nodes, *form).stdout
        assert ("non-blocking" in text) == (nodes > 1)


def test_the_largest_cluster_prints_as_many_lines_as_a_small_one(gputopo):
    def lines(nodes):
        words = ["explore", "-t", "dgx-h100", "--nodes", nodes, "--rank", nodes * 8 - 1]
        return gputopo(*words).stdout.count("\n")

    assert lines(131072) == lines(4)


def test_a_rank_has_its_site_and_its_neighbours_agree(gputopo):
    flags = "perlmutter --gpus 0,2 --nodes 2 --add juwels-booster:1 --rank"
    ranks = [explore(gputopo, f"{flags} {rank}")["rank"] for rank in range(8)]
    site = {name: ranks[3][name] for name in ("node", "local_rank", "device", "bus_id")}
    assert site == {"node": 1, "local_rank": 1, "device": 2, "bus_id": "0000:82:00.0"}
    for rank in ranks:
        for number, ring in enumerate(rank["rings"]):
            following = ranks[ring["next"]]
            assert following["rings"][number]["previous"] == rank["rank"]
            assert (ring["nic_out"] is not None) == (following["node"] != rank["node"])
        for number, tree in enumerate(rank["trees"]):
            for child in tree["children"]:
                assert ranks[child]["trees"][number]["parent"] == rank["rank"]
        for pair in rank["transports"]:
            same_node = ranks[pair["rank"]]["node"] == rank["node"]
            assert pair["transport"] == ("peer" if same_node else "network")


@pytest.mark.parametrize("nodes", [2, 3])
def test_rings_and_trees_keep_to_their_rails(gputopo, nodes):
    flags = f"dgx-h100 --gpus 0-3 --nodes {nodes} --rank"
    ranks = [explore(gputopo, f"{flags} {rank}")["rank"] for rank in range(4 * nodes)]
    hops = 0
    for rank in ranks:
        for number, ring in enumerate(rank["rings"]):
            assert ring["nic_out"] == ranks[ring["next"]]["rings"][number]["nic_in"]
            hops += ring["nic_out"] is not None
        for parent in (ranks[tree["parent"]] for tree in rank["trees"] if tree["parent"]):
            assert parent["node"] == rank["node"] or parent["gpu"] == rank["gpu"]
    assert hops == 4 * nodes


def test_a_rank_in_a_rack_has_its_host_and_the_device_number_there(gputopo):
    rank = explore(gputopo, "gb200-nvl72 --rank 5")["rank"]
    assert (rank["node"], rank["gpu"], rank["host"], rank["device"]) == (0, 5, "tray1", 1)
    assert {pair["transport"] for pair in rank["transports"]} == {"peer"}


def test_a_lone_rank_has_no_neighbours(gputopo):
    rank = explore(gputopo, "dgx-a100 --gpus 6 --rank 0")["rank"]
    assert (rank["device"], rank["rings"], rank["trees"], rank["transports"]) == (6, [], [], [])


def test_pairs_across_a_cpu_use_shared_memory_unless_the_job_relays_them(gputopo):
    over_pcie = {1: "peer"} | dict.fromkeys(range(2, 8), "shared-memory")
    assert transports(gputopo, "pcie-8gpu --rank 0") == over_pcie
    assert transports(gputopo, "dgx1-v100 --gpus 0,5 --rank 0") == {1: "shared-memory"}
    assert transports(gputopo, "dgx1-v100 --gpus 0,1,5 --rank 0") == {1: "peer", 2: "peer"}


def test_a_transport_that_rests_on_an_unknown_cpu_is_unknown(gputopo):
    gpus = [{"index": index, "parent": "numa0"} for index in range(2)]
    machine = {
        "format": "gputopo-topology",
        "version": 1,
        "defaults": {"model": "A100-PCIe-80GB"},
        "hosts": [{"numa": [{"numa": 0}], "gpus": gpus}],
    }
    assert transports(gputopo, "- --rank 0", stdin=json.dumps(machine)) == {1: None}


@pytest.mark.parametrize(
    ("flags", "before", "after", "ranks"),
    [
        ("dgx1-v100 --without link:0-3", 150, 100, 8),
        ("dgx1-v100 --without link:3-0:1", 150, 125, 8),
        ("dgx-h100 --without link:0-switch:2", 450, 400, 8),
        ("dgx-h100 --without link:0-switch:1 --without link:0-switch:2", 450, 375, 8),
        ("dgx-h100 --nodes 4 --without nic:mlx5_0@2", 400, 350, 32),
        ("perlmutter --nodes 4 --without nic:cxi0", 100, 75, 16),
        ("dgx-h100 --nodes 4 --without gpu:3", 400, 350, 28),
        ("dgx-h100 --nodes 4 --without gpu:3@3", 400, 350, 31),
        ("dgx-h100 --add dgx-h100:1 --without gpu:3", 400, 350, 15),
        ("dgx-h100 --gpus 0-3 --without gpu:7", 450, 450, 4),
        ("gb200-nvl72 --nodes 2 --gpus 0-7 --without nic:tray1/mlx5_0", 400, 350, 16),
        ("gb200-nvl72 --nodes 2 --gpus 0-7 --without nic:mlx5_0", 400, 300, 16),
    ],
)
def test_a_failure_shows_the_peak_before_and_after(gputopo, flags, before, after, ranks):
    found = explore(gputopo, flags)
    assert found["without"]["ring_peak_before"] == pytest.approx(before)
    assert (found["ring_peak"], found["ranks"]) == (pytest.approx(after), ranks)
    line = gputopo("explore", "-t", *flags.split()).stdout.splitlines()[0]
    assert (f"stays at {after} " if before == after else f"from {before} to {after} ") in line


def test_standard_input_and_a_path_with_colons_can_be_added(gputopo, tmp_path):
    saved = tmp_path / "node:12:00.json"
    gputopo("export", "-t", "perlmutter", "--format", "json", "-o", saved)
    words = ["-t", "-", "--add", "-:2", "--add", f"{saved}:3", "--without", "gpu:0"]
    assert gputopo.json("explore", *words, stdin=saved.read_text())["ranks"] == 23


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--nodes 131073", "limit of 1,048,576 ranks"),
        ("--nodes 536870912", "limit of 1,048,576 ranks"),
        ("--nodes 99999999999999999999", "limit of 1,048,576 ranks"),
        ("--nodes 131072 --add perlmutter:1", "limit of 1,048,576 ranks"),
        ("--add dgx-a100:2147483647", "limit of 1,048,576 ranks"),
        ("--nodes 0", "--nodes is '0'"),
        ("--add dgx-a100", "as in dgx-a100:2"),
        ("--add dgx-a100:0", "as in dgx-a100:2"),
        ("--nodes 2 --rank 16", "no rank 16; it has 16 ranks"),
        ("--gpus 1,1", "GPU 1 is listed twice"),
        ("--without 3", "write gpu:3"),
        ("--without link:0", "write gpu:3"),
        ("--without gpu:8", "no GPU 8"),
        ("--without gpu:0@1", "no node 1"),
        ("--without nic:eth9", "it has mlx5_0"),
        ("--without link:0-3", "that GPU has link:0-switch"),
        ("--without link:0-switch:19", "from 1 to 18"),
        ("--gpus 3 --without gpu:3", "no GPU on dgx-h100"),
    ],
)
def test_a_bad_request_is_refused_with_its_mend(gputopo, flags, message):
    assert message in gputopo.refusal("explore", "-t", "dgx-h100", *flags.split())


def test_a_nic_speed_that_no_gpu_gets_is_warned_of(gputopo):
    done = gputopo("explore", "-t", "dgx-h100", "--nodes", 2, "--nic-speed", 100)
    assert "--nic-speed is used only for others" in done.stderr


def test_predictions_across_vendors_say_that_no_library_spans_them(gputopo):
    assert "two vendors" in gputopo("explore", "-t", "dgx-h100", "--add", "mi300x:1").stdout
    assert "two vendors" not in gputopo("explore", "-t", "dgx-h100", "--add", "dgx-a100:1").stdout
