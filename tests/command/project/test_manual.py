"""Holds the README and docs/ to the product: it runs what they show and compares what they quote.

The live machine is NVML's stand-in for a DGX-1. Commands under srun or torchrun run in
tests/cluster/test_manual_jobs.py, with the whole of any guide that has one, and Python in
tests/python/test_manual_examples.py.
"""

import itertools
import os
import re
import shlex
import shutil
import subprocess

import manual
import open_mpi
import pytest
from amd_tables import BOTH as ROCM_SMI
from fabrics import fat_tree
from made_results import MIB, matrix, results
from manual import GUIDES, PAGES, README, flags_in, name_of
from mpi_command import built_with_open_mpi
from nccl_logs import STAGED, job_log, rank_logs
from pair_runs import nccl_log
from project import KEPT_VARIABLES, ROOT, cached

FIXTURES = ROOT / "tests" / "fixtures"
COMMANDS_PAGE = ROOT / "docs" / "commands.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)

BUILDS = "it builds the project again, which takes minutes"
INSTALLS = "test_package.py installs the library and builds against it in this way"
NOT_RUN = {
    'export PATH="$PWD/build/bin:$PATH"': "the test's own PATH does this",
    "conda env create -f environment.yml && conda activate gputopo": "it downloads a compiler",
    "pip install .": BUILDS,
    "pip install build/gputopo-*-cp312-*.whl": "'make wheel' installs and runs its wheel",
    "cmake -S . -B build && cmake --build build --parallel 4": BUILDS,
    "cmake --install build --prefix ~/.local": INSTALLS,
    "c++ -std=c++20 app.cpp $(pkg-config --cflags --libs gputopo)": INSTALLS,
    'cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH="$HOME/.local"': INSTALLS,
    "cmake --build build-examples": "'make test' builds the same file of CMake",
    "source <(gputopo completion zsh)": "test_help_and_completion.py runs it in zsh",
    "gputopo help --man | man -l -": "test_help_and_completion.py gives the page to groff",
    "nvcc -std=c++20 -Iinclude -Isrc bench/compare_cuda_runtime.cu build/libgputopo.a -lfmt"
    " -o build/compare": "it needs the CUDA toolkit",
    "build/compare": "it needs a real GPU",
}


def is_make_target(command):
    """`make` cannot run inside `make test`, so only its target is checked."""
    found = re.fullmatch(r"make(?: ([\w-]+))?(?: \w+=\S+)*", command)
    return found and re.search(rf"^{found[1] or 'all'}:", (ROOT / "Makefile").read_text(), re.M)


def runs_here(command):
    return not (command in NOT_RUN or is_make_target(command) or manual.needs_cluster(command))


def write_tools(folder):
    """Stand-ins for the vendors' tools and for the user's program."""
    (folder / "rocm-smi.txt").write_text(ROCM_SMI)
    topo = shlex.quote(str(FIXTURES / "nvidia-smi-cube-mesh.txt"))
    scripts = {
        "nvidia-smi": f'[ "$*" != "topo -m" ] || cat {topo}',
        "rocm-smi": 'cat "$0.txt"',
        "nvbandwidth": "cat nvbandwidth.txt",
        "ibnetdiscover": "cat last-week.txt",
        "app": 'test -n "$CUDA_VISIBLE_DEVICES"',
    }
    for name, body in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)


def nvbandwidth_of_8_gpus():
    rows = [" ".join([str(a), *("N/A" if a == b else "370.0" for b in range(8))]) for a in range(8)]
    title = "memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)"
    head = ["nvbandwidth Version: v0.8", "Running device_to_device_memcpy_write_ce.", title]
    return "\n".join([*head, "   0 1 2 3 4 5 6 7", *rows, ""])


def write_users_files(folder, gputopo):
    """The files that the pages take the reader to have."""
    copies = {
        "a.csv": "examples/data/synthetic-mi250.csv",
        "b.csv": "examples/data/synthetic-dgx-a100.csv",
        "pairs.csv": "examples/data/synthetic-mi250.csv",
        "p2p.txt": "tests/fixtures/results/p2p.txt",
        "all_reduce.log": "tests/fixtures/results/all_reduce.txt",
        "all_reduce_perf.txt": "tests/fixtures/results/all_reduce.txt",
    }
    for name, source in copies.items():
        shutil.copy(ROOT / source, folder / name)
    (folder / "nvbandwidth.txt").write_text(nvbandwidth_of_8_gpus())
    (folder / "job.log").write_text(job_log(net=STAGED))
    (folder / "rank-logs").mkdir()
    for rank, text in enumerate(rank_logs()):
        (folder / "rank-logs" / f"{rank}.log").write_text(text)
    fat_tree().save(folder / "last-week.txt")
    fat_tree().save(folder / "fabric.txt")
    (folder / "logs").mkdir()
    for a, b in itertools.combinations([f"gpu00{host}" for host in range(4, 8)], 2):
        (folder / "logs" / f"{a},{b}.log").write_text(nccl_log([a, b], 40))
    both_ways = matrix(bidirectional=True, bytes=64 * MIB)
    for name in ("node.json", "before.json", "after.json"):
        results(folder / name, matrix(), both_ways, matrix(name="latency", unit="us"))
    machine = ("export", "-t", "dgx-a100")
    gputopo(*machine, "-o", folder / "topo.xml")
    gputopo(*machine, "--nodes", 4, "-o", folder / "theirs.xml", "--format", "nccl-graph")
    (folder / "saved-nodes").mkdir()
    for node in range(3):
        gputopo(*machine, "-o", folder / "saved-nodes" / f"n{node}.json")


