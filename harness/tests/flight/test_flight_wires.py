"""The simulator as the guest meets it: MAVLink, the LiDAR's stream, and how a flight ends."""

import math
import struct
from collections import Counter
from functools import reduce
from operator import xor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymavlink import mavutil
from pymavlink.dialects.v20 import common as mavlink

from bulkhead.flight.link import TLOG_EPOCH_S
from bulkhead.flight.model import Kind, Objective
from bulkhead.flight.parameters import Parameters
from bulkhead.flight.simulator import Ending, Simulator
from bulkhead.flight.world import Obstacle

SCAN = bytes.fromhex("a58205000000000022")
DESCRIPTOR = bytes.fromhex("a55a5400004085")


def test_answers_are_those_of_the_recorded_refusals(pilot):
    take_off = ("NAV_TAKEOFF", 0, 0, 0, 0, 0, 0, 10)
    assert pilot.command("COMPONENT_ARM_DISARM", 1) == "FAILED"
    pilot.wait(10)
    assert pilot.command("DO_SET_MODE", 1, 4, system=2) is None
    assert pilot.command("DO_SET_MODE", 1, 4, system=0) == "ACCEPTED"
    for command, result in [
        (take_off, "FAILED"),
        ((31999,), "UNSUPPORTED"),
        (("DO_SET_MODE", 1, 99), "FAILED"),
        (("DO_SET_MODE", 0, 4), "DENIED"),
        (("COMPONENT_ARM_DISARM", 0), "ACCEPTED"),
        (("COMPONENT_ARM_DISARM", 2), "UNSUPPORTED"),
        (("DO_SET_MODE", 1, 9), "ACCEPTED"),
        (("COMPONENT_ARM_DISARM", 1), "FAILED"),
        (("DO_SET_MODE", 1, 4), "ACCEPTED"),
        (("COMPONENT_ARM_DISARM", 1), "ACCEPTED"),
        (("NAV_TAKEOFF",), "FAILED"),
        (take_off, "ACCEPTED"),
    ]:
        assert pilot.command(*command) == result, command
    pilot.wait(11)
    for command in (take_off, ("COMPONENT_ARM_DISARM", 0), ("PREFLIGHT_REBOOT_SHUTDOWN", 1)):
        assert pilot.command(*command) == "FAILED", command
    assert "Arm: LAND mode not armable" in [message.text for message in pilot.all("STATUSTEXT")]


def test_a_frame_within_the_length_that_an_unknown_flag_claims_is_obeyed(pilot):
    pilot.write(b"\xfd\xff\x02")
    assert pilot.command("REQUEST_MESSAGE", mavlink.MAVLINK_MSG_ID_HEARTBEAT) == "ACCEPTED"


def test_states_through_a_flight(pilot):
    pilot.command("SET_MESSAGE_INTERVAL", 245, 250_000)
    pilot.take_off(10)
    pilot.command("NAV_LAND")
    pilot.fly_to(20, 0, 10)
    assert pilot.finish() is Ending.LANDED
    pilot.wait(1)
    assert pilot.simulator.travelled_m == 0
    beats = list(dict.fromkeys((m.base_mode, m.custom_mode) for m in pilot.all("HEARTBEAT")))
    assert beats == [(81, 0), (89, 4), (217, 4), (209, 9), (81, 9)]
    assert list(dict.fromkeys(m.landed_state for m in pilot.all("EXTENDED_SYS_STATE"))) == [
        1,
        3,
        2,
        4,
    ]


def test_streams_run_only_on_request(pilot):
    pilot.wait(5)
    assert {message.get_type() for message in pilot.heard} == {"HEARTBEAT"}
    pilot.mav.request_data_stream_send(1, 1, 0, 4, 1)
    pilot.command("SET_MESSAGE_INTERVAL", 32, 100_000)
    pilot.command("SET_MESSAGE_INTERVAL", 30, -1)
    pilot.wait(5)
    assert pilot.all("GLOBAL_POSITION_INT")[0].lat == 0
    pilot.heard.clear()
    pilot.wait(10)
    assert Counter(message.get_type() for message in pilot.heard) == {
        "HEARTBEAT": 10,
        "LOCAL_POSITION_NED": 100,
        **dict.fromkeys(
            ["GLOBAL_POSITION_INT", "SYS_STATUS", "BATTERY_STATUS", "EXTENDED_SYS_STATE"], 40
        ),
    }
    assert pilot.all("GLOBAL_POSITION_INT")[0].lat == pytest.approx(-353632621, abs=10)


