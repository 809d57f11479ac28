"""A system's Linux with no firmware under it: no EL2 or EL3, and QEMU itself answers PSCI."""

import struct
from threading import Event

from bulkhead.abi import board
from bulkhead.build.system import System
from bulkhead.rig.unattended import run_unattended

_MOVZ_HIGH_HALF, _BR = 0xD2A00000, 0xD61F0000
_TREE_REGISTER, _SPARE_REGISTER = 0, 4


def _jump_to_linux() -> bytes:
    """QEMU's own `-kernel` would move the files, and replace the tree's seed with a random one."""
    tree, entry = board()["BOARD_LINUX_TREE"], board()["BOARD_LINUX_ENTRY"]
    assert not (tree | entry) & 0xFFFF
    return struct.pack(
        "<3I",
        _MOVZ_HIGH_HALF | tree >> 16 << 5 | _TREE_REGISTER,
        _MOVZ_HIGH_HALF | entry >> 16 << 5 | _SPARE_REGISTER,
        _BR | _SPARE_REGISTER << 5,
    )


def run_bare(system: System, stop: Event | None = None) -> str:
    """Its console, once it has powered off. Each file lies where our firmware would have it."""
    files = {
        "ENTRY": system.linux.read_bytes(),
        "TREE": system.tree.replace(b"smc\0", b"hvc\0"),  # the instruction that calls PSCI
        "INITRD": system.initramfs,
    }
    options = ["-m", f"{board()['BOARD_LINUX_BYTES'] >> 20}M", "-bios", "jump"]
    for name in files:
        address = board()[f"BOARD_LINUX_{name}"]
        options += ["-device", f"loader,file={name},addr={address:#x},force-raw=on"]
    files["jump"] = _jump_to_linux()
    return run_unattended("secure=off,virtualization=off", options, files, stop).linux
