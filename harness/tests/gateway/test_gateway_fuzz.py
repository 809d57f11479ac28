"""The gateway's two parsers under libFuzzer and sanitizers, with an oracle for what they accept."""

from collections import Counter
from dataclasses import replace
from functools import cache

import pytest
from pymavlink import mavutil

from bulkhead.paths import DATASETS, FIRMWARE
from bulkhead.testing import dangerous
from bulkhead.testing.dangerous import GROUND_STATION, OTHER_PARTITION, PLANNER

from ..firmware.hosted import DRONE, mavlink_headers
from ..proofs.faults import Fault, cases
from ..proofs.libfuzzer import build, fuzz
from . import oracle

SENDERS = (PLANNER, OTHER_PARTITION, GROUND_STATION)
campaign = pytest.mark.campaign


def search(name, corpus, folder, runs, tree=FIRMWARE):
    """The words and the bytes of each different line that the target printed."""
    sources = (f"drone/gateway/{name}.c", f"proofs/fuzz/{name}.c", "proofs/fuzz/fields.c")
    sources += ("drone/common/copter.c", "drone/common/fence.c")
    flags = (*DRONE.flags, f"-isystem{mavlink_headers()}")
    program = build(replace(DRONE, name=name, patterns=sources, flags=flags), tree)
    result = fuzz(program, corpus, folder, runs)
    assert result.returncode == 0, result.stderr
    lines = (line.split(":") for line in dict.fromkeys(result.stdout.splitlines()))
    return [(words.split(), bytes.fromhex(data)) for words, data in lines]


def harmless():
    frames = [each for sender in SENDERS[:2] for each in dangerous.flying(sender)]
    return [*frames, dangerous.question(OTHER_PARTITION), *dangerous.smuggled(OTHER_PARTITION)]


def fuzz_filter(folder, runs, tree=FIRMWARE):
    verdicts = Counter()
    for (rights, verdict), data in search("filter", harmless(), folder, runs, tree):
        expected = oracle.may_pass(rights, data)
        assert expected in (None, verdict == "pass"), (
            f"the oracle disagrees: {data.hex()} {verdict}"
        )
        verdicts[rights, verdict] += 1
    return verdicts


@cache
def recorded():
    """One of each kind of message that ArduCopter sent, as the target's pieces: mended, and raw."""
    log = mavutil.mavlink_connection(str(DATASETS / "arducopter/3_disarm_in_flight.tlog"))
    sent = (each for each in iter(log.recv_match, None) if each.get_srcComponent() == 1)
    last = {each.get_type(): bytes(each.get_msgbuf()) for each in sent}
    log.close()
    groups = [("LOCAL_POSITION_NED", "ATTITUDE"), ("HEARTBEAT", "SYS_STATUS")]
    groups += [(*groups[0], "TIMESYNC", *groups[0]), ("STATUSTEXT", "HEARTBEAT")]
    mended = {kind: bytes([2, len(frame) - 4]) + frame[2:-2] for kind, frame in last.items()}
    raw = {kind: bytes([1, len(frame)]) + frame for kind, frame in last.items()}
    return [b"".join(map(pieces.get, group)) for pieces in (mended, raw) for group in groups]


def fuzz_telemetry(folder, runs, tree=FIRMWARE):
    kinds = Counter()
    for (*numbers, yaw), data in search("telemetry", [bytes(64), *recorded()], folder, runs, tree):
        is_explained = oracle.explains(data, *map(int, numbers), float.fromhex(yaw))
        assert is_explained, f"the oracle disagrees: {data.hex()} {numbers}"
        kinds[oracle.decoded(data).get_type()] += 1
    return kinds


@cache
def every_form():
    return {route: list(dangerous.forms(route, SENDERS)) for route in dangerous.routes()}


def test_every_form_of_all_130_routes_is_a_frame_that_an_autopilot_would_read():
    assert len(every_form()) == 130
    for route, frames in every_form().items():
        for message in map(oracle.decoded, frames):
            assert route.number == (message.command if route.is_command else message.get_msgId())


def test_no_form_passes_with_either_rights(tmp_path):
    hostile = [each for frames in every_form().values() for each in frames]
    flying = dangerous.flying(PLANNER)
    lines = search("filter", hostile + flying, tmp_path, runs=0)
    passed = {(rights, data) for (rights, verdict), data in lines if verdict == "pass"}
    assert passed == {("fly", each) for each in flying}


@pytest.mark.parametrize("runs", [100_000, pytest.param(2_000_000, marks=campaign)])
def test_the_filter_passes_just_what_the_oracle_does(runs, tmp_path):
    verdicts = fuzz_filter(tmp_path, runs)
    print(verdicts)
    assert verdicts["fly", "pass"] > 100
    assert verdicts["ask", "pass"] > 1
    assert len({verdict for _, verdict in verdicts}) == 9, "some check was never reached"


@pytest.mark.parametrize("runs", [10_000, pytest.param(300_000, marks=campaign)])
def test_all_news_comes_from_a_sound_frame_of_the_autopilots(runs, tmp_path):
    kinds = fuzz_telemetry(tmp_path, runs)
    print(kinds)
    assert min(kinds[kind] for kind in ("HEARTBEAT", "SYS_STATUS", "ATTITUDE")) > 20


FILTER, TELEMETRY, DISAGREES = "drone/gateway/filter.c", "drone/gateway/telemetry.c", "disagrees"
FAULTS = {
    "fence-ignored": Fault(FILTER, "&work) >= 0", "&work) >= -1e9F", DISAGREES),
    "rights-ignored": Fault(FILTER, "rule->needs <= rights", "true", DISAGREES),
    "checksum-ignored": Fault(FILTER, "framing != MAVLINK_FRAMING_OK", "!framing", DISAGREES),
    "long-payload": Fault(FILTER, "message->len <= entry->max_msg_len", "true", DISAGREES),
    "short-read": Fault(FILTER, "bytes <= MAVLINK_NUM_NON_PAYLOAD_BYTES ||", "", "Sanitizer"),
    "any-system": Fault(TELEMETRY, "telemetry->message.sysid != COPTER_SYSTEM ||", "", DISAGREES),
    "nan-height": Fault(TELEMETRY, "coordinate_is_sane(position.z)", "true", "is finite"),
    "late-odometry": Fault(
        TELEMETRY, "late_ns > POSITION_LIFE_MS * BH_MS", "late_ns > BH_NEVER", "odometry is recent"
    ),
}


@pytest.mark.parametrize("fault", cases(FAULTS))
def test_a_planted_fault_is_found(fault, tmp_path):
    fuzz_one, runs = (fuzz_filter, 100_000) if fault.file == FILTER else (fuzz_telemetry, 20_000)
    tree = fault.plant(tmp_path)
    with pytest.raises(AssertionError, match=fault.symptom):
        fuzz_one(tmp_path, runs, tree)
