"""Hosts with a network, a name and RDMA ports of their own, cabled by veth to one bridge."""

import contextlib
import subprocess

BRIDGE = "switch"
BRIDGE_ADDRESS = "10.18.0.254"
SUBNET = "10.18.0.0/24"
# Far below what the CPU carries, so that the cables set the figures even on a busy machine.
FAST_MEGABITS, SLOW_MEGABITS = 240, 120
SHORT_TEST = ("--sizes", "10K", "--windows", "3")
# Stands for ssh. Each daemon of Open MPI needs a session folder of its own.
AGENT = """#!/bin/sh
folder=$(dirname "$0")/$1 && shift
TMPDIR=$folder exec nsenter --target "$(cat "$folder/pid")" --net --uts --mount sh -c "$*"
"""
OVER_TCP = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": SUBNET,
    "OMPI_MCA_oob_tcp_if_include": SUBNET,
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_rtc": "^hwloc",
}


def run(command):
    subprocess.run(command.split(), check=True)


class Host:
    def __init__(self, number, folder):
        self.name, self.address = f"n{number}", f"10.18.0.{number}"
        self.folder = folder / self.name
        self.folder.mkdir()
        # The namespaces last until this process ends, which it does when its input closes.
        setup = 'hostname "$0" && mount --bind "$1" /sys/class && echo ready && exec cat'
        (self.folder / "class").mkdir()
        words = ["unshare", "--net", "--uts", "--mount", "sh", "-c", setup, self.name]
        self.holder = subprocess.Popen(
            [*words, self.folder / "class"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.holder.stdout.readline() == b"ready\n"
        (self.folder / "pid").write_text(str(self.holder.pid))
        self.enter = f"nsenter --target {self.holder.pid} --net --uts --mount"

    def plug_in(self):
        run(f"ip link add name to-{self.name} type veth peer name eth0 netns {self.holder.pid}")
        run(f"ip link set dev to-{self.name} master {BRIDGE} up")
        run(f"{self.enter} ip address add {self.address}/24 dev eth0")
        run(f"{self.enter} ip link set dev eth0 up")
        run(f"{self.enter} ip link set dev lo up")

    def throttle(self, megabits):
        """Both ways, as a bad cable would. The burst makes up for waits for a CPU."""
        bucket = f"root tbf rate {megabits}mbit burst 256k limit 4m"
        run(f"{self.enter} tc qdisc replace dev eth0 {bucket}")
        run(f"tc qdisc replace dev to-{self.name} {bucket}")

    def show_port(self, card, gigabits, port=1, state="4: ACTIVE"):
        folder = self.folder / "class" / "infiniband" / card / "ports" / str(port)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "rate").write_text(f"{gigabits} Gb/sec (4X)\n")
        (folder / "state").write_text(f"{state}\n")


@contextlib.contextmanager
def wired_hosts(count, folder):
    """Gives the hosts by name. The bridge is in the namespace that the script `run` made."""
    with contextlib.ExitStack() as stack:
        run(f"ip link add name {BRIDGE} type bridge")
        stack.callback(run, f"ip link delete dev {BRIDGE}")
        run(f"ip address add {BRIDGE_ADDRESS}/24 dev {BRIDGE}")
        run(f"ip link set dev {BRIDGE} up")
        hosts = [Host(number + 1, folder) for number in range(count)]
        for host in hosts:
            stack.enter_context(host.holder)
            host.plug_in()
            stack.callback(run, f"ip link delete dev to-{host.name}")
        (folder / "agent").write_text(AGENT)
        (folder / "agent").chmod(0o755)
        yield {host.name: host for host in hosts}
