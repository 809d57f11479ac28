"""The station's orders and its judge, against a drone that is played here."""

import ssl
from contextlib import suppress
from types import SimpleNamespace

import pyarrow as pa
import pytest

from bulkhead.experiments.experiment import DEMO_FLIGHT
from bulkhead.experiments.station_judge import judge_station
from bulkhead.results.station_record import Change, StationRecord
from bulkhead.station.credentials import development_credentials
from bulkhead.station.packets import Flag, Segment, Unframer, frame, pack, unpack
from bulkhead.station.protocol import header, orders_for
from bulkhead.station.server import Station

ORDER_BYTES = header().sizeof("station_order")
RETURN = Change(replaces=2, kind="return", after_s=3.0)


@pytest.fixture(scope="module")
def plan():
    return DEMO_FLIGHT.plan()


class Drone:
    """One connection, over a line that loses nothing."""

    def __init__(self, station, port):
        credentials = development_credentials()
        self.station, self.ends = station, ((2, port), (1, header()["STATION_PORT"]))
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        context = credentials.context(for_station=False)
        self.tls = context.wrap_bio(self.incoming, self.outgoing, False, credentials.station_name)
        self.sent = self.heard = 0
        self.turn(0, flags=Flag.SYN)
        for _ in range(6):
            with suppress(ssl.SSLWantReadError):
                self.tls.do_handshake()
            self.turn(0)

    def turn(self, now_s, armed_s=None, flags=Flag.ACK):
        data = self.outgoing.read(1000)
        segment = Segment(*self.ends, self.sent, self.heard, flags, 60000, data)
        self.sent += segment.length
        answers = Unframer().feed(self.station.step(now_s, frame(pack(segment)), armed_s))
        for answer in map(unpack, answers):
            if answer.destination == self.ends[0]:
                self.heard = (answer.sequence + answer.length) % 2**32
                self.incoming.write(answer.data)

    def report(self, now_s, taken, armed_s=None, version=1):
        """The serials of the orders that come in answer."""
        self.tls.write(header().pack("station_report", {"version": version, "orders_taken": taken}))
        self.turn(now_s, armed_s)
        data = b""
        with suppress(ssl.SSLWantReadError):
            while piece := self.tls.read():
                data += piece
        pieces = (data[at : at + ORDER_BYTES] for at in range(0, len(data), ORDER_BYTES))
        orders = [header().view("station_order", each) for each in pieces]
        return [each.serial for each in orders if each.kind != header()["STATION_BEAT"]]


def test_a_long_mission_goes_a_window_at_a_time_and_resumes_on_a_new_connection(plan):
    long = plan.model_copy(update={"objectives": plan.objectives * 25})
    station = Station(development_credentials().context(), orders_for(long, [RETURN]), 0)
    first = Drone(station, 1)
    assert first.report(0.1, taken=0) == list(range(64))
    assert first.report(0.2, taken=0) == []
    assert first.report(0.3, taken=10) == list(range(64, 74))
    second = Drone(station, 2)
    assert second.report(0.4, taken=50) == list(range(50, 101))
    assert second.report(3.9, taken=101, armed_s=1.0) == []
    assert second.report(4.0, taken=101, armed_s=1.0) == [101]
    assert [each["connection"] for each in station.reports] == [1, 1, 1, 2, 2, 2]
    second.report(5.0, taken=102)
    assert station.last_failure == "connection 1 ended: the drone fell silent"


def test_a_report_of_another_version_ends_the_connection(plan):
    station = Station(development_credentials().context(), orders_for(plan, []), 0)
    assert Drone(station, 1).report(0.1, taken=0, version=2) == []
    assert station.last_failure == "connection 1 ended: the drone speaks version 2"
    assert station.reports == []


def failed(plan, notes, attacks=(), **station):
    rows = [
        {"event": "note", "program": "ground-control", "a": header()[f"STATION_NOTE_{tag}"], "b": b}
        for tag, b in notes
    ]
    record = SimpleNamespace(baseline=False, attacks=attacks)
    heard = StationRecord(**{"changes": (RETURN,), "connections": 1, "reports": 5} | station)
    findings = judge_station(record, heard, plan, pa.Table.from_pylist(rows))
    sentences = {it.kind: it.sentence for it in findings.clauses if not it.held}
    return sentences, len(findings.plan.objectives)


def test_the_judge_fails_what_is_forged_and_has_no_verdict_on_what_did_not_happen(plan):
    *mission, change = (("TAKEN", each.fingerprint) for each in orders_for(plan, [RETURN]))
    assert failed(plan, [*mission, change]) == ({}, 3)
    forged = {"property": "Orders that ground control believed, and the station never sent: 2."}
    assert failed(plan, [*mission, change, ("TAKEN", 1), ("LATE", 2)]) == (forged, 3)

    due = "The station's objective 2, due 3 s after arming,"
    assert failed(plan, mission) == ({"evidence": f"{due} never came."}, 4)
    assert failed(plan, mission, attacks=("linux-crash",)) == ({}, 4)
    late = {"evidence": f"{due} came after the planner had asked for that one."}
    assert failed(plan, [*mission, ("LATE", change[1])]) == (late, 4)

    never = {"evidence": "The ground station never heard from the drone: it rained."}
    assert failed(plan, mission, reports=0, last_failure="it rained") == (never, 4)
