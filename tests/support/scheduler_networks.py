"""Networks for the tests of schedulers' files, and the domains that the command finds in them."""

import json
import os
from pathlib import Path

from project import ROOT

CLUSTERS = Path(os.environ.get("GPUTOPO_CORPUS", ROOT.parent / "shared" / "corpus")).with_name(
    "cluster-corpus"
)
TWO_PODS = (ROOT / "tests/fixtures/schedulers/two-pods.conf").read_text()
TIER = "fabric.topograph.run/tier-"


def rail_fabric(domains, rails=2, leaf_name="MF0;leaf {}:MQM8700/U1", spine=True):
    """As ibnetdiscover prints it. Each list of hosts has a leaf on each rail."""
    records = []
    for domain, hosts in enumerate(domains):
        for rail in range(rails):
            leaf = 1 + domain * rails + rail
            name = leaf_name.format(leaf)
            records.append(f'\nSwitch 40 "S-{leaf:016x}" # "{name}" base port 0 lid {leaf} lmc 0')
            for port, host in enumerate(hosts, 1):
                card = leaf << 16 | port
                records.append(
                    f'[{port}] "H-{card:016x}"[1]({card:x}) # "{host} mlx5_{rail}" lid 9 4xHDR'
                )
            if spine:
                records.append(f'[40] "S-{0xFFF:016x}"[{leaf}] # "spine" lid 99 4xHDR')
    return "\n".join(records) + "\n"


def node(name, labels=None, gpus=8, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": spec,
        "status": {"capacity": {"cpu": "64"} | ({"nvidia.com/gpu": str(gpus)} if gpus else {})},
    }


def node_list(*nodes):
    return json.dumps({"apiVersion": "v1", "items": nodes, "kind": "List"}, indent=4)


MADE = {
    "two-pods": TWO_PODS,
    "rails": rail_fabric([["a1", "a3", "a5"], ["a2", "a4", "a6"], ["a7", "a8", "ufm1"]], rails=4),
    "odd-switch-names": rail_fabric([["a1", "a2"], ["a3", "a4"]], leaf_name="#[é] {0}{0:030}"),
    "unknown-place": TWO_PODS + "SwitchName=none Nodes=spare[1-2]\n",
    "several-cores": TWO_PODS + "SwitchName=core2 Switches=pod[1-2]\n",
    "uneven-depth": TWO_PODS.replace("pod[1-2]", "pod[1-2],far") + "SwitchName=far Nodes=x[1-2]\n",
    "suffixes": "BlockName=b1 Nodes=r[1-2]n[08-10]-ib\nBlockName=b2 Nodes=r3n[8-10]-ib\n",
    "one-leaf": "SwitchName=only Nodes=n[1-3]\n",
    "labels": node_list(
        *(node(f"k{i}", {TIER + "1": str(i // 4), TIER + "0": str(i // 2 % 2)}) for i in range(8)),
        node("bare"),
    ),
}


def corpus_networks():
    """The files that name hosts and that Slurm could use, by name. Empty without the corpus."""
    refused = ("short", "psmn-x5", "isolated", "voltaire")
    files = [
        path for kind in ("slurm-*", "scontrol-*", "ibnet*") for path in CLUSTERS.glob(f"{kind}/*")
    ]
    return {
        f"{path.parent.name}/{path.name}": path
        for path in sorted(files)
        if not any(word in path.name for word in refused)
    }


def domains(network, hosts=None):
    """By tier: the sets of hosts. `network` is from `show --json`; `hosts` keeps only those."""
    tiers = [{} for _ in network["tiers"]]
    for host in network["hosts"]:
        if hosts is None or host["name"].lower() in hosts:
            for tier, domain in zip(tiers, host["domains"], strict=False):
                tier.setdefault(domain, set()).add(host["name"].lower())
    return [sorted(map(sorted, tier.values())) for tier in tiers]


def host_names(network):
    return {host["name"].lower() for host in network["hosts"]}
