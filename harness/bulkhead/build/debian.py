"""Debian's arm64 packages and kernel, unpacked in the cache. A warm cache needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bulkhead.build import apt
from bulkhead.build.cache import cached
from bulkhead.build.kbuild import Headers, compile_module
from bulkhead.build.tools import run
from bulkhead.errors import RigError

LINUX_PACKAGE = "linux-image-6.12-arm64"
_IMAGE_MAGIC = b"ARM\x64"
_IMAGE_MAGIC_OFFSET = 56


@dataclass(frozen=True)
class Linux:
    image: Path  # an uncompressed arm64 Image
    release: str  # as `uname -r` gives it
    version: str  # of Debian's package


def unpacked(package: str) -> Path:
    """The root of an arm64 package's files. Its dependencies are not included."""
    [found] = apt.fetch(package, lambda index: [index.find(package)])
    return _tree(found)


def linux() -> Linux:
    package = apt.fetch("linux", _kernel_packages)[0]
    release = package.name.removeprefix("linux-image-")

    def extract(folder: Path) -> None:
        # Stop at the one file: the modules behind it take 300 MB.
        script = 'dpkg-deb --fsys-tarfile "$1" | tar -x -O --occurrence "$2"'
        image = run(["sh", "-c", script, "sh", apt.archive(package), f"./boot/vmlinuz-{release}"])
        if not image.startswith(_IMAGE_MAGIC, _IMAGE_MAGIC_OFFSET):
            raise RigError(f"the kernel in {package.name} is not an uncompressed arm64 Image")
        (folder / "Image").write_bytes(image)

    return Linux(cached("linux", [package.sha256], extract) / "Image", release, package.version)


def build_module(sources: Path, include: Sequence[Path], output: Path) -> Path:
    """Build the one module that `sources/Kbuild` describes, for `linux()`, into a folder.

    The result depends only on the sources, the include folders, the compiler and the kernel.
    """
    _, arch, common, kbuild = apt.fetch("linux", _kernel_packages)
    headers = Headers(
        arch=_tree(arch) / "usr/src" / arch.name,
        common=_tree(common) / "usr/src" / common.name,
        kbuild=_tree(kbuild) / "usr/lib" / kbuild.name,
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


def _tree(package: apt.Package) -> Path:
    def extract(folder: Path) -> None:
        run(["dpkg-deb", "--extract", apt.archive(package), folder])

    return cached("unpacked", [package.sha256], extract)
