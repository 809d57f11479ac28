"""Response-time analysis of partitions."""

from collections.abc import Sequence
from math import gcd

from bulkhead.rules.model import EDF, Partition, Rules


def worst_response_us(rules: Rules, partition: Partition) -> int:
    """Under EDF, budgets that add up to no more than the core are all served by their deadlines."""
    if rules.policy == EDF:
        return partition.period_us
    return max(response_time_us(partition, higher) for higher in rivals(rules, partition))


def rivals(rules: Rules, partition: Partition) -> list[list[Partition]]:
    """On each of its cores, the partitions of higher priority."""
    higher = rules.partitions[: rules.partition_index(partition.name)]
    return [[each for each in higher if core in each.cores] for core in partition.cores]


def response_time_us(partition: Partition, higher: Sequence[Partition]) -> int:
    """How long after a refill a partition that is ready may take to get all of its budget.

    The search stops at the first figure beyond the period, which then means a miss.
    """
    response_us = partition.budget_us
    while response_us <= partition.period_us:
        taken_us = sum(_taken_us(other, partition, response_us) for other in higher)
        if partition.budget_us + taken_us == response_us:
            break
        response_us = partition.budget_us + taken_us
    return response_us


def _taken_us(other: Partition, partition: Partition, window_us: int) -> int:
    """The most that `other` can run in a window that opens at one of `partition`'s refills.

    It may spend one budget at the end of its period and the next straight after, which counts as
    release jitter. All periods start together, so the window opens no nearer to the end of the
    other's period than the two periods' greatest common divisor.
    """
    jitter_us = other.period_us - max(other.budget_us, gcd(other.period_us, partition.period_us))
    return -(-(window_us + jitter_us) // other.period_us) * other.budget_us
