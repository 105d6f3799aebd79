"""Our format of results, and planning on it with --measured."""

import json

import pytest

A100 = ("-t", "dgx-a100")


@pytest.fixture
def results(tmp_path):
    def write(rate, size=8, **members):
        def cell(a, b):
            found = None if a == b else rate(a, b)
            return found and ({"outcome": found} if isinstance(found, str) else {"value": found})

        ends = [{"index": index} for index in range(size)]
        matrix = {"unit": "GB/s", "row_kind": "gpu", "column_kind": "gpu", "rows": ends}
        matrix["columns"] = ends
        matrix["cells"] = [[cell(a, b) for b in range(size)] for a in range(size)]
        document = {"format": "gputopo-measurement", "version": 1, "matrices": [matrix]}
        (tmp_path / "results.json").write_text(json.dumps(document | members))
        return tmp_path / "results.json"

    return write


@pytest.mark.parametrize(("objective", "score"), [("mean", 25), ("min", 20), ("ring", 20)])
def test_the_frozen_sample_is_scored_by_its_pairs(gputopo, fixtures, objective, score):
    sample = fixtures / "measurement-v1.json"
    chosen = gputopo.json("select", "-n", 2, "--measured", sample, "--objective", objective)
    assert chosen["measured"] and chosen["groups"][0]["score"] == pytest.approx(score)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('[{"value": 90}, ', "[", "cells[1] has 2 items"),
        ('"value": 90', '"value": -1', "cannot be right"),
        ('"version": 1', '"version": 2', "newer gputopo"),
    ],
)
def test_damaged_results_are_refused(gputopo, fixtures, old, new, words):
    text = (fixtures / "measurement-v1.json").read_text().replace(old, new)
    assert words in gputopo.refusal("select", "-n", 2, "--measured", "-", stdin=text)


@pytest.mark.parametrize("objective", ["ring", "mean", "min"])
def test_a_slow_gpu_behind_a_switch_is_avoided(gputopo, results, objective):
    path = results(lambda a, b: 100 if a == 1 else 250)
    chosen = gputopo.json("select", *A100, "-n", 4, "--measured", path, "--objective", objective)
    assert chosen["groups"][0]["gpus"] == ([4, 5, 6, 7] if objective == "ring" else [0, 2, 3, 4])
    assert chosen["groups"][0]["score"] == pytest.approx(250)


@pytest.mark.parametrize("fault", ["failed", "hung", "wrong-bytes", 20])
def test_a_faulty_pair_is_kept_apart_or_named(gputopo, results, fault):
    words = (*A100, "--measured", results(lambda a, b: fault if (a, b) == (1, 0) else 250))
    assert not {0, 1} <= set(gputopo.json("select", "-n", 7, *words)["groups"][0]["gpus"])
    assert "between GPUs 0 and 1" in gputopo("select", "-n", 8, *words).stderr


def test_a_route_goes_round_a_failed_link(gputopo, results):
    path = results(lambda a, b: "failed" if (a, b) == (0, 1) else 20)
    plan = gputopo.json("route", "-t", "dgx1-v100", "--pattern", "pair:0,1", "--measured", path)
    assert len(plan["flows"][0]["paths"][0]["gpus"]) == 3


@pytest.mark.parametrize(
    "words", [("select", "-n", 4), ("route",), ("explore",), ("run", "-n", 2, "--dry-run")]
)
def test_measured_figures_are_never_called_a_peak(gputopo, results, words):
    done = gputopo(*words, *A100, "--measured", results(lambda a, b: 250))
    assert "are measured" in done.stderr and "peak" not in done.stdout + done.stderr


def test_an_embedded_topology_serves_as_a_source_and_keeps_links_shared(gputopo, results):
    machine = json.loads(gputopo("export", *A100, "--format", "json").stdout)
    path = results(lambda a, b: 250, topology=machine)
    assert gputopo.json("show", "-t", path)["peak"][0][1] == 300
    assert gputopo.json("explore", "--measured", path)["ring_peak"] == pytest.approx(250)


