"""`measure`: the host back end for real, and the schedule and its safety on the CUDA stand-in."""

import json
import signal
import subprocess

import pytest


def between_gpus(result, size=1 << 20):
    return next(
        matrix
        for matrix in result["matrices"]
        if matrix["bytes"] == size and not matrix["bidirectional"] and len(matrix["rows"]) > 1
        if matrix["rows"] == matrix["columns"]
    )


def test_the_host_is_measured_and_saved_whole(gputopo, tmp_path):
    file = tmp_path / "node.json"
    printed = gputopo.json("measure", "--backend", "host", "--sizes", "1M", "-o", file)
    assert printed["matrices"] == gputopo.json("report", file)["matrices"]
    assert {matrix["unit"] for matrix in printed["matrices"]} == {"GB/s", "us"}
    copies = next(m for m in printed["matrices"] if m["unit"] == "GB/s")
    assert copies["method"] == "memcpy"
    assert copies["measured"][0][0] > 0


def test_a_sweep_gives_a_series(gputopo):
    series = gputopo.json("measure", "--backend", "host", "--sizes", "64K:1M:4")["series"]
    assert series[0]["bytes"] == [64 << 10, 256 << 10, 1 << 20]


def test_an_earlier_result_is_kept(gputopo, tmp_path):
    file = tmp_path / "node.json"
    file.write_text("earlier")
    gputopo("measure", "--backend", "host", "--sizes", "64K", "-o", file)
    assert (tmp_path / "node.json.1").read_text() == "earlier"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "/no/such/folder/node.json"], "cannot write"),
        (["--backend", "opencl"], "opencl"),
        (["--timeout", "0"], "--timeout"),
        (["--resume"], "-o FILE"),
    ],
)
def test_bad_requests_are_refused_before_measuring(gputopo, words, cause):
    assert cause in gputopo.refusal("measure", *words)


def test_eight_gpus_on_a_switch_take_seven_rounds(gputopo, nvml, cuda, tmp_path):
    driver = nvml("nvswitch")
    gpus = gputopo.json("show", env=driver)["gpus"]
    env = cuda([(gpu["uuid"], gpu["bus_id"]) for gpu in gpus])
    env = (
        driver | env | {"LD_LIBRARY_PATH": f"{driver['LD_LIBRARY_PATH']}:{env['LD_LIBRARY_PATH']}"}
    )
    file = tmp_path / "node.json"
    result = gputopo.json("measure", "--parallel", "--sizes", "64K", "-o", file, env=env)
    assert any("56 pairs in 7 rounds" in note for note in json.loads(file.read_text())["notes"])
    assert all(None not in row for row in between_gpus(result, 64 << 10)["of_peak"])


def test_wrong_bytes_are_loud_and_give_no_figure(gputopo, cuda):
    env = cuda(2) | {"GPU_STANDIN_FAULTS": "corrupt:0>1"}
    done = gputopo("measure", "--json", "--sizes", "1M", env=env, status=1)
    assert "WRONG BYTES" in done.stderr
    rates = between_gpus(json.loads(done.stdout))["measured"]
    assert rates[0][1] is None
    assert rates[1][0] > 0


def test_ctrl_c_keeps_what_was_measured_and_resume_finishes(gputopo, cuda, tmp_path):
    file = tmp_path / "node.json"
    words = ["measure", "--sizes", "1M", "-o", file]
    env = cuda(3) | {"GPU_STANDIN_FAULTS": "corrupt:0>1,hang:2>1"}
    with subprocess.Popen([gputopo.path, *words], env=env, stderr=subprocess.PIPE) as child:
        assert any(b"WRONG BYTES" in line for line in child.stderr)  # begun; the hang holds it
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 128 + signal.SIGINT
    assert between_gpus(gputopo.json("report", file))["measured"][2][1] is None
    finished = gputopo.json(*words, "--resume", env=cuda(3), status=1)
    assert between_gpus(finished)["measured"][2][1] > 0
    assert "another machine" in gputopo.refusal(*words, "--resume", env=cuda(3, host=1))


def test_runs_that_share_a_name_lose_no_result(gputopo, tmp_path):
    (file := tmp_path / "node.json").write_text("earlier")
    sizes = [4096 << run for run in range(4)]
    words = [gputopo.path, "measure", "--backend", "host", "-o", file, "--sizes"]
    runs = [subprocess.Popen([*words, str(size)], env=gputopo.environment()) for size in sizes]
    assert [run.wait() for run in runs] == [0] * 4
    texts = [path.read_text() for path in tmp_path.iterdir()]
    texts.remove("earlier")
    assert sorted(json.loads(text)["matrices"][0]["bytes"] for text in texts) == sizes


@pytest.mark.parametrize("machine", ["cube-mesh", "no-driver"])
def test_host_copies_do_not_stand_in_for_gpus(gputopo, nvml, machine):
    env = nvml(machine) | {"CUDA_VISIBLE_DEVICES": ""}
    assert "this machine has GPUs" in gputopo.refusal("measure", env=env, status=3)


def test_a_machine_without_gpus_says_that_its_memory_is_measured(gputopo):
    env = {"HWLOC_FSROOT": gputopo.gpuless_root, "CUDA_VISIBLE_DEVICES": "-1"}
    assert "no GPU, so its memory" in gputopo("measure", "--sizes", "64K", env=env).stderr
