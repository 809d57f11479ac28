"""The results of the group `drivers`, once the trace shows that the work was done."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bulkhead.benchmarks.drivers_rows import (
    CALL,
    NATIVE,
    READINGS,
    SAMPLER,
    SAMPLINGS,
    SETTLE_S,
    Reading,
    Sampling,
    agreed,
)
from bulkhead.benchmarks.judge import (
    ALL_DONE,
    NoEvidenceError,
    Taken,
    add_evidence,
    finished_samples,
    judge_samples,
    summarised,
    with_summaries,
)
from bulkhead.experiments.judge import Findings
from bulkhead.results.run import Run
from bulkhead.results.tables import only
from bulkhead.rules import LINUX

BUS = "/bus"  # after a result's name
RATE = "samples_per_s"
TRANSACTIONS = "transactions_per_sample"
AT_REST = "linux_instructions_per_sample"

_CLOSE = 0.01  # of what a chip senses, for a value to be right

Times = NDArray[np.float64]


def _passed_s(events: pa.Table, topic: str) -> Times:
    messages = only(events, "message").filter(pc.field("topic") == topic)
    return np.sort(messages["time_s"].to_numpy())


def _check_passed(events: pa.Table, edges_s: Times, topic: str, least: int, most: float) -> float:
    """Returns the median count of the topic's messages between two edges."""
    counts = np.diff(np.searchsorted(_passed_s(events, topic), edges_s))
    if len(wrong := counts[(counts < least) | (counts > most)]):
        due = f"{least}" if least == most else f"at least {least}"
        raise NoEvidenceError(f"a sample had {wrong[0]} messages on {topic}, not {due}")
    return float(np.median(counts))


def _witnessed(events: pa.Table, row: Sampling, from_s: float) -> tuple[Times, NDArray[Any]]:
    """When each of a series of samples was published, with the one before, and their values."""
    edges_s = _passed_s(events, SAMPLER)
    edges_s = edges_s[edges_s >= from_s][: row.samples + 1]
    if len(edges_s) <= row.samples:
        raise NoEvidenceError(f"it published {len(edges_s):,} of {row.samples + 1:,} samples")
    notes = only(events, "note").filter(pc.field("program") == "witness")
    notes = notes.filter(pc.field("time_s") > edges_s[0])

    def noted(tag: int) -> NDArray[Any]:
        found = np.array(notes.filter(pc.field("a") == tag)["b"], np.int64)
        if len(found) < len(edges_s):
            raise NoEvidenceError("the witness did not get every channel of every sample")
        return found[: len(edges_s)]

    if (np.diff(noted(agreed()["NOTE_TAKEN"])) != 1).any():
        raise NoEvidenceError("a sample was lost, or its reading failed")
    places = range(len(row.due) or 1)
    return edges_s, np.array([noted(agreed()["NOTE_VALUE"] + each) for each in places]).T / 1000


def _spent(events: pa.Table, partition: str, edges_s: Times, rate: int) -> NDArray[np.float64]:
    """The ticks of the partition's turns that fall between each edge and the next."""
    turns = only(events, "run").filter(pc.field("partition") == partition)
    began, ended = (turns[each].to_numpy().astype(np.int64) for each in "bc")
    if not len(began) or ended[-1] < edges_s[-1] * rate:
        raise NoEvidenceError(f"the trace lacks turns of the partition {partition}")
    total = np.cumsum(ended - began)
    moments = np.column_stack([began, ended]).ravel()
    so_far = np.column_stack([total - (ended - began), total]).ravel()
    return np.asarray(np.diff(np.interp(np.rint(edges_s * rate), moments, so_far)), np.float64)


def _check_trace(run: Run) -> None:
    if any(run.record.dropped_records.values()):
        raise NoEvidenceError("the kernel had to drop records of its trace")


def _from_s(run: Run) -> float:
    return (run.record.ready_s or run.record.end_s) + SETTLE_S


def _sampled(run: Run, row: Sampling, name: str) -> Run:
    events, rate = run.table("events"), run.record.ticks_per_second
    _check_trace(run)
    edges_s, values = _witnessed(events, row, _from_s(run))
    if not np.allclose(values, row.due, rtol=_CLOSE, atol=0):
        raise NoEvidenceError("a sample was not what the chip senses")
    transactions = _check_passed(events, edges_s, f"{SAMPLER}-to-bus", 2, np.inf)

    is_native = name.endswith(NATIVE)
    payers = {name: LINUX if is_native else SAMPLER, name + BUS: "bus"}
    found = [
        summarised(
            result, "instructions", edges_s[1:].tolist(), _spent(events, payer, edges_s, rate)
        )
        for result, payer in payers.items()
    ]
    metrics = {RATE: row.samples / float(edges_s[-1] - edges_s[0]), TRANSACTIONS: transactions}
    if not is_native:
        metrics[AT_REST] = float(np.median(_spent(events, LINUX, edges_s, rate)))
    return with_summaries(run.saved(metrics=run.record.metrics | metrics), found)


def _called(run: Run, name: str) -> Taken:
    events = run.table("events")
    edges_s, values = _witnessed(events, CALL, _from_s(run))
    if not name.endswith(NATIVE):  # The supply goes on and off, and only the first is answered.
        _check_passed(events, edges_s, f"{SAMPLER}-to-linux", 2, 2)
        _check_passed(events, edges_s, f"{SAMPLER}-from-linux", 1, 1)
    return Taken(edges_s[1:].tolist(), values[1:, 0])


def _read(events: pa.Table, row: Reading, is_native: bool) -> Taken:
    samples = finished_samples(events, READINGS.index(row), agreed()["READS"])
    crossings = 0 if is_native else 1
    due = {"to-bus": row.transactions, "from-linux": crossings, "to-linux": crossings}
    for suffix, count in due.items():
        _check_passed(events, samples["time_s"].to_numpy(), f"{row.driver}-{suffix}", count, count)
    return Taken.of(samples)


def _judge_sampling(run: Run, row: Sampling, name: str) -> Run:
    findings, lack = Findings(), None
    try:
        run = _sampled(run, row, name)
    except NoEvidenceError as lacking:
        run, lack = with_summaries(run, []), str(lacking)
    add_evidence(findings, name, lack, f"all {row.samples:,} samples did their work")
    return findings.saved(run, ALL_DONE)


def judge_drivers(run: Run) -> Run:
    first = run.record.benchmarks[0]
    for row in SAMPLINGS:
        if row.name == first.removesuffix(NATIVE):
            return _judge_sampling(run, row, first)
    if first.removesuffix(NATIVE) == CALL.name:
        return judge_samples(run, lambda name: _called(run, name))
    events, readings = run.table("events"), {each.name: each for each in READINGS}
    return judge_samples(
        run, lambda name: _read(events, readings[name.removesuffix(NATIVE)], name.endswith(NATIVE))
    )
