"""Predictions: the published comparison, the laws that any model must keep, and the flags."""

import itertools
import json
import re
import statistics
from collections import defaultdict

import pytest
from project import ROOT

PAGE = ROOT / "docs" / "predictions.md"
GIB = 2**30
DIRECT_SHARE = 0.945


def compared_rows(heading):
    section = PAGE.read_text().split(f"### {heading}")[1].split("\n#")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| ")]
    assert len(rows) > 5
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def eight_gpus(attributes, links_of):
    devices = "".join(
        f'<pci busid="0000:1{gpu}:00.0" class="0x030200" link_speed="32.0 GT/s" link_width="16">'
        f'<gpu dev="{gpu}" rank="{gpu}" {attributes}>{links_of(gpu)}</gpu></pci>'
        for gpu in range(8)
    )
    return f'<system version="1"><cpu numaid="0" arch="x86_64">{devices}</cpu></system>'


def full_mesh(gpu):
    link = '<xgmi target="0000:1{}:00.0" count="1" tclass="0x030200"/>'
    return "".join(link.format(peer) for peer in range(8) if peer != gpu)


WRITTEN = {
    "h800": eight_gpus(
        'sm="90"', lambda _: '<nvlink target="0000:c0:00.0" count="8" tclass="0x068000"/>'
    ),
    "mi355x": eight_gpus('gcn="gfx950"', full_mesh),
}


def predictions(gputopo, words):
    source, *rest = words.split()
    text = WRITTEN.get(source, "")
    return gputopo.json("explore", "-t", "-" if text else source, *rest, stdin=text)["predictions"]


def predict(gputopo, words, size="8G", collective="all-reduce", algorithm="best"):
    found = predictions(gputopo, f"{words} --bytes {size} --collective {collective}")
    (one,) = (
        p for p in found if (p["best"] if algorithm == "best" else p["algorithm"] == algorithm)
    )
    return one


def modelled(gputopo, row):
    return predict(gputopo, row["`-t`"].strip("`"), row["Size"], algorithm=row["Algorithm"])


def checked_error(row, value):
    error = 100 * (value / float(row["Published"]) - 1)
    assert float(row["Model"]) == pytest.approx(value, abs=0.051)
    assert float(row["Error"].rstrip("%")) == pytest.approx(error, abs=0.51)
    return abs(error)


@pytest.mark.parametrize("row", compared_rows("Bus bandwidth"), ids=lambda row: row["Machine"])
def test_the_page_gives_the_models_bandwidth_and_it_is_near_the_published_one(gputopo, row):
    error = checked_error(row, modelled(gputopo, row)["busbw"])
    assert row["Use"] == "seen" or error <= 12


@pytest.mark.parametrize("row", compared_rows("Time"), ids=lambda row: row["Machine"])
def test_the_page_gives_the_models_time_and_the_published_one_is_in_its_range(gputopo, row):
    found = modelled(gputopo, row)
    checked_error(row, found["seconds"] * 1e6)
    assert found["seconds_low"] < float(row["Published"]) / 1e6 < found["seconds_high"]


def test_the_page_gives_the_errors_on_real_sweeps(gputopo, clusters):
    errors = [[], [], []]
    for name, record in json.loads((clusters / "expected.json").read_text()).items():
        if not name.startswith("nccl-sweeps/"):
            continue
        row = r"(\d+) +\d+ +[a-z]\w+ +(?:[a-z]+ +)?(?:(?:0|-1) +)?([\d.]+) +[\d.]+ +[\d.]+ "
        rows = re.findall(row, (clusters / name).read_text())
        times = {int(size): float(time) / 1e6 for size, time in rows if int(size)}
        source, *flags = record["machine"].split()
        flags += ["--nodes", record["nodes"], "--collective", record["collective"]]
        flags += ["--bytes", ",".join(map(str, times))]
        source = clusters / source if source.endswith(".xml") else source
        bands = defaultdict(list)
        for p in gputopo.json("explore", "-t", source, *flags)["predictions"]:
            if p["best"]:
                ratio = p["seconds"] / times[p["bytes"]]
                bands[(p["bytes"] > 2**22) + (p["bytes"] > 2**27)].append(max(ratio, 1 / ratio))
        for band, factors in bands.items():
            errors[band].append(statistics.median(factors))
    found = [statistics.median(band) for band in errors]
    assert found[0] <= 1.35 and found[1] <= 1.2 and found[2] <= 1.07
    assert "| As shipped | {:.2f} | {:.2f} | {:.2f} |".format(*found) in PAGE.read_text()


