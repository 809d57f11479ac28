"""Who owns each device, and how those that send on one share its line."""

from collections.abc import Collection, Iterable, Sequence
from math import ceil

from bulkhead.abi import abi
from bulkhead.rules.model import LINUX, Partition, Place, Rules, Share
from bulkhead.rules.names import check_known
from bulkhead.rules.platforms import Platform
from bulkhead.rules.schema import RulesFile
from bulkhead.rules.units import SECOND_US, show_bandwidth, show_size, show_time
from bulkhead.rules.wiring import Wiring
from bulkhead.tomlfile import TomlFile


def check_device_names(names: Sequence[str], platform: Platform, place: Place) -> None:
    for index, device in enumerate(names):
        if device in platform.rig_devices:
            cause = f"device '{device}' is the rig's own line to {LINUX} and cannot be named"
            raise place.at(index).error(cause)
        if device in platform.lines and device not in platform.devices:
            taken = platform.devices[platform.lines.index(device)]
            raise place.at(index).error(f"the line '{device}' is taken by the device '{taken}'")
    known = [device for device in platform.devices if device not in platform.rig_devices]
    check_known("device", names, known, place)


def check_owners(partitions: Sequence[Partition]) -> None:
    owners: dict[str, tuple[str, Place]] = {}
    for partition in partitions:
        for index, device in enumerate(partition.devices):
            place = partition.place.at("devices", index)
            if partition.cores[0] != 0:
                raise place.error(
                    f"'{partition.name}' needs core 0 to own '{device}': the serial interrupt comes"
                    " there, and would be at the cost of others"
                )
            if device in owners:
                owner, first = owners[device]
                raise place.error(
                    f"device '{device}' is given to '{partition.name}', "
                    f"but already to '{owner}' at {first}"
                )
            owners[device] = partition.name, place


def check_pins(rules: Rules, wiring: Wiring) -> None:
    for uart, bus in rules.platform.shared_pins:
        owner = next((each for each in rules.partitions if bus in each.devices), None)
        if owner and uart in (wiring.link_uart, *wiring.uarts.values()):
            raise owner.place.at("devices").error(
                f"'{owner.name}' owns '{bus}', whose pins this board's wiring gives to UART {uart}"
            )


def gather_shares(
    files: Iterable[TomlFile[RulesFile]], partitions: Collection[str], platform: Platform
) -> tuple[Share, ...]:
    shares: dict[tuple[str, str], Share] = {}
    for file in files:
        for device, table in file.value.device.items():
            place = Place(file, ("device", device))
            check_device_names([device], platform, place)
            if table.send is None and table.model_fields_set:
                continue
            if device in platform.buses:
                raise place.error(
                    f"'{device}' is a bus, and cannot be shared: only its owner could read the "
                    "replies. Have the owner serve others through a topic"
                )
            if not table.send:
                raise place.at("send").error(f"no partition is listed to send on '{device}'")
            for name, bytes_per_s in table.send.items():
                here = place.at("send", name)
                check_known("partition", [name], partitions, here)
                if first := shares.get((device, name)):
                    raise here.error(
                        f"'{name}' sends {show_bandwidth(bytes_per_s)} on '{device}' here, "
                        f"but already {show_bandwidth(first.bytes_per_s)} at {first.place}"
                    )
                shares[device, name] = Share(device, name, bytes_per_s, here)
    return tuple(shares.values())


def burst_bytes(rules: Rules, share: Share) -> int:
    """Two periods' worth, as for a topic, and never too little for one whole write."""
    gap_us = 2 * rules.partition(share.partition).period_us
    return max(abi()["BH_DEVICE_STEP_BYTES"], ceil(share.bytes_per_s * gap_us / SECOND_US))


def check_shares(rules: Rules) -> None:
    for device in rules.platform.devices:
        if shares := [share for share in rules.shares if share.device == device]:
            owner = _owner_among(rules, device, shares)
            _check_line(rules.platform, device, shares)
            _check_queue(rules, owner, device, shares)


def _owner_among(rules: Rules, device: str, shares: Sequence[Share]) -> Partition:
    owner = next((each for each in rules.partitions if device in each.devices), None)
    if owner is None:
        raise shares[0].place.error(
            f"device '{device}' has no owner: list it in the 'devices' of one partition"
        )
    owns = f"owns '{device}' at {owner.place.at('devices', owner.devices.index(device))}"
    others = [share for share in shares if share.partition != owner.name]
    if others and owner.name == LINUX:
        raise others[0].place.error(
            f"'{others[0].partition}' would depend on {LINUX}, which {owns}: "
            f"give the device to another partition, and {LINUX} a share"
        )
    if len(others) == len(shares):
        raise shares[0].place.error(f"'{owner.name}' {owns}, so it needs a share too")
    return owner


def _check_line(platform: Platform, device: str, shares: Sequence[Share]) -> None:
    total = sum(share.bytes_per_s for share in shares)
    if total > platform.line_bytes_per_s:
        rates = ", ".join(
            f"'{each.partition}' {show_bandwidth(each.bytes_per_s)}" for each in shares
        )
        raise shares[-1].place.error(
            f"shares of '{device}' add up to {show_bandwidth(total)}, over the "
            f"{show_bandwidth(platform.line_bytes_per_s)} that its line carries: {rates}"
        )


def _check_queue(rules: Rules, owner: Partition, device: str, shares: Sequence[Share]) -> None:
    """It drains in the owner's time, and if it filled, one sender could shut out another."""
    gap_us = 2 * owner.period_us
    bursts = sum(burst_bytes(rules, share) for share in shares)
    meanwhile = ceil(sum(share.bytes_per_s for share in shares) * gap_us / SECOND_US)
    queue_bytes = abi()["BH_PAGE_BYTES"] * abi()["BH_DEVICE_QUEUE_PAGES"] // 2
    if bursts + meanwhile > queue_bytes:
        raise shares[-1].place.error(
            f"shares of '{device}' can overflow its queue of {show_size(queue_bytes)}: "
            f"{show_size(bursts)} in bursts, and {show_size(meanwhile)} in the "
            f"{show_time(gap_us)} that its owner '{owner.name}' may be away"
        )
