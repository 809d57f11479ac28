"""Lays the kernel and the rules' table out as the one file at which a machine starts."""

import hashlib
import zlib
from dataclasses import dataclass

from bulkhead.abi import abi, board
from bulkhead.errors import InputError, RigError
from bulkhead.rules import QEMU, Platform, Wiring


@dataclass(frozen=True)
class Identity:
    build: str  # SHA-256 of the image and Linux, which the image carries
    checksum: int  # CRC-32 of the same, which the board works out from its memory

    def __str__(self) -> str:
        return f"{self.build[:16]} (checksum {self.checksum:08x})"


def _laid_out(kernel: bytes, table: bytes, platform: Platform, kernel_end: str) -> bytes:
    at = board(platform.name)
    if len(kernel) > at[kernel_end] - at["BOARD_FLASH"]:
        raise RigError("the kernel has outgrown its part of the image")
    image = kernel.ljust(at["BOARD_RULES"] - at["BOARD_FLASH"], b"\0") + table
    if len(image) > at["BOARD_FLASH_BYTES"]:
        room_kib = at["BOARD_FLASH_BYTES"] >> 10
        raise InputError(f"the image takes {len(image) >> 10} KiB, of {platform.name}'s {room_kib}")
    return image


def _with(image: bytes, start: int, content: bytes) -> bytes:
    return image[:start] + content + image[start + len(content) :]


def qemu_image(kernel: bytes, table: bytes, seed: int, skipped_turns: int = 0) -> bytes:
    image = _laid_out(kernel, table, QEMU, "BOARD_SKIPPED_TURNS")
    image = _with(image, board()["BOARD_SKIPPED_TURNS"], skipped_turns.to_bytes(8, "little"))
    return with_secret(image, hashlib.sha256(f"kernel {seed}".encode()).digest())


def with_secret(firmware: bytes, secret: bytes) -> bytes:
    """QEMU's firmware, with other bytes for the enclaves' random numbers to come from."""
    return _with(firmware, board()["BOARD_SEED"], secret)


def _port(kind: str, number: int = 0) -> dict[str, int]:
    return {"kind": abi()[f"BH_PORT_{kind}"], "number": number}


def _device_port(index: int, device: str, wiring: Wiring) -> dict[str, int]:
    if device in wiring.uarts:
        return _port("UART", wiring.uarts[device])
    if index >= abi()["BH_WIRES"]:
        return _port("BUS", index - abi()["BH_WIRES"])
    return _port("NONE") if wiring.link_uart is None else _port("LINK", index)


def _setup_offset(platform: Platform) -> int:
    return board(platform.name)["BOARD_SETUP"] - board(platform.name)["BOARD_FLASH"]


def _build_offset(platform: Platform) -> int:
    return _setup_offset(platform) + abi().offsetof("bh_setup", "build")


def board_image(
    kernel: bytes, table: bytes, linux: bytes, platform: Platform, wiring: Wiring
) -> bytes:
    image = _laid_out(kernel, table, platform, "BOARD_SETUP")
    setup = {
        "image_bytes": len(image),
        "linux_bytes": len(linux),
        "link_baud": wiring.link_baud,
        "link": _port("NONE") if wiring.link_uart is None else _port("UART", wiring.link_uart),
        "ports": [_device_port(*each, wiring) for each in enumerate(platform.lines)],
    }
    image = _with(image, _setup_offset(platform), abi().pack("bh_setup", setup))
    return _with(image, _build_offset(platform), hashlib.sha256(image + linux).digest())


def identity_of(image: bytes, linux: bytes, platform: Platform) -> Identity:
    build = image[_build_offset(platform) :][: abi()["BH_BUILD_BYTES"]]
    steady = image[: abi()["BH_HANDOFF_START"]] + image[abi()["BH_HANDOFF_END"] :]
    return Identity(build.hex(), zlib.crc32(linux, zlib.crc32(steady)))
