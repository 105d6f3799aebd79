"""Machines: loading, showing and exporting them."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _core, _values
from ._errors import InputError, warn_all
from ._values import Path

if TYPE_CHECKING:
    import pandas

    from ._values import Floats, Names


@dataclass(frozen=True)
class Gpu:
    """A GPU, MIG slice or partition. What the source does not say is None."""

    index: int
    host: str | None
    vendor: str | None
    model: str | None
    uuid: str | None
    bus_id: str | None
    physical: int
    """Which device it is part of."""
    numa: int | None
    cpus: str | None
    """A Linux list, such as `0-19,40-59`."""
    ordinal: int | None
    """What CUDA or HIP calls it under this process's masks."""
    memory: int | None = None
    memory_used: int | None = None
    """Bytes that other processes held when the machine was looked at."""
    busy: bool = False


@dataclass(frozen=True)
class Nic:
    """A network port. `peak` is in GB/s."""

    name: str
    host: str | None
    numa: int | None
    peak: float | None
    bus_id: str | None
    kind: str | None
    state: str | None


class Topology:
    """An immutable machine, from `load` or `parse`. It draws itself in a notebook.

    Its matrices follow the order of `gpus`, and the row is the source.
    """

    def __init__(self, handle: _core.Topology, live: bool = False) -> None:
        self._handle = handle
        self._live = live

    @cached_property
    def _shown(self) -> Any:
        return json.loads(_core.show_json(self._handle))

    @property
    def name(self) -> str:
        """The catalog's, the file's or the host's."""
        return _core.name(self._handle)

    @property
    def indices(self) -> list[int]:
        """Of the GPUs, as their source numbers them. They may have gaps."""
        return _core.gpu_indices(self._handle)

    @property
    def gpus(self) -> list[Gpu]:
        """In order of index."""
        return _values.records(Gpu, self._shown["gpus"])

    @property
    def nics(self) -> list[Nic]:
        """The network ports."""
        return _values.records(Nic, self._shown["nics"])

    @property
    def notes(self) -> list[str]:
        """Everything that was assumed or could not be read."""
        return list(self._shown["notes"])

    @cached_property
    def peak(self) -> Floats:
        """GB/s of each pair's route, in one direction. NaN where there is none or it is unknown."""
        return _values.floats(self._shown["peak"], *self._shape)

    @cached_property
    def peak_origin(self) -> Names:
        """Whether each peak is `reported`, `nominal` or `assumed`."""
        return _values.names(self._shown["peak_origin"], *self._shape)

    @cached_property
    def links(self) -> Floats:
        """How many NVLink or xGMI links join each pair. NaN where that is unknown."""
        return _values.floats(self._shown["links"], *self._shape)

    @cached_property
    def path(self) -> Names:
        """The kind of each pair's route, such as `direct`, `relay` or `sys`."""
        return _values.names(self._shown["path"], *self._shape)

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self.indices), len(self.indices)

    def to_pandas(
        self, table: Literal["gpus", "nics", "peak", "peak_origin", "links", "path"] = "gpus"
    ) -> pandas.DataFrame:
        """A row for each GPU or NIC, or one of the matrices, labelled by GPU index."""
        if table == "gpus":
            return _values.frame_of(Gpu, self.gpus)
        if table == "nics":
            return _values.frame_of(Nic, self.nics)
        if table in ("peak", "peak_origin", "links", "path"):
            return _values.pair_frame(getattr(self, table), self.indices, self.indices)
        raise InputError(f"table is {table!r}; give gpus, nics, peak, peak_origin, links or path")

    def describe(self, *, all: bool = False) -> str:
        """The wiring as `gputopo show` prints it. `all` keeps a matrix whose pairs are alike."""
        return _core.show_text(self._handle, bool(all))

    def _exported(self, format: str) -> str:
        return _core.export(_one_node(self), format, None)[0]

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        return f"<gputopo.Topology {self.name!r}, GPUs: {len(self.indices)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (self._exported("json"), self.name)

    def _repr_svg_(self) -> str:
        return self._exported("svg")

    def _repr_html_(self) -> str:
        return f'<div style="overflow-x:auto">{self._repr_svg_()}</div>'


Machine: TypeAlias = Topology | Path | None


def load_options(gpu_model: str | None, nic_speed: str | float | None) -> _core.LoadOptions:
    return _core.load_options(gpu_model or "", None if nic_speed is None else str(nic_speed))


def load(
    source: Path | None = None,
    *,
    gpu_model: str | None = None,
    nic_speed: str | float | None = None,
) -> Topology:
    """Loads a catalog machine, a file or a KFD directory. The format is told from the content.

    With no source it takes GPUTOPO_TOPOLOGY, or else this machine. `gpu_model` (`"H100"`) and
    `nic_speed` (Gb/s as a number, or text such as `"50 GB/s"`) supply what the source lacks.
    """
    options = load_options(gpu_model, nic_speed)
    if source is None:
        source = os.environ.get("GPUTOPO_TOPOLOGY") or None
    if source is None:
        return Topology(_core.discover(options), live=True)
    return Topology(_core.load(_values.path_text(source), options))


def parse(
    content: str | bytes,
    name: str = "text",
    *,
    gpu_model: str | None = None,
    nic_speed: str | float | None = None,
) -> Topology:
    """As `load`, for content in memory, such as pasted `nvidia-smi topo -m` output."""
    return Topology(_core.parse(content, name, load_options(gpu_model, nic_speed)))


def catalog() -> list[str]:
    """The names of the built-in machines."""
    return _core.catalog()


def topology_of(machine: Machine) -> Topology:
    return machine if isinstance(machine, Topology) else load(machine)


def source_of(machine: Machine, measured: _core.Measurement | None = None) -> _core.Source:
    """With measured figures and no machine, the wiring is never that of the live one."""
    if machine is None and measured is not None:
        return _core.source(None, False, measured)
    topology = topology_of(machine)
    return _core.source(topology._handle, topology._live, measured)


def _one_node(machine: Machine) -> _core.Cluster:
    return _core.cluster(source_of(machine), 1, [], [], [], None, None, [])


def capture(path: Path | None = None, *, anonymise: bool = False) -> str:
    """This machine's raw answers, which `parse` and `load` read back on any other.

    With `path` the text is also written there. `anonymise` removes names, serials and UUIDs.
    """
    content = _core.capture(bool(anonymise))
    if path is not None:
        _values.write(path, content)
    return content


def export(
    topology: Machine = None,
    format: str | None = None,
    path: Path | None = None,
    *,
    host: str | int | None = None,
) -> str:
    """The machine as `json`, `nccl-topo`, `nccl-graph`, `gres`, `nic-map`, `dot` or `svg`.

    With `path` the text is also written there, and its ending can stand for `format`. `host`, a
    name or a position, picks one of several. `explore(...).nccl_graph()` serves a whole cluster.
    """
    format = format.lower() if format else _core.export_format_of(os.fsdecode(path or ""))
    content, warnings = _core.export(
        _one_node(topology), format, None if host is None else str(host)
    )
    if path is not None:
        _values.write(path, content)
    warn_all(warnings)
    return content
