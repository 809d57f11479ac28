"""The same programs and topics with nothing between them: the control of most experiments."""

from dataclasses import replace
from fractions import Fraction

from bulkhead.rules.checks import check_system
from bulkhead.rules.driver_checks import check_drivers
from bulkhead.rules.driver_topics import declared_topics, with_driver_topics
from bulkhead.rules.drivers import NATIVE_DRIVER, RUNTIME
from bulkhead.rules.model import BOOT, LINUX, RIGHTS, OpenLimit, Program, Publisher, Rules, Topic
from bulkhead.rules.schema import MAX_OPEN
from bulkhead.rules.sources import names_io_library
from bulkhead.rules.tenants import TENANT_OS


def as_linux_processes(rules: Rules) -> Rules:
    """Give Linux the whole machine, and make a process of each enclave that starts at boot.

    A driver's modules go into Linux's kernel, and its bus becomes a process however it starts.
    Tenants are left out, and so is a channel without its enclave. Nothing is guarded or confined.
    """
    linux = rules.partition(LINUX)
    owned = {device for each in rules.partitions for device in each.devices}
    unused_buses = set(rules.platform.buses) - owned
    everything = replace(
        linux,
        budget_us=linux.period_us,
        memory_bytes=rules.platform.pool_bytes,
        devices=tuple(each for each in rules.platform.devices if each not in unused_buses),
        may=RIGHTS,
        takes_idle=True,
    )
    kept = [
        program
        for program in rules.programs
        if program.is_process or (BOOT in program.started_by and not _needs_portal(program))
    ]
    channels = [each for each in rules.channels if rules.program(each.enclave) in kept]
    kept = [each for each in kept if rules.channel_of(each.name) in (None, *channels)]
    buses = {each.driver.bus for each in kept if each.driver}
    processes = tuple(_as_process(it) for it in rules.programs if it in kept or it.name in buses)
    derived = Rules(
        rules.platform,
        (everything,),
        processes,
        tuple(map(_within_linux, declared_topics(rules))),
        cores=rules.cores,
        simulations=rules.simulations,
        channels=tuple(replace(each, guarded=False) for each in channels),
        jar=rules.jar and replace(rules.jar, confined=False),
    )
    check_drivers(derived)
    derived = with_driver_topics(derived)
    check_system(derived)
    return derived


def _needs_portal(program: Program) -> bool:
    """A process has none, and so can be no tenant, nor use the library for files and sockets."""
    if program.source == TENANT_OS:
        return True
    is_own_code = not (program.static or program.driver)
    return bool(program.shared_bytes) and is_own_code and names_io_library(program.source)


def _as_process(program: Program) -> Program:
    return replace(
        program,
        is_process=True,
        partition=LINUX,
        source=NATIVE_DRIVER if program.source == RUNTIME else program.source,
        started_by=(),
        restarts=0,
        core=0,
        shared_bytes=0,
        guarded_by="",
    )


def _within_linux(topic: Topic) -> Topic:
    rate_per_s = sum((publisher.rate_per_s for publisher in topic.publishers), Fraction())
    publishers = (Publisher(LINUX, rate_per_s, topic.place),) if rate_per_s else ()
    most_open = min(MAX_OPEN, sum(limit.most_open for limit in topic.open_limits))
    limits = (OpenLimit(LINUX, most_open, topic.place),) if most_open else ()
    return replace(topic, publishers=publishers, subscribers=(LINUX,), open_limits=limits)
