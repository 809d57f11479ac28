"""Missions written in metres from home, and the command line that reads them."""

import signal
from typing import NamedTuple

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.cli.main import main
from bulkhead.flight.geodesy import Coordinate

HOME = Coordinate(10.0, 20.0)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def bulkhead(capsys, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return lambda *words: Outcome(main(list(map(str, words))), *capsys.readouterr())


def _row(index, text):
    head, _, place = text.partition("@")
    name, *parameters = head.split()
    command = next(
        getattr(mavlink, known)
        for prefix in ("", "NAV_", "DO_", "NAV_FENCE_")
        if hasattr(mavlink, known := f"MAV_CMD_{prefix}{name}")
    )
    north_m, east_m, altitude_m, frame = [*place.split(), "3"][:4] if place else ("-", "-", 0, 3)
    at = Coordinate(0, 0) if north_m == "-" else HOME.moved(float(north_m), float(east_m))
    cells = [index, 0, frame, command, *[*parameters, 0, 0, 0, 0][:4]]
    return "\t".join(map(str, [*cells, at.latitude_deg, at.longitude_deg, altitude_m, 1]))


@pytest.fixture
def wpl(tmp_path):
    """Writes rows of `COMMAND PARAMETER... @ NORTH EAST ALTITUDE [FRAME]`, with - for no place.

    Home is item 0, at 100 m above sea level, so item n is on line n + 2.
    """

    def write(*rows, name="mission.txt"):
        lines = [_row(*each) for each in enumerate(["WAYPOINT @ 0 0 100 0", *rows])]
        (tmp_path / name).write_text("\n".join(["QGC WPL 110", *lines, ""]))
        return tmp_path / name

    return write
