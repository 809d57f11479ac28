"""Whether as many tenants as the rules allow can all be admitted, and can reach nothing else."""

from bulkhead.abi import abi
from bulkhead.rules import tenant_sizes
from bulkhead.rules.model import LINUX, ZYGOTE, Partition, Rules, Tenancy
from bulkhead.rules.rings import fixed_pages
from bulkhead.rules.units import show_size, show_time


def check_tenancy(rules: Rules) -> None:
    if tenancy := rules.tenancy:
        host = rules.partition(tenancy.partition)
        _check_alone(rules, tenancy, host)
        _check_device(rules, tenancy, host)
        _check_budget(tenancy, host)
        _check_memory(rules, tenancy, host)
        _check_loader(rules, tenancy)
        _check_window(tenancy)


def tenancy_warnings(rules: Rules) -> list[str]:
    if not (rules.tenancy and rules.partition(LINUX).dma):
        return []
    return [
        f"tenants keep their keys and data in donated pages, which the DMA master of {LINUX}"
        " can read and write"
    ]


def _hosting(tenancy: Tenancy) -> str:
    return f"'{tenancy.partition}' holds the tenants ({tenancy.place.at('partition')})"


def _check_alone(rules: Rules, tenancy: Tenancy, host: Partition) -> None:
    """Any developer can become a tenant, and so have every right of the partition's."""
    hosting = _hosting(tenancy)
    for program in rules.programs:
        if program.partition == host.name and program.name != ZYGOTE:
            cause = f"{hosting}, so it cannot hold '{program.name}' too"
            raise program.place.at("partition").error(cause)
        if host.name in program.started_by:
            cause = f"{hosting}, so it may not start '{program.name}'"
            raise program.place.at("started_by").error(cause)
    for topic in rules.topics:
        for publisher in topic.publishers:
            if publisher.partition == host.name:
                raise publisher.place.error(f"{hosting}, so it may not publish '{topic.name}'")
        if host.name in topic.subscribers:
            cause = f"{hosting}, so it may not subscribe to '{topic.name}'"
            raise topic.place.at("subscribe").error(cause)
    if host.may:
        raise host.place.at("may").error(f"{hosting}, so it cannot have the right '{host.may[0]}'")
    if len(host.cores) > 1:
        cause = f"{hosting}, so it takes one core, not {len(host.cores)}"
        raise host.place.at("cpu", "cores").error(cause)
    if host.fenced_bytes:
        raise host.place.at("fenced").error(f"{hosting}, so all of its memory is secure RAM")


def _check_device(rules: Rules, tenancy: Tenancy, host: Partition) -> None:
    hosting = _hosting(tenancy)
    if len(host.devices) > 1:
        cause = f"{hosting}, so it takes one device at most, not {len(host.devices)}"
        raise host.place.at("devices", 1).error(cause)
    if tenancy.device in rules.platform.buses:
        cause = f"{hosting}, so its device must be a serial one, and '{tenancy.device}' is not"
        raise host.place.at("devices").error(cause)
    for share in rules.shares:
        if share.device == tenancy.device:
            raise share.place.error(f"{hosting}, so its device '{share.device}' cannot be shared")
        if share.partition == host.name:
            raise share.place.error(f"{hosting}, so it may not send on '{share.device}'")


def _check_budget(tenancy: Tenancy, host: Partition) -> None:
    least_us = abi()["BH_LEAST_GRANT_US"]
    each_us = max(tenancy.budget_us, least_us)
    if (needed_us := tenancy.count * each_us + least_us) > host.budget_us:
        raise tenancy.place.at("budget").error(
            f"{tenancy.count} x {show_time(each_us)} for tenants, and the {show_time(least_us)}"
            f" that their partition keeps, add up to {show_time(needed_us)}, over the budget of"
            f" {show_time(host.budget_us)} that '{host.name}' has at {host.place.at('cpu')}"
        )
    if tenancy.budget_us < least_us:
        raise tenancy.place.at("budget").error(
            f"a tenant's budget of {show_time(tenancy.budget_us)} is under the limit of"
            f" {show_time(least_us)}"
        )


def _check_memory(rules: Rules, tenancy: Tenancy, host: Partition) -> None:
    page_bytes = abi()["BH_PAGE_BYTES"]
    least_pages = tenant_sizes.os_pages(tenancy, rules.program(ZYGOTE))
    least_bytes = (least_pages + tenant_sizes.ta_pages(1, 1)) * page_bytes
    each_bytes = max(tenancy.memory_bytes, least_bytes)
    spare_bytes = tenant_sizes.spare_pages(rules, host, tenancy.count) * page_bytes
    if tenancy.count * each_bytes > spare_bytes:
        kept_bytes = host.memory_bytes - spare_bytes
        raise tenancy.place.at("memory").error(
            f"{tenancy.count} x {show_size(each_bytes)} for tenants, and {show_size(kept_bytes)}"
            " for the zygote and the kernel's records, add up to"
            f" {show_size(tenancy.count * each_bytes + kept_bytes)}, over the memory of"
            f" {show_size(host.memory_bytes)} that '{host.name}' has at {host.place.at('memory')}"
        )
    if tenancy.memory_bytes < least_bytes:
        raise tenancy.place.at("memory").error(
            f"a tenant has {show_size(tenancy.memory_bytes)} of secure RAM, but its stack, its"
            f" page tables and the smallest TA take {show_size(least_bytes)}"
        )
    if tenancy.donation_bytes <= tenant_sizes.ZYGOTE_DATA_BYTES:
        raise tenancy.place.at("donation").error(
            f"a donation of {show_size(tenancy.donation_bytes)} leaves no room for a TA, as the"
            f" tenant's OS may take {show_size(tenant_sizes.ZYGOTE_DATA_BYTES)} of it"
        )


def _check_loader(rules: Rules, tenancy: Tenancy) -> None:
    linux = rules.partition(LINUX)
    needed_pages = fixed_pages(rules, linux) + tenant_sizes.loading_pages()
    if (needed_bytes := needed_pages * abi()["BH_PAGE_BYTES"]) > linux.memory_bytes:
        raise linux.place.at("memory").error(
            f"{LINUX} has {show_size(linux.memory_bytes)} of memory, but needs"
            f" {show_size(needed_bytes)} while it loads one of the tenants of {tenancy.place}"
        )


def _check_window(tenancy: Tenancy) -> None:
    least_bytes = tenant_sizes.least_window_bytes(tenancy.count, tenancy.donation_bytes)
    most_bytes = abi()["BH_MAX_WINDOW_PAGES"] * abi()["BH_PAGE_BYTES"]
    needs = (
        f"{tenancy.count} x {show_size(tenancy.donation_bytes)} of donations"
        f" need a window of {show_size(least_bytes)}"
    )
    if least_bytes > most_bytes:
        cause = f"{needs}, over the limit of {show_size(most_bytes)}"
        raise tenancy.place.at("donation").error(cause)
    if least_bytes > tenancy.window_bytes:
        raise tenancy.place.at("window").error(f"{needs}, not {show_size(tenancy.window_bytes)}")
