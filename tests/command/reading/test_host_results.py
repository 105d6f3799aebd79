"""Results whose ends are hosts: ib_write_bw, tables of hosts, and the names of log files."""

import json

import pytest
from made_results import results
from pair_runs import nccl_log, perftest_log


def series(gputopo, path):
    return gputopo.json("report", path)["series"]


def slow_ends(gputopo, *words, **options):
    """The ends of the one slow run, by which a test sees what was read."""
    (run,) = gputopo.json("check", *words, status=1, **options)["runs"]["slow"]
    return [(end["host"], end["device"]) for end in run["ends"]], run["value"]


@pytest.mark.parametrize(
    ("unit", "title", "figure", "gbps"),
    [
        ("Gb/sec", "RDMA_Write BW Test", 392, 49),
        ("MB/sec", "RDMA_Read BW Test", 24000, 25.165824),
        ("MiB/sec", "Send BW Test", 24000, 25.165824),
        ("Gb/sec", "RDMA_Write Bidirectional BW Test", 784, 49),
    ],
)
def test_perftest_units(gputopo, tmp_path, unit, title, figure, gbps):
    (tmp_path / "log").write_text(perftest_log(figure, unit=unit, title=title))
    (sweep,) = series(gputopo, tmp_path / "log")
    assert (sweep["bytes"], sweep["values"]) == ([8388608], [pytest.approx(gbps)])


def test_a_perftest_row_that_is_cut_gives_no_figure(gputopo):
    whole = perftest_log(392)
    verdict = gputopo.json("check", "-", stdin=whole[: whole.index("392.00") + 2], status=1)
    assert "measured-unfinished" in {each["id"] for each in verdict["findings"]}


def test_real_perftest_files(gputopo, clusters):
    records = json.loads((clusters / "expected.json").read_text())
    files = sorted((clusters / "ib-write-bw").iterdir())
    assert files
    for path in files:
        record, sweeps = records[f"ib-write-bw/{path.name}"], series(gputopo, path)
        scale = {"Gb/sec": 1 / 8, "MB/sec": 2**20 / 1e9}[record["unit"]]
        assert sum(len(sweep["bytes"]) for sweep in sweeps) == record["rows"], path
        assert sweeps[-1]["bytes"][-1] == record["bytes"]
        assert sweeps[-1]["values"][-1] == pytest.approx(record["average"] * scale)
        name = sweeps[0]["name"]
        assert name.endswith(record["device"] or "ib_write_bw")
        assert (f"GPU {record['gpu']}" in name) == (record["gpu"] is not None)
    assert gputopo.json("check", clusters / "ib-write-bw")["runs"] is None


@pytest.mark.parametrize(
    ("name", "ends"),
    [
        ("alpha,beta.log", [("alpha", "mlx5_0"), ("beta", "mlx5_0")]),
        ("a.example.org@ib0,b@mlx5_3:2.log", [("a", "ib0"), ("b", "mlx5_3:2")]),
        ("ib_write_bw_alpha_to_beta.txt", [("alpha", "mlx5_0"), ("beta", "mlx5_0")]),
        ("round1_gpu9_gpu017_mlx5_0_mlx5_0.txt", [("gpu9", "mlx5_0"), ("gpu017", "mlx5_0")]),
        ("bw-r1-n01-r2-n07.out", [("r1-n01", "mlx5_0"), ("r2-n07", "mlx5_0")]),
        ("bw-node1-to-node2.out", [("node1", "mlx5_0"), ("node2", "mlx5_0")]),
        ("node1_mlx5_0_node2_mlx5_0.log", [("node1", "mlx5_0"), ("node2", "mlx5_0")]),
        ("r1-gpu01,gpu05.round2.log", [("gpu01", "mlx5_0"), ("gpu05", "mlx5_0")]),
        ("ib_write_bw_alpha,beta_mlx5_2.client.log", [("alpha", "mlx5_2"), ("beta", "mlx5_2")]),
        ("n4_mlx5_1_to_n5_mlx5_2.log", [("n4", "mlx5_1"), ("n5", "mlx5_2")]),
        ("client_n4_server_n5.log", [("n4", "mlx5_0"), ("n5", "mlx5_0")]),
        ("n4:mlx5_1-n5:mlx5_3.log", [("n4", "mlx5_1"), ("n5", "mlx5_3")]),
        ("gpu01_login1.log", [("gpu01", "mlx5_0"), ("login1", "mlx5_0")]),
        ("n4_n5/client.log", [("n4", "mlx5_0"), ("n5", "mlx5_0")]),
        ("n4/n5.log", [("n4", "mlx5_0"), ("n5", "mlx5_0")]),
        ("10.0.0.1__10.0.0.12", [("10.0.0.1", "mlx5_0"), ("10.0.0.12", "mlx5_0")]),
    ],
)
def test_hosts_come_from_the_file_s_name(gputopo, tmp_path, name, ends):
    (tmp_path / "x1_x2.txt").write_text(perftest_log(392))
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(perftest_log(200))
    assert slow_ends(gputopo, tmp_path) == (ends, 25)


