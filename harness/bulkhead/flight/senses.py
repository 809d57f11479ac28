"""What chips on the aircraft sense. They lie face up: x is forward, y to the left, and z up."""

import cmath
import math
import random
from dataclasses import dataclass

from bulkhead.flight.airframe import GRAVITY_M_S2, STEP_S, Airframe
from bulkhead.sensors import Scene, Vector

# The troposphere of the International Standard Atmosphere.
_SEA_LEVEL_PA, _SEA_LEVEL_K, _LAPSE_K_M, _PRESSURE_EXPONENT = 101_325.0, 288.15, 0.0065, 5.25588
_FREEZING_K = 273.15

_FIELD_UT = (20.0, 0.0, 44.0)  # north, east and down, as at middle northern latitudes
_LIGHT_LUX, _INFRARED_LUX = 800.0, 200.0  # a dark day, within the light sensor's first range

# Root mean square.
_FORCE_NOISE_M_S2, _FIELD_NOISE_UT, _PRESSURE_NOISE_PA = 0.02, 0.25, 1.5
_TEMPERATURE_NOISE_C, _LIGHT_NOISE_LUX = 0.05, 2.0


@dataclass(frozen=True)
class Feed:
    """The wire of a bus whose chips are on the aircraft."""

    wire: str
    steps_per_frame: int = 1


def _in_chip_axes(north_east_down: Vector, airframe: Airframe) -> Vector:
    north, east, down = north_east_down
    roll_rad, pitch_rad = airframe.roll_pitch_rad
    level = complex(north, east) * cmath.rect(1, -airframe.heading_rad)
    pitched = complex(level.real, down) * cmath.rect(1, pitch_rad)
    rolled = complex(level.imag, pitched.imag) * cmath.rect(1, -roll_rad)
    return pitched.real, -rolled.real, -rolled.imag


class Senses:
    def __init__(self, airframe: Airframe, home_altitude_m: float, noise: random.Random) -> None:
        self._airframe, self._home_altitude_m, self._noisy = airframe, home_altitude_m, noise.gauss
        self._velocity_m_s, self._climb_m_s = airframe.velocity_m_s, airframe.climb_m_s

    def step(self) -> Scene:
        """After each of the airframe's steps."""
        airframe, noisy = self._airframe, self._noisy
        level_m_s2 = (airframe.velocity_m_s - self._velocity_m_s) / STEP_S
        up_m_s2 = (airframe.climb_m_s - self._climb_m_s) / STEP_S
        self._velocity_m_s, self._climb_m_s = airframe.velocity_m_s, airframe.climb_m_s
        force_m_s2 = level_m_s2.real, level_m_s2.imag, -up_m_s2 - GRAVITY_M_S2
        air_k = _SEA_LEVEL_K - _LAPSE_K_M * (self._home_altitude_m + airframe.up_m)
        pressure_pa = _SEA_LEVEL_PA * math.pow(air_k / _SEA_LEVEL_K, _PRESSURE_EXPONENT)
        return Scene(
            acceleration_m_s2=self._sensed(force_m_s2, _FORCE_NOISE_M_S2),
            field_ut=self._sensed(_FIELD_UT, _FIELD_NOISE_UT),
            pressure_pa=noisy(pressure_pa, _PRESSURE_NOISE_PA),
            temperature_c=noisy(air_k - _FREEZING_K, _TEMPERATURE_NOISE_C),
            light_lux=noisy(_LIGHT_LUX, _LIGHT_NOISE_LUX),
            infrared_lux=noisy(_INFRARED_LUX, _LIGHT_NOISE_LUX),
            reflected_lux=0.0,
        )

    def _sensed(self, north_east_down: Vector, noise: float) -> Vector:
        x, y, z = _in_chip_axes(north_east_down, self._airframe)
        return self._noisy(x, noise), self._noisy(y, noise), self._noisy(z, noise)
