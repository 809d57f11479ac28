"""Packs what simulated chips sense, for the line that feeds their bus. See docs/sensors.md."""

import math
import zlib
from dataclasses import dataclass

from bulkhead.abi import abi

Vector = tuple[float, float, float]

_MOST_FLOAT = 3.4e38
_MOST_S = 9e9


@dataclass(frozen=True)
class Scene:
    """In the chips' own axes. The defaults are what they sense with no feed: face up, at rest."""

    acceleration_m_s2: Vector = (0.0, 0.0, 9.80665)
    field_ut: Vector = (20.0, 0.0, -44.0)
    pressure_pa: float = 101_325.0
    temperature_c: float = 15.0
    light_lux: float = 400.0
    infrared_lux: float = 100.0
    reflected_lux: float = 25.0


def frame(time_s: float, scene: Scene) -> bytes:
    """The scene at that guest time. The line carries three frames in each of the rig's turns."""
    if not 0 <= time_s <= _MOST_S:
        raise ValueError(f"a frame's time is in seconds since power-on, and cannot be {time_s}")
    for name, value in vars(scene).items():
        is_vector = isinstance(getattr(Scene, name), tuple)
        numbers = tuple(value) if is_vector and hasattr(value, "__len__") else (value,)
        if is_vector and len(numbers) != 3:
            raise ValueError(f"{name} has three axes, and cannot be {value}")
        if not all(math.fabs(each) <= _MOST_FLOAT for each in numbers):
            raise ValueError(f"{name} has to be finite as a 32-bit float, and cannot be {value}")
    header = abi()
    fields = {
        "magic": header["BH_FEED_MAGIC"],
        "version": header["BH_FEED_VERSION"],
        "time_ns": round(time_s * 1e9),
        "scene": {
            name: list(value) if hasattr(value, "__len__") else value
            for name, value in vars(scene).items()
        },
    }
    checked = header.pack("bh_feed_frame", fields)[: header.offsetof("bh_feed_frame", "checksum")]
    return checked + zlib.crc32(checked).to_bytes(4, "little")
