"""Small logs of each format, of one flight: northwards at 5 m/s, climbing 0.1 m a step."""

import struct
from dataclasses import dataclass

from pymavlink.dialects.v20 import ardupilotmega as mavlink

STEP_M = 1.0008  # 90e-7 degrees
STAMP_US = 1_700_000_000 * 10**6


@dataclass(frozen=True)
class Fix:
    time_s: float
    latitude: int  # in 1e-7 degrees
    longitude: int
    altitude_m: float
    status: int = 3


def line(count, latitude=-353_632_620, longitude=1_491_652_370, start_s=10.0):
    return [Fix(start_s + n / 5, latitude + 90 * n, longitude, 584 + n / 10) for n in range(count)]


class Talker:
    """Makes a tlog's records with pymavlink."""

    def __init__(self, system=1, component=1, wire=2):
        self.codec, self.wire = mavlink.MAVLink(None, system, component), wire
        if wire == "signed":
            self.codec.signing.secret_key, self.codec.signing.sign_outgoing = bytes(32), True
            self.codec.signing.link_id, self.codec.signing.timestamp = 0, 0xFDFEFDFEFDFE

    def say(self, name, *fields):
        message = getattr(self.codec, f"{name}_encode")(*fields)
        return struct.pack(">Q", STAMP_US) + message.pack(self.codec, self.wire == 1)

    def heartbeat(self, armed=True, mode=4, airframe=mavlink.MAV_TYPE_QUADROTOR, autopilot=3):
        return self.say("heartbeat", airframe, autopilot, 1 + 128 * armed, mode, 4)

    def position(self, fix, speed_cm_s=500):
        up_mm = round((fix.altitude_m - 584) * 1000)
        place = fix.latitude, fix.longitude, 584_000 + up_mm, up_mm
        return self.say("global_position_int", round(fix.time_s * 1e3), *place, speed_cm_s, 0, 0, 0)

    def gps(self, fix):
        place = fix.latitude, fix.longitude, round(fix.altitude_m * 1000)
        return self.say("gps_raw_int", round(fix.time_s * 1e6), fix.status, *place, 1, 1, 500, 0, 9)

    def filler(self):
        return self.say("attitude", 1, *[0.25] * 6)


def tlog(fixes, fillers=1, wire=2):
    talker = Talker(wire=wire)
    rest = talker.filler() * fillers
    return talker.heartbeat(), b"".join(talker.position(each) + rest for each in fixes)


def flash_format(kind, name, letters, columns, codes):
    texts = (each.encode() for each in (name, letters, columns))
    return struct.pack(
        "<3sBB4s16s64s", b"\xa3\x95\x80", kind, 3 + struct.calcsize(f"<{codes}"), *texts
    )


def flash_record(kind, codes, *values):
    return struct.pack(f"<2sB{codes}", b"\xa3\x95", kind, *values)


# The GPS record of ArduPilot 3.2, 3.6 and 4.5: its letters, columns and struct codes.
FLASH_GPS = {
    2014: (
        "BIHBcLLeeEefI",
        "Status,TimeMS,Week,NSats,HDop,Lat,Lng,RelAlt,Alt,Spd,GCrs,VZ,T",
        "BIHBhiiiiIifI",
    ),
    2018: (
        "QBIHBcLLeffffB",
        "TimeUS,Status,GMS,GWk,NSats,HDop,Lat,Lng,Alt,Spd,GCrs,VZ,Yaw,U",
        "QBIHBhiiiffffB",
    ),
    2024: (
        "QBBIHBcLLeffffB",
        "TimeUS,I,Status,GMS,GWk,NSats,HDop,Lat,Lng,Alt,Spd,GCrs,VZ,Yaw,U",
        "QBBIHBhiiiffffB",
    ),
}


