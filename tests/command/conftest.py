"""Runs the built command as a user would, in an environment free of masks and launchers."""

import collections
import contextlib
import functools
import json
import math
import os
import re
import subprocess
from pathlib import Path

import pytest
from fake_sysfs import FakeSysfs
from nvml_standin import sysfs_for
from open_mpi import OpenMpi
from project import BUILD, KEPT_VARIABLES, ROOT

# As in `gpu_model= supplies it`. The command must spell that as a flag.
OPTIONS = re.findall(r"^  (\w+),$", (ROOT / "include/gputopo/message.hpp").read_text(), re.M)
PYTHON_SPELLING = re.compile(rf"[ (](?:{'|'.join(OPTIONS)})=(?:[ ;,)]|$|'\w+')", re.M)


def pytest_collection_modifyitems(config, items):
    """GPUTOPO_MOST_CASES thins each parametrised test evenly. Readers keep all their inputs."""
    most = int(os.environ.get("GPUTOPO_MOST_CASES", 0))
    tests = collections.defaultdict(list)
    for item in items:
        if most and item.path.parent.name != "reading":
            tests[item.path, item.originalname].append(item)
    dropped = set()
    for cases in tests.values():
        dropped |= set(cases) - set(cases[:: math.ceil(len(cases) / most)])
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


class Command:
    path = BUILD / "bin" / "gputopo"

    def __init__(self, gpuless_root):
        self.gpuless_root = gpuless_root

    @staticmethod
    def environment():
        return {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}

    def __call__(self, *words, env=None, stdin=b"", status=0):
        """Gives the finished process, with text output, after checking its exit status."""
        kept = self.environment()
        # `run` refuses a source that contradicts real GPUs, so hide those that no test set up.
        if words[:1] == ("run",) and "LD_LIBRARY_PATH" not in (env or {}):
            kept["HWLOC_FSROOT"] = str(self.gpuless_root)
        done = subprocess.run(
            [self.path, *map(str, words)],
            env=kept | {name: str(value) for name, value in (env or {}).items()},
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=120,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode in (status if isinstance(status, tuple) else [status]), done.stderr
        assert not PYTHON_SPELLING.search(done.stderr + done.stdout), "a remedy lost its option"
        return done

    def json(self, command, *words, **options):
        return json.loads(self(command, "--json", *words, **options).stdout)

    def refusal(self, *words, status=2, **options):
        """Gives the one line of a refusal."""
        done = self(*words, status=status, **options)
        assert done.stdout == ""
        assert done.stderr.count("\n") == 1, done.stderr
        return done.stderr


@pytest.fixture(autouse=True)
def own_claims(monkeypatch, tmp_path_factory):
    """Tests that run side by side have stand-ins with the same GPUs."""
    monkeypatch.setenv("GPUTOPO_CLAIMS", str(tmp_path_factory.mktemp("claims")))


@pytest.fixture(autouse=True)
def no_sanitizer_report():
    """A test may expect a failure, so an exit status cannot show these."""
    yield
    reports = sorted(BUILD.glob("sanitizer-reports/*"))
    texts = []
    for report in reports:
        with contextlib.suppress(FileNotFoundError):  # a parallel test took it, and fails
            texts.append(report.read_text(errors="replace"))
            report.unlink()
    if texts:
        pytest.fail("from this test or one beside it:\n" + "\n".join(texts), pytrace=False)


@pytest.fixture(scope="session")
def gputopo(tmp_path_factory):
    return Command(FakeSysfs(tmp_path_factory.mktemp("gpuless")).root)


@pytest.fixture(scope="session")
def mpirun():
    """`mpirun(*words, ranks=8)` runs a real Open MPI job, on a loopback of its own."""
    return OpenMpi(KEPT_VARIABLES)


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "tests" / "fixtures"


@pytest.fixture(scope="session")
def corpus():
    """Real machines' files, which are not ours to ship. Tests that need them skip without."""
    folder = Path(os.environ.get("GPUTOPO_CORPUS", ROOT.parent / "shared" / "corpus"))
    if not folder.is_dir():
        pytest.skip("no corpus; GPUTOPO_CORPUS names one")
    return folder


@pytest.fixture(scope="session")
def clusters(corpus):
    folder = corpus.parent / "cluster-corpus"
    if not folder.is_dir():
        pytest.skip("no corpus of clusters beside the corpus")
    return folder


@pytest.fixture(scope="session")
def nvml(tmp_path_factory):
    """`nvml(machine)` gives the environment in which the stand-in for NVML serves that machine."""

    @functools.cache
    def environment(machine, old_driver=False):
        folder = BUILD / "standins" / ("nvml_old" if old_driver else "nvml")
        if not (folder / "libnvidia-ml.so.1").exists():
            pytest.skip("the stand-in for NVML is not built; 'make test' builds it or fails")
        search = [str(folder), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        sysfs = sysfs_for(machine, tmp_path_factory.mktemp(machine))
        return sysfs.env | {"LD_LIBRARY_PATH": ":".join(search), "NVML_STANDIN_MACHINE": machine}

    return environment


def runtime_environment(library, variable, gpus):
    folder = BUILD / "standins" / "runtimes"
    if not (folder / library).exists():
        pytest.skip(f"the stand-in for {library} is not built; 'make test' fetches its header")
    search = [str(folder), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {"LD_LIBRARY_PATH": ":".join(search), variable: ",".join(map("@".join, gpus))}


@pytest.fixture(scope="session")
def cuda():
    """`cuda(gpus)` gives the environment in which the stand-in for CUDA serves these GPUs.

    They are a count, or `(uuid, bus_id)` pairs; a MIG slice adds its parent's UUID. With a count,
    each `host` has its own UUIDs. To add NVML's stand-in, join the two LD_LIBRARY_PATHs.
    """

    def environment(gpus=8, host=0):
        if isinstance(gpus, int):
            uuid = "GPU-{:08x}-c0da-4000-8000-{:012x}"
            gpus = [(uuid.format(i, host), f"0000:{i + 0x10:02X}:00.0") for i in range(gpus)]
        return runtime_environment("libcuda.so.1", "CUDA_STANDIN_GPUS", gpus)

    return environment


@pytest.fixture(scope="session")
def hip():
    """`hip(gpus)` is to HIP what `cuda(gpus)` is to CUDA."""

    def environment(gpus=8, host=0):
        if isinstance(gpus, int):
            uuid = "GPU-{:04x}a3d0{:08x}"
            gpus = [(uuid.format(i, host), f"0000:{i + 0x10:02x}:00.0") for i in range(gpus)]
        return runtime_environment("libamdhip64.so.7", "HIP_STANDIN_GPUS", gpus)

    return environment
