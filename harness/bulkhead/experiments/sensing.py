"""What sensors add to a flight's rules, and which line the simulator feeds them on."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack
from bulkhead.flight.senses import Feed
from bulkhead.paths import FIRMWARE
from bulkhead.rules import Rules

SENSOR_RULES = FIRMWARE / "drone/sensors.toml"
WIRE = "aux"

# Each byte through an emulated UART costs the bus tens of microseconds. A feed that it cannot keep
# up with falls behind for good, and the chips then sense the past.
_REAL_TIME_STEPS = 5


def _line(rules: Rules, device: str) -> str:
    return rules.platform.lines[rules.platform.devices.index(device)]


def with_sensors(load: Callable[..., Rules], attacks: Sequence[Attack], has_station: bool) -> Rules:
    """`load` gives the flight's rules, with any further overlays."""
    if has_station:
        raise InputError(f"the ground station and the sensors' feed both need the {WIRE} wire")
    rules = None
    with suppress(InputError):  # They may have drivers for the bus that is still to come.
        rules = load()
    if rules:
        _check_wire_is_free(rules, attacks)
    return load(SENSOR_RULES)


def _check_wire_is_free(rules: Rules, attacks: Sequence[Attack]) -> None:
    for partition in rules.partitions:
        if any(_line(rules, each) == WIRE for each in partition.devices):
            place = partition.place.at("devices")
            for attack in attacks:
                if place.path in attack.overlays:
                    raise InputError(
                        f"{attack.name} and the sensors' feed both need the {WIRE} wire"
                    )
            raise place.error(
                f"the sensors' feed needs the {WIRE} wire, but '{partition.name}' has it"
            )


def flight_feed(rules: Rules, clock: str, has_real_autopilot: bool = False) -> Feed | None:
    """The device on which a bus waits for the simulator, as no model of the rules feeds it."""
    modelled = {each.device for each in rules.simulations}
    found = None
    for program in rules.programs:
        if not (program.bus and program.bus.feed) or program.bus.feed in modelled:
            continue
        found, place = program.bus.feed, program.place.at("bus", "feed")
        if _line(rules, found) != WIRE:
            raise place.error(f"in flight the aircraft has every line but {WIRE}")
        if has_real_autopilot:
            raise place.error(
                f"the chips of '{program.name}' are fed from our simulator's truth,"
                " so they cannot fly with --autopilot"
            )
    steps = 1 if clock == "lockstep" else _REAL_TIME_STEPS
    return Feed(found, steps) if found else None
