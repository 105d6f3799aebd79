"""The check command: its sources, fleets, waivers and formats."""

import copy
import json
import os
import random
import subprocess
import time

import kfd_tree
import pytest


@pytest.fixture(scope="module")
def good(gputopo):
    return json.loads(gputopo("export", "--format", "json", "-t", "dgx1-v100").stdout)


def renumbered(machine, seed):
    machine = copy.deepcopy(machine)
    host = machine["hosts"][0]
    host["name"] = f"host{seed}"
    order = random.Random(seed).sample(range(8), 8)
    for gpu in host["gpus"]:
        gpu["index"] = order[gpu["index"]]
        gpu["uuid"] = f"GPU-{gpu['index']:08x}-c0da-4000-8000-{seed:012x}"
    for link in host["links"]:
        link["pairs"] = [[order[a], order[b]] for a, b in link["pairs"]]
    return machine


def without_a_link(machine):
    """Gives the machine, and the pair that lost its link."""
    machine = copy.deepcopy(machine)
    return machine, sorted(machine["hosts"][0]["links"][1]["pairs"].pop())


def save(folder, machines):
    folder.mkdir(exist_ok=True)
    for name, machine in machines.items():
        (folder / name).write_text(json.dumps(machine))
    return folder


def alike(machine, count, prefix="n"):
    return {f"{prefix}{i}": renumbered(machine, i) for i in range(count)}


def having(result, *statuses):
    return [each for each in result["findings"] if each["status"] in statuses]


def names(findings):
    return {os.path.basename(each["source"]) for each in findings}


def test_nodes_that_differ_in_names_and_numbering_are_one_group(gputopo, good, tmp_path):
    result = gputopo.json("check", save(tmp_path, alike(good, 12)))
    assert [len(group["sources"]) for group in result["groups"]] == [12]
    assert not having(result, "fail", "warn")


def test_the_odd_node_fails_by_its_own_numbering(gputopo, good, tmp_path):
    broken, pair = without_a_link(renumbered(good, 99))
    result = gputopo.json("check", save(tmp_path, {"a-odd": broken} | alike(good, 5)), status=1)
    assert names(having(result, "fail", "warn")) == {"a-odd"}
    assert sorted({gpu for each in having(result, "fail") for gpu in each["gpus"]}) == pair
    assert [group["odd"] for group in result["groups"]] == [False, True]


def test_two_large_kinds_are_two_groups(gputopo):
    result = gputopo.json("check", *["dgx-h100"] * 6, *["perlmutter"] * 4)
    assert [(len(g["sources"]), g["odd"]) for g in result["groups"]] == [(6, False), (4, False)]
    assert not having(result, "fail")


