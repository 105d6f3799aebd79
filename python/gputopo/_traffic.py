"""Routes for a traffic pattern, and the rings and predicted speed of a cluster."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from . import _core, _values
from ._errors import InputError, answer, warn_all
from ._network import host_list, network_source
from ._results import Measurement, Result, load_measurement, planning_source
from ._topology import Machine, Topology, source_of, topology_of
from ._values import Path, Sizes

if TYPE_CHECKING:
    import pandas
    from numpy.typing import ArrayLike

    from ._network import Network


@dataclass(frozen=True)
class FlowPath:
    """The GPUs from sender to receiver, and the share of a flow that goes this way."""

    gpus: list[int]
    share: float


@dataclass(frozen=True)
class Flow:
    """The traffic from one GPU to another."""

    source: int
    target: int
    bytes: float
    over_pcie: bool
    paths: list[FlowPath]


@dataclass(frozen=True)
class LinkLoad:
    """The traffic on one direction of a link. `peak` is in GB/s."""

    source: str
    target: str
    kind: str
    peak: float
    bytes: float
    seconds: float


@dataclass(frozen=True)
class RoutePlan:
    """The paths of a traffic pattern."""

    policy: str
    gpus: list[int]
    seconds: float
    """The time of the most loaded link."""
    bound: float
    """No policy takes less."""
    stopped_early: bool
    flows: list[Flow] = field(repr=False)
    links: list[LinkLoad] = field(repr=False)

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each path of each flow."""
        rows = [
            (flow.source, flow.target, flow.bytes, path.gpus, path.share)
            for flow in self.flows
            for path in flow.paths
        ]
        return _values.frame(rows, columns=["source", "target", "bytes", "gpus", "share"])


def route(
    topology: Machine = None,
    pattern: Path | ArrayLike = "all-to-all",
    policy: Literal["relay", "split", "greedy"] = "relay",
    *,
    gpus: Iterable[int] | None = None,
    measured: Result | None = None,
) -> RoutePlan:
    """Plans how traffic moves between GPUs. Only `gpus` send, receive and relay.

    `pattern` is `all-to-all`, `gather:G`, `scatter:G` or `pair:A,B`, with 1 GB a flow; or a square
    matrix of bytes in which the row sends, as an array or a CSV file.
    """
    name, matrix = "", None
    if isinstance(pattern, str | os.PathLike):
        name = _values.path_text(pattern)
    else:
        rows = _values.square_matrix(pattern, "the bytes that are sent").tolist()
        matrix = "".join(",".join(map(repr, row)) + "\n" for row in rows)
    source = planning_source(topology, measured)
    plan = answer(_core.route(source, name, matrix, _values.some_indices(gpus), policy))
    flows = [
        _values.record(Flow, _with_ends(flow), paths=_values.records(FlowPath, flow["paths"]))
        for flow in plan["flows"]
    ]
    links = _values.records(LinkLoad, map(_with_ends, plan["links"]))
    return _values.record(RoutePlan, plan, flows=flows, links=links)


def _with_ends(fields: dict[str, Any]) -> dict[str, Any]:
    return {**fields, "source": fields["from"], "target": fields["to"]}


@dataclass(frozen=True)
class Ring:
    """The order of GPUs inside the first node, and the NICs by which the ring enters and leaves."""

    gpus: list[int]
    nic_in: str | None
    nic_out: str | None
    detours: list[dict[str, Any]] = field(default_factory=list)
    """The hops that pass through other GPUs, each with `from`, `to` and `via`."""


@dataclass(frozen=True)
class Prediction:
    """What a model expects of healthy hardware. `busbw` is in GB/s, as nccl-tests defines it.

    Real runs fall between the `_low` and `_high` of each figure.
    """

    collective: str
    algorithm: str
    bytes: int
    seconds: float
    busbw: float
    best: bool
    seconds_low: float
    seconds_high: float
    busbw_low: float
    busbw_high: float


@dataclass(frozen=True)
class GraphReport:
    """A file for NCCL_GRAPH_FILE that passed the checks. `ring_peak` is that of its own rings."""

    dialect: str
    ring_peak: float | None
    bottleneck: str | None
    warnings: list[str]
    graphs: list[dict[str, Any]] = field(repr=False)
    rings: list[Ring] = field(repr=False)


@dataclass(frozen=True)
class GroupRate:
    """What a group of a layout gets while all of its kind run, as bus bandwidth in GB/s."""

    name: str
    size: int
    collective: str
    peak: float | None
    busbw: float | None
    """Predicted at the largest size."""
    bottleneck: str | None


@dataclass(frozen=True)
class _Cluster:
    """A request in values that pickle."""

    topology: Topology | None
    measured: Measurement | None
    nodes: int
    gpus: list[int]
    added: list[str | tuple[Topology, int]]
    without: list[str]

    def request(
        self, dialect: str | None, kind: int | None, nets: str | Iterable[str]
    ) -> _core.Cluster:
        return _core.cluster(
            planning_source(self.topology, self.measured),
            self.nodes,
            self.gpus,
            [one if isinstance(one, str) else (source_of(one[0]), one[1]) for one in self.added],
            self.without,
            dialect,
            _values.whole_or_none("kind", kind, 0),
            nets.split(",") if isinstance(nets, str) else list(nets),
        )


