"""Debian's arm64 packages and kernel, unpacked in the cache. A warm cache needs no network."""

import difflib
import lzma
import platform
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bulkhead.build import apt, modinfo
from bulkhead.build.cache import cached
from bulkhead.build.kbuild import Headers, compile_module
from bulkhead.build.tools import run
from bulkhead.errors import InputError, RigError

LINUX_PACKAGE = "linux-image-6.12-arm64"
_IMAGE_MAGIC = b"ARM\x64"
_IMAGE_MAGIC_OFFSET = 56

_BACKPORTS = apt.Section(f"{apt.RELEASE}-backports", "main")
_NON_FREE_FIRMWARE = apt.Section(apt.RELEASE, "non-free-firmware")
_PI_GPU_FILES = ("start4.elf", "fixup4.dat")
_PI_TREE = "bcm2711-rpi-4-b.dtb"

_QEMU = "qemu-system-aarch64"
# Left alone, it would look for modules where the host's older QEMU keeps its own.
_QEMU_WRAPPER = f"""\
#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
for modules in "$here"/usr/lib/*/qemu; do export QEMU_MODULE_DIR="$modules"; done
exec "$here/usr/bin/{_QEMU}" "$@"
"""


@dataclass(frozen=True)
class Linux:
    image: Path  # an uncompressed arm64 Image
    release: str  # as `uname -r` gives it
    version: str  # of Debian's package


def unpacked(package: str) -> Path:
    """The root of an arm64 package's files. Its dependencies are not included."""
    [found] = apt.fetch(package, lambda index: [index.find(package)])
    return tree(found)


def unpacked_for_host(package: str) -> Path:
    """As `unpacked`, for the host: a server's program, with no service installed or started."""
    [found] = apt.fetch(
        f"host/{package}", lambda index: [index.find(package, index.host_architecture)]
    )
    return tree(found)


def linux() -> Linux:
    package = apt.fetch("linux", _kernel_packages)[0]
    release = package.name.removeprefix("linux-image-")

    def extract(folder: Path) -> None:
        image = _one_file(package, f"boot/vmlinuz-{release}")
        if not image.startswith(_IMAGE_MAGIC, _IMAGE_MAGIC_OFFSET):
            raise RigError(f"the kernel in {package.name} is not an uncompressed arm64 Image")
        (folder / "Image").write_bytes(image)

    return Linux(cached("linux", [package.sha256], extract) / "Image", release, package.version)


def linux_modules(paths: Sequence[str]) -> dict[str, bytes]:
    """Of `linux()`, by file name. Each path is from its `kernel` folder, and has no suffix."""
    package = apt.fetch("linux", _kernel_packages)[0]
    top = f"lib/modules/{package.name.removeprefix('linux-image-')}/kernel"

    def extract(folder: Path) -> None:
        script = 'archive=$1; shift; dpkg-deb --fsys-tarfile "$archive" | tar -x --occurrence "$@"'
        members = (f"./{top}/{each}.ko.xz" for each in paths)
        run(["sh", "-c", script, "sh", apt.archive(package), *members], folder)

    folder = cached("linux-modules", [package.sha256, *paths], extract) / top
    files = (folder / f"{each}.ko.xz" for each in paths)
    return {file.stem: lzma.decompress(file.read_bytes()) for file in files}


def module_files() -> Mapping[str, Path]:
    """Every module of `linux()`, compressed, by the name that Linux gives it: with `_` for `-`."""
    package = apt.fetch("linux", _kernel_packages)[0]

    def extract(folder: Path) -> None:
        script = 'dpkg-deb --fsys-tarfile "$1" | tar -x --wildcards "*.ko.xz" --transform "$2"'
        run(["sh", "-c", script, "sh", apt.archive(package), "s,.*/,,;s,-,_,g"], folder)

    return _listing(cached("all-linux-modules", [package.sha256], extract))


@cache
def _listing(folder: Path) -> dict[str, Path]:
    return {each.name.removesuffix(".ko.xz"): each for each in sorted(folder.iterdir())}


def module_named(name: str) -> bytes:
    files = module_files()
    if not (file := files.get(name.replace("-", "_"))):
        close = difflib.get_close_matches(name.replace("-", "_"), files, n=1)
        hint = f"; did you mean '{close[0]}'?" if close else ""
        raise InputError(f"Debian's Linux {linux().release} has no module {name!r}{hint}")
    return lzma.decompress(file.read_bytes())


