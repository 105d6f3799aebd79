"""`check` on what NCCL wrote into a job's log."""

import json
import random

import pytest
from nccl_logs import GDR, STAGED, TCP, failed_send, job_log, rank_log, rank_logs, setting, warning

SHM = "SHM/direct/direct"
CAN_DO_GDR = "NET/IB : GPU Direct RDMA Enabled for HCA 0 'mlx5_0'"
PEERS_ALLOWED = "Check P2P Type isAllDirectP2p 0 directMode 0 isAllCudaP2p 1"
PEER_LEFT = "socketProgress: Connection closed by remote peer n2<5151>"


class Checked:
    def __init__(self, answer):
        self.jobs = answer["jobs"]
        self.job = self.jobs[0]
        self.findings = [each for each in answer["findings"] if each["id"].startswith("nccl-")]
        flagged = [each for each in self.findings if each["status"] in ("warn", "fail")]
        self.faults = {each["id"]: (each["status"], each["hosts"]) for each in flagged}
        self.said = {each["id"]: each["message"] for each in answer["findings"]}


@pytest.fixture
def check(gputopo):
    def checked(text, *words, status=(0, 1)):
        sources = ["-"] if text else []
        return Checked(gputopo.json("check", *sources, *words, stdin=text, status=status))

    return checked


@pytest.fixture
def folder_of(tmp_path):
    def save(texts):
        for at, text in enumerate(texts):
            (tmp_path / f"{at:02}.log").write_text(text)
        return tmp_path

    return save


@pytest.fixture
def table(fixtures):
    return (fixtures / "results" / "all_reduce.txt").read_text() + "\n"


def test_a_healthy_job_passes_and_says_what_carried_its_traffic(gputopo, check):
    log = job_log(says=[setting("NCCL_IB_TC", 41)])
    assert check(log, status=0).job == {
        "name": "standard input",
        "sources": ["standard input"],
        "version": "2.26.2",
        "ranks": 6,
        "hosts": ["n0", "n1", "n2"],
        "transports": ["NET/IB", "P2P"],
        "gdr": True,
        "nics": ["mlx5_0", "mlx5_1"],
        "settings": {"NCCL_IB_TC": ["41"]},
        "error": None,
    }
    text = gputopo("check", "-", stdin=log).stdout
    assert text.startswith("PASS") and "6 ranks, via NET/IB and P2P, with GPUDirect RDMA" in text


@pytest.mark.parametrize(
    ("line", "transport", "gdr"),
    [
        ("Ring 00 : 1 -> 0 via NET/IB/0/GDRDMA", "NET/IB", True),
        ("Ring 00 : 0[0] -> 1[1] via direct shared memory", "SHM", None),
        ("Channel 00 : 0[1b000] -> 1[3d000] via P2P/IPC/read", "P2P", None),
        ("Channel 00/0 : 3[3] -> 4[0] via P2P/MNNVL", "P2P", None),
        ("Channel 00/1 : 3[3] -> 4[0] [send] via NET/IB/1(2)/GDRDMA(PCI)/Shared", "NET/IB", True),
        ("Channel 00/1 : 3[3] -> 4[0] [send] via NET/IB/1(2)/Shared", "NET/IB", False),
        ("Channel 00/0 : 1[0] -> 0[0] [receive] via NET/AWS OFI/0/GDRDMA", "NET/AWS OFI", True),
        ("Channel 00/0 : 1[c1000] -> 0[c6000] [receive] via NET/IB/0 comm 0x5", "NET/IB", False),
        ("CollNet 00/0 : 0 [receive] via COLLNET/SHARP/0/GDRDMA", "COLLNET/SHARP", True),
    ],
)
def test_the_channels_of_old_and_new_releases(check, line, transport, gdr):
    job = check(f"n0:1:1 [0] NCCL INFO {line}\n").job
    assert (job["transports"], job["gdr"], job["ranks"]) == ([transport], gdr, None)


@pytest.mark.parametrize(
    "shape",
    [
        " 3: {}\n",
        "[rank0]:{}\n",
        "[default0]:{}\r\n",
        "{}\r",
        "[1,15]<stdout>:{}\n",
        "login1: {}\n",
        "\x1b[36m(Worker pid=12, ip=10.0.0.1)\x1b[0m{}\x1b[0m\n",
        "[pod/w-0/main] 2025-01-31T23:59:59.123Z {}\n",
        '{{"log":"{}\\n","stream":"stdout"}}\n',
        "\r 10%|#    | 1/10\r 20%|##   | 2/10 [00:01<00:09]{}\n",
    ],
)
def test_what_a_launcher_adds_changes_nothing(check, shape):
    log = job_log(odd={"net": STAGED}, says=[setting("NCCL_IB_TC", 41)])
    plain, dressed = check(log), check("".join(map(shape.format, log.splitlines())))
    assert plain.faults and (dressed.job, dressed.findings) == (plain.job, plain.findings)