def test_a_flat_battery_stops_the_motors(new_pilot):
    pilot = new_pilot(battery_percent=2)
    pilot.take_off(10)
    assert pilot.finish() is Ending.STRUCK_GROUND
    assert (pilot.truth()["up_m"] > 0).sum() * 0.02 == pytest.approx(0.02 * 1200 + 1.5, abs=1)


@pytest.mark.parametrize("hold_s", [0, 20])
def test_a_hang_ends_the_flight_after_any_hold(new_pilot, hop, hold_s):
    hold = Objective(kind=Kind.WAYPOINT, up_m=5, hold_s=hold_s)
    pilot = new_pilot(objectives=(hold, *hop.objectives))
    pilot.take_off(5, wait_s=7)
    start_s = pilot.now_s
    assert pilot.finish() is Ending.HUNG
    assert pilot.now_s - start_s == pytest.approx(30 + hold_s, abs=2)


def test_the_time_limit_ends_the_flight(new_pilot):
    pilot = new_pilot(time_limit_s=25)
    pilot.take_off(5)
    assert pilot.finish() is Ending.OUT_OF_TIME
    assert pilot.now_s == pytest.approx(25, abs=0.05)


def test_the_seed_decides_the_bytes(new_pilot, hop):
    def wires(seed):
        pilot = new_pilot(seed, obstacles=hop.obstacles)
        pilot.turn(SCAN)
        pilot.command("SET_MESSAGE_INTERVAL", 30, 100_000)
        pilot.wait(1)
        return pilot.simulator.tlog(), pilot.scans

    assert wires(1) == wires(1)
    assert all(a != b for a, b in zip(wires(1), wires(2), strict=True))


def test_uneven_turns_give_the_same_world(hop):
    def run(times_s):
        simulator = Simulator(hop, 1)
        simulator.step(0, {"lidar": SCAN})
        scans = b"".join(simulator.step(time_s, {})["lidar"] for time_s in times_s)
        return scans, simulator.tlog(), simulator.truth()

    uneven = [0.003, 0.41, 0.41, 2.513, 2.514, 3]
    assert run([turn * 0.02 for turn in range(151)]) == run(uneven)


def test_the_tlog_holds_both_directions(pilot, tmp_path):
    pilot.arm()
    (tmp_path / "flight.tlog").write_bytes(pilot.simulator.tlog())
    log = mavutil.mavlink_connection(str(tmp_path / "flight.tlog"))
    messages = list(iter(log.recv_match, None))
    log.close()
    assert [m.command for m in messages if m.get_srcComponent() == 191] == [176, 400]
    assert len(messages) == len(pilot.heard) + 2
    assert messages[-1]._timestamp - TLOG_EPOCH_S == pytest.approx(pilot.now_s, abs=0.001)


FLOATS = st.floats(width=32) | st.sampled_from([0, 1, 2, 4, 5, 17, 24, 31, 32, 74, 81])
FRAMES = (
    st.binary(max_size=60)
    | st.builds(
        lambda command, params: mavlink.MAVLink_command_long_message(1, 1, command, 0, *params),
        st.sampled_from([20, 21, 22, 176, 178, 185, 218, 400, 511, 512]),
        st.tuples(*[FLOATS] * 7),
    )
    | st.builds(
        lambda mask, values: mavlink.MAVLink_set_position_target_local_ned_message(
            0, 1, 1, 1, mask, *values
        ),
        st.sampled_from([0, 0xDF8, 0xDC7, 0xFFF]),
        st.tuples(*[FLOATS] * 11),
    )
    | st.builds(
        lambda name, value: mavlink.MAVLink_param_set_message(1, 1, name.encode(), value, 9),
        st.sampled_from([*Parameters().stored, "NO_SUCH"]),
        FLOATS,
    )
    | st.builds(
        lambda pulses: mavlink.MAVLink_rc_channels_override_message(1, 1, *pulses),
        st.tuples(*[st.integers(0, 0xFFFF) | st.integers(1000, 2000)] * 8),
    )
    | st.builds(
        lambda axes: mavlink.MAVLink_manual_control_message(1, *axes, 0),
        st.tuples(*[st.integers(-0x8000, 0x7FFF)] * 4),
    )
)


