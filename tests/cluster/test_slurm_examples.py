"""The scripts of examples/slurm under a real Slurm, with NVML's stand-in as the nodes' driver."""

import shlex
import shutil
import subprocess
import sys

import pytest
from jobs import BUILD, GPUTOPO, HERE, own_gpus
from nvml_standin import sysfs_for
from slurm import Slurm, wait_until

EXAMPLES = HERE.parents[1] / "examples" / "slurm"


class Site:
    """An installed `gputopo` that sees a stand-in machine, and a prolog with this site's paths."""

    def __init__(self, folder):
        self.folder = folder
        self.gputopo, self.prolog = folder / "gputopo", folder / "prolog.sh"
        self.sysfs = sysfs_for("cube-mesh", folder / "root")
        text = (EXAMPLES / "prolog.sh").read_text()
        for path in ("/usr/local/bin", "/etc/gputopo", "/var/log"):
            assert text.count(path) == 1
            text = text.replace(path, str(folder))
        self.prolog.write_text(text.replace("seconds=55", "seconds=3"))
        self.prolog.chmod(0o755)
        self.health_check = shutil.copy(EXAMPLES / "health-check.sh", folder)
        self.become("cube-mesh")

    def become(self, machine):
        env = {"LD_LIBRARY_PATH": BUILD / "standins" / "nvml", "NVML_STANDIN_MACHINE": machine}
        words = [f"{name}={value}" for name, value in (self.sysfs.env | env).items()]
        self.gputopo.write_text(f'#!/bin/sh\nexec env {shlex.join([*words, str(GPUTOPO)])} "$@"\n')
        self.gputopo.chmod(0o755)

    def log(self):
        return (self.folder / "gputopo-n1.txt").read_text()

    def run_prolog(self, slurm):
        env = slurm.env | {"SLURMD_NODENAME": "n1"}
        return subprocess.run([self.prolog], env=env, timeout=90).returncode


def reason(slurm):
    return " ".join(slurm.ask("sinfo", "-hn", "n1", "-o", "%E"))


@pytest.fixture
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"))


def run_batch_script(slurm, site, job):
    """Gives the job's last state and its output."""
    program = [sys.executable, "-IS", HERE / "rank.py", job.folder]
    output = job.folder / "output"
    options = [f"--output={output}", f"--export=ALL,PATH={site.folder}:{job.env['PATH']}"]
    [number] = slurm.ask("sbatch", "--parsable", *options, EXAMPLES / "job.sbatch", *program)
    return slurm.finish(number), output.read_text()


def test_the_batch_script_checks_both_nodes_and_binds_each_rank(slurm, site, job):
    state, output = run_batch_script(slurm, site, job)
    assert state == "COMPLETED", output
    assert {line[:2] for line in output.splitlines() if "UNCHECKED" in line} == {"0:", "1:"}
    assert "gpu-mask" not in output
    assert own_gpus(job.ranks("SLURM_PROCID")) == [0, 1, 2, 3] * 2


def test_the_batch_script_starts_no_rank_on_a_faulty_node(slurm, site, job):
    site.become("lost-gpu")
    state, output = run_batch_script(slurm, site, job)
    assert state == "FAILED" and "gpu-unreachable" in output
    assert job.ranks("SLURM_PROCID") == []


def test_the_prolog_drains_a_node_only_once_it_has_lost_a_link(site, tmp_path):
    subprocess.run([site.gputopo, "capture", "-o", site.folder / "good.json"], check=True)
    with Slurm(tmp_path, more_settings=f"Prolog={site.prolog}\n") as slurm:
        slurm.start()
        slurm.batch("-w n1 --gres=gpu:1", "true")
        assert site.log().endswith("exit status 0\n")
        assert "gpu-mask" not in site.log()

        site.become("down-link")
        slurm.submit("-w n1 --gres=gpu:1", "true")
        wait_until(lambda: slurm.ask("sinfo", "-hNo", "%t") == ["drain", "idle"], "n1 to drain")
        assert site.log().endswith("exit status 1\n") and "expect-link" in site.log()
        assert reason(slurm).startswith("gputopo: ") and "link" in reason(slurm)


def test_the_prolog_judges_each_outcome_of_the_check(site, tmp_path):
    with Slurm(tmp_path) as slurm:
        slurm.start()
        site.become("lost-gpu")
        (site.folder / "waived.txt").write_text("gpu-unreachable\n")
        assert site.run_prolog(slurm) == 0 and site.log().endswith("exit status 0\n")

        (site.folder / "good.json").write_text("{")
        assert site.run_prolog(slurm) == 0
        assert "good.json" in site.log() and site.log().endswith("exit status 2\n")
        assert reason(slurm) == "none"

        site.gputopo.write_text("#!/bin/sh\nexec sleep 600\n")
        assert site.run_prolog(slurm) == 1
        assert reason(slurm) == "gputopo: no answer in 3 s"

        (site.folder / "waived.txt").unlink()
        (site.folder / "good.json").unlink()
        site.become("lost-gpu")
        assert site.run_prolog(slurm) == 1
        assert reason(slurm) == "gputopo: no answer in 3 s"


def test_the_health_check_drains_an_idle_node_whose_driver_is_dead(site, tmp_path):
    settings = f"HealthCheckProgram={site.health_check}\nHealthCheckInterval=1\n"
    (site.folder / "slurm.conf").symlink_to(tmp_path / "slurm.conf")
    with Slurm(tmp_path, more_settings=settings) as slurm:
        slurm.start()
        assert site.log().endswith("exit status 0\n")
        site.become("no-driver")
        wait_until(lambda: reason(slurm).startswith("gputopo: "), "n1 to drain")
        assert "driver" in reason(slurm)
