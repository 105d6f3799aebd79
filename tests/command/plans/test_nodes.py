"""`nodes`, on a fabric whose hosts 1, 4, 7 and 10 share leaves, as do 2, 5, 8, 11 and the rest."""

import pytest


def hosts(*numbers):
    return [f"gpu{number:02}" for number in numbers]


@pytest.fixture
def nodes(gputopo, fixtures):
    def run(*flags, env=None, **options):
        named = {"GPUTOPO_NETWORK": fixtures / "fabric-rails.txt"}
        return gputopo("nodes", *flags, env=named | (env or {}), **options)

    return run


def test_a_choice_fills_few_domains_and_says_what_it_gained(gputopo, nodes, fixtures):
    done = nodes("-n", 6, "--ranks-per-host", 2)
    assert done.stdout.split() == hosts(1, 1, 4, 4, 7, 7, 10, 10, 2, 2, 5, 5)
    assert "2 domains, with 2 crossings; name order gives 3 and 6" in done.stderr
    found = gputopo.json("nodes", "-n", 4, "--network", fixtures / "fabric-ports.txt")
    assert (found["tiers"], found["optimal"]) == ([{"domains": 1, "crossings": 0}], True)


def test_the_tightest_fit_leaves_whole_domains_whole(nodes):
    assert nodes("-n", 2, "--exclude", "gpu02", "--exclude", "gpu[03,12]").stdout.split() == hosts(
        6, 9
    )


def test_inside_a_slurm_job_it_orders_the_jobs_hosts(nodes):
    job = {"SLURM_JOB_NODELIST": "gpu[01-05]"}
    assert nodes(env=job).stdout.split() == hosts(1, 4, 2, 5, 3)
    assert "only 5 hosts" in nodes("-n", 6, env=job, status=3).stderr


def test_a_job_gets_its_hosts_even_where_slurm_knows_no_switches(gputopo, tmp_path):
    (tmp_path / "scontrol").write_text("#!/bin/sh\n")
    (tmp_path / "scontrol").chmod(0o755)
    done = gputopo("nodes", env={"SLURM_JOB_NODELIST": "n[9-10]", "PATH": tmp_path})
    assert done.stdout == "n9\nn10\n" and "no tree" in done.stderr
    assert "no tree" in gputopo.refusal(
        "nodes", "--network", "slurm", env={"PATH": tmp_path}, status=3
    )


def test_hosts_come_from_any_hostfile_and_keep_their_spelling(nodes, tmp_path):
    text = "# job\r\ngpu04 slots=8\r\nGPU02.example.org\r\ngpu01:8\r\ngpu04\r\n\r\n"
    (tmp_path / "hosts").write_text(text, encoding="utf-8-sig")
    assert nodes("--among", tmp_path / "hosts").stdout.split() == [
        *hosts(1, 4),
        "GPU02.example.org",
    ]
    assert nodes("--among", "-", stdin="gpu[02-03],gpu05\n").stdout.split() == hosts(2, 5, 3)


def test_management_hosts_need_naming_and_unknown_ones_go_last(nodes):
    assert "ufm01" not in nodes().stdout
    done = nodes("--among", "a1,ufm01,gpu[01-02]")
    assert done.stdout.split() == [*hosts(1, 2), "a1", "ufm01"]
    assert "2 hosts in the network is unknown" in done.stderr
    assert nodes("--among", "a1,gpu[01-02]", "-n", 2).stdout.split() == hosts(1, 2)


def test_segments_stay_inside_a_domain(nodes):
    assert nodes("-n", 6, "--segment", 3).stdout.split() == hosts(1, 4, 7, 2, 5, 8)
    assert "only 9 of the 12" in nodes("--segment", 3, status=3).stderr


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("-n 13", 3, "only 12 hosts"),
        ("-n 4 --segment 3", 2, "whole number of segments"),
        ("--among gpu[1-", 2, "bracket"),
        ("--among gpu[0-999999]", 2, "limit of 262144"),
        ("--among absent/hosts", 2, "absent/hosts"),
        ("--exclude gpu[01-12]", 3, "no host"),
    ],
)
def test_refusals_name_their_cause(nodes, flags, status, cause):
    done = nodes(*flags.split(), status=status)
    assert done.stdout == "" and cause in done.stderr


def test_it_needs_a_network(gputopo):
    assert "--network" in gputopo.refusal("nodes", "-n", 2)
