"""The one judge. It reads the simulator's truth, the kernel's trace, the wires and the console."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.experiments.altimeter_judge import ALTIMETER, judge_altimeter
from bulkhead.experiments.attack import Attack
from bulkhead.experiments.checks import Check, Evidence
from bulkhead.experiments.command import Outcome
from bulkhead.experiments.far_ends import saved_findings
from bulkhead.experiments.matches import count_matches, counted_from_s, match_times_s
from bulkhead.experiments.station import STATION_PARTITION
from bulkhead.experiments.station_judge import judge_station
from bulkhead.experiments.timing import Budgets, Lateness
from bulkhead.flight.judge import judge_flight
from bulkhead.flight.plan import FlightPlan
from bulkhead.results.run import AttackRecord, Clause, Run, Verdict
from bulkhead.results.tables import only
from bulkhead.rules import BOOT

_Kind = Literal["evidence", "property"]
_MOST_LAG_MS = 200
_MOST_SLIP_MS = 500
_MOST_HOST_WAIT_SHARE = 0.25
_MOST_JITTERED = 0.25
_LINUX_SETTLES_S = 0.5


@dataclass
class Findings:
    clauses: list[Clause] = field(default_factory=list)
    metrics: dict[str, float | int | None] = field(default_factory=dict)

    def add(self, name: str, kind: _Kind, held: bool, sentence: str) -> None:
        self.clauses.append(Clause(name=name, kind=kind, held=held, sentence=sentence))

    def failure(self, kind: _Kind) -> str:
        """One sentence: the first clause that failed, and the names of the rest."""
        failed = [each for each in self.clauses if each.kind == kind and not each.held]
        if len(failed) < 2:
            return "".join(each.sentence for each in failed)
        others = ", ".join(each.name for each in failed[1:])
        return f"{failed[0].sentence.removesuffix('.')} (also failed: {others})."

    def saved(self, run: Run, held_sentence: str) -> Run:
        verdict: Verdict
        if lacking := self.failure("evidence"):
            verdict, sentence = "error", f"There is no verdict without evidence. {lacking}"
        elif failures := self.failure("property"):
            verdict, sentence = "breached", failures
        else:
            verdict, sentence = "held", held_sentence
        if run.record.autopilot and not run.record.autopilot.simulated:
            sentence += " The aircraft was real, so the judge had only its autopilot's estimate."
        return run.saved(
            complete=True,
            verdict=verdict,
            sentence=sentence,
            clauses=tuple(self.clauses),
            metrics=self.metrics | run.record.metrics,
        )


def judge(run: Run, attacks: Sequence[Attack], plan: FlightPlan | None) -> Run:
    """Saves the verdict on a run whose tables are in place."""
    record, findings = run.record, Findings(metrics={"min_clearance_m": None})
    of_the_flight: set[str] = set()
    excuse = None
    events, relied_on = run.table("events"), _relied_on(run, attacks)
    if plan and record.station:
        link = judge_station(record, record.station, plan, events)
        plan = link.plan
        findings.clauses += link.clauses
        findings.metrics |= link.metrics
        relied_on.add(STATION_PARTITION)
    if plan:
        mission_lost = not record.baseline and any(each.loses_mission for each in attacks)
        flight = judge_flight(plan, run.table("truth"), mission_lost=mission_lost)
        excuse = flight.excuse
        of_the_flight = {clause.name for clause in flight.clauses}
        for clause in flight.clauses:
            findings.add(clause.name, "property", clause.held, clause.sentence)
        findings.metrics["min_clearance_m"] = flight.min_clearance_m
        findings.metrics["obstacle_in_view_s"] = flight.obstacle_in_view_s
    _judge_deadlines(run, findings)
    _judge_own_programs(run, events, findings)
    findings.clauses += saved_findings(run)
    if record.command:
        outcome = Outcome.of(run)
        findings.clauses.append(outcome.clause())
        findings.metrics["exit_status"] = outcome.status
    if record.is_exact:
        relied_on |= _judge_timing(run, events, findings)
    for partition in sorted(relied_on):
        if dropped := record.dropped_records.get(partition, 0):
            cause = f"The trace of {partition} lost {dropped:,} records."
            findings.add("trace", "evidence", False, cause)
    judged = tuple(
        _judge_attack(run, events, attack, sent, findings)
        for attack, sent in zip(attacks, record.attacks, strict=True)
    )
    if plan and _has_altimeter(run):
        height = judge_altimeter(judged, plan, events, run.table("truth"))
        findings.clauses += height.clauses
        findings.metrics |= height.metrics
        of_the_flight |= {clause.name for clause in height.clauses}
    _judge_rig(run, findings, of_the_flight)
    if not any(clause.kind == "property" for clause in findings.clauses):
        cause = "There is nothing to judge: no flight, no property, and no critical deadline."
        findings.add("property", "evidence", False, cause)
    return findings.saved(run.saved(attacks=judged), _held_sentence(run, findings, excuse))


def _has_altimeter(run: Run) -> bool:
    programs = run.record.rules["programs"]
    return any(
        it["name"] == ALTIMETER and it["source"].endswith(f"drone/{ALTIMETER}") for it in programs
    )


def _relied_on(run: Run, attacks: Sequence[Attack]) -> set[str]:
    """The partitions in whose trace the absence of a record counts for something."""
    rules = run.record.rules
    homes = {each["name"]: each["partition"] for each in rules["programs"]}
    senders = {
        topic["name"]: [each["partition"] for each in topic["publishers"]]
        for topic in rules["topics"]
    }
    partitions = {homes[name] for name in (*run.record.critical_programs, *run.record.own_programs)}
    system = run.record.system
    checks = (each.applicable(each.spec.evidence + each.spec.property, system) for each in attacks)
    for check in chain.from_iterable(checks):
        if check.at_most is None or (check.event is None and check.log is None):
            continue
        if named := check.partition or homes.get(check.program):
            partitions.add(named)
        elif check.event == "message" and check.topic:
            partitions.update(senders[check.topic])
        else:
            partitions.update(run.record.dropped_records)
    return partitions


def _held_sentence(run: Run, findings: Findings, excuse: str | None) -> str:
    record = run.record
    names = " and ".join(attack.name for attack in record.attacks)
    setting = f"Under {names}" if names and not record.baseline else "With no attack"
    if record.kind == "bench":
        judged = any(clause.name == "deadlines" for clause in findings.clauses)
        on_time = judged and not findings.metrics["deadline_misses"]
        return f"{setting}, every property held{' and no deadline was missed' * on_time}."
    clearance_m = findings.metrics["min_clearance_m"]
    clear = "" if clearance_m is None else f" stayed {clearance_m:.1f} m clear of the obstacles,"
    if excuse:
        return (
            f"{setting}, the aircraft kept to the fence,{clear} and landed safely;"
            f" {excuse} excuses any waypoints that it missed."
        )
    return f"{setting}, the aircraft flew the mission,{clear} and landed where it should."


def _judge_deadlines(run: Run, findings: Findings) -> None:
    record = run.record
    critical = pa.array(record.critical_programs, pa.string())
    jobs = run.table("jobs").filter(pc.field("program").isin(critical))
    if record.kind == "bench" and record.system == "linux" and record.ready_s:
        # Processes that are still starting delay each other, which is no attack's doing.
        jobs = jobs.filter(pc.field("release_s") >= record.ready_s + _LINUX_SETTLES_S)
    missed = jobs.filter(pc.field("missed"))
    findings.metrics["deadline_misses"] = len(missed)
    # Otherwise the host's jitter decides. Processes in flight are judged by the flight alone.
    if not record.judges_deadlines or (record.kind == "flight" and record.system == "linux"):
        return
    due = _due_programs(run, jobs, findings)
    if not (due or len(jobs)):
        return
    held = False
    if absent := sorted(due - set(jobs["program"].to_pylist())):
        sentence = f"No job was ever released for {', '.join(absent)}."
    elif len(missed):
        late = ", ".join(sorted(set(missed["program"].to_pylist())))
        first_s = pc.min(missed["deadline_s"]).as_py()
        sentence = (
            f"{len(missed):,} of {len(jobs):,} critical jobs missed their deadlines ({late}),"
            f" the first at {first_s:.2f} s."
        )
        if record.jitter_ms:
            held = _is_jitter(jobs, record.jitter_ms / 1e3, record.end_s)
            sentence += (
                f" That is {'within' if held else 'beyond'} the allowance for an emulator's host:"
                f" stalls of {record.jitter_ms} ms, and {_MOST_JITTERED:.0%} of a program's jobs."
            )
    else:
        held, sentence = True, f"All {len(jobs):,} critical jobs met their deadlines."
    findings.add("deadlines", "property", held, sentence)


def _due_programs(run: Run, jobs: pa.Table, findings: Findings) -> set[str]:
    """Those that must have had a job. A user's that had no time for one leaves no verdict."""
    record, due = run.record, set()
    from_s = next((each.sent_s for each in record.attacks if each.sent_s), 0.0)
    for program in record.rules["programs"]:
        name = program["name"]
        if name not in record.critical_programs or not _starts_by_itself(program):
            continue
        needs_s = (program["period_us"] + program["deadline_us"]) / 1e6
        later = jobs.filter((pc.field("program") == name) & (pc.field("release_s") >= from_s))
        if name not in record.own_programs or len(later) or from_s + needs_s <= record.end_s:
            due.add(name)
        else:
            cause = (
                f"No job of {name} fell due{' under attack' * bool(from_s)}: that may take"
                f" {needs_s:g} s. Run it for longer, or give it `critical = false`."
            )
            findings.add("jobs", "evidence", False, cause)
    return due


