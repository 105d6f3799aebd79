import csv
import json
import os
import pty
import re
import subprocess
from xml.etree import ElementTree

import pytest
from made_results import MIB, matrix, results

SPECIAL = {
    (0, 0): 600,
    (0, 1): {"value": 64.6, "lowest": 63.0, "highest": 65.5},
    (2, 3): None,
    (4, 5): {"outcome": "hung", "detail": "no end in 10 s"},
}


@pytest.fixture
def node(tmp_path):
    one = matrix(value=lambda row, column: SPECIAL.get((row, column), 20 + row))
    return results(tmp_path / "node.json", one, software={"ROCm": "6.1"})


def grids(text):
    """Each heatmap in a terminal's output, as rows of cells without the row's label."""
    blocks = [block.splitlines() for block in text.split("\n\n") if "\nRows: " in block]
    return [[line.split()[1:] for line in block[3:]] for block in blocks]


def svg_texts(gputopo, tmp_path, *words):
    gputopo("report", *words, "-o", tmp_path / "out.svg")
    tree = ElementTree.parse(tmp_path / "out.svg")
    return ["".join(text.itertext()) for text in tree.iterfind(".//{*}text")]


def records(gputopo, tmp_path, *words):
    gputopo("report", *words, "-o", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_json_has_shares_outcomes_and_spreads(gputopo, node):
    [found] = gputopo.json("report", node, "-t", "mi250")["matrices"]
    assert found["rows"] == found["columns"] == list(range(8))
    assert (found["unit"], found["bytes"], found["row_kind"]) == ("GB/s", 4 * MIB, "gpu")
    assert found["of_peak"][0][1] == pytest.approx(64.6 / 200)
    assert found["of_peak"][0][0] == pytest.approx(600 / (1600 / 2))
    assert (found["lowest"][0][1], found["highest"][0][1]) == (63, 65.5)
    assert (found["measured"][2][3], found["of_peak"][2][3]) == (None, None)
    assert (found["outcome"][2][3], found["outcome"][4][5]) == ("missing", "hung")
    assert found["details"] == [{"from": 4, "to": 5, "text": "no end in 10 s"}]


def test_terminal_shows_values_and_shares_with_the_source_as_row(gputopo, node):
    done = gputopo("report", node, "-t", "mi250")
    absolute, share = grids(done.stdout)
    assert (absolute[0][1], absolute[1][0], share[0][1]) == ("64.6", "!21.0", "32%")
    assert (absolute[2][3], share[2][3], absolute[4][5]) == ("-", "-", "hung")
    caption = " ".join(done.stdout.split())
    for words in ("ROCm 6.1", "(kernel)", "count once", "half of the memory bandwidth"):
        assert words in caption
    assert "GPU 4 to GPU 5 (hung)" in done.stderr


@pytest.mark.parametrize("view", [(), ("--view", "share")])
def test_no_topology_means_absolute_values_only(gputopo, node, view):
    done = gputopo("report", node, *view)
    assert len(grids(done.stdout)) == 1
    assert "%" not in done.stdout
    assert "no topology" in done.stderr


def test_own_topology_beats_the_environment_but_not_the_flag(gputopo, tmp_path, node):
    machine = json.loads(gputopo("export", "-t", "mi250", "-f", "json").stdout)
    own = results(tmp_path / "own.json", matrix(), topology=machine)

    def peak(*words):
        found = gputopo.json("report", *words, env={"GPUTOPO_TOPOLOGY": "dgx-h100"})
        return found["matrices"][0]["peak"][0][1]

    assert (peak(own), peak(node), peak(own, "-t", "dgx-a100")) == (200, 450, 300)


def test_share_over_100_percent_blames_the_model(gputopo, tmp_path):
    fast = results(tmp_path / "fast.json", matrix(value=lambda *pair: 260 if pair == (0, 1) else 9))
    done = gputopo("report", fast, "-t", "mi250")
    assert grids(done.stdout)[1][0][1] == "*130%"
    assert re.search("1 cell over 100%.*GPU 0 to GPU 1.*model of .* is wrong", done.stderr)
    assert gputopo("report", fast, "-t", "dgx-h100").stderr == ""


def test_assumed_peaks_are_marked(gputopo, tmp_path, fixtures):
    words = results(tmp_path / "r.json", matrix()), "-t", fixtures / "nvidia-smi-cube-mesh.txt"
    origins = gputopo.json("report", *words)["matrices"][0]["peak_origin"]
    assumed = [[origin == "assumed" for origin in row] for row in origins]
    text = gputopo("report", *words).stdout
    assert any(map(any, assumed))
    assert [["~" in cell for cell in row] for row in grids(text)[1]] == assumed


def test_gibibytes_change_values_and_peaks_but_not_shares(gputopo, tmp_path, node):
    texts = svg_texts(gputopo, tmp_path, node, "-t", "mi250", "--unit", "GiB/s")
    assert {"60.2", "32%", "of 186", "Bandwidth (GiB/s)"} <= set(texts)


def test_title_labels_and_caption_are_overridden(gputopo, tmp_path, node):
    texts = svg_texts(
        gputopo, tmp_path, node, "--title", "A <b>", "--caption", "Mine", "--label", "GCD"
    )
    assert {"A <b>", "Mine", "Source GCD"} <= set(texts)
    assert not any("ROCm" in text for text in texts)
    assert svg_texts(gputopo, tmp_path, node, "--label", "s,t,u,v,w,x,y,z").count("z") == 2


def test_two_machines_have_their_own_peaks_and_one_scale(gputopo, tmp_path, node):
    big = results(tmp_path / "big.json", matrix(16))
    words = node, big, "-t", "mi250", "-t", "dgx2"
    found = gputopo.json("report", *words)["matrices"]
    assert [(one["source"], one["peak"][0][1]) for one in found] == [(0, 200), (1, 150)]
    texts = svg_texts(gputopo, tmp_path, *words)
    assert texts.count("Bandwidth (GB/s)") == texts.count("Share of peak (%)") == 1


def test_change_matches_tests_and_pairs_not_positions(gputopo, tmp_path):
    first = results(
        tmp_path / "a.json",
        matrix(3, lambda *_: 1, bytes=MIB),
        matrix(3, lambda r, c: 10 * (r + 1)),
    )
    ends = [{"index": 2}, {"index": 5}]
    second = results(tmp_path / "b.json", matrix(2, lambda *_: 15, rows=ends, columns=ends))
    done = gputopo("report", first, second, "--view", "change")
    assert grids(done.stdout)[-1] == [["-50%", "-"], ["-", "-"]]
    assert "1 of 3 matrices are in one file only" in done.stderr
    changes = [row["change"] for row in records(gputopo, tmp_path, first, second, "--view=change")]
    assert changes[-4:] == ["-0.5", "", "", ""]


@pytest.fixture
def many(tmp_path):
    tests = [
        matrix(2, method=method, bidirectional=both, peer_access=peer, bytes=size * MIB)
        for peer in (False, True)
        for both in (True, False)
        for method in ("copy-engine", "kernel")
        for size in (4, 64)
    ]
    lesser = [matrix(2, name=f"wait {n}", unit="us") for n in range(6)]
    return results(tmp_path / "many.json", *lesser, *tests)


def test_picture_of_many_matrices_draws_the_main_ones_and_names_the_rest(gputopo, tmp_path, many):
    done = gputopo("report", many)
    titles = re.findall("(.*): Bandwidth", done.stdout)
    assert titles == [f"Measured: copy, copy-engine, {size} MiB" for size in (4, 64)]
    assert re.search("2 of 22 matrices.*--only", done.stderr)
    assert len(gputopo.json("report", many)["matrices"]) == 22
    assert len(records(gputopo, tmp_path, many)) == 22 * 4
    gputopo("report", many, "-o", tmp_path / "all.html")
    assert (tmp_path / "all.html").read_text().count("data-tip=") == 22 * 4


def test_terminal_holds_more_small_matrices_than_a_picture(gputopo, tmp_path):
    six = results(tmp_path / "r.json", *[matrix(name=f"test {n}") for n in range(6)])
    assert len(grids(gputopo("report", six).stdout)) == 6
    assert "1 of 6 matrices" in gputopo("report", six, "-o", tmp_path / "out.svg").stderr


@pytest.mark.parametrize("way", ["one way", "both ways"])
@pytest.mark.parametrize("size", ["4 MiB", "4mib", "4M"])
def test_only_matches_from_the_start_of_words(gputopo, many, size, way):
    found = gputopo.json("report", many, "--only", f"kernel, {way}, {size}")["matrices"]
    assert [(m["method"], m["bidirectional"], m["bytes"]) for m in found] == [
        ("kernel", way == "both ways", 4 * MIB)
    ] * 2


def test_three_sizes_give_the_median_pair_against_size(gputopo, tmp_path):
    sizes = [
        matrix(2, lambda r, c, n=n: 900 if r == c else n + r, bytes=n * MIB) for n in (1, 2, 4)
    ]
    text = gputopo("report", results(tmp_path / "r.json", *sizes)).stdout
    assert re.search(r"1 MiB +1.50\n2 MiB +2.50\n4 MiB +4.50", text)


def collective(path, **fields):
    sweep = {"name": "all-reduce", "unit": "GB/s", "collective": "all-reduce", "ranks": 16}
    return results(path, series=[sweep | {"bytes": [0, MIB], "values": [0, 31.5]} | fields])


def test_collective_stands_beside_what_explore_predicts(gputopo, tmp_path):
    words = collective(tmp_path / "r.json"), "-t", "dgx-h100"
    for nodes, flags, job in ((2, (), ()), (4, ("--nodes", 4), ("--gpus", "0-3"))):
        explored = gputopo.json(
            "explore",
            "-t",
            "dgx-h100",
            "--nodes",
            nodes,
            *job,
            "--collective=all-reduce",
            "--bytes=1M",
        )
        best = max(one["busbw"] for one in explored["predictions"])
        [series] = gputopo.json("report", *words, *flags)["series"]
        assert series["predicted"] == [None, pytest.approx(best)]
    assert "predicted (model)" in svg_texts(gputopo, tmp_path, *words)
    [row] = [row for row in records(gputopo, tmp_path, *words, *flags) if row["predicted"]]
    assert (row["value"], float(row["predicted"])) == ("31.5", pytest.approx(best))


def test_ranks_that_do_not_fit_the_machine_get_no_prediction(gputopo, tmp_path):
    text = gputopo("report", collective(tmp_path / "r.json", nodes=1), "-t", "dgx-h100").stdout
    assert "No prediction" in text
    assert "(model)" not in text


def test_72_gpus_fit_80_columns_and_the_slow_pair_is_named(gputopo, tmp_path):
    rack = results(tmp_path / "r.json", matrix(72, lambda *pair: 90 if pair == (9, 70) else 700))
    text = gputopo("report", rack).stdout
    rows = [line for line in text.splitlines() if re.fullmatch(r" ?\d+ [\d!]{72}", line)]
    assert len(rows) == 72
    assert rows[9][3 + 69 :] == "9!9"
    assert "Lowest: !90.0 (9 to 70)" in text


@pytest.mark.parametrize(
    ("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_needs_a_terminal_that_wants_it(gputopo, tmp_path, env, coloured):
    small = results(tmp_path / "r.json", matrix(2))
    assert "\x1b" not in gputopo("report", small, env=env).stdout
    ours, theirs = pty.openpty()
    kept = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
    subprocess.run([gputopo.path, "report", small], stdout=theirs, env=kept | env, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert (b"\x1b[48;2;" in terminal.read(4096)) == coloured


def test_csv_has_a_row_a_cell_and_missing_is_empty(gputopo, tmp_path, node):
    found = {(r["from"], r["to"]): r for r in records(gputopo, tmp_path, node, "-t", "mi250")}
    assert len(found) == 64
    fields = ("value", "peak", "of_peak", "outcome")
    assert [found["0", "1"][field] for field in fields] == ["64.6", "200", "0.323", "measured"]
    assert [found["2", "3"][field] for field in fields] == ["", "200", "", "missing"]


@pytest.mark.parametrize("name", ["=1+1", " @SUM(A1)", '-2,"x"', "a;=1+1", "\t+1\x1b[2J\n"])
def test_names_stay_text_in_a_spreadsheet_and_a_terminal(gputopo, tmp_path, name):
    cell = {"outcome": "failed", "detail": name}
    file = results(
        tmp_path / "r.json", matrix(1, lambda *_: cell, name=name, method=name), tool=name
    )
    [row] = records(gputopo, tmp_path, file)
    assert None not in row
    for field in row.values():
        assert not any(piece.lstrip().startswith(tuple("=+-@")) for piece in field.split(";"))
    done = gputopo("report", file)
    assert not re.search("[\x1b\t]", done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("absent.json -o out.jpg", ".svg, .png"),
        ("", "name a file"),
        ("NODE -t mi250 -t dgx2", "one for all, or one each"),
        ("NODE --unit Gb/s", "GB/s or GiB/s"),
        ("NODE --view sideways", "absolute, share, change or hosts"),
        ("NODE --view change", "give two files"),
        ("NODE --only latency", "the titles are: copy, kernel, 4 MiB"),
        ("NODE --label a,b,c", "3 names for 8 devices"),
        ("- -t -", "standard input"),
    ],
)
def test_bad_usage_is_refused_in_one_line(gputopo, node, words, reason):
    assert reason in gputopo.refusal("report", *[node if w == "NODE" else w for w in words.split()])


def test_results_of_another_machine_are_refused(gputopo, tmp_path):
    big = results(tmp_path / "big.json", matrix(16))
    assert "big.json" in gputopo.refusal("report", big, "-t", "mi250", "-o", tmp_path / "out.svg")
    assert not (tmp_path / "out.svg").exists()


def test_output_never_replaces_an_input(gputopo, tmp_path):
    file = results(tmp_path / "pairs.csv", matrix(2))
    assert "overwrite" in gputopo.refusal("report", file, "-o", f"{tmp_path}/./pairs.csv")
