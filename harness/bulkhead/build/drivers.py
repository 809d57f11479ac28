"""Drivers and their buses: finds their modules, and packs their payloads and settings."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from bulkhead.abi import abi
from bulkhead.build import compiler, debian, modinfo
from bulkhead.build.driver_check import check_modules
from bulkhead.errors import InputError, RigError
from bulkhead.paths import FIRMWARE, ROOT
from bulkhead.rules import QEMU, Bus, Driver, Platform, Program
from bulkhead.rules.drivers import chip_models

_SETTINGS = "bh_driver_settings"
_MOST_REASONS = 12


def modules_of(
    tree: Path, platform: Platform, program: Program, driver: Driver
) -> tuple[bytes, ...]:
    """An enclave's are known to load."""
    places = [program.place.at("driver", "module", at) for at in range(len(driver.modules))]
    modules = []
    for source, place in zip(driver.modules, places, strict=True):
        try:
            modules.append(module_from(source, tree, platform))
        except InputError as error:
            raise place.error(str(error)) from None
    reports = () if program.is_process else check_modules(modules, driver.masks_interrupts, tree)
    for source, place, report in zip(driver.modules, places, reports, strict=False):
        if report.refusals:
            raise place.error(_refusal(program, Path(source).name, report.refusals))
    return tuple(modules)


def module_from(source: str | Path, tree: Path = FIRMWARE, platform: Platform = QEMU) -> bytes:
    """Debian's of that name, or a file, or what a folder's Kbuild makes."""
    if isinstance(source, str):
        return debian.module_named(source)
    if not os.access(source / "Kbuild", os.F_OK):
        return modinfo.read_module(source)
    debian.linux()  # so that a failed download is not blamed on the module
    compiler.compiler_version()
    try:
        return compiler.compile_module(tree, source, platform)
    except RigError as error:
        if source.is_relative_to(ROOT):
            raise
        raise InputError(f"does not build: {error}", source) from None


def _refusal(program: Program, module: str, reasons: Sequence[str]) -> str:
    lines = [f"the enclave '{program.name}' would refuse {module}:", *reasons[:_MOST_REASONS]]
    if unsaid := reasons[_MOST_REASONS:]:
        lines.append(f"and {len(unsaid)} more, which `bulkhead driver check` lists")
    return "\n  ".join(lines)


def pack_payload(modules: Sequence[bytes]) -> bytes:
    payload = b""
    for module in modules:
        payload += bytes(-len(payload) % abi()["BH_MODULE_ALIGN"]) + module
    return payload


def module_sizes(settings: bytes) -> list[int]:
    """As a driver's settings have them."""
    whole = settings.ljust(abi().sizeof(_SETTINGS), b"\0")
    view = abi().view(_SETTINGS, whole)
    return [each for each in view.module_bytes if each]


def pack_driver_settings(program: Program, driver: Driver, module_bytes: Iterable[int]) -> bytes:
    flags = abi()["BH_DRIVER_HAS_INTERRUPT"] if driver.interrupt else 0
    flags |= abi()["BH_DRIVER_PROCEEDS"] if driver.proceeds else 0
    flags |= abi()["BH_DRIVER_MASKS_INTERRUPTS"] if driver.masks_interrupts else 0
    fields = {
        "version": abi()["BH_DRIVER_VERSION"],
        "flags": flags,
        "module_bytes": list(module_bytes),
        "priority": program.priority,
        "name": program.name.encode(),
        "topic": driver.topic.encode(),
        "sends": driver.sends.encode(),
        "device": driver.device.encode(),
        "compatible": driver.compatible.encode(),
        "address": driver.address,
        "every_us": driver.every_us,
        "timeout_us": driver.timeout_us,
        "watchdog_us": driver.watchdog_us,
        "heap_bytes": driver.heap_bytes,
        "channels": [each.encode() for each in driver.channels],
        "presets": [{"field": it.encode(), "text": text.encode()} for it, text in driver.presets],
        "shared": [
            {"field": each.encode(), "is_writable": each in driver.writable}
            for each in driver.share
        ],
    }
    return abi().pack(_SETTINGS, fields)


def pack_bus_settings(bus: Bus, clients: Sequence[tuple[str, Driver]]) -> bytes:
    fields = {
        "version": abi()["BH_I2C_VERSION"],
        "client_count": len(clients),
        "chip_count": len(bus.chips),
        "feed": bus.feed.encode(),
        "clients": [{"name": name.encode(), "address": each.address} for name, each in clients],
        "chips": [{"model": chip_models()[it.model], "address": it.address} for it in bus.chips],
    }
    return abi().pack("bh_i2c_settings", fields)
