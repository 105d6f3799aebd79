"""Ring sets, recomputed from the printed rings and the links that `show` prints."""

import csv
from collections import Counter

import pytest


def links_carried(shown, rings):
    """The rings' total, in links, when the most loaded link is full. It shares no product code."""
    order = [gpu["index"] for gpu in shown["gpus"]]

    def links(a, b):
        return shown["links"][order.index(a)][order.index(b)]

    job = sorted(rings[0]["gpus"])
    switched = shown["path"][order.index(job[0])][order.index(job[1])] == "switch"
    loads = Counter()
    for ring, detours in ((each["gpus"], each["detours"]) for each in rings):
        relays = {(hop["from"], hop["to"]): hop["via"] for hop in detours}
        assert sorted(ring) == job
        for a, b in zip(ring, ring[1:] + ring[:1], strict=True):
            if switched:
                loads[a, "switch", links(a, b)] += 1
            elif links(a, b):
                loads[a, b, links(a, b)] += 1
            else:
                (relay,) = relays[a, b]
                assert relay in job
                loads[a, relay, links(a, relay)] += 1
                loads[relay, b, links(relay, b)] += 1
    return min(capacity * len(rings) / load for (_, _, capacity), load in loads.items())


def check_rings(gputopo, source, gpus, best_links):
    shown = gputopo.json("show", "-t", source)
    found = gputopo.json("explore", "-t", source, *(["--gpus", gpus] if gpus != "all" else []))
    rings = found["rings"]
    link_rate = min(
        peak / links
        for link_row, peak_row in zip(shown["links"], shown["peak"], strict=True)
        for links, peak in zip(link_row, peak_row, strict=True)
        if links
    )
    carried = links_carried(shown, rings)
    assert len(rings) <= 32
    assert found["ring_peak"] == pytest.approx(carried * link_rate), (source, gpus)
    assert found["bound"] >= found["ring_peak"]
    assert carried >= best_links - 1e-3, (source, gpus)


@pytest.mark.parametrize(
    ("machine", "gpus", "links"),
    [
        ("dgx1-v100", "all", 6),
        ("dgx1-v100", "0-3", 4),
        ("dgx1-v100", "0-5", 3),
        ("dgx1-p100", "all", 4),
        ("dgx2", "all", 6),
        ("perlmutter", "all", 12),
        ("mi300x", "all", 7),
        ("gb200-nvl72", "all", 18),
    ],
)
def test_catalog_rings_fill_the_links(gputopo, machine, gpus, links):
    check_rings(gputopo, machine, gpus, links)


def test_rings_reach_the_best_known_on_real_machines(gputopo, corpus):
    with (corpus.parent / "reference" / "rings.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert rows
    for row in rows:
        gpus = row["gpus"].replace(" ", ",")
        check_rings(gputopo, corpus / row["file"], gpus, float(row["best_links"]))


@pytest.mark.parametrize("megabits", [1, 6, 1000])
def test_a_nic_far_slower_than_the_other_links_sets_the_peak(gputopo, fixtures, megabits):
    machine = (fixtures / "nccl-bridge.xml").read_text().replace("200000", str(megabits))
    found = gputopo.json("explore", "-t", "-", "--nodes", 2, stdin=machine)
    assert found["ring_peak"] == found["bound"] == pytest.approx(megabits / 8000, rel=1e-3)


def test_renumbered_machines_score_alike(gputopo, corpus):
    cases = corpus.parent / "cases"
    for name in ("renumbered-a.json", "renumbered-b.json"):
        found = gputopo.json("select", "-t", cases / name, "-n", 5)
        assert (found["groups"][0]["score"], found["optimal"]) == (75, True)


def test_a_rack_with_a_gpu_off_the_fabric_is_limited_by_its_other_links(gputopo):
    found = gputopo.json("explore", "-t", "gb200-nvl72", "--without", "link:5-switch")
    assert (found["hop_class"], found["optimal"]) == ("pcie", True)
    assert all(sorted(ring["gpus"]) == list(range(72)) for ring in found["rings"])
    shown = gputopo.json("show", "-t", "gb200-nvl72")
    assert found["ring_peak"] < shown["peak"][0][1] / 3
