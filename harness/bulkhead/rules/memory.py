"""Splits each partition's memory between secure and fenced RAM, and checks that both hold it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import ceil

from bulkhead.abi import abi
from bulkhead.rules.model import LINUX, Channel, Partition, Program, Rules
from bulkhead.rules.platforms import Platform
from bulkhead.rules.rings import fixed_pages
from bulkhead.rules.units import show_size

_PROGRAM_BYTES = 1 << 20  # of secure RAM, for code, static data, stacks and loaders
_PAGES_PER_TABLE = 512


def check_total(claims: Sequence[Partition], platform: Platform) -> None:
    total_bytes = sum(each.memory_bytes for each in claims)
    if total_bytes > (most := platform.pool_bytes + platform.fenced_bytes):
        sizes = ", ".join(f"'{each.name}' {show_size(each.memory_bytes)}" for each in claims)
        raise (
            claims[-1]
            .place.at("memory")
            .error(
                f"memory adds up to {show_size(total_bytes)}, over the "
                f"{show_size(most)} that {platform.name} has: {sizes}"
            )
        )


def split_memory(rules: Rules, undecided: Collection[str]) -> Rules:
    """Settle `fenced_bytes` for the partitions whose rules leave it open.

    Each first gets the secure RAM that it cannot do without, and some for its programs. Then, by
    falling priority, each that can be wholly secure is. The others divide what is left.
    """
    page_bytes = abi()["BH_PAGE_BYTES"]
    whole = {each.name: each.memory_bytes // page_bytes for each in rules.partitions}
    secure = {
        each.name: min(whole[each.name], _least_secure_pages(rules, each))
        if each.name in undecided
        else each.secure_bytes // page_bytes
        for each in rules.partitions
    }

    def free_pages() -> int:
        return max(0, rules.platform.pool_bytes // page_bytes - sum(secure.values()))

    def short() -> list[str]:
        return [name for name in whole if name in undecided and secure[name] < whole[name]]

    def divide(most_pages: int) -> None:
        names = sorted(short(), key=lambda name: whole[name] - secure[name])
        for index, name in enumerate(names):
            part = min(most_pages, free_pages() // (len(names) - index))
            secure[name] = min(whole[name], secure[name] + part)

    divide(_PROGRAM_BYTES // page_bytes)
    for name in short():
        if whole[name] - secure[name] <= free_pages():
            secure[name] = whole[name]
    divide(free_pages())
    partitions = tuple(
        replace(each, fenced_bytes=each.memory_bytes - secure[each.name] * page_bytes)
        for each in rules.partitions
    )
    return replace(rules, partitions=partitions)


def check_memory(rules: Rules) -> None:
    for partition in rules.partitions:
        _check_quota(rules, partition)
    platform = rules.platform
    secure = {each: each.secure_bytes for each in rules.partitions}
    _check_pool("secure", secure, platform.pool_bytes, platform)
    fenced = {each: each.fenced_bytes for each in rules.partitions if each.fenced_bytes}
    _check_pool("fenced", fenced, platform.fenced_bytes, platform)
    free_bytes = platform.fenced_bytes - sum(fenced.values())
    for channel in rules.guarded_channels:
        needed_bytes = sum(channel_costs(rules, channel).values())
        if needed_bytes > free_bytes:
            raise channel.place.error(
                f"channel '{channel.name}' and its client take {show_size(needed_bytes)} of fenced "
                f"RAM, but {show_size(free_bytes)} is left of the "
                f"{show_size(platform.fenced_bytes)} that {platform.name} has"
            )
        free_bytes -= needed_bytes


def channel_costs(rules: Rules, channel: Channel) -> dict[str, int]:
    """The bytes of fenced RAM that the kernel sets aside for a guarded one, by partition."""
    return {
        rules.program(channel.enclave).partition: channel.size_bytes,
        LINUX: abi()["BH_CLIENT_PAGES"] * abi()["BH_PAGE_BYTES"],
    }


def fenced_quota_bytes(rules: Rules, partition: Partition) -> int:
    """What channels cost comes on top of its `memory`, so that adding one starves nothing."""
    costs = (channel_costs(rules, each) for each in rules.guarded_channels)
    return partition.fenced_bytes + sum(each.get(partition.name, 0) for each in costs)


def open_portal_pages(program: Program) -> int:
    """Of secure RAM, at its full size: its tables, the one above them, and its blank page."""
    return ceil(program.shared_bytes / (_PAGES_PER_TABLE * abi()["BH_PAGE_BYTES"])) + 2


def _least_secure_pages(rules: Rules, partition: Partition) -> int:
    tables = ceil(partition.memory_bytes / (_PAGES_PER_TABLE * abi()["BH_PAGE_BYTES"]))
    return fixed_pages(rules, partition) + tables


def _check_quota(rules: Rules, partition: Partition) -> None:
    page_bytes = abi()["BH_PAGE_BYTES"]
    fixed_bytes = fixed_pages(rules, partition) * page_bytes
    if fixed_bytes > partition.memory_bytes:
        raise partition.place.at("memory").error(
            f"partition '{partition.name}' has {show_size(partition.memory_bytes)} of memory, "
            f"but its rings and device queues take {show_size(fixed_bytes)}"
        )
    least_bytes = _least_secure_pages(rules, partition) * page_bytes
    if partition.fenced_bytes and least_bytes > partition.secure_bytes:
        raise partition.place.at("fenced").error(
            f"partition '{partition.name}' keeps {show_size(partition.secure_bytes)} of secure "
            f"RAM, but its rings, device queues and page tables take {show_size(least_bytes)}"
        )


def _check_pool(kind: str, claims: dict[Partition, int], most: int, platform: Platform) -> None:
    if (total_bytes := sum(claims.values())) > most:
        sizes = ", ".join(f"'{each.name}' {show_size(size)}" for each, size in claims.items())
        largest = max(claims, key=claims.__getitem__)
        raise largest.place.at("memory").error(
            f"{kind} RAM adds up to {show_size(total_bytes)}, over the "
            f"{show_size(most)} that {platform.name} has: {sizes}"
        )
