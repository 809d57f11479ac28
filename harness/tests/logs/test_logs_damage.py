"""Logs that are cut off, damaged or no logs at all."""

import errno
import gzip
import io
import os
import random
import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bulkhead.errors import InputError
from bulkhead.logs import importing
from bulkhead.logs.dataflash import DataFlashReader
from bulkhead.logs.tlog import TlogReader
from bulkhead.logs.track import Spool
from bulkhead.logs.ulog import ULogReader
from bulkhead.results.run import Run

from . import made
from .made import STEP_M, Talker, line

READERS = {each.format: each for each in (TlogReader, DataFlashReader, ULogReader)}
COUNT = 40

each_format = pytest.mark.parametrize("kind", made.FORMATS)


def read(kind, content):
    reader = READERS[kind](Spool(io.BytesIO()))
    reader.read(io.BytesIO(content))
    return reader


@each_format
def test_a_cut_at_any_byte_keeps_every_whole_record(kind):
    head, body = made.FORMATS[kind](line(4), fillers=0)
    ends = [len(head + made.FORMATS[kind](line(count), fillers=0)[1]) for count in range(5)]
    for size in range(len(head + body) + 1):
        reader = read(kind, (head + body)[:size])
        assert reader.vehicle().track.fixes == sum(end <= size for end in ends[1:])
        assert reader.damaged_bytes == 0
        if size >= len(head):
            assert reader.tail_bytes == size - max(end for end in ends if end <= size)


@each_format
def test_any_one_flipped_byte_costs_at_most_two_positions(kind):
    head, body = made.FORMATS[kind](line(6))
    for at in range(len(body)):
        for mask in (0x01, 0x80, 0xFF):
            damaged = bytearray(body)
            damaged[at] ^= mask
            assert read(kind, head + damaged).vehicle().track.fixes >= 4, (at, mask)


edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 3) | st.integers(0, 200), st.binary(max_size=8)),
    min_size=1,
    max_size=12,
)


@each_format
@pytest.mark.parametrize("examples", [60, pytest.param(500, marks=pytest.mark.nightly)])
@pytest.mark.filterwarnings("error")
def test_any_damage_gives_a_sound_run_or_a_refusal(imported, tmp_path, capfd, kind, examples):
    whole = b"".join(made.FORMATS[kind](line(COUNT)))

    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(edits, st.floats(0, 1) | st.just(1.0))
    def check(changes, kept):
        content = bytearray(whole)
        for share, removed, added in changes:
            at = int(share * len(content))
            content[at : at + (removed if removed > 3 else len(added))] = added
        try:
            run = Run.open(imported(content[: int(kept * len(content))]).folder)
        except InputError:
            assert not list(tmp_path.glob("runs/*"))
            return
        truth = run.table("truth")
        assert len(truth) == run.record.imported.positions <= COUNT
        assert np.isfinite([truth[name] for name in ("time_s", "north_m", "east_m", "up_m")]).all()
        assert (np.diff(truth["time_s"]) >= 0).all()
        if kind == "tlog":  # nothing false passes a checksum
            assert run.record.imported.path_m <= COUNT * STEP_M

    check()
    assert capfd.readouterr() == ("", "")


@each_format
def test_noise_between_records_is_counted_to_the_byte(imported, kind):
    fixes, make = line(COUNT), made.FORMATS[kind]
    noise = random.Random(1).randbytes(5000)
    log = imported(*make(fixes[:20]), noise, make(fixes[20:])[1], bytes(300)).record.imported
    assert log.positions == COUNT
    assert log.losses == ["5,000 bytes of damage between records", "300 bytes of a cut-off tail"]


@pytest.mark.parametrize("kind", ["tlog", "DataFlash"])
def test_a_damaged_start_does_not_hide_the_format(imported, kind):
    content = b"".join(made.FORMATS[kind](line(5)))
    assert imported(content[11:]).record.imported.positions == 5


def test_bad_checksums_and_unknown_messages_are_told_apart(imported):
    talker = Talker()
    records = [bytearray(talker.position(each)) for each in line(5)]
    records[1][25] ^= 0x40  # in the latitude
    records[3][17] = 0xEE  # in the message's id
    log = imported(talker.heartbeat(), *records).record.imported
    assert (log.positions, log.items) == (3, 4)
    assert log.losses == ["1 frame with a bad checksum", "1 record of an unknown kind"]


