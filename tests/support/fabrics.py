"""Makes InfiniBand fabrics, with faults, as the text that ibnetdiscover prints and ibsim reads."""

from dataclasses import dataclass

UNNAMED = "MT4129 ConnectX7   Mellanox Technologies"


@dataclass
class Device:
    kind: str
    guid: int
    description: str
    ports_used: int = 0

    @property
    def id(self):
        return f"{self.kind}-{self.guid:016x}"


@dataclass
class Cable:
    ends: list  # of (device's name, port)
    rate: str


class Fabric:
    """A card goes by `host device`, and a switch by its own name."""

    def __init__(self):
        self.devices = {}
        self.cables = []

    def end(self, name):
        kind = "H" if " " in name else "S"
        fresh = Device(kind, 0x100000 + 16 * len(self.devices), name)
        device = self.devices.setdefault(name, fresh)
        device.ports_used += 1
        return name, 1 if kind == "H" else device.ports_used

    def join(self, a, b, rate="4xHDR", times=1):
        for _ in range(times):
            self.cables.append(Cable([self.end(a), self.end(b)], rate))

    def add_host(self, name, leaves, rate="4xHDR"):
        for slot, leaf in enumerate(leaves):
            self.join(f"{name} mlx5_{slot}", leaf, rate)

    def add_service(self, names, leaf="edge", spines=("spine0-0", "spine0-1"), rate="4xEDR"):
        """Management or storage hosts with one port each, on a leaf of their own."""
        for name in names:
            self.add_host(name, [leaf], rate)
        for spine in spines:
            self.join(leaf, spine, rate)

    def cable(self, *names):
        return next(each for each in self.cables if set(names) <= {end[0] for end in each.ends})

    def unplug(self, *names):
        self.cables.remove(self.cable(*names))

    def move(self, name, switch, to):
        """Moves the end that is on `switch` of a cable between it and `name`."""
        cable = self.cable(name, switch)
        cable.ends = [self.end(to) if end[0] == switch else end for end in cable.ends]

    def switch_off(self, name):
        """A switch, or all cards of a host."""
        self.cables = [
            each for each in self.cables if all(end[0].split()[0] != name for end in each.ends)
        ]

    def text(self, without=()):
        """`without` are switches whose records are cut out."""
        lines = {name: [] for name in self.devices}
        for cable in self.cables:
            for near, far in (cable.ends, cable.ends[::-1]):
                lines[near[0]].append((near[1], self.port_line(near, far, cable.rate)))
        records = ["#\n# Topology file: generated on Tue Dec 29 17:03:59 2026\n#\n"]
        for name, device in self.devices.items():
            if lines[name] and name not in without:
                ports = "".join(line for _, line in sorted(lines[name]))
                records.append(self.heading(device) + ports)
        return "\n".join(records)

    @staticmethod
    def heading(device):
        if device.kind == "H":
            return f'caguid={device.guid:#x}\nCa\t1 "{device.id}"\t\t# "{device.description}"\n'
        return (
            f"switchguid={device.guid:#x}({device.guid:x})\nSwitch\t{max(device.ports_used, 40)} "
            f'"{device.id}"\t\t# "{device.description}" base port 0 lid 0 lmc 0\n'
        )

    def port_line(self, near, far, rate):
        def port(name, number):
            device = self.devices[name]
            return f"[{number}]" + (f"({device.guid + 1:x}) " if device.kind == "H" else "")

        peer = self.devices[far[0]]
        own = "lid 0 lmc 0 " if self.devices[near[0]].kind == "H" else ""
        return (
            f'{port(*near)}\t"{peer.id}"{port(*far)}\t\t# {own}"{peer.description}" lid 0 {rate}\n'
        )

    def save(self, path, without=()):
        path.write_text(self.text(without))
        return path


def fat_tree(groups=3, hosts=6, rails=4, pods=1, spines=2, uplinks=4, by_rail=True):
    """Hosts gpu000 and on, leaves leafGROUP-RAIL, spinePOD-N, and with several pods coreN.

    Without `by_rail`, all ports of a group are on its one leaf.
    """
    fabric = Fabric()
    for group in range(pods * groups):
        leaves = [f"leaf{group}-{rail if by_rail else 0}" for rail in range(rails)]
        for host in range(group * hosts, (group + 1) * hosts):
            fabric.add_host(f"gpu{host:03}", leaves)
        for leaf in dict.fromkeys(leaves):
            for uplink in range(uplinks):
                fabric.join(leaf, f"spine{group // groups}-{uplink % spines}")
    for pod in range(pods if pods > 1 else 0):
        for spine in range(spines):
            fabric.join(f"spine{pod}-{spine}", f"core{spine}", times=2)
    return fabric
