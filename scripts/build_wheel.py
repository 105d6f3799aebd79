"""Builds a wheel that needs only glibc: build_wheel.py BUILD_FOLDER JOBS [PYTHON_VERSION]"""

import json
import os
import platform
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import dist
from archive import OF_GLIBC, ROOT, loaded_by, output_of

PLATFORM = f"manylinux_{dist.GLIBC[0]}_{dist.GLIBC[1]}_{platform.machine()}"


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def create_python(prefix: Path, version: str) -> Path:
    dist.create_environment(prefix, [f"python={version}", "pip"])
    python = prefix / "bin" / "python"
    tools = ROOT / "scripts" / "packages" / "wheel-pip.txt"
    output_of(python, "-I", "-m", "pip", "install", "-q", "-r", tools)
    trust_only_glibc(prefix / f"lib/python{version}/site-packages/auditwheel/policy")
    return python


def trust_only_glibc(policies: Path) -> None:
    """Makes our copy of auditwheel bundle all but glibc.

    manylinux counts on the host for X11, which cairo links and a compute node may lack, and for
    libstdc++, which on RHEL 8 is too old for conda-forge's libraries.
    """
    file = policies / "manylinux-policy.json"
    content = json.loads(file.read_text())
    for policy in content:
        policy["lib_whitelist"] = list(filter(OF_GLIBC.match, policy["lib_whitelist"]))
        for machine, versions in policy["symbol_versions"].items():
            policy["symbol_versions"][machine] = {"GLIBC": versions["GLIBC"]}
    file.write_text(json.dumps(content))


def keep_symbols_private(library: Path) -> None:
    """Turns GNU unique symbols into ordinary ones.

    The loader merges unique symbols across a process, so our libstdc++ would share half of its
    locale state with the one that NumPy loads.
    """
    dynamic_symbols, unique, ordinary = 11, 10, 1
    data = bytearray(library.read_bytes())
    (first_section,) = struct.unpack_from("<Q", data, 0x28)
    section_bytes, sections = struct.unpack_from("<HH", data, 0x3A)
    for index in range(sections):
        header = struct.unpack_from("<4xI16xQQ16xQ", data, first_section + index * section_bytes)
        kind, start, size, symbol_bytes = header
        if kind == dynamic_symbols:
            for info in range(start + 4, start + size, symbol_bytes):
                if data[info] >> 4 == unique:
                    data[info] = ordinary << 4 | data[info] & 0xF
    library.write_bytes(data)


def restore_native_command(toolchain: Path, tree: Path, version: str) -> None:
    """Puts the command back in place of auditwheel's Python launcher.

    The launcher is slow, and jobs under `gputopo run` would inherit Python's ignored SIGPIPE.
    """
    command = only(tree, "*.data") / "scripts" / "gputopo"
    (tree / "gputopo.scripts" / "gputopo").replace(command)
    (tree / "gputopo.scripts").rmdir()
    command.chmod(0o755)
    # Where installers put packages, seen from the parent of bin/. The last is `pip --target`.
    sites = [
        f"lib/python{version}/site-packages",
        f"lib64/python{version}/site-packages",
        f"lib/python{version}/dist-packages",
        "lib/python3/dist-packages",
        "lib/python",
        ".",
    ]
    search = ":".join(f"$ORIGIN/../{site}/gputopo.libs" for site in sites)
    output_of(toolchain / "bin" / "patchelf", "--force-rpath", "--set-rpath", search, command)


def check_installed(python: Path, wheel: Path, scratch: Path, version: str) -> None:
    output_of(python, "-I", "-m", "venv", scratch)
    output_of(scratch / "bin" / "python", "-I", "-m", "pip", "install", "-q", wheel)
    command = scratch / "bin" / "gputopo"
    for file in (command, only(scratch, f"lib/python{version}/site-packages/gputopo/*.so")):
        loaded = output_of("ldd", file, env={"PATH": os.defpath})
        for name, path in re.findall(r"(\S+) => (.*)", loaded):
            if not OF_GLIBC.search(name) and not path.startswith(str(scratch)):
                sys.exit(f"gputopo: {file.name} needs {name}, which is not in the wheel")
    output_of(command, "select", "-t", "dgx1-v100", "-n", "4")
    output_of(scratch / "bin" / "python", "-I", "-c", "import gputopo._core")


def main(build_folder: Path, jobs: str, version: str) -> None:
    if not re.fullmatch(r"3\.[1-9]\d", version):
        sys.exit(f"gputopo: Python {version} is not 3.10 or later; pass WHEEL_PYTHON=3.12")
    toolchain = dist.create_toolchain(build_folder)
    python = create_python(build_folder / "dist" / f"python-{version}", version)
    folder, stage = build_folder / "dist" / "build", build_folder / "dist" / "wheel"
    shutil.rmtree(stage, ignore_errors=True)
    variables = dist.toolchain_variables(toolchain) | {"CMAKE_BUILD_PARALLEL_LEVEL": jobs}

    def run(*words: object) -> None:
        subprocess.run([python, "-I", "-m", *map(str, words)], env=variables, check=True)

    # The cache may name another Python from an earlier wheel.
    options = ["-U*Python*", "-Unanobind*", "-UNB_*", f"-DPython_EXECUTABLE={python}"]
    options += dist.toolchain_options(toolchain)
    settings = [f"-Cbuild-dir={folder}", *(f"-Ccmake.args={option}" for option in options)]
    run("pip", "wheel", "-v", "--no-deps", "--no-build-isolation", *settings, "-w", stage, ROOT)
    plain = only(stage, "*.whl")
    run("wheel", "unpack", "-d", stage / "plain", plain)
    binaries = [only(stage, "plain/*/*.data/scripts/gputopo"), only(stage, "plain/*/gputopo/*.so")]
    target = dist.target_of(toolchain)
    bundled = [path for file in binaries for path in loaded_by(target, file).values()]

    run(
        "auditwheel",
        "repair",
        "--plat",
        PLATFORM,
        "--only-plat",
        "-w",
        stage / "repaired",
        plain,
    )
    run("wheel", "unpack", "-d", stage / "repaired", only(stage, "repaired/*.whl"))
    tree = only(stage, "repaired/*/gputopo").parent
    restore_native_command(toolchain, tree, version)
    for library in [*tree.glob("gputopo.libs/*"), *tree.glob("gputopo/*.so")]:
        keep_symbols_private(library)
    licences = only(tree, "*.dist-info") / "licenses"
    dist.copy_licences(toolchain, bundled, licences)
    for text in python.parents[1].glob(f"lib/python{version}/site-packages/nanobind-*/**/LICENSE"):
        shutil.copy(text, licences / "LICENSE-nanobind")
    run("wheel", "pack", "-d", stage / "repaired", tree)
    wheel = only(stage, "repaired/*.whl")
    check_installed(python, wheel, stage / "trial", version)
    print(f"{shutil.copy(wheel, build_folder)}: {wheel.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    running = f"{sys.version_info.major}.{sys.version_info.minor}"
    main(Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3] if len(sys.argv) > 3 else running)
