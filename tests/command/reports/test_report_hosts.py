"""`report` on runs on and between hosts."""

import csv
import io
import random
import re
import struct
from xml.etree import ElementTree

import pair_runs
import pytest
from fabrics import fat_tree

HEADER = "src_host,dst_host,src_device,dst_device,test,outcome,Bandwidth GB/s"
SVG = "{http://www.w3.org/2000/svg}"


def name(host):
    return f"gpu{host:03}"


def all_pairs(hosts):
    return [(a, b) for a in range(hosts) for b in range(a + 1, hosts)]


def sparse_pairs(hosts):
    """Each host has four partners, near and far."""
    return [(a, (a + step) % hosts) for step in (1, hosts // 3) for a in range(hosts)]


def pair_rows(pairs, slow=(), device="", test="write", usual=48, named=name):
    """Runs that touch a host of `slow` get half."""
    noise = random.Random(1)
    rates = (
        usual * noise.uniform(0.98, 1.02) / (2 if set(slow) & {*ends} else 1) for ends in pairs
    )
    return [
        f"{named(a)},{named(b)},{device},{device},{test},,{rate:.2f}"
        for (a, b), rate in zip(pairs, rates, strict=True)
    ]


def table(folder, rows):
    path = folder / "runs.csv"
    path.write_text("\n".join([HEADER, *rows]) + "\n")
    return path


def nccl_log(hosts, busbw):
    ranks = [(host, gpu) for host in hosts for gpu in range(8)]
    factor = 2 * (len(ranks) - 1) / len(ranks)
    lines = ["# Collective test starting: all_reduce_perf", "# Using devices"]
    lines += [
        f"#  Rank {rank} Group 0 Pid 1 on {host} device {gpu} [0000:{gpu + 1}b:00] NVIDIA H100"
        for rank, (host, gpu) in enumerate(ranks)
    ]
    lines.append("# size count type redop root" + " time algbw busbw #wrong" * 2)
    for size in (1 << 30, 1 << 31, 1 << 32):
        figures = f" {size * factor / busbw / 1e3:.1f} {busbw / factor:.2f} {busbw:.2f} 0"
        lines.append(f"{size} {size // 4} float sum -1{figures * 2}")
    return "\n".join([*lines, f"# Avg bus bandwidth : {busbw}", ""])


@pytest.fixture
def fleet(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    for host in range(64):
        busbw = 345 if host in (17, 58) else 480 + host % 5
        (folder / f"{name(host)}.log").write_text(nccl_log([name(host)], busbw))
    return folder


@pytest.fixture
def draw(gputopo, tmp_path):
    def drawn(ending, *words, **options):
        path = tmp_path / f"drawn.{ending}"
        gputopo("report", *words, "-o", path, **options)
        return path.read_bytes()

    return drawn


def texts_of(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def cells_of(page):
    """Each cell's tooltip, and whether it is drawn in a warm colour."""
    found = re.findall(r'fill="#(..)..(..)" class="cell"[^>]* data-tip="([^"]*)"', page.decode())
    return [(tip, int(red, 16) > int(blue, 16) + 60) for red, blue, tip in found]


def height_of(png):
    return struct.unpack(">I", png[20:24])[0]


def test_only_the_slow_hosts_pairs_look_alarming(draw, tmp_path):
    page = draw("html", table(tmp_path, pair_rows(all_pairs(10), slow=[3])))
    cells = cells_of(page)
    assert len(cells) == 45
    assert all(warm == ("gpu003" in tip) for tip, warm in cells)
    assert page.count(b'<table class="findings">') == 1
    assert page.index(b"gpu003") < page.index(b"<svg")


def test_terminal_marks_the_blamed_row_and_gives_the_spread(gputopo, tmp_path):
    rows = pair_rows(all_pairs(10), slow=[9], named=lambda host: f"n{host + 1}")
    text = gputopo("report", table(tmp_path, rows)).stdout
    assert re.findall(r"^ +(n\d+) +\d+ ", text, re.M) == [f"n{host}" for host in range(1, 11)]
    assert re.findall(r"^ +(n\d+) .*< (.*)", text, re.M) == [("n10", "n10")]
    assert re.search(r"^write +GB/s +45 +9 +2\d\.\d +4\d\.\d +4\d\.\d$", text, re.M)


def test_worst_rail_and_an_unfinished_run_both_show_in_one_cell(gputopo, draw, tmp_path):
    pairs = all_pairs(8)
    rows = pair_rows(pairs, device="mlx5_0") + pair_rows(pairs, slow=[2], device="mlx5_1")
    rows += [*pair_rows(pairs, device="mlx5_2"), "gpu002,gpu005,mlx5_3,mlx5_3,write,hung,"]
    file = table(tmp_path, rows)
    warm = [tip for tip, warm in cells_of(draw("html", file)) if warm]
    assert len(warm) == 7
    assert [tip for tip in warm if "hung" in tip and "slow" in tip and "gpu005" in tip]
    assert "mlx5_1 of gpu002" in texts_of(draw("svg", file))
    assert re.search(r"gpu002 .* # 2\d\.\d", gputopo("report", file).stdout)


def test_thousand_hosts_stay_small_and_hide_no_slow_run(gputopo, draw, tmp_path):
    file = table(tmp_path, pair_rows(sparse_pairs(1000), slow=[617]))
    assert height_of(draw("png", file)) < 2000
    svg = draw("svg", file)
    assert len(svg) < 100_000
    assert "gpu617" in texts_of(svg)
    assert sum("gpu617" in text and "% of usual" in text for text in texts_of(svg)) == 4
    warm = [tip for tip, warm in cells_of(draw("html", file)) if warm]
    assert len(warm) >= 3
    assert all("gpu617" in tip for tip in warm)
    lines = gputopo("report", file).stdout.splitlines()
    assert len(lines) < 90
    assert max(map(len, lines)) <= 100


def test_network_orders_hosts_and_blames_uplinks(gputopo, draw, tmp_path):
    order = [0, 13, 14, 15, 1, 2, 3, 12, 4, 5, 6, 7, 8, 9, 10, 11]
    cabling = fat_tree(groups=4, hosts=4, rails=1).text()
    fabric = tmp_path / "fabric.txt"
    fabric.write_text(re.sub(r"gpu(\d+)", lambda found: name(order[int(found[1])]), cabling))
    crossing = [(a, b) for a, b in all_pairs(16) if a // 4 != b // 4]
    inside = [pair for pair in all_pairs(16) if pair not in crossing]
    placed = {"named": lambda position: name(order[position])}
    file = table(
        tmp_path, pair_rows(inside, **placed) + pair_rows(crossing, slow=range(8, 12), **placed)
    )
    text = gputopo("report", file, env={"GPUTOPO_NETWORK": fabric}).stdout
    assert re.findall(r" (gpu\d+) +\d+ ", text) == [name(host) for host in order]
    [part] = gputopo.json("report", file, "--network", fabric)["blamed"]
    assert (part["kind"], part["hosts"]) == ("uplinks", [name(host) for host in range(4, 8)])
    assert re.findall(r" (gpu\d+) .*< (.*)", text) == [(h, part["name"]) for h in part["hosts"]]
    texts = texts_of(draw("svg", file, "--network", fabric))
    assert part["name"] in texts
    assert sum(text.startswith("leaf") for text in texts) == 4


def test_fleet_is_one_compact_picture_of_every_host(draw, fleet):
    texts = texts_of(draw("svg", fleet))
    assert {name(host) for host in range(64)} <= set(texts)
    assert sorted(text[:6] for text in texts if "345 GB/s" in text) == ["gpu017", "gpu058"]
    assert height_of(draw("png", fleet)) < 1400
    assert draw("pdf", fleet).startswith(b"%PDF")
    assert str(fleet.parent).encode() not in draw("html", fleet)


def test_few_logs_and_other_views_keep_their_sweeps(gputopo, fleet):
    logs = sorted(fleet.iterdir())
    absent = {"GPUTOPO_NETWORK": fleet / "absent"}
    assert "4 GiB" in gputopo("report", *logs[:2], env=absent).stdout.split("\nSize")[1]
    assert "\nSize" in gputopo("report", *logs[:3], "--view", "absolute").stdout
    assert "of 3 hosts" in gputopo("report", *logs[:3]).stdout
    assert "of 2 hosts" in gputopo("report", *logs[:2], "--view", "hosts").stdout
    assert "--network is not used" in gputopo("report", logs[0], "--network", "absent").stderr


def test_file_with_no_run_is_named(gputopo, fleet):
    (fleet / "one-node.csv").write_text("src,dst,Bandwidth GB/s\n0,1,20\n1,0,20\n")
    assert "one-node.csv" in gputopo("report", fleet).stderr
    refusal = gputopo.refusal("report", fleet / "one-node.csv", "--view", "hosts")
    assert "no run on named hosts" in refusal


def test_options_choose_the_test_the_unit_and_the_words(gputopo, draw, tmp_path):
    pairs = all_pairs(6)
    file = table(tmp_path, pair_rows(pairs) + pair_rows(pairs, slow=[1], test="read", usual=20))
    assert "Worst of 2 tests (% of usual speed)" in texts_of(draw("svg", file))
    words = "--only", "write", "--unit", "GiB/s", "--title", "Delivery", "--caption", "Row 7"
    texts = texts_of(draw("svg", file, *words))
    assert {"write (GiB/s)", "Delivery", "Row 7"} <= set(texts)
    assert sum(bool(re.fullmatch(r"4[345]\.\d", text)) for text in texts) == len(pairs)
    assert not any("read" in text or "Slow" in text for text in texts)
    assert "write; read" in gputopo.refusal("report", file, "--only", "send")
    assert "--view hosts" in gputopo.refusal("report", file, file, "--view", "change")


def test_slow_latency_is_a_high_one(gputopo, tmp_path):
    file = tmp_path / "latency.csv"
    rows = [f"{name(a)},{name(b)},{20 if 4 in (a, b) else 5}" for a, b in all_pairs(8)]
    file.write_text("\n".join(["src_host,dst_host,Latency us", *rows]))
    runs = gputopo.json("report", file)["runs"]
    assert {(run["standing"], run["of_usual"]) for run in runs} == {("slow", 0.25), ("healthy", 1)}
    assert "20.0 µs, 25% of usual" in gputopo("report", file).stdout


@pytest.mark.parametrize("unit", ["GB/s", "GiB/s"])
def test_csv_reads_back(gputopo, draw, fleet, tmp_path, unit):
    pairs = all_pairs(6)
    rows = pair_rows(pairs, slow=[2], device="mlx5_1") + pair_rows(pairs, device="mlx5_0") * 2
    file = table(tmp_path, [*rows, "gpu000,gpu001,mlx5_0,mlx5_0,write,hung,"])
    group = tmp_path / "group.log"
    group.write_text(pair_runs.nccl_log(["a1", "a2", "a3"], 40) + pair_runs.nccl_log("bc", 40))
    draw("csv", file, fleet, group, "--unit", unit)
    before = gputopo.json("report", file, fleet, group)["runs"]
    after = gputopo.json("report", tmp_path / "drawn.csv")["runs"]
    for key in ("test", "hosts", "one_way", "bytes", "outcome", "value", "standing", "blamed"):
        wanted = [run[key] for run in before]
        assert [run[key] for run in after] == (pytest.approx(wanted) if key == "value" else wanted)
    assert all(
        a["devices"] == b["devices"]
        for a, b in zip(before, after, strict=True)
        if len(a["hosts"]) < 3
    )


def test_picture_leaves_out_only_a_shared_dns_domain(draw, tmp_path):
    for pattern, label in (
        ("n{}.dc.example", "n1"),
        ("n.rack{}", "n.rack1"),
        ("{}.0.0.9", "1.0.0.9"),
    ):
        file = table(tmp_path, pair_rows(all_pairs(4), named=pattern.format))
        assert texts_of(draw("svg", file)).count(label) == 2


def test_names_stay_text(draw, tmp_path):
    rows = pair_rows(all_pairs(6), slow=[0], test="=1+1", named=lambda host: f"=<b>{host}&")
    file = table(tmp_path, rows)
    assert b"<b>" not in draw("html", file)
    assert "=<b>0&" in texts_of(draw("svg", file))
    records = list(csv.reader(io.StringIO(draw("csv", file).decode())))
    assert records[1][0] == "'=<b>0&"
    assert not any(field.startswith("=") for record in records for field in record)


def test_real_runs_list_each_slow_and_unfinished_one(gputopo, draw, clusters):
    folder = clusters / "nccl-pairs" / "h100-17nodes-1gpu"
    runs = gputopo.json("report", folder)["runs"]
    slow = {tuple(run["hosts"]) for run in runs if run["standing"] == "slow"}
    assert len(slow) == 8
    assert sum(warm for _, warm in cells_of(draw("html", folder))) == 2 * len(slow)
    text = gputopo("report", folder).stdout
    assert text.split("Did not finish\n")[1].split("\n\n")[0].count("- ") == 5


def test_output_never_replaces_a_file_of_the_folder(gputopo, tmp_path):
    file = table(tmp_path, pair_rows(all_pairs(4)))
    assert "would overwrite" in gputopo.refusal("report", tmp_path, "-o", file)
