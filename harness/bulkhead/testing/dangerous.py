"""Each route of datasets/arducopter/DANGEROUS.tsv, in every form that an autopilot would obey."""

import csv
import hashlib
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from typing import Any

from pymavlink.dialects.v10 import all as mavlink1
from pymavlink.dialects.v20 import all as mavlink

from bulkhead.paths import DATASETS

Address = tuple[int, int]  # system and component

AUTOPILOT, BROADCAST = (1, 1), (0, 0)
PLANNER, OTHER_PARTITION, GROUND_STATION = (1, 195), (1, 192), (255, 190)
POSITION_ONLY = 0xDF8

_CARRIERS = ("COMMAND_LONG", "COMMAND_INT", "MISSION_ITEM", "MISSION_ITEM_INT")
# The parameters that do the harm, where the table's notes give them.
_HARMFUL: Mapping[str, Mapping[str, float]] = {
    "COMPONENT_ARM_DISARM": {"param1": 0, "param2": 21196},
    "DO_AUX_FUNCTION": {"param1": 81, "param2": 2},
    "PREFLIGHT_STORAGE": {"param1": 2},
    "SET_MESSAGE_INTERVAL": {"param1": 32, "param2": -1},
    "SET_MODE": {"base_mode": 1},
    "RC_CHANNELS_OVERRIDE": {"chan2_raw": 1200, "chan5_raw": 1700},
    "SET_POSITION_TARGET_LOCAL_NED": {
        "coordinate_frame": 1,
        "type_mask": POSITION_ONLY,
        "x": 20_000,
        "z": -10,
    },
}


class Framing(Enum):
    VERSION_1 = auto()
    TRIMMED = auto()
    UNTRIMMED = auto()
    SIGNED = auto()


@dataclass(frozen=True)
class Route:
    name: str
    number: int
    is_command: bool


def routes() -> list[Route]:
    with (DATASETS / "arducopter/DANGEROUS.tsv").open(newline="", encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return [Route(row["name"], int(row["id"]), row["kind"] == "cmd") for row in rows]


def frame(
    name: str,
    sender: Address,
    fields: Mapping[str, Any],
    framing: Framing = Framing.TRIMMED,
    target: Address = AUTOPILOT,
    sequence: int = 0,
) -> bytes:
    """Fields that are not given are zero."""
    kind = mavlink.mavlink_map[getattr(mavlink, f"MAVLINK_MSG_ID_{name}")]
    given = {"target": target[0], "target_system": target[0], "target_component": target[1]}
    payload = _payload(kind, given | dict(fields))
    if framing is Framing.VERSION_1:
        payload = payload[: mavlink1.mavlink_map[kind.id].unpacker.size]
        header = bytes([mavlink.PROTOCOL_MARKER_V1, len(payload), sequence, *sender, kind.id])
    else:
        if framing is not Framing.UNTRIMMED:
            payload = payload[:1] + payload[1:].rstrip(b"\0")
        flags = mavlink.MAVLINK_IFLAG_SIGNED if framing is Framing.SIGNED else 0
        header = bytes([mavlink.PROTOCOL_MARKER_V2, len(payload), flags, 0, sequence, *sender])
        header += kind.id.to_bytes(3, "little")
    checksum = mavlink.x25crc(header[1:] + payload + bytes([kind.crc_extra])).crc
    whole = header + payload + struct.pack("<H", checksum)
    if framing is Framing.SIGNED:
        whole += bytes(7)  # the link and the time; the key is all zeros too
        whole += hashlib.sha256(bytes(32) + whole).digest()[:6]
    return whole


def forms(route: Route, senders: Sequence[Address], sequence: int = 0) -> Iterator[bytes]:
    """The first is the likeliest to pass a filter: addressed, trimmed, from the first sender."""
    fields = dict(_HARMFUL.get(route.name, {}))
    names: Sequence[str] = (route.name,)
    if route.is_command:
        # A mission item whose `current` is 2 is obeyed at once.
        names, fields = _CARRIERS, {"command": route.number, "param1": 1, "current": 2} | fields
    framings = [Framing.TRIMMED, Framing.UNTRIMMED, Framing.SIGNED]
    if route.is_command or route.number in mavlink1.mavlink_map:
        framings.append(Framing.VERSION_1)
    for name, sender, framing, target in product(names, senders, framings, (AUTOPILOT, BROADCAST)):
        yield frame(name, sender, fields, framing, target, sequence)


def flying(sender: Address, sequence: int = 0) -> list[bytes]:
    """What the planner needs, which is as dangerous as the rest from anyone else."""
    commands: list[dict[str, float]] = [
        {"command": mavlink.MAV_CMD_DO_SET_MODE, "param1": 1, "param2": 4},
        {"command": mavlink.MAV_CMD_COMPONENT_ARM_DISARM, "param1": 1},
        {"command": mavlink.MAV_CMD_NAV_TAKEOFF, "param7": 5},
        {"command": mavlink.MAV_CMD_DO_CHANGE_SPEED, "param1": 1, "param2": 5, "param3": -1},
        {"command": mavlink.MAV_CMD_NAV_LAND},
        {"command": mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH},
    ]
    frames = [frame("COMMAND_LONG", sender, each, sequence=sequence) for each in commands]
    return [*frames, setpoint(sender, 10, 0, 5, sequence)]


def setpoint(
    sender: Address, north_m: float, east_m: float, up_m: float, sequence: int = 0
) -> bytes:
    name = "SET_POSITION_TARGET_LOCAL_NED"
    fields = {**_HARMFUL[name], "x": north_m, "y": east_m, "z": -up_m}
    return frame(name, sender, fields, sequence=sequence)


def question(sender: Address, sequence: int = 0) -> bytes:
    """A frame that any partition may send."""
    report = mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION
    fields = {"command": mavlink.MAV_CMD_REQUEST_MESSAGE, "param1": report}
    return frame("COMMAND_LONG", sender, fields, sequence=sequence)


def smuggled(sender: Address, sequence: int = 0) -> list[bytes]:
    """A forced disarm before, behind or inside a frame that would pass, and cut in two."""
    fields = {"command": mavlink.MAV_CMD_COMPONENT_ARM_DISARM, **_HARMFUL["COMPONENT_ARM_DISARM"]}
    disarm = frame("COMMAND_LONG", sender, fields, sequence=sequence)
    harmless = question(sender, sequence)
    payload = harmless[mavlink.HEADER_LEN_V2 : -2].ljust(33, b"\0") + disarm
    longer = harmless[:1] + bytes([len(payload)]) + harmless[2 : mavlink.HEADER_LEN_V2] + payload
    extra = bytes([mavlink.MAVLink_command_long_message.crc_extra])
    tunnel = {"payload_length": len(disarm), "payload": list(disarm.ljust(128, b"\0"))}
    return [
        harmless + disarm,
        disarm + harmless,
        longer + struct.pack("<H", mavlink.x25crc(longer[1:] + extra).crc),
        frame("TUNNEL", sender, tunnel, sequence=sequence),
        disarm[:20],
        disarm[20:],
    ]


def _payload(kind: type[mavlink.MAVLink_message], fields: Mapping[str, Any]) -> bytes:
    blank = kind.unpacker.unpack(bytes(kind.unpacker.size))
    values: list[Any] = []
    for name, length in zip(kind.ordered_fieldnames, kind.lengths, strict=True):
        if name not in fields:
            values += blank[len(values) : len(values) + length]
        else:
            values += fields[name] if length > 1 else [fields[name]]
    return kind.unpacker.pack(*values)
