"""One QEMU process, whose RAM the rig can see. It never outlives its owner."""

import mmap
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bulkhead.abi import board
from bulkhead.build.tools import not_installed, run

QEMU = "qemu-system-aarch64"


@cache
def qemu_version() -> str:
    return run([QEMU, "--version"]).decode().splitlines()[0]


class Ram:
    """The guest's non-secure memory."""

    def __init__(self, with_bulk: bool = False) -> None:
        self.bytes = board()["BOARD_RAM_END"] - board()["BOARD_RAM"]
        self.bytes += board()["BOARD_BULK_RAM_BYTES"] * with_bulk
        self.descriptor = os.memfd_create("guest-ram")
        os.ftruncate(self.descriptor, self.bytes)

    def at(self, place: str) -> mmap.mmap:
        """The memory from one of board.h's addresses up.

        Not a memoryview: Python 3.11 crashes if it collects one while a struct is laid over it.
        """
        offset = board()[place] - board()["BOARD_RAM"]
        return mmap.mmap(self.descriptor, self.bytes - offset, offset=offset)

    def piece(self, address: int, size_bytes: int) -> mmap.mmap:
        return mmap.mmap(self.descriptor, size_bytes, offset=address - board()["BOARD_RAM"])

    def load(self, place: str, content: bytes) -> None:
        self.at(place)[: len(content)] = content

    def close(self) -> None:
        os.close(self.descriptor)


@dataclass(frozen=True)
class Qemu:
    process: subprocess.Popen[bytes]
    _complaints: Path

    def waited_s(self) -> float:
        """The longest that any of its threads has queued for one of the host's cores, in all."""
        waits_ns = [0]
        for path in Path(f"/proc/{self.process.pid}/task").glob("*/schedstat"):
            with suppress(OSError):  # the thread has just ended
                waits_ns.append(int(path.read_text(encoding="ascii").split()[1]))
        return max(waits_ns) / 1e9

    def death(self) -> str | None:
        """How it ended, or None while it runs."""
        status = self.process.poll()
        if status is None:
            return None
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else "exited"
        said = self._complaints.read_text(errors="replace").strip()
        return f"QEMU {how}" + (f" with status {status}" * (status > 0)) + (said and f": {said}")


def _cards() -> Iterator[str]:
    """Their bus joins them to each other, and to nothing of the host's."""
    yield from ("-object", "can-bus,id=can")
    for card in range(board()["BOARD_CARDS"]):
        yield from ("-device", f"kvaser_pci,canbus=can,addr={board()['BOARD_CARD_SLOT'] + card}")


@contextmanager
def start_qemu(
    firmware: bytes, ram: Ram, console: int, options: Sequence[str], descriptors: Sequence[int]
) -> Iterator[Qemu]:
    """`console` is a file for Linux's UART. `options` may add the secure UART."""
    if not shutil.which(QEMU):
        raise not_installed(QEMU)
    with tempfile.TemporaryDirectory(prefix="bulkhead-qemu-") as name:
        folder = Path(name)
        (folder / "firmware.bin").write_bytes(firmware)
        memory = f"size={ram.bytes},mem-path=/proc/self/fd/{ram.descriptor},share=on"
        machine = "secure=on,virtualization=on,gic-version=2,highmem=off,dtb-randomness=off"
        command = [
            *(QEMU, "-M", f"virt,{machine},memory-backend=ram", "-cpu", "cortex-a72"),
            *("-m", f"{ram.bytes >> 20}M", "-object", f"memory-backend-file,id=ram,{memory}"),
            *("-nodefaults", "-display", "none", "-bios", "firmware.bin"),
            *("-chardev", f"file,id=console,path=/proc/self/fd/{console}"),
            *("-serial", "chardev:console", *_cards(), *options),
        ]
        with running(command, folder, (ram.descriptor, console, *descriptors)) as qemu:
            yield qemu


@contextmanager
def running(
    command: Sequence[str], folder: Path, descriptors: Sequence[int] = ()
) -> Iterator[Qemu]:
    with (folder / "stderr").open("wb") as complaints:
        process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=complaints,
            stderr=complaints,
            pass_fds=descriptors,
            start_new_session=True,  # Ctrl-C is for the rig, which then ends QEMU in order
        )
    try:
        yield Qemu(process, folder / "stderr")
    finally:
        process.kill()
        process.wait()