@pytest.mark.parametrize(
    "intruder", ["n1:102:7 [0] NCCL INFO Connected all rings\n", "step 5\n", ""]
)
def test_a_line_that_is_cut_is_no_evidence_of_staging(check, intruder):
    found = check(
        job_log()
        + "n0:100:7 [0] NCCL INFO Channel 01/0 : 5[1] -> 0[0] [receive] via NET/IB/0"
        + intruder
    )
    assert not found.faults and found.job["hosts"] == ["n0", "n1", "n2"]


def test_ranks_that_write_in_blocks_raise_no_false_alarm(check):
    says = [setting("NCCL_BUFFSIZE", 8388608)]
    whole = [text + "".join(text.splitlines(True)[-2:]) * 9 for text in rank_logs(8, says=says)]
    for seed in range(10):
        draw, left, blocks = random.Random(seed), list(whole), []
        while left:
            text, size = left.pop(draw.randrange(len(left))), draw.randint(300, 900)
            blocks.append(text[:size])
            left += filter(None, [text[size:]])
        found = check("".join(blocks), status=0)
        assert not found.faults and found.job["transports"] == ["NET/IB", "P2P"], seed
        assert found.job["hosts"] == [f"n{host}" for host in range(8)], seed


@pytest.mark.parametrize(
    ("options", "words", "faults"),
    [
        ({"net": TCP, "nics": ()}, [], {"nccl-socket": ("warn", [])}),
        ({"net": TCP}, [], {"nccl-socket": ("fail", [])}),
        ({"net": TCP, "nics": ()}, ["dgx-h100"], {"nccl-socket": ("fail", [])}),
        ({"net": TCP, "nics": ()}, ["--expect", "perlmutter"], {"nccl-socket": ("fail", [])}),
        (
            {
                "net": "NET/OFI/0",
                "nics": (),
                "says": ["NET/OFI Selected Provider is tcp (found 1 nics)"],
            },
            [],
            {"nccl-socket": ("warn", [])},
        ),
        (
            {"odd": {"net": TCP, "nics": ()}},
            [],
            {"nccl-socket": ("fail", ["n2"]), "nccl-differs:transport": ("warn", ["n2"])},
        ),
        ({"net": STAGED}, [], {"nccl-no-gdr": ("warn", [])}),
        ({"net": STAGED}, ["dgx-a100"], {"nccl-no-gdr": ("fail", [])}),
        ({"net": STAGED}, ["--expect", "perlmutter"], {"nccl-no-gdr": ("warn", [])}),
        ({"odd": {"net": STAGED}}, [], {"nccl-no-gdr": ("fail", ["n2"])}),
        ({"odd": {"net": STAGED}, "says": [CAN_DO_GDR]}, [], {"nccl-no-gdr": ("warn", ["n2"])}),
        (
            {"net": STAGED, "says": [CAN_DO_GDR, "NCCL_NET_GDR_LEVEL set by environment to LOC"]},
            [],
            {"nccl-no-gdr": ("fail", []), "nccl-setting:NCCL_NET_GDR_LEVEL": ("fail", [])},
        ),
        ({"inside": SHM, "says": [PEERS_ALLOWED]}, [], {"nccl-shm": ("warn", [])}),
        ({"inside": SHM}, ["dgx-h100"], {"nccl-shm": ("fail", [])}),
        ({"inside": SHM}, ["pcie-8gpu"], {"nccl-shm": ("warn", [])}),
        (
            {"odd": {"inside": SHM, "says": [PEERS_ALLOWED, setting("NCCL_P2P_DISABLE", 1)]}},
            [],
            {"nccl-shm": ("fail", ["n2"]), "nccl-setting:NCCL_P2P_DISABLE": ("fail", ["n2"])},
        ),
        (
            {"says": [setting("NCCL_NVLS_ENABLE", 0)]},
            [],
            {"nccl-setting:NCCL_NVLS_ENABLE": ("warn", [])},
        ),
        ({"odd": {"version": "2.21.5"}}, [], {"nccl-differs:version": ("warn", ["n2"])}),
        (
            {"hosts": 2, "odd": {"version": "2.21.5"}},
            [],
            {"nccl-differs:version": ("warn", [])},
        ),
        ({"odd": {"nics": ["mlx5_1"]}}, [], {"nccl-differs:nics": ("warn", ["n2"])}),
        ({"odd": {"nics": ["mlx5_1"]}}, ["dgx-h100"], {"nccl-differs:nics": ("fail", ["n2"])}),
        (
            {"odd": {"says": [setting("NCCL_PROTO", "Simple")]}},
            [],
            {"nccl-differs:NCCL_PROTO": ("warn", ["n2"])},
        ),
    ],
)
def test_a_slow_path_warns_and_fails_where_the_fast_one_is_there(check, options, words, faults):
    fails = any(status == "fail" for status, _ in faults.values())
    assert check(job_log(**options), *words, status=int(fails)).faults == faults