@pytest.mark.parametrize(
    "words",
    [
        "dgx-h100",
        "dgx1-v100 --gpus 0-4",
        "mi250",
        "pcie-8gpu",
        "summit --nodes 3",
        "frontier --nodes 2",
        "perlmutter --gpus 0 --nodes 5",
        "dgx-h100 --nodes 2 --add perlmutter:3",
        "dgx-h100 --nodes 131072",
    ],
)
def test_time_grows_with_size_and_busbw_is_that_of_nccl_tests(gputopo, words):
    result = gputopo.json("explore", "-t", *words.split(), "--bytes", "1:1024G")
    share = 1 - 1 / result["ranks"]
    times = defaultdict(list)
    for p in result["predictions"]:
        times[p["collective"], p["algorithm"]].append(p["seconds"])
        factors = {"all-reduce": 2 * share, "broadcast": 1, "reduce": 1, "sendrecv": 1}
        factor = factors.get(p["collective"], share)
        assert p["busbw"] == pytest.approx(p["bytes"] / 1e9 / p["seconds"] * factor)
        assert 0 < p["seconds_low"] < p["seconds"] < p["seconds_high"]
        for slow, quick in (("busbw_low", "seconds_high"), ("busbw_high", "seconds_low")):
            assert p[slow] * p[quick] == pytest.approx(p["busbw"] * p["seconds"])
        if p["algorithm"] == "ring":
            assert p["busbw_high"] < result["ring_peak"]
        if p["collective"] == "all-gather" and result["cut_bound"]:
            assert p["busbw"] < result["cut_bound"]
    assert len({collective for collective, _ in times}) == 7
    for series in times.values():
        assert all(0 < a < b for a, b in itertools.pairwise(series))


@pytest.mark.parametrize(
    ("words", "reduces"),
    [
        ("dgx-h100", True),
        ("dgx-h100 --nodes 2 --add dgx-b200:1", True),
        ("dgx-h100 --gpus 0,1", False),
        ("dgx-h100 --add dgx-a100:1", False),
        ("dgx-a100", False),
        ("alps-gh200", False),
        ("mi300x", False),
    ],
)
def test_nvls_needs_a_switch_that_reduces_in_every_node(gputopo, words, reduces):
    assert any(p["algorithm"] == "nvls" for p in predictions(gputopo, words)) == reduces


@pytest.mark.parametrize(
    ("words", "busbw"),
    [
        ("perlmutter", 3 * 100 * 0.76),  # a link to each of three peers
        ("dgx-h100", 450 * 0.79),  # seven flows share the way to the switch
        ("dgx-h100 --nodes 2", 50 * 0.96 * 15 / 8),  # 8 of 15 flows share a NIC
        ("pcie-8gpu --gpus 0,4", 22.4 * 0.5),  # the link between the sockets
    ],
)
def test_all_to_all_is_limited_by_the_most_loaded_link(gputopo, words, busbw):
    found = predict(gputopo, words, "1024G", "all-to-all")
    assert found["busbw"] == pytest.approx(DIRECT_SHARE * busbw, rel=1e-3)


@pytest.mark.parametrize(
    ("words", "busbw"),
    [
        ("perlmutter", 100 * 0.76),  # one of a GPU's three links
        ("dgx-h100", 450 * 0.79),
        ("dgx-h100 --nodes 2", 50 * 0.96),  # one NIC of eight
        ("dgx-h100 --gpus 0 --nodes 2", 50 * 0.96),
    ],
)
def test_sendrecv_is_limited_by_the_slowest_hop_to_the_next_rank(gputopo, words, busbw):
    found = predict(gputopo, words, "1024G", "sendrecv")
    assert found["busbw"] == pytest.approx(DIRECT_SHARE * busbw, rel=1e-3)


def test_reduce_and_broadcast_run_at_the_rate_of_the_rings(gputopo):
    for collective in ("reduce", "broadcast"):
        found = predict(gputopo, "dgx-a100", "1024G", collective)
        assert found["busbw"] == pytest.approx(300 * 0.76, rel=1e-3)


def test_each_remote_peer_adds_to_a_small_all_to_all(gputopo):
    few, many = (predict(gputopo, f"perlmutter --nodes {n}", 8, "all-to-all") for n in (8, 108))
    assert (many["seconds"] - few["seconds"]) / 400 == pytest.approx(10e-6, rel=0.1)


