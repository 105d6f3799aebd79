"""Builds an archive of the command and its libraries: dist.py BUILD_FOLDER JOBS [ARCH]"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GLIBC = (2, 28)
OF_GLIBC = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|util|resolv)\.so")
MOST_BYTES = 30_000_000
COMPILED_IN = ("cli11", "font-ttf-dejavu-sans-mono", "nlohmann_json", "utfcpp")
CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


@dataclass(frozen=True)
class Toolchain:
    """The tools run here, and make programs for the machine that the libraries are for."""

    machine: str
    tools: Path
    libraries: Path

    def program(self, name: str) -> Path:
        return self.tools / "bin" / f"{self.machine}-conda-linux-gnu-{name}"

    def emulator(self) -> list[str]:
        if self.machine == platform.machine():
            return []
        sysroot = self.tools / f"{self.machine}-conda-linux-gnu" / "sysroot"
        return [f"qemu-{self.machine}", "-L", str(sysroot)]


def output_of(*words: object, env: dict[str, str] | None = None) -> str:
    return subprocess.check_output([str(word) for word in words], env=env, text=True)


def create_environment(
    prefix: Path, packages: list[str], machine: str = platform.machine(), pin: str = ""
) -> None:
    stamp = prefix / "requested.txt"
    if stamp.exists() and stamp.read_text().split() == packages:
        return
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not tool:
        sys.exit("gputopo: make dist and make wheel need micromamba, mamba or conda on PATH")
    shutil.rmtree(prefix, ignore_errors=True)
    channel = ["--override-channels", "-c", "conda-forge"]
    options = ["-y", "-q", "-p", str(prefix), *channel]
    env = os.environ | {"CONDA_SUBDIR": CONDA_PLATFORMS[machine]}
    if pin:
        subprocess.run([tool, "create", *options], env=env, check=True)
        (prefix / "conda-meta" / "pinned").write_text(f"{pin}\n")
    subprocess.run([tool, "install" if pin else "create", *options, *packages], env=env, check=True)
    stamp.write_text("\n".join(packages))


def drop_icu(prefix: Path, machine: str) -> None:
    """Swaps hwloc's libxml2 for the build without ICU, which would add 14 MB.

    The solver cannot choose that build here, since cairo's package asks for ICU.
    """
    (record,) = (prefix / "conda-meta").glob("libxml2-16-*.json")
    version = json.loads(record.read_text())["version"]
    small = prefix.with_name("libxml2")
    create_environment(small, [f"libxml2-16={version}"], machine, pin="icu <0.0a0")
    library = (prefix / "lib" / "libxml2.so.16").resolve()
    # It is a hard link into conda's cache, so it must not be written in place.
    Path(shutil.copy2(small / "lib" / "libxml2.so.16", f"{library}.new")).replace(library)


def listed(name: str) -> list[str]:
    lines = (ROOT / "scripts" / "packages" / name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def create_toolchain(folder: Path, machine: str = platform.machine()) -> Toolchain:
    """Installs the compiler, the old glibc and the libraries."""
    if machine not in CONDA_PLATFORMS:
        sys.exit(f"gputopo: no archive is made for {machine}; give {' or '.join(CONDA_PLATFORMS)}")
    toolchain = Toolchain(machine, folder / "tools", folder / "libraries")
    for program in toolchain.emulator()[:1]:
        if not shutil.which(program):
            sys.exit(
                f"gputopo: the command writes its own manual, so install qemu-user's {program}"
            )
    target = CONDA_PLATFORMS[machine]
    compiler = [f"gxx_{target}=14", f"sysroot_{target}={GLIBC[0]}.{GLIBC[1]}"]
    create_environment(toolchain.tools, [*compiler, "cmake", "ninja", "patchelf", "pkg-config"])
    create_environment(toolchain.libraries, listed("dist-conda.txt"), machine)
    drop_icu(toolchain.libraries, machine)
    return toolchain


def toolchain_variables(toolchain: Toolchain) -> dict[str, str]:
    # An active conda environment sets these to its own, newer glibc and libraries.
    foreign = re.compile(r"(CPP|CXX|C|LD)FLAGS|CMAKE_ARGS|CMAKE_PREFIX_PATH|CONDA_BUILD_SYSROOT")
    libraries = toolchain.libraries
    return {name: value for name, value in os.environ.items() if not foreign.fullmatch(name)} | {
        "PATH": f"{toolchain.tools / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{libraries}/lib/pkgconfig:{libraries}/share/pkgconfig",
        "CMAKE_GENERATOR": "Ninja",
    }


def toolchain_options(toolchain: Toolchain) -> list[str]:
    crossing = [
        "-DCMAKE_SYSTEM_NAME=Linux",
        f"-DCMAKE_SYSTEM_PROCESSOR={toolchain.machine}",
        f"-DCMAKE_CROSSCOMPILING_EMULATOR={';'.join(toolchain.emulator())}",
    ]
    return [
        f"-DCMAKE_CXX_COMPILER={toolchain.program('g++')}",
        f"-DCMAKE_PREFIX_PATH={toolchain.libraries}",
        f"-DCMAKE_BUILD_RPATH={toolchain.libraries}/lib",
        f"-DCMAKE_INSTALL_RPATH={toolchain.libraries}/lib",
        f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,{toolchain.libraries}/lib",
        "-DGPUTOPO_MPI=OFF",
        "-DCMAKE_IGNORE_PREFIX_PATH=/usr;/",
        *(crossing if toolchain.emulator() else []),
    ]


def build(toolchain: Toolchain, folder: Path, stage: Path, jobs: str) -> None:
    # `make wheel` shares the folder, and leaves its own settings in the cache.
    options = ["-USKBUILD*", "-DGPUTOPO_PYTHON=OFF", *toolchain_options(toolchain)]
    for words in (
        ["-S", ROOT, "-B", folder, "--log-level=ERROR", *options],
        ["--build", folder, "--parallel", jobs, "--target", "gputopo_command_manual"],
        ["--install", folder, "--prefix", stage, "--component", "command"],
        ["--install", folder, "--prefix", stage, "--component", "manual"],
    ):
        subprocess.run(["cmake", *map(str, words)], env=toolchain_variables(toolchain), check=True)


def loaded_by(toolchain: Toolchain, binary: Path) -> dict[str, Path]:
    """Gives all libraries but glibc's that a file loads, by the name that it asks for."""
    found: dict[str, Path] = {}
    unread = [binary]
    while unread:
        facts = output_of(toolchain.program("readelf"), "--wide", "--dynamic", unread.pop())
        for name in re.findall(r"Shared library: \[(.+)\]", facts):
            if name not in found and not OF_GLIBC.match(name):
                found[name] = (toolchain.libraries / "lib" / name).resolve(strict=True)
                unread.append(found[name])
    return found


