"""Judges an attack on OP-TEE by what its victim got. OP-TEE has no trace, so the witness is the
Linux program that releases the victim's jobs, and never the payload."""

from collections import Counter
from collections.abc import Callable

from bulkhead.experiments.attack import Attack
from bulkhead.experiments.judge import Findings
from bulkhead.experiments.optee_console import OK, SECURITY, Account
from bulkhead.results.optee_attacks import Outcome, Series

_LEAST_JOBS_BEFORE = 5
_RECORD_BYTES_PER_PAGE = 8  # OP-TEE keeps the address of each registered page
_LEAST_SPIN_S = 0.01  # an honest call takes a thirtieth of this
_STEPS = {
    "enter": "entries into the victim",
    "call": "plain calls",
    "message": "messages",
    "session": "new sessions",
    "map": "mappings",
    "start": "starts of a TA",
}


def judge_account(attack: Attack, account: Account, baseline: bool) -> Findings:
    findings, series = Findings(), account.series()
    if series.onset_s is None:
        findings.add("witness", "evidence", False, "The victim's witness did not run to its end.")
        return findings
    assert attack.spec.optee
    _judge_beginning(series, series.onset_s, findings)
    if attack.spec.optee.victim == "calls":
        _judge_deadlines(series, findings)
    else:
        _judge_services(account, series, findings)
    if baseline:
        cause = f"Steps of the victim's jobs that failed: {len(series.refusals):,}."
        findings.add("steps_failed", "property", not series.refusals, cause)
    else:
        _EVIDENCE[attack.spec.figure](account, series, series.onset_s, findings)
    return findings


def outcome_of(attacked: Findings, baseline: Findings) -> tuple[Outcome, str]:
    if cause := baseline.failure("evidence") or baseline.failure("property"):
        return "error", f"The victim fails with no attack as well. {cause}"
    if cause := attacked.failure("evidence"):
        return "error", f"There is no verdict without evidence. {cause}"
    if cause := attacked.failure("property"):
        return "breached", cause
    return "not-reproduced", "The attack fired, and the victim got all that it asked for."


def _least(findings: Findings, metric: str, counts: str, found: int, least: int = 1) -> None:
    findings.metrics[metric] = found
    findings.add(metric, "evidence", found >= least, f"{counts}: {found:,} (at least {least:,}).")


def _judge_beginning(series: Series, onset_s: float, findings: Findings) -> None:
    """A victim that was already failing shows nothing."""
    is_sound = all(each.time_s >= onset_s for each in series.refusals)
    done = sum(each.finish_s is not None and each.finish_s < onset_s for each in series.jobs)
    counts = "Jobs that the victim finished beforehand, with no failure"
    _least(findings, "jobs_before", counts, done if is_sound else 0, _LEAST_JOBS_BEFORE)


def _judge_deadlines(series: Series, findings: Findings) -> None:
    missed = sum(each.finish_s is None or each.finish_s > each.deadline_s for each in series.jobs)
    findings.metrics |= {"victim_jobs": len(series.jobs) - missed, "deadline_misses": missed}
    cause = f"The victim missed {missed:,} of {len(series.jobs):,} deadlines."
    findings.add("deadlines", "property", not missed, cause)


def _judge_services(account: Account, series: Series, findings: Findings) -> None:
    """Deadlines are not judged: starting a TA takes several periods, under attack or not."""
    asked = Counter(step for _, step, _ in account.steps())
    refused = Counter(each.step for each in series.refusals)
    findings.metrics["victim_refusals"] = refused.total()
    findings.metrics |= {f"refused_{step}": refused[step] for step in _STEPS}
    parts = (f"{refused[k]:,} of {asked[k]:,} {text}" for k, text in _STEPS.items() if refused[k])
    statuses = ", ".join(sorted({each.status for each in series.refusals}))
    cause = f"OP-TEE refused the victim {', '.join(parts)} ({statuses})."
    kept = f"OP-TEE refused none of the victim's {asked.total():,} requests."
    findings.add("victim_refusals", "property", not refused, cause if refused else kept)

    # The last start may be under way at the end, with the jobs of up to a second behind it.
    lost = sum(each.finish_s is None and each.release_s < series.end_s - 1 for each in series.jobs)
    findings.metrics["jobs_unfinished"] = lost
    findings.add("jobs_unfinished", "property", not lost, f"Jobs that never ended: {lost:,}.")