def test_a_tlog_that_carries_another_log_is_a_tlog(imported):
    talker, carried = Talker(), made.dataflash([])[0][:90]
    download = talker.say("log_data", 1, 0, 90, list(carried))
    assert imported(download, *made.tlog(line(3))).record.imported.format == "tlog"


@pytest.mark.parametrize("kind", ["DataFlash", "ULog"])
@pytest.mark.parametrize("at", [0, 1, 10, 18, 19])
@pytest.mark.parametrize(
    "change", [{"latitude": 10**8}, {"altitude_m": 9000}, {"time_s": 10**9}, {"time_s": 0}]
)
def test_a_lone_wild_position_is_dropped(imported, kind, at, change):
    fixes = line(20)
    fixes[at] = replace(fixes[at], **change)
    run = imported(*made.FORMATS[kind](fixes))
    log = run.record.imported
    assert log.path_m < 19.1 * STEP_M
    assert log.max_altitude_m < 586
    if (at, change) != (0, {"time_s": 0}):  # which is only a gap after the first position
        assert log.losses == ["1 position too far from those around"]
        assert run.record.end_s < 3.9


def test_a_flight_that_resumes_elsewhere_is_kept(imported):
    fixes = line(5) + line(5, latitude=10**8, start_s=12)
    assert imported(*made.dataflash(fixes)).record.imported.positions == 10


def test_ulog_formats_that_hold_themselves_or_each_other_many_times(imported):
    formats = ["loop:loop a;loop b;", "f0:float a;"]
    formats += [f"f{n + 1}:" + "".join(f"f{n} x{m};" for m in range(9)) for n in range(2000)]
    head, body = made.ulog(line(3))
    extra = [made.ulog_message("F", each.encode()) for each in formats]
    for number, name in enumerate((b"loop", b"f2000", b"f12"), start=8):
        extra.append(made.ulog_message("A", struct.pack("<BH", 0, number) + name))
        extra.append(made.ulog_message("D", struct.pack("<HQ", number, 0)))
    log = imported(head, *extra, body).record.imported
    assert (log.positions, log.losses) == (3, ["3 records of an unknown kind"])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "the file is empty"),
        (b"hello\n", "not a MAVLink tlog, a DataFlash log or a ULog"),
        (bytes(100_000), "not a MAVLink tlog"),
        (b"\xfe" * 100_000, "not a MAVLink tlog"),
        (b"\xa3\x95\x80" * 1000, "not a MAVLink tlog"),
        (random.Random(2).randbytes(200_000), "not a MAVLink tlog"),
        (b"ULog\x01\x12\x35\x01", "holds no whole record"),
        (gzip.compress(b"".join(made.tlog(line(3))), mtime=0), "unpack it first"),
        (b"FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\n", "import the .BIN"),
        (b"QGC WPL 110\n", "a mission, not a log"),
    ],
    ids=range(10),
)
def test_what_is_no_log_is_bad_input(command, tmp_path, content, said):
    (path := tmp_path / "flight.tlog").write_bytes(content)
    status, found = command("import", path)
    assert status == 2
    assert found["error"].startswith(f"{path}: ")
    assert said in found["error"]
    assert not (tmp_path / "runs").exists()


def test_what_cannot_be_read_is_refused_unopened(command, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge").open("wb") as file:
        file.write(b"".join(made.tlog(line(3))))
        file.truncate(importing.MOST_BYTES + 1)
    causes = {"pipe": "not a plain", ".": "not a plain", "huge": "limit is 4 GiB", "no": "No such"}
    for name, said in causes.items():
        status, found = command("import", tmp_path / name)
        assert (status, said in found["error"]) == (2, True), found


def test_a_full_disk_leaves_no_run(command, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Run, "save_pieces", full)
    (tmp_path / "log").write_bytes(b"".join(made.tlog(line(3))))
    assert command("import", tmp_path / "log")[0] == 3
    assert not list(tmp_path.glob("runs/*"))