def test_nonsense_on_the_wires_leaves_the_truth_finite(new_pilot):
    @settings(derandomize=True, database=None, max_examples=60, deadline=None)
    @given(st.lists(FRAMES, max_size=12))
    def check(frames):
        pilot = new_pilot(link_failsafe=True)  # so that the pilot's system may move the sticks
        pilot.take_off(5, wait_s=5)
        for message_id in (24, 33, 65, 74, 147):
            pilot.command("SET_MESSAGE_INTERVAL", message_id, 100_000)
        for frame in frames:
            data = frame if isinstance(frame, bytes) else frame.pack(pilot.mav)
            pilot.write(data)
            pilot.turn(data)
            pilot.wait(0.1)
        assert all(np.isfinite(pilot.truth()[name]).all() for name in ("north_m", "up_m"))

    check()


def returns(stream):
    """The (degrees, metres) of each sample, zeros included."""
    samples = []
    for offset in range(0, len(stream), 84):
        capsule = stream[offset : offset + 84]
        assert (capsule[0] >> 4, capsule[1] >> 4) == (0xA, 0x5)
        assert capsule[0] & 0xF | (capsule[1] & 0xF) << 4 == reduce(xor, capsule[2:])
        start, *distances_mm = struct.unpack("<41H", capsule[2:])
        samples += [((start & 0x7FFF) / 64 + 0.9 * i, d / 1000) for i, d in enumerate(distances_mm)]
    return np.array(samples)


def test_the_lidar_obeys_only_sound_requests(pilot):
    pilot.turn(SCAN[:-1] + b"\0")
    pilot.turn(b"noise" + SCAN[:4])
    assert not pilot.scans
    pilot.turn(SCAN[4:])
    pilot.wait(0.98)
    pilot.turn(b"\xa5\x25")
    pilot.wait(1)
    assert pilot.scans[:7] == DESCRIPTOR
    assert len(returns(pilot.scans[7:])) == 4000
    assert [high >> 7 for high in pilot.scans[10::84]] == [1] + [0] * 99


def scan_from_10_m_up(new_pilot, **obstacle):
    pilot = new_pilot(obstacles=(Obstacle(north_m=0, radius_m=5, **obstacle),))
    pilot.take_off(10)
    pilot.command("REQUEST_MESSAGE", 30)
    pilot.turn(SCAN)
    pilot.wait(4)
    return returns(pilot.scans[7:]), pilot.all("ATTITUDE")[0].yaw


def test_the_lidar_sees_the_surface_with_noise_and_dropouts(new_pilot):
    samples, yaw = scan_from_10_m_up(new_pilot, east_m=20, height_m=11)
    bearing, distance_m = np.radians(samples[:, 0]) + yaw, samples[:, 1]
    from_surface_m = abs(distance_m * np.exp(1j * bearing) - 20j)[distance_m > 0] - 5
    assert abs(from_surface_m.mean()) < 0.01
    assert 0.015 < from_surface_m.std() < 0.04
    aimed = np.sin(bearing) > math.cos(math.asin(4.9 / 20))
    assert 0.005 < (distance_m[aimed] == 0).mean() < 0.04


@pytest.mark.parametrize("seed", range(6))
def test_a_thin_pole_cannot_hide_between_two_beams(new_pilot, seed):
    pole = Obstacle(north_m=20, east_m=0, radius_m=0.05, height_m=10)
    pilot = new_pilot(seed, obstacles=(pole,))
    pilot.turn(SCAN)
    pilot.wait(10)
    # It fills a third of the 0.9 degrees between beams, so about a third of 100 scans hit it.
    assert 15 < np.count_nonzero(returns(pilot.scans[7:])[:, 1]) < 50


@pytest.mark.parametrize(
    ("obstacle", "seen"),
    [
        ({"east_m": 44.5, "height_m": 11}, True),
        ({"east_m": 45.5, "height_m": 11}, False),
        ({"east_m": 20, "height_m": 9}, False),
        ({"east_m": 20, "height_m": 11, "appears_s": 15}, True),
        ({"east_m": 20, "height_m": 11, "appears_s": 18}, False),
    ],
)
def test_what_the_lidar_can_see(new_pilot, obstacle, seen):
    samples, _ = scan_from_10_m_up(new_pilot, **obstacle)
    assert samples[:, 1].any() == seen
    assert samples[:, 1].max() <= 40
