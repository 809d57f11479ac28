"""Keeps a run's folder readable while it is recorded, in case the rig dies or the disk fills."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bulkhead.errors import RigError
from bulkhead.flight.aircraft import Aircraft
from bulkhead.results.run import Run
from bulkhead.rig.guest import Guest
from bulkhead.rig.recording import TRACE
from bulkhead.station.server import Station

_INTERVAL_S = 5.0  # of the host's time
_START_TIME = 19  # among the fields that follow a process's name


def _age_s() -> float:
    """Of this process, so with Python's own start and its imports."""
    fields = Path("/proc/self/stat").read_bytes().rpartition(b") ")[2].split()
    started_s = int(fields[_START_TIME]) / os.sysconf("SC_CLK_TCK")
    return round(time.clock_gettime(time.CLOCK_BOOTTIME) - started_s, 2)


class Checkpoints:
    """Each one describes the recording up to that turn, so the run replays that far."""

    def __init__(self, run: Run, aircraft: Aircraft | None, station: Station | None = None) -> None:
        self._run, self._aircraft, self._station = run, aircraft, station
        self._began = self._due = time.monotonic()
        self._booted: float | None = None
        self._begun: dict[str, float] = {}

    def turn(self, guest: Guest, attack_s: float | None) -> None:
        if self._booted is None and guest.ready_s is not None:
            self._booted = self._due = time.monotonic()
            self._begun = {"boot_s": round(self._booted - self._began, 2), "begin_s": _age_s()}
        if guest.window.ticks_per_second and time.monotonic() >= self._due:
            self.save(guest, attack_s)
            self._due = time.monotonic() + _INTERVAL_S

    def save(self, guest: Guest, attack_s: float | None) -> Run:
        run, now = self._run, time.monotonic()
        if self._aircraft:
            run.save_table("truth", self._aircraft.truth())
            run.save_file("flight.tlog", self._aircraft.tlog())
        metrics = {"guest_s": guest.now_s, "wall_s": round(now - self._began, 2)}
        metrics |= {"from_snapshot": 0, **self._begun, **guest.machine.metrics()}
        if self._booted is not None and guest.ready_s is not None and guest.now_s > guest.ready_s:
            speed = (guest.now_s - guest.ready_s) / (now - self._booted)
            metrics["speed_after_boot"] = round(speed, 2)
        names = [each["name"] for each in run.record.rules["partitions"]]
        sent = (each.model_copy(update={"sent_s": attack_s}) for each in run.record.attacks)
        return run.saved(
            metrics=metrics,
            attacks=tuple(sent),
            station=self._station.save(run) if self._station else run.record.station,
            digest=guest.recorder.digest,
            ticks_per_second=guest.window.ticks_per_second,
            ready_s=guest.ready_s,
            end_s=guest.now_s,
            trace_bytes=(run.folder / TRACE).stat().st_size,
            dropped_records=dict(zip(names, guest.window.dropped(), strict=False)),
        )


@contextmanager
def marked_on_failure(folder: Path) -> Iterator[None]:
    """Puts the cause into the run's sentence. Room for that is set aside first."""
    reserve = folder / "reserve.partial"
    try:
        try:
            reserve.write_bytes(bytes(2 * (folder / "run.json").stat().st_size))
            yield
        finally:
            reserve.unlink(missing_ok=True)
    except (RigError, OSError) as failure:
        with suppress(OSError):  # It then goes on saying only that it was cut short.
            Run.open(folder).saved(sentence=f"The run was cut short: {failure}")
        fault = failure if isinstance(failure, RigError) else RigError()  # of the same kind
        fault.args = (f"{failure}\nThe partial run is in {folder}",)
        raise fault from None
