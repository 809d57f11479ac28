"""How late the bench's control loop wakes, on an idle system and under attack."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow.compute as pc

from bulkhead.benchmarks.group import Group, Request, check_counted, plain_table
from bulkhead.benchmarks.judge import FOLDER, NoEvidenceError, Taken, with_results
from bulkhead.benchmarks.measure import stamped
from bulkhead.experiments.attack import find_attack, recorded_attacks
from bulkhead.experiments.conduct import Watcher, record_run, together
from bulkhead.experiments.experiment import Built, build, prepare
from bulkhead.experiments.judge import Findings, judge
from bulkhead.experiments.timing import LATENESS_LIMIT_INSTRUCTIONS, Lateness
from bulkhead.results.run import Run

_RULES = FOLDER / "lateness/rules.toml"
_IDLE = "lateness/idle"
_ATTACKS = ("linux-crash", "smc-flood", "irq-storm", "topic-flood", "teardown-stall")
_NAMES = (_IDLE, *(f"lateness/{name}" for name in _ATTACKS))
_LEAST_SAMPLES = 500


def judge_lateness(run: Run) -> Run:
    """The attack's own judge says whether it fired, and whether its victims held."""
    run = judge(run, recorded_attacks(run), None)
    record, of_the_attack = run.record, Findings(list(run.record.clauses))
    findings = Findings([each for each in record.clauses if each.kind == "property"])
    lateness = Lateness(record)

    def taken(name: str) -> Taken:
        if lacking := of_the_attack.failure("evidence"):
            raise NoEvidenceError(lacking.removesuffix("."))
        from_s = record.attacks[0].onset_s if record.attacks else record.ready_s
        events = run.table("events").filter(pc.field("time_s") >= (from_s or record.end_s))
        times_s, late_ticks = lateness.by_itself(events)
        if len(times_s) < _LEAST_SAMPLES:
            raise NoEvidenceError(f"the loop woke {len(times_s)} times, of {_LEAST_SAMPLES} due")
        return Taken(times_s.tolist(), late_ticks)

    run = with_results(run, taken, findings)
    lateness.take(run.table("events"))
    findings.clauses += lateness.clauses()
    return findings.saved(run, "The loop woke in time for every release.")


def _run(request: Request, watcher: Watcher) -> list[Run]:
    def built(name: str) -> Built:
        attacks = () if name == _IDLE else (find_attack(name.partition("/")[2]),)
        experiment = stamped(request.setting, _RULES, name.replace("/", "-"))
        return build(replace(experiment, attacks=attacks))

    def carry_out(name: str) -> Run:
        prepared = prepare(built(name))
        asked = prepared.run.saved(kind="benchmark", group="lateness", benchmarks=(name,))
        [run] = together([lambda: record_run(replace(prepared, run=asked), watcher, None)], watcher)
        run = judge_lateness(run)
        watcher.on_judged(run)
        return run

    return list(map(carry_out, request.names))


def _table(runs: Sequence[Run]) -> Iterator[str]:
    yield from plain_table(runs)
    yield (
        "From each release of a 1 ms loop to its first reading of the clock. The limit is"
        f" {LATENESS_LIMIT_INSTRUCTIONS:,}."
    )


GROUP = Group(
    "lateness",
    _NAMES,
    _run,
    judge_lateness,
    _table,
    check_counted,
    # Which step of the kernel a release meets depends on how long the boot took.
    chance=dict.fromkeys(_NAMES[1:], (100, 500)),
)
