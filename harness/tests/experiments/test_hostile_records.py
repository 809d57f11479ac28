"""A hostile program chooses some fields of its own records, and must not upset the judge."""

from types import SimpleNamespace

import pyarrow as pa

from bulkhead.experiments.checks import Match
from bulkhead.experiments.matches import match_times_s


def test_wild_times_in_other_records_do_not_disturb_the_length_of_turns():
    events = pa.table(
        {
            "time_s": [1.0, 2.0, 3.0],
            "event": ["done", "run", "run"],
            "b": [-(2**63), 0, 0],
            "c": [2**63 - 1, 9, 10],
        }
    )
    run = SimpleNamespace(record=SimpleNamespace(ticks_per_second=10**6))
    assert list(match_times_s(run, events, Match(event="run", min_us=10))) == [3.0]
