"""All that a machine boots when OP-TEE is its secure world, under our own Linux and device tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from string import Template

from bulkhead.abi import board
from bulkhead.build import compiler, debian, libteec
from bulkhead.build.initramfs import pack_initramfs
from bulkhead.build.linux import device_tree
from bulkhead.build.optee_images import FIRST_SHARED_INTID, NOTIFICATION, STATIC_SHARED, OpteeImages
from bulkhead.build.optee_programs import Ta, build_ta
from bulkhead.build.system import System
from bulkhead.build.tools import run
from bulkhead.errors import InputError
from bulkhead.paths import FIRMWARE, SCENARIOS
from bulkhead.rules import load_rules

LINUX_ENTRY = STATIC_SHARED.stop
TA_FOLDER = "lib/optee_armtz"

_SOURCES = FIRMWARE / "linux/optee"
_DRIVERS = ("drivers/tee/tee", "drivers/tee/optee/optee")
_RISING_EDGE = 1


@dataclass(frozen=True)
class Additions:
    """What an experiment gives Linux."""

    tas: Sequence[Ta] = ()  # each becomes /lib/optee_armtz/UUID.ta
    programs: Sequence[Path] = ()  # C files; each becomes /bin/NAME
    modules: Sequence[Path] = ()  # folders; each becomes /lib/modules/NAME.ko
    files: Mapping[str, bytes] = field(default_factory=dict)
    options: Sequence[str] = ()  # for Linux's command line


def build_optee_system(
    images: OpteeImages, additions: Additions, commands: Sequence[str], limit_s: float, seed: int
) -> System:
    """Linux runs the commands in turn, and powers off after the last or at the limit."""
    files = {
        "init": (_SOURCES / "init").read_bytes(),
        "etc/bulkhead/commands": "".join(f"{line}\n" for line in commands).encode(),
        "etc/bulkhead/limit": f"{ceil(limit_s)}\n".encode(),
        **{f"lib/modules/{name}": ko for name, ko in debian.linux_modules(_DRIVERS).items()},
        **libteec.library_files(),
        "bin/tee-supplicant": libteec.supplicant(),
        **{f"{TA_FOLDER}/{ta.uuid}.ta": build_ta(images, ta).signed for ta in additions.tas},
        **{f"bin/{source.stem}": libteec.build_client(source) for source in additions.programs},
        **{
            f"lib/modules/{folder.name}.ko": compiler.compile_module(FIRMWARE, folder)
            for folder in additions.modules
        },
        **additions.files,
    }
    initramfs, at = pack_initramfs(files), board()
    if len(initramfs) > (at["BOARD_RAM"] + at["BOARD_LINUX_BYTES"] - at["BOARD_LINUX_INITRD"]) // 2:
        raise InputError(f"Linux's files, {len(initramfs) >> 20} MiB, do not fit its memory")
    tree = _device_tree(images, len(initramfs), seed, additions.options)
    return System(images.flash(_hand_over()), initramfs, tree, debian.linux().image)


def _hand_over() -> bytes:
    places = (f"-DLINUX_ENTRY={LINUX_ENTRY}", f"-DLINUX_TREE={board()['BOARD_LINUX_TREE']}")
    return compiler.compile_unit(
        FIRMWARE, compiler.Unit((_SOURCES / "enter.S",), places, (), ())
    ).flat


def _device_tree(
    images: OpteeImages, initramfs_bytes: int, seed: int, options: Sequence[str]
) -> bytes:
    """Ours for one core, with OP-TEE's nodes."""
    rules = load_rules(SCENARIOS / "bench/rules.toml", cores=1)
    ours = device_tree(initramfs_bytes, seed, rules, options=options)
    intid = int(images.options.get(NOTIFICATION, 0))
    interrupts = f"interrupts = <0 {intid - FIRST_SHARED_INTID} {_RISING_EDGE}>;"
    nodes = Template((_SOURCES / "nodes.dtsi").read_text(encoding="utf-8")).substitute(
        interrupts=interrupts if intid else "",
        shared_start=STATIC_SHARED.start,
        shared_bytes=len(STATIC_SHARED),
    )
    text = run(["dtc", "-I", "dtb", "-O", "dts"], input=ours) + nodes.encode()
    return run(["dtc", "-I", "dts", "-O", "dtb"], input=text)