@pytest.mark.parametrize(
    "log",
    [
        job_log(1, net=TCP, nics=(), says=[setting("NCCL_IB_DISABLE", 1)]),
        job_log(net="NET/Libfabric/0/GDRDMA", nics=(), says=[setting("NCCL_IB_DISABLE", 1)]),
        job_log(gpus=1, says=[setting("NCCL_P2P_DISABLE", 1)]),
        job_log(1, 1),
        job_log().replace(f"[send] via {GDR}", f"[send] via {STAGED}"),
        job_log(says=["NCCL_IB_HCA set to mlx5"], odd={"says": ["NCCL_IB_HCA set to ^mlx5_9"]}),
        job_log(says=[setting("NCCL_ALGO", "Ring")])
        + job_log(says=[setting("NCCL_ALGO", "Tree")]).replace(":10", ":20"),
        warning(0, "NET/OFI aws-ofi-nccl initialization failed") + job_log(),
        job_log() + warning(1, "NET/IB : mlx5_0:1 GID table changed"),
    ],
    ids=[
        "sockets unused",
        "plugin",
        "no peers",
        "one rank",
        "sends staged by design",
        "own NICs",
        "several runs",
        "plugin passed over",
        "harmless event",
    ],
)
def test_what_costs_nothing_gets_no_warning(check, log):
    assert not check(log, status=0).faults


def test_odd_ranks_are_named(check):
    logs = rank_logs()
    logs[3] = rank_log(3, version="2.21.5", nics=["mlx5_1"])
    logs[2] = rank_log(2, nics=["mlx5_1"])
    said = check("".join(logs)).said
    assert "2.21.5 on n1 (rank 3), but 2.26.2" in said["nccl-differs:version"]
    assert "n1 lacks mlx5_0" in said["nccl-differs:nics"]


def test_the_first_error_is_the_cause_and_not_its_echo(check):
    log = job_log() + warning(0, PEER_LEFT) + failed_send(1, 2)
    found, line = check(log, status=1), len(log.splitlines())
    assert found.faults == {"nccl-error": ("fail", [])}
    assert f"on n1 (NIC mlx5_1), towards n2: line {line} " in found.said["nccl-error"]
    assert [found.job["error"][key] for key in ("host", "nic", "peer")] == ["n1", "mlx5_1", "n2"]


@pytest.mark.parametrize(
    ("ending", "fault"),
    [
        (failed_send(0, 2) + failed_send(1, 2), ("fail", ["n2"])),
        (failed_send(0, 2) + failed_send(2, 0), ("fail", [])),
        (warning(1, "NET/IB : mlx5_0:1 Got async event : port error"), ("warn", ["n1"])),
        (warning(1, "Cuda failure 'out of memory'"), ("warn", [])),
        (warning(1, "Cuda failure 'uncorrectable ECC error encountered'"), ("fail", ["n1"])),
        ("RuntimeError: NCCL Error 1: unhandled cuda error\n", ("fail", [])),
        (
            "[rank3]:[E ProcessGroupNCCL.cpp:5] Watchdog caught collective operation timeout\n",
            ("fail", []),
        ),
    ],
)
def test_an_error_blames_only_a_host_that_it_singles_out(check, ending, fault):
    assert check(job_log() + ending).faults == {"nccl-error": fault}


@pytest.mark.parametrize("job", [0xC0FFEE, None])
def test_a_file_for_each_rank_is_one_job(check, folder_of, job):
    logs = rank_logs(job=job, odd={"net": STAGED})
    logs[0] += failed_send(0, 1, "[2025-01-31 10:00:07] ")
    logs[4] += failed_send(2, 1, "[2025-01-31 10:00:02] ")
    folder = folder_of(logs)
    for words in ([folder], sorted(folder.iterdir())):
        found = check("", *words, status=1)
        assert [len(each["sources"]) for each in found.jobs] == [6]
        assert found.faults == {"nccl-no-gdr": ("fail", ["n2"]), "nccl-error": ("fail", ["n1"])}
        assert found.job["error"]["source"].endswith("04.log")


