"""Refuses a partition whose secure RAM certainly cannot hold what is to be loaded in it.

Tables and kernel objects are counted at their least, so a very tight fit can still fail in the
guest, where the trace reports it.
"""

from collections.abc import Mapping

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from bulkhead.abi import abi
from bulkhead.build.compiler import Binary
from bulkhead.rules import BOOT, LINUX, Partition, Rules, Tenancy, fixed_pages, tenant_sizes
from bulkhead.rules.tenant_sizes import (
    LEAST_TABLES,
    LOADER_PAGES,
    OBJECT_PAGES,
    ZYGOTE_BYTES,
    ZYGOTE_DATA_BYTES,
)


def check_boot_fits(
    rules: Rules, binaries: Mapping[str, Binary], images: Mapping[str, bytes]
) -> None:
    for partition in rules.partitions:
        pages = fixed_pages(rules, partition)
        for program in rules.programs_in(partition.name):
            if BOOT in program.started_by:
                image = images[program.name]
                pages += _enclave_pages(binaries[program.name], image)
                _check(partition, pages + _loading_pages(image), program.name)


def check_payloads_fit(
    rules: Rules, binaries: Mapping[str, Binary], images: Mapping[str, bytes]
) -> None:
    """A payload is in its starter's quota while it is checked, and then in its own partition's."""
    for program in rules.programs:
        if program.is_process or not _size(image := images[program.name], "payload_bytes"):
            continue
        pages = _enclave_pages(binaries[program.name], image)
        own = rules.partition(program.partition)
        heap_pages = tenant_sizes.pages(program.driver.heap_bytes) if program.driver else 0
        _check(own, fixed_pages(rules, own) + pages + heap_pages, program.name)
        for starter in (rules.partition(name) for name in program.started_by if name != BOOT):
            needed = fixed_pages(rules, starter) + pages + _loading_pages(image)
            _check(starter, needed, program.name)


def check_clients_fit(rules: Rules, images: Mapping[str, bytes]) -> None:
    """A guarded client is laid out in fenced RAM, but its loader is in Linux's secure RAM."""
    linux = rules.partition(LINUX)
    for name in (each.client for each in rules.guarded_channels):
        pages = fixed_pages(rules, linux) + _loading_pages(images[name]) + LEAST_TABLES
        _check(linux, pages, name)


def check_zygote_fits(tenancy: Tenancy, binary: Binary, image: bytes) -> None:
    """Within what the rules set aside. Its loader may still be ending when a tenant is admitted."""
    pages = _enclave_pages(binary, image) + _loading_pages(image) + OBJECT_PAGES
    limits = (
        ("the zygote, with its loader,", pages * abi()["BH_PAGE_BYTES"], ZYGOTE_BYTES),
        ("the zygote's data", data_bytes(binary), ZYGOTE_DATA_BYTES),
    )
    for what, size_bytes, most_bytes in limits:
        if size_bytes > most_bytes:
            raise tenancy.place.error(
                f"{what} takes {size_bytes >> 10} KiB, over the {most_bytes >> 10} KiB that are"
                " set aside for it"
            )


def data_bytes(binary: Binary) -> int:
    """What it can write, in whole pages."""
    with binary.elf.open("rb") as file:
        segments = ELFFile(file).iter_segments("PT_LOAD")
        pages = sum(
            tenant_sizes.pages(each["p_memsz"])
            for each in segments
            if each["p_flags"] & P_FLAGS.PF_W
        )
    return pages * abi()["BH_PAGE_BYTES"]


def _size(image: bytes, field: str) -> int:
    return int(getattr(abi().view("bh_image_header", image), field))


def _enclave_pages(binary: Binary, image: bytes) -> int:
    with binary.elf.open("rb") as file:
        sizes = [segment["p_memsz"] for segment in ELFFile(file).iter_segments("PT_LOAD")]
    sizes += [_size(image, "settings_bytes"), _size(image, "payload_bytes")]
    sizes.append(abi()["BH_STACK_END"] - abi()["BH_STACK_START"])
    return sum(map(tenant_sizes.pages, sizes)) + LEAST_TABLES


def _loading_pages(image: bytes) -> int:
    """Beside the enclave's own, of which the payload's are the loader's only copy."""
    return LOADER_PAGES + tenant_sizes.pages(len(image) - _size(image, "payload_bytes"))


def _check(partition: Partition, pages: int, program: str) -> None:
    needed_kib = pages * abi()["BH_PAGE_BYTES"] >> 10
    if needed_kib > partition.secure_bytes >> 10:
        raise partition.place.at("memory").error(
            f"{partition.name} has {partition.secure_bytes >> 10} KiB of secure RAM, but"
            f" needs at least {needed_kib} KiB by the time that {program} is loaded"
        )
