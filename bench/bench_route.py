"""`route` for an all-to-all, as a whole process"""

import json
import tempfile
from pathlib import Path

from made_machines import save_machine, switched_host
from timing import CORPUS, GPUTOPO, cost_of, megabytes_of, verdict


def write_torus(file: Path) -> Path:
    """A 4 x 4 torus of GPUs, whose rows have twice the links of its columns."""
    rows = [[i, i // 4 * 4 + (i + 1) % 4] for i in range(16)]
    columns = [[i, (i + 4) % 16] for i in range(16)]
    host = {
        "numa": [{"numa": 0}],
        "gpus": [{"index": i, "parent": "numa0", "model": "V100-SXM2"} for i in range(16)],
        "links": [
            {"kind": "nvlink", "count": 2, "pairs": rows},
            {"kind": "nvlink", "count": 1, "pairs": columns},
        ],
    }
    file.write_text(json.dumps({"format": "gputopo-topology", "version": 1, "hosts": [host]}))
    return file


def large_rack(folder: Path) -> None:
    machine = save_machine(folder / "rack.json", switched_host(576))
    words = (GPUTOPO, "route", "--json", "-t", machine)
    cost, megabytes = cost_of(*words, repeats=5), megabytes_of(*words)
    output = len(cost.output) / 1e6
    print(
        f"576 GPUs on a switch, {len(cost.json()['flows']):,} flows in {output:.0f} MB: "
        f"{cost.seconds * 1e3:.0f} ms, {megabytes:.0f} MB; target 140 ms and 100 MB beside the "
        f"output {verdict(cost.seconds < 0.14 and megabytes < 100 + output)}"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        large_rack(Path(folder))
        files = [write_torus(Path(folder) / "torus.json"), CORPUS / "rccl-xml/topo_16p1h.xml"]
        for source in [*(str(file) for file in files if file.exists()), "gb200-nvl72"]:
            for policy in ("split", "relay"):
                cost = cost_of(GPUTOPO, "route", "--json", "-t", source, "--policy", policy)
                plan = cost.json()
                line = f"{Path(source).name} {policy}: {cost.seconds * 1e3:.0f} ms"
                line += ", stopped early" if plan["stopped_early"] else ", optimal"
                if policy == "split" and len(plan["gpus"]) == 16:
                    line += (
                        f"; target 1 s {verdict(cost.seconds < 1 and not plan['stopped_early'])}"
                    )
                print(line)
