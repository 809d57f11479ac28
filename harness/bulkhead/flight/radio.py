"""The pilot's radio. Nobody holds it, so it rests as SITL's does unless MAVLink overrides it."""

import math

ROLL, PITCH, THROTTLE, YAW, MODE_SWITCH = range(5)
RESTING_US = (1500, 1500, 1000, 1500, 1800, 1000, 1000, 1800)

_LEAST_US, _MIDDLE_US, _MOST_US = 1000, 1500, 2000
_DEAD_ZONE_US = 20
_OVERRIDE_LASTS_S = 3.0
_DEBOUNCE_S = 0.2
_SWITCH_EDGES_US = (1231, 1361, 1491, 1621, 1750)


class Radio:
    def __init__(self) -> None:
        self.channels_us = list(RESTING_US)
        self._expires_s: dict[int, float] = {}
        self._position = self._settled = self._read_switch()
        self._moved_s = 0.0

    def override(self, channel: int, pulse_us: int, now_s: float) -> None:
        """A pulse of zero gives the channel back to the radio."""
        self.channels_us[channel] = pulse_us or RESTING_US[channel]
        self._expires_s[channel] = now_s + _OVERRIDE_LASTS_S

    def release(self) -> None:
        self._expires_s = dict.fromkeys(self._expires_s, -math.inf)

    def step(self, now_s: float) -> int | None:
        """The mode switch's position, from 0 to 5, on the step that it settles on a new one."""
        if self._expires_s:
            for channel in [each for each, end_s in self._expires_s.items() if end_s <= now_s]:
                self.channels_us[channel] = RESTING_US[channel]
                del self._expires_s[channel]
            if (position := self._read_switch()) != self._position:
                self._position, self._moved_s = position, now_s
        if self._position == self._settled or now_s < self._moved_s + _DEBOUNCE_S:
            return None
        self._settled = self._position
        return self._settled

    def deflection(self, channel: int) -> float:
        """From -1 to 1."""
        off_middle_us = max(_LEAST_US, min(_MOST_US, self.channels_us[channel])) - _MIDDLE_US
        beyond_us = max(0, abs(off_middle_us) - _DEAD_ZONE_US)
        return math.copysign(beyond_us / (_MOST_US - _MIDDLE_US - _DEAD_ZONE_US), off_middle_us)

    @property
    def stick(self) -> complex:
        """Forward + right * 1j. A low pulse on the pitch channel is forward."""
        return complex(-self.deflection(PITCH), self.deflection(ROLL))

    def _read_switch(self) -> int:
        return sum(self.channels_us[MODE_SWITCH] >= edge_us for edge_us in _SWITCH_EDGES_US)
