"""Compiles rules into the table that the kernel reads: struct bh_rules in firmware/abi/rules.h."""

from collections.abc import Iterable, Mapping

from bulkhead.abi import abi
from bulkhead.rules import devices, rings
from bulkhead.rules.memory import fenced_quota_bytes
from bulkhead.rules.model import BOOT, LINUX, ZYGOTE, Partition, Program, Rules, Tenancy, Topic

_IMAGE_ALIGN = 16

_Fields = dict[str, object]


def pack_table(
    rules: Rules,
    keys: Mapping[str, bytes],
    images: Mapping[str, bytes],
    loader: bytes,
    linux_parts: Mapping[int, bytes] | None = None,
    device_key: bytes = b"",
) -> bytes:
    """The table, followed by the loader and the stored images.

    `keys` has raw public keys by partition, and `images` has signed images by program.
    `linux_parts` has what a restart of Linux copies, by address. Only tenants need `device_key`.
    """
    strays = set(keys) - {each.name for each in rules.partitions}
    strays |= set(images) - {each.name for each in rules.programs}
    if strays:
        raise ValueError(f"the rules have no {', '.join(sorted(strays))}")
    blob = bytearray(abi().sizeof("bh_rules"))

    def append(content: bytes, align: int) -> int:
        blob.extend(bytes(-len(blob) % align) + content)
        return len(blob) - len(content)

    loader_offset = append(loader, abi()["BH_PAGE_BYTES"])
    programs = [_program(rules, program) for program in rules.programs]
    for program, entry in zip(rules.programs, programs, strict=True):
        if image := images.get(program.name):
            entry.update(image_offset=append(image, _IMAGE_ALIGN), image_bytes=len(image))
    parts = [
        {"address": address, "offset": append(content, _IMAGE_ALIGN), "bytes": len(content)}
        for address, content in (linux_parts or {}).items()
    ]
    table = {
        "magic": abi()["BH_RULES_MAGIC"],
        "version": abi()["BH_RULES_VERSION"],
        "partition_count": len(rules.partitions),
        "program_count": len(rules.programs),
        "topic_count": len(rules.topics),
        "linux_partition": rules.partition_index(LINUX),
        "policy": abi()[f"BH_POLICY_{rules.policy.upper().replace('-', '_')}"],
        "core_count": rules.cores,
        "loader_offset": loader_offset,
        "loader_bytes": len(loader),
        "linux_restarts": rules.partition(LINUX).restarts if parts else 0,
        "linux_parts": parts,
        "tenancy": _tenancy(rules, rules.tenancy, device_key) if rules.tenancy else {},
        "has_jar": int(bool(rules.jar and rules.jar.confined)),
        "channel_count": len(rules.guarded_channels),
        "channels": [
            {"client": _index(rules, each.client), "enclave": _index(rules, each.enclave)}
            for each in rules.guarded_channels
        ],
        "device_names": [name.encode() for name in rules.platform.devices],
        "partitions": [_partition(rules, each, keys.get(each.name)) for each in rules.partitions],
        "programs": programs,
        "topics": [_topic(rules, topic) for topic in rules.topics],
    }
    blob[: abi().sizeof("bh_rules")] = abi().pack("bh_rules", table)
    return bytes(blob)


def _tenancy(rules: Rules, tenancy: Tenancy, device_key: bytes) -> _Fields:
    if len(device_key) != abi()["BH_KEY_BYTES"]:
        raise ValueError(f"the device key has {len(device_key)} bytes")
    page_bytes = abi()["BH_PAGE_BYTES"]
    return {
        "count": tenancy.count,
        "program": _index(rules, ZYGOTE),
        "budget_us": tenancy.budget_us,
        "quota_pages": tenancy.memory_bytes // page_bytes,
        "donated_pages": tenancy.donation_bytes // page_bytes,
        "window_pages": tenancy.window_bytes // page_bytes,
        "lease_us": tenancy.lease_us,
        "device_key": list(device_key),
    }


def _partition(rules: Rules, partition: Partition, key: bytes | None) -> _Fields:
    if key is not None and len(key) != abi()["BH_KEY_BYTES"]:
        raise ValueError(f"the key of {partition.name} has {len(key)} bytes")
    flags = sum(abi()[f"BH_PARTITION_MAY_{right.upper()}"] for right in partition.may)
    flags |= abi()["BH_PARTITION_TAKES_IDLE"] if partition.takes_idle else 0
    flags |= abi()["BH_PARTITION_HAS_DMA"] if partition.dma else 0
    return {
        "name": partition.name.encode(),
        "key": list(key or b""),
        "budget_us": partition.budget_us,
        "period_us": partition.period_us,
        "quota_pages": partition.secure_bytes // abi()["BH_PAGE_BYTES"],
        "fenced_pages": fenced_quota_bytes(rules, partition) // abi()["BH_PAGE_BYTES"],
        "cores": sum(1 << core for core in partition.cores),
        "flags": flags,
        "devices": sum(1 << rules.platform.devices.index(name) for name in partition.devices),
        "shares": _shares(rules, partition),
    }


def _shares(rules: Rules, partition: Partition) -> list[_Fields]:
    by_device: dict[str, _Fields] = {
        share.device: {
            "bytes_per_s": share.bytes_per_s,
            "burst_bytes": devices.burst_bytes(rules, share),
        }
        for share in rules.shares
        if share.partition == partition.name
    }
    return [by_device.get(device, {}) for device in rules.platform.devices]


def _program(rules: Rules, program: Program) -> _Fields:
    at_boot = abi()["BH_STARTER_BOOT"] if BOOT in program.started_by else 0
    starters = {LINUX} if program.guarded_by else set(program.started_by) - {BOOT}
    return {
        "name": program.name.encode(),
        "partition": rules.partition_index(program.partition),
        "priority": program.priority,
        "period_us": program.period_us,
        "deadline_us": program.deadline_us,
        "starters": at_boot | _mask(rules, starters),
        "instances": program.instances,
        "threads": program.threads,
        "shared_pages": program.shared_bytes // abi()["BH_PAGE_BYTES"],
        "core": program.core,
        "restarts": program.restarts,
    }


def _topic(rules: Rules, topic: Topic) -> _Fields:
    publishers: list[_Fields] = [{} for _ in rules.partitions]
    for publisher in topic.publishers:
        bucket = rings.bucket(rules, topic, publisher)
        ring = rings.own_ring(rules, topic, publisher)
        publishers[rules.partition_index(publisher.partition)] = {
            "interval_us": bucket.interval_us,
            "burst": bucket.burst,
            "slots": ring.slots,
            "spares": ring.spares,
        }
    crossing = rings.crossing_ring(rules, topic)
    payer = crossing.payer if crossing and not topic.is_pattern else None
    flags = abi()["BH_TOPIC_TIMED"] if topic.timed else 0
    flags |= abi()["BH_TOPIC_PATTERN"] if topic.is_pattern else 0
    return {
        "name": topic.name.removesuffix("*").encode(),
        "message_bytes": topic.message_bytes,
        "subscribers": _mask(rules, topic.subscribers),
        "slots": crossing.slots if crossing else 0,
        "payer": rules.partition_index(payer) if payer else 0,
        "flags": flags,
        "publishers": publishers,
        "most_open": [topic.most_open(each.name) for each in rules.partitions],
    }


def _index(rules: Rules, program: str) -> int:
    return rules.programs.index(rules.program(program))


def _mask(rules: Rules, partitions: Iterable[str]) -> int:
    return sum(1 << rules.partition_index(name) for name in partitions)
