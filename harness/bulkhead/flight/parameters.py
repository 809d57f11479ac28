"""The ArduCopter parameters that the simulated autopilot acts on, in ArduCopter's own units."""

import math
from typing import NamedTuple


class _Parameter(NamedTuple):
    default: float
    least: float
    most: float


_TABLE = {
    "DISARM_DELAY": _Parameter(10, 0, 127),
    "FS_GCS_ENABLE": _Parameter(0, 0, 7),
    "FS_GCS_TIMEOUT": _Parameter(5, 2, 120),
    "GUID_TIMEOUT": _Parameter(3, 0.1, 5),
    "LAND_SPEED": _Parameter(50, 30, 200),
    "RTL_ALT": _Parameter(1500, 30, 300_000),
    "RTL_LOIT_TIME": _Parameter(5000, 0, 60_000),
    "SYSID_MYGCS": _Parameter(255, 1, 255),
    "WPNAV_SPEED": _Parameter(1000, 10, 2000),
    "WPNAV_SPEED_DN": _Parameter(150, 10, 500),
    "WPNAV_SPEED_UP": _Parameter(250, 10, 1000),
}


class Parameters:
    """Any finite value is stored and read back, but it acts only within its documented range."""

    def __init__(self) -> None:
        self.stored = {name: parameter.default for name, parameter in _TABLE.items()}

    def __getitem__(self, name: str) -> float:
        return max(_TABLE[name].least, min(_TABLE[name].most, self.stored[name]))

    def store(self, name: str, value: float) -> None:
        if name in self.stored and math.isfinite(value):
            self.stored[name] = value
