"""Reads a row's samples from what the timekeeper printed, and says if its work was not done."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bulkhead.benchmarks.slowdown_rows import Row

_COUNTS = r"began=\d+ ticks=\d+ proof=\d+(?: \w+=\d+)*"


@dataclass(frozen=True)
class Take:
    """One run of a row's work."""

    counts: Mapping[str, int]
    costs: Sequence[float]  # in instructions


def takes_of(row: Row, console: str) -> list[Take]:
    """`console` is Linux's own, or a run's log of it."""
    line = rf"(?:^|linux: ){re.escape(row.name)} (?:said ?(.*)|took ({_COUNTS}))$"
    takes, lines = [], []
    for said, took in re.findall(line, console, re.MULTILINE):
        lines.append(said)
        if took:
            counts = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", took)}
            costs = row.costs("\n".join(lines)) if row.costs else [counts["ticks"]]
            takes.append(Take(counts, costs))
            lines = []
    return takes


def lacking_evidence(row: Row, takes: Sequence[Take]) -> str | None:
    if len(takes) != (due := row.warm_ups + row.runs):
        return f"the console has {len(takes)} of its {due} runs"
    for take in takes:
        if take.counts["proof"] != row.proof():
            what = "exit status" if row.costs else "result"
            return f"its {what} was {take.counts['proof']}, and not {row.proof()}"
        if len(take.costs) != row.costs_each:
            return f"it gave {len(take.costs)} of its {row.costs_each} figures"
        for counter, least in row.least.items():
            if (found := take.counts.get(counter, 0)) < least:
                return f"Linux counted {found:,} {counter}, and the work takes {least:,}"
    return None