def bundle_libraries(toolchain: Toolchain, stage: Path) -> list[Path]:
    """Copies what the command loads, and gives the originals."""
    command = stage / "bin" / "gputopo"
    originals = loaded_by(toolchain, command)
    (stage / "lib").mkdir()
    for name, path in originals.items():
        shutil.copy(path, stage / "lib" / name)
    patchelf = toolchain.tools / "bin" / "patchelf"
    for file in [command, *(stage / "lib").iterdir()]:
        output_of(toolchain.program("strip"), file)
        # RPATH, unlike RUNPATH, wins over the LD_LIBRARY_PATH that a cluster's modules set.
        output_of(patchelf, "--force-rpath", "--set-rpath", "$ORIGIN/../lib", file)
    return list(originals.values())


def copy_licences(prefix: Path, libraries: list[Path], stage: Path) -> None:
    shutil.copy(ROOT / "LICENSE", stage)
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


def check_glibc(toolchain: Toolchain, stage: Path) -> None:
    for file in [stage / "bin" / "gputopo", *(stage / "lib").iterdir()]:
        facts = output_of(toolchain.program("readelf"), "--wide", "--version-info", file)
        for major, minor in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", facts):
            if (int(major), int(minor)) > GLIBC:
                sys.exit(f"gputopo: {file.name} needs glibc {major}.{minor}")


def main(build_folder: Path, jobs: str, machine: str = platform.machine()) -> None:
    folder = build_folder / "dist" / machine
    toolchain, stage = create_toolchain(folder, machine), folder / "stage"
    shutil.rmtree(stage, ignore_errors=True)
    build(toolchain, folder / "build", stage, jobs)
    copy_licences(toolchain.libraries, bundle_libraries(toolchain, stage), stage)
    check_glibc(toolchain, stage)
    version = output_of(*toolchain.emulator(), stage / "bin" / "gputopo", "--version").split()[-1]
    name = f"gputopo-{version}-linux-{machine}"
    archive = build_folder / f"{name}.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(stage, name)
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB")
    if archive.stat().st_size > MOST_BYTES:
        sys.exit(f"gputopo: the archive is over {MOST_BYTES // 1_000_000} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
