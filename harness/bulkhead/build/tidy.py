"""Runs clang-tidy on every tracked C file, with the flags that build it. `make lint` calls this."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from bulkhead.build import compiler, driver_runtime, jar, liburing, mbedtls, ros, ta, tenant_os, tx2
from bulkhead.build.libteec import client_flags
from bulkhead.build.optee_images import VARIABLE, find_images, given_folder
from bulkhead.build.optee_programs import ta_flags
from bulkhead.build.ros_nodes import generated_types
from bulkhead.build.ta_source import DEFINES, TaSource
from bulkhead.build.tools import run
from bulkhead.errors import BulkheadError, RigError
from bulkhead.paths import FIRMWARE, ROOT
from bulkhead.rules import PLATFORMS

Flags = tuple[str, ...]

_TARGET = "--target=aarch64-linux-gnu"
# The analyzer's default of 225,000 states a function would double the time.
_ANALYZER = ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=40000")
_HOST_FOLDERS = (FIRMWARE / "kernel/arch/host", ROOT / "harness/tests/firmware")
_DRIVER_FOLDER = FIRMWARE / driver_runtime.FOLDER
_DRONE_FOLDER = FIRMWARE / "drone"
_TEE_FOLDER = FIRMWARE / ta.FOLDER
_FUZZ_FOLDER = FIRMWARE / "proofs/fuzz"
_EVA_FOLDER = FIRMWARE / "proofs/eva"
_DEBUG_PORT_FOLDER = ROOT / "scenarios/lab/debug_port"
_PLUGIN_FOLDER = ROOT / "harness/bulkhead/profiler"
_LIBURING_FOLDER = ROOT / "scenarios/benchmarks/io"
# The tests give these drivers their sizes.
_EVA_SIZES = ("SLOTS", "SPARES", "MESSAGE_BYTES", "FIRST_QUOTA", "SECOND_QUOTA", "FILE_BYTES")
_PROGRAM_FOLDERS = (
    "attacks",
    "examples",
    "harness/bulkhead/templates",
    "scenarios",
    "harness/tests",
    "firmware/services/i2c-bus",
    "firmware/linux/proxy",
    "firmware/linux/hatch",
    "firmware/linux/native-driver",
    "firmware/linux/launcher",
    "firmware/lib/channel",
    "firmware/lib/client",
)
# What the rules would give either end of a channel, and its launcher.
_CHANNEL_FLAGS = (
    *("-DBH_CHANNEL_BYTES=16384", "-DCHANNEL_NUMBER=0", "-DIS_ENCLAVE=0"),
    *('-DCHANNEL_NAME="tidy"', '-DCLIENT_NAME="trial"', '-DENCLAVE_NAME="tidy"'),
)


def tracked_sources() -> list[Path]:
    names = run(["git", "ls-files", "-z", "*.c"], cwd=ROOT).split(b"\0")
    paths = [ROOT / os.fsdecode(name) for name in names if name]
    return [path for path in paths if path.exists() and not _lacks_kit(path)]


def _includes(source: Path, header: str) -> bool:
    return source.is_file() and f"<{header}".encode() in source.read_bytes()


def _is_ta(source: Path) -> bool:
    return _includes(source, "tee_internal_api.h")


def _is_optee_ta(source: Path) -> bool:
    return source.parent.name == "optee" and _is_ta(source)


def _lacks_kit(source: Path) -> bool:
    """Such a TA's headers come with OP-TEE's images, which no package has."""
    return not given_folder(None) and _is_optee_ta(source)


def _tenant_ta_flags(folder: Path) -> Flags:
    own = TaSource.read(folder).flags if (folder / DEFINES).is_file() else ()
    return (_TARGET, "-std=gnu17", "-Wall", *ta.header_flags(FIRMWARE), *own)


@cache
def _drone_unit(as_process: bool) -> compiler.Unit:
    return compiler.program_unit(FIRMWARE, FIRMWARE / "drone/gateway", as_process)


@cache
def _shipped() -> dict[Path, Flags]:
    """The kernel comes last, so that the ring is checked as freestanding code."""
    units = (
        tenant_os.os_unit(FIRMWARE),
        compiler.program_unit(FIRMWARE, FIRMWARE / "drone/ground-link", as_process=False),
        _drone_unit(as_process=True),
        _drone_unit(as_process=False),
        compiler.program_unit(FIRMWARE, FIRMWARE / "lib/posix", as_process=False),
        driver_runtime.own_unit(FIRMWARE),
        compiler.loader_unit(FIRMWARE),
        tx2.monitor_unit(),
        *(compiler.kernel_unit(FIRMWARE, each) for each in PLATFORMS.values()),
    )
    return {source: (_TARGET, *unit.flags) for unit in units for source in unit.sources}


@cache
def _host_flags() -> Flags:
    mavlink = set(_drone_unit(as_process=True).flags) - set(compiler.loader_unit(FIRMWARE).flags)
    sanitizers = run(["gcc", "-print-file-name=include"]).decode().strip()
    include = (FIRMWARE, FIRMWARE / "lib/include", *_HOST_FOLDERS)
    return (
        *("-std=gnu17", "-Wall", *sorted(mavlink), f"-idirafter{sanitizers}"),
        *(f"-I{folder}" for folder in include),
    )


def _module_flags(folder: Path) -> Flags:
    return (
        *(_TARGET, *driver_runtime.header_flags(), "-Wno-gnu"),
        *("-DMODULE", '-DKBUILD_MODNAME="tidy"', '-DKBUILD_MODFILE="tidy"'),
        *(f"-I{each}" for each in (folder, FIRMWARE, FIRMWARE / "linux/module")),
        *(f"-I{each}" for each in jar.header_folders(FIRMWARE, confined=True)),
        f"-I{FIRMWARE}/kernel/platform/qemu",
    )


def flags_for(source: Path) -> Flags | None:
    """None for a file that nothing is known to build."""
    folder = source.parent
    if source in _shipped():
        return _shipped()[source]
    if (folder / "Kbuild").is_file():
        return _module_flags(folder)
    if folder == _DRIVER_FOLDER / "gpl":
        return (_TARGET, *driver_runtime.gpl_flags(FIRMWARE, source), "-Wno-gnu")
    if folder == _DRIVER_FOLDER / "host":
        return _host_flags()
    if _is_optee_ta(source):
        return (_TARGET, *ta_flags(find_images(None).kit))
    if folder == _TEE_FOLDER:
        return (_TARGET, *ta.runtime_flags(FIRMWARE))
    if folder == _TEE_FOLDER / "head":
        return _tenant_ta_flags(ROOT / "scenarios/tenants/api/probe")
    if _is_ta(source) or (folder / DEFINES).is_file():
        return _tenant_ta_flags(folder)
    if _includes(source, "tee_client_api.h"):
        return (_TARGET, *client_flags(), f"-I{folder.parent}/ta/include")
    if source.is_relative_to(ROOT / "attacks") and _includes(source, "sodium/"):
        return (_TARGET, *_drone_unit(as_process=False).flags)  # Only enclaves have libsodium.
    if folder.is_relative_to(ros.SOURCES):
        return (_TARGET, *ros.C_FLAGS, *ros.dds_flags())
    if any(folder.glob("*.idl")):
        return (_TARGET, *ros.dds_flags(), f"-isystem{generated_types(folder)}")
    is_unit_test = folder.is_relative_to(FIRMWARE) and folder.name == "tests"
    if is_unit_test or folder in (*_HOST_FOLDERS, _FUZZ_FOLDER, _DEBUG_PORT_FOLDER, _PLUGIN_FOLDER):
        return _host_flags()
    if folder == _EVA_FOLDER:
        sizes = (f"-D{name}=4" for name in _EVA_SIZES)
        return (*_host_flags(), f"-I{folder}/include", "-DDRIVER", *sizes)
    if folder == _LIBURING_FOLDER:
        hosted = (each.replace("-nostdinc", "-nostdlibinc") for each in _drone_unit(True).flags)
        return (_TARGET, *hosted, *liburing.include_flags())
    if any(source.is_relative_to(ROOT / name) for name in (*_PROGRAM_FOLDERS, _DRONE_FOLDER)):
        flags = (*_drone_unit(as_process=True).flags, mbedtls.header_flag())
        return (_TARGET, *flags, *(() if source.is_relative_to(_DRONE_FOLDER) else _CHANNEL_FLAGS))
    return None


def findings(source: Path, flags: Flags | None) -> str:
    """Empty if the file is clean."""
    if flags is None:
        return f"{source}: not checked, as bulkhead.build.tidy does not know its flags"
    try:
        run(
            [
                "clang-tidy",
                "--quiet",
                f"--config-file={ROOT}/.clang-tidy",
                source,
                "--",
                *flags,
                *_ANALYZER,
            ]
        )
    except RigError as error:
        return f"{source}: {error}"
    return ""


def main(names: Sequence[str]) -> int:
    """Checks the named files, or else all."""
    try:
        sources = [Path(name).resolve() for name in names] or tracked_sources()
        flags = [flags_for(source) for source in sources]
    except BulkheadError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    failed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for text in filter(None, pool.map(findings, sources, flags)):
            print(text, flush=True)
            failed += 1
    print(f"clang-tidy: {len(sources) - failed} of {len(sources)} files are clean")
    if not names and not given_folder(None):
        print(f"clang-tidy: the TAs for OP-TEE are checked only when {VARIABLE} is set")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
