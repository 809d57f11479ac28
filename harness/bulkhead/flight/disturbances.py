"""The seeded processes that push the aircraft about, and that mislead it about where it is."""

import cmath
import math
import random

from bulkhead.flight.airframe import STEP_S, capped
from bulkhead.flight.world import Wind

_FULL_WIND_ABOVE_M = 10.0
_SHEAR_EXPONENT = 1 / 7  # of open country
_GUST_PEAK_TO_RMS = 2.0


class _Wander:
    """A level vector that starts at zero and wanders smoothly: Gauss-Markov noise, behind a lag."""

    def __init__(self, rms: float, memory_s: float, lag_s: float, noise: random.Random) -> None:
        self._gauss = noise.gauss
        self._kept = math.exp(-STEP_S / memory_s)
        self._followed = STEP_S / lag_s
        # The lag takes a share of the variance away, and each axis has half of it.
        self._kick = rms * math.sqrt((1 + lag_s / memory_s) * (1 - self._kept**2) / 2)
        self._rough = self._smooth = 0j

    def step(self) -> complex:
        if self._kick:
            kick = complex(self._gauss(0, self._kick), self._gauss(0, self._kick))
            self._rough = self._kept * self._rough + kick
            self._smooth += self._followed * (self._rough - self._smooth)
        return self._smooth


class Air:
    def __init__(self, wind: Wind, noise: random.Random) -> None:
        self._steady_m_s = -cmath.rect(wind.speed_m_s, math.radians(wind.from_deg))
        self._peak_m_s = wind.gust_m_s
        self._gusts = _Wander(wind.gust_m_s / _GUST_PEAK_TO_RMS, 4.0, 0.5, noise)

    def step(self, up_m: float) -> complex:
        """The air's velocity at this height, a step later."""
        aloft_m_s = self._steady_m_s + capped(self._gusts.step(), self._peak_m_s)
        return aloft_m_s * math.pow(min(1.0, up_m / _FULL_WIND_ABOVE_M), _SHEAR_EXPONENT)


class GpsDrift(_Wander):
    """The estimate less the true place. It starts at zero, because home is where the fix was."""

    def __init__(self, rms_m: float, noise: random.Random) -> None:
        super().__init__(rms_m, 60.0, 5.0, noise)