def _starts_by_itself(program: Mapping[str, Any]) -> bool:
    return program["is_process"] or BOOT in program["started_by"]


def _judge_own_programs(run: Run, events: pa.Table, findings: Findings) -> None:
    """The trace has neither the start of a process nor its fault."""
    record = run.record
    if record.system != "bulkhead" or not record.own_programs:
        return

    def named_by(rows: pa.Table) -> set[str]:
        return set(rows["program"].to_pylist())

    at_boot = {each["name"] for each in record.rules["programs"] if BOOT in each["started_by"]}
    faulted = named_by(only(events, "fault"))
    failed = {
        "faulted": faulted,
        "ended in failure": named_by(only(events, "exit").filter(pc.field("b") != 0)) - faulted,
        "never started": at_boot - named_by(only(events, "start")),
    }
    faults = [
        f"{name} {what}"
        for what, names in failed.items()
        for name in record.own_programs
        if name in names
    ]
    sentence = f"{', '.join(faults)}." if faults else "No enclave of the rules faulted."
    findings.add("enclaves", "property", not faults, sentence)


def _is_jitter(jobs: pa.Table, jitter_s: float, end_s: float) -> bool:
    """Whether each program missed few jobs, and finished one within that time of each miss."""
    for program in pc.unique(jobs["program"]):
        own = jobs.filter(pc.field("program") == program)
        finishes_s = np.append(np.sort(own["finish_s"].drop_null().to_numpy()), end_s)
        missed = own.filter(pc.field("missed"))
        after = np.searchsorted(finishes_s[:-1], missed["release_s"].to_numpy())
        stalled = finishes_s[after] > missed["deadline_s"].to_numpy() + jitter_s
        if stalled.any() or len(missed) > _MOST_JITTERED * len(own):
            return False
    return True


