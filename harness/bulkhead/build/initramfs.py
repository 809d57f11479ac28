"""Linux's root file system, as a `newc` archive whose bytes depend on its contents alone."""

import stat
from collections.abc import Mapping
from functools import cache
from pathlib import PurePosixPath

from bulkhead.build import debian

_APPLETS = (
    "cat cmp cp cut date dd devmem dmesg echo env false grep head hexdump insmod kill killall ln ls"
    " mkdir mount mv od poweroff printf ps reboot rm sed seq sh sleep stty tail test timeout top"
    " true uname usleep wc"
)


@cache
def _busybox() -> bytes:
    return (debian.unpacked("busybox-static") / "bin/busybox").read_bytes()


def is_busybox(name: str) -> bool:
    return name in ("busybox", *_APPLETS.split())


def pack_initramfs(files: Mapping[str, bytes]) -> bytes:
    """BusyBox and the files, which are all executable, by their paths from the root."""
    files = {"bin/busybox": _busybox(), **files}
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents[:-1]}
    entries = [
        *((name, stat.S_IFDIR, b"") for name in sorted(folders | {"dev", "proc", "sys", "tmp"})),
        *((name, stat.S_IFREG, content) for name, content in sorted(files.items())),
        *((f"bin/{name}", stat.S_IFLNK, b"busybox") for name in _APPLETS.split()),
        ("TRAILER!!!", 0, b""),
    ]
    return b"".join(_entry(inode, *entry) for inode, entry in enumerate(entries, start=1))


def _entry(inode: int, name: str, kind: int, content: bytes) -> bytes:
    path = name.encode() + b"\0"
    owner = group = modified = checksum = 0
    links, devices = 1, (0, 0, 0, 0)
    fields = (inode, kind | 0o755, owner, group, links, modified, len(content), *devices)
    header = b"070701" + b"".join(b"%08x" % field for field in (*fields, len(path), checksum))
    return _padded(header + path) + _padded(content)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
