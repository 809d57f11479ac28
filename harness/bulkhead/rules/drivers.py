"""A program's `driver` and `bus` tables, and the checks that need nothing else of the rules."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from bulkhead.abi import abi
from bulkhead.paths import FIRMWARE
from bulkhead.rules.model import Bus, Chip, Driver, Place
from bulkhead.rules.names import check_known
from bulkhead.rules.schema import DriverTable, EnclaveTable, ProcessTable

RUNTIME = FIRMWARE / "services/driver"
NATIVE_DRIVER = FIRMWARE / "linux/native-driver"
BUS = FIRMWARE / "services/i2c-bus"
MODULE_SUFFIXES = (".ko", ".ko.xz")

_DEFAULTS = {"threads": 2, "priority": 1, "restarts": 10}
_CHIP_KEYS = ("address", "compatible", "interrupt", "every", "channels", "share", "writable")


def chip_models() -> dict[str, int]:
    models = abi().enum("bh_chip_model")
    return {models[each].removeprefix("BH_CHIP_").lower(): each for each in sorted(models)}


def own_source(driver: Driver | None, bus: Bus | None, is_process: bool) -> Path | None:
    if driver:
        return NATIVE_DRIVER if is_process else RUNTIME
    return BUS if bus else None


def with_driver_defaults(table: EnclaveTable, place: Place) -> EnclaveTable:
    if (table.driver or table.bus) and table.instances > 1:
        kind = "driver" if table.driver else "bus"
        raise place.at("instances").error(f"a {kind} has one instance, not {table.instances}")
    if table.driver is None:
        return table
    unsaid = {key: value for key, value in _DEFAULTS.items() if key not in table.model_fields_set}
    table = table.model_copy(update=unsaid)
    if table.threads < 2 or table.priority < 1:
        raise place.at("threads" if table.threads < 2 else "priority").error(
            "a driver runs below its watchdog's thread, "
            "so it needs 2 threads or more, and a priority of 1 or more"
        )
    return table


def driver_of(name: str, program: ProcessTable, place: Place) -> Driver | None:
    if (table := program.driver) is None:
        return None
    _check_alone("driver", program, place)
    place = place.at("driver")
    _check_kind(table, place)
    if not table.module:
        raise place.at("module").error("no module is listed")
    _check_count("modules", table.module, "BH_DRIVER_MODULES", place.at("module"))
    _check_count("channels", table.channels, "BH_DRIVER_CHANNELS", place.at("channels"))
    _check_count("presets", table.set, "BH_DRIVER_PRESETS", place.at("set"))
    _check_count("shared fields", table.share, "BH_DRIVER_SHARED_FIELDS", place.at("share"))
    for index, field in enumerate(table.writable):
        if field not in table.share:
            raise place.at("writable", index).error(f"'{field}' is writable, but not in 'share'")
    return Driver(
        modules=tuple(
            _module(each, place.at("module", index)) for index, each in enumerate(table.module)
        ),
        topic=name if table.topic is None else table.topic,
        bus=table.bus or "",
        address=table.address or 0,
        compatible=table.compatible or "",
        device=table.device or "",
        interrupt=table.interrupt,
        every_us=table.every or 0,
        channels=table.channels,
        presets=tuple(table.set.items()),
        share=table.share,
        writable=table.writable,
        timeout_us=table.timeout,
        proceeds=table.unanswered == "proceed",
        watchdog_us=table.watchdog,
        heap_bytes=table.heap,
        masks_interrupts=table.masks_interrupts,
        sends=table.sends or "",
    )


def bus_of(program: ProcessTable, place: Place) -> Bus | None:
    if (table := program.bus) is None:
        return None
    _check_alone("bus", program, place)
    chips: dict[int, Chip] = {}
    for model, addresses in table.chips.items():
        here = place.at("bus", "chips", model)
        check_known("chip", [model], chip_models(), here)
        for address in addresses:
            if first := chips.get(address):
                raise here.error(f"'{model}' is at {address:#04x}, and so is '{first.model}'")
            chips[address] = Chip(model, address)
    _check_count("chips", chips, "BH_I2C_CHIPS", place.at("bus", "chips"))
    return Bus(tuple(chips.values()), table.feed or "")


def is_debians(module: str, folder: Path) -> bool:
    """Whether the rules in a folder mean one of Debian's modules by this, and not a path."""
    is_word = re.fullmatch(r"[A-Za-z0-9_-]{1,64}", module) is not None
    return is_word and not os.access(folder / module / "Kbuild", os.F_OK)


def _module(name: str, place: Place) -> str | Path:
    if is_debians(name, place.path.parent):
        return name
    path = place.beside(name)
    try:
        path.stat()
        if (path / "Kbuild").is_file() or (name.endswith(MODULE_SUFFIXES) and path.is_file()):
            return path
    except OSError as error:
        raise place.error(f"cannot read {path}: {error.strerror}") from None
    raise place.error(f"{path} is not a .ko or .ko.xz file, nor a folder with a Kbuild")


def _check_alone(key: str, program: ProcessTable, place: Place) -> None:
    for other in ("program", "static", "bus"):
        if other != key and other in program.model_fields_set:
            raise place.at(other).error(f"a program has either '{key}' or '{other}', not both")


def _check_kind(table: DriverTable, place: Place) -> None:
    if bool(table.bus) == bool(table.device):
        raise place.at("device").error(
            "a driver has either a 'bus', for a chip, or a 'device', with registers"
        )
    if table.device:
        _refuse(_CHIP_KEYS, "a 'bus'", table, place)
        return
    _refuse(["sends"], "a 'device'", table, place)
    for key in ("address", "compatible"):
        if getattr(table, key) is None:
            raise place.error(f"missing key '{key}', which a chip on a bus needs")
    if table.interrupt and table.every:
        raise place.at("every").error(
            "a driver samples either at its chip's 'interrupt' or 'every' so often, not both"
        )


def _refuse(keys: Iterable[str], needed: str, table: DriverTable, place: Place) -> None:
    for key in keys:
        if key in table.model_fields_set:
            raise place.at(key).error(f"only a driver with {needed} takes '{key}'")


def _check_count(noun: str, items: Collection[object], limit: str, place: Place) -> None:
    if len(items) > (most := abi()[limit]):
        raise place.error(f"{len(items)} {noun} are over the limit of {most}")
