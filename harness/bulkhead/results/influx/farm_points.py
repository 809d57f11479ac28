"""The farm's checks and flashes, as the measurement `farm`. They belong to no run."""

from collections.abc import Sequence

from bulkhead.results.farm_history import Event
from bulkhead.results.influx.client import Client
from bulkhead.results.influx.lines import BATCH_POINTS, epoch_ns, single_line
from bulkhead.results.influx.run_points import SCHEMA_VERSION


def publish_history(events: Sequence[Event], client: Client) -> int:
    """Returns the number of points, which is one an event."""
    lines = list(map(_line, events))
    starts = range(0, len(lines), BATCH_POINTS)
    return client.write_all(lines[first : first + BATCH_POINTS] for first in starts) if lines else 0


def _line(event: Event) -> bytes:
    tags = event.model_dump(include={"target", "action", "method", "stage"})
    fields = {
        "schema_version": SCHEMA_VERSION,
        "outcome": event.outcome,
        "cause": event.cause or "",
        "build": event.build,
        "duration_s": event.duration_s,
        "failed": int(event.outcome == "failed"),
        "fell_back": int(event.fell_back),
        "out_of_use": int(event.out_of_use),
    }
    return single_line("farm", tags, fields, epoch_ns(event.time))
