"""The host back end's bandwidth, against a plain bound memcpy loop"""

from timing import BIN, cost_of, verdict


def main() -> None:
    flags = ["--benchmark_filter=host_copy", "--benchmark_format=json"]
    for run in cost_of(BIN / "library_benchmarks", *flags, repeats=1).json()["benchmarks"]:
        size, ratio = int(run["name"].split("/")[1]) >> 20, run["of_plain_loop"]
        print(f"{size} MiB: {ratio:.2f} times; target 0.9 to 1.1 {verdict(0.9 <= ratio <= 1.1)}")
