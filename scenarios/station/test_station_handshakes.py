"""Whom the drone and the station accept, in a guest whose station changes its keys as it runs."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bulkhead.experiments.checkpoint import Checkpoints
from bulkhead.experiments.conduct import save_tables
from bulkhead.experiments.experiment import DEMO_FLIGHT, Experiment, build, prepare
from bulkhead.experiments.station import GROUND_CONTROL, LINK
from bulkhead.experiments.station_judge import noted
from bulkhead.rig.guest import SHELL, boot
from bulkhead.station.authority import STATION_NAME, Authority, issue_all, signing_key
from bulkhead.station.credentials import read_credentials
from bulkhead.station.model import WIRE, StationOptions
from bulkhead.station.packets import Unframer, unpack
from bulkhead.station.protocol import orders_for

PAST = datetime(2020, 1, 1, tzinfo=UTC), datetime(2021, 1, 1, tzinfo=UTC)
EXPIRED, WRONG_NAME, NOT_TRUSTED, WRONG_USE = 0x01, 0x04, 0x08, 0x1000  # Mbed TLS's flags
CLIENT_HELLO = b"\x16\x03\x03"
LIMIT_S = 20


def false_stations(folder, authority):
    """What each is to be refused for, and its TLS context."""
    own, stranger = read_credentials(folder), Authority(signing_key())

    def context(issuer, stem, name, *dates):
        copy = shutil.copytree(folder, folder.with_name("false"), dirs_exist_ok=True)
        issuer.issue(copy / stem, name, signing_key(), *dates)
        return replace(own, station=getattr(read_credentials(copy), stem)).context()

    return {
        NOT_TRUSTED: context(stranger, "station", STATION_NAME),
        WRONG_NAME: context(authority, "station", "another-station"),
        EXPIRED: context(authority, "station", STATION_NAME, PAST),
        WRONG_USE: context(authority, "drone", STATION_NAME),
    }


def station_of_another_fleet(folder):
    """The drone accepts it, but it knows only drones of another authority."""
    copy = shutil.copytree(folder, folder.with_name("fleet"))
    Authority(signing_key(), "another authority").save(copy)
    return read_credentials(copy).context()


class Line:
    """Joins the guest to the station."""

    def __init__(self, guest, station):
        self.guest, self.station, self.from_drone = guest, station, b""

    def run_until(self, is_done):
        until_s = self.guest.now_s + LIMIT_S
        while not is_done():
            assert self.guest.now_s < until_s, self.station.log
            heard = self.guest.step().get(WIRE, b"")
            self.from_drone += heard
            self.guest.send(WIRE, self.station.step(self.guest.now_s, heard))

    def refusal(self, context):
        self.station.context, lines = context, len(self.station.log)
        self.run_until(lambda: len(self.station.log) > lines)
        return self.station.last_failure

    def last_report_is(self, **fields):
        return any(fields.items() <= each.items() for each in self.station.reports[-1:])


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """Four false stations, one that refuses the drone, and the true one, twice."""
    keys, authority = tmp_path_factory.mktemp("station") / "keys", Authority()
    keys.mkdir()
    issue_all(keys, authority)
    experiment = Experiment(keys.with_name("runs"), DEMO_FLIGHT, station=StationOptions(keys=keys))
    prepared = prepare(build(experiment))
    station, orders = prepared.briefing.station(seed=0), orders_for(prepared.plan, ())
    genuine = station.context
    contexts = [*false_stations(keys, authority).values(), station_of_another_fleet(keys)]
    with boot(prepared.system, prepared.run.folder, "lockstep") as guest:
        line = Line(guest, station)
        refusals = [line.refusal(each) for each in contexts]
        assert (station.connections, station.reports) == (0, [])
        station.context = genuine
        line.run_until(lambda: line.last_report_is(connection=1, orders_taken=len(orders)))
        guest.send(SHELL, b"killall -9 bulkhead-proxy\n")
        line.run_until(lambda: line.last_report_is(connection=2))
        run = Checkpoints(prepared.run, None, station).save(guest, None)
    save_tables(run)
    return run, line, refusals, orders


def log_of(run, program):
    return [row["text"] for row in run.table("log").to_pylist() if row["program"] == program]


def test_the_drone_refuses_a_stranger_another_name_a_past_date_and_another_drone(session):
    run, _, refusals, _ = session
    flags = noted(run.table("events"), LINK, "FALSE_CERTIFICATE")
    assert flags == [NOT_TRUSTED, WRONG_NAME, EXPIRED, WRONG_USE]
    assert all(each.startswith("a handshake failed") and "alert" in each for each in refusals[:4])


def test_the_station_refuses_a_drone_of_another_authority(session):
    _, _, refusals, _ = session
    assert refusals[4] == "a handshake failed: unable to get local issuer certificate"


def test_the_mission_is_taken_once_and_outlives_the_connection(session):
    run, line, _, orders = session
    assert noted(run.table("events"), GROUND_CONTROL, "TAKEN") == [it.fingerprint for it in orders]
    assert line.last_report_is(connection=2, orders_taken=len(orders))
    assert "lost the station: Linux's proxy is gone" in log_of(run, LINK)


def test_each_connection_has_a_child_of_its_own_with_new_random_numbers(session):
    run, line, _, _ = session
    lives = [each for each in log_of(run, LINK) if each.startswith("[")]
    assert lives == ["[started]", "[ended: ok]"] * 6 + ["[started]"]
    segments = filter(None, map(unpack, Unframer().feed(line.from_drone)))
    hellos = {it.data for it in segments if it.data.startswith(CLIENT_HELLO) and it.data[5] == 1}
    assert len({each[15:43] for each in hellos}) == 7  # after the four bytes of the time


def test_neither_linuxs_files_nor_the_line_show_the_key_or_the_mission(session):
    run, line, _, orders = session
    key = read_credentials(run.folder.parents[1] / "keys").drone.key_der
    assert key in (run.folder / "boot/firmware.bin").read_bytes()
    seen = (run.folder / "boot/initramfs.cpio").read_bytes() + line.from_drone
    seen += (run.folder / "input.wires").read_bytes()
    assert not any(each in seen for each in (key, *(order.message for order in orders)))
    assert run.folder.stat().st_mode & 0o777 == 0o700
