"""What each format's reader makes of sound logs."""

import math
from dataclasses import replace
from functools import partial
from io import BytesIO

import numpy as np
import pytest

from bulkhead.errors import InputError
from bulkhead.logs.track import Spool, State, best_of

from . import made
from .made import STEP_M, Talker, line, mavlink

DIALECTS = {f"MAVLink {wire}": partial(made.tlog, wire=wire) for wire in (1, 2, "signed")}
DIALECTS |= {f"DataFlash {year}": partial(made.dataflash, year=year) for year in made.FLASH_GPS}
DIALECTS |= {
    f"ULog {topic}": partial(made.ulog, topic=topic)
    for topic in ("estimate", "old receiver", "new receiver")
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_flight(imported, dialect):
    run = imported(*DIALECTS[dialect](line(21)))
    log, last = run.record.imported, run.table("truth").to_pylist()[-1]
    assert (log.positions, log.losses) == (21, [])
    assert (log.path_m, log.max_altitude_m) == pytest.approx((20 * STEP_M, 586), abs=0.01)
    place = [last[name] for name in ("time_s", "north_m", "east_m", "up_m")]
    assert place == pytest.approx([4, 20 * STEP_M, 0, 2], abs=0.01)
    assert last["armed"]
    wanted = ("OFFBOARD", None) if log.format == "ULog" else ("GUIDED", 5)
    assert (last["mode"], last["north_m_s"]) == wanted


@pytest.mark.parametrize("dialect", DIALECTS)
def test_positions_without_a_fix_are_dropped(imported, dialect):
    fixes = line(9)
    lost = {"latitude": 0, "longitude": 0} if "MAVLink" in dialect else {"status": 2}
    for at in (0, 4, 5):
        fixes[at] = replace(fixes[at], altitude_m=1900, **lost)
    log = imported(*DIALECTS[dialect](fixes)).record.imported
    assert log.losses == ["3 positions without a fix"]
    assert (log.path_m, log.max_altitude_m) == pytest.approx((7 * STEP_M, 584.8), abs=0.01)


def test_other_systems_change_nothing(imported):
    ours, other, station, gimbal = Talker(7), Talker(2), Talker(255, 190), Talker(7, 154)
    records = []
    for number, (here, there) in enumerate(zip(line(8), line(8, latitude=10**8), strict=True)):
        records += [other.heartbeat(False, 9), ours.heartbeat()]
        records += [station.heartbeat(False, 0, mavlink.MAV_TYPE_GCS), station.position(there) * 2]
        records += [gimbal.heartbeat(False, 0, mavlink.MAV_TYPE_GIMBAL), gimbal.position(there) * 2]
        records += [other.position(there) * (number < 5), ours.position(here)]
    run = imported(*records)
    log, truth = run.record.imported, run.table("truth").to_pydict()
    assert (log.vehicle, log.positions) == ("ArduPilot, system 7", 8)
    assert log.losses == ["37 messages from other systems (2, 255)"]
    assert (set(truth["armed"]), set(truth["mode"])) == ({True}, {"GUIDED"})

    log = imported(*records, system=2).record.imported
    assert (log.positions, log.home.coordinate.latitude_deg) == (5, 10)
    with pytest.raises(InputError, match="no vehicle in the log is system 255; it has 2, 7"):
        imported(*records, system=255)


def test_a_ground_station_alone_has_no_position(imported):
    station = Talker(255)
    beat = station.heartbeat(airframe=mavlink.MAV_TYPE_GCS)
    assert imported(beat, *map(station.position, line(3))).record.imported.positions == 0


def test_a_slice_with_no_heartbeat_that_begins_in_the_air(imported):
    run = imported(made.tlog(line(30)[20:])[1])
    assert run.record.imported.home.altitude_m == pytest.approx(584)
    assert run.table("truth").select(["up_m", "mode"]).to_pylist()[0] == {"up_m": 2, "mode": None}


def test_home_is_where_it_was_armed(imported):
    talker, fixes = Talker(), line(6)
    carried, flown = map(talker.position, fixes[:2]), map(talker.position, fixes[2:])
    run = imported(talker.heartbeat(armed=False), *carried, talker.heartbeat(), *flown)
    assert run.table("truth")["north_m"].to_pylist()[:3] == pytest.approx([-2, -1, 0], abs=0.01)


def test_the_receiver_stands_in_for_a_missing_estimate(imported):
    talker, fixes = Talker(), line(5)
    log = imported(*map(talker.gps, [replace(fixes[0], status=1), *fixes[1:]])).record.imported
    assert (log.source, log.positions, log.dropped.without_fix) == ("GPS_RAW_INT", 4, 1)


def test_local_positions_count_only_if_there_are_no_others(imported):
    talker = Talker()
    local = [talker.say("local_position_ned", n, 3 * n, 4 * n, -n, 0, 0, 0) for n in range(3)]
    local.append(talker.say("local_position_ned", 3, 0, math.inf, 0, 0, 0, 0))
    run = imported(*local)
    log, last = run.record.imported, run.table("truth").to_pylist()[-1]
    assert (log.path_m, log.max_height_m) == pytest.approx((10, 2))
    assert (log.home, log.max_altitude_m, last["latitude_deg"]) == (None, None, None)
    assert (last["north_m"], last["east_m"]) == pytest.approx((6, 8))
    assert (
        imported(*local, talker.gps(replace(line(1)[0], status=1))).record.imported.positions == 0
    )


def test_px4_modes_and_the_battery_in_a_tlog(imported):
    talker = Talker()
    beat = talker.say("heartbeat", 2, mavlink.MAV_AUTOPILOT_PX4, 157, 4 << 16 | 4 << 24, 4)
    status = talker.say("sys_status", 0, 0, 0, 0, 12_000, 100, 63, *[0] * 6)
    [row] = imported(beat, status, talker.position(line(1)[0])).table("truth").to_pylist()
    assert (row["mode"], row["battery_percent"]) == ("MISSION", 63)


def test_two_receivers_are_never_mixed(imported):
    head, _ = made.dataflash([])

    def log_of(status):
        first = [made.flash_gps(replace(each, status=status)) for each in line(6)]
        second = [made.flash_gps(each, instance=1) for each in line(6, longitude=1_491_653_000)]
        return imported(head, *map(bytes.__add__, first, second)).record.imported

    for status, source in ((3, "GPS"), (1, "second GPS")):
        log = log_of(status)
        assert (log.source, log.positions) == (source, 6)
        assert log.path_m == pytest.approx(5 * STEP_M, abs=0.01)


def test_time_carries_on_over_a_reboot_and_never_goes_back(imported):
    times_s = [100, 101, 103, 102, 104, 5, 6]
    fixes = [replace(fix, time_s=at_s) for fix, at_s in zip(line(7), times_s, strict=True)]
    assert imported(*made.tlog(fixes)).table("truth")["time_s"].to_pylist() == [0, 1, 3, 3, 4, 4, 5]


def test_a_flight_across_the_date_line(imported):
    east, west = line(1, 0, 1_799_999_955), line(1, 0, -1_799_999_955, start_s=11)
    run = imported(*made.tlog(east + west))
    assert run.record.imported.path_m == pytest.approx(STEP_M, abs=0.01)
    assert run.table("truth")["east_m"][1].as_py() == pytest.approx(STEP_M, abs=0.01)


@pytest.mark.parametrize("kind", made.FORMATS)
def test_windows_and_pieces_leave_no_seams(imported, kind, monkeypatch):
    head, body = made.FORMATS[kind](line(300), fillers=30)
    parts = head, body[:200_000], b"\xff" * 200_000, body[200_000:-5]
    run = imported(*parts)
    whole, table = run.record.imported, run.table("truth")
    assert whole.dropped.damaged_bytes > 199_900
    monkeypatch.setattr("bulkhead.logs.reader.WINDOW_BYTES", 1009)
    monkeypatch.setattr("bulkhead.logs.track.PIECE_ROWS", 7)
    run = imported(*parts)
    assert run.record.imported.path_m == pytest.approx(whole.path_m)
    assert run.record.imported.model_copy(update={"path_m": whole.path_m}) == whole
    for name in ("time_s", "north_m"):
        assert np.allclose(run.table("truth")[name], table[name])


def test_a_ulog_with_an_unknown_incompatible_feature_is_refused(imported):
    assert imported(*made.ulog(line(3), flags=1)).record.imported.positions == 3
    with pytest.raises(InputError, match="newer ULog feature"):
        imported(*made.ulog(line(3), flags=2))


@pytest.mark.parametrize("lag", [3, 15])
def test_what_a_second_link_repeats_is_dropped(imported, lag):
    talker, fixes = Talker(1), line(40)
    records = [talker.heartbeat()]
    for number, fix in enumerate(fixes):
        records += [talker.position(fix), talker.position(fixes[number - lag]) * (number >= lag)]
    log = imported(*records).record.imported
    assert log.losses == [f"{40 - lag} positions repeated by a second link"]
    assert log.path_m == pytest.approx(39 * STEP_M, abs=0.01)


@pytest.mark.parametrize(("fixes", "source"), [(10, "second"), (60, "first")])
def test_a_source_that_dies_early_gives_way_to_the_next(fixes, source):
    spool = Spool(BytesIO())
    tracks = [spool.track(name, State()) for name in ("first", "second")]
    for track, count in zip(tracks, (fixes, 100), strict=True):
        for second in range(count):
            track.add(True, second, 47, 8, 400, 10, (0, 0, 0))
    assert best_of(tracks).source == source
