"""Checks arguments on their way to the native module, and shapes the JSON that comes back."""

from __future__ import annotations

import dataclasses
import functools
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import numpy as np

from . import _core
from ._errors import InputError

if TYPE_CHECKING:
    import pandas
    from numpy.typing import NDArray

    Floats: TypeAlias = NDArray[np.float64]
    Names: TypeAlias = NDArray[np.str_]

Path: TypeAlias = str | os.PathLike[str]
Sizes: TypeAlias = int | str | Iterable[int | str]
Item = TypeVar("Item")


def whole(name: str, value: Any, lowest: int = 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or number < lowest or isinstance(value, bool):
        raise InputError(f"{name} is {value!r}; give a whole number, {lowest} or more")
    if number >= 2**31:
        raise InputError(f"{name} is {number}, which is too large")
    return number


def whole_or_none(name: str, value: Any, lowest: int = 1) -> int | None:
    return None if value is None else whole(name, value, lowest)


def listed(values: Any) -> list[Any]:
    """One value stands for a list of one, so that a text is never taken letter by letter."""
    many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return list(values) if many else [values]


def indices(name: str, values: int | Iterable[int]) -> list[int]:
    if isinstance(values, str):
        raise InputError(f"{name} is {values!r}; give numbers, such as [0, 1]")
    return [whole(f"an index in {name}", value, 0) for value in listed(values)]


def some_indices(values: Iterable[int] | None) -> list[int]:
    """The `gpus` argument. None stands for all, and gives an empty list."""
    chosen = [] if values is None else indices("gpus", values)
    if values is not None and not chosen:
        raise InputError("gpus is empty; give indices such as [0, 2, 4]")
    return chosen


def sizes_text(sizes: Sizes) -> str:
    return ",".join(map(str, listed(sizes)))


def path_text(path: Path) -> str:
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise InputError(f"{text!r} is no name of a file or machine")
    if "\n" in text and not os.path.exists(text):
        raise InputError("the name of a file has several lines; give pasted text to gputopo.parse")
    return os.path.expanduser(text)


def write(path: Path, content: str | bytes) -> None:
    _core.write_file(path_text(path), content)


def square_matrix(values: Any, what: str) -> Floats:
    """A copy with 0 on the diagonal. The other cells must be finite and not negative."""
    numeric = type(values) is np.ndarray and values.dtype.kind in "fiu"
    try:
        cells = np.array(values, dtype=np.float64 if numeric else object)
    except ValueError as error:
        raise InputError(f"the matrix has no square shape: {error}") from None
    if cells.ndim == 1 and any(np.ndim(row) > 0 for row in cells):
        row = next((i for i, one in enumerate(cells) if np.shape(one) != cells.shape), 0)
        raise InputError(
            f"the matrix is not square: it has {len(cells)} rows, "
            f"but row {row} has the shape {np.shape(cells[row])}"
        )
    if cells.ndim != 2 or cells.shape[0] != cells.shape[1] or cells.size == 0:
        raise InputError(
            f"the matrix has the shape {cells.shape}; give a square one, with a row for each GPU"
        )
    if len(cells) > _core.most_gpus():
        raise InputError(f"the matrix has {len(cells)} rows; the limit is {_core.most_gpus()} GPUs")
    if np.ma.isMaskedArray(values):
        cells[np.ma.getmaskarray(values)] = np.nan
    np.fill_diagonal(cells, 0)
    matrix = cells if numeric else np.array([list(map(_number, row)) for row in cells.tolist()])
    if matrix.min() >= 0 and matrix.max() < np.inf:
        return matrix
    row, column = np.argwhere(~(np.isfinite(matrix) & (matrix >= 0)))[0]
    cell, number = cells[row, column], matrix[row, column]
    shown = f"negative ({number:g})" if number < 0 else str(cell)
    shown = repr(cell) if isinstance(cell, str) else "NaN" if shown == "nan" else shown
    raise InputError(
        f"matrix[{row}][{column}] is {shown}; give {what} as a finite number, 0 or more"
    )


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def floats(values: Sequence[Any], *shape: int) -> Floats:
    """Read-only, with NaN for null."""
    array = np.array(values, dtype=np.float64).reshape(shape or -1)
    array.flags.writeable = False
    return array


def names(rows: Sequence[Sequence[str | None]], *shape: int) -> Names:
    """Read-only, with empty text for null."""
    array = np.array([[name or "" for name in row] for row in rows], dtype=np.str_).reshape(shape)
    array.flags.writeable = False
    return array


def record(kind: type[Item], fields: Mapping[str, Any], **given: Any) -> Item:
    """A dataclass from a JSON object, which may have more fields."""
    merged = {**fields, **given}
    return kind(**{name: convert(merged[name]) for name, convert in _converters(cast(Any, kind))})


@functools.cache
def _converters(kind: Any) -> list[tuple[str, Callable[[Any], Any]]]:
    """JSON writes 25.0 as 25."""

    def as_float(value: Any) -> float | None:
        return None if value is None else float(value)

    return [
        (field.name, as_float if str(field.type).startswith("float") else lambda value: value)
        for field in dataclasses.fields(kind)
    ]


def records(kind: type[Item], objects: Iterable[Mapping[str, Any]]) -> list[Item]:
    return [record(kind, fields) for fields in objects]


def frame(data: Any, **options: Any) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas; run 'pip install pandas'") from error
    return pandas.DataFrame(data, **options)


def frame_of(kind: type[Item], items: Iterable[Item]) -> pandas.DataFrame:
    """A row for each dataclass."""
    columns = [name for name, _ in _converters(cast(Any, kind))]
    return frame([[getattr(item, name) for name in columns] for item in items], columns=columns)


def pair_frame(cells: Any, rows: Sequence[int], columns: Sequence[int]) -> pandas.DataFrame:
    return frame(cells, index=rows, columns=columns, copy=True).rename_axis(
        index="source", columns="target"
    )
