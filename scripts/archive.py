"""Turns an installed command into an archive that holds every library but glibc."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OF_GLIBC = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|util|resolv)\.so")
MOST_BYTES = 30_000_000


@dataclass(frozen=True)
class Target:
    """The kind of machine that an archive is for. Nothing here runs its programs."""

    machine: str
    glibc: tuple[int, int]
    library_folders: list[Path]
    binutils: str  # what stands before `strip` and `readelf`
    patchelf: str


def output_of(*words: object, env: dict[str, str] | None = None) -> str:
    return subprocess.check_output([str(word) for word in words], env=env, text=True)


def elf_facts(target: Target, file: Path, kind: str) -> str:
    env = os.environ | {"LC_ALL": "C"}
    return output_of(f"{target.binutils}readelf", "--wide", kind, file, env=env)


def find_library(target: Target, name: str) -> Path:
    for folder in target.library_folders:
        if (folder / name).exists():
            return (folder / name).resolve()
    sys.exit(f"gputopo: {name} is needed, but is not in {target.library_folders[0]}")


def loaded_by(target: Target, binary: Path) -> dict[str, Path]:
    """Gives all libraries but glibc's that a file loads, by the name that it asks for."""
    found: dict[str, Path] = {}
    unread = [binary]
    while unread:
        facts = elf_facts(target, unread.pop(), "--dynamic")
        for name in re.findall(r"Shared library: \[(.+)\]", facts):
            if name not in found and not OF_GLIBC.match(name):
                found[name] = find_library(target, name)
                unread.append(found[name])
    return found


def check_glibc(target: Target, file: Path) -> None:
    facts = elf_facts(target, file, "--version-info")
    for major, minor in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", facts):
        if (int(major), int(minor)) > target.glibc:
            sys.exit(f"gputopo: {file.name} needs glibc {major}.{minor}")


def install(cmake: str, build: Path, stage: Path) -> None:
    shutil.rmtree(stage, ignore_errors=True)
    for component in ("command", "manual"):
        output_of(cmake, "--install", build, "--prefix", stage, "--component", component)


def bundle_libraries(target: Target, stage: Path) -> list[Path]:
    """Copies what the command loads, and gives the originals."""
    command = stage / "bin" / "gputopo"
    originals = loaded_by(target, command)
    (stage / "lib").mkdir()
    for name, path in originals.items():
        shutil.copy(path, stage / "lib" / name)
    for file in [command, *(stage / "lib").iterdir()]:
        check_glibc(target, file)
        output_of(f"{target.binutils}strip", file)
        # RPATH, unlike RUNPATH, wins over the LD_LIBRARY_PATH that a cluster's modules set.
        output_of(target.patchelf, "--force-rpath", "--set-rpath", "$ORIGIN/../lib", file)
    return list(originals.values())


def pack(target: Target, stage: Path, folder: Path, *emulator: object) -> None:
    shutil.copy(ROOT / "LICENSE", stage)
    version = output_of(*emulator, stage / "bin" / "gputopo", "--version").split()[-1]
    name = f"gputopo-{version}-linux-{target.machine}"
    archive = folder / f"{name}.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(stage, name)
    glibc = "{}.{}".format(*target.glibc)
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB, for glibc {glibc} and later")
    if archive.stat().st_size > MOST_BYTES:
        sys.exit(f"gputopo: the archive is over {MOST_BYTES // 1_000_000} MB")