@pytest.fixture(scope="module")
def first_folder(gputopo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    write_tools(folder)
    write_users_files(folder, gputopo)
    build = gputopo.path.parents[1]
    places = {"build": build, "build-examples": build / "bin"}
    for name, target in (places | {part: ROOT / part for part in ("tests", "examples")}).items():
        (folder / name).symlink_to(target)
    return folder


@pytest.fixture
def shell(request, gputopo, nvml, cuda, first_folder, tmp_path):
    """Runs a line in bash, in a folder that is the page's own."""
    folder = shutil.copytree(first_folder, tmp_path / "reader", symlinks=True)
    kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    kept["PATH"] = f"{folder}:{gputopo.path.parent}:{kept['PATH']}"

    def run(command):
        isolation, env = (), nvml("cube-mesh")
        if "gputopo measure" in command:
            # The stand-in really copies, and little memory keeps the sizes small.
            env = cuda(2) | {"GPU_STANDIN_FAULTS": "small:0,small:1"}
        if "--dry-run" in command:
            # `run` and `bind` refuse a source that contradicts the live GPUs.
            env = {"HWLOC_FSROOT": str(gputopo.gpuless_root)}
        if "own_gpu" in command:
            env = cuda(8)
        if "mpirun " in command:
            built_with_open_mpi(gputopo.path.with_name("gputopo-mpi"))
            mpirun = request.getfixturevalue("mpirun")
            command = command.replace("mpirun ", f"{shlex.quote(mpirun.launcher)} ")
            isolation = mpirun.isolation
            env = env | open_mpi.SETTINGS | {"OMPI_MCA_rmaps_base_oversubscribe": "1"}
        return subprocess.run(
            [*isolation, "bash", "-o", "pipefail", "-c", command],
            env=kept | env,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )

    run.folder = folder
    return run


def complaint(shown, done):
    # The stand-in is not the machine that a page expects, and `check` rightly says so.
    faulty = done.returncode == 1 and re.search(r"gputopo(-mpi)? check", shown.command)
    if done.returncode != 0 and not faulty:
        return f"exit status {done.returncode}; mend the page, or list the command in NOT_RUN"
    if shown.output is not None and not manual.fits(shown.output, done.stdout):
        return "the page quotes other output"
    return None


@pytest.mark.parametrize(
    "page", [page for page in PAGES if manual.commands(page) and page not in GUIDES], ids=name_of
)
def test_commands_run_and_print_what_is_quoted(page, shell):
    manual.save_files(page, shell.folder)
    complaints = []
    for shown in manual.commands(page):
        if runs_here(shown.command) and (why := complaint(shown, done := shell(shown.command))):
            place = f"{name_of(page)}:{shown.line}"
            complaints.append(f"{place}: {why}\n$ {shown.command}\n{done.stdout}")
    if complaints:
        pytest.fail("\n".join(complaints), pytrace=False)


@pytest.mark.parametrize(
    "guide", [guide for guide in GUIDES if not manual.on_cluster(guide)], ids=name_of
)
def test_a_guide_can_be_followed_in_an_empty_folder(guide, gputopo, nvml, cuda, tmp_path):
    folder = tmp_path / "reader"
    folder.mkdir()
    env = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    env |= {"PATH": f"{gputopo.path.parent}:{env['PATH']}", "GPUTOPO_CLAIMS": str(tmp_path)}
    machine = nvml("cube-mesh")
    env |= machine
    if "gputopo measure" in guide.read_text():
        shutil.copytree(ROOT / "examples" / "data", folder, dirs_exist_ok=True)
        # The stand-in really copies, so it serves only two of the GPUs.
        gpus = gputopo.json("show", env=machine)["gpus"]
        runtime = cuda([(gpu["uuid"], gpu["bus_id"]) for gpu in gpus[:2]])
        search = f"{env['LD_LIBRARY_PATH']}:{runtime['LD_LIBRARY_PATH']}"
        env |= runtime | {"LD_LIBRARY_PATH": search}
    outputs = manual.follow(guide, folder, env)
    assert all(text.endswith("started\n") for line, text in outputs.items() if "--wait" in line)


def test_no_command_is_excused_that_no_page_shows():
    shown = {shown.command for page in PAGES for shown in manual.commands(page)}
    assert set(NOT_RUN) - shown == set()


def test_the_readme_quotes_output_and_has_a_table_of_commands():
    shown = [shown for shown in manual.commands(README) if runs_here(shown.command)]
    assert {shown.output is None for shown in shown} == {True, False}


@pytest.mark.parametrize(
    ("quoted", "equal"),
    [("a\nb\nc", True), ("...\nb\n...", True), ("a\nb", False), ("...\nb", False), ("a.*", False)],
)
def test_only_dots_skip_output(quoted, equal):
    assert manual.fits(quoted, "a\nb\nc\n") == equal


@each_page
def test_no_block_has_a_language_that_would_hide_it_from_these_tests(page):
    known = {"sh", "console", "python", "cpp", "cmake", "json", "csv"}
    assert {block.language for block in manual.blocks(page)} - known == set()
    assert "```" not in manual.prose(page)


def test_the_cpp_examples_compile(tmp_path):
    """As one file, since the headers take most of the time. A fragment goes inside a function."""
    includes, bodies = set(), []
    for page in PAGES:
        for block in manual.blocks(page, "cpp"):
            if "gputopo/mpi.hpp" in block.text:  # examples/own_gpu.cpp makes the same call
                continue
            includes |= set(re.findall(r"^#include .*", block.text, re.M))
            includes |= {
                f"#include <{name}>" for name in re.findall(r"gputopo/\w+\.hpp", block.lead)
            }
            code = re.sub(r"^#include .*", "", block.text, flags=re.M)
            code = f'\n#line {block.line} "{name_of(page)}"\n{code}'
            code = code if "int main" in code else f"void fragment() {{{code}}}"
            bodies.append(f"namespace example{len(bodies)} {{{code}}}")
    assert bodies
    (tmp_path / "examples.cpp").write_text("\n".join([*sorted(includes), *bodies]))
    flags = ("-std=c++20", "-fsyntax-only", "-Wno-return-type", f"-I{ROOT / 'include'}")
    subprocess.run([cached("CMAKE_CXX_COMPILER"), *flags, tmp_path / "examples.cpp"], check=True)


@each_page
def test_links_resolve(page):
    broken = []
    for link in manual.links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not link.startswith("https://") and not (
            target.exists() and (not anchor or anchor in manual.anchors(target))
        ):
            broken.append(link)
    assert broken == []


@each_page
def test_files_of_the_repository_that_a_page_names_exist(page):
    folders = "app|bench|catalog|cmake|examples|include|python|scripts|src|tests"
    named = re.findall(rf"[` ]((?:{folders})/[\w./*-]*[\w/])[` ]", manual.prose(page))
    assert [path for path in named if not list(ROOT.glob(path))] == []


def test_the_readme_lists_every_page():
    linked = {link.partition("#")[0] for link in manual.links(README)}
    assert set(map(name_of, PAGES[1:])) - linked == set()


@pytest.fixture(scope="module")
def flags(gputopo):
    """Each command's flags by --help. A command of `gputopo-mpi` goes by both words."""
    found = {}
    for program, prefix in (("gputopo", ""), ("gputopo-mpi", "gputopo-mpi ")):
        path = gputopo.path.with_name(program)
        if not path.exists():
            pytest.skip(f"{program} is not built")
        listing = subprocess.check_output([path, "--help"], text=True)
        for name in re.findall(r"^ +(\w+)  ", listing, re.M):
            text = subprocess.check_output([path, name, "--help"], text=True)
            found[prefix + name] = set(flags_in(text)) - {"-h", "--help"}
    return found


def spans(cell):
    return re.findall(r"`([^`]+)`", cell)


def flags_named(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(spans(text))))


def test_the_reference_lists_each_commands_flags_and_no_other(flags):
    rows = [row for _, row in manual.table_rows(COMMANDS_PAGE)]
    listed = {spans(row["Command"])[0]: flags_named(row["Flags"]) for row in rows if "Flags" in row}
    for row in (row for row in rows if "Commands" in row):
        named = set(spans(row["Commands"]))
        for command in set(listed) - named if row["Commands"].startswith("All but") else named:
            listed[command] |= flags_named(row["Flag"])
    assert listed == flags


@each_page
def test_a_pages_table_of_flags_names_only_real_ones(page, flags):
    rows = [row["Flag"] for _, row in manual.table_rows(page) if "Flag" in row]
    assert flags_named(" ".join(rows)) - set().union(*flags.values()) == set()
