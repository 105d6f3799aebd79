"""A real Slurm whose nodes are wired hosts, the first three on one leaf and the rest on another."""

from slurm import SETTINGS, Slurm
from wired_hosts import BRIDGE_ADDRESS


class WiredSlurm(Slurm):
    def __init__(self, folder, hosts):
        super().__init__(folder)
        self.hosts = hosts
        self.daemons = {}

    def write_settings(self):
        common = SETTINGS[: SETTINGS.index("GresTypes")].format(folder=self.folder, **self.choices)
        lines = [
            "TopologyPlugin=topology/tree",
            f"TmpFS={self.folder}/%n",
            f"NodeName=DEFAULT CPUs=2 Port={self.choices['ports'][1]}",
            *(f"NodeName={name} NodeAddr={host.address}" for name, host in self.hosts.items()),
            "PartitionName=all Nodes=ALL Default=YES",
        ]
        common = common.replace("127.0.0.1", BRIDGE_ADDRESS)
        (self.folder / "slurm.conf").write_text(common + "\n".join(lines) + "\n")
        names = list(self.hosts)
        (self.folder / "topology.conf").write_text(
            f"SwitchName=leaf1 Nodes={','.join(names[:3])}\n"
            f"SwitchName=leaf2 Nodes={','.join(names[3:])}\n"
            "SwitchName=spine Switches=leaf1,leaf2\n"
        )

    def start(self):
        self.write_settings()
        self.start_controller()
        for name, host in self.hosts.items():
            (self.folder / name).mkdir()
            self.daemons[name] = self.spawn(*host.enter.split(), "slurmd", "-D", "-N", name)
        self.wait_until_idle()
