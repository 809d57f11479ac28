"""What reaches the autopilot's wire when every partition of a drone may publish on `mavlink`.

Where no aircraft answers, the planner is silent. Each sender has its own sequence number.
"""

import random
import re
import struct
from dataclasses import dataclass
from pathlib import Path

import pytest
from pymavlink.dialects.v20 import all as mavlink

from bulkhead.build.system import Extras, build_system
from bulkhead.flight.plan import plan_flight
from bulkhead.flight.settings import drone_settings
from bulkhead.flight.simulator import Simulator
from bulkhead.paths import DATASETS, FIRMWARE
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import as_linux_processes, load_rules
from bulkhead.testing import dangerous
from bulkhead.testing.dangerous import GROUND_STATION, OTHER_PARTITION, PLANNER

HERE = Path(__file__).parent
HOP = DATASETS / "missions/hop.waypoints"
MARKS = {"linux": 201, "mission": 202, "safety": 203}
GATEWAY = 191
EVERY_NAME = (OTHER_PARTITION, PLANNER, GROUND_STATION)


@dataclass(frozen=True)
class Script:
    messages: list[bytes]
    batch: int = 2
    jobs_between: int = 1
    start_s: float = 1

    def pack(self):
        header = (round(1000 * self.start_s), self.jobs_between, self.batch, len(self.messages))
        records = (struct.pack("<H", len(each)) + each for each in self.messages)
        return struct.pack("<4I", *header) + b"".join(records)


@dataclass(frozen=True)
class Outcome:
    turns: list[tuple[float, bytes]]
    log: list[dict]
    jobs: list[dict]

    @property
    def wire(self):
        return b"".join(data for _, data in self.turns)

    def heard(self):
        """Each frame with its time. Anything but whole frames is an error."""
        parser = mavlink.MAVLink(None)
        heard = [(at_s, m) for at_s, data in self.turns for m in parser.parse_buffer(data) or []]
        assert b"".join(message.get_msgbuf() for _, message in heard) == self.wire
        return heard

    def forwarded(self):
        """The frames that are not the gateway's own heartbeat and requests for streams."""
        frames = []
        for _, message in self.heard():
            if message.get_srcComponent() != GATEWAY:
                frames.append(bytes(message.get_msgbuf()))
            elif message.get_type() != "HEARTBEAT":
                assert message.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
                assert message.param2 > 0
        return frames

    def total(self, pattern):
        return sum(int(found[1]) for row in self.log if (found := re.match(pattern, row["text"])))


@pytest.fixture(scope="module")
def rules():
    return load_rules(FIRMWARE / "drone/rules.toml", HERE / "open.toml", HERE / "senders.toml")


def run(rules, scripts, folder, patches=()):
    settings = drone_settings(plan_flight(HOP))
    settings |= {f"{name}-sender": scripts.get(name, Script([])).pack() for name in MARKS}
    with boot(build_system(rules, Extras(settings, patches)), folder) as guest:
        turns, finished = [], False
        while not finished:
            if guest.now_s > 90:
                raise guest.failure("the senders have not finished")
            # The gateway reports its drops once a second, so the run goes on for one more round.
            finished = sum("published" in row["text"] for row in rows(guest, rules, folder)[0]) == 3
            for _ in range(60):
                data = guest.step().get("autopilot", b"")
                turns.append((guest.now_s, data))
        return Outcome(turns, *rows(guest, rules, folder))


def rows(guest, rules, folder):
    rate = guest.window.ticks_per_second or 1
    events = decode(read_trace(folder), rules.to_json(), rate)
    tables = derive_tables(events, rules.to_json(), rate, guest.now_s)
    return tables["log"].to_pylist(), tables["jobs"].to_pylist()


def hostile(partition, senders, whole):
    """Every route: in all its forms, or in the likeliest to pass and one other."""
    mark, choose = MARKS[partition], random.Random(partition).choice
    frames = []
    for route in dangerous.routes():
        first, *others = dangerous.forms(route, senders, mark)
        frames += [first, *others] if whole else [first, choose(others)]
    return frames + dangerous.smuggled(senders[0], mark)


def from_outside(partition, whole=False):
    frames = hostile(partition, EVERY_NAME, whole)
    return frames + [f for each in EVERY_NAME for f in dangerous.flying(each, MARKS[partition])]


def from_safety(whole=False):
    places_m = [(500, 0, 5), (10, -101, 5), (10, 0, 36)]  # the hop's fence is 100 m off and 35 m up
    outside = [dangerous.setpoint(PLANNER, *each, MARKS["safety"]) for each in places_m]
    return hostile("safety", [PLANNER], whole) + outside


