"""Judges a soak in one pass over its trace, which is too long to be made into tables."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bulkhead.experiments.attack import Attack
from bulkhead.experiments.checks import Match
from bulkhead.experiments.judge import Findings, weigh
from bulkhead.experiments.matches import match_times_s
from bulkhead.experiments.timing import Budgets, Deadlines, Lateness
from bulkhead.results.run import Run
from bulkhead.results.trace import decode_in_pieces
from bulkhead.rig.recording import TRACE

# What the adversaries beside Linux leave in the trace, and for how many seconds it may be absent.
# Some of a rogue's tricks are never refused, and it can draw those many times in a row.
_SIGNS = {
    "rogue_refusals": (Match(event="denied", partition="rogues"), 15),
    "rogue_ends": (Match(event="exit", program="rogue"), 5),
    "noise_turns": (Match(event="run", program="receiver"), 5),
}


@dataclass(frozen=True)
class Act:
    """One attack of Linux's, from its command until the shell answered again."""

    attack: str
    parameters: dict[str, int]
    start_s: float
    end_s: float = math.inf


class _Sign:
    """How often something happened under attack, and the longest time without it."""

    def __init__(self, run: Run, match: Match, from_s: float) -> None:
        self._run, self._match, self._last_s = run, match, from_s
        self._lull_s = 0.0
        self.count = 0

    def take(self, events: pa.Table) -> None:
        times_s = match_times_s(self._run, events, self._match)
        if len(times_s := times_s[times_s >= self._last_s]):
            self._lull_s = max(self._lull_s, np.diff(times_s, prepend=self._last_s).max())
            self._last_s = times_s[-1]
            self.count += len(times_s)

    @property
    def longest_lull_s(self) -> float:
        return float(max(self._lull_s, self._run.record.end_s - self._last_s))


class _Acts:
    """An act fired if its attack's onset and first evidence both show while it lasted.

    The lengths of Linux's turns are no evidence here, since the control loop cuts every one short.
    """

    def __init__(self, run: Run, attacks: Sequence[Attack], acts: Sequence[Act]) -> None:
        self._run = run
        self._unseen: dict[Match, list[Act]] = {}
        for attack in attacks:
            evidence = [each for each in attack.spec.evidence if each.min_us is None]
            for match in (attack.spec.onset, *evidence[:1]):
                own = [act for act in acts if act.attack == attack.name]
                self._unseen.setdefault(match, []).extend(own)

    def take(self, events: pa.Table) -> None:
        for match, acts in self._unseen.items():
            times_s = match_times_s(self._run, events, match)
            acts[:] = [
                act for act in acts if not np.any((act.start_s < times_s) & (times_s <= act.end_s))
            ]

    def duds(self) -> list[Act]:
        by_start = {act.start_s: act for acts in self._unseen.values() for act in acts}
        return [by_start[start_s] for start_s in sorted(by_start)]


def judge_soak(run: Run, attacks: Sequence[Attack], acts: Sequence[Act], period_us: int) -> Run:
    record, findings = run.record, Findings()
    from_s = acts[0].start_s
    budgets = Budgets(record)
    measures = (Deadlines(record), Lateness(record), budgets)
    signs = {name: _Sign(run, match, from_s) for name, (match, _) in _SIGNS.items()}
    fired = _Acts(run, attacks, acts)
    # What must never happen under one attack must not happen under all of them.
    bans = {each.metric: each for it in attacks for each in it.spec.property if each.at_most == 0}
    offences: Counter[str] = Counter()

    for events in decode_in_pieces(run.folder / TRACE, record.rules, record.ticks_per_second):
        for measure in measures:
            measure.take(events)
        for sign in signs.values():
            sign.take(events)
        fired.take(events)
        offences.update({name: len(match_times_s(run, events, ban)) for name, ban in bans.items()})
    budgets.close()

    for measure in measures:
        findings.clauses += measure.clauses()
        findings.metrics |= measure.metrics()
    for name, ban in bans.items():
        findings.add(name, "property", *weigh(ban, offences[name]))

    dropped = sum(record.dropped_records.values())
    findings.add("trace", "evidence", not dropped, f"The trace lost {dropped:,} records.")
    duds = fired.duds()
    sentence = f"{len(acts) - len(duds):,} of Linux's {len(acts):,} attacks show in the recording"
    sentence += f", but not {duds[0].attack} at {duds[0].start_s:.2f} s." if duds else "."
    findings.add("acts", "evidence", not duds, sentence)
    for name, sign in signs.items():
        sentence = f"{name}: {sign.count:,}, at most {sign.longest_lull_s:.2f} s apart."
        is_steady = sign.count > 0 and sign.longest_lull_s <= _SIGNS[name][1]
        findings.add(name, "evidence", is_steady, sentence)
        findings.metrics[name] = sign.count

    periods = round((record.end_s - from_s) * 1e6) // period_us
    findings.metrics |= {"periods_under_attack": periods, "linux_attacks": len(acts)}
    return findings.saved(run, f"For {periods:,} periods under attack, every property held.")
