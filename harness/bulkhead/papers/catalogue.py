"""For each figure and table, what draws it and which runs that takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from bulkhead.papers import (
    against_optee,
    attacks,
    code,
    io_tables,
    messages,
    ratios,
    slowdown,
)
from bulkhead.papers.pieces import Need, Painter, Piece, pair_need
from bulkhead.papers.shelf import Shelf
from bulkhead.results.report import flight_charts, resource_charts, schedule_charts

_PATHS = flight_charts.paths, "metres"
_ALTITUDE = flight_charts.altitude, "metres, over seconds of guest time"


@dataclass(frozen=True)
class Entry:
    painters: Sequence[Painter]
    needs: Sequence[Need] = ()

    def lacks(self, shelf: Shelf) -> list[str]:
        return [each.command for each in self.needs if not each.is_met(shelf)]


class _Measurement(Protocol):
    @property
    def need(self) -> Need: ...

    def paint(self, shelf: Shelf) -> Iterator[Piece]: ...


def _measured(*parts: _Measurement) -> Entry:
    return Entry([each.paint for each in parts], [each.need for each in parts])


def _flown(attack: str, *charts: attacks.Drawing) -> Entry:
    return Entry([attacks.pair(attack, *charts)], [pair_need(attack)])


def _benched(attack: str, chart: attacks.Drawing, *first: Painter) -> Entry:
    painters = *first, attacks.on_optee(attack, chart[1]), attacks.pair(attack, chart)
    return Entry(painters, [pair_need(attack)])


_SWITCH = against_optee.WORLD_SWITCH

OPENING = _measured(against_optee.EVERY_AIM)
ENTRIES = {
    "figure-2.2-left": _benched("heap-drain", (resource_charts.pool, "bytes, over guest time")),
    "figure-2.2-right": _benched(
        "malicious-elf", (resource_charts.loads, "guest time"), attacks.forged_loads
    ),
    "figure-2.3": _benched("ipc-block", (schedule_charts.jobs, "guest time")),
    "figure-2.11": _flown("blocked-obstacles", _PATHS),
    "table-2.1": Entry([code.sizes]),
    "figure-2.12": _measured(slowdown.SLOWDOWN),
    "figure-2.13": _measured(ratios.COMPUTE),
    "figure-2.14": _measured(messages.LATENCY),
    "figure-3.7-left": _flown("forced-disarm", _PATHS, _ALTITUDE),
    "figure-3.7-right": _flown("kill-planner", _PATHS),
    "table-3.2": _measured(io_tables.LATENCY),
    "table-3.3": _measured(io_tables.THROUGHPUT),
    "figure-3.9": _measured(ratios.COREUTILS, io_tables.START_UP),
    "figure-3.10": _measured(ratios.UNIXBENCH),
    "figure-A.1": Entry([_SWITCH.paint, code.registers], [_SWITCH.need]),
}


def missing(shelf: Shelf) -> list[str]:
    commands = (each for entry in (OPENING, *ENTRIES.values()) for each in entry.lacks(shelf))
    return list(dict.fromkeys(commands))
