"""Real Open MPI jobs."""


def test_a_job_has_no_network_but_loopback(mpirun):
    lines = mpirun("ip", "-brief", "link", "show", "up").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["lo"] * 8
