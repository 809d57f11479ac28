"""Debian's lmbench, stress-ng and cyclictest, unchanged, as files to add to Linux's root."""

from collections.abc import Iterable
from pathlib import Path

from bulkhead.build import apt, debian, guest_packages
from bulkhead.build.cache import cached

_NON_FREE = apt.Section(apt.RELEASE, "non-free")
_FOLDERS = ("usr/bin", "usr/lib/lmbench/bin")
# By name: their declared dependencies would add a compiler, Perl, Python and Mesa's drivers.
_PACKAGES = (
    "stress-ng rt-tests libc6 libnuma1 libtirpc3 libgssapi-krb5-2 libkrb5-3 libk5crypto3"
    " libkrb5support0 libcom-err2 libkeyutils1 libapparmor1 libbsd0 libmd0 libcrypt1 libegl1"
    " libgles2 libglvnd0 libgbm1 libdrm2 libwayland-server0 libexpat1 libffi8 libjpeg62-turbo"
    " libjudydebian1 libkmod2 libzstd1 liblzma5 libssl3 libsctp1 libxxhash0 zlib1g"
)


def _packages() -> tuple[apt.Package, ...]:
    free = apt.fetch_named("benchmark-tools", _PACKAGES.split())
    return (*apt.fetch("lmbench", lambda index: [index.find("lmbench")], _NON_FREE), *free)


def tool_versions() -> dict[str, str]:
    return {package.name: package.version for package in _packages()}


def tool_files(programs: Iterable[str]) -> dict[str, bytes]:
    """Each program as bin/NAME, and the libraries that they need."""
    names, packages = sorted(set(programs)), _packages()

    def make(root: Path) -> None:
        trees = list(map(debian.tree, packages))
        for name in names:
            places = (tree / folder / name for tree in trees for folder in _FOLDERS)
            [source] = filter(Path.is_file, places)
            guest_packages.install(source, root / "bin" / name)
        guest_packages.install_libraries(root, guest_packages.find_libraries(trees), ())

    root = cached("benchmark-tools", [*names, *(each.sha256 for each in packages)], make)
    return guest_packages.read_tree(root)
