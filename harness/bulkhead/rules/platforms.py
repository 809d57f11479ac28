"""What each platform has for the rules to share out."""

from dataclasses import dataclass

from bulkhead.abi import board


@dataclass(frozen=True)
class Platform:
    name: str
    pool_bytes: int  # the secure memory that is left beside the kernel
    devices: tuple[str, ...]  # in the order of the kernel's table
    rig_devices: tuple[str, ...]  # those that Linux always has, and that rules cannot name


QEMU = Platform(
    name="qemu",
    pool_bytes=board()["BOARD_POOL_BYTES"],
    devices=("autopilot", "lidar", "aux", "shell"),
    rig_devices=("shell",),
)
