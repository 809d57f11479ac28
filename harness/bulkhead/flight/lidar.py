"""A Slamtec RPLIDAR S1 on a level gimbal, as its serial port shows it."""

import cmath
import math
import random
import struct
from collections.abc import Sequence
from functools import cache, reduce
from operator import xor

from bulkhead.flight.airframe import STEP_S
from bulkhead.flight.truth import State
from bulkhead.flight.world import Obstacle

RANGE_M = 40.0
NOISE_M = 0.03
DROPOUT_CHANCE = 0.02

_SAMPLES_PER_S = 4000
_SCANS_PER_S = 10
_CAPSULE_SAMPLES = 40
_CAPSULES_PER_STEP = round(_SAMPLES_PER_S * STEP_S / _CAPSULE_SAMPLES)
_TURN_Q6 = 360 * 64
_CAPSULE_Q6 = _TURN_Q6 * _SCANS_PER_S * _CAPSULE_SAMPLES // _SAMPLES_PER_S
_CAPSULES_PER_SCAN = _TURN_Q6 // _CAPSULE_Q6
# The motor is not locked to the sample clock. If it were, every scan would leave the same gaps.
_WOBBLE_Q6 = 6
_CAPSULE_BODY = struct.Struct(f"<H{_CAPSULE_SAMPLES}H")
_NEW_SCAN = 0x8000

_REQUEST = 0xA5
_HAS_PAYLOAD = 0x80
_STOP = 0x25
_RESET = 0x40
_EXPRESS_SCAN = 0x82
_DENSE_DESCRIPTOR = bytes.fromhex("a55a5400004085")


class Lidar:
    def __init__(self, noise: random.Random) -> None:
        self._noise = noise
        self._angle_q6 = noise.randrange(_TURN_Q6)
        self._span_q6 = _CAPSULE_Q6
        self._capsules = 0
        self._scanning = False
        self._flags = 0
        self._received = bytearray()

    def receive(self, data: bytes) -> bytes:
        """Obeys the requests that these bytes complete, and returns the answer."""
        self._received += data
        answer = b""
        while (command := self._next_command()) is not None:
            if command == _EXPRESS_SCAN:
                self._scanning, self._flags = True, _NEW_SCAN
                answer += _DENSE_DESCRIPTOR
            elif command in (_STOP, _RESET):
                self._scanning = False
        return answer

    def lose_power(self) -> None:
        """It comes back silent, and has to be started again."""
        self._scanning = False
        self._received.clear()

    def step(self, aircraft: State, obstacles: Sequence[Obstacle]) -> bytes:
        """One step's capsules."""
        if not self._scanning:
            return b""
        near = []
        for obstacle in obstacles:
            centre_m = complex(obstacle.north_m, obstacle.east_m) - aircraft.place_m
            in_range = 0 < abs(centre_m) - obstacle.radius_m <= RANGE_M
            if in_range and aircraft.up_m < obstacle.height_m:
                near.append((centre_m, obstacle.radius_m))
        return b"".join(
            self._capsule(near, aircraft.heading_rad) for _ in range(_CAPSULES_PER_STEP)
        )

    def _next_command(self) -> int | None:
        received = self._received
        while True:
            start = received.find(_REQUEST)
            del received[: start if start >= 0 else len(received)]
            if len(received) < 2:
                return None
            command = received[1]
            if not command & _HAS_PAYLOAD:
                del received[:2]
                return command
            if len(received) < 3 or len(received) < (size := received[2] + 4):
                return None
            intact = reduce(xor, received[:size]) == 0
            del received[:size]
            if intact:
                return command

    def _capsule(self, circles: Sequence[tuple[complex, float]], heading_rad: float) -> bytes:
        if self._capsules % _CAPSULES_PER_SCAN == 0:
            self._span_q6 = _CAPSULE_Q6 + self._noise.randint(-_WOBBLE_Q6, _WOBBLE_Q6)
        self._capsules += 1
        span_rad = math.tau * self._span_q6 / _TURN_Q6
        bearing_rad = heading_rad + math.tau * self._angle_q6 / _TURN_Q6
        distances_mm = [0] * _CAPSULE_SAMPLES
        for ray, distance_m in _cast(circles, bearing_rad, span_rad).items():
            if self._noise.random() >= DROPOUT_CHANCE:
                measured_m = self._noise.gauss(distance_m, NOISE_M)
                distances_mm[ray] = round(1000 * measured_m) if 0 < measured_m <= RANGE_M else 0
        body = _CAPSULE_BODY.pack(self._angle_q6 | self._flags, *distances_mm)
        self._angle_q6 = (self._angle_q6 + self._span_q6) % _TURN_Q6
        self._flags = 0
        checksum = reduce(xor, body)
        return bytes([0xA0 | checksum & 0xF, 0x50 | checksum >> 4]) + body


@cache
def _rays(span_rad: float) -> list[complex]:
    return [cmath.rect(1, span_rad * i / _CAPSULE_SAMPLES) for i in range(_CAPSULE_SAMPLES)]


def _cast(
    circles: Sequence[tuple[complex, float]], bearing_rad: float, span_rad: float
) -> dict[int, float]:
    """The nearest hit of each ray that hits, in a capsule that starts at this bearing."""
    hits: dict[int, float] = {}
    for centre_m, radius_m in circles:
        seen_m = centre_m * cmath.rect(1, -bearing_rad)
        off_middle_rad = math.remainder(cmath.phase(seen_m) - span_rad / 2, math.tau)
        if abs(off_middle_rad) > span_rad / 2 + math.asin(radius_m / abs(centre_m)):
            continue
        for ray, direction in enumerate(_rays(span_rad)):
            along = seen_m / direction
            if along.real > 0 and abs(along.imag) < radius_m:
                distance_m = along.real - math.sqrt(radius_m**2 - along.imag**2)
                hits[ray] = min(distance_m, hits.get(ray, math.inf))
    return hits
