import dataclasses
import json
import pickle
import re
import shutil
from xml.etree import ElementTree

import gputopo
import numpy as np
import pytest
from nccl_logs import STAGED, failed_send, job_log
from numpy.testing import assert_array_equal


def as_dicts(items):
    return [dataclasses.asdict(item) for item in items]


def with_arguments(printed):
    """The command's JSON, with its remedies as Python spells them."""
    return json.loads(re.sub(r"--(expect|nodes)\b", r"\1=", json.dumps(printed)))


def test_every_catalog_machine_has_the_figures_of_show(command):
    assert gputopo.catalog() == [machine["name"] for machine in command("catalog")["machines"]]
    for name in gputopo.catalog():
        topology, shown = gputopo.load(name), command("show", "-t", name)
        assert [gpu.numa for gpu in topology.gpus] == [gpu["numa"] for gpu in shown["gpus"]]
        assert [nic.peak for nic in topology.nics] == [nic["peak"] for nic in shown["nics"]]
        assert_array_equal(topology.peak, np.array(shown["peak"], dtype=float))
        assert_array_equal(topology.links, np.array(shown["links"], dtype=float))


def test_texts_are_short_unless_all_is_set():
    machine = gputopo.load("mi300x")
    assert str(machine).startswith("mi300x: 8 MI300X") and "XG1 64" not in str(machine)
    assert "XG1 64" in machine.describe(all=True)
    assert str(gputopo.check(machine)).endswith("; all=True says why\n")
    assert "the IOMMU's mode [iommu]" in str(gputopo.check(machine, all=True))


def test_text_loads_as_its_file_does_with_the_facts_given(fixtures, command):
    file = fixtures / "nvidia-smi-cube-mesh.txt"
    peak = np.array(command("show", "-t", file, "--gpu-model", "P100")["peak"], dtype=float)
    assert_array_equal(gputopo.load(file, gpu_model="P100").peak, peak)
    for content in file.read_text(), file.read_text().encode("utf-16"):
        assert_array_equal(gputopo.parse(content, gpu_model="P100").peak, peak)


def test_a_topology_draws_itself_converts_and_pickles():
    topology = gputopo.load("dgx1-v100")
    assert ElementTree.fromstring(topology._repr_svg_()).tag.endswith("svg")
    assert topology._repr_svg_() in topology._repr_html_()
    assert "GPU 7" in str(topology)
    assert topology.to_pandas("peak").loc[0, 3] == 50
    assert list(topology.to_pandas()["index"]) == list(range(8))
    assert_array_equal(pickle.loads(pickle.dumps(topology)).peak, topology.peak)


@pytest.mark.parametrize("objective", ["ring", "mean", "min"])
def test_select_gives_the_commands_groups(command, objective):
    found = gputopo.select("dgx1-v100", 3, objective, groups=2, require=[7], exclude=[0])
    flags = f"-t dgx1-v100 -n 3 --objective {objective} --groups 2 --require 7 --exclude 0"
    assert as_dicts(found.groups) == command("select", *flags.split())["groups"]
    assert found.to_pandas().score.dtype == float


def test_select_keeps_to_the_environment(monkeypatch):
    monkeypatch.setenv("GPUTOPO_TOPOLOGY", "dgx1-v100")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert gputopo.select(None, 4).gpus == [4, 5, 6, 7]
    assert gputopo.select(None, 4, masks=False).gpus == [0, 1, 2, 3]


def test_select_plans_on_measured_figures(fixtures, command):
    file = fixtures / "pairs-synthetic-dgx1.csv"
    found = gputopo.select(gputopo.load_measurement(file), 4, "mean")
    expected = command("select", "-n", 4, "--objective", "mean", "--measured", file)
    assert as_dicts(found.groups) == expected["groups"]


def test_errors_have_the_commands_messages(command):
    with pytest.raises(gputopo.InputError) as error:
        gputopo.load("dgx-z1")
    assert str(error.value) == command("show", "-t", "dgx-z1")
    with pytest.raises(gputopo.Unavailable) as error:
        gputopo.select("dgx1-v100", 9)
    assert str(error.value) == command("select", "-t", "dgx1-v100", "-n", 9)
    with pytest.raises(gputopo.InputError, match="caf"):
        gputopo.load("caf\udce9.xml")


def test_place_gives_the_plan_of_bind(command):
    plan = gputopo.place("dgx-h100", 4, gpus_per_rank=2, cpus=range(2, 100))
    flags = "-t dgx-h100 --ranks 4 --gpus-per-rank 2 --cpus 2-99"
    assert as_dicts(plan.ranks) == command("bind", *flags.split())["ranks"]
    assert list(plan.to_pandas().local_rank) == [0, 1, 2, 3]


