"""Measured figures: taking, reading and drawing them."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _core, _values
from ._errors import InputError, warn_all
from ._topology import Machine, Topology, source_of, topology_of
from ._values import Path, Sizes

if TYPE_CHECKING:
    import pandas

    from ._network import Network
    from ._values import Floats, Names


@dataclass(frozen=True, eq=False)
class Matrix:
    """One test over all pairs. The row is the source, and NaN is unknown."""

    name: str
    source: int
    """The position of its result among those of a report."""
    unit: str
    """`GB/s`, always in one direction, or `us`."""
    method: str | None
    bytes: int | None
    bidirectional: bool
    peer_access: bool | None
    row_kind: str
    column_kind: str
    rows: list[int]
    columns: list[int]
    measured: Floats = field(repr=False)
    peak: Floats = field(repr=False)
    of_peak: Floats = field(repr=False)
    """A fraction."""
    outcome: Names = field(repr=False)
    slow: dict[tuple[int, int], str] = field(repr=False)
    """The part that `check` blames for each slow cell, by the indices of its source and target."""

    def to_pandas(
        self, table: Literal["measured", "peak", "of_peak", "outcome"] = "measured"
    ) -> pandas.DataFrame:
        """One of the arrays, labelled by index."""
        if table not in ("measured", "peak", "of_peak", "outcome"):
            raise InputError(f"table is {table!r}; give measured, peak, of_peak or outcome")
        return _values.pair_frame(getattr(self, table), self.rows, self.columns)


@dataclass(frozen=True, eq=False)
class Series:
    """A sweep over message size. A collective's values are bus bandwidth."""

    name: str
    source: int
    unit: str
    collective: str | None
    ranks: int | None
    nodes: int | None
    bytes: list[int]
    values: Floats

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each size."""
        return _values.frame({"bytes": self.bytes, "value": self.values})


@dataclass(frozen=True, eq=False)
class Totals:
    """A test of each GPU in turn with all the others at once. A value sums over its peers."""

    name: str
    source: int
    unit: str
    gpus: list[int]
    values: Floats

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each GPU."""
        return _values.frame({"gpu": self.gpus, "value": self.values})


@dataclass(frozen=True)
class HostRun:
    """One figure of one test on named hosts, judged against its like."""

    test: str
    file: str
    hosts: list[str]
    devices: list[str | None]
    one_way: bool
    bytes: int | None
    unit: str
    outcome: str
    value: float | None
    standing: str
    """`healthy`, `slow`, `unfinished` or `unjudged`."""
    usual: float | None
    of_usual: float | None
    """Its speed as a fraction, so that less is worse for latency too."""
    blamed: str | None


def _matrix(fields: Any) -> Matrix:
    shape = len(fields["rows"]), len(fields["columns"])
    arrays = {key: _values.floats(fields[key], *shape) for key in ("measured", "peak", "of_peak")}
    outcome = _values.names(fields["outcome"], *shape)
    slow = {(cell["from"], cell["to"]): cell["text"] for cell in fields["slow"]}
    return _values.record(Matrix, fields, outcome=outcome, slow=slow, **arrays)


