"""`check --measured` on sweeps over message size: nccl-tests and osu_bw."""

import csv
import io

import pytest
from made_results import MIB, results

RULES = ("collective:", "pair-sweep:", "wrong-bytes:")
LARGE = [256 * MIB, 512 * MIB, 1024 * MIB]


def collective(values, sizes=LARGE, **fields):
    job = {"collective": "all-reduce", "ranks": 8, "nodes": 2}
    return {"name": "all-reduce", "unit": "GB/s", "bytes": sizes, "values": values} | job | fields


def pair(value, size=4 * MIB, **fields):
    return {"name": "osu_bw", "unit": "GB/s", "bytes": [size], "values": [value]} | fields


@pytest.fixture
def judge(gputopo, tmp_path):
    def findings(sweeps, *words, status=0):
        file = results(tmp_path / "r.json", series=sweeps) if isinstance(sweeps, list) else sweeps
        printed = gputopo.json("check", *words, "--measured", file, status=status)
        return [found for found in printed["findings"] if found["id"].startswith(RULES)]

    return findings


@pytest.fixture
def predicted(gputopo, tmp_path):
    file = results(tmp_path / "p.json", series=[collective([1, 1, 1])])
    gputopo("report", file, "-t", "alps-gh200", "-o", tmp_path / "p.csv")
    rows = csv.DictReader(io.StringIO((tmp_path / "p.csv").read_text(encoding="utf-8-sig")))
    return [float(row["predicted"]) for row in rows]


@pytest.mark.parametrize(
    ("share", "verdict"),
    [(0.59, "fail"), (0.61, "warn"), (0.75, "pass"), (1.1, "pass"), (3, "unchecked")],
)
def test_collective_is_judged_by_its_share_of_the_prediction(judge, predicted, share, verdict):
    sweep = collective([share * value for value in predicted])
    [found] = judge([sweep], "alps-gh200", status=int(verdict == "fail"))
    assert (found["id"], found["status"]) == ("collective:all-reduce", verdict)
    assert f"{share:.0%} of the predicted" in found["message"]


def test_small_sizes_and_one_disturbed_size_fail_nothing(judge, predicted):
    sweep = collective([0.1, 0.1, *predicted[:2], 1], [MIB, 64 * MIB, *LARGE])
    assert judge([sweep], "alps-gh200")[0]["status"] == "pass"


@pytest.mark.parametrize(
    ("sweep", "words", "reason"),
    [
        (collective([1, 1, 1]), [], "no topology"),
        (collective([1], [64 * MIB]), ["alps-gh200"], "128 MiB"),
        (collective([1, 1, 1], ranks=16), ["alps-gh200"], "do not spread evenly"),
        (collective([1, 1, 1], collective="hypercube"), ["alps-gh200"], "No prediction"),
        (pair(0.1, size=1024), ["alps-gh200"], "1 MiB"),
        (pair(900, unit="us"), ["alps-gh200"], "latency"),
        (pair(24), [], "unknown"),
    ],
)
def test_what_cannot_be_judged_is_unchecked_with_the_reason(judge, sweep, words, reason):
    [found] = judge([sweep], *words)
    assert found["status"] == "unchecked" and reason in found["message"]


def test_a_guessed_number_of_nodes_only_warns(judge):
    sweep = collective([5, 5, 5], nodes=None)
    assert judge([sweep], "alps-gh200")[0]["status"] == "warn"
    assert judge([sweep], "alps-gh200", "--nodes", 2, status=1)[0]["status"] == "fail"


@pytest.mark.parametrize(
    ("name", "nodes", "rate", "verdict"),
    [
        ("all-reduce", 4, 40, "fail"),
        ("all-reduce", 16, 40, "warn"),
        ("all-reduce", 16, 20, "fail"),
        ("all-to-all", 4, 2, "fail"),
        ("all-to-all", 16, 2, "warn"),
    ],
)
def test_the_model_counts_for_less_on_a_large_network(judge, name, nodes, rate, verdict):
    sweep = collective([rate] * 3, collective=name, ranks=4 * nodes, nodes=nodes)
    assert judge([sweep], "alps-gh200", status=int(verdict == "fail"))[0]["status"] == verdict


@pytest.mark.parametrize(
    ("name", "nodes"), [("all-reduce", 2), ("all-gather", 16), ("all-to-all", 16), ("reduce", 1)]
)
def test_a_sweep_passes_just_inside_the_range_and_warns_just_below(gputopo, judge, name, nodes):
    flags = ["--nodes", nodes, "--collective", name, "--bytes", "1G"]
    found = gputopo.json("explore", "-t", "alps-gh200", *flags)["predictions"]
    [low] = [each["busbw_low"] for each in found if each["best"]]
    for share, verdict in ((1.01, "pass"), (0.99, "warn")):
        job = {"collective": name, "ranks": 4 * nodes, "nodes": nodes}
        [finding] = judge([collective([share * low], [1024 * MIB], **job)], "alps-gh200")
        assert finding["status"] == verdict and "healthy runs reach" in finding["message"]


