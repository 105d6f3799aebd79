"""Well-formed input of any size, in each format that gputopo reads. Every GPU is in one fabric."""

import json

import kfd_tree


def bus(number):
    return f"{number >> 8:04x}:{number & 255:02x}:00.0"


def cell_table(labels, cell, separator="\t"):
    rows = [["", *labels]]
    rows += [[label, *(cell(a, b) for b in range(len(labels)))] for a, label in enumerate(labels)]
    return "".join(separator.join(row) + "\n" for row in rows)


def gpu_labels(count):
    return [f"GPU{index}" for index in range(count)]


def own_json(*hosts, **members):
    return json.dumps({"format": "gputopo-topology", "version": 1, "hosts": hosts} | members)


def one_gpu_host(**members):
    return {"numa": [{"numa": 0}], "gpus": [{"index": 0, "parent": "numa0"}]} | members


def topology_json(gpus):
    host = one_gpu_host(
        gpus=[{"index": i, "parent": "numa0", "bus_id": bus(i)} for i in range(gpus)],
        links=[{"kind": "nvlink", "count": 18, "pairs": [[i, "fabric"] for i in range(gpus)]}],
    )
    return own_json(host, defaults={"model": "H100"}, fabric_switches=["fabric"])


def nccl_xml(gpus):
    devices = "".join(
        f'<pci busid="{bus(i)}" class="0x030200" link_speed="32 GT/s" link_width="16">'
        f'<gpu dev="{i}" sm="90" rank="{i}"><nvlink count="18" tclass="0x068000"/></gpu></pci>\n'
        for i in range(gpus)
    )
    return f'<system version="1"><cpu numaid="0" affinity="ffff">\n{devices}</cpu></system>\n'


def hwloc_around(objects, cpuset="0xffff"):
    top = f'<object type="Machine" cpuset="{cpuset}">'
    return f'<topology version="2.0">{top}\n{objects}</object></topology>\n'


def hwloc_xml(gpus):
    return hwloc_around(
        "".join(
            f'<object type="PCIDev" pci_busid="{bus(i)}" pci_type="0302 [10de:2330]">'
            f'<object type="OSDev" name="nvml{i}" osdev_type="1"/></object>\n'
            for i in range(gpus)
        )
    )


def nvidia_smi(gpus):
    header, *rows = cell_table(gpu_labels(gpus), lambda a, b: "NV18" if a - b else "X").splitlines()
    return f"{header}\tCPU Affinity\tNUMA Affinity\n" + "".join(f"{r}\t0-55\t0\n" for r in rows)


def rocm_smi(gpus):
    cells = cell_table(gpu_labels(gpus), lambda a, b: "50000-50000" if a - b else "N/A")
    return "==== Bandwidth ====\n" + cells


def rocm_smi_json(gpus):
    key = "(Topology) Link type between DRM devices {} and {}"
    pairs = {key.format(a, b): "XGMI" for a in range(gpus) for b in range(a + 1, gpus)}
    return json.dumps({"system": pairs})


def amd_smi_json(gpus):
    def row(a):
        return {f"gpu_{b}": "50000-50000" if a - b else "N/A" for b in range(gpus)}

    return json.dumps([{"gpu": a, "numa_bandwidth": row(a)} for a in range(gpus)])


def rate(a, b):
    return 40 + (a + b) % 50 if a - b else 0


def matrix_csv(gpus):
    return cell_table(gpu_labels(gpus), lambda a, b: str(rate(a, b)), ",")


def kfd_folder(root, gpus):
    nodes = [{"location_id": (i & 255) << 8, "domain": i >> 8} for i in range(gpus)]
    return kfd_tree.write_tree(root, nodes, lambda a, b: None)


def capture(gpus):
    """AMD GPUs on PCIe."""
    files = {"nodes/0/properties": "cpu_cores_count 16\nsimd_count 0\n"}
    for i in range(gpus):
        place = f"location_id {(i & 255) << 8}\ndomain {i >> 8}\n"
        files[f"nodes/{i + 1}/properties"] = f"simd_count 416\nio_links_count 1\n{place}"
        files[f"nodes/{i + 1}/io_links/0/properties"] = f"type 2\nnode_from {i + 1}\nnode_to 0\n"
    parts = {"hwloc": hwloc_around(""), "sysfs": {"files": {}}, "kfd": {"files": files}}
    return json.dumps({"format": "gputopo-capture", "version": 1} | parts)


