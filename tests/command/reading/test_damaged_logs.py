"""Logs that are wrapped, cut, joined or of a run that went wrong never pass for sound ones."""

import itertools
import json
import random
from pathlib import Path

import large_inputs as large
import pytest

TOOLS = ["osu_bw.txt", "all_reduce.txt", "nvbandwidth.txt", "nvbandwidth.json", "p2p.txt"]
TOOLS += ["rocm.txt", "transferbench.txt"]
HEADER = """\
# Collective test starting: all_reduce_perf
#                                                              out-of-place                       in-place
#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
"""  # noqa: E501
ROW = "{:12} {:13}     float     sum      -1 {:8.1f}  200.00  350.00      0 {:8.1f}  200.00  350.00      0\n"  # noqa: E501
ALL_REDUCE = HEADER + "".join(
    ROW.format(size, size // 4, size / 2e5, size / 2e5) for size in (2**28, 2**29, 2**30)
)


@pytest.fixture
def sample(fixtures):
    return lambda name: (fixtures / "results" / name).read_text()


@pytest.fixture
def verdicts(gputopo):
    def by_id(text, *flags, status=0):
        found = gputopo.json("check", *(flags or ["--measured"]), "-", stdin=text, status=status)
        return {finding["id"]: finding["status"] for finding in found["findings"]}

    return by_id


def figures(gputopo, text):
    report = gputopo.json("report", "-", stdin=text)
    tables = [matrix["measured"] for matrix in report["matrices"]]
    return sorted(
        map(repr, tables + [each["values"] for each in report["series"] + report["totals"]])
    )


def wrapped(text, width):
    lines = text.splitlines()
    return "".join(
        line[at : at + width] + "\n" for line in lines for at in range(0, len(line), width)
    )


def cut(text, width):
    return "".join(line[:width] + "\n" for line in text.splitlines())


@pytest.mark.parametrize(("first", "second"), itertools.permutations(TOOLS, 2))
def test_a_log_of_two_tools_gives_the_figures_of_both(gputopo, sample, first, second):
    apart = sorted(figures(gputopo, sample(first)) + figures(gputopo, sample(second)))
    assert figures(gputopo, sample(first) + sample(second)) == apart


def test_a_topology_does_not_hide_the_results_in_its_file(verdicts):
    failed = ALL_REDUCE + "# Out of bounds values : 12 FAILED\n"
    found = verdicts(large.nvidia_smi(8) + failed, "--all", status=1)
    assert found["link-count"] == "pass" and found["wrong-bytes:all-reduce-8-ranks"] == "fail"


@pytest.mark.parametrize("damage", [wrapped, cut])
def test_narrow_nccl_rows_give_their_own_figures_or_none(gputopo, damage):
    for width in range(60, 120, 2):
        done = gputopo("report", "-", "--json", stdin=damage(ALL_REDUCE, width), status=(0, 2))
        if done.returncode == 0:
            assert '"values": [350, 350, 350]' in done.stdout, width
            assert '"wrong_bytes": false' in done.stdout, width


def test_rows_without_their_last_columns_are_not_taken_for_whole(verdicts):
    assert "measured-unread" not in verdicts(ALL_REDUCE)
    assert verdicts(cut(ALL_REDUCE, 90))["measured-unread"] == "unchecked"


@pytest.mark.parametrize("name", ["nvbandwidth", "p2p_test", "rocm_bandwidth_test", "rocm_smi"])
def test_a_table_without_its_last_columns_is_no_smaller_machine(gputopo, name):
    def without_two_columns(line):
        words = line.split()
        return " ".join(words[:-2]) if len(words) >= 10 else line

    text = "\n".join(map(without_two_columns, getattr(large, name)(10).splitlines())) + "\n"
    assert "more rows than columns" in gputopo.refusal("check", "-", stdin=text)


def test_a_cut_through_the_last_column_gives_no_slow_figure(gputopo):
    text = "P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)\n   D\\D 0 1\n"
    text += "     0 900.25 270.50\n     1 270.25 900.50\n"
    assert "lacks digits" in gputopo.refusal("report", "-", stdin=text.replace("0.50\n", "\n"))
    assert "lacks digits" in gputopo.refusal("report", "-", stdin=text[:-7] + "1900.5\n")
    assert figures(gputopo, text) == ["[[900.25, 270.5], [270.25, 900.5]]"]


def test_transferbench_without_its_last_device_is_refused(gputopo):
    text = large.transferbench(3).replace("GPU 02\n", "\n")
    assert "more rows than columns" in gputopo.refusal("report", "-", stdin=text)


@pytest.mark.parametrize("number", ["1e999", "nan", "-inf"])
def test_a_figure_that_is_not_finite_is_refused(gputopo, sample, number):
    for text, old in (sample("nvbandwidth.txt"), "310.00"), (ALL_REDUCE, "350.00"):
        assert number in gputopo.refusal("report", "-", stdin=text.replace(old, number, 1))


@pytest.mark.parametrize(
    ("name", "last_words", "id", "status"),
    [
        ("all_reduce.txt", "n1: Test NCCL failure common.cu:1005", "measured-unfinished", "fail"),
        ("p2p.txt", "Cuda failure p2pBandwidthLatencyTest.cu:189", "measured-unfinished", "fail"),
        (
            "nvbandwidth.txt",
            "Invalid value when checking the pattern",
            "measured-wrong-bytes",
            "fail",
        ),
        ("transferbench.txt", "Unexpected mismatch at index 0", "measured-wrong-bytes", "fail"),
    ],
)
def test_a_run_that_gave_up_does_not_pass(verdicts, sample, name, last_words, id, status):
    assert id not in verdicts(sample(name), status=(0, 1))
    assert verdicts(f"{sample(name)}{last_words}\n", status=(0, 1))[id] == status


def test_a_result_beside_its_node_says_what_was_not_read(gputopo):
    text = gputopo("check", "dgx-a100", "--measured", "-", stdin=cut(ALL_REDUCE, 90)).stdout
    assert "UNCHECKED  not read: a row lacks" in text and "; others: " in text


@pytest.mark.parametrize("before", ["", ALL_REDUCE])
def test_wrong_data_before_the_first_table_fails(verdicts, before):
    text = before + "nvbandwidth Version: v0.8\nInvalid value when checking the pattern\n"
    assert verdicts(text, status=1)["measured-wrong-bytes"] == "fail"


def test_a_scripts_own_words_are_no_failure(verdicts, sample):
    text = f"Test timeout: 600 s\n{ALL_REDUCE}Test failures: 0\n"
    text += sample("osu_bw.txt") + "2 ranks done\n"
    assert not {"measured-unfinished", "measured-unread"} & set(verdicts(text))


def test_a_table_without_its_tools_banner_is_still_its_own(gputopo, sample):
    table = "Unidirectional copy peak bandwidth GB/s\n\n"
    table += "  D/D 0 1\n\n  0 N/A 9.500\n\n  1 8.500 N/A\n"
    apart = sorted(figures(gputopo, sample("osu_bw.txt")) + figures(gputopo, table))
    assert figures(gputopo, sample("osu_bw.txt") + table) == apart


def test_results_that_do_not_fit_the_node_in_their_file_leave_it_read(verdicts):
    found = verdicts(large.nvidia_smi(2) + large.nvbandwidth(4), "--all")
    assert found["measured-unread"] == "unchecked" and "unreadable" not in found


def test_one_tools_broken_table_does_not_hide_anothers_wrong_data(verdicts, gputopo, sample):
    broken = sample("nvbandwidth.txt").replace("310.00", "nan")
    assert "nan" in gputopo.refusal("check", "-", stdin=ALL_REDUCE + broken)
    found = verdicts(ALL_REDUCE + "# Out of bounds values : 1 FAILED\n" + broken, status=1)
    assert found["measured-unread"] == "unchecked"


def test_a_benchmark_that_never_started_fails(verdicts):
    text = "nvbandwidth Version: v0.8\n[CUDA_ERROR_NO_DEVICE] in expression cuInit(0)\n"
    for log in (text, ALL_REDUCE + text):
        assert verdicts(log, status=1)["measured-unfinished"] == "fail"


def tables_and_notes(gputopo, text):
    """Each table's figures by place, and the notes. A refusal gives nothing."""
    done = gputopo("report", "-", "--json", stdin=text, status=(0, 2))
    if done.returncode != 0:
        return None
    report = json.loads(done.stdout)
    tables = {
        each["name"]: {
            (source, target): value
            for source, row in zip(each["rows"], each["measured"], strict=True)
            for target, value in zip(each["columns"], row, strict=True)
        }
        for each in report["matrices"]
    }
    for at, each in enumerate(report["series"]):
        tables[at] = dict(zip(each["bytes"], each["values"], strict=True))
    for each in report["totals"]:
        tables[each["name"]] = dict(zip(each["gpus"], each["values"], strict=True))
    return tables, set(report["sources"][0]["notes"])


def damaged_copies(text, seed):
    """Gives each copy, and whether it only lacks whole lines at its end."""
    lines = text.splitlines(keepends=True)
    chance = random.Random(seed)
    for count in range(1, len(lines) + 1):
        head, last = "".join(lines[: count - 1]), lines[count - 1].rstrip()
        yield head, True
        if last[-1:].isdigit():
            yield head + last[: -chance.randint(1, 4)], True
    for width in (80, 100, 120):
        if max(map(len, lines)) > width:
            yield wrapped(text, width), False
            yield cut(text, width), False


FIXTURES = Path(__file__).parents[2] / "fixtures"
TEXTS = {
    path.name: path.read_text()
    for pattern in ("results/*.txt", "results/*.csv", "result-cases/*.txt")
    for path in sorted(FIXTURES.glob(pattern))
}
WIDE = ["nvbandwidth", "p2p_test", "rocm_bandwidth_test", "transferbench"]
TEXTS |= {name: getattr(large, name)(20) for name in WIDE}


@pytest.mark.parametrize("name", TEXTS)
def test_no_cut_or_wrap_changes_a_figure_in_silence(gputopo, name):
    whole, usual_notes = tables_and_notes(gputopo, TEXTS[name])
    for text, is_head in damaged_copies(TEXTS[name], name):
        tables, notes = tables_and_notes(gputopo, text) or ({}, None)
        if notes is None or notes - usual_notes:
            continue
        if not is_head:
            assert tables == whole, text
        # Nothing shows that whole rows of a list, or whole tables, are missing at the end.
        for title, cells in tables.items():
            kept = {place: value for place, value in cells.items() if value is not None}
            assert kept.items() <= whole[title].items(), text
