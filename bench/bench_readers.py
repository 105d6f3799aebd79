"""How each reader's time and memory grow with its input, from the usual size to 100 times that."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from timing import BIN, ROOT, verdict

sys.path.append(str(ROOT / "tests" / "support"))
import large_inputs as large  # type: ignore[import-not-found]  # noqa: E402

TARGET = 12
# Each step makes the input 10 times as large. A table has a cell for each pair of GPUs.
LISTED_GPUS = (8, 80, 800)
TABLE_GPUS = (12, 38, 120)
MESSAGE_SIZES = (30, 300, 3000)
LISTS = ("topology JSON", "NCCL XML", "hwloc XML", "capture")

Sizes = tuple[int, int, int]
Make = Callable[[Path, int], object]


def saving(text_of: Callable[[int], str]) -> Make:
    return lambda path, size: path.write_text(text_of(size))


def cases() -> Iterator[tuple[str, str, Make, Sizes]]:
    for name, make in large.TOPOLOGIES.items():
        yield name, "topology", saving(make), LISTED_GPUS if name in LISTS else TABLE_GPUS
    yield "KFD folder", "topology", large.kfd_folder, LISTED_GPUS
    for name, make in large.RESULT_MATRICES.items():
        yield name, "result", saving(make), TABLE_GPUS
    for name, make in large.RESULT_SERIES.items():
        yield name, "result", saving(make), MESSAGE_SIZES
    yield "NCCL graph", "graph", saving(large.nccl_graph), (3, 30, 300)


def costs(kind: str, make: Make, sizes: Sizes) -> list[list[float]]:
    """Seconds and bytes at each size."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(size)) for size in sizes]
        for path, size in zip(paths, sizes, strict=True):
            make(path, size)
        output = subprocess.check_output([BIN / "reader_cost", kind, *paths], text=True)
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def main() -> None:
    print(f"{'':24} {'usual size':>19}   {'time, memory at 10x':>19}   {'at 10x again':>13}")
    for name, kind, make, sizes in cases():
        usual, tenfold, hundredfold = costs(kind, make, sizes)
        first = [after / before for before, after in zip(usual, tenfold, strict=True)]
        second = [after / before for before, after in zip(tenfold, hundredfold, strict=True)]
        print(
            f"{name:24} {usual[0] * 1e6:6.0f} us {usual[1] / 1e3:6.0f} kB   "
            f"{first[0]:12.1f} {first[1]:6.1f}   {second[0]:6.1f} {second[1]:6.1f}   "
            f"target {TARGET}: {verdict(max(first) <= TARGET)}, {verdict(max(second) <= TARGET)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
