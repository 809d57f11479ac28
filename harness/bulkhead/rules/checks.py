"""Whether the machine can give everything that the rules promise."""

from collections.abc import Sequence
from fractions import Fraction

from bulkhead.abi import abi
from bulkhead.rules import devices, memory, rings
from bulkhead.rules.channels import channel_warnings
from bulkhead.rules.driver_checks import driver_warnings
from bulkhead.rules.jar import jar_warnings
from bulkhead.rules.model import LINUX, Partition, Rules, Topic
from bulkhead.rules.platforms import Platform
from bulkhead.rules.schedule import response_time_us, rivals, worst_response_us
from bulkhead.rules.tenant_checks import tenancy_warnings
from bulkhead.rules.units import show_rate, show_share, show_time


def check_partitions(partitions: Sequence[Partition], platform: Platform) -> None:
    """Take the partitions as they were written, so that the later of two gets the blame."""
    for index, partition in enumerate(partitions):
        _check_cpu(partition, partitions[:index])
        memory.check_total(partitions[: index + 1], platform)
    devices.check_owners(partitions)


def check_system(rules: Rules) -> None:
    for topic in rules.topics:
        _check_rings(rules, topic)
    for partition in rules.partitions:
        _check_response(rules, partition)
        _check_instances(rules, partition)
    _check_portals(rules)
    memory.check_memory(rules)
    devices.check_shares(rules)
    for program in rules.programs_in(LINUX):
        if not program.is_process:
            raise program.place.at("partition").error(
                f"'{program.name}' cannot be an enclave of {LINUX}; use [process.{program.name}]"
            )


def check_linux_handles(rules: Rules) -> None:
    """Linux's processes share one table of handles, which must hold all that it is promised."""
    handles, most = len(rules.devices_of(LINUX)) + 1, abi()["BH_MAX_HANDLES"]
    for topic in rules.topics:
        if topic.is_pattern:
            handles += topic.most_open(LINUX)
        elif LINUX in (*topic.subscribers, *(each.partition for each in topic.publishers)):
            handles += 1
        if handles > most:
            raise topic.place.at("most_open", LINUX).error(
                f"with '{topic.name}', the topics and devices of {LINUX} could take {handles} "
                f"handles at once, over the limit of {most}"
            )


def warnings(rules: Rules) -> list[str]:
    """What sound rules still leave open to attack, or are unlikely to mean."""
    kinds = (_dma_warnings, tenancy_warnings, driver_warnings, channel_warnings, jar_warnings)
    return [warning for of_kind in kinds for warning in of_kind(rules)]


def _dma_warnings(rules: Rules) -> list[str]:
    if not rules.partition(LINUX).dma:
        return []
    exposed = ", ".join(f"'{each.name}'" for each in rules.partitions if each.fenced_bytes)
    return [
        f"{LINUX} has a DMA master, which the fence does not stop: secure RAM holds, "
        f"but fenced RAM (used by {exposed or 'no partition'}), the fence and the devices do not"
    ]


def _check_cpu(partition: Partition, earlier: Sequence[Partition]) -> None:
    cpu = partition.place.at("cpu")
    if partition.budget_us > partition.period_us:
        raise cpu.at("budget").error(
            f"partition '{partition.name}' has a budget of {show_time(partition.budget_us)}, "
            f"over its period of {show_time(partition.period_us)}"
        )
    for other in earlier:
        if other.priority == partition.priority:
            raise cpu.at("priority").error(
                f"partition '{partition.name}' has priority {partition.priority}, "
                f"and so has '{other.name}' at {other.place.at('cpu', 'priority')}"
            )
    for core in partition.cores:
        sharing = [each for each in (*earlier, partition) if core in each.cores]
        if (total := sum((each.cpu_share for each in sharing), Fraction())) > 1:
            shares = ", ".join(f"'{each.name}' {show_share(each.cpu_share)}" for each in sharing)
            where = f" on core {core}" if core else ""
            raise cpu.at("budget").error(
                f"budgets{where} add up to {show_share(total)}, over 100%: {shares}"
            )


def _check_response(rules: Rules, partition: Partition) -> None:
    response_us = worst_response_us(rules, partition)
    if response_us > partition.period_us:
        higher = max(rivals(rules, partition), key=lambda each: response_time_us(partition, each))
        others = ", ".join(f"'{each.name}' ({_cpu(each)})" for each in higher)
        raise partition.place.at("cpu").error(
            f"partition '{partition.name}' can miss its budget ({_cpu(partition)}): "
            f"behind {others} it may need {show_time(response_us)} or more"
        )


def _cpu(partition: Partition) -> str:
    return f"{show_time(partition.budget_us)} every {show_time(partition.period_us)}"


def _check_instances(rules: Rules, partition: Partition) -> None:
    enclaves = threads = 0
    for program in rules.programs_in(partition.name):
        if program.is_process:
            continue
        enclaves += program.instances
        threads += program.total_threads
        holds = f"with '{program.name}', partition '{partition.name}' could hold"
        if enclaves > (most := abi()["BH_MAX_PARTITION_ENCLAVES"]):
            cause = f"{holds} {enclaves} enclaves at once, over the limit of {most}"
            raise program.place.at("instances").error(cause)
        if threads > (most := abi()["BH_MAX_PARTITION_THREADS"]):
            cause = f"{holds} {threads} threads at once, over the limit of {most}"
            raise program.place.at("threads").error(cause)


def _check_portals(rules: Rules) -> None:
    portals, most = 0, abi()["BH_MAX_PORTALS"]
    for program in rules.programs:
        portals += program.portals
        if portals > most:
            raise program.place.at("shared").error(
                f"with '{program.name}', {portals} enclaves could share memory with {LINUX} "
                f"at once, over the limit of {most}"
            )


def _check_rings(rules: Rules, topic: Topic) -> None:
    slots = max((ring.slots for ring in rings.rings_of(rules, topic)), default=0)
    if slots > (most := abi()["BH_RING_MAX_SLOTS"]):
        fastest = max(topic.publishers, key=lambda publisher: publisher.rate_per_s)
        rates = ", ".join(
            f"'{each.partition}' sends {show_rate(each.rate_per_s)} "
            f"in bursts of {rings.bucket(rules, topic, each).burst}"
            for each in topic.publishers
        )
        gap = show_time(rings.longest_gap_us(rules, topic))
        raise fastest.place.error(
            f"topic '{topic.name}' needs a ring of {slots} slots, over the limit of {most}: "
            f"{rates}, and a subscriber may be away for {gap}"
        )