@pytest.mark.parametrize(
    ("words", "size", "collective", "least"),
    [
        ("dgx-h100", "1024G", "all-reduce", 0.7),
        ("dgx-h100 --nodes 4", "1024G", "all-to-all", 0.7),
        ("dgx-h100 --nodes 5", "1024G", "all-reduce", 0.5),
        ("mi250", "1024G", "all-reduce", 0.5),
        ("dgx-h100", "1024G", "sendrecv", 0.35),
        ("dgx-h100 --nodes 5", "1024G", "all-to-all", 0.3),
        ("pcie-8gpu", "1024G", "all-reduce", 0.2),
        ("dgx-h100", "8", "all-reduce", 1 / 3.5),
    ],
)
def test_the_range_widens_with_what_the_model_cannot_know(gputopo, words, size, collective, least):
    found = predict(gputopo, words, size, collective)
    assert found["busbw_low"] / found["busbw"] == pytest.approx(least, rel=1e-3)


def test_a_set_through_the_cpus_is_rated_by_what_its_links_attain(gputopo):
    one_socket, two = (predict(gputopo, f"pcie-8gpu --gpus {g}", "1024G") for g in ("0,2", "0,4"))
    assert two["busbw"] == pytest.approx(22.4 * 0.5, rel=1e-3)
    assert one_socket["busbw"] > two["busbw"]


def test_the_slowest_kind_of_node_sets_the_rate(gputopo):
    mixed = predict(gputopo, "dgx-h100 --nodes 3 --add dgx-a100:1", algorithm="ring")
    slow = predict(gputopo, "dgx-a100 --nodes 4", algorithm="ring")
    assert mixed["busbw"] == pytest.approx(slow["busbw"], rel=0.01)


def test_a_million_ranks_do_not_reduce_by_ring(gputopo):
    assert predict(gputopo, "dgx-a100 --nodes 131072")["algorithm"] == "tree"


def test_one_rank_has_no_predictions(gputopo):
    assert predictions(gputopo, "dgx-h100 --gpus 3") == []
    assert "busbw" not in gputopo("explore", "-t", "dgx-h100", "--gpus", "3").stdout


def test_the_best_algorithm_changes_exactly_at_each_crossover(gputopo):
    changes = gputopo.json("explore", "-t", "dgx-a100", "--nodes", 16)["crossovers"]
    assert (changes[-1]["from"], changes[-1]["to"]) == ("tree", "ring")
    for change in changes:
        for size, side in ((change["bytes"] - 1, "from"), (change["bytes"], "to")):
            best = predict(gputopo, "dgx-a100 --nodes 16", size, change["collective"])
            assert best["algorithm"] == change[side]


def test_the_text_is_labelled_a_model_and_says_where_the_best_changes(gputopo):
    text = gputopo("explore", "-t", "dgx-h100").stdout
    assert "Predicted by a model, not measured" in text
    assert re.search(r"^8 GiB +nvls +31.\d ms +48\d.\d +33\d.\d to 55\d.\d ", text, re.MULTILINE)
    assert re.search(r"then nvls from [\d.]+ [KM]iB", text)
    assert "was not compared" not in text
    assert "was not compared" in gputopo("explore", "-t", "pcie-8gpu").stdout


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ("", [8**power for power in range(1, 12)]),
        ("--bytes 8GiB,1m,1MB,1.5K,1e3,1M", [1000, 1536, 10**6, 2**20, 8 * GIB]),
        ("--bytes 1K:5K --bytes 7", [7, 1024, 2048, 4096, 5120]),
        ("--bytes 1G:16G:4", [GIB, 4 * GIB, 16 * GIB]),
    ],
)
def test_sizes_come_as_lists_and_sweeps(gputopo, flags, sizes):
    found = predictions(gputopo, f"perlmutter --collective AllToAll,all_to_all {flags}")
    assert [p["bytes"] for p in found] == sizes


@pytest.mark.parametrize(
    "size",
    ["", "0", "-1M", "M", "1X", "1e99", "nan", "1M,", "2G:1G", "1:8:1", "1:2:3:4", "1:1G:1.001"],
)
def test_a_bad_size_is_refused(gputopo, size):
    assert "--bytes" in gputopo.refusal("explore", "-t", "perlmutter", "--bytes", size)


def test_an_unknown_collective_is_refused_with_the_choices(gputopo):
    assert "all-gather" in gputopo.refusal("explore", "-t", "mi250", "--collective", "gather")
