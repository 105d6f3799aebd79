"""Builds the archive with conda-forge's toolchain and an old glibc: dist.py BUILD_FOLDER JOBS"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import archive
from archive import ROOT

GLIBC = (2, 28)
COMPILED_IN = ("cli11", "font-ttf-dejavu-sans-mono", "nlohmann_json", "utfcpp")


def create_environment(prefix: Path, packages: list[str], pin: str = "") -> None:
    stamp = prefix / "requested.txt"
    if stamp.exists() and stamp.read_text().split() == packages:
        return
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not tool:
        sys.exit("gputopo: make dist and make wheel need micromamba, mamba or conda on PATH")
    shutil.rmtree(prefix, ignore_errors=True)
    channel = ["--override-channels", "-c", "conda-forge"]
    options = ["-y", "-q", "-p", str(prefix), *channel]
    if pin:
        subprocess.run([tool, "create", *options], check=True)
        (prefix / "conda-meta" / "pinned").write_text(f"{pin}\n")
    subprocess.run([tool, "install" if pin else "create", *options, *packages], check=True)
    stamp.write_text("\n".join(packages))


def drop_icu(prefix: Path) -> None:
    """Swaps hwloc's libxml2 for the build without ICU, which would add 14 MB.

    The solver cannot choose that build here, since cairo's package asks for ICU.
    """
    (record,) = (prefix / "conda-meta").glob("libxml2-16-*.json")
    version = json.loads(record.read_text())["version"]
    small = prefix.with_name("libxml2")
    create_environment(small, [f"libxml2-16={version}"], pin="icu <0.0a0")
    library = (prefix / "lib" / "libxml2.so.16").resolve()
    # It is a hard link into conda's cache, so it must not be written in place.
    Path(shutil.copy2(small / "lib" / "libxml2.so.16", f"{library}.new")).replace(library)


def create_toolchain(build_folder: Path) -> Path:
    """Gives the environment that holds the compiler, the old glibc and the libraries."""
    sysroot = "sysroot_linux-64" if platform.machine() == "x86_64" else "sysroot_linux-aarch64"
    listed = (ROOT / "scripts" / "packages" / "dist-conda.txt").read_text().splitlines()
    packages = [line for line in listed if line and not line.startswith("#")]
    prefix = build_folder / "dist" / "environment"
    create_environment(prefix, [*packages, f"{sysroot}={GLIBC[0]}.{GLIBC[1]}"])
    drop_icu(prefix)
    return prefix


def toolchain_variables(prefix: Path) -> dict[str, str]:
    # An active conda environment sets these to its own, newer glibc and libraries.
    foreign = re.compile(r"(CPP|CXX|C|LD)FLAGS|CMAKE_ARGS|CMAKE_PREFIX_PATH|CONDA_BUILD_SYSROOT")
    return {name: value for name, value in os.environ.items() if not foreign.fullmatch(name)} | {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig"),
        "CMAKE_GENERATOR": "Ninja",
    }


def toolchain_options(prefix: Path) -> list[str]:
    return [
        f"-DCMAKE_CXX_COMPILER={prefix}/bin/{platform.machine()}-conda-linux-gnu-g++",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_INSTALL_RPATH={prefix}/lib",
        "-DGPUTOPO_MPI=OFF",
        "-DCMAKE_IGNORE_PREFIX_PATH=/usr;/",
    ]


def target_of(prefix: Path) -> archive.Target:
    machine = platform.machine()
    binutils = f"{prefix}/bin/{machine}-conda-linux-gnu-"
    return archive.Target(machine, GLIBC, [prefix / "lib"], binutils, f"{prefix}/bin/patchelf")


def build(prefix: Path, folder: Path, jobs: str) -> None:
    # `make wheel` shares the folder, and leaves its own settings in the cache.
    options = ["-USKBUILD*", "-DGPUTOPO_PYTHON=OFF"]
    for words in (
        ["-S", ROOT, "-B", folder, "--log-level=ERROR", *options, *toolchain_options(prefix)],
        ["--build", folder, "--parallel", jobs, "--target", "gputopo_command_manual"],
    ):
        subprocess.run(["cmake", *map(str, words)], env=toolchain_variables(prefix), check=True)


def copy_licences(prefix: Path, libraries: list[Path], stage: Path) -> None:
    bundled = {str(path.relative_to(prefix)) for path in libraries}
    lines = []
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] in COMPILED_IN or bundled & set(package["files"]):
            lines.append(f"{package['name']} {package['version']}: {package.get('license')}\n")
            texts = Path(package.get("extracted_package_dir", "")) / "info" / "licenses"
            if texts.is_dir():
                shutil.copytree(texts, stage / "licenses" / package["name"])
    (stage / "THIRD-PARTY").write_text(
        "These conda-forge packages are included.\n" + "".join(lines)
    )


def main(build_folder: Path, jobs: str) -> None:
    prefix = create_toolchain(build_folder)
    folder, stage = build_folder / "dist" / "build", build_folder / "dist" / "stage"
    build(prefix, folder, jobs)
    archive.install(f"{prefix}/bin/cmake", folder, stage)
    copy_licences(prefix, archive.bundle_libraries(target_of(prefix), stage), stage)
    archive.pack(target_of(prefix), stage, build_folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
