"""Sizes each topic's rings so that no subscriber is lapped at the permitted rates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil

from bulkhead.abi import abi
from bulkhead.rules.model import LINUX, Partition, Publisher, Rules, Topic
from bulkhead.rules.units import SECOND_US

_MIN_BURST = 2
_MIN_SPARES = 2
_MIN_LINUX_SPARES = 8
# The kernel's objects, in slabs of a page: a port for each topic that a partition may have open,
# and an entry too if the topic is made at run time. Portals share the entries' slabs.
_PORTS_PER_PAGE, _ENTRIES_PER_PAGE = 6, 9


@dataclass(frozen=True)
class Bucket:
    """The token bucket with which the kernel limits a publishing partition."""

    interval_us: int
    burst: int


@dataclass(frozen=True)
class Ring:
    topic: str
    publisher: str | None  # None for the ring between partitions, which the kernel writes
    payer: str | None  # None for Linux's own, which lie in Linux's memory
    slots: int
    spares: int
    message_bytes: int
    count: int = 1  # for a pattern, one for each topic that the partition may have open

    @property
    def size_bytes(self) -> int:
        """As firmware/abi/ring.h lays it out."""
        align = abi()["BH_RING_ALIGN"]
        buffer_bytes = abi().sizeof("bh_envelope") + ceil(self.message_bytes / align) * align
        buffers = self.slots + self.spares
        return abi().sizeof("bh_ring_header") + 8 * self.slots + buffers * buffer_bytes

    @property
    def pages(self) -> int:
        """Of each one."""
        return ceil(self.size_bytes / abi()["BH_PAGE_BYTES"])


def bucket(rules: Rules, topic: Topic, publisher: Publisher) -> Bucket:
    # Served late in one period after early in the last, a partition has two periods' worth to send.
    gap_us = 2 * rules.partition(publisher.partition).period_us
    return Bucket(
        interval_us=max(1, SECOND_US // publisher.rate_per_s),
        burst=max(_MIN_BURST, topic.least_burst, ceil(publisher.rate_per_s * gap_us / SECOND_US)),
    )


def longest_gap_us(rules: Rules, topic: Topic) -> int:
    """Between two turns of the slowest subscriber: early in one period, late in the next."""
    periods_us = [rules.partition(name).period_us for name in topic.subscribers]
    periods_us += [each.period_us for each in rules.programs if each.partition in topic.subscribers]
    return 2 * max(periods_us, default=0)


def own_ring(rules: Rules, topic: Topic, publisher: Publisher) -> Ring:
    """The ring that one partition's programs write."""
    name = publisher.partition
    threads = sum(program.total_threads for program in rules.programs_in(name))
    spares = max(threads, _MIN_LINUX_SPARES if name == LINUX else _MIN_SPARES)
    return Ring(
        topic=topic.name,
        publisher=name,
        payer=None if name == LINUX else name,
        slots=_slots(rules, topic, [publisher]),
        spares=min(spares, abi()["BH_RING_MAX_SPARES"]),
        message_bytes=topic.message_bytes,
        count=topic.most_open(name) if topic.is_pattern else 1,
    )


def crossing_ring(rules: Rules, topic: Topic) -> Ring | None:
    """The ring between partitions, if any message has to cross."""
    publishers = [publisher.partition for publisher in topic.publishers]
    if not any(sender != receiver for sender in publishers for receiver in topic.subscribers):
        return None
    payers = (set(topic.subscribers) - {LINUX}) or (set(publishers) - {LINUX})
    return Ring(
        topic=topic.name,
        publisher=None,
        payer=min(payers, key=rules.partition_index),
        slots=_slots(rules, topic, topic.publishers),
        spares=1,
        message_bytes=topic.message_bytes,
    )


def rings_of(rules: Rules, topic: Topic) -> list[Ring]:
    crossing = crossing_ring(rules, topic)
    own = [own_ring(rules, topic, publisher) for publisher in topic.publishers]
    if not crossing:
        return own
    if not topic.is_pattern:
        return [*own, crossing]
    # Any partition may be the first to open a name, so each brings a ring for it.
    limits = topic.open_limits
    return own + [replace(crossing, payer=each.partition, count=each.most_open) for each in limits]


def all_rings(rules: Rules) -> list[Ring]:
    return [ring for topic in rules.topics for ring in rings_of(rules, topic)]


def fixed_pages(rules: Rules, partition: Partition) -> int:
    """What topics, portals and device queues take of a partition's secure RAM from boot."""
    paid = [ring for ring in all_rings(rules) if ring.payer == partition.name]
    open_topics = sum(topic.most_open(partition.name) for topic in rules.topics)
    named_topics = sum(
        not topic.is_pattern
        and partition.name in {*topic.subscribers, *(each.partition for each in topic.publishers)}
        for topic in rules.topics
    )
    portals = sum(program.portals for program in rules.programs_in(partition.name))
    return (
        sum(ring.count * ring.pages for ring in paid)
        + ceil((named_topics + open_topics) / _PORTS_PER_PAGE)
        + ceil((open_topics + portals) / _ENTRIES_PER_PAGE)
        + len(partition.devices) * abi()["BH_DEVICE_QUEUE_PAGES"]
    )


def _slots(rules: Rules, topic: Topic, publishers: Iterable[Publisher]) -> int:
    gap_us = longest_gap_us(rules, topic)
    buckets = [bucket(rules, topic, publisher) for publisher in publishers]
    messages = sum(ceil(gap_us / each.interval_us) + each.burst for each in buckets)
    messages = min(messages, topic.most_slots or messages)
    return max(abi()["BH_RING_MIN_SLOTS"], 1 << (messages - 1).bit_length())
