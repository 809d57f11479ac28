"""Reads what the witness in scenarios/victim/optee and a payload printed under OP-TEE."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from bulkhead.results.optee_attacks import Job, Level, Load, Refusal, Series, Turn

US_PER_S = 1e6
OK, SECURITY = "ok", "security"

_LINE = re.compile(r"((?:victim|payload): [a-z]+) (\d+)((?: [a-z_]+=(?:0x[0-9a-f]+|0|[1-9]\d*))+)")
_STATUSES = {
    0: OK,
    1: "wrong answer",
    0xFFFF0002: "cancelled",
    0xFFFF0005: "bad format",
    0xFFFF0006: "bad parameters",
    0xFFFF000C: "out of memory",
    0xFFFF000D: "busy",
    0xFFFF000E: "communication",
    0xFFFF000F: SECURITY,
    0xFFFF3024: "target dead",
}


@dataclass(frozen=True)
class Line:
    event: str  # such as "victim: done"
    time_us: int
    fields: Mapping[str, int]


def status_text(code: int) -> str:
    return _STATUSES.get(code, f"{code:#010x}")


class Account:
    """One run's lines. Times are in seconds from the victim's first release."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._lines = []
        for found in filter(None, map(_LINE.fullmatch, texts)):
            pairs = (word.split("=") for word in found[3].split())
            self._lines.append(Line(found[1], int(found[2]), {k: int(v, 0) for k, v in pairs}))
        begun = self.lines("victim: begin")
        self._plan = begun[0].fields if begun else {}

    def lines(self, event: str) -> list[Line]:
        return [each for each in self._lines if each.event == event]

    def seconds(self, time_us: int) -> float:
        return (time_us - self._plan["start_us"]) / US_PER_S

    @property
    def is_whole(self) -> bool:
        return all(len(self.lines(f"victim: {name}")) == 1 for name in ("begin", "onset", "end"))

    def steps(self) -> Iterator[tuple[float, str, str]]:
        """The time, name and status of each step of a job that ended. "enter" is its way in."""
        for line in self.lines("victim: done"):
            for step, code in line.fields.items():
                if step != "number":
                    yield self.seconds(line.time_us), step, status_text(code)

    def series(self) -> Series:
        if not self.is_whole:
            return Series()
        [onset], [end] = self.lines("victim: onset"), self.lines("victim: end")
        memory = self.lines("victim: memory")
        capacities = memory[0].fields if memory else {}
        return Series(
            onset_s=self.seconds(onset.time_us),
            end_s=self.seconds(end.time_us),
            heap_capacity_bytes=capacities.get("heap_capacity"),
            ta_capacity_bytes=capacities.get("ta_capacity"),
            levels=tuple(map(self._level, memory)),
            refusals=tuple(
                Refusal(time_s=time_s, step=step, status=status)
                for time_s, step, status in self.steps()
                if status != OK
            ),
            jobs=tuple(self._jobs(end.time_us)),
            turns=tuple(map(self._turn, self.lines("victim: turn"))),
            loads=tuple(map(self._load, self.lines("payload: load"))),
        )

    def _level(self, line: Line) -> Level:
        time_s = self.seconds(line.time_us)
        return Level(time_s=time_s, heap_bytes=line.fields["heap"], ta_bytes=line.fields["ta"])

    def _jobs(self, end_us: int) -> Iterator[Job]:
        """Each that fell due, whether or not it began."""
        starts, finishes = (
            {each.fields["number"]: self.seconds(each.time_us) for each in self.lines(event)}
            for event in ("victim: job", "victim: done")
        )
        first_us, deadline_us = self._plan["start_us"], self._plan["deadline_us"]
        releases_us = range(first_us, end_us - deadline_us, self._plan["period_us"])
        for number, release_us in enumerate(releases_us):
            yield Job(
                release_s=self.seconds(release_us),
                deadline_s=self.seconds(release_us + deadline_us),
                start_s=starts.get(number),
                finish_s=finishes.get(number),
            )

    def _turn(self, line: Line) -> Turn:
        start_s, end_s = self.seconds(line.fields["since_us"]), self.seconds(line.time_us)
        return Turn(start_s=start_s, end_s=end_s, cpu_s=line.fields["cpu_us"] / US_PER_S)

    def _load(self, line: Line) -> Load:
        image, size_bytes = next(iter(line.fields.items()))
        return Load.model_validate(
            {
                "time_s": self.seconds(line.time_us),
                "image": image,
                "bytes": size_bytes,
                "status": status_text(line.fields["status"]),
                "cost_s": line.fields["cpu_us"] / US_PER_S,
            }
        )
