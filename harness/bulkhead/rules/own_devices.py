"""Serial devices that the rules name themselves, and what the rig puts on their far ends."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bulkhead.rules.model import Partition, Place, Simulation
from bulkhead.rules.names import check_known, check_name
from bulkhead.rules.platforms import Platform
from bulkhead.rules.schema import DeviceTable, RulesFile
from bulkhead.rules.units import show_bandwidth
from bulkhead.tomlfile import TomlFile


def _tables(files: Sequence[TomlFile[RulesFile]]) -> Iterator[tuple[str, DeviceTable, Place]]:
    for file in files:
        for name, table in file.value.device.items():
            yield name, table, Place(file, ("device", name))


def with_own_devices(platform: Platform, files: Sequence[TomlFile[RulesFile]]) -> Platform:
    """Each takes the place of one of the platform's serial devices: by default the first free."""
    own: dict[str, tuple[DeviceTable, Place]] = {}
    for name, table, place in _tables(files):
        if table.line and (name in platform.devices or name in own):
            raise place.at("line").error(f"device '{name}' already has its line")
        if name not in (*platform.devices, *own) and (table.line or table.model or table.plays):
            check_name("device", name, place)
            own[name] = table, place
    names = {each: each for table in files[0].value.partition.values() for each in table.devices}
    for name, (table, place) in sorted(own.items(), key=lambda each: each[1][0].line is None):
        free = [line for line in platform.serial_lines if line not in names]
        if table.line:
            check_known("line", [table.line], platform.serial_lines, place.at("line"))
        if (line := table.line or next(iter(free), None)) not in free:
            taken = [line] if line else platform.serial_lines
            holders = ", ".join(f"'{names[each]}' has {each}" for each in taken)
            raise place.at("line").error(f"no line is left for the device '{name}': {holders}")
        names[line] = name
    return replace(platform, devices=tuple(names.get(each, each) for each in platform.devices))


def gather_simulations(
    files: Sequence[TomlFile[RulesFile]], partitions: Collection[Partition], platform: Platform
) -> tuple[Simulation, ...]:
    simulations: dict[str, Simulation] = {}
    for name, table, place in _tables(files):
        for key, needed in (("options", "model"), ("rate", "plays")):
            if key in table.model_fields_set and not getattr(table, needed):
                raise place.at(key).error(f"only a device with '{needed}' takes '{key}'")
        if table.model and table.plays:
            raise place.at("plays").error("a device has either 'model' or 'plays', not both")
        if not (table.line or table.model or table.plays):
            continue
        if not any(name in each.devices for each in partitions):
            cause = f"device '{name}' has no owner: list it in the 'devices' of one partition"
            raise place.error(cause)
        if table.model or table.plays:
            if name in platform.buses:
                raise place.error(f"'{name}' is a bus, and only a serial device is simulated")
            if first := simulations.get(name):
                raise place.error(f"device '{name}' is already simulated at {first.place}")
            simulations[name] = _simulation(name, table, place, platform)
    return tuple(simulations.values())


def _simulation(name: str, table: DeviceTable, place: Place, platform: Platform) -> Simulation:
    if table.model:
        file, colon, class_name = table.model.partition(".py:")
        source = _file(f"{file}.py" if colon else file, place.at("model"))
        if source.suffix != ".py":
            raise place.at("model").error(f"a model is FILE.py or FILE.py:CLASS, not {file!r}")
        return Simulation(name, source, place, True, class_name, table.options)
    if (bytes_per_s := table.rate or platform.line_bytes_per_s) > platform.line_bytes_per_s:
        raise place.at("rate").error(
            f"{show_bandwidth(bytes_per_s)} is over the"
            f" {show_bandwidth(platform.line_bytes_per_s)} that the line carries"
        )
    source = _file(table.plays or "", place.at("plays"))
    return Simulation(name, source, place, bytes_per_s=bytes_per_s)


def _file(name: str, place: Place) -> Path:
    path = place.beside(name)
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise place.error(f"{path} is empty")
    except OSError as error:
        raise place.error(f"cannot read {path}: {error.strerror}") from None
    return path
