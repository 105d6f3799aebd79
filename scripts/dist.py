"""Builds a relocatable archive of the command and its libraries: dist.py BUILD_FOLDER JOBS"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GLIBC = (2, 28)
MOST_BYTES = 30_000_000
COMPILED_IN = ("cli11", "font-ttf-dejavu-sans-mono", "nlohmann_json")


def output_of(*words: object, env: dict[str, str] | None = None) -> str:
    return subprocess.check_output([str(word) for word in words], env=env, text=True)


def create_environment(prefix: Path) -> None:
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not tool:
        sys.exit("gputopo: make dist needs micromamba, mamba or conda on PATH")
    sysroot = "sysroot_linux-64" if platform.machine() == "x86_64" else "sysroot_linux-aarch64"
    listed = (ROOT / "scripts" / "packages" / "dist-conda.txt").read_text().splitlines()
    packages = [line for line in listed if line and not line.startswith("#")]
    packages.append(f"{sysroot}={GLIBC[0]}.{GLIBC[1]}")
    stamp = prefix / "requested.txt"
    if stamp.exists() and stamp.read_text().split() == packages:
        return
    shutil.rmtree(prefix, ignore_errors=True)
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run([tool, "create", "-y", "-q", "-p", prefix, *channel, *packages], check=True)
    stamp.write_text("\n".join(packages))


def build(prefix: Path, folder: Path, stage: Path, jobs: str) -> None:
    environment = os.environ | {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig"),
    }
    configure = [
        f"-DCMAKE_CXX_COMPILER={prefix}/bin/{platform.machine()}-conda-linux-gnu-g++",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_INSTALL_RPATH={prefix}/lib",
        "-DGPUTOPO_MPI=OFF",
        "-DCMAKE_IGNORE_PREFIX_PATH=/usr;/",
    ]
    for words in (
        ["-S", ROOT, "-B", folder, "-G", "Ninja", "--log-level=ERROR", *configure],
        ["--build", folder, "--parallel", jobs, "--target", "gputopo_command"],
        ["--install", folder, "--prefix", stage, "--component", "command"],
    ):
        subprocess.run(["cmake", *map(str, words)], env=environment, check=True)


def bundle_libraries(prefix: Path, stage: Path) -> list[Path]:
    """Copies what the command loads from the environment, and gives the originals."""
    command = stage / "bin" / "gputopo"
    loaded = re.findall(r"(\S+) => (/.*) \(0x", output_of("ldd", command, env={"PATH": os.defpath}))
    originals = {name: Path(path).resolve() for name, path in loaded}
    originals = {name: path for name, path in originals.items() if path.is_relative_to(prefix)}
    (stage / "lib").mkdir()
    for name, path in originals.items():
        shutil.copy(path, stage / "lib" / name)
    for file in [command, *(stage / "lib").iterdir()]:
        output_of(prefix / "bin" / f"{platform.machine()}-conda-linux-gnu-strip", file)
        # RPATH, unlike RUNPATH, wins over the LD_LIBRARY_PATH that a cluster's modules set.
        output_of(
            prefix / "bin" / "patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", file
        )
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


def check_portable(prefix: Path, stage: Path) -> None:
    readelf = prefix / "bin" / f"{platform.machine()}-conda-linux-gnu-readelf"
    of_glibc = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|util|resolv)\.so")
    for file in [stage / "bin" / "gputopo", *(stage / "lib").iterdir()]:
        facts = output_of(readelf, "--wide", "--dynamic", "--version-info", file)
        for major, minor in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", facts):
            if (int(major), int(minor)) > GLIBC:
                sys.exit(f"gputopo: {file.name} needs glibc {major}.{minor}")
        for needed in re.findall(r"Shared library: \[(.+)\]", facts):
            if not of_glibc.match(needed) and not (stage / "lib" / needed).exists():
                sys.exit(f"gputopo: {file.name} needs {needed}, which is not in the archive")


def main(build_folder: Path, jobs: str) -> None:
    prefix, stage = build_folder / "dist" / "environment", build_folder / "dist" / "stage"
    create_environment(prefix)
    shutil.rmtree(stage, ignore_errors=True)
    build(prefix, build_folder / "dist" / "build", stage, jobs)
    copy_licences(prefix, bundle_libraries(prefix, stage), stage)
    check_portable(prefix, stage)
    version = output_of(stage / "bin" / "gputopo", "--version").split()[-1]
    name = f"gputopo-{version}-linux-{platform.machine()}"
    archive = build_folder / f"{name}.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(stage, name)
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB")
    if archive.stat().st_size > MOST_BYTES:
        sys.exit(f"gputopo: the archive is over {MOST_BYTES // 1_000_000} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
