"""Text from a file cannot add a device to a job's lists."""

import pytest


@pytest.fixture
def machine(fixtures):
    return (fixtures / "own-machine.json").read_text()


def test_a_uuid_with_list_syntax_is_not_put_in_a_mask(gputopo, machine):
    words = ("run", "-t", "-", "-n", 1, "--require", 0, "--uuids", "--dry-run")
    assert "=GPU-aa00000000000000" in gputopo(*words, stdin=machine).stdout
    text = machine.replace("GPU-aa00000000000000", "GPU-aa,2")
    assert "no UUID of its own" in gputopo.refusal(*words, stdin=text)


@pytest.mark.parametrize("name, kept", [("mlx5_0", True), ("^mlx5_0", False), ("ib0,ib9", False)])
def test_a_nic_with_list_syntax_is_left_out(gputopo, machine, name, kept):
    text = machine.replace('"mlx5_0"', f'"{name}", "kind": "infiniband"')
    flags = ("--ranks", 1, "--pin-nics", "ucx,libfabric,nccl", "--dry-run")
    done = gputopo("bind", "-t", "-", *flags, "--", "true", stdin=text)
    assert done.stdout.count(name) == (4 if kept else 0)
    assert (f"'{name}' cannot stand in a variable" in done.stderr) != kept
