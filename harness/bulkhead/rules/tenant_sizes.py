"""What tenants take of secure RAM and of Linux's memory, as the kernel counts it."""

from math import ceil

from bulkhead.abi import abi
from bulkhead.rules.memory import open_portal_pages
from bulkhead.rules.model import Partition, Program, Rules, Tenancy
from bulkhead.rules.rings import fixed_pages

# Set aside for the tenant OS and its loader. Only the build knows their sizes, and checks both.
ZYGOTE_BYTES = 1 << 20
ZYGOTE_DATA_BYTES = 128 << 10  # of which each tenant has a copy in its donation

_RECORDS_PER_PAGE, _GRANTS_PER_PAGE = 6, 9
OBJECT_PAGES = 3  # a slab each for tasks, threads, and spaces and handles
LEAST_TABLES = 3  # of an address space
LOADER_PAGES = 10
_TABLE_BYTES = 2 << 20  # that one maps


def pages(size_bytes: int) -> int:
    return ceil(size_bytes / abi()["BH_PAGE_BYTES"])


def spare_pages(rules: Rules, host: Partition, count: int) -> int:
    """What the zygote, the portals and the kernel's records leave for the tenants' grants."""
    records = ceil(count / _RECORDS_PER_PAGE) + ceil(count / _GRANTS_PER_PAGE)
    return pages(host.memory_bytes - ZYGOTE_BYTES) - fixed_pages(rules, host) - records


def _newborn_pages() -> int:
    """What the loader makes: tables, the stack, and the page with its keys."""
    return LEAST_TABLES + pages(abi()["BH_STACK_END"] - abi()["BH_STACK_START"]) + 1


def loading_pages() -> int:
    """Of Linux's quota, until a tenant starts."""
    return OBJECT_PAGES + LOADER_PAGES + _newborn_pages()


def os_pages(tenancy: Tenancy, zygote: Program) -> int:
    """Of a tenant's own secure RAM, once it has used all of its donation, portal and device."""
    tables = ceil(tenancy.donation_bytes / _TABLE_BYTES) + 1  # one is where TAs' code is staged
    queues = abi()["BH_DEVICE_QUEUE_PAGES"] if tenancy.device else 0
    return OBJECT_PAGES + _newborn_pages() + tables + queues + open_portal_pages(zygote)


def ta_pages(code_bytes: int, heap_bytes: int) -> int:
    """Of its tenant's secure RAM, during a call that passes memory."""
    return pages(code_bytes) + LEAST_TABLES + ceil(heap_bytes / _TABLE_BYTES) + 1


def least_window_bytes(count: int, donation_bytes: int) -> int:
    step_bytes = abi()["BH_WINDOW_ALIGN_PAGES"] * abi()["BH_PAGE_BYTES"]
    return ceil(count * donation_bytes / step_bytes) * step_bytes
