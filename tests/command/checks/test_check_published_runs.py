"""No published result fails unless its record has a fault."""

import json

TOOLS = "nccl-tests nvbandwidth osu p2pBandwidthLatencyTest rocm-bandwidth-test transferbench"


def records(folder):
    return json.loads((folder / "expected.json").read_text())


def failures(gputopo, *words):
    done = gputopo("check", "--json", *words, status=(0, 1, 2))
    found = json.loads(done.stdout)["findings"] if done.stdout else []
    return [each["id"] for each in found if each["status"] == "fail"], done.returncode


def test_results_of_one_node(gputopo, corpus):
    known = records(corpus)
    for tool in TOOLS.split():
        for path in (corpus / tool).iterdir():
            if "fault" not in known.get(f"{tool}/{path.name}", {}):
                assert failures(gputopo, "--measured", path) == ([], 0), path


def test_sweeps_against_their_machines(gputopo, clusters):
    sweeps = {name: each for name, each in records(clusters).items() if "nccl-sweeps/" in name}
    assert len(sweeps) > 30
    for name, record in sweeps.items():
        machine = record["machine"].split()[0]
        source = clusters / machine if machine.endswith(".xml") else machine
        words = [source, "--nodes", record["nodes"], "--measured", clusters / name]
        failed, status = failures(gputopo, *words)
        failed = [each for each in failed if each.startswith(("collective", "measured", "wrong"))]
        assert bool(failed) == ("fault" in record), name
        assert status != 2 or "busbw" not in (clusters / name).read_text(), name


def test_healthy_pairs_of_nodes_pass(gputopo, clusters):
    for path in sorted((clusters / "nccl-pairs/h100-10nodes-1gpu").iterdir()):
        assert failures(gputopo, "dgx-h100", "--measured", path) == ([], 0), path


def test_just_the_pairs_that_stopped_did_not_finish(gputopo, clusters):
    name = "nccl-pairs/h100-17nodes-1gpu/"
    record = records(clusters)[name]
    found = gputopo.json("check", clusters / name, status=1)["findings"]
    stopped = [each for each in found if each["id"] == "measured-unfinished"]
    assert len(stopped) == record["files"] - record["sendrecv_complete"]


def test_logs_of_nccl_itself(gputopo, clusters):
    for name, record in records(clusters).items():
        if name.startswith("nccl-log/") and "fault" not in record:
            assert failures(gputopo, "--measured", clusters / name)[0] == [], name