def flash_gps(fix, year=2024, instance=0):
    _, columns, codes = FLASH_GPS[year]
    values = {"TimeUS": round(fix.time_s * 1e6), "T": round(fix.time_s * 1e3), "I": instance}
    values |= {"Status": fix.status, "Lat": fix.latitude, "Lng": fix.longitude}
    values |= {"Alt": round(fix.altitude_m * 100), "Spd": 500 if year == 2014 else 5}
    values |= {"GWk": 2300, "Week": 2300, "GMS": 18_000, "TimeMS": 18_000}
    return flash_record(130, codes, *(values.get(name, 0) for name in columns.split(",")))


def dataflash(fixes, fillers=1, year=2024):
    head = [
        flash_format(128, "FMT", "BBnNZ", "Type,Length,Name,Format,Columns", "BB4s16s64s"),
        flash_format(130, "GPS", *FLASH_GPS[year]),
        flash_format(131, "IMU", "Qffffff", "TimeUS,GyrX,GyrY,GyrZ,AccX,AccY,AccZ", "Q6f"),
        flash_format(132, "MSG", "QZ", "TimeUS,Message", "Q64s"),
        flash_format(133, "MODE", "QMB", "TimeUS,Mode,ModeNum", "QbB"),
        flash_format(134, "EV", "QB", "TimeUS,Id", "QB"),
        flash_record(133, "QbB", 1, 4, 4),
        flash_record(132, "Q64s", 1, b"ArduCopter V4.5.7 (2a3dc4b7)"),
        flash_record(134, "QB", 1, 10),
    ]
    rest = flash_record(131, "Q6f", 1, *[0.25] * 6) * fillers
    return b"".join(head), b"".join(flash_gps(each, year) + rest for each in fixes)


def ulog_message(kind, body):
    return struct.pack("<Hc", len(body), kind.encode()) + body


_TOPICS = {
    "estimate": ("vehicle_global_position", "double lat;double lon;float alt;", "ddf"),
    "old receiver": ("vehicle_gps_position", "int32_t lat;int32_t lon;int32_t alt;", "iii"),
    "new receiver": (
        "sensor_gps",
        "double latitude_deg;double longitude_deg;double altitude_msl_m;",
        "ddd",
    ),
}


def ulog(fixes, fillers=1, topic="estimate", flags=0):
    name, fields, codes = _TOPICS[topic]
    validity = "bool lat_lon_valid" if topic == "estimate" else "uint8_t fix_type"
    formats = [
        f"{name}:uint64_t timestamp;{fields}{validity};uint8_t[3] _padding0;",
        "sensors:uint64_t timestamp;axis[3] axes;",
        "axis:float rate;uint8_t[4] _padding0;",
        "vehicle_status:uint64_t timestamp;uint8_t arming_state;uint8_t nav_state;",
    ]
    head = [
        b"ULog\x01\x12\x35\x01" + bytes(8),
        ulog_message("B", struct.pack("<5Q", 0, flags, 0, 0, 0)),
    ]
    head += [ulog_message("F", each.encode()) for each in formats]
    for number, each in enumerate((name, "sensors", "vehicle_status")):
        head.append(ulog_message("A", struct.pack("<BH", 0, number) + each.encode()))
    head.append(ulog_message("D", struct.pack("<HQBB", 2, 1, 2, 14)))

    def record(fix):
        place = fix.latitude / 1e7, fix.longitude / 1e7, fix.altitude_m
        if codes == "iii":
            place = fix.latitude, fix.longitude, round(fix.altitude_m * 1000)
        valid = fix.status >= 3 if topic == "estimate" else fix.status
        body = struct.pack(f"<HQ{codes}B", 0, round(fix.time_s * 1e6), *place, valid)
        return ulog_message("D", body)

    rest = ulog_message("D", struct.pack("<HQ6f", 1, 1, *[0.25] * 6)) * fillers
    return b"".join(head), b"".join(record(each) + rest for each in fixes)


FORMATS = {"tlog": tlog, "DataFlash": dataflash, "ULog": ulog}  # each gives a head and a body
