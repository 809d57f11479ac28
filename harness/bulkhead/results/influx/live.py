"""Publishes runs while they go on.

The rig only leaves word of how far each run is. A thread reads the growing trace from its file and
does all the talking, so a slow server holds up no guest and no points pile up in memory. What is
sent on the way is sent again with the whole run, which fills every gap.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from threading import Event, Lock, Thread

import pyarrow as pa

from bulkhead.errors import BulkheadError
from bulkhead.results.influx.client import Client, InfluxError, RefusedError
from bulkhead.results.influx.lines import Points
from bulkhead.results.influx.run_points import (
    flight_points,
    heading,
    judgement,
    origin_of,
    outlines,
    plan_of,
    recording,
)
from bulkhead.results.influx.sending import send
from bulkhead.results.influx.trace_points import TracePoints
from bulkhead.results.run import Run

_INTERVAL_S = 0.5
_REST_S = 10.0  # after a server has failed


@dataclass(frozen=True)
class Reached:
    guest_s: float
    ticks_per_second: int  # zero until the kernel has started
    truth: Callable[[int], pa.Table] | None = None  # of a flight, from that row on


class _Followed:
    def __init__(self, run: Run, reached: Reached) -> None:
        self.run, self.reached = run, reached
        self.judged = False
        self.recorded = False  # all but its judgement is in InfluxDB
        self.left = False  # until the end, as it was sent or cannot be
        self._trace: TracePoints | None = None
        self._truth_rows = 0

    def news(self, with_heading: bool) -> Iterator[Points]:
        reached = self.reached
        if not reached.ticks_per_second:
            return
        plan = plan_of(self.run)
        if with_heading:
            yield heading(self.run, reached.guest_s)
        if self._trace is None:
            self._trace = TracePoints(self.run, reached.ticks_per_second)
            yield from outlines(plan) if plan else ()
        if plan and reached.truth:
            truth = reached.truth(self._truth_rows)
            self._truth_rows += len(truth)
            yield flight_points(truth, plan)
        yield from self._trace.more(lambda: self.reached.guest_s)


class LivePublisher:
    """No failure to publish is raised. Each kind is told once, to `say`."""

    def __init__(self, client: Client, say: Callable[[str], None]) -> None:
        self._client, self._say = client, say
        self._runs: dict[Path, _Followed] = {}
        self._talking = Lock()
        self._failed_at = -math.inf
        self._told: set[type[Exception]] = set()

    def turned(self, run: Run, reached: Reached) -> None:
        if followed := self._runs.get(run.folder):
            followed.reached = reached
        else:
            self._runs[run.folder] = _Followed(run, reached)

    def judged(self, run: Run) -> None:
        """A run of OP-TEE takes no turns, so this is the first that is heard of it."""
        self._runs.setdefault(run.folder, _Followed(run, Reached(0.0, 0))).judged = True

    def release(self, run: Run) -> bool:
        """Whether all of a judged run is in InfluxDB, so that its folder may be deleted."""
        if self._resting:
            return False
        with self._talking:
            if self._resting or not self._complete(self._runs[run.folder], settled=True):
                return False
            self._runs.pop(run.folder).left = True
        return True

    def follow(self, over: Event) -> None:
        while not over.wait(_INTERVAL_S):
            for followed in list(self._runs.values()):
                with self._talking:
                    if not (self._resting or over.is_set() or followed.left):
                        self._update(followed)

    def finish(self, since: float) -> None:
        """A server that has failed after `since` is not tried again."""
        lacking = sum(
            self._failed_at >= since or not self._complete(followed, settled=True)
            for followed in self._runs.values()
        )
        if lacking:
            self._say(
                f"Runs that are not whole in InfluxDB: {lacking} of {len(self._runs)}. Nothing is"
                " lost: `bulkhead publish` with the same --influx and --runs completes them."
            )

    @property
    def _resting(self) -> bool:
        return time.monotonic() < self._failed_at + _REST_S

    def _update(self, followed: _Followed) -> None:
        if followed.judged:
            followed.left = self._complete(followed, settled=False) or not self._resting
            return
        with self._tolerant():
            news = followed.news(with_heading=self._client.replaces_fields())
            send(news, origin_of(followed.run), self._client)

    def _complete(self, followed: _Followed, settled: bool) -> bool:
        """Until it is settled, the rest of a run's pair can still change its verdict."""
        with self._tolerant():
            run = Run.open(followed.run.folder)
            points = chain(
                judgement(run) if settled or self._client.replaces_fields() else (),
                () if followed.recorded else recording(run),
            )
            send(points, origin_of(run), self._client)
            followed.recorded = True
            return True
        return False

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Even a fault of ours must not cost the experiment.
            if isinstance(error, InfluxError) and not isinstance(error, RefusedError):
                self._failed_at = time.monotonic()
            if type(error) not in self._told:
                self._told.add(type(error))
                cause = str(error) if isinstance(error, BulkheadError) else repr(error)
                self._say(self._client.endpoint.redacted(cause))


@contextmanager
def publishing(client: Client, say: Callable[[str], None]) -> Iterator[LivePublisher]:
    """Leaving the block sends what remains, of runs that were cut short too."""
    publisher, over = LivePublisher(client, say), Event()
    thread = Thread(target=publisher.follow, args=[over], name="influx", daemon=True)
    thread.start()
    try:
        yield publisher
    finally:
        over.set()
        since = time.monotonic()
        thread.join()
        publisher.finish(since)
