"""A real Slurm of two nodes on loopback, with its keys, settings and state in one folder."""

import contextlib
import itertools
import os
import stat
import subprocess
import time

GPUS_A_NODE = 8
PORTS = itertools.count(17000)
SETTINGS = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
SlurmctldPort={ports[0]}
SlurmdUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/{task_plugin}
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName=DEFAULT CPUs={cpus} Gres=gpu:{gpus}
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=all Nodes=n1,n2 Default=YES
{more_settings}"""


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


class Slurm(contextlib.ExitStack):
    """Stops its daemons on leaving a `with` block."""

    def __init__(self, folder, cpus=16, task_plugin="none", more_settings=""):
        super().__init__()
        self.choices = {"cpus": cpus, "task_plugin": task_plugin, "more_settings": more_settings}
        self.choices["ports"] = list(itertools.islice(PORTS, 3))
        self.folder = folder
        self.env = {"PATH": os.environ["PATH"], "SLURM_CONF": str(folder / "slurm.conf")}

    def start(self):
        self.write_settings()
        self.start_controller()
        for node in ("n1", "n2"):
            self.spawn("slurmd", "-D", "-N", node)
        self.wait_until_idle()

    def start_controller(self):
        (self.folder / "state").mkdir()
        (self.folder / "munge.key").touch(0o600)
        (self.folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        # Without --force, munged refuses a socket in a folder that other users cannot enter.
        self.spawn("munged", "-F", "--force", f"--socket={self.folder}/munge.socket", *files)
        wait_until((self.folder / "munge.socket").exists, "munged")
        self.spawn("slurmctld", "-D")

    def write_settings(self):
        (self.folder / "slurm.conf").write_text(
            SETTINGS.format(folder=self.folder, gpus=GPUS_A_NODE, **self.choices)
        )
        for name in ("n1", "n2"):
            (self.folder / name).mkdir()
        for index in range(GPUS_A_NODE):  # twins of /dev/null
            os.mknod(self.folder / f"gpu{index}", stat.S_IFCHR | 0o600, os.makedev(1, 3))
        (self.folder / "gres.conf").write_text(
            f"AutoDetect=off\nName=gpu File={self.folder}/gpu[0-{GPUS_A_NODE - 1}]\n"
        )

    def spawn(self, *words):
        """The daemon's log goes to pytest, which shows it on a failure."""
        daemon = subprocess.Popen(words, env=self.env, stdin=subprocess.DEVNULL, cwd=self.folder)
        self.callback(daemon.wait)
        self.callback(daemon.kill)
        return daemon

    def ask(self, *words):
        return subprocess.check_output(words, env=self.env, text=True, timeout=60).split()

    def wait_until_idle(self):
        wait_until(lambda: set(self.ask("sinfo", "-hNo", "%t")) == {"idle"}, "idle nodes")

    def submit(self, options, script):
        """Gives the job's id. Its output goes to ID.out."""
        output = f"--output={self.folder}/%j.out"
        return self.ask("sbatch", "--parsable", output, *options.split(), "--wrap", script)[0]

    def state(self, job):
        return self.ask("squeue", "-ho", "%T", "--states=all", "--jobs", job)[0]

    def finish(self, job):
        """Gives the job's last state. `sbatch --wait` looks only every few seconds."""
        wait_until(lambda: self.state(job) not in ("PENDING", "RUNNING", "COMPLETING"), "the job")
        return self.state(job)

    def batch(self, options, script):
        """Runs a script to its end."""
        job = self.submit(options, script)
        assert self.finish(job) == "COMPLETED", (self.folder / f"{job}.out").read_text()

    def occupy(self, options):
        """Starts a job that holds its GPUs until `cancel_all`."""
        job = self.submit(options, "exec sleep 600")
        wait_until(lambda: self.state(job) == "RUNNING", "the first job")

    def cancel_all(self):
        self.ask("scancel", "--full", "--signal=KILL", "--partition=all")
        self.wait_until_idle()