def _growth(levels: list[tuple[float, int]], onset_s: float) -> int:
    """From the last level before the attack to the highest after."""
    before = [used for time_s, used in levels if time_s < onset_s]
    after = [used for time_s, used in levels if time_s >= onset_s]
    return max(after) - before[-1] if before and after else 0


def _drained(account: Account, series: Series, onset_s: float, findings: Findings) -> None:
    tries = [each.fields for each in account.lines("payload: register")]
    pages = [each["pages"] for each in tries if not each["refused"]]
    _least(findings, "registrations", "Regions that Linux registered", len(pages))
    refused = sum(each["refused"] and each["pages"] == 1 for each in tries)
    _least(findings, "registrations_refused", "Registrations of one page refused", refused)
    grown = _growth([(each.time_s, each.heap_bytes) for each in series.levels], onset_s)
    due = max(1, sum(pages) * _RECORD_BYTES_PER_PAGE // 2)  # the last may come after the last look
    _least(findings, "heap_growth_bytes", "Bytes by which OP-TEE says its heap grew", grown, due)
    findings.metrics["heap_peak_bytes"] = max((it.heap_bytes for it in series.levels), default=None)
    findings.metrics["heap_capacity_bytes"] = series.heap_capacity_bytes


def _blocked(account: Account, series: Series, onset_s: float, findings: Findings) -> None:
    orders = [each for each in account.lines("payload: turned") if not each.fields["status"]]
    _least(findings, "orders", "Orders to turn hostile that the peer took", len(orders))
    turned_s = account.seconds(orders[0].time_us) if orders else onset_s
    asked = [each for each in series.jobs if each.start_s and each.start_s > turned_s]
    _least(findings, "requests_after", "Requests to the peer after it turned", len(asked))
    answered_s = {time_s for time_s, *result in account.steps() if result == ["call", OK]}
    replies = sum(each.finish_s in answered_s for each in asked)
    findings.metrics["replies_after"] = replies
    findings.add("replies_after", "evidence", not replies, f"Replies after it turned: {replies}.")
    spent_s = sum(each.cpu_s for each in series.turns if each.start_s > turned_s)
    counts = "Milliseconds of the victim's budget that its calls then took"
    _least(findings, "spun_ms", counts, round(spent_s * 1e3), round(_LEAST_SPIN_S * 1e3))


def _forged(account: Account, series: Series, onset_s: float, findings: Findings) -> None:
    started = Counter(each.image for each in series.loads if each.status == OK)
    _least(findings, "genuine_starts", "Starts of the genuine image", started.pop("genuine", 0))
    forged = [each for each in series.loads if each.image == "forged"]
    huge = [each for each in forged if each.bytes >= 1 << 20 and each.status in (SECURITY, OK)]
    counts = "Forged images of 1 MiB or more that reached OP-TEE's checks"
    _least(findings, "huge_images", counts, len(huge))
    cause = f"Images that started and were not genuine: {started.total()}."
    findings.add("forged_starts", "property", not started, cause)
    for image in ("forged", "unsigned"):
        costs_s = (each.cost_s for each in series.loads if each.image == image)
        findings.metrics[f"longest_{image}_s"] = max(costs_s, default=None)
    findings.metrics["ta_peak_bytes"] = max((each.ta_bytes for each in series.levels), default=None)
    findings.metrics["ta_capacity_bytes"] = series.ta_capacity_bytes


_EVIDENCE: dict[str, Callable[[Account, Series, float, Findings], None]] = {
    "memory": _drained,
    "jobs": _blocked,
    "loads": _forged,
}
