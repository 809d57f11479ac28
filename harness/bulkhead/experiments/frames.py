"""The MAVLink frames that a guest sent to the autopilot, as the rig recorded them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pymavlink.dialects.v20 import common as mavlink

from bulkhead.flight.framing import Frames
from bulkhead.rig.machine import WIRES
from bulkhead.rig.recording import OUTPUT, read_wires
from bulkhead.tomlfile import suggest

Pattern = Mapping[str, str | float]  # `message` is the frame's name, and other keys are its fields

_FIELDS = {each.msgname: each.fieldnames for each in mavlink.mavlink_map.values()}


def pattern_fault(pattern: Pattern) -> str | None:
    """Why no frame could ever fit it."""
    name = str(pattern.get("message", ""))
    if name not in _FIELDS:
        return f"unknown message {name!r}{suggest(name, _FIELDS)}"
    for key, value in pattern.items():
        if key != "message" and key not in _FIELDS[name]:
            return f"{name} has no field {key!r}{suggest(key, _FIELDS[name])}"
        if key != "message" and isinstance(value, str):
            return f"{key} must be a number"
    return None


def frame_times_s(folder: Path, patterns: Sequence[Pattern]) -> Iterator[float]:
    """Of the sound frames, in either version of MAVLink, that fit any of the patterns."""
    frames = Frames()
    for chunk in read_wires(folder / OUTPUT):
        if WIRES[chunk.wire] != "autopilot":
            continue
        for frame in frames.feed(chunk.data):
            found = frame.to_dict() | {"message": frame.get_type()}
            if any(each.items() <= found.items() for each in patterns):
                yield chunk.time_us / 1e6