@pytest.mark.parametrize("policy", ["relay", "split", "greedy"])
def test_route_gives_the_commands_paths(command, policy):
    plan = gputopo.route("dgx1-v100", "gather:0", policy)
    expected = command("route", "-t", "dgx1-v100", "--pattern", "gather:0", "--policy", policy)
    assert (plan.policy, plan.seconds) == (policy, expected["seconds"])
    assert [as_dicts(f.paths) for f in plan.flows] == [f["paths"] for f in expected["flows"]]
    assert plan.to_pandas().share.sum() == pytest.approx(7)


def test_traffic_may_be_an_array_or_a_file(tmp_path):
    traffic = np.array([[0, 5e9], [0, 0]])
    np.savetxt(tmp_path / "traffic.csv", traffic, delimiter=",")
    for pattern in traffic, tmp_path / "traffic.csv":
        plan = gputopo.route("dgx1-v100", pattern, gpus=[0, 3])
        assert [(flow.source, flow.target) for flow in plan.flows] == [(0, 3)]
        assert plan.seconds == pytest.approx(0.1)
    (tmp_path / "traffic.csv").write_text("0,-1\n0,0\n")
    with pytest.raises(gputopo.InputError, match="traffic.csv: line 1"):
        gputopo.route("dgx1-v100", tmp_path / "traffic.csv", gpus=[0, 3])


def test_explore_gives_the_commands_rings_and_predictions(command):
    found = gputopo.explore(
        "dgx-h100", 2, add=[("dgx-a100", 1)], without="gpu:3@1", rank=9, sizes=[1024, "1G"]
    )
    flags = "-t dgx-h100 --nodes 2 --add dgx-a100:1 --without gpu:3@1 --rank 9 --bytes 1024,1G"
    expected = command("explore", *flags.split())
    assert (found.ranks, found.ring_peak) == (23, expected["ring_peak"])
    assert as_dicts(found.rings) == expected["rings"]
    assert found.to_pandas().to_dict("records") == expected["predictions"]
    assert found.rank == expected["rank"]
    assert gputopo.explore("dgx1-v100", gpus=[2]).predictions == []


def test_explore_gives_the_commands_layout(command):
    expected = command("explore", "-t", "dgx1-v100", "--nodes", "4", "--layout", "tp=8,dp=4")
    for layout in ("tp=8,dp=4", {"tp": 8, "dp": 4}):
        assert as_dicts(gputopo.explore("dgx1-v100", 4, layout=layout).layout) == expected["layout"]


@pytest.mark.filterwarnings("ignore::gputopo.GputopoWarning")
@pytest.mark.parametrize("format", ["json", "nccl-topo", "nccl-graph", "dot", "svg"])
def test_export_gives_the_commands_text(command, tmp_path, format):
    text = gputopo.export("dgx-h100", format, tmp_path / "out")
    assert text == command("export", "-t", "dgx-h100", "-f", format)["content"]
    assert (tmp_path / "out").read_text() == text


def test_each_kind_of_result_has_the_figures_of_report(fixtures, command):
    for file in (fixtures / "results").iterdir():
        result, expected = gputopo.load_measurement(file), command("report", file)
        for ours, theirs in zip(result.matrices, expected["matrices"], strict=True):
            assert_array_equal(ours.measured, np.array(theirs["measured"], dtype=float))
        for ours, theirs in zip(result.series, expected["series"], strict=True):
            assert_array_equal(ours.values, np.array(theirs["values"], dtype=float))
        cells = sum(matrix.measured.size for matrix in result.matrices)
        assert len(result.to_pandas()) == cells + sum(len(one.bytes) for one in result.series)


def test_a_figure_takes_the_commands_style(fixtures, command, tmp_path):
    file = fixtures / "pairs-synthetic-dgx1.csv"
    style = {"colours": "cividis", "scale": "linear", "range": (5, 60), "size": (7, 3)}
    names = {"file_labels": "A", "device_kinds": "GCD", "panel_titles": ["(a)"]}
    report = gputopo.report(file, topology="dgx1-v100", diagonal="memory", **style, **names)
    flags = "--colours cividis --scale linear --range 5:60 --size 7x3 --diagonal memory"
    flags += " --file-label A --device-kind GCD --panel-title (a) -t dgx1-v100"
    command("report", file, *flags.split(), "-o", tmp_path / "theirs.svg")
    assert (
        pickle.loads(pickle.dumps(report)).render("svg") == (tmp_path / "theirs.svg").read_bytes()
    )
    assert report.matrices[0].slow == {(5, 6): "link 5-6", (6, 5): "link 5-6"}
    for wrong in {"range": 5}, {"size": "7x3"}, {"size": 0}, {"colours": "jet"}:
        with pytest.raises(gputopo.InputError, match=next(iter(wrong))):
            gputopo.report(file, topology="dgx1-v100", **wrong)


