"""Whether each driver and bus has what it needs of the rest of the rules, and has it alone."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from bulkhead.abi import abi
from bulkhead.rules.model import LINUX, Bus, Driver, Place, Program, Publisher, Rules, Topic
from bulkhead.rules.names import check_known
from bulkhead.rules.units import SECOND_US, show_rate, show_size
from bulkhead.tomlfile import suggest


def check_drivers(rules: Rules) -> None:
    """Before their own topics are added."""
    for index, program in enumerate(rules.programs):
        earlier = rules.programs[:index]
        if program.bus or program.driver:
            _check_own_partition(program, earlier)
        if program.bus:
            _check_feed(rules, program, program.bus)
        if driver := program.driver:
            if driver.bus:
                _check_chip(rules, program, driver, earlier)
            else:
                _check_device(rules, program, driver, earlier)
            _check_samples(rules, program, driver)
            if driver.sends:
                _check_sends(rules, program, driver)


def sampler(rules: Rules, program: Program, driver: Driver) -> Publisher:
    """A driver's right to publish its samples."""
    topic = _topic(rules, driver.topic, program.place.at("driver", "topic"))
    for publisher in topic.publishers:
        if publisher.partition == program.partition:
            return publisher
    raise topic.place.at("publish").error(
        f"'{program.partition}' may not publish to '{topic.name}', "
        f"as its driver '{program.name}' at {program.place} must"
    )


def driver_warnings(rules: Rules) -> Iterator[str]:
    programs = {each.name: each for each in rules.programs}
    for name, program in programs.items():
        if not (driver := program.driver) or not driver.bus:
            continue
        server = programs[driver.bus]
        if server.bus and driver.address not in (each.address for each in server.bus.chips):
            yield f"'{name}' drives {driver.address:#04x} on '{driver.bus}', which has no such chip"
        if not (driver.interrupt or driver.every_us):
            yield f"'{name}' has neither 'interrupt' nor 'every', and so publishes no samples"
        if program.is_process:
            continue
        if server.is_process:
            yield f"the bus of '{name}' is a process, so {LINUX} can read and forge its samples"
        subscribers = _topic(rules, driver.topic, program.place).subscribers
        if LINUX in subscribers and _keeps_channels_back(driver):
            yield (
                f"'{name}' shares only some fields with {LINUX}, but {LINUX} subscribes to "
                f"'{driver.topic}', and so gets every channel"
            )


def _keeps_channels_back(driver: Driver) -> bool:
    shared = {re.sub(r"_(raw|input)$", "", field) for field in driver.share}
    return bool(shared) and not (driver.channels and shared.issuperset(driver.channels))


def _kind(program: Program) -> str:
    return "driver" if program.driver else "bus"


def _check_own_partition(program: Program, earlier: Sequence[Program]) -> None:
    """The rights to topics, and so to a chip, are a whole partition's."""
    for other in earlier:
        if (other.driver or other.bus) and other.partition == program.partition != LINUX:
            raise program.place.at("partition").error(
                f"the {_kind(program)} '{program.name}' is in partition '{program.partition}', "
                f"and so is the {_kind(other)} '{other.name}' at {other.place}; "
                "each needs a partition of its own"
            )


def _check_owned(rules: Rules, program: Program, device: str, place: Place) -> None:
    known = [each for each in rules.platform.devices if each not in rules.platform.rig_devices]
    check_known("device", [device], known, place)
    partition = rules.partition(program.partition)
    if device not in partition.devices:
        raise place.error(
            f"'{program.name}' needs the device '{device}': "
            f"list it in the 'devices' of '{partition.name}' at {partition.place}"
        )


def _check_feed(rules: Rules, program: Program, bus: Bus) -> None:
    if bus.feed:
        place = program.place.at("bus", "feed")
        _check_owned(rules, program, bus.feed, place)
        if bus.feed in rules.platform.buses:
            raise place.error(f"a feed is a serial device, which '{bus.feed}' is not")


def _check_device(
    rules: Rules, program: Program, driver: Driver, earlier: Sequence[Program]
) -> None:
    place = program.place.at("driver", "device")
    _check_owned(rules, program, driver.device, place)
    if driver.device not in rules.platform.cards:
        raise place.error(f"'{driver.device}' has no registers that a driver could be given")
    for other in earlier:
        if other.driver and other.driver.device == driver.device:
            raise place.error(
                f"'{program.name}' drives '{driver.device}', "
                f"and so does '{other.name}' at {other.place.at('driver', 'device')}"
            )


def _check_chip(rules: Rules, program: Program, driver: Driver, earlier: Sequence[Program]) -> None:
    place = program.place.at("driver")
    buses = [each.name for each in rules.programs if each.bus]
    if driver.bus not in buses:
        hint = suggest(driver.bus, buses) or "; no enclave has a 'bus' table"
        raise place.at("bus").error(f"unknown bus '{driver.bus}'{hint}")
    clients = {it.driver.address: it for it in earlier if it.driver and it.driver.bus == driver.bus}
    if other := clients.get(driver.address):
        raise place.at("address").error(
            f"'{program.name}' drives {driver.address:#04x} on '{driver.bus}', "
            f"and so does '{other.name}' at {other.place.at('driver', 'address')}"
        )
    if len(clients) >= (most := abi()["BH_I2C_CLIENTS"]):
        raise place.at("bus").error(
            f"'{program.name}' makes {most + 1} drivers on '{driver.bus}', over the limit of {most}"
        )


def _topic(rules: Rules, name: str, place: Place) -> Topic:
    named = {each.name: each for each in rules.topics if not each.is_pattern}
    if name not in named:
        raise place.error(f"the driver needs a [topic.{name}], which the rules do not have")
    return named[name]


def _check_size(topic: Topic, program: Program, driver: Driver) -> None:
    struct, noun = ("bh_sample", "sample") if driver.bus else ("bh_can_frame", "frame")
    if topic.message_bytes < (needed := abi().sizeof(struct)):
        raise topic.place.at("size").error(
            f"topic '{topic.name}' carries {show_size(topic.message_bytes)}, but a {noun} of "
            f"the driver '{program.name}' at {program.place} takes {show_size(needed)}"
        )


def _check_samples(rules: Rules, program: Program, driver: Driver) -> None:
    publisher, place = sampler(rules, program, driver), program.place.at("driver")
    _check_size(_topic(rules, driver.topic, place), program, driver)
    rates = [(Fraction(SECOND_US, driver.every_us), place.at("every"))] if driver.every_us else []
    for field, text in driver.presets if driver.interrupt else ():
        if field.endswith("sampling_frequency") and re.fullmatch(r"\d+(\.\d+)?", text):
            rates.append((Fraction(text), place.at("set", field)))
    for rate_per_s, said in rates:
        if rate_per_s > publisher.rate_per_s:
            raise publisher.place.error(
                f"'{program.partition}' may publish {show_rate(publisher.rate_per_s)} to "
                f"'{driver.topic}', but its driver '{program.name}' samples "
                f"{show_rate(rate_per_s)} by {said}"
            )


def _check_sends(rules: Rules, program: Program, driver: Driver) -> None:
    place = program.place.at("driver", "sends")
    if driver.sends == driver.topic:
        raise place.error(f"'{program.name}' would send every frame that it receives")
    topic = _topic(rules, driver.sends, place)
    _check_size(topic, program, driver)
    if program.partition not in topic.subscribers:
        raise topic.place.at("subscribe").error(
            f"'{program.partition}' does not subscribe to '{topic.name}', "
            f"as its driver '{program.name}' at {program.place} must"
        )
