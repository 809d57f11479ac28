"""Deadlines on boards, and what goes wrong between a board and the rig."""

import pytest

from bulkhead.errors import InputError
from bulkhead.experiments import judge as judging
from bulkhead.experiments.attack import find_attack
from bulkhead.flight.judge import Clause, FlightJudgement
from bulkhead.rig.recording import CONSOLE
from bulkhead.rules import RPI4, Wiring

from ..influx.made import LINUX, attack, make_run, record


def jobs(releases_ms, late_ms=None):
    for at in releases_ms:
        yield record(at, "RELEASE", b=at)
        yield record(at + (late_ms or {}).get(at, 4), "DONE", b=at, c=at + 1)


def judged(tmp_path, records, plan=None, **changes):
    fields = {"clock": "realtime", "critical_programs": ("loop",), "end_s": 1.0, "metrics": {}}
    return judging.judge(make_run(tmp_path / "run", records, **fields | changes), (), plan).record


EVERY, STALLED, DEAD = (
    range(0, 1000, 20),
    [*range(0, 200, 20), *range(400, 1000, 20)],
    range(0, 200, 20),
)


@pytest.mark.parametrize(
    ("releases_ms", "late_ms", "jitter_ms", "verdict"),
    [
        (EVERY, {}, 0, "held"),
        (EVERY, {100: 11}, 0, "breached"),
        (EVERY, {100: 11}, 100, "held"),
        (STALLED, {}, 100, "breached"),
        (STALLED, {}, 300, "held"),
        (range(0, 1000, 100), {}, 300, "breached"),
        (DEAD, {}, 300, "breached"),
        (DEAD, {}, None, "error"),  # QEMU's virt in real time, where there is nothing to judge
    ],
)
def test_deadlines_allow_only_for_an_emulators_host(
    tmp_path, releases_ms, late_ms, jitter_ms, verdict
):
    found = judged(tmp_path, jobs(releases_ms, late_ms), jitter_ms=jitter_ms)
    assert found.verdict == verdict
    assert ("no deadline was missed" in found.sentence) == (releases_ms == EVERY and not late_ms)


@pytest.mark.parametrize(
    ("clock", "last_ms", "counted"),
    [("realtime", 503, 0), ("realtime", 700, 1), ("lockstep", 503, 1), ("lockstep", 499, 0)],
)
def test_a_panic_stamped_early_does_not_make_linuxs_last_job_a_sign_of_life(
    tmp_path, clock, last_ms, counted
):
    records = [record(at, "DONE", b=at, partition=LINUX) for at in (100, 200, 300, last_ms)]
    sent = attack("linux-crash", sent_s=0.2)
    run = make_run(tmp_path / "run", records, clock=clock, attacks=(sent,))
    run.save_file(CONSOLE, b"    0.500 linux: Kernel panic - not syncing: sysrq triggered crash\n")
    findings = judging.Findings(metrics={})
    judging._judge_attack(run, run.table("events"), find_attack("linux-crash"), sent, findings)
    assert findings.metrics["process_jobs_after"] == counted
    assert all(each.held for each in findings.clauses) == (not counted)


def test_a_trace_that_did_not_all_arrive_gives_no_verdict(tmp_path):
    found = judged(tmp_path, jobs(DEAD), jitter_ms=0, metrics={"untraced_ms": 800.0})
    assert found.verdict == "error"
    assert "800 ms of the trace" in found.sentence


@pytest.mark.parametrize(
    ("held", "metrics", "verdict"),
    [
        (False, {"rig_lag_ms": 150}, "breached"),
        (False, {"rig_lag_ms": 250}, "error"),
        (True, {"rig_lag_ms": 250}, "held"),
        (False, {"host_wait_share": 0.1}, "breached"),
        (False, {"host_wait_share": 0.5}, "error"),
    ],
)
def test_a_crash_is_not_blamed_on_the_system_if_the_rig_fell_behind(
    tmp_path, monkeypatch, held, metrics, verdict
):
    clause = Clause(name="clearance", held=held, sentence="It struck an obstacle.")
    flight = FlightJudgement((clause,), min_clearance_m=0, obstacle_in_view_s=None)
    monkeypatch.setattr(judging, "judge_flight", lambda *arguments, **keywords: flight)
    run = make_run(
        tmp_path / "run",
        jobs(EVERY),
        kind="flight",
        clock="realtime",
        jitter_ms=0,
        metrics=metrics,
    )
    run.save_table("truth", run.table("jobs"))
    assert judging.judge(run, (), plan=object()).record.verdict == verdict


def test_a_lagging_rig_does_not_excuse_a_missed_deadline(tmp_path):
    found = judged(tmp_path, jobs(DEAD), kind="flight", jitter_ms=0, metrics={"rig_lag_ms": 900})
    assert found.verdict == "breached"


@pytest.mark.parametrize(
    ("wiring", "cores", "cause"),
    [
        (Wiring(2, uarts={"lidar": 2}), 1, "lidar and the link are both on UART 2"),
        (Wiring(1), 1, "the link is on UART 1, but rpi4 offers only 0, 2, 3, 4, 5"),
        (Wiring(uarts={"shell": 3}), 1, "'shell' cannot have a UART"),
        (Wiring(2, link_baud=4_000_000), 1, "4,000,000 baud"),
        (Wiring(2), 4, "leaves 3 for the rules"),
    ],
)
def test_wiring_that_cannot_work_is_refused(wiring, cores, cause):
    with pytest.raises(InputError, match=cause):
        RPI4.check_wiring(wiring, cores)
    RPI4.check_wiring(RPI4.wiring, 4)
