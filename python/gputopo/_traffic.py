"""Routes for a traffic pattern, and the rings and predicted speed of a cluster."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from . import _core, _values
from ._errors import InputError, warn_all
from ._results import Result, planning_topology
from ._topology import Machine, with_gpus
from ._values import Path, Sizes

if TYPE_CHECKING:
    import pandas
    from numpy.typing import ArrayLike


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
    handle = planning_topology(topology, measured)
    chosen = _values.some_indices(gpus) or _core.gpu_indices(handle)
    traffic = _traffic_text(pattern, chosen)
    try:
        plan = json.loads(_core.route(handle, traffic, chosen, policy))
    except InputError as error:
        if isinstance(pattern, str | os.PathLike) and str(error).startswith("line "):
            raise InputError(f"{os.fspath(pattern)}: {error}") from None
        raise
    warn_all(plan["warnings"])
    flows = [
        _values.record(Flow, _with_ends(flow), paths=_values.records(FlowPath, flow["paths"]))
        for flow in plan["flows"]
    ]
    links = _values.records(LinkLoad, map(_with_ends, plan["links"]))
    return _values.record(RoutePlan, plan, flows=flows, links=links)


def _with_ends(fields: dict[str, Any]) -> dict[str, Any]:
    return {**fields, "source": fields["from"], "target": fields["to"]}


def _traffic_text(pattern: Path | ArrayLike, gpus: list[int]) -> str:
    if isinstance(pattern, str) and _core.names_traffic(pattern, gpus):
        return pattern
    if not isinstance(pattern, str | os.PathLike):
        rows = _values.square_matrix(pattern, "the bytes that are sent").tolist()
        return "".join(",".join(map(repr, row)) + "\n" for row in rows)
    if not os.path.exists(pattern):
        raise InputError(
            f"{os.fspath(pattern)!r} is no pattern and no file; "
            "use all-to-all, gather:G, scatter:G, pair:A,B, a matrix or a CSV file"
        )
    return _core.read_file(_values.path_text(pattern))


@dataclass(frozen=True)
class Ring:
    """The order of GPUs inside the first node, and the NICs by which the ring enters and leaves."""

    gpus: list[int]
    nic_in: str | None
    nic_out: str | None


@dataclass(frozen=True)
class Prediction:
    """What a model expects of healthy hardware. `busbw` is in GB/s, as nccl-tests defines it."""

    collective: str
    algorithm: str
    bytes: int
    seconds: float
    busbw: float
    best: bool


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
    predictions: list[Prediction] = field(repr=False)
    rank: dict[str, Any] | None = field(repr=False)
    """The place, neighbours and transports of the rank that was asked for."""
    _cluster: _core.Cluster = field(repr=False, compare=False)

    def nccl_graph(self, kind: int | None = None) -> str:
        """These rings as a file for NCCL_GRAPH_FILE. A mixed cluster has one for each `kind`."""
        kind = _values.whole_or_none("kind", kind, 0)
        content, warnings = _core.export_graph(self._cluster, kind)
        warn_all(warnings)
        return content

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each prediction."""
        return _values.frame_of(Prediction, self.predictions)


def explore(
    topology: Machine = None,
    nodes: int = 1,
    *,
    gpus: Iterable[int] | None = None,
    add: str | Iterable[str | tuple[Machine, int]] = (),
    without: str | Iterable[str] = (),
    rank: int | None = None,
    sizes: Sizes = "8:8G:8",
    collectives: str | Iterable[str] = (),
    measured: Result | None = None,
) -> Exploration:
    """Finds the rings and trees of `nodes` like nodes, and predicts the speed of collectives.

    `gpus` are the job's on each of them, and `add` appends other kinds, each as
    `(machine, count)` or `"dgx-a100:2"`.
    `without` fails parts, such as `gpu:3`, `nic:mlx5_0` or `link:0-3`, with `@NODE` for one node.
    `sizes` are bytes, or text such as `"1M,1G"` or `"1M:1G:4"`. By default all collectives are
    predicted.
    """
    kinds = [(planning_topology(topology, measured), _values.whole("nodes", nodes))]
    kinds += map(_added_kind, _values.listed(add))
    failures = [_failure(str(part)) for part in _values.listed(without)]
    cluster = _core.cluster(kinds, _values.some_indices(gpus), failures)
    rank = _values.whole_or_none("rank", rank, 0)
    found = json.loads(
        _core.explore(cluster, _values.sizes_text(sizes), _values.listed(collectives), rank)
    )
    warn_all(found["warnings"])
    return _values.record(
        Exploration,
        found,
        rings=_values.records(Ring, found["rings"]),
        predictions=_values.records(Prediction, found["predictions"]),
        notes=found["notes"] + found["prediction_notes"],
        rank=found.get("rank"),
        _cluster=cluster,
    )


def _added_kind(kind: Any) -> tuple[_core.Topology, int]:
    pair = _values.listed(kind)
    if isinstance(kind, str):
        source, _, count = kind.rpartition(":")
        pair = [source, int(count)] if source and count.isdecimal() else []
    if len(pair) != 2:
        raise InputError(f"add holds {kind!r}; give [('dgx-a100', 2)] or 'dgx-a100:2'")
    return with_gpus(pair[0])._handle, _values.whole("a count in add", pair[1])


def _failure(text: str) -> tuple[str, int | None]:
    part, at, node = text.rpartition("@")
    return (
        (part, _values.whole("a node", int(node), 0)) if at and node.isdecimal() else (text, None)
    )
