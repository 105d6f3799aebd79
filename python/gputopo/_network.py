"""The switches between nodes, and the choice of hosts."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _core, _values
from ._errors import InputError, answer, warn_all
from ._values import Path

if TYPE_CHECKING:
    import pandas

Hosts: TypeAlias = Path | Iterable[str]


@dataclass(frozen=True)
class NetworkHost:
    """`domains` are names, from the narrowest. A host of unknown place has none."""

    name: str
    ports: int | None
    domains: list[str]
    role: str


@dataclass(frozen=True)
class Network:
    """Hosts and their domains. A scheduler's file tells no `cables` or `rails`."""

    name: str
    switches: int
    cables: int | None
    unnamed_ports: int
    rails: int | None
    hosts: list[NetworkHost] = field(repr=False)
    tiers: list[dict[str, Any]] = field(repr=False)
    notes: list[str] = field(repr=False)
    _text: str = field(repr=False)
    _source: _core.NetworkSource = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text

    def export(self, format: str | None = None, path: Path | None = None) -> str:
        """The network as `slurm-tree`, `slurm-block`, `slurm-yaml`, `k8s-labels`, `dot` or `svg`.

        With `path` the text is also written there, and its ending can stand for `format`.
        """
        format = format.lower() if format else _core.network_format_of(os.fsdecode(path or ""))
        content, warnings = _core.export_network(self._source, format)
        if path is not None:
            _values.write(path, content)
        warn_all(warnings)
        return content

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each host."""
        return _values.frame_of(NetworkHost, self.hosts)


@dataclass(frozen=True)
class TierUse:
    """The domains of one tier that hold the hosts, and the hops of a ring between them."""

    domains: int
    crossings: int


@dataclass(frozen=True)
class HostChoice:
    """Hosts in the order for ranks. `tiers` start with the narrowest."""

    hosts: list[str]
    tiers: list[TierUse]
    optimal: bool

    def __iter__(self) -> Iterator[str]:
        return iter(self.hosts)


def network_source(network: Network | Path | None, names: Path | None) -> _core.NetworkSource:
    if not isinstance(network, Network):
        paths = ("" if path is None else _values.path_text(path) for path in (network, names))
        return _core.network_source(*paths)
    if names is not None:
        raise InputError("the network is loaded already; give names= to load_network")
    return network._source


def host_list(hosts: Hosts) -> str | list[str]:
    if isinstance(hosts, os.PathLike):
        return os.path.abspath(_values.path_text(hosts))
    return hosts if isinstance(hosts, str) else [str(host) for host in hosts]


def load_network(source: Path | None = None, names: Path | None = None) -> Network:
    """Reads ibnetdiscover's, Slurm's or Kubernetes' description, or asks scontrol for `"slurm"`.

    The default is GPUTOPO_NETWORK. `names` is a file with the host of each GUID.
    """
    opened = _core.open_network(network_source(source, names))
    found = json.loads(_core.network_json(opened))
    hosts = _values.records(NetworkHost, found["hosts"])
    return _values.record(Network, found, hosts=hosts, _text=found["text"], _source=opened)


def nodes(
    network: Network | Path | None = None,
    k: int | None = None,
    *,
    among: Hosts | None = None,
    exclude: Hosts | None = None,
    segment: int = 1,
    names: Path | None = None,
) -> HostChoice:
    """The `k` hosts in the fewest domains, so ordered that a ring enters each domain once.

    With no `k` it orders all that it is given. `among` and `exclude` are names, a Slurm hostlist or
    a file. Inside a Slurm job `among` is the job's. Runs of `segment` hosts stay in one domain.
    """
    found = answer(
        _core.nodes(
            network_source(network, names),
            None if among is None else host_list(among),
            None if exclude is None else host_list(exclude),
            _values.whole_or_none("k", k),
            _values.whole("segment", segment),
        )
    )
    return _values.record(HostChoice, found, tiers=_values.records(TierUse, found["tiers"]))
