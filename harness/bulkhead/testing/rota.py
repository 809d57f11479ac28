"""A pytest plugin that spreads the tests marked `nightly` over the nights of a week.

Together they take longer than a night may. With `--day`, only those of that day and those of
every night are kept. A test with no such mark is always kept.
"""

from datetime import UTC, datetime
from pathlib import PurePosixPath

import pytest

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
EVERY_DAY = "all"

# The longest path that holds a test's file decides. Keep each day to 10 minutes on two cores.
ROTA = {
    EVERY_DAY: (
        "scenarios/test_attack_pairs.py",
        "scenarios/test_flights.py",
        "scenarios/test_random_worlds.py",
        "scenarios/boards",
    ),
    "mon": ("scenarios/guards", "scenarios/benchmarks", "scenarios/fuzz"),
    "tue": ("scenarios/lab", "scenarios/suites", "scenarios/posix", "scenarios/posix_files"),
    "wed": ("harness/tests", "scenarios/stock"),
    "thu": ("scenarios/drivers", "scenarios/tenants", "scenarios/own"),
    "fri": ("scenarios/guards/test_guard_attacks.py", "scenarios/cores", "scenarios/debugging"),
    "sat": (
        "scenarios/test_attack_flights.py",
        "scenarios/test_missions.py",
        "scenarios/gateway",
        "scenarios/ros",
        "scenarios/station",
    ),
    "sun": (".",),
}


def today() -> str:
    return DAYS[datetime.now(UTC).weekday()]


def day_of(file: PurePosixPath) -> str:
    """For a file's path from the top of the checkout."""
    days = {PurePosixPath(path): day for day, paths in ROTA.items() for path in paths}
    return next(days[each] for each in (file, *file.parents) if each in days)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--day",
        choices=(*DAYS, EVERY_DAY),
        default=EVERY_DAY,
        help="keep only this day's share of the nightly tests",
    )


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    day = config.getoption("day")
    kept: list[pytest.Item] = []
    others: list[pytest.Item] = []
    for item in items:
        file = PurePosixPath(item.nodeid.partition("::")[0])
        is_due = day == EVERY_DAY or day_of(file) in (day, EVERY_DAY)
        (kept if is_due or not item.get_closest_marker("nightly") else others).append(item)
    config.hook.pytest_deselected(items=others)
    items[:] = kept