def test_results_of_another_machine_or_of_none_are_refused(gputopo, results):
    path = results(lambda a, b: 250, size=4)
    assert "8 GPUs and the results have 4" in gputopo.refusal("route", *A100, "--measured", path)
    assert "holds no topology" in gputopo.refusal("show", "-t", path)


@pytest.mark.parametrize("gbps", [140, 200])
def test_a_pair_that_is_slower_than_its_links_is_avoided_or_named(gputopo, results, gbps):
    words = (*A100, "--measured", results(lambda a, b: gbps if {a, b} == {0, 1} else 250))
    free = gputopo("select", "-n", 2, *words)
    assert free.stdout == "0,2\n" and "made without GPU 1: between GPUs 0 and 1" in free.stderr
    forced = gputopo("select", "-n", 2, "--require", "0,1", *words)
    assert f"between GPUs 0 and 1, a copy gave only {gbps} GB/s" in forced.stderr


def test_a_slow_pair_is_kept_where_every_other_choice_is_slower(gputopo, results):
    def rate(a, b):
        return 100 if max(a, b) > 2 else 200 if {a, b} == {0, 1} else 250

    assert gputopo("select", "-n", 3, *A100, "--measured", results(rate)).stdout == "0,1,2\n"


@pytest.mark.parametrize("objective", ["ring", "mean", "min"])
def test_a_gpu_without_figures_is_avoided_or_named(gputopo, results, objective):
    path = results(lambda a, b: None if 0 in (a, b) else 250)
    words = (*A100, "--measured", path, "--objective", objective)
    assert gputopo("select", "-n", 2, *words).stdout == "1,2\n"
    assert "no figure for GPU 0" in gputopo("select", "-n", 8, *words).stderr


def test_no_score_is_given_up_for_a_pair_that_a_ring_can_avoid(gputopo, results):
    path = results(lambda a, b: 228 if max(a, b) > 3 else 220 if {a, b} == {0, 2} else 250)
    chosen = gputopo.json("select", "-n", 4, *A100, "--measured", path)
    assert (chosen["groups"][0]["gpus"], chosen["bound"]) == ([0, 1, 2, 3], pytest.approx(250))


def test_the_pairs_of_a_healthy_mi250_node_raise_no_doubt(gputopo, corpus):
    path = corpus / "transferbench/mi250-8gcd-p2p-4M.txt"
    assert "slower" not in gputopo("select", "-t", "frontier", "--measured", path, "-n", 8).stderr


def with_second_test(path, change):
    """Adds a slower test, which is not the one that gives the rates."""
    document = json.loads(path.read_text())
    other = json.loads(json.dumps(document["matrices"][0]).replace("250", "240"))
    for a, row in enumerate(other["cells"]):
        row[:] = [cell and (change(a, b) or cell) for b, cell in enumerate(row)]
    document["matrices"].append(other | {"name": "other"})
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("objective", ["ring", "mean", "min"])
@pytest.mark.parametrize("cell", [{"outcome": "hung"}, {"value": 30}])
def test_a_pair_that_fails_in_another_test_is_kept_apart(gputopo, results, objective, cell):
    path = with_second_test(results(lambda a, b: 250), lambda a, b: {a, b} == {0, 1} and cell)
    gputopo("check", "dgx-a100", "--measured", path, status=1)
    done = gputopo("select", "-n", 2, *A100, "--measured", path, "--objective", objective)
    assert done.stdout != "0,1\n" and "between GPUs 0 and 1" in done.stderr
    assert "figures speak against the first 2 GPUs" in done.stderr


@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_gpu_that_fails_in_another_test_is_left_out_or_named(gputopo, results, count):
    path = with_second_test(results(lambda a, b: 250), lambda a, b: 0 in (a, b) and {"value": 30})
    words = ("select", *A100, "--measured", path, "-n")
    done = gputopo(*words, count)
    assert "0" not in done.stdout and "made without GPU 0: GPU 0 is slow" in done.stderr
    assert "holds what the check fails: GPU 0 is slow" in gputopo(*words, 8).stderr


def test_groups_keep_a_faulty_pair_apart_with_neither_left_out(gputopo, results):
    path = results(lambda a, b: "hung" if (a, b) == (0, 1) else 250)
    chosen = gputopo.json("select", "--groups", 2, *A100, "--measured", path)
    assert chosen["optimal"] and chosen["warnings"] == []
    assert not any({0, 1} <= set(group["gpus"]) for group in chosen["groups"])


