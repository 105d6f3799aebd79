"""Whether a node or a fleet is healthy."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from . import _core, _values
from ._errors import InputError, Unavailable, warn_all
from ._results import Measurement, Result, result_handle
from ._topology import Machine, Topology, load_options
from ._values import Path

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Finding:
    """One rule's verdict: `pass`, `warn`, `fail` or `unchecked`. `gpus` are only those blamed."""

    id: str
    status: str
    source: str
    gpus: list[int]
    part: str | None
    message: str
    next_step: str | None
    waived: bool


@dataclass(frozen=True)
class NodeGroup:
    """Nodes that are wired alike. They are `odd` if too few to be a kind of their own."""

    description: str
    sources: list[str]
    odd: bool


@dataclass(frozen=True)
class Verdict:
    """All findings. It is true if `ok`, and prints as `gputopo check` does."""

    status: str
    ok: bool
    """No finding fails, apart from waived ones. Some may be unchecked."""
    findings: list[Finding] = field(repr=False)
    groups: list[NodeGroup] = field(repr=False)
    text: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.text

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each finding."""
        return _values.frame_of(Finding, self.findings)


def check(
    *sources: Topology | Result | Iterable[Topology | Result],
    expect: Machine = None,
    measured: Result | Iterable[Result] = (),
    nodes: int | None = None,
    waive: str | Iterable[str] = (),
    gpu_model: str | None = None,
    nic_speed: str | float | None = None,
) -> Verdict:
    """Checks machines, results, files or folders of them; with none, this machine.

    `expect` is a known good machine to compare with, `measured` are results to judge, and `waive`
    takes the ids of known findings or rules. `nodes` is the number that nccl-tests ran on.
    Give a capture by its path: a Topology lacks the host's settings, which then go unchecked.
    """
    options = load_options(gpu_model, nic_speed)
    if expect is not None and not isinstance(expect, Topology):
        expect = Topology(_core.load(_values.path_text(expect), options))
    inspection = _Inspection(expect, options, _values.whole_or_none("nodes", nodes))
    given = [one for source in sources for one in _values.listed(source)]
    inspection.results += map(result_handle, _values.listed(measured))
    waived = _values.listed(waive)
    if sources and not given and not inspection.results:
        raise InputError("the list of sources is empty; give none at all to check this machine")
    if not given and not inspection.results:
        inspection.add_node(_core.discover_node(options))
    for source in given:
        inspection.add(source)
    verdict = inspection.verdict(waived)
    lacks_gpus = inspection.last_node and not _core.gpu_indices(inspection.last_node)
    if not given and lacks_gpus and verdict.ok and "gpu-count" not in waived:
        raise Unavailable("no usable GPU on this machine; gputopo.load().notes says why")
    return verdict


class _Inspection:
    def __init__(self, expect: Topology | None, options: _core.LoadOptions, nodes: int | None):
        self.handle = _core.inspection(expect._handle if expect else None)
        self.options = options
        self.nodes_of_run = nodes
        self.nodes = 0
        self.last_node: _core.Topology | None = None
        self.results: list[_core.Measurement] = []  # held until it is known if they have one node
        self.judged = 0
        self.errors: list[str] = []

    def add(self, source: Topology | Measurement | Path) -> None:
        if isinstance(source, Topology):
            live = source._live
            self.add_node(
                _core.discover_node(self.options) if live else _core.node_of(source._handle)
            )
        elif isinstance(source, Measurement):
            self.results.append(source._handle)
        elif (inside := _core.folder_sources(_values.path_text(source))) is None:
            self.add_file(os.fspath(source), in_folder=False)
        elif not inside:
            raise InputError(f"{os.fspath(source)}: the folder is empty; save a node in it")
        else:
            for path in inside:
                self.add_file(path, in_folder=True)

    def add_node(self, node: _core.Node) -> None:
        _core.add_node(self.handle, node)
        self.last_node = _core.node_topology(node)
        self.nodes += 1

    def add_file(self, path: str, in_folder: bool) -> None:
        try:
            # Reading a pipe that nobody writes to would never end.
            if in_folder and os.path.exists(path) and not os.path.isfile(path):
                if not os.path.isdir(path):
                    raise InputError(f"{path}: not a plain file")
            node, result = _core.load_evidence(path, self.options)
            if node:
                self.add_node(node)
            elif result and in_folder:  # it need not be of a node beside it
                self.judge(result, None)
            elif result:
                self.results.append(result)
        except InputError as error:
            self.errors.append(str(error))
            _core.add_unreadable(self.handle, path, str(error))

    def judge(self, result: _core.Measurement, node: _core.Topology | None) -> None:
        _core.add_result(self.handle, result, node, self.nodes_of_run)
        self.judged += 1

    def verdict(self, waived: list[str]) -> Verdict:
        for result in self.results:
            self.judge(result, self.last_node if self.nodes == 1 else None)
        if self.nodes + self.judged == 0:
            count = len(self.errors)
            several = f"none of the {count} sources can be read; " if count > 1 else ""
            raise InputError(several + self.errors[0])
        found = json.loads(_core.verdict(self.handle, waived, self.nodes > 1))
        warn_all(f"waive {name!r} matches no finding" for name in found["unmatched"])
        findings = _values.records(Finding, found["findings"])
        groups = _values.records(NodeGroup, found["groups"])
        return _values.record(Verdict, found, findings=findings, groups=groups)
