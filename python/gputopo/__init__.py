"""How a machine's GPUs, CPUs and NICs are wired, and what to do about it.

>>> import gputopo
>>> gputopo.select("dgx1-v100", 4).gpus
[0, 1, 2, 3]

Bandwidth is in GB/s in one direction, and GPUs are named by index. A function that takes a machine
takes a Topology, a catalog name, a path, or None for what `load()` gives.
"""

import importlib
from typing import TYPE_CHECKING

from . import _core
from ._errors import Error, GputopoWarning, InputError, Unavailable
from ._results import (
    HostRun,
    Matrix,
    Measurement,
    Report,
    Series,
    Totals,
    load_measurement,
    measure,
    parse_measurement,
    report,
)
from ._select import Group, Selection, select
from ._topology import Gpu, Nic, Topology, capture, catalog, export, load, parse

if TYPE_CHECKING:
    from ._check import Finding, JobFacts, NodeGroup, Verdict, check
    from ._job import Job, bind, claim
    from ._network import HostChoice, Network, NetworkHost, TierUse, load_network, nodes
    from ._pairs import PairRound, pairs
    from ._ranks import Placement, RankPlacement, assign, assign_gpu, place, visible_gpus
    from ._traffic import (
        Exploration,
        Flow,
        FlowPath,
        GraphReport,
        GroupRate,
        LinkLoad,
        Prediction,
        Ring,
        RoutePlan,
        explore,
        route,
    )
else:
    # These load on first use, since making their dataclasses would slow every import.
    _LATE_MODULES = ("._ranks", "._job", "._network", "._check", "._pairs", "._traffic")

    def __getattr__(name: str) -> object:
        for module in _LATE_MODULES if name in __all__ else ():
            members = vars(importlib.import_module(module, __name__))
            if name in members:
                return globals().setdefault(name, members[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__: str = _core.version()

__all__ = [
    "Error",
    "Exploration",
    "Finding",
    "Flow",
    "FlowPath",
    "Gpu",
    "GputopoWarning",
    "GraphReport",
    "Group",
    "GroupRate",
    "HostChoice",
    "HostRun",
    "InputError",
    "Job",
    "JobFacts",
    "LinkLoad",
    "Matrix",
    "Measurement",
    "Network",
    "NetworkHost",
    "Nic",
    "NodeGroup",
    "PairRound",
    "Placement",
    "Prediction",
    "RankPlacement",
    "Report",
    "Ring",
    "RoutePlan",
    "Selection",
    "Series",
    "TierUse",
    "Topology",
    "Totals",
    "Unavailable",
    "Verdict",
    "assign",
    "assign_gpu",
    "bind",
    "capture",
    "catalog",
    "check",
    "claim",
    "explore",
    "export",
    "load",
    "load_measurement",
    "load_network",
    "measure",
    "nodes",
    "pairs",
    "parse",
    "parse_measurement",
    "place",
    "report",
    "route",
    "select",
    "visible_gpus",
]