def measurement_json(gpus, **members):
    ends = [{"index": i} for i in range(gpus)]
    cells = [[{"value": rate(a, b)} if a - b else None for b in range(gpus)] for a in range(gpus)]
    kinds = {"unit": "GB/s", "row_kind": "gpu", "column_kind": "gpu"}
    matrix = kinds | {"rows": ends, "columns": ends, "cells": cells}
    return json.dumps(
        {"format": "gputopo-measurement", "version": 1, "matrices": [matrix]} | members
    )


TOPOLOGIES = {
    "topology JSON": topology_json,
    "NCCL XML": nccl_xml,
    "hwloc XML": hwloc_xml,
    "nvidia-smi": nvidia_smi,
    "rocm-smi": rocm_smi,
    "rocm-smi JSON": rocm_smi_json,
    "amd-smi JSON": amd_smi_json,
    "matrix CSV": matrix_csv,
    "capture": capture,
}


def numbered_table(corner, gpus):
    rows = [[corner, *range(gpus)]]
    rows += [[a, *(f"{rate(a, b)}.00" for b in range(gpus))] for a in range(gpus)]
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def pair_csv(gpus):
    rows = (f"{a},{b},1024,{rate(a, b)}\n" for a in range(gpus) for b in range(gpus))
    return "GPU 1,GPU 2,Message Size / Byte,Bandwidth / MB/s\n" + "".join(rows)


def nvbandwidth(gpus):
    test = "Running device_to_device_memcpy_read_ce.\n"
    title = "memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n"
    return "nvbandwidth Version: v0.8\n" + test + title + numbered_table("", gpus)


def nvbandwidth_json(gpus):
    cells = [[str(rate(a, b)) for b in range(gpus)] for a in range(gpus)]
    test = {
        "name": "device_to_device_memcpy_read_ce",
        "status": "Passed",
        "bandwidth_matrix": cells,
    }
    return json.dumps({"nvbandwidth": {"testcases": [test], "version": "v0.8"}})


def p2p_test(gpus):
    title = "Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)\n"
    return title + numbered_table("D\\D", gpus)


def rocm_bandwidth_test(gpus):
    devices = "".join(f"Device: {i},  AMD Instinct MI210,  GPU-{i + 1:016x}\n" for i in range(gpus))
    title = "Unidirectional copy peak bandwidth GB/s\n"
    return "RocmBandwidthTest Version: 2.6.0\n" + devices + title + numbered_table("D/D", gpus)


def transferbench(gpus):
    title = (
        "Unidirectional copy peak bandwidth GB/s [Local read / Remote write] (GPU-Executor: GFX)"
    )
    lines = [
        "TransferBench v1.50",
        title,
        "SRC+EXE\\DST" + "".join(f" GPU {b:02}" for b in range(gpus)),
    ]
    for a in range(gpus):
        lines.append(f"GPU {a:02} -> " + " ".join(f"{rate(a, b)}.00" for b in range(gpus)))
    return "\n".join(lines) + "\n"


RESULT_MATRICES = {
    "measurement JSON": measurement_json,
    "pair CSV": pair_csv,
    "square CSV": matrix_csv,
    "nvbandwidth": nvbandwidth,
    "nvbandwidth JSON": nvbandwidth_json,
    "p2pBandwidthLatencyTest": p2p_test,
    "rocm-bandwidth-test": rocm_bandwidth_test,
    "TransferBench": transferbench,
}


def osu_bw(sizes):
    rows = "".join(f"{size + 1} 250.00\n" for size in range(sizes))
    return "# OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n" + rows


def nccl_tests(sizes):
    header = "# size count type redop root" + " time algbw busbw #wrong" * 2 + "\n"
    row = "{} 2 float sum -1" + " 20.00 1.00 1.50 0" * 2 + "\n"
    return header + "".join(row.format(8 * (size + 1)) for size in range(sizes))


RESULT_SERIES = {"osu_bw": osu_bw, "nccl-tests": nccl_tests}


def nccl_graph(graphs):
    channel = "<channel>\n" + "".join(f'<gpu dev="{i}"/>\n' for i in range(8)) + "</channel>\n"
    graph = (
        '<graph id="{}" pattern="4" crossnic="0" nchannels="8" speedintra="20" speedinter="20" '
        f'typeintra="NVL" typeinter="PIX" samechannels="1">\n{channel * 8}</graph>\n'
    )
    return '<graphs version="1">\n' + "".join(map(graph.format, range(graphs))) + "</graphs>\n"