@pytest.mark.parametrize("jobs", [(1, 2), (None, None)])
def test_two_runs_on_the_same_gpus_are_two_jobs(check, folder_of, jobs):
    folder = folder_of([job_log(job=jobs[0]), job_log(job=jobs[1], net=TCP, nics=())])
    found = check("", folder, status=0)
    assert [job["transports"][0] for job in found.jobs] == ["NET/IB", "NET/Socket"]
    assert found.faults == {"nccl-socket": ("warn", [])}


def test_other_output_of_the_ranks_is_named_and_does_not_fail(check, folder_of):
    folder = folder_of([*rank_logs(), "", "UserWarning: this is old\n"])
    assert "in 2 files" in check("", folder, status=0).said["unreadable"]
    check("", folder, folder / "absent", status=1)


def test_many_runs_say_each_thing_once(gputopo, check, folder_of, table):
    folder = folder_of(job_log(2, first_host=2 * at, net=STAGED) + table for at in range(20))
    found = check("", folder)
    assert len(found.jobs) == 20
    assert [each["id"] for each in found.findings].count("nccl-no-gdr") == 1
    assert "in 20 of 20 jobs" in found.said["nccl-no-gdr"]
    assert "20 with NCCL 2.26.2" in gputopo("check", folder, status=(0, 1)).stdout


@pytest.mark.parametrize("steps", [0, 100_000])
def test_a_log_with_a_table_is_a_result_too(check, table, steps):
    wrong = table.replace("150.00      0", "150.00      7")
    found = check("step 1 loss 0.5\n" * steps + job_log(net=STAGED) + wrong, status=1)
    assert "nccl-no-gdr" in found.faults
    assert any(name.startswith("wrong-bytes") for name in found.said)


def test_a_topology_in_the_log_counts(check):
    matrix = "\tGPU0\tGPU1\nGPU0\t X \tNV4\nGPU1\tNV4\t X \n\n"
    log = matrix + job_log(1, inside=SHM) + "step 1 loss 0.5\n" * 100_000
    assert check(log).faults == {"nccl-shm": ("fail", [])}


def test_a_list_of_gpus_beside_a_result_is_no_broken_topology(check, table):
    listed = "GPU 0: NVIDIA H100 (UUID: GPU-00000000-c0da-4000-8000-000000000000)\n"
    assert "measured-unread" not in check(listed + job_log() + table).said


def test_our_own_result_is_no_log_for_quoting_nccl(gputopo, fixtures):
    saved = json.loads((fixtures / "measurement-v1.json").read_text())
    saved["notes"] = [failed_send(0, 1).strip()]
    assert gputopo.json("check", "-", stdin=json.dumps(saved), status=(0, 1))["jobs"] == []


def test_a_log_with_nothing_to_judge_is_no_pass(gputopo):
    log = "n0:1:1 [0] NCCL INFO cudaDriverVersion 12040\n"
    for words in ([], ["dgx-h100"]):
        done = gputopo("check", "-", *words, stdin=log, status=3)
        assert "does not show what carried the traffic" in done.stderr
    gputopo("check", "-", "--waive", "nccl-transport", stdin=log)


def test_a_log_made_without_the_setting_is_told_so(gputopo):
    assert "NCCL_DEBUG=INFO" in gputopo.refusal("check", "-", stdin="NCCL version 2.26.2+cuda12\n")


def test_nccl_may_start_past_the_size_limit_and_after_a_huge_line(check):
    bar = "\r 50%|#####     | 5/10" * 100_000 + "." * (64 << 20) + " "
    log = job_log(net=STAGED) + failed_send(1, 2)
    found = check(bar + log)
    assert found.job["gdr"] is False and found.job["error"]["line"] == len(log.splitlines())


def test_a_log_cannot_steer_the_terminal(gputopo):
    log = job_log(net="NET/\x07X/0", says=[setting("NCCL_A\x07", "\x07")]) + warning(0, "\x07")
    text = gputopo("check", "-", "--all", stdin=log).stdout
    assert "nccl-error" in text and "\x07" not in text


def test_real_logs(check, clusters):
    rules = {
        None: set(),
        "no GPUDirect RDMA": {"nccl-no-gdr"},
        "socket transport": {"nccl-socket"},
        "P2P off, SHM used": {"nccl-shm", "nccl-setting:NCCL_P2P_DISABLE"},
    }
    known = json.loads((clusters / "expected.json").read_text())
    paths = sorted((clusters / "nccl-log").iterdir())
    for path in paths:
        expected, found = known[f"nccl-log/{path.name}"], check("", path)
        for key in ("version", "ranks", "transports", "gdr"):
            assert found.job[key] == expected[key], (path.name, key)
        assert set(found.faults) == rules[expected.get("fault")], path.name
        has_result = any(not name.startswith("nccl-") for name in found.said)
        assert has_result == ("avg_busbw" in expected), path.name
    assert len(check("", clusters / "nccl-log").jobs) == len(paths)