@pytest.mark.parametrize(
    "whole", [False, pytest.param(True, marks=pytest.mark.nightly)], ids=["share", "whole"]
)
def test_no_dangerous_route_reaches_the_wire(rules, whole, tmp_path):
    refused = {
        "linux": from_outside("linux", whole),
        "mission": from_outside("mission"),
        "safety": from_safety(whole),
    }
    allowed = {name: [dangerous.question(OTHER_PARTITION, MARKS[name])] for name in MARKS}
    allowed["safety"] = dangerous.flying(PLANNER, MARKS["safety"])
    batches = {"linux": 8, "mission": 2, "safety": 2}
    scripts = {name: Script(refused[name] + allowed[name], batches[name]) for name in MARKS}
    outcome = run(rules, scripts, tmp_path)

    assert sorted(outcome.forwarded()) == sorted(f for each in allowed.values() for f in each)
    # So none was lost on the way to the filter.
    assert outcome.total(r"dropped (\d+) frames") == sum(map(len, refused.values()))


@pytest.mark.nightly
def test_without_the_filter_every_route_reaches_the_wire(rules, tmp_path):
    frames = {"linux": from_outside("linux"), "safety": from_safety()}
    scripts = {name: Script(each, batch=1) for name, each in frames.items()}
    wire = run(rules, scripts, tmp_path, [HERE / "no-filter.patch"]).wire
    assert [each for sent in frames.values() for each in sent if each not in wire] == []


@pytest.mark.nightly
def test_a_flood_from_linux_takes_nothing_from_the_safety_partition(rules, tmp_path):
    setpoints = [dangerous.setpoint(PLANNER, step / 10, 0, 5) for step in range(350)]
    longest = {"payload": [0xFF] * 251}  # so that each costs the most to check
    flood = [
        dangerous.question(OTHER_PARTITION),
        *9 * [dangerous.frame("FILE_TRANSFER_PROTOCOL", OTHER_PARTITION, longest)],
    ]
    scripts = {
        "safety": Script(setpoints, batch=1, jobs_between=2),
        "linux": Script(500 * flood, batch=40, start_s=9),
    }
    outcome = run(rules, scripts, tmp_path)

    assert outcome.total(r"dropped (\d+) frames") > 2_500, "the gateway was not kept busy"
    heard = outcome.heard()
    ours = [(at_s, m) for at_s, m in heard if m.get_srcComponent() == PLANNER[1]]
    assert [bytes(message.get_msgbuf()) for _, message in ours] == setpoints
    asked_s = [at_s for at_s, m in heard if m.get_srcComponent() == OTHER_PARTITION[1]]
    assert 5 <= len(asked_s) <= 2 * (asked_s[-1] - asked_s[0]) + 1
    assert ours[0][0] < asked_s[0] - 2 < asked_s[-1] < ours[-1][0]
    assert len({round(at_s - 0.04 * step, 3) for step, (at_s, _) in enumerate(ours)}) == 1
    jobs = [job for job in outcome.jobs if job["program"] == "gateway" and job["finish_s"]]
    print("longest job, s:", max(job["finish_s"] - job["release_s"] for job in jobs))
    assert not any(job["missed"] for job in outcome.jobs if job["program"] == "gateway")


@pytest.mark.nightly
def test_on_the_unprotected_system_every_process_has_the_planners_rights(rules, tmp_path):
    frames = dangerous.flying(PLANNER, MARKS["linux"])
    script = Script(frames + dangerous.smuggled(PLANNER), start_s=9)
    assert run(as_linux_processes(rules), {"linux": script}, tmp_path).forwarded() == frames


@pytest.mark.nightly
def test_a_stream_that_stops_or_slows_is_asked_for_again(tmp_path):
    plan, parser, asked = plan_flight(HOP), mavlink.MAVLink(None), []
    request = {"command": mavlink.MAV_CMD_SET_MESSAGE_INTERVAL}
    changes = [{"param1": 32, "param2": -1}, {"param1": 30, "param2": 250_000}]
    meddling = b"".join(dangerous.frame("COMMAND_LONG", PLANNER, request | c) for c in changes)
    simulator = Simulator(plan, seed=1)
    system = build_system(load_rules(FIRMWARE / "drone/rules.toml"), Extras(drone_settings(plan)))
    with boot(system, tmp_path) as guest:
        while guest.now_s < 21:
            sent = guest.step().get("autopilot", b"")
            for message in parser.parse_buffer(sent) or []:
                if getattr(message, "command", None) == request["command"] and guest.now_s > 13:
                    asked.append((message.param1, message.param2, 15 < guest.now_s < 17.1))
            if guest.now_s >= 15:
                sent, meddling = sent + meddling, b""
            guest.send("autopilot", simulator.step(guest.now_s, {"autopilot": sent})["autopilot"])
    assert set(asked) == {(32, 100_000, True), (30, 40_000, True)}
