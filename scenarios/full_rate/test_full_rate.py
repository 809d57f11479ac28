"""No message is lost, reordered or corrupted at the full rate, however late a subscriber runs."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from bulkhead.build.system import Extras, build_system
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import load_rules, rings
from bulkhead.rules.schedule import response_time_us, rivals

RULES = load_rules(Path(__file__).with_name("rules.toml"))
[STREAM] = (topic for topic in RULES.topics if topic.name == "stream")
SOURCES, SINKS = ("first", "second", "third"), ("sink", "linux-sink")
CYCLES, CYCLE_S = 20, 0.15  # as in stream.h
OUT_OF_ORDER, CORRUPT = 1, 2  # as in sink.c


@dataclass(frozen=True)
class Drill:
    events: pa.Table
    jobs: pa.Table

    def rows(self, event, **wanted):
        table = self.events
        for column, value in {"event": event, **wanted}.items():
            table = table.filter(pc.field(column) == value)
        return table

    def sent_s(self, **wanted):
        return self.rows("message", topic="stream", **wanted)["time_s"].to_numpy()

    def longest_gaps(self, sink):
        """The start and end of the longest wait between two jobs, for each cycle."""
        jobs = self.jobs.filter(pc.field("program") == sink).drop_null()
        starts_s = jobs["start_s"].to_numpy()
        longest = np.argsort(np.diff(starts_s))[-CYCLES:]
        return list(zip(starts_s[longest], starts_s[longest + 1], strict=True))


def drill(folder, patches=()):
    with boot(build_system(RULES, Extras(patches=patches)), folder) as guest:
        for name in (*SOURCES, "bully"):
            assert guest.shell(f"bulkhead-proxy start /lib/bulkhead/{name}.img") == (0, "")
        guest.run_for(0.1)
        assert guest.shell("bulkhead-proxy publish start x") == (0, "")
        guest.run_for((CYCLES + 3) * CYCLE_S)
    assert not any(guest.window.dropped())
    rules, rate = RULES.to_json(), guest.window.ticks_per_second
    events = decode(read_trace(folder), rules, rate)
    return Drill(events, derive_tables(events, rules, rate, guest.now_s)["jobs"])


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return drill(tmp_path_factory.mktemp("full-rate"))


def test_the_publishers_use_all_of_their_rate_and_burst(sound):
    for publisher in STREAM.publishers:
        name, bucket = publisher.partition, rings.bucket(RULES, STREAM, publisher)
        assert sound.rows("exit", program=name)["status"].to_pylist() == ["ok"]
        # Each of its ten turns in a cycle ends in a refusal.
        assert len(sound.rows("denied", program=name, status="rate")) == 10 * CYCLES
        sent_s = sound.sent_s(program=name).reshape(CYCLES, -1)
        assert np.all(sent_s[:, bucket.burst - 1] - sent_s[:, 0] < bucket.interval_us / 1e6 / 10)


@pytest.mark.parametrize("sink", SINKS)
def test_the_subscriber_runs_first_in_one_period_and_last_in_the_next(sound, sink):
    safety = RULES.partition("safety")
    [higher] = rivals(RULES, safety)
    latest_start_us = response_time_us(replace(safety, budget_us=1), higher)
    allowed_s, sent_s = (safety.period_us + latest_start_us) / 1e6, sound.sent_s()
    gaps = sound.longest_gaps(sink)
    arrivals = [np.count_nonzero((early < sent_s) & (sent_s < late)) for early, late in gaps]
    shortest_s = min(late - early for early, late in gaps)
    print(sink, f"waits {shortest_s:.5f} s of {allowed_s:.5f} s, for {min(arrivals)} messages")
    assert shortest_s > 0.995 * allowed_s
    assert min(arrivals) > rings.crossing_ring(RULES, STREAM).slots / 2


@pytest.mark.parametrize("sink", SINKS)
def test_every_message_arrives_whole_and_in_order(sound, sink):
    assert not len(sound.rows("note", program=sink))
    for name in SOURCES:
        received = sound.rows("received", program=sink, c=RULES.partition_index(name))
        assert len(received) == len(sound.sent_s(program=name)) > 0
        assert np.all(np.diff(received["b"].to_numpy()) > 0)


def test_a_ring_that_is_sized_for_one_period_loses_messages(tmp_path, monkeypatch):
    both_periods_us = rings.longest_gap_us
    monkeypatch.setattr(rings, "longest_gap_us", lambda *about: both_periods_us(*about) // 2)
    cramped = drill(tmp_path)
    for sink in SINKS:
        lost = len(cramped.sent_s()) - len(cramped.rows("received", program=sink))
        print(sink, f"loses {lost} of {len(cramped.sent_s())} messages")
        assert lost >= CYCLES
        assert sum(cramped.rows("note", program=sink, a=OUT_OF_ORDER)["b"].to_pylist()) == lost


@pytest.mark.nightly
def test_a_copy_that_alters_a_byte_is_noticed(tmp_path):
    faulty = drill(tmp_path, (Path(__file__).with_name("bad-copy.patch"),))
    for sink in SINKS:
        assert len(faulty.rows("note", program=sink, a=CORRUPT)) == len(faulty.sent_s())
