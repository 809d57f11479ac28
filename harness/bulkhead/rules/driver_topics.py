"""The topics between a driver, its bus and its twin, which follow from the driver's table."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from bulkhead.abi import abi
from bulkhead.rules.driver_checks import sampler
from bulkhead.rules.model import LINUX, Driver, Program, Publisher, Rules, Topic
from bulkhead.rules.units import SECOND_US

_TRANSACTIONS_PER_SAMPLE = 5
_SPARE_TRANSACTIONS_PER_S = 1000  # for a probe, polling, and what the twin asks
_BUS_BURST = 64
# Whatever Linux asks is served on the driver's budget.
_FROM_LINUX_PER_S, _FROM_LINUX_BURST = 100, 8
_TO_LINUX_PER_S, _TO_LINUX_BURST = 400, 16
# Each side waits for its answer, so few messages are ever unread, however high the rate.
_MOST_SLOTS = 16


def with_driver_topics(rules: Rules) -> Rules:
    """They come last, so a driver moves no other topic's index."""
    topics = {each.name: each for each in rules.topics}
    for program in rules.programs:
        for topic in topics_of(rules, program):
            if len(topic.name) > (most := abi()["BH_NAME_BYTES"] - 1):
                raise program.place.error(
                    f"the driver '{program.name}' needs a topic '{topic.name}', whose name has "
                    f"{len(topic.name)} bytes, over the limit of {most}"
                )
            if taken := topics.get(topic.name):
                raise taken.place.error(
                    f"topic '{topic.name}' belongs to the driver '{program.name}' at "
                    f"{program.place}, and cannot be declared"
                )
            if len(topics) >= (most := abi()["BH_MAX_TOPICS"]):
                raise topic.place.error(
                    f"'{topic.name}' of the driver '{program.name}' makes {most + 1} topics, "
                    f"over the limit of {most}"
                )
            topics[topic.name] = topic
    return replace(rules, topics=tuple(topics.values()))


def declared_topics(rules: Rules) -> list[Topic]:
    derived = {topic.name for program in rules.programs for topic in topics_of(rules, program)}
    return [each for each in rules.topics if each.name not in derived]


def topics_of(rules: Rules, program: Program) -> list[Topic]:
    return list(_topics(rules, program, program.driver)) if program.driver else []


def _topics(rules: Rules, program: Program, driver: Driver) -> Iterator[Topic]:
    own, place = program.partition, program.place.at("driver")
    samples_per_s = sampler(rules, program, driver).rate_per_s

    def one_way(
        suffix: str, struct: str, sender: str, receiver: str, rate: Fraction | int, burst: int = 0
    ) -> Topic:
        return Topic(
            name=f"{program.name}-{suffix}",
            message_bytes=abi().sizeof(struct),
            publishers=(Publisher(sender, Fraction(min(rate, SECOND_US)), place),),
            subscribers=(receiver,),
            timed=False,
            place=place,
            least_burst=burst,
            most_slots=_MOST_SLOTS if burst else 0,
        )

    if driver.bus:
        [bus] = (each.partition for each in rules.programs if each.name == driver.bus)
        rate = _SPARE_TRANSACTIONS_PER_S + _TRANSACTIONS_PER_SAMPLE * samples_per_s
        yield one_way("to-bus", "bh_i2c_request", own, bus, rate, _BUS_BURST)
        # Each request has its reply, and may also make the chip raise its interrupt again.
        yield one_way("from-bus", "bh_i2c_reply", bus, own, 2 * rate, 2 * _BUS_BURST)
    if program.is_process:
        return
    yield one_way("to-linux", "bh_twin_message", own, LINUX, _TO_LINUX_PER_S, _TO_LINUX_BURST)
    yield one_way("from-linux", "bh_twin_message", LINUX, own, _FROM_LINUX_PER_S, _FROM_LINUX_BURST)
    if driver.share:
        yield one_way("shared", "bh_sample", own, LINUX, samples_per_s)
