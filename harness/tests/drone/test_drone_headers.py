"""The MAVLink headers that the drone's programs are built with."""

import time

from bulkhead.build.mavlink import generate_headers


def generated(folder):
    folder.mkdir()
    generate_headers(folder)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.h")}


def test_headers_are_made_quietly_and_alike_on_another_day(tmp_path, monkeypatch, capsys):
    today = generated(tmp_path / "today")
    assert "common/mavlink.h" in today
    monkeypatch.setattr(time, "strftime", lambda *_: "Sat Jan 01 2000")
    assert generated(tmp_path / "another day") == today
    assert capsys.readouterr() == ("", "")
