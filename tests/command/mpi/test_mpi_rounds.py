"""`gputopo-mpi measure --rounds` in real Open MPI jobs, whose hosts are daemons on one loopback."""

import itertools
import json

import pytest
from mpi_command import built_with_open_mpi, exported, loopback_nodes

NAMED = ("unshare", "--uts", "sh", "-c", 'echo "$0" >/proc/sys/kernel/hostname && exec "$@"')
TREE = "SwitchName=a Nodes=n[1,3]\nSwitchName=b Nodes=n[2,4]\nSwitchName=top Switches=a,b\n"
FOUR_HOSTS = [(f"n{number}", {}) for number in (1, 2, 3, 4)]


@pytest.fixture
def program(gputopo):
    return built_with_open_mpi(gputopo.path.with_name("gputopo-mpi"))


@pytest.fixture
def measure(mpirun, program, tmp_path_factory):
    """Takes each rank's host and variables. The result is the job's `runs`."""
    folder = tmp_path_factory.mktemp("nodes")

    def run(ranks, *flags, sizes="1K"):
        path, words = folder / "result.json", []
        for host, env in ranks:
            place = (":", "-n", 1, "--host", f"127.0.0.{int(host[1:]) + 1}:8", *NAMED, host)
            words += [*place, *exported(env), program, "measure", "--sizes", sizes, "-o", path]
            words += ["--windows", 2, *flags]
        job = mpirun("--bind-to", "none", *words[3:], ranks=1, env=loopback_nodes(folder))
        job.path, job.runs = path, json.loads(path.read_text()).get("runs", [])
        return job

    return run


def ends(runs, field="host"):
    return [tuple(end.get(field, "") for end in run["ends"]) for run in runs]


def test_it_runs_the_rounds_of_pairs_both_ways_at_each_size(gputopo, measure, tmp_path):
    (tmp_path / "tree").write_text(TREE)
    network = ("--network", tmp_path / "tree")
    planned = [line.split() for line in gputopo("pairs", *network).stdout.splitlines()]
    job = measure(FOUR_HOSTS, *network, sizes="8,1K")
    expected = []
    for _, lines in itertools.groupby(planned, lambda line: line[0]):
        pairs = sorted(pair for _, a, b in lines for pair in ((a, b), (b, a)))
        expected += [(size, pair) for size in (8, 1024) for pair in pairs]
    assert list(zip([run["bytes"] for run in job.runs], ends(job.runs), strict=True)) == expected
    assert all(run["one_way"] and run["value"] > 0 for run in job.runs)
    assert set(ends(job.runs, "device")) == {("", "")}
    summary = [line.split(",")[0] for line in job.stdout.splitlines()]
    assert summary == [f"Round {n + 1}: 4 runs at 1 KiB" for n in range(int(planned[-1][0]))]


def test_uneven_hosts_meet_rank_by_rank_and_name_their_devices(measure):
    ucx, advice = "UCX_NET_DEVICES", "GPUTOPO_NICS"
    ranks = [
        ("n1", {ucx: "mlx5_0:1"}),
        ("n2", {advice: "mlx5_4"}),
        ("n3", {ucx: "mlx5_0:1,mlx5_1:1"}),
        ("n2", {ucx: "mlx5_5:2"}),
        ("n1", {}),
        ("n1", {ucx: "left_out"}),
        ("n3", {}),
    ]
    job = measure(ranks, "--rounds")
    seats = [
        [("n1", "mlx5_0"), ("n2", "mlx5_4"), ("n3", "rank 0")],
        [("n1", "rank 1"), ("n2", "mlx5_5:2"), ("n3", "rank 1")],
    ]
    met = {tuple((end["host"], end["device"]) for end in run["ends"]) for run in job.runs}
    assert met == {pair for seat in seats for pair in itertools.permutations(seat, 2)}
    assert job.stderr.count("n2 has only 2 ranks, which leaves out 1 rank") == 1


def test_after_runs_only_what_earlier_results_leave_in_doubt(gputopo, measure, tmp_path):
    earlier = json.loads(measure(FOUR_HOSTS, "--rounds").path.read_text())
    path = tmp_path / "earlier.json"
    for run in earlier["runs"]:
        run["value"] = 10
    path.write_text(json.dumps(earlier))
    job = measure(FOUR_HOSTS, "--after", path)
    assert job.runs == [] and "Nothing is in doubt" in job.stdout

    earlier["runs"][0]["value"] = 1
    path.write_text(json.dumps(earlier))
    asked = [line.split()[1:3] for line in gputopo("pairs", "--after", path).stdout.splitlines()]
    job = measure(FOUR_HOSTS, "--after", path)
    assert asked and sorted(map(sorted, ends(job.runs))) == sorted(map(sorted, asked * 2))
    assert {run["test"] for run in job.runs} == {earlier["runs"][0]["test"]}


def test_a_job_on_one_host_is_refused(mpirun, program):
    job = mpirun(program, "measure", "--rounds", ranks=3, status=2)
    assert job.stdout == "" and job.stderr.count("rounds pair hosts") == 1