def modules_with_dependencies(names: Iterable[str]) -> dict[str, bytes]:
    """By name, in an order in which Linux can load them."""
    found: dict[str, bytes] = {}
    for name in (each.replace("-", "_") for each in names):
        if name not in found:
            module = module_named(name)
            found |= modules_with_dependencies(modinfo.dependencies(module)) | {name: module}
    return found


def pi_firmware() -> dict[str, bytes]:
    """What a Pi 4B's GPU needs on the boot partition, by file name."""
    [gpu] = apt.fetch(
        "raspi-firmware", lambda index: [index.find("raspi-firmware")], _NON_FREE_FIRMWARE
    )
    kernel = apt.fetch("linux", _kernel_packages)[0]

    def extract(folder: Path) -> None:
        for name in _PI_GPU_FILES:
            (folder / name).write_bytes(_one_file(gpu, f"usr/lib/raspi-firmware/{name}"))
        device_tree = _one_file(kernel, f"usr/lib/{kernel.name}/broadcom/{_PI_TREE}")
        (folder / _PI_TREE).write_bytes(device_tree)

    folder = cached("pi-firmware", [gpu.sha256, kernel.sha256], extract)
    return {name: (folder / name).read_bytes() for name in (*_PI_GPU_FILES, _PI_TREE)}


def qemu_for_pi() -> Path:
    """A QEMU that has `raspi4b`: the host's own, or else the one in Debian's backports.

    That one runs unpacked, because it needs the same libraries as Debian 12's own.
    """
    if (own := shutil.which(_QEMU)) and b"\nraspi4b " in run([own, "-machine", "help"]):
        return Path(own)

    def choose(index: apt.Index) -> list[apt.Package]:
        names = ("qemu-system-arm", "qemu-system-common")
        return [index.find(name, index.host_architecture) for name in names]

    packages = apt.fetch("qemu", choose, _BACKPORTS)
    host_modules = sorted(
        str(each.relative_to("/"))
        for each in Path("/usr/lib").glob(f"{platform.machine()}-linux-gnu/qemu/*.so")
    )

    def extract(folder: Path) -> None:
        for package in packages:
            run(["dpkg-deb", "--extract", apt.archive(package), folder])
        # It still turns to the host for a module that it lacks, and may abort on loading one.
        for module in host_modules:
            (folder / module).touch()
        (folder / _QEMU).write_text(_QEMU_WRAPPER, encoding="utf-8")
        (folder / _QEMU).chmod(0o755)

    inputs = [_QEMU_WRAPPER, *host_modules, *(package.sha256 for package in packages)]
    return cached("qemu", inputs, extract) / _QEMU


def build_module(sources: Path, include: Sequence[Path], output: Path) -> Path:
    """Build the one module that `sources/Kbuild` describes, for `linux()`, into a folder.

    The result depends only on the sources, the include folders, the compiler and the kernel.
    """
    _, arch, common, kbuild = apt.fetch("linux", _kernel_packages)
    headers = Headers(
        arch=tree(arch) / "usr/src" / arch.name,
        common=tree(common) / "usr/src" / common.name,
        kbuild=tree(kbuild) / "usr/lib" / kbuild.name,
    )
    return compile_module(headers, sources, include, output)


def versions() -> dict[str, str]:
    """The version of every package that builds with this cache have asked for so far."""
    return dict(sorted((package.name, package.version) for package in apt.fetched()))


def _kernel_packages(index: apt.Index) -> list[apt.Package]:
    image = index.find(index.find(LINUX_PACKAGE).dependency("linux-image-.*"))
    arch = index.find(image.name.replace("-image-", "-headers-"))
    common = index.find(arch.dependency("linux-headers-.*-common"))
    kbuild = index.find(arch.dependency("linux-kbuild-.*"), index.host_architecture)
    return [image, arch, common, kbuild]


def _one_file(package: apt.Package, path: str) -> bytes:
    # Stop at that file: the modules in the kernel's package take 300 MB.
    script = 'dpkg-deb --fsys-tarfile "$1" | tar -x -O --occurrence "$2"'
    return run(["sh", "-c", script, "sh", apt.archive(package), f"./{path}"])


def tree(package: apt.Package) -> Path:
    """The root of a fetched package's files."""

    def extract(folder: Path) -> None:
        run(["dpkg-deb", "--extract", apt.archive(package), folder])

    return cached("unpacked", [package.sha256], extract)