def test_a_log_without_hosts_is_not_passed_in_silence(gputopo, tmp_path):
    for name, gbps in ("x1_x2", 392), ("x3_x4", 392), ("round1_run2", 100):
        (tmp_path / f"{name}.txt").write_text(perftest_log(gbps))
    findings = gputopo.json("check", tmp_path)["findings"]
    (gap,) = (each for each in findings if each["status"] == "warn")
    assert "round1_run2.txt" in gap["message"]
    assert "FROM,TO" in gap["next_step"]


def test_a_name_gives_the_nic_of_an_nccl_tests_run(gputopo, tmp_path):
    (tmp_path / "1.log").write_text(nccl_log(["c", "d"], 40))
    (tmp_path / "a@mlx5_1,b@mlx5_2.log").write_text(nccl_log(["a", "b"], 20))
    assert slow_ends(gputopo, tmp_path) == ([("a", "mlx5_1"), ("b", "mlx5_2")], 20)


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("src_host,dst_host,Bandwidth GB/s\na,b,40\ngpu1,gpu2,20\n", ["gpu1", "gpu2"]),
        ("Node A;Node B;BW (Gb/s)\na;b;320,0\nc;d;160,0\n", ["c", "d"]),
        ("client,server,bandwidth_gbps\na,b,320\nc,d,160\n", ["c", "d"]),
        ("src,dst,GB/s\ngpu001,gpu002,40\ngpu017,gpu018,20\n", ["gpu017", "gpu018"]),
        ("host1,host2,busbw\na,b,40\nc,d,20\n", ["c", "d"]),
        ("from,to,GB/s\nnode1,node2,40\nnode3,node4,20\n", ["node3", "node4"]),
        ("GB/s,n1,n2,n3\nn1,,40,40\nn2,40,,20\nn3,40,40,\n", ["n2", "n3"]),
        (
            ",gpu016,gpu017,gpu018\ngpu016,0,40,40\ngpu017,40,0,20\ngpu018,40,40,0\n",
            ["gpu017", "gpu018"],
        ),
    ],
)
def test_tables_of_hosts(gputopo, text, ends):
    assert slow_ends(gputopo, "-", stdin=text) == ([(host, None) for host in ends], 20)


def test_a_host_of_a_square_with_no_figure_is_named(gputopo):
    text = "GB/s,n1,n2,n3,n4\nn1,0,40,40,0\nn2,40,0,40,0\nn3,40,40,0,0\nn4,0,0,0,0\n"
    assert "n4 has no figure" in gputopo("check", "-", stdin=text).stdout


def test_gpu_labels_stay_gpus(gputopo):
    text = "src,dst,GB/s\ngpu0,gpu1,40\ngpu1,gpu0,40\n"
    assert gputopo.json("check", "-", stdin=text)["runs"] is None


@pytest.mark.parametrize(
    ("columns", "cells", "devices"),
    [
        ("nic", "mlx5_1", ["mlx5_1", "mlx5_1"]),
        ("src_hca,dst_hca", "mlx5_1,mlx5_2", ["mlx5_1", "mlx5_2"]),
        ("src_gpu,dst_gpu", "3,4", ["GPU 3", "GPU 4"]),
    ],
)
def test_columns_of_devices(gputopo, columns, cells, devices):
    text = f"src_host,dst_host,{columns},GB/s\na,b,{cells},40\nc,d,{cells},20\n"
    assert slow_ends(gputopo, "-", stdin=text)[0] == list(zip("cd", devices, strict=True))


def test_a_column_that_tells_tests_apart(gputopo):
    rows = "".join(f"{pair},read,20\n{pair},write,40\n" for pair in ("a,b", "c,d", "a,c"))
    verdict = gputopo.json("check", "-", stdin="src_host,dst_host,verb,GB/s\n" + rows)
    assert verdict["status"] == "pass"


@pytest.mark.parametrize("cell", ["0", "FAILED", "timeout"])
def test_a_row_may_tell_of_a_failed_run(gputopo, cell):
    text = f"src_host,dst_host,GB/s\na,b,40\nc,d,40\ne,f,{cell}\n"
    assert len(gputopo.json("check", "-", stdin=text, status=1)["runs"]["unfinished"]) == 1


def test_a_row_without_its_second_host_is_refused(gputopo):
    assert "line 3" in gputopo.refusal("check", "-", stdin="host1,host2,GB/s\na,b,40\nc,,40\n")


def test_stored_runs(gputopo, tmp_path):
    def run(a, b, **fields):
        return {
            "test": "t",
            "unit": "GB/s",
            "ends": [{"host": a, "device": "d"}, {"host": b}],
        } | fields

    path = results(tmp_path / "r.json", runs=[run("a", "b", value=40), run("c", "d", value=20)])
    assert slow_ends(gputopo, path) == ([("c", "d"), ("d", None)], 20)
    results(path, runs=[run("a", "b")])
    assert "runs[0]" in gputopo.refusal("check", path)