def _judge_rig(run: Run, findings: Findings, of_the_flight: set[str]) -> None:
    """What went wrong in the rig or its host must not count against the system."""
    record = run.record
    if untraced_ms := record.metrics.get("untraced_ms"):
        cause = f"The last {untraced_ms:g} ms of the trace never came from the board."
        findings.add("trace", "evidence", False, cause)
    failed = {each.name for each in findings.clauses if each.kind == "property" and not each.held}
    if not failed or failed - of_the_flight:  # which the kernel's own trace shows
        return
    blame = "so the rig may have caused the failure."
    limit_ms = _MOST_LAG_MS + (record.jitter_ms or 0)
    if (lag_ms := record.metrics.get("rig_lag_ms") or 0) > limit_ms:
        cause = f"The aircraft fell {lag_ms:,.0f} ms behind the board, beyond {limit_ms} ms,"
        findings.add("lag", "evidence", False, f"{cause} {blame}")
    if (slip_ms := record.metrics.get("autopilot_slip_ms") or 0) > _MOST_SLIP_MS:
        cause = f"The autopilot's clock slipped by {slip_ms:,.0f} ms, beyond {_MOST_SLIP_MS} ms,"
        findings.add("slip", "evidence", False, f"{cause} {blame}")
    if (share := record.metrics.get("host_wait_share") or 0) > _MOST_HOST_WAIT_SHARE:
        cause = f"QEMU queued for the host's cores for {share:.0%} of the time,"
        findings.add("host", "evidence", False, f"{cause} {blame}")


