"""No lock is held for longer than docs/cores.md says, and its bounds follow from the holds."""

import re

import pytest

from bulkhead.build.compiler import kernel_unit
from bulkhead.paths import FIRMWARE, ROOT

from .bounds import Bounds, tabulate
from .workloads import HERE, STEP, Span, crowded_spans, measure


def documented():
    """The figures of each row, after its rank and its words."""
    rows = re.findall(r"^\| `(\w+)` \|(.*)", (ROOT / "docs/cores.md").read_text(), re.MULTILINE)
    return {
        name: [int(cell.replace(",", "")) for cell in rest.split("|")[3:] if cell.strip()]
        for name, rest in rows
    }


def over_the_manual(spans):
    said = documented()
    return {
        name: row
        for name, row in tabulate(spans).items()
        if any(found > most for found, most in zip(row, said[name], strict=True))
    }


@pytest.fixture(scope="module")
def spans(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("locks"))


@pytest.mark.nightly
def test_no_hold_or_bound_is_over_the_manuals(spans):
    assert tabulate(spans).keys() == documented().keys()
    assert not over_the_manual(spans)


@pytest.mark.nightly
def test_the_workloads_reach_every_place_that_takes_a_lock(spans):
    places = {
        f"{file.relative_to(FIRMWARE)}:{number}"
        for file in kernel_unit(FIRMWARE).sources
        if file.name != "ns16550.c"  # not used in lockstep
        for number, line in enumerate(file.read_text().splitlines(), start=1)
        if "HOLD(" in line
    }
    assert {each.place for each in spans} == places | {STEP}


@pytest.mark.nightly
def test_a_longer_hold_is_found(tmp_path):
    slowed = crowded_spans(tmp_path / "run", "edf", [HERE / "slow-pool.patch"])
    assert "pool" in over_the_manual(slowed)
    assert "asids" not in over_the_manual(slowed)


def test_the_bounds_of_a_case_that_can_be_worked_on_paper():
    outer = Span("a.c:1", "outer", 1, 1000, (0, 0, 2, 0))
    inner = Span("a.c:2", "inner", 2, 100, (0, 0, 0, 0))
    core = Span("a.c:3", "core", 3, 10, (0, 0, 0, 0))
    step = Span(STEP, STEP, 0, 1500, (0, 1, 2, 1))
    spans = [outer, inner, core, step]
    four = Bounds(4, spans)
    assert four.wait(2, free=4) == 300
    # The three holders ahead have none, one and two rivals for each of their inner locks.
    assert four.wait(1, free=4) == 1000 + 1200 + 1400
    assert four.longest(STEP) == 1500 + 3600 + 2 * 300 + 30 + 3 * (30 + 10)
    assert tabulate(spans) == {
        "core": [10, 10, 10],
        "inner": [100, 100, 100],
        "outer": [1000, 1200, 1600],
        STEP: [1500, 2730, 5850],
        "lateness": [2730 + 5000 + 8 * 10 + 7 * (10 + 10), 5850 + 5000 + 8 * 30 + 7 * (10 + 30)],
    }
