"""The live publisher, with the test in the rig's place. scenarios/influx has real guests."""

import time
from threading import Event

import pytest

from bulkhead.results.influx import Client, Endpoint, live, publish
from bulkhead.results.influx.live import Reached, publishing
from bulkhead.results.run import Pair

from .made import HEADER, RATE, busy_second, contents, make_run, record, rows
from .mocks import TOKEN, Version3, serving

PAIR = Pair(id="p", role="control")
UNJUDGED = {"complete": False, "verdict": "error", "end_s": 0.0, "ticks_per_second": 0}


@pytest.fixture(autouse=True)
def _eager(monkeypatch):
    monkeypatch.setattr(live, "_INTERVAL_S", 0.02)


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path / "one", [], tabulated=False, pair=PAIR, **UNJUDGED)


@pytest.fixture
def mock():
    with serving(Version3()) as served:
        served.client = Client(Endpoint.parse(served.url, {"INFLUX_TOKEN": TOKEN}), timeout_s=600)
        yield served


def wait_for(condition):
    """The limit is only so that a failure ends."""
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def grow(run, publisher, until_bytes=None, guest_s=1.0):
    # Linux can claim a job of any time, and the table of jobs leaves this one out.
    trace = HEADER + record(0, "DONE", b=5000, c=5000) + b"".join(busy_second())
    with (run.folder / "trace.bin").open("ab") as file:
        file.write(trace[file.tell() : until_bytes])
    publisher.turned(run, Reached(guest_s, RATE))


def judge(run, publisher):
    run = run.saved(complete=True, verdict="held", end_s=1.0, ticks_per_second=RATE)
    publisher.judged(run)
    return run


def conclude(run):
    return run.saved(verdict="error", pair=PAIR.model_copy(update={"outcome": "error"}))


def test_points_arrive_on_the_way_and_end_as_a_later_publish_has_them(new_database, run):
    database, fresh, said = new_database(), new_database(), []
    database.query(f"CREATE DATABASE {database.endpoint.database}")
    with publishing(database, said.append) as publisher:
        # This ends within a record, and among three of one time.
        grow(run, publisher, len(HEADER) + 32 * (1 + 8 * 10 + 5) + 9, guest_s=0.21)
        wait_for(lambda: len(rows(database, "memory")) == 31)
        wait_for(lambda: rows(database, "jobs") and rows(database, "cpu"))
        assert [it["complete"] for it in rows(database, "runs")] == [False]
        grow(run, publisher)
        wait_for(lambda: len(rows(database, "memory")) == 150)
        run = judge(run, publisher)
        wait_for(lambda: rows(database, "runs")[0]["verdict"] == "held")
        run = conclude(run)
    publish(run, fresh)
    assert contents(database) == contents(fresh)
    assert not said


def test_3_x_is_never_sent_two_values_for_one_field(mock, run):
    def count(measurement):
        return sum(name == measurement for name, _, _ in list(mock.points))

    with publishing(mock.client, pytest.fail) as publisher:
        grow(run, publisher)
        wait_for(lambda: count("jobs") == 30)
        run = judge(run, publisher)
        wait_for(lambda: count("jobs") == 50)
        conclude(run)
    assert count("runs") == 1
    assert not mock.changed


def test_a_hanging_server_does_not_hold_up_the_rig(mock, run):
    asked, freed = Event(), Event()
    mock.mishap = lambda handler: asked.set() or not freed.wait()
    with publishing(mock.client, pytest.fail) as publisher:
        try:
            grow(run, publisher)
            wait_for(asked.is_set)
            for _ in range(1000):
                publisher.turned(run, Reached(1.0, RATE))
            judge(run, publisher)
            assert not mock.points
        finally:
            freed.set()
    assert sum(name == "memory" for name, _, _ in mock.points) == 150


def test_a_server_that_comes_back_gets_what_it_missed(mock, run):
    said = []
    mock.mishap = lambda handler: True
    with publishing(mock.client, said.append) as publisher:
        grow(run, publisher)
        wait_for(lambda: said)
        run = judge(run, publisher)
        mock.mishap = lambda handler: False
    arrived = len(mock.points)
    assert publish(run, mock.client) == arrived
    assert len(said) == 1


def test_with_the_server_down_a_run_is_kept_and_the_user_is_told(dead_url, run):
    said = []
    with publishing(Client(Endpoint.parse(dead_url)), said.append) as publisher:
        grow(run, publisher)
        assert not publisher.release(judge(run, publisher))
    assert "cannot be reached" in said[0]
    assert "1 of 1. Nothing is lost: `bulkhead publish`" in said[1]


def test_a_run_that_was_cut_short_is_published_as_such(database, run):
    def interrupted():
        with publishing(database, pytest.fail) as publisher:
            grow(run, publisher)
            run.saved(sentence="Cut.", end_s=1.0, ticks_per_second=RATE)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(it["complete"], it["sentence"]) for it in rows(database, "runs")] == [(False, "Cut.")]
    assert len(rows(database, "memory")) == 150


def test_jobs_are_not_lost_when_the_run_goes_on_during_a_send(new_database, run, monkeypatch):
    database, heading = new_database(), live.heading
    database.query(f"CREATE DATABASE {database.endpoint.database}")
    with publishing(database, print) as publisher:

        def overtaken(*arguments):
            grow(run, publisher)
            return heading(*arguments)

        monkeypatch.setattr(live, "heading", overtaken)
        grow(run, publisher, len(HEADER), guest_s=0.0)
        wait_for(lambda: len(rows(database, "memory")) == 150)
        wait_for(lambda: rows(database, "jobs"))


def test_a_run_that_took_no_turns_is_published_once_it_is_judged(database, run):
    said = []
    with publishing(database, said.append) as publisher:
        publisher.judged(run.saved(complete=True, verdict="held", system="optee", rules={}))
    assert said == []
    assert [each["system"] for each in rows(database, "runs")] == ["optee"]
