"""Feeds a few steady scenes in turn, for ever, so that it does not matter when a driver starts."""

from bulkhead.devices import Device
from bulkhead.sensors import Scene, frame

PLATEAU_S = 1.6

SCENES = (
    Scene((0.5, -1.25, 9.75), (21.3, -4.7, -43.9), 101_325.0, 15.0, 400.0, 100.0, 25.0),
    Scene((-30.0, 17.0, -9.8), (-480.2, 77.7, 0.1), 54_019.75, -17.3125, 12.5, 640.0, 300.0),
    # The ends of each chip's range, and then beyond them.
    Scene((39.2, -39.22, 0.0), (1000.0, -1000.0, -0.1), 110_000.0, 85.0, 999.9, 0.0, 999.9),
    Scene((-0.005, 0.005, -39.0), (0.0, 999.9, -999.9), 20_000.0, -40.0, 0.0, 999.0, 0.0),
    Scene((-500.0, 500.0, 80.0), (-3e3, 3e3, 500.0), 300_000.0, -200.0, 90_000.0, 700.0, 900.0),
)


class Plateaus(Device):
    def turn(self, now_s: float, received: bytes) -> bytes:
        return frame(now_s, SCENES[int(now_s / PLATEAU_S) % len(SCENES)])
