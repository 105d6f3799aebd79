"""Columns and units of results: each is read for what it says, or refused by name."""

import json
import resource
import subprocess

import pytest

HEADER = "src,dst,Bandwidth GB/s"


@pytest.fixture
def cases(fixtures):
    return fixtures / "result-cases"


@pytest.fixture
def pair(gputopo):
    """Gives each matrix's figure from GPU 0 to GPU 1, by its name."""

    def figures(text):
        matrices = gputopo.json("report", "-", stdin=text)["matrices"]
        return {each["name"]: each["measured"][0][1] for each in matrices}

    return figures


def test_a_dash_is_an_empty_cell(gputopo, cases):
    [matrix] = gputopo.json("report", cases / "dash-diagonal.txt")["matrices"]
    assert matrix["measured"] == [[None, 51], [52, None]]


@pytest.mark.parametrize(
    ("name", "values"),
    [("per-iteration-columns.txt", [340] * 3), ("nccl-tests-json.json", [346.4])],
)
def test_newer_output_of_nccl_tests(gputopo, cases, name, values):
    report = gputopo.json("report", cases / name)
    [series] = report["series"]
    assert (series["values"], series["ranks"], series["nodes"]) == (values, 2, 1)
    assert not series["wrong_bytes"] and not report["sources"][0]["notes"]


def test_wrong_data_is_found_among_the_newer_columns(gputopo, cases):
    head, _, tail = (cases / "per-iteration-columns.txt").read_text().rpartition("340.00       0")
    report = gputopo.json("report", "-", stdin=f"{head}340.00       7{tail}")
    assert report["series"][0]["wrong_bytes"]


def test_json_lists_only_the_first_rank_of_a_process(gputopo, cases):
    document = json.loads((cases / "nccl-tests-json.json").read_text())
    del document["config"]["devices"][1]
    document = dict(reversed(document.items()))
    [series] = gputopo.json("report", "-", stdin=json.dumps(document))["series"]
    assert (series["ranks"], series["nodes"]) == (2, 1)


def test_peer_access_makes_two_matrices(gputopo, cases):
    matrices = gputopo.json("report", cases / "pairs-p2p.csv")["matrices"]
    found = [(each["peer_access"], each["measured"][0][1]) for each in matrices]
    assert found == [(True, 370), (False, 36)]


def test_sizes_and_methods_of_one_test_come_back_as_no_repeats(gputopo, fixtures, tmp_path):
    def tests(file):
        matrices = gputopo.json("report", file)["matrices"]
        return {(each["name"], each["method"], each["bytes"]) for each in matrices}

    measured = fixtures / "h200-vm" / "measured-sweep.json"
    gputopo("report", measured, "-o", tmp_path / "again.csv")
    assert tests(tmp_path / "again.csv") == tests(measured)


def test_a_bidirectional_sum_is_halved_once(gputopo, cases, pair, tmp_path):
    gputopo("report", cases / "pairs-bidir.csv", "-o", tmp_path / "again.csv")
    for file in (cases / "pairs-bidir.csv", tmp_path / "again.csv"):
        [matrix] = gputopo.json("report", file)["matrices"]
        assert (matrix["bidirectional"], matrix["measured"][0][1]) == (True, 370)
    text = f"direction,{HEADER}\nuni,0,1,300\nbidirectional,0,1,500\n"
    assert pair(text) == {"bandwidth": 300, "bandwidth, both ways": 250}


@pytest.mark.parametrize(
    ("heading", "one", "other"), [("engine", "ce", "sm"), ("streams", 1, 4), ("p2p", "a", "b")]
)
def test_any_column_that_tells_rows_apart_splits_them(pair, heading, one, other):
    rows = [(one, "0,1,10"), (one, "1,0,11"), (other, "0,1,30"), (other, "1,0,31")]
    text = f"id,{heading},{HEADER},link\n"
    text += "".join(f"{at},{key},{row},L{row[0]}\n" for at, (key, row) in enumerate(rows))
    assert pair(text) == {f"bandwidth, {heading} {one}": 10, f"bandwidth, {heading} {other}": 30}


def test_counted_repeats_are_one_test(pair):
    assert pair(f"iteration,{HEADER}\n1,0,1,10\n2,0,1,20\n3,0,1,90\n") == {"bandwidth": 20}


def test_a_row_of_units_counts(gputopo, pair):
    dashes = gputopo.json("report", "-", stdin=f"{HEADER}\n-,-,-\n0,1,9\n")
    assert not dashes["sources"][0]["notes"]
    assert pair("src,dst,size,bandwidth\n,,MiB,MB/s\n0,1,64,9000\n") == {"bandwidth, 64 MiB": 9}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}\n,,MB/s\n0,1,9000\n", "'MB/s' is not the header's"),
        (f"{HEADER},unit\n0,1,9,GT/s\n", "'GT/s' is not a unit"),
        (f"{HEADER},size (elements)\n0,1,9,8\n", "'size (elements)' has no unit"),
        ("GT/s,GPU0,GPU1\nGPU0,0,16\nGPU1,16,0\n", "'GT/s' is no unit"),
        (f"{HEADER}\n0,1,370\n1,0,37", "'37', which looks cut short"),
        (f"{HEADER}\n0,1,370.25\n1,0,370.2", "'370.2', which looks cut short"),
        ("GB/s,GPU0,GPU1\nGPU0,900,16\nGPU1,16,9", "'9', which looks cut short"),
    ],
)
def test_what_is_unclear_is_refused_by_name(gputopo, text, cause):
    assert cause in gputopo.refusal("report", "-", stdin=text)


def test_a_unit_of_traffic_is_read_or_refused(gputopo, cases, tmp_path):
    def file(corner):
        text = (cases / "traffic-header-words.csv").read_text().replace("Mi B", corner)
        (tmp_path / "t.csv").write_text(text)
        return "route", "-t", "dgx1-v100", "--pattern", tmp_path / "t.csv"

    for corner, unit in (("Mi B", 2**20), ("mega bytes", 10**6), ("src\\dst", 1), ("", 1)):
        assert max(flow["bytes"] for flow in gputopo.json(*file(corner))["flows"]) == 1512 * unit
    for corner in ("Mo", "tokens", "sent (k)"):
        assert f"'{corner}' is no unit" in gputopo.refusal(*file(corner))


def test_running_out_of_memory_is_said_in_words(gputopo):
    def run(*words, text=""):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (24 << 20, 24 << 20))

        return subprocess.run(
            [gputopo.path, *words], input=text, text=True, capture_output=True, preexec_fn=limit
        )

    if run("--version").returncode != 0:
        pytest.skip("a sanitizer needs more memory to start")
    done = run("report", "-", text=(",".join(["300"] * 720) + "\n") * 720)
    assert done.returncode == 3 and "out of memory" in done.stderr
