"""The same rules with the drivers in Linux's kernel, behind the I2C adapter."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from bulkhead.rules import as_linux_processes, load_rules

pytestmark = pytest.mark.nightly

RULES = load_rules(Path(__file__).with_name("rules.toml"))
EVERY_MS = {"accel": 80, "compass": 100, "light": 500, "puppet": 50}


def sampled(booted, rules):
    with booted(rules) as linux:
        linux.until(lambda: all(len(linux.samples(each)) > 4 for each in EVERY_MS))
        assert linux.complaints() == ""
        return {each: linux.samples(each) for each in EVERY_MS}


@pytest.fixture(scope="module")
def native(booted):
    return sampled(booted, as_linux_processes(RULES))


def test_the_samples_are_those_of_the_enclaves(booted, native):
    for topic, samples in sampled(booted, RULES).items():
        # As a process, the watcher may start too late for the first.
        ours, theirs = (
            [(each.sequence, each.raw, each.value) for each in side if 1 <= each.sequence <= 4]
            for side in (samples, native[topic])
        )
        assert (ours, len(ours)) == (theirs, 4), topic


@pytest.mark.parametrize("topic", EVERY_MS)
def test_they_come_as_often_as_the_rules_say(native, topic):
    gaps_ms = [(after.time_ns - it.time_ns) / 1e6 for it, after in pairwise(native[topic][1:])]
    assert sum(gaps_ms) / len(gaps_ms) == pytest.approx(EVERY_MS[topic], rel=0.03)


def test_a_driver_that_cannot_do_as_the_rules_say_names_the_cause(booted):
    changes = {
        "accel": {"presets": (("in_accel_sampling_frequency", "13"),)},
        "compass": {"every_us": 0, "interrupt": True},
        "light": {"channels": ("in_accel_x",)},
        "puppet": {"compatible": "bulkhead,other"},
    }
    causes = {
        "accel": "cannot set in_accel_sampling_frequency to 13: Invalid argument",
        "compass": "the driver has no trigger for its chip's interrupt",
        "light": "the driver has no channel in_accel_x",
        "puppet": "no driver has made an IIO device of the bulkhead,other at 0x50",
    }
    rules = as_linux_processes(RULES)
    programs = tuple(
        replace(each, driver=replace(each.driver, **changes[each.name])) if each.driver else each
        for each in rules.programs
    )
    with booted(replace(rules, programs=programs)) as linux:
        linux.until(lambda: all(map(linux.log, causes)), limit_s=30)
        assert {name: linux.log(name)[0].partition(";")[0] for name in causes} == causes
