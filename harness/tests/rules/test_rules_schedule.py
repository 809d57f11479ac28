"""The response-time analysis against a scheduler stepped one tick at a time."""

import itertools
import random
from math import lcm
from types import SimpleNamespace

from bulkhead.rules.schedule import response_time_us


def server(budget, period):
    return SimpleNamespace(budget_us=budget, period_us=period)


def simulated_response(victim, higher):
    """The worst over the victim's periods, with the others saving their budgets until it opens."""
    worst = 0
    cycle = lcm(victim.period_us, *(each.period_us for each in higher))
    for start in range(0, cycle, victim.period_us):
        left, needed = [each.budget_us for each in higher], victim.budget_us
        now = start
        while needed and now <= start + victim.period_us:
            for index, each in enumerate(higher):
                if now % each.period_us == 0:
                    left[index] = each.budget_us
            running = next((index for index, budget in enumerate(left) if budget), None)
            if running is None:
                needed -= 1
            else:
                left[running] -= 1
            now += 1
        worst = max(worst, now - start)
    return worst


def test_no_admitted_partition_is_served_later_than_the_analysis_says():
    chance, admitted = random.Random(1), 0
    for _ in range(2000):
        periods = chance.choices([4, 5, 6, 8, 9, 10, 12, 15, 20, 30], k=chance.randint(2, 4))
        victim, *higher = (server(chance.randint(1, period // 3), period) for period in periods)
        bound = response_time_us(victim, higher)
        if bound <= victim.period_us:
            admitted += 1
            assert simulated_response(victim, higher) <= bound, (victim, higher)
    assert admitted > 500


def test_periods_that_divide_each_other_can_fill_the_cpu():
    for first, second in itertools.product(range(1, 5), range(1, 9)):
        higher = [server(first, 10), server(second, 20)]
        assert response_time_us(server(40 - 4 * first - 2 * second, 40), higher) == 40