def test_a_ring_through_cpus_only_warns(judge):
    assert judge([collective([1, 1, 1], nodes=1)], "pcie-8gpu")[0]["status"] == "warn"


def test_the_files_own_nodes_stand(judge):
    [found] = judge([collective([5, 5, 5])], "alps-gh200", "--nodes", 8, status=1)
    assert "--nodes is not used" in found["message"]


@pytest.mark.parametrize(("machine", "verdict"), [("dgx1-v100", "warn"), ("dgx-a100", "fail")])
def test_guessed_gpus_fail_only_where_all_pairs_are_alike(judge, machine, verdict):
    sweep = collective([5, 5, 5], ranks=2, nodes=1)
    assert judge([sweep], machine, status=int(verdict == "fail"))[0]["status"] == verdict


def test_wrong_bytes_fail_without_a_topology_and_each_run_has_its_id(judge):
    found = judge([pair(24), pair(24, size=8, wrong_bytes=True)], status=1)
    assert [one["id"] for one in found if one["status"] == "fail"] == ["wrong-bytes:osu_bw-run2"]


@pytest.mark.parametrize(
    ("rate", "words", "verdict"),
    [
        (24, ["alps-gh200"], "pass"),
        (2, ["alps-gh200"], "fail"),
        (10, ["alps-gh200"], "warn"),
        (10, ["alps-gh200", "--nodes", 2], "fail"),
        (24, ["alps-gh200", "--nodes", 1], "warn"),
        (2, [], "warn"),
    ],
)
def test_pair_is_judged_against_the_slowest_path_it_may_have_taken(judge, rate, words, verdict):
    assert judge([pair(rate)], *words, status=int(verdict == "fail"))[0]["status"] == verdict


@pytest.mark.parametrize(
    ("file", "words", "verdict"),
    [
        ("nccl-tests/gh200-2node-second-run", "alps-gh200 --nodes 2", "fail"),
        ("nccl-tests/gh200-2node-indented", "alps-gh200 --nodes 2", "pass"),
        ("nccl-tests/a100-8gpu-old-columns", "dgx-a100", "pass"),
        ("nccl-tests/aws-mpirun-tag-prefix-truncated", "dgx-h100 --nodes 2", "pass"),
        ("nccl-tests/k8s-ib-crlf", "dgx-a100 --nodes 2", "pass"),
        ("nccl-tests/k80-2node", "", "unchecked"),
        ("nccl-tests/mi355x-rccl", "", "unchecked"),
        ("osu/osu_bw-gh200-no-cxi-slow", "alps-gh200", "fail"),
        ("osu/osu_bw-gh200-no-cxi-slow", "", "warn"),
        ("osu/osu_bw-gh200-validation", "alps-gh200 --nodes 2", "pass"),
        ("osu/osu_bw-mpich-gh200", "alps-gh200 --nodes 1", "pass"),
    ],
)
def test_real_runs(judge, corpus, file, words, verdict):
    [found] = judge(corpus / f"{file}.txt", *words.split(), status=int(verdict == "fail"))
    assert found["status"] == verdict


def test_a_sweep_of_other_gpus_is_not_held_against_the_machine(judge, tmp_path):
    slow = [collective([20, 20, 20])]
    file = results(tmp_path / "a100.json", series=slow, software={"GPU": "A100-SXM4-40GB"})
    assert [each["status"] for each in judge(file, "dgx-h100")] == ["unchecked"]
    assert [each["status"] for each in judge(file, "perlmutter", status=1)] == ["fail"]


def test_a_sweep_of_other_gpus_is_drawn_beside_no_prediction(gputopo, tmp_path):
    sweep = [collective([20, 20, 20])]
    file = results(tmp_path / "a100.json", series=sweep, software={"GPU": "A100-SXM4-40GB"})
    [foreign] = gputopo.json("report", file, "-t", "dgx-h100")["series"]
    assert foreign["predicted"] == [None] * 3
    assert "the results are of A100" in foreign["prediction_basis"]
    assert all(gputopo.json("report", file, "-t", "perlmutter")["series"][0]["predicted"])


def test_our_own_sweeps_are_judged_once_by_their_matrices(judge, fixtures):
    assert judge(fixtures / "h200-vm/measured-sweep.json") == []
