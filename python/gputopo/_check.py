"""Whether a node, a fleet or a network is healthy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _core, _values
from ._errors import InputError, answer
from ._network import Network, network_source
from ._results import Measurement, Result, result_handle
from ._topology import Machine, Topology, load_options
from ._values import Path

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Finding:
    """One rule's verdict: `pass`, `warn`, `fail` or `unchecked`.

    `gpus` and `hosts` are only those that are blamed.
    """

    id: str
    status: str
    source: str
    gpus: list[int]
    part: str | None
    message: str
    next_step: str | None
    waived: bool
    hosts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class NodeGroup:
    """Nodes that are wired alike. They are `odd` if they lack parts, or are too few for a kind."""

    description: str
    sources: list[str]
    odd: bool


@dataclass(frozen=True)
class JobFacts:
    """What NCCL wrote into a job's log. `gdr` tells whether GPUDirect RDMA is used throughout."""

    name: str
    sources: list[str]
    version: str | None
    ranks: int | None
    hosts: list[str]
    transports: list[str]
    gdr: bool | None
    nics: list[str]
    settings: dict[str, list[str]]
    error: dict[str, str | int | None] | None
    """The first, with its `source`, `line`, `text`, `host`, `nic` and `peer`."""


@dataclass(frozen=True)
class Verdict:
    """All findings. It is true if `ok`, and prints as `gputopo check` does."""

    status: str
    ok: bool
    """No finding fails, apart from waived ones. Some may be unchecked."""
    findings: list[Finding] = field(repr=False)
    groups: list[NodeGroup] = field(repr=False)
    text: str = field(repr=False)
    prometheus: str = field(repr=False)
    """The findings in Prometheus's text format."""
    jobs: list[JobFacts] = field(default_factory=list, repr=False)
    runs: dict[str, Any] | None = field(default=None, repr=False)
    """Of runs between hosts: `count`, `healthy`, `slow`, `unfinished`, `blamed` and `in_doubt`."""

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.text

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each finding."""
        return _values.frame_of(Finding, self.findings)


def check(
    *sources: Topology | Result | Iterable[Topology | Result],
    expect: Machine | Network = None,
    measured: Result | Iterable[Result] = (),
    nodes: int | None = None,
    waive: str | Iterable[str] = (),
    strict: bool = False,
    gpu_model: str | None = None,
    nic_speed: str | float | None = None,
    network: Network | Path | None = None,
    names: Path | None = None,
    all: bool = False,
) -> Verdict:
    """Checks machines, results, jobs' logs or folders of them; with none, this machine.

    `expect` is a known good machine to compare with, `measured` are results to judge, and `waive`
    takes the ids of known findings or rules. `nodes` is the number that nccl-tests ran on.
    With `strict`, warnings fail. With `all`, the text lists each pass and each unchecked rule.
    Give a capture by its path: a Topology lacks the host's settings, which then go unchecked.

    `network` has its cabling checked, and this machine then has not. `expect` is then an older
    file of that network, and `names` a file with the host of each GUID.
    """
    options = load_options(gpu_model, nic_speed)
    cabling, older = _networks(network, expect, names)
    expected = _expected(expect, options) if network is None else None
    given = [one for source in sources for one in _values.listed(source)]
    results = [result_handle(result) for result in _values.listed(measured)]
    if sources and not given and not results and network is None:
        raise InputError("the list of sources is empty; give none at all to check this machine")
    found = answer(
        _core.check(
            [*(_source(one, options) for one in given), *results],
            None if given or results or network is not None else _core.discover_node(options),
            options,
            expected,
            _values.whole_or_none("nodes", nodes),
            _values.listed(waive),
            bool(strict),
            cabling,
            older,
            bool(all),
        )
    )
    findings = _values.records(Finding, found["findings"])
    groups = _values.records(NodeGroup, found["groups"])
    jobs = _values.records(JobFacts, found["jobs"])
    return _values.record(Verdict, found, findings=findings, groups=groups, jobs=jobs)


def _expected(expect: Machine | Network, options: _core.LoadOptions) -> _core.Topology | None:
    if isinstance(expect, Network):
        raise InputError("expect= is a network; give network= the one to compare with it")
    if isinstance(expect, Topology):
        return expect._handle
    return None if expect is None else _core.load(_values.path_text(expect), options)


def _networks(
    network: Network | Path | None, expect: Machine | Network, names: Path | None
) -> tuple[_core.NetworkSource | None, _core.NetworkSource | None]:
    if network is None:
        if names is not None:
            raise InputError("names= is only for network=; drop it")
        return None, None
    if isinstance(expect, Topology):
        raise InputError("with network=, expect= is an older file of that network, not a machine")
    return network_source(network, names), None if expect is None else network_source(expect, names)


def _source(
    source: Topology | Measurement | Path, options: _core.LoadOptions
) -> _core.Node | _core.Measurement | str:
    if isinstance(source, Topology):
        return _core.discover_node(options) if source._live else _core.node_of(source._handle)
    return source._handle if isinstance(source, Measurement) else _values.path_text(source)