@dataclass(frozen=True)
class Exploration:
    """The rings and predicted speed of a node or a cluster. `ring_peak` and `bound` are in GB/s."""

    ranks: int
    nodes: int
    ring_peak: float | None
    bound: float | None
    optimal: bool
    hop_class: str | None
    bottleneck: str | None
    notes: list[str]
    rings: list[Ring] = field(repr=False)
    trees: list[dict[str, Any]] = field(repr=False)
    kinds: list[dict[str, Any]] = field(repr=False)
    """Each run of like nodes, with the `turns` that keep its rings to their rails."""
    predictions: list[Prediction] = field(repr=False)
    rank: dict[str, Any] | None = field(repr=False)
    """The place, neighbours and transports of the rank that was asked for."""
    ring_peak_before: float | None
    """That of the cluster with no part failed, where `without` names some."""
    graph: GraphReport | None
    layout: list[GroupRate]
    _cluster: _Cluster | None = field(repr=False, compare=False)

    def nccl_graph(
        self,
        kind: int | None = None,
        *,
        dialect: Literal["nccl", "rccl"] | None = None,
        nets: str | Iterable[str] = (),
    ) -> str:
        """These rings as a file for NCCL_GRAPH_FILE. A mixed cluster has one for each `kind`.

        `nets` are the NICs' names in the order that the library numbers them.
        """
        if self._cluster is None:
            raise InputError("a graph file knows only its node; explore with no network= or hosts=")
        content, warnings = _core.export(
            self._cluster.request(dialect, kind, nets), "nccl-graph", None
        )
        warn_all(warnings)
        return content

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each prediction."""
        return _values.frame_of(Prediction, self.predictions)


def explore(
    topology: Machine = None,
    nodes: int | None = None,
    *,
    gpus: Iterable[int] | None = None,
    add: str | Iterable[str | tuple[Machine, int]] = (),
    without: str | Iterable[str] = (),
    rank: int | None = None,
    sizes: Sizes = "8:8G:8",
    collectives: str | Iterable[str] = (),
    measured: Result | None = None,
    graph: Path | None = None,
    dialect: Literal["nccl", "rccl"] | None = None,
    kind: int | None = None,
    nets: str | Iterable[str] = (),
    network: Path | Network | None = None,
    names: Path | None = None,
    hosts: Path | Iterable[str] | None = None,
    layout: str | Mapping[str, int] | None = None,
) -> Exploration:
    """Finds the rings and trees of `nodes` like nodes, and predicts the speed of collectives.

    `gpus` are the job's on each of them, and `add` appends other kinds, each as
    `(machine, count)` or `"dgx-a100:2"`.
    `without` fails parts, such as `gpu:3`, `nic:mlx5_0` or `link:0-3`, with `@NODE` for one node.
    `sizes` are bytes, or text such as `"1M,1G"` or `"1M:1G:4"`. By default all collectives are
    predicted. `graph` is a file for NCCL_GRAPH_FILE to check and rate, and `dialect`, `kind` and
    `nets` are for that file, as in `Exploration.nccl_graph`.
    `hosts` places the nodes on `network`, in that order, and so sets their number, which is else 1.
    `layout` rates groups of ranks, innermost first, as `"tp=8,dp=4"` or `{"tp": 8, "dp": 4}`.
    """
    if measured is not None and not isinstance(measured, Measurement):
        measured = load_measurement(measured)
    cluster = _Cluster(
        None if topology is None and measured else topology_of(topology),
        measured,
        1 if nodes is None else _values.whole("nodes", nodes),
        _values.some_indices(gpus),
        [_added_kind(one) for one in _values.listed(add)],
        [str(part) for part in _values.listed(without)],
    )
    found = answer(
        _core.explore(
            cluster.request(dialect, kind, nets),
            _values.sizes_text(sizes),
            _values.listed(collectives),
            _values.whole_or_none("rank", rank, 0),
            None if graph is None else _values.path_text(graph),
            network_source(network, names),
            None if hosts is None else host_list(hosts),
            nodes is not None,
            None if layout is None else _layout_text(layout),
        )
    )
    rated = found.get("graph")
    return _values.record(
        Exploration,
        found,
        rings=_values.records(Ring, found["rings"]),
        predictions=_values.records(Prediction, found["predictions"]),
        notes=found["notes"] + found["prediction_notes"],
        rank=found.get("rank"),
        ring_peak_before=found.get("without", {}).get("ring_peak_before"),
        graph=rated
        and _values.record(GraphReport, rated, rings=_values.records(Ring, rated["rings"])),
        layout=_values.records(GroupRate, found.get("layout", [])),
        _cluster=cluster if network is None and names is None and hosts is None else None,
    )


def _layout_text(layout: str | Mapping[str, int]) -> str:
    if isinstance(layout, Mapping):
        return ",".join(f"{name}={size}" for name, size in layout.items())
    return str(layout)


def _added_kind(kind: Any) -> str | tuple[Topology, int]:
    pair = _values.listed(kind)
    if isinstance(kind, str):
        return kind
    if len(pair) != 2:
        raise InputError(f"add holds {kind!r}; give [('dgx-a100', 2)] or 'dgx-a100:2'")
    return topology_of(pair[0]), _values.whole("a count in add", pair[1])
