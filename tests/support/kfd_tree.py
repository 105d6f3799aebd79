"""Writes KFD topology trees as the amdgpu driver lays them out."""

PCIE, XGMI = 2, 11
MI250_WIRES = {(0, 1): 4, (2, 3): 4, (4, 5): 4, (6, 7): 4, (0, 6): 2, (2, 4): 2} | dict.fromkeys(
    [(0, 2), (1, 3), (1, 5), (3, 7), (4, 6), (5, 7)], 1
)
CPU_NODES = 2


def write_properties(folder, **values):
    folder.mkdir(parents=True)
    (folder / "properties").write_text("".join(f"{key} {value}\n" for key, value in values.items()))


def write_tree(root, gpus, xgmi):
    """`gpus` holds each node's properties; xgmi(a, b) gives weight, least and most, or None."""
    for node in range(CPU_NODES):
        write_properties(root / f"nodes/{node}", cpu_cores_count=48, simd_count=0)
    for a, gpu in enumerate(gpus):
        node = a + CPU_NODES
        links = [(PCIE, a * CPU_NODES // len(gpus), 20, 312, gpu.get("pcie", 32000))]
        links += [
            (XGMI, b + CPU_NODES, *xgmi(a, b)) for b in range(len(gpus)) if a != b and xgmi(a, b)
        ]
        common = {"cpu_cores_count": 0, "simd_count": 416, "io_links_count": len(links)}
        ids = {"hive_id": 2**64 - 5, "drm_render_minor": 128 + a, "domain": 0}
        write_properties(root / f"nodes/{node}", **(common | ids | gpu))
        for number, (kind, to, weight, least, most) in enumerate(links):
            write_properties(
                root / f"nodes/{node}/io_links/{number}",
                type=kind,
                node_from=node,
                node_to=to,
                weight=weight,
                min_bandwidth=least,
                max_bandwidth=most,
            )
    return root


def mi250(root, far_weight=30):
    """Four packages, whose buses run against the order of the nodes."""

    def xgmi(a, b):
        count = MI250_WIRES.get((min(a, b), max(a, b)))
        return (15, 50000, 50000 * count) if count else (far_weight, 0, 0)

    model = {"device_id": 0x740C, "gfx_target_version": 90010}
    gpus = [model | {"location_id": 0xE0 - 16 * n << 8, "unique_id": 0xAB0 + n} for n in range(8)]
    return write_tree(root, gpus, xgmi)


def mi300x(root, partitions, shift=0):
    """`partitions` has each device's count; `shift` is where location_id holds their number."""
    owners = [(device, n) for device, count in enumerate(partitions) for n in range(count)]

    def xgmi(a, b):
        if owners[a][0] == owners[b][0]:
            return 13, 819200, 819200
        return (15, 50000, 50000) if max(partitions) == 1 else (41, 0, 0)

    model = {"device_id": 0x74A1, "gfx_target_version": 90402, "pcie": 64000}
    gpus = [
        model | {"location_id": device + 1 << 12 | n << shift, "unique_id": 2**63 + device}
        for device, n in owners
    ]
    return write_tree(root, gpus, xgmi)