class Report:
    """One or more results beside their peaks, from `report`. It draws itself in a notebook."""

    def __init__(
        self,
        results: list[Measurement],
        machines: list[Topology | None],
        network: _core.NetworkSource | None,
        *options: Any,
    ) -> None:
        self._arguments = results, machines, network, *options
        handles = [result._handle for result in results]
        sources = [source_of(one) if one else _core.source(None, False, None) for one in machines]
        switches = network or _core.network_source("", "")
        self._drawing, self._told = _core.report(handles, sources, switches, *options)
        self._json = json.loads(_core.render(self._drawing, "")[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, self._arguments

    @cached_property
    def matrices(self) -> list[Matrix]:
        """The tests over pairs."""
        return [_matrix(fields) for fields in self._json["matrices"]]

    @cached_property
    def series(self) -> list[Series]:
        """The sweeps over message size."""
        return [
            _values.record(Series, fields, values=_values.floats(fields["values"]))
            for fields in self._json["series"]
        ]

    @cached_property
    def totals(self) -> list[Totals]:
        """The tests that give one sum for each GPU, such as nvbandwidth's all-to-one."""
        return [
            _values.record(Totals, fields, values=_values.floats(fields["values"]))
            for fields in self._json["totals"]
        ]

    @cached_property
    def runs(self) -> list[HostRun]:
        """The runs on and between hosts. Only the view of hosts has them."""
        return _values.records(HostRun, self._json.get("runs", []))

    @property
    def notes(self) -> list[str]:
        """What was assumed in reading or measuring."""
        return [note for source in self._json["sources"] for note in source["notes"]]

    def render(self, format: Literal["svg", "png", "pdf", "csv", "html", "txt"] | str) -> bytes:
        """The content of a file of that kind."""
        if not _core.is_drawn(f".{format}"):
            raise InputError(f"format is {format!r}; give txt, svg, png, pdf, csv or html")
        content, warnings = _core.render(self._drawing, f".{format}")
        warn_all(warning for warning in warnings if warning not in self._json["warnings"])
        return content

    def save(self, path: Path) -> None:
        """Writes an .svg, .png, .pdf, .csv, .html or .txt file, whole or not at all."""
        if not _core.is_drawn(os.fspath(path)):
            raise InputError(
                f"cannot save {os.fspath(path)!r}; end it in .svg, .png, .pdf, .csv, .html or .txt"
            )
        _values.write(path, self.render(os.fspath(path).rpartition(".")[2]))

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each cell of each matrix, and for each size of each series; or for each run."""
        if self.runs:
            return _values.frame_of(HostRun, self.runs)
        sources = [source["name"] for source in self._json["sources"]]
        rows: list[list[Any]] = []
        for one in self.matrices:
            test = [sources[one.source], one.name, one.unit, one.bytes]
            how = [one.method, one.bidirectional, one.peer_access]
            for i, row in enumerate(one.rows):
                for j, column in enumerate(one.columns):
                    figures = [one.measured[i, j], one.peak[i, j], one.of_peak[i, j]]
                    rows.append([*test, *how, row, column, *figures, str(one.outcome[i, j])])
        for sweep in self.series:
            for size, value in zip(sweep.bytes, sweep.values, strict=True):
                outcome = "missing" if math.isnan(value) else "measured"
                test = [sources[sweep.source], sweep.name, sweep.unit, size]
                rows.append([*test, *[None] * 5, value, math.nan, math.nan, outcome])
        columns = "result name unit bytes method bidirectional peer_access source target"
        return _values.frame(rows, columns=f"{columns} measured peak of_peak outcome".split())

    def __str__(self) -> str:
        return self.render("txt").decode()

    def __repr__(self) -> str:
        if self.runs:
            files = len(self._json["sources"])
            return f"<gputopo.{type(self).__name__} files: {files}, runs: {len(self.runs)}>"
        names = ", ".join(repr(source["name"]) for source in self._json["sources"])
        counts = f"matrices: {len(self._json['matrices'])}, series: {len(self._json['series'])}"
        return f"<gputopo.{type(self).__name__} {names}, {counts}>"

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()

    def _repr_html_(self) -> str:
        import base64

        # As an image, so that the ids and styles of two pictures on one page cannot clash.
        picture = base64.b64encode(self.render("svg")).decode()
        return f'<img alt="gputopo report" src="data:image/svg+xml;base64,{picture}">'


class Measurement(Report):
    """One result, ours or another tool's. It is also its own default report."""

    def __init__(self, handle: _core.Measurement) -> None:
        self._handle = handle
        self._drawing = _core.default_report(handle)
        self._json = json.loads(_core.render(self._drawing, "")[0])

    @property
    def name(self) -> str:
        """The file's, or the machine's."""
        return str(self._json["sources"][0]["name"])

    @property
    def topology(self) -> Topology | None:
        """The machine, where the result holds it."""
        handle = _core.own_topology(self._handle)
        return None if handle is None else Topology(handle)

    def save(self, path: Path) -> None:
        """Writes a .json file that `load_measurement` reads back whole, or else a report."""
        if os.fspath(path).lower().endswith(".json"):
            _values.write(path, _core.measurement_text(self._handle))
        else:
            super().save(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_measurement, (_core.measurement_text(self._handle), self.name)


Result: TypeAlias = Measurement | Path


def load_measurement(path: Path) -> Measurement:
    """Reads a result in any format that `gputopo report` reads. The content tells which."""
    return Measurement(result_handle(path))


def parse_measurement(content: str | bytes, name: str = "text") -> Measurement:
    """As `load_measurement`, for content in memory."""
    return Measurement(_core.parse_measurement(content, name))


def result_handle(result: Result) -> _core.Measurement:
    if isinstance(result, Measurement):
        return result._handle
    return _core.load_measurement(_values.path_text(result))


def planning_source(machine: Machine, measured: Result | None) -> _core.Source:
    return source_of(machine, None if measured is None else result_handle(measured))


def measure(
    *,
    backend: Literal["cuda", "hip", "host"] | None = None,
    gpus: Iterable[int] | None = None,
    sizes: Sizes | None = None,
    method: Literal["copy-engine", "kernel", "both"] | None = None,
    parallel: bool = False,
    timeout: float | None = None,
    resume: Result | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Measurement:
    """Measures this machine's links. A pair that fails or hangs is recorded in its `outcome`.

    `sizes` are bytes, or text such as `"1M,1G"` or `"4K:1G:4"`. `parallel` runs at once the pairs
    that share no link, and `timeout` is the seconds after which a test counts as hung.
    `progress(done, total)` is called after each round.

    Ctrl-C ends the run within about a second. The KeyboardInterrupt, or what `progress` raised,
    then has the figures so far as its `measurement`, which `resume` finishes.
    """
    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError(f"timeout is {timeout!r}; give seconds, more than 0")
    request = _core.measure_request(
        backend or "",
        _values.some_indices(gpus),
        None if sizes is None else _values.sizes_text(sizes),
        method or "",
        bool(parallel),
        timeout,
        None if resume is None else result_handle(resume),
    )
    handle, warnings, copies_running, raised = _core.measure(request, progress or (lambda *_: None))
    result = Measurement(handle)
    if isinstance(raised, BaseException):
        vars(raised)["measurement"] = result
        raise raised
    for outcome, verdict in ("failed", "failed"), ("hung", "hung"), ("wrong_bytes", _WRONG_BYTES):
        if count := sum(int((matrix.outcome == outcome).sum()) for matrix in result.matrices):
            warnings.append(f"{count} of the tests {verdict}")
    if copies_running:
        warnings.append("a copy still runs; save the result, and end this process with os._exit")
    warn_all(warnings)
    return result


_WRONG_BYTES = "delivered WRONG BYTES; jobs on this machine may compute wrongly"


def _results_in(result: Result) -> list[Measurement]:
    if isinstance(result, Measurement):
        return [result]
    handles, warnings = _core.load_results(_values.path_text(result))
    warn_all(warnings)
    return [Measurement(handle) for handle in handles]


def _texts(given: str | Iterable[str]) -> list[str]:
    return [str(text) for text in _values.listed(given)]


def _numbers(name: str, given: object, counts: tuple[int, ...], form: str) -> tuple[float, ...]:
    values = _values.listed(given)
    if len(values) not in counts or not all(isinstance(value, Real) for value in values):
        raise InputError(f"{name} is {given!r}; give {form}")
    return tuple(map(float, values))


def report(
    *results: Result | Iterable[Result],
    topology: Machine | Iterable[Machine] = None,
    view: Literal["auto", "absolute", "share", "change", "hosts"] = "auto",
    only: str | Iterable[str] = (),
    unit: Literal["GB/s", "GiB/s"] = "GB/s",
    title: str = "",
    caption: str = "",
    labels: str | Iterable[str] = (),
    nodes: int | None = None,
    network: Network | Path | None = None,
    names: Path | None = None,
    file_labels: str | Iterable[str] = (),
    device_kinds: str | Iterable[str] = (),
    diagonal: Literal["copy", "memory"] = "copy",
    colours: Literal["viridis", "cividis", "magma", "plasma", "blues", "greys"] | None = None,
    scale: Literal["linear", "log"] | None = None,
    range: tuple[float, float] | None = None,
    size: float | tuple[float, float] | None = None,
    panel_titles: str | Iterable[str] = (),
    bare: bool = False,
) -> Report:
    """Heatmaps of results, side by side where there are several. A folder stands for its files.

    `topology` gives the peaks: one for all results, or a list with one each. `view` is `absolute`,
    `share` of peak, or `change` from the first of two results to the second. `only` keeps the tests
    with these words in their title. `unit` is that of the pictures; arrays are always in GB/s.
    `nodes` is the number that nccl-tests ran on, where its output does not say.

    `file_labels` names each result, `labels` each device, and `device_kinds` says what a device is
    called, such as `GCD`. `diagonal="memory"` holds a local copy against the whole memory
    bandwidth. `colours`, `scale` and `range` set the colour bar, and the last two a chart's axis
    too. `size` is a width, or a width and a height, in inches. `bare` leaves out the title and the
    caption.

    Runs on many hosts get the view `hosts`: one map, which `network` orders by domain. `names` is
    a file with the host of each GUID.
    """
    from ._network import network_source

    given = [one for listed in results for one in _values.listed(listed)]
    if unit not in ("GB/s", "GiB/s"):
        raise InputError(f"unit is {unit!r}; give GB/s or GiB/s")
    ends = None if range is None else _numbers("range", range, (2,), "(low, high)")
    sides = () if size is None else _numbers("size", size, (1, 2), "a width or (width, height)")
    width, height = (*sides, None, None)[:2]
    made = Report(
        [result for one in given for result in _results_in(one)],
        [None if one is None else topology_of(one) for one in _values.listed(topology)],
        None if network is None and names is None else network_source(network, names),
        title,
        caption,
        _texts(labels),
        unit == "GiB/s",
        view,
        _values.listed(only),
        _values.whole_or_none("nodes", nodes),
        _texts(file_labels),
        _texts(device_kinds),
        diagonal,
        (colours, scale, ends, width, height, _texts(panel_titles), bool(bare)),
    )
    warn_all(made._told + made._json["warnings"])
    return made
