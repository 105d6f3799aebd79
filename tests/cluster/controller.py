"""A real slurmctld with a tree of nodes that never run, to ask which of them it would pick."""

import re
import subprocess

from slurm import SETTINGS, Slurm, wait_until

FIRST_NODE_PORT = 20000


class Controller(Slurm):
    def __init__(self, folder, tree, hosts):
        super().__init__(folder)
        (folder / "topology.conf").write_text(tree)
        common = SETTINGS[: SETTINGS.index("GresTypes")].format(folder=folder, **self.choices)
        lines = [
            "TopologyPlugin=topology/tree",
            "SlurmdTimeout=0",
            f"SlurmctldLogFile={folder}/slurmctld.log",
            "NodeName=DEFAULT CPUs=1",
            *(
                f"NodeName={host} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} State=IDLE"
                for port, host in enumerate(hosts, FIRST_NODE_PORT)
            ),
            "PartitionName=all Nodes=ALL Default=YES",
        ]
        (folder / "slurm.conf").write_text(common + "\n".join(lines) + "\n")

    def start(self):
        self.start_controller()
        wait_until(lambda: re.search("Running as primary|fatal", self.log()), "slurmctld")
        assert "fatal" not in self.log(), self.log()

    def log(self):
        path = self.folder / "slurmctld.log"
        return path.read_text() if path.exists() else ""

    def pick(self, count, *options):
        """The hosts that a job would get now, or none."""
        words = ["sbatch", "--test-only", f"-N{count}", *options, "--wrap", "true"]
        done = subprocess.run(words, env=self.env, capture_output=True, text=True, timeout=60)
        found = re.search(r"on nodes (\S+)", done.stderr)
        return self.ask("scontrol", "show", "hostnames", found[1]) if found else []
