"""The version, help, man page and completions."""

import os
import re
import shutil
import subprocess

import pytest
from manual import flags_in
from project import KEPT_VARIABLES, ROOT
from terminal import Terminal


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def helps(gputopo):
    names = re.findall(r"^ +(\w+)  ", gputopo("--help").stdout, re.M)
    assert {"select", "completion"} < set(names)
    return {name: gputopo(name, "--help").stdout for name in names}


def test_help_groups_the_commands_by_job(gputopo):
    group = re.search(r"^Place a job:\n((?:  .*\n)+)", gputopo("--help").stdout, re.M)[1]
    assert [line.split()[0] for line in group.splitlines()] == ["select", "run", "bind", "nodes"]


@pytest.fixture(scope="module")
def environment(gputopo):
    kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    return kept | {"PATH": f"{gputopo.path.parent}:{kept['PATH']}"}


def example_in(help_text):
    return help_text.split("Example:")[1].strip()


def test_the_version_is_the_projects(gputopo):
    version = re.search(r"gputopo VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert gputopo("--version").stdout == f"gputopo {version}\n"


def test_each_example_runs(helps, environment, nvml, cuda, tmp_path):
    # A launcher of one rank, and programs that say which GPUs they were given.
    show = "echo mask=$CUDA_VISIBLE_DEVICES"
    rank = "SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_NODEID=0 SLURM_PROCID=0 SLURM_LOCALID=0"
    srun = f'{rank} SLURM_STEP_TASKS_PER_NODE=1 exec "$@"'
    for name, body in {"srun": srun, "torchrun": show, "app": show}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    environment = environment | {"PATH": f"{tmp_path}:{environment['PATH']}"}
    # `report` reads what `measure` writes, and `capture` writes a file of the same name.
    for name in sorted(helps, key=lambda name: {"capture": 0, "report": 2}.get(name, 1)):
        example = example_in(helps[name])
        assert f"gputopo {name}" in example
        machine = cuda(2) if name == "measure" else nvml("cube-mesh")
        done = subprocess.run(
            ["bash", "-c", example],
            env=environment | machine,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode in ((0, 1) if name == "check" else (0,)), (example, done.stderr)
        if name in ("run", "bind"):
            assert re.match(r"mask=\d", done.stdout)


def test_the_man_page_has_every_flag_and_example(gputopo, helps):
    needs("groff")
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n"],
        input=gputopo("help", "--man").stdout,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr == ""
    for name, text in helps.items():
        section = re.search(rf"^   {name}\n(.*?)^ {{0,3}}\S", done.stdout, re.M | re.S)[1]
        assert example_in(text) in section
        assert set(flags_in(text)) - set(re.split(r"[\s,]+", section)) == {"-h", "--help"}


def test_other_shells_are_refused(gputopo):
    assert "bash or zsh" in gputopo.refusal("completion", "fish")
    assert "shell" in gputopo.refusal("completion")


@pytest.fixture(scope="module")
def offered(gputopo):
    script = gputopo("completion", "bash").stdout
    call = 'COMP_WORDS=(gputopo "$@") COMP_CWORD=$#; _gputopo; echo "${COMPREPLY[@]}"'
    return lambda *words: subprocess.check_output(
        ["bash", "-c", script + call, "bash", *words], text=True
    ).split()


def test_bash_offers_every_command_flag_and_machine(gputopo, helps, offered):
    assert set(offered("")) == {*helps, "help"}
    for name, text in helps.items():
        assert set(offered(name, "-")) == set(flags_in(text)) - {"-h"}
    machines = {machine["name"] for machine in gputopo.json("catalog")["machines"]}
    assert machines <= set(offered("show", "-t", ""))


@pytest.mark.parametrize(
    "line",
    [
        "select -n 2 --objective",
        "select -n 2 --gpu-model",
        "bind --format",
        "bind --surplus",
        "bind --visible",
        "bind --pin-nics",
        "route --gpus 0,1 --policy",
        "explore --gpus 0,1 --collective",
        "export --format",
        "export --gpus 0,1 --format nccl-graph --dialect",
        "check --format",
    ],
)
def test_what_is_offered_is_accepted(gputopo, offered, line):
    choices = offered(*line.split(), "")
    assert len(choices) > 1
    for choice in choices:
        done = gputopo(*line.split(), choice, "-t", "dgx-h100", status=(0, 1, 2, 3))
        # A real choice may still not suit this machine, and then the refusal does not quote it.
        assert done.returncode != 2 or f"'{choice}'" not in done.stderr
    assert "'nonesuch'" in gputopo.refusal(*line.split(), "nonesuch", "-t", "dgx-h100")


@pytest.fixture(scope="module", params=["bash", "zsh", "zsh from fpath"])
def terminal(request, gputopo, environment, tmp_path_factory):
    shell = request.param.split()[0]
    needs(shell)
    folder = tmp_path_factory.mktemp("home")
    (folder / "my node.xml").touch()
    setup = f"{{keys}}; source <(gputopo completion {shell})"
    if "fpath" in request.param:
        (folder / "_gputopo").write_text(gputopo("completion", "zsh").stdout)
        setup = "fpath+=$PWD; {keys}"
    opened = Terminal(shell, setup, environment, folder)
    yield opened
    opened.close()


@pytest.mark.parametrize(
    ("typed", "added"),
    [
        ("sel", "ect"),
        ("--vers", "ion"),
        ("help expl", "ore"),
        ("completion z", "sh"),
        ("select --qui", "et"),
        ("select -t dgx1-v", "100"),
        ("select --topology=front", "ier"),
        ("select -t my", "\\ node.xml"),
        ("select -n 4 --objective me", "an"),
        ("select --gpu-model MI325", "X"),
        ("select -n my", ""),
        ("export -f nccl-g", "raph"),
        ("check --format p", "rometheus"),
        ("bind --format s", "run"),
        ("bind --pin-nics ucx,l", "ibfabric"),
        ("route --pattern ga", "ther:"),
        ("route --pattern gather:0 --policy s", "plit"),
        ("report --unit Gi", "B/s"),
        ("report my", "\\ node.xml"),
        ("run -n 2 -- printen", "v"),
        ("run -n 2 printen", "v"),
        ("run -- cat my", "\\ node.xml"),
        ("run -- cat --qui", ""),
        ("run cat --qui", ""),
    ],
)
def test_tab_completes(terminal, typed, added):
    assert terminal.completed(f"gputopo {typed}").rstrip(" ,") == f"gputopo {typed}{added}"


def test_the_mpi_command_has_its_own_even_inside_a_job(gputopo, environment):
    if not gputopo.path.with_name("gputopo-mpi").exists():
        pytest.skip("gputopo-mpi is not built")
    script = """
        gputopo-mpi help --man | head -1
        source <(gputopo-mpi completion bash)
        COMP_WORDS=(gputopo-mpi measure --buffers ''); COMP_CWORD=3
        _gputopo_mpi; echo "${COMPREPLY[@]}"
    """
    in_a_job = environment | {"SLURM_STEP_NUM_TASKS": "4"}
    title, choices = subprocess.check_output(["bash", "-c", script], env=in_a_job).splitlines()
    assert title.startswith(b".TH gputopo\\-mpi 1")
    assert choices == b"host gpu"
