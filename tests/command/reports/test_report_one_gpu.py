"""What a real H200 measured, as `report` and `check` show it."""

import xml.etree.ElementTree as ET

import pytest
from made_results import MIB, matrix, results


@pytest.fixture(scope="module")
def h200(fixtures):
    return fixtures / "h200-vm"


def test_a_local_copy_in_the_cache_does_not_accuse_the_model(gputopo, h200):
    done = gputopo("report", h200 / "measured-sweep.json", "--only", "GPU to GPU, 16 MiB")
    assert " 107%" in done.stdout
    assert "fits a cache" in " ".join(done.stdout.split())
    assert "wrong" not in done.stdout + done.stderr


def test_a_local_copy_too_large_for_a_cache_does(gputopo, tmp_path):
    fast = matrix(value=lambda a, b: 9000 if a == b else None, bytes=256 * MIB)
    done = gputopo("report", results(tmp_path / "r.json", fast), "-t", "dgx-h100")
    assert "the model of dgx-h100 is wrong" in done.stderr


def test_all_tests_of_one_gpu_share_a_few_panels(gputopo, h200, tmp_path):
    done = gputopo("report", h200 / "measured.json")
    assert done.stderr == ""
    assert done.stdout.count("Rows: ") == 3
    rows = dict(
        line.strip().rsplit(None, 1) for line in done.stdout.split("\n\n")[1].split("\n")[3:]
    )
    for one in gputopo.json("report", h200 / "measured.json")["matrices"][:10]:
        title = f"{one['name']}, copy-engine, {one['bytes'] // MIB} MiB"
        assert float(rows[title]) == pytest.approx(one["measured"][0][0], rel=0.005)
    assert "GPU 0," in " ".join(done.stdout.split())
    gputopo("report", h200 / "measured.json", "-o", tmp_path / "r.svg")
    assert "GPU to host, copy-engine, 64 MiB" in ET.parse(tmp_path / "r.svg").getroot().itertext()


def test_local_copies_do_not_flatten_the_hosts_lines(gputopo, h200):
    done = gputopo("report", h200 / "measured-sweep.json")
    local, host = [part for part in done.stdout.split("\n\n") if "Bandwidth against size" in part]
    assert ("host" in local.lower(), "local" in host) == (False, False)
    assert max(map(len, host.splitlines())) <= 120
    assert done.stderr.startswith("gputopo: note: ")


def test_a_terminal_gives_the_host_copies_of_many_gpus_in_a_few_lines(gputopo, fixtures, tmp_path):
    nodes = [{"index": 0}, {"index": 1}]
    cells = [[{"value": 10 * gpu + node + 1} for node in (0, 1)] for gpu in range(8)]
    to_host = matrix(name="to host", column_kind="numa", columns=nodes, cells=cells)
    path = results(tmp_path / "r.json", *(matrix(bytes=MIB << n) for n in range(12)), to_host)
    [row] = [line for line in gputopo("report", path).stdout.splitlines() if "NUMA 1" in line]
    assert [float(word.lstrip("!")) for word in row.split()[-8:]] == [
        10 * gpu + 2 for gpu in range(8)
    ]


def test_rules_that_lack_the_same_evidence_share_a_line(gputopo, h200):
    lines = gputopo("check", h200 / "capture.json", "--all").stdout.splitlines()
    [line] = [line for line in lines if "lists no NVLink or xGMI link" in line]
    assert "[link-to-self, link-one-sided, " in line


def test_host_copies_are_drawn_where_no_pair_has_a_figure(gputopo, corpus, tmp_path):
    path = corpus / "rocm-bandwidth-test/gfx906-2gpu-one-slow.txt"
    gputopo("report", path, "-o", tmp_path / "r.svg")
    assert ">6.56<" in (tmp_path / "r.svg").read_text()
