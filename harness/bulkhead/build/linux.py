"""What Linux must be to boot here, and the device tree that it is given."""

import hashlib
import struct
from collections.abc import Sequence
from pathlib import Path
from string import Template

from bulkhead.abi import abi, board
from bulkhead.build.tools import run
from bulkhead.errors import InputError, reading
from bulkhead.paths import FIRMWARE
from bulkhead.rules import LINUX, Platform, Rules

# Self-tests and the set-up of tracing are most of a boot, and nothing here uses them.
_COMMAND_LINE = (
    "quiet cryptomgr.notests nokaslr"
    " initcall_blacklist=tracer_init_tracefs,trace_eval_init,ftrace_check_for_weak_functions,"
    "init_kprobe_trace,btf_module_init"
)
_CPU_NODE = (
    'cpu@{core} {{ device_type = "cpu"; compatible = "arm,cortex-a72"; reg = <{core}>;'
    ' enable-method = "psci"; }};'
)
_IMAGE_HEADER = struct.Struct("<16xQ32x4s")  # its size in memory, and its magic


def checked_linux(path: Path, platform: Platform) -> Path:
    at = board(platform.name)
    with reading(path):
        with path.open("rb") as file:
            header = file.read(_IMAGE_HEADER.size).ljust(_IMAGE_HEADER.size, b"\0")
        memory_bytes, magic = _IMAGE_HEADER.unpack(header)
        needed_bytes = max(memory_bytes, path.stat().st_size)
    if magic != b"ARM\x64":
        raise InputError("not an uncompressed arm64 Linux Image", path)
    if needed_bytes > (room_bytes := at["BOARD_LINUX_TREE"] - at["BOARD_LINUX_ENTRY"]):
        cause = f"Linux needs {needed_bytes >> 20} MiB, and there is room for {room_bytes >> 20}"
        raise InputError(cause, path)
    return path.resolve()


def check_files_fit(initramfs_bytes: int, rules: Rules) -> None:
    """Twice, as they are unpacked, and below the window, which holds only what can move out."""
    at, tenancy = board(rules.platform.name), rules.tenancy
    room_bytes = at["BOARD_RAM"] + at["BOARD_LINUX_BYTES"] - at["BOARD_LINUX_INITRD"]
    files = f"Linux's files, {initramfs_bytes >> 20} MiB,"
    if 2 * initramfs_bytes > room_bytes:
        raise InputError(f"{files} do not fit its memory")
    if tenancy and 2 * initramfs_bytes > room_bytes - tenancy.window_bytes:
        raise tenancy.place.at("window").error(
            f"{files} leave room on {rules.platform.name} for a window of"
            f" {(room_bytes - 2 * initramfs_bytes) >> 21 << 1} MiB, not"
            f" {tenancy.window_bytes >> 20}"
        )


def _window(rules: Rules) -> dict[str, int]:
    if not (tenancy := rules.tenancy):
        return {}
    at = board(rules.platform.name)
    return {
        "window_start": at["BOARD_RAM"] + at["BOARD_LINUX_BYTES"] - tenancy.window_bytes,
        "page_bytes": abi()["BH_PAGE_BYTES"],
        "window_bytes": tenancy.window_bytes,
        "donation_pages": tenancy.donation_bytes // abi()["BH_PAGE_BYTES"],
    }


def device_tree(
    initramfs_bytes: int,
    seed: int | None,
    rules: Rules,
    bulk_ram: bool = False,
    options: Sequence[str] = (),
) -> bytes:
    """Linux trusts the seed, which is no secret, so a robot's build has none."""
    at = board(rules.platform.name)
    files = ["linux/machine.dts", f"kernel/platform/{rules.platform.name}/linux.dtsi"]
    files += ["linux/tenants.dtsi"] if rules.tenancy else []
    source = Template("".join((FIRMWARE / name).read_text(encoding="utf-8") for name in files))
    restarts = " panic=-1" * bool(rules.partition(LINUX).restarts)
    zones = f" kernelcore={at['BOARD_LINUX_BYTES'] >> 20}M" * bulk_ram
    # Nothing uses Debian's own CMA area, which would leave its kernel little beside a large window.
    added = "".join(f" {option}" for option in options) + " cma=0" * bool(rules.tenancy)
    text = source.substitute(
        {name: at[name] for name in source.get_identifiers() if name.startswith("BOARD_")},
        cpus="".join(_CPU_NODE.format(core=core) for core in range(rules.cores)),
        command_line=f"console={rules.platform.console} {_COMMAND_LINE}{restarts}{zones}{added}",
        bulk_ram=f"{at['BOARD_BULK_RAM']} {at['BOARD_BULK_RAM_BYTES']}" if bulk_ram else "",
        rng_seed="" if seed is None else hashlib.sha512(f"linux {seed}".encode()).hexdigest(),
        initrd_end=at["BOARD_LINUX_INITRD"] + initramfs_bytes,
        **_window(rules),
    )
    return run(["dtc", "-I", "dts", "-O", "dtb"], input=text.encode())
