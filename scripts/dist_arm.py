"""Packs the command that was cross-compiled with Debian's toolchain: dist_arm.py BUILD_FOLDER"""

import re
import shutil
import sys
from pathlib import Path

import archive

COMPILED_IN = re.compile(
    r"coinor-lib.*-dev|fonts-dejavu-core|lib(cli11|fmt|utfcpp)-dev|nlohmann-json3-dev"
)


def copy_licences(libraries: Path, bundled: list[Path], stage: Path) -> None:
    root = libraries / "root"
    paths = {f"./{path.relative_to(root)}" for path in bundled}
    lines = []
    for contents in sorted((libraries / "contents").iterdir()):
        name, version = contents.name.split("_")
        if COMPILED_IN.fullmatch(name) or paths & set(contents.read_text().splitlines()):
            lines.append(f"{name} {version}\n")
            (stage / "licenses" / name).mkdir(parents=True)
            shutil.copy(root / "usr/share/doc" / name / "copyright", stage / "licenses" / name)
    # Debian's copyright files point here for the long texts.
    shutil.copytree("/usr/share/common-licenses", stage / "licenses" / "common-licenses")
    (stage / "THIRD-PARTY").write_text("These Debian packages are included.\n" + "".join(lines))


def main(build_folder: Path) -> None:
    build = build_folder / "arm"
    libraries, stage = build / "libraries", build / "stage"
    root = libraries / "root"
    (libc,) = (libraries / "contents").glob("libc6_*")
    major, minor = map(int, re.findall(r"\d+", libc.name.split("_")[1])[:2])
    usual = root / "usr/lib/aarch64-linux-gnu"
    folders = [usual, usual / "blas", usual / "lapack", root / "lib/aarch64-linux-gnu"]
    target = archive.Target("aarch64", (major, minor), folders, "aarch64-linux-gnu-", "patchelf")
    archive.install("cmake", build, stage)
    copy_licences(libraries, archive.bundle_libraries(target, stage), stage)
    archive.pack(target, stage, build_folder, "qemu-aarch64", "-L", root)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