def test_one_ring_is_told_from_two(gputopo, good, tmp_path):
    machines = {}
    for name, size in (("one", 8), ("two", 4)):
        machines[name] = copy.deepcopy(good)
        host = machines[name]["hosts"][0]
        pairs = [[i, i // size * size + (i + 1) % size] for i in range(8)]
        host["links"] = [{"kind": "nvlink", "count": 3, "pairs": pairs}]
        for gpu in host["gpus"]:
            gpu["parent"] = "sw0"
    assert len(gputopo.json("check", save(tmp_path, machines))["groups"]) == 2


def test_unreadable_files_fail_and_do_not_stop_a_fleet(gputopo, good, tmp_path):
    save(tmp_path, alike(good, 3))
    (tmp_path / "cut").write_text(json.dumps(good)[:200])
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "empty").touch()
    result = gputopo.json("check", tmp_path, status=1)
    assert {each["id"] for each in having(result, "fail")} == {"unreadable"}
    assert names(having(result, "fail")) == {"cut", "pipe", "empty"}
    gputopo("check", tmp_path, "--waive", "unreadable")
    assert len(result["groups"][0]["sources"]) == 3
    assert "cut" in gputopo.refusal("check", tmp_path / "cut")


def test_a_kfd_directory_is_one_node(gputopo, tmp_path):
    trees = [kfd_tree.mi250(tmp_path / name) for name in "ab"]
    assert gputopo.json("check", trees[0])["groups"] == []
    assert len(gputopo.json("check", tmp_path)["groups"][0]["sources"]) == 2


def test_a_fleets_text_is_short_and_leads_with_failures(gputopo, good, tmp_path):
    save(tmp_path, alike(good, 100) | {"odd": without_a_link(good)[0]})
    lines = gputopo("check", tmp_path, status=1).stdout.splitlines()
    assert lines[0].startswith("FAIL: 101 sources")
    assert lines[2].startswith("FAIL") and lines[3].endswith("/odd")
    assert len(lines) < 50


def test_waived_findings_are_listed_but_do_not_fail(gputopo, good, tmp_path):
    save(tmp_path, {"odd": without_a_link(good)[0]})
    words = ["check", "-t", tmp_path / "odd", "--expect", "dgx1-v100"]
    ids = [each["id"] for each in having(gputopo.json(*words, status=1), "fail")]
    rules = [word for each in ids for word in ("--waive", each.split(":")[0])]
    assert all(each["waived"] for each in having(gputopo.json(*words, *rules), "fail"))
    (tmp_path / "ids").write_text("# known\r\n" + "".join(f"{each} # why\r\n" for each in ids))
    done = gputopo(*words, "--waive", tmp_path / "ids")
    assert "WAIVED" in done.stdout and done.stderr == ""
    assert "matches no finding" in gputopo(*words, "--waive", ids[0][:3], status=1).stderr


def test_names_stay_text(gputopo, good, tmp_path):
    save(tmp_path, {'a"b\\c\n\x1b[2J': good})
    assert "\x1b" not in gputopo("check", tmp_path).stdout
    metrics = gputopo("check", tmp_path, "--format", "prometheus").stdout
    assert r"a\"b\\c" in metrics and "\x1b" not in metrics
    assert all(line.startswith(("# ", "gputopo_check_")) for line in metrics.splitlines())


def test_output_goes_to_a_file_in_the_format_of_its_ending(gputopo, tmp_path):
    assert gputopo("check", "dgx-h100", "-o", tmp_path / "node.prom").stdout == ""
    assert "\ngputopo_check_failed 0\n" in (tmp_path / "node.prom").read_text()


def metrics(path):
    return dict(line.rsplit(" ", 1) for line in path.read_text().splitlines() if line[0] != "#")


def test_metrics_carry_their_time(gputopo, tmp_path):
    before = int(time.time())
    gputopo("check", "dgx-h100", "-o", tmp_path / "node.prom")
    found = metrics(tmp_path / "node.prom")
    assert before <= int(found["gputopo_check_timestamp_seconds"]) <= time.time()
    assert found["gputopo_check_finished"] == "1"


@pytest.mark.parametrize(
    ("words", "status"), [(["absent"], 2), (["dgx2", "--expect", "absent"], 2), ([], 3)]
)
def test_a_check_that_breaks_off_leaves_no_healthy_metrics(gputopo, tmp_path, words, status):
    path = tmp_path / "node.prom"
    gputopo("check", "dgx-h100", "-o", path)
    gputopo("check", *words, "-o", path, env={"HWLOC_FSROOT": gputopo.gpuless_root}, status=status)
    found = metrics(path)
    assert (found["gputopo_check_failed"], found["gputopo_check_finished"]) == ("1", "0")


def test_a_check_that_is_killed_leaves_no_verdict(gputopo, tmp_path):
    path, source = tmp_path / "node.prom", tmp_path / "pipe"
    gputopo("check", "dgx-h100", "-o", path)
    os.mkfifo(source)
    with subprocess.Popen([gputopo.path, "check", source, "-o", path]) as check, source.open("w"):
        check.kill()
    assert metrics(path)["gputopo_check_finished"] == "0"
    assert "gputopo_check_failed" not in metrics(path)


def test_metrics_of_a_failed_check_replace_no_other_file(gputopo, tmp_path):
    node = tmp_path / "node.prom"
    gputopo("export", "--format", "json", "-t", "dgx-h100", "-o", node)
    saved = node.read_text()
    assert "would overwrite" in gputopo.refusal("check", tmp_path, "-o", node)
    assert node.read_text() == saved


def test_strict_makes_warnings_fail_unless_they_are_waived(gputopo):
    assert having(gputopo.json("check", "dgx-h100", "dgx2"), "warn")
    result = gputopo.json("check", "dgx-h100", "dgx2", "--strict", status=1)
    assert having(result, "fail") and not having(result, "warn")
    gputopo("check", "dgx-h100", "dgx2", "--strict", "--waive", "fleet-odd")


def test_a_live_machine_with_no_gpu_is_not_a_pass(gputopo):
    env = {"HWLOC_FSROOT": gputopo.gpuless_root, "GPUTOPO_TOPOLOGY": "dgx-h100"}
    result = gputopo.json("check", env=env, status=3)
    assert result["status"] != "pass"
    assert "dgx-h100" not in names(result["findings"])
    assert gputopo("check", "--waive", "gpu-count", env=env).stderr == ""


def test_a_capture_gives_the_findings_of_its_live_machine(gputopo, nvml, tmp_path):
    env = nvml("cube-mesh")
    gputopo("capture", "-o", tmp_path / "node", env=env)
    live, saved = gputopo.json("check", env=env), gputopo.json("check", tmp_path / "node")
    assert [(each["id"], each["status"]) for each in live["findings"]] == [
        (each["id"], each["status"]) for each in saved["findings"]
    ]


def test_a_result_is_judged_alone_however_it_is_given(gputopo, fixtures):
    path = fixtures / "results" / "osu_bw.txt"
    result = gputopo.json("check", "--measured", path)
    assert names(result["findings"]) == {"osu_bw.txt"}
    assert gputopo.json("check", path) == result


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["dgx2", "--format", "xml"], "text, json, prometheus or hosts"),
        (["dgx2", "--json", "--format", "text"], "contradicts"),
        (["dgx2", "--waive", "./absent"], "absent"),
        (["dgx2", "dgx2", "--gpu-model", "none"], "unknown GPU model"),
        (["-", "--expect", "-"], "only once"),
        (["absent", "gone"], "none of the 2 sources"),
    ],
)
def test_bad_usage_is_refused(gputopo, words, said):
    assert said in gputopo.refusal("check", *words)


def test_what_a_large_group_leaves_unchecked_is_said_once(gputopo):
    alone = having(gputopo.json("check", "dgx-h100"), "unchecked")
    together = having(gputopo.json("check", *["dgx-h100"] * 70), "unchecked")
    assert alone and [each["id"] for each in together] == [each["id"] for each in alone]
    assert all("on all 70 nodes" in each["message"] for each in together)


def test_the_output_may_lie_in_the_folder_but_not_replace_a_node(gputopo, tmp_path):
    node = tmp_path / "node.json"
    gputopo("export", "--format", "json", "-t", "dgx-h100", "-o", node)
    saved = node.read_text()
    assert "would overwrite" in gputopo.refusal("check", tmp_path, "-o", node)
    with node.open() as piped:
        words = [gputopo.path, "export", "-t", "-", "--format", "dot", "-o", node]
        assert subprocess.run(words, stdin=piped, capture_output=True).returncode == 2
    assert node.read_text() == saved
    for _ in range(2):
        gputopo("check", tmp_path, "-o", tmp_path / "verdict.json")