def test_staged_copies_share_their_uplink_and_a_pair_is_quoted_as_measured(gputopo, results):
    path = results(lambda a, b: 3.06 if a // 4 == b // 4 else 4.29)
    document = json.loads(path.read_text())
    document["matrices"][0] |= {"bidirectional": True, "peer_access": False}
    path.write_text(json.dumps(document))
    wiring = "".join(f"\tGPU{b}" for b in range(8)) + "\n"
    for a in range(8):
        cells = (" X " if a == b else "PIX" if a // 4 == b // 4 else "SYS" for b in range(8))
        wiring += "\t".join([f"GPU{a}", *cells]) + "\n"
    done = gputopo("select", "-n", 4, "-t", "-", "--measured", path, stdin=wiring)
    assert done.stdout == "0,1,4,5\n"
    assert "ring rate 3.06 GB/s" in done.stderr and "pair 0 and 1 at 3.06 GB/s" in done.stderr


def test_with_no_wiring_a_gpus_pairs_share_its_best_rate(gputopo, results):
    words = ("--measured", results(lambda a, b: 372 if a % 2 == b % 2 else 370))
    assert gputopo.json("select", "-n", 8, *words)["bound"] == pytest.approx(372)
    explored = gputopo.json("explore", *words)
    assert explored["ring_peak"] == explored["cut_bound"] == pytest.approx(372)
    assert 300 < max(each["busbw"] for each in explored["predictions"]) <= 372
    for policy in ("relay", "split"):
        routed = gputopo("route", *words, "--policy", policy)
        assert "18.8 ms" in routed.stdout.splitlines()[0] and "early" not in routed.stderr


def rack_rate(a, b):
    return min(700 + gpu * 29 % 72 / 2 for gpu in (a, b))


@pytest.mark.parametrize("wiring", [("-t", "gb200-nvl72"), ()])
def test_on_a_rack_the_best_links_are_a_sort(gputopo, results, wiring):
    chosen = gputopo.json("select", *wiring, "--measured", results(rack_rate, 72), "-n", 36)
    assert chosen["optimal"] and chosen["bound"] == pytest.approx(718)
    assert chosen["groups"][0]["gpus"] == [gpu for gpu in range(72) if gpu * 29 % 72 >= 36]


@pytest.mark.parametrize(
    "words, held", [("-n 48", 0), ("--groups 9", 0), ("-n 64", 0), ("-n 66", 2)]
)
def test_a_rack_with_bad_pairs_is_proven(gputopo, results, words, held):
    bad = [{gpu, gpu + 5} for gpu in range(0, 64, 8)]
    path = results(lambda a, b: 100 if {a, b} in bad else rack_rate(a, b), 72)
    chosen = gputopo.json("select", "-t", "gb200-nvl72", "--measured", path, *words.split())
    assert chosen["optimal"]
    assert sum(pair <= set(group["gpus"]) for pair in bad for group in chosen["groups"]) == held


@pytest.mark.parametrize("fault", ["gpu", "pair"])
def test_a_stronger_model_is_not_worth_a_fault(gputopo, results, fault):
    def rate(a, b):
        if fault == "gpu":
            return 2 if 0 in (a, b) else 20
        return "hung" if {a, b} == {0, 1} else 20

    path = results(rate)
    document = json.loads(path.read_text())
    for side in ("rows", "columns"):
        for end in document["matrices"][0][side]:
            end["model"] = "A100-PCIE-40GB" if end["index"] < 2 else "Tesla T4"
    path.write_text(json.dumps(document))
    chosen = gputopo.json("select", "-n", 2, "--measured", path)["groups"][0]
    assert chosen["gpus"] != [0, 1] and chosen["score"] == pytest.approx(20)


def test_all_gpus_are_those_that_the_check_does_not_fail(gputopo, results):
    path = results(lambda a, b: 30 if 0 in (a, b) else 250)
    assert gputopo("select", "-n", "all", *A100, "--measured", path).stdout == "1,2,3,4,5,6,7\n"
