"""`check` on a job's log of NCCL_DEBUG=INFO, by what fills the log"""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path

from timing import GPUTOPO, ROOT, cost_with_megabytes, verdict

sys.path.append(str(ROOT / "tests" / "support"))
from nccl_logs import STAGED, rank_logs  # type: ignore[import-not-found]  # noqa: E402

TARGET_RATE = 100  # MB/s
TARGET_MEGABYTES = 100
LOG_BYTES = 1_000_000_000
STEP = "[rank0]:step 4711/9000 | train loss 3.108545 | norm 1.8512 | GPU 61.2 GiB | 130.11 ms\n"
BAR = "\r 47%|#########          | 4711/9000 [10:13<09:18,  7.68it/s]"
CALL = (
    "n{host}:{pid}:7 [0] NCCL INFO AllReduce: opCount 1f sendbuff 0x7f3a recvbuff 0x7f3a "
    "count 1048576 datatype 7 op 0 root 0 comm 0x55 [nranks=512] stream 0x56\n"
)


def starts(hosts: int, channels: int = 32) -> Iterator[str]:
    """The start of each rank, with a line for each channel. The last host stages its traffic."""
    nics = [f"mlx5_{at}" for at in range(8)]
    says = [f"NCCL_SETTING_NUMBER_{at} set by environment to 1." for at in range(8)]
    for text in rank_logs(hosts, 8, nics=nics, says=says, odd={"net": STAGED}):
        yield text + text.splitlines(keepends=True)[-1] * channels


def filled(text: str, size: int = LOG_BYTES) -> Iterator[str]:
    block = text * (1 + 1_000_000 // len(text))
    return repeat(block, size // len(block))


def save(path: Path, *parts: Iterable[str]) -> None:
    with path.open("w") as file:
        for part in parts:
            file.writelines(part)


def measure(case: str, folder: Path, hosts: int) -> None:
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    cost, megabytes = cost_with_megabytes(GPUTOPO, "check", "--json", folder)
    blamed = [each["hosts"] for each in cost.json()["findings"] if each["id"] == "nccl-no-gdr"]
    if blamed != [[f"n{hosts - 1}"]]:
        raise SystemExit(f"{case}: check blamed {blamed}")
    rate = size / cost.seconds
    met = verdict(rate >= TARGET_RATE and megabytes <= TARGET_MEGABYTES)
    print(f"{case}: {size:,.0f} MB at {rate:,.0f} MB/s in {megabytes:.0f} MB; {met}", flush=True)
    for path in folder.iterdir():
        path.unlink()


def main() -> None:
    print(f"target {TARGET_RATE} MB/s in {TARGET_MEGABYTES} MB")
    calls = "".join(CALL.format(host=rank // 8, pid=100 + rank) for rank in range(512))
    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name), Path(name) / "job.log"
        save(log, starts(64), filled(STEP))
        measure("512 ranks, then the program's lines", folder, 64)
        save(log, starts(64), filled(calls))
        measure("512 ranks, then NCCL's line for each call", folder, 64)
        save(log, filled(BAR, LOG_BYTES // 2), starts(64))
        measure("a progress bar on one line, then 512 ranks", folder, 64)
        save(log, starts(2048, channels=128))
        measure("the start of 16,384 ranks", folder, 2048)
        for rank, text in enumerate(starts(128, channels=256)):
            save(folder / f"{rank}.log", [text, STEP * 3000])
        measure("a file for each of 1,024 ranks", folder, 128)


if __name__ == "__main__":
    main()
