"""Machines of any size, as files for the benchmarks."""

import json
from pathlib import Path
from typing import Any


def switched_host(gpus: int, links: int = 18, nic_peak: float = 50) -> dict[str, Any]:
    """H100s on NVSwitches, each with a NIC on its own PCIe switch."""
    return {
        "numa": [{"numa": 0, "package": 0}, {"numa": 1, "package": 1}],
        "switches": [{"id": f"sw{i}", "parent": f"numa{2 * i // gpus}"} for i in range(gpus)],
        "gpus": [{"index": i, "parent": f"sw{i}"} for i in range(gpus)],
        "nics": [{"name": f"mlx5_{i}", "parent": f"sw{i}", "peak": nic_peak} for i in range(gpus)],
        "links": [{"kind": "nvlink", "count": links, "pairs": [[i, "nvs"] for i in range(gpus)]}],
    }


def meshed_host(gpus: int) -> dict[str, Any]:
    """The same, with a link between each pair in place of the NVSwitches."""
    return switched_host(gpus) | {"links": [{"kind": "nvlink", "rate": 25, "mesh": [*range(gpus)]}]}


def save_machine(path: Path, host: dict[str, Any]) -> Path:
    document = {
        "format": "gputopo-topology",
        "version": 1,
        "name": path.stem,
        "defaults": {"model": "H100-SXM", "pcie": "gen5 x16", "nic_kind": "infiniband"},
        "fabric_switches": [] if "mesh" in host["links"][0] else ["nvs"],
        "hosts": [host],
    }
    path.write_text(json.dumps(document))
    return path