def test_a_report_saves_the_commands_files(fixtures, command, tmp_path):
    file = fixtures / "pairs-synthetic-dgx1.csv"
    report = gputopo.report(file, topology="dgx1-v100", title="Rack <7>", view="share")
    for ending in "svg", "png", "csv", "html", "txt":
        ours, theirs = tmp_path / f"ours.{ending}", tmp_path / f"theirs.{ending}"
        report.save(ours)
        flags = "-t", "dgx1-v100", "--title", "Rack <7>", "--view", "share", "-o", theirs
        shares = command("report", file, *flags)["matrices"][0]["of_peak"]
        assert ours.read_bytes() == theirs.read_bytes()
    assert_array_equal(report.matrices[0].of_peak, np.array(shares, dtype=float))
    assert report.render("pdf").startswith(b"%PDF")
    assert ElementTree.fromstring(report._repr_svg_()).tag.endswith("svg")
    with pytest.raises(gputopo.InputError, match="end it in"):
        report.save(tmp_path / "report.docx")


def test_check_gives_the_commands_jobs(command, tmp_path):
    (log := tmp_path / "job.log").write_text(job_log(odd={"net": STAGED}) + failed_send(0, 1))
    verdict, expected = gputopo.check(log), command("check", log)
    assert not verdict and verdict.jobs[0].transports == ["NET/IB", "P2P"]
    assert as_dicts(verdict.findings) == expected["findings"]
    assert as_dicts(verdict.jobs) == expected["jobs"]


def test_a_report_of_hosts_takes_a_folder_and_a_network(command, tmp_path):
    fabric, folder = tmp_path / "topology.conf", tmp_path / "runs"
    leaves = "SwitchName=a Nodes=gpu00[0,2,4]", "SwitchName=b Nodes=gpu00[1,3,5]"
    fabric.write_text("\n".join([*leaves, "SwitchName=top Switches=a,b"]))
    folder.mkdir()
    for a in range(5):
        rows = [f"gpu00{a},gpu00{b},{20 if 4 in (a, b) else 48}" for b in range(a + 1, 6)]
        (folder / f"{a}.csv").write_text("\n".join(["src_host,dst_host,Bandwidth GB/s", *rows]))
    report = pickle.loads(pickle.dumps(gputopo.report(folder, network=fabric)))
    expected = command("report", folder, "--network", fabric, "-o", tmp_path / "theirs.svg")
    assert report.render("svg") == (tmp_path / "theirs.svg").read_bytes()
    assert as_dicts(report.runs) == expected["runs"]
    assert set(report.to_pandas().query("standing == 'slow'").blamed) == {"gpu004"}


def test_check_gives_the_commands_findings(fixtures, command, tmp_path):
    for name in "capture-v1.json", "nvidia-smi-cube-mesh.txt", "measurement-v1.json":
        shutil.copy(fixtures / name, tmp_path)
    (tmp_path / "notes.txt").write_text("no machine")
    verdict = gputopo.check(tmp_path, expect="dgx1-v100")
    expected = command("check", tmp_path, "--expect", "dgx1-v100")
    assert as_dicts(verdict.findings) == with_arguments(expected["findings"])
    assert as_dicts(verdict.groups) == expected["groups"]
    file = fixtures / "pairs-synthetic-dgx1.csv"
    findings = gputopo.check(gputopo.load("dgx1-v100"), measured=file).findings
    expected = command("check", "dgx1-v100", "--measured", file)
    assert as_dicts(findings) == with_arguments(expected["findings"])
    with pytest.raises(gputopo.InputError, match="notes.txt"):
        gputopo.check(tmp_path / "notes.txt")


def test_a_verdict_is_false_until_its_faults_are_waived():
    verdict = gputopo.check("dgx1-v100", expect="dgx-h100")
    assert not verdict and str(verdict).startswith("FAIL")
    failed = [finding.id for finding in verdict.findings if finding.status == "fail"]
    with pytest.warns(gputopo.GputopoWarning, match="typo") as warnings:
        assert gputopo.check("dgx1-v100", expect="dgx-h100", waive=[*failed, "typo"])
    assert warnings[0].filename == __file__


def test_added_nodes_may_be_written_as_for_the_command():
    assert gputopo.explore("dgx-h100", add="dgx-a100:2").ranks == 24
    with pytest.raises(gputopo.InputError, match="add holds 2; give"):
        gputopo.explore("dgx-h100", add=("dgx-a100", 2))


def test_sums_over_all_peers_are_kept():
    totals = [{"name": "all to one", "gpus": [0, 2], "values": [260, None]}]
    text = json.dumps({"format": "gputopo-measurement", "version": 1, "totals": totals})
    (found,) = gputopo.parse_measurement(text).totals
    assert found.gpus == [0, 2]
    assert_array_equal(found.values, [260, np.nan])


@pytest.mark.filterwarnings("ignore::gputopo.GputopoWarning")
def test_a_mixed_cluster_has_a_graph_file_for_each_kind():
    mixed = gputopo.explore("dgx-a100", 2, add="perlmutter:2")
    assert 'gpu dev="0x7"' in mixed.nccl_graph(kind=0)
    assert 'gpu dev="0x7"' not in mixed.nccl_graph(kind=1)
    with pytest.raises(gputopo.InputError, match="kind"):
        mixed.nccl_graph()
