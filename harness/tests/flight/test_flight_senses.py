"""The feed's frames, what the chips on the aircraft sense, and a drift of its estimated height."""

import math
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

from bulkhead.flight.senses import Feed
from bulkhead.flight.simulator import Simulator
from bulkhead.flight.world import AltitudeDrift, Wind
from bulkhead.sensors import Scene, frame

FRAME = struct.Struct("<4sIQ11fI")
G = 9.80665


class FedSimulator(Simulator):
    def __init__(self, plan, seed):
        super().__init__(plan, seed, Feed("aux"))
        self.fed = b""

    def step(self, now_s, from_guest):
        wires = super().step(now_s, from_guest)
        self.fed += wires["aux"]
        return wires

    def sensed(self):
        """A row for each frame: its time in seconds, and then its scene."""
        return np.array([(it[2] / 1e9, *it[3:-1]) for it in FRAME.iter_unpack(self.fed)])


def fed(pilot, seed=1):
    pilot.simulator = FedSimulator(pilot.plan, seed)
    return pilot


def test_a_frame_has_the_documented_layout():
    packed = frame(1.5, Scene((1, 2, 3), np.array([4, 5, -6]), 7, 8, 9, 10, 11))
    numbers = (1, 2, 3, 4, 5, -6, 7, 8, 9, 10, 11)
    assert FRAME.unpack(packed) == (b"BHFD", 1, 1_500_000_000, *numbers, zlib.crc32(packed[:-4]))


@pytest.mark.parametrize(
    ("time_s", "changes", "cause"),
    [
        (-1, {}, "seconds since power-on"),
        (math.nan, {}, "seconds since power-on"),
        (0, {"pressure_pa": math.nan}, "pressure_pa has to be finite"),
        (0, {"field_ut": (0, 1e39, 0)}, "field_ut has to be finite"),
        (0, {"field_ut": (0, 1)}, "field_ut has three axes"),
        (0, {"acceleration_m_s2": 9.8}, "acceleration_m_s2 has three axes"),
    ],
)
def test_what_no_frame_can_carry_is_named(time_s, changes, cause):
    with pytest.raises(ValueError, match=cause):
        frame(time_s, replace(Scene(), **changes))


def test_the_pressure_is_the_standard_atmospheres_at_the_true_height(new_pilot, hop):
    pilot = fed(new_pilot(home=hop.home.model_copy(update={"altitude_m": 1000})))
    pilot.take_off(30, wait_s=25)
    rows, truth = pilot.simulator.sensed(), pilot.truth(0.01)
    assert rows[:, 0] == pytest.approx(truth["time_s"] + 0.01)
    assert truth["up_m"][-1] == pytest.approx(30, abs=0.1)
    noise_pa = rows[:, 7] - (89_874.6 - 10.885 * truth["up_m"])  # from the standard's tables
    assert abs(noise_pa.mean()) < 0.3
    assert noise_pa.std() == pytest.approx(1.5, rel=0.1)
    assert rows[:400, 8].mean() == pytest.approx(8.5, abs=0.02)


def test_force_and_field_are_in_the_axes_of_a_leaning_aircraft(new_pilot):
    """It hovers into a wind from the north, so its z axis tips that way."""
    pilot = fed(new_pilot(wind=Wind(speed_m_s=8)))
    pilot.take_off(10, wait_s=25)
    rows, heading_rad = pilot.simulator.sensed(), pilot.simulator.state.heading_rad
    at_rest, hovering = rows[:400].mean(axis=0), rows[-100:].mean(axis=0)
    level_ut = 20 * math.cos(heading_rad), 20 * math.sin(heading_rad)
    assert at_rest[1:7] == pytest.approx([0, 0, G, *level_ut, -44], abs=0.05)
    lean_rad = math.atan(0.4 * 8 / G)
    up_ut = 20 * math.sin(lean_rad) - 44 * math.cos(lean_rad)
    assert hovering[6] == pytest.approx(up_ut, abs=0.3)
    force, field = hovering[1:4], hovering[4:7]
    assert np.linalg.norm(force) == pytest.approx(G, abs=0.02)
    assert math.acos(force[2] / np.linalg.norm(force)) == pytest.approx(lean_rad, abs=0.01)
    assert force @ field == pytest.approx(-44 * G, rel=0.005)
    assert rows[:, 3].max() > G + 0.8  # as it began to climb


def test_the_seed_decides_the_noise_and_a_feed_changes_no_other_wire(new_pilot):
    plain, first, again, other = new_pilot(), *(fed(new_pilot(), seed) for seed in (1, 1, 2))
    for pilot in (plain, first, again, other):
        pilot.take_off(wait_s=5)
    assert first.simulator.fed == again.simulator.fed != other.simulator.fed
    assert first.simulator.tlog() == plain.simulator.tlog()


@pytest.mark.parametrize("by_m", [-4, 4])
def test_the_autopilot_steers_by_a_drifting_height_and_the_barometer_does_not(new_pilot, by_m):
    pilot = fed(new_pilot(altitude_drift=AltitudeDrift(from_s=15, for_s=4, by_m=by_m)))
    pilot.take_off(10, wait_s=14.9)
    assert pilot.simulator.state.up_m == pytest.approx(10, abs=0.1)
    pilot.wait(10)
    pilot.command("REQUEST_MESSAGE", 32)
    assert pilot.all("LOCAL_POSITION_NED")[-1].z == pytest.approx(-10, abs=0.1)
    assert pilot.simulator.state.up_m == pytest.approx(10 - by_m, abs=0.1)
    pressures_pa = pilot.simulator.sensed()[:, 7]
    assert pressures_pa[:400].mean() - pressures_pa[-100:].mean() == pytest.approx(
        11.5 * (10 - by_m), rel=0.06
    )