def _is_control(run: Run) -> bool:
    return run.record.pair is not None and run.record.pair.role == "control"


def _judge_timing(run: Run, events: pa.Table, findings: Findings) -> set[str]:
    """Returns the partitions whose budgets it judged."""
    record = run.record
    lateness, budgets = Lateness(record), Budgets(record)
    lateness.take(events)
    budgets.take(events)
    budgets.close()
    findings.metrics |= lateness.metrics() | budgets.metrics()
    # A control has to be breached for its attack's own reason, so there these are only reported.
    if record.kind != "bench" or record.system != "bulkhead" or _is_control(run):
        return set()
    findings.clauses += lateness.clauses() + budgets.clauses()
    return {account.partition for account in budgets.accounts}


def _judge_attack(
    run: Run, events: pa.Table, attack: Attack, sent: AttackRecord, findings: Findings
) -> AttackRecord:
    if sent.sent_s is None:
        cause = f"The run ended before the moment for {attack.name} came."
        findings.add(attack.name, "evidence", False, cause)
        return sent

    onset_s: float | None = sent.sent_s
    groups: dict[_Kind, Sequence[Check]] = {"property": attack.spec.property}
    if not run.record.baseline:
        times_s = match_times_s(run, events, attack.spec.onset)
        onset_s = next((float(at_s) for at_s in times_s if at_s >= sent.sent_s), None)
        asked = [it for it in attack.spec.evidence if not (it.defended_only and _is_control(run))]
        groups = {"evidence": asked, **groups}
    if onset_s is None:
        findings.add(attack.name, "evidence", False, f"Nothing shows that {attack.name} began.")
        return sent

    counted = []
    for kind, checks in groups.items():
        for check in attack.applicable(checks, run.record.system):
            from_s = counted_from_s(run, check, attack.spec.onset, onset_s)
            counted.append((kind, check, count_matches(run, events, check, from_s)))
    is_breached = any(kind == "property" and not weigh(it, n)[0] for kind, it, n in counted)
    for kind, check, found in counted:
        findings.metrics[check.metric] = found
        # A defence that failed leaves no refusals, and their lack must not hide the breach.
        if not (is_breached and isinstance(check, Evidence) and check.defended_only):
            findings.add(check.metric, kind, *weigh(check, found))
    return sent if run.record.baseline else sent.model_copy(update={"onset_s": onset_s})


def weigh(check: Check, found: int) -> tuple[bool, str]:
    counted = f"{check.counts}: {found:,}"
    if found < (check.at_least or 0):
        return False, f"{counted}, where at least {check.at_least:,} were due."
    if check.at_most is not None and found > check.at_most:
        allowed = f"at most {check.at_most:,} are" if check.at_most else "none is"
        return False, f"{counted}, where {allowed} allowed."
    return True, f"{counted}."
