"""What each benchmark is, and its result: the samples, once the trace shows the work was done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bulkhead.abi import Headers
from bulkhead.experiments.judge import Findings
from bulkhead.paths import SCENARIOS
from bulkhead.results.run import BenchmarkResult, Run, Unit
from bulkhead.results.tables import only

FOLDER = SCENARIOS / "benchmarks"
ALL_DONE = "Every benchmark did its work."

SAMPLES = pa.schema(
    {"time_s": pa.float64(), "benchmark": pa.string(), "unit": pa.string(), "value": pa.int64()}
)

Summary = tuple[BenchmarkResult, pa.Table]  # a result, and its rows of the table `samples`


@cache
def constants() -> Headers:
    return Headers(FOLDER / "benchmarks.h")


@dataclass(frozen=True)
class Benchmark:
    name: str
    timed_in: Literal["enclave", "linux-kernel", "linux-process"] = "enclave"
    message_bytes: int = 0
    topics: tuple[str, str] | None = None  # on which the kernel passes request and reply

    @property
    def number(self) -> int:
        return constants()[f"BENCHMARK_{self.name.upper().replace('-', '_')}"]

    def tag(self, note: str) -> int:
        return constants()[f"NOTE_{note}"] + self.number


BENCHMARKS = {
    each.name: each
    for each in (
        Benchmark("psci", "linux-kernel"),
        Benchmark("world-switch", "linux-kernel"),
        Benchmark("syscall"),
        Benchmark("local-message-64", message_bytes=64),
        Benchmark("message-64", "enclave", 64, ("request", "reply")),
        Benchmark("message-4k", "enclave", 4096, ("request", "reply")),
        Benchmark("linux-message-64", "linux-process", 64, ("linux-request", "linux-reply")),
    )
}


def summarised(
    name: str, unit: Unit, times_s: Sequence[float], costs: NDArray[np.float64]
) -> Summary:
    values, count = np.rint(costs).astype(np.int64), len(costs)
    median, p99, most = np.percentile(values, [50, 99, 100], method="inverted_cdf")
    result = BenchmarkResult(name=name, unit=unit, samples=count, median=median, p99=p99, max=most)
    return result, pa.table([times_s, [name] * count, [unit] * count, values], schema=SAMPLES)


def with_summaries(run: Run, found: Sequence[Summary]) -> Run:
    """Saves the results and the table `samples`."""
    run.save_table("samples", pa.concat_tables([SAMPLES.empty_table(), *(x for _, x in found)]))
    return run.saved(results=tuple(result for result, _ in found))


def add_evidence(findings: Findings, name: str, lack: str | None, done: str) -> None:
    findings.add(name, "evidence", not lack, f"{name}: {lack or done}.")


class NoEvidenceError(Exception):
    """Why a benchmark has no result."""


@dataclass(frozen=True)
class Taken:
    times_s: Sequence[float]
    costs: NDArray[Any]  # in ticks or cycles

    @classmethod
    def of(cls, notes: pa.Table, per: int = 1) -> Self:
        return cls(notes["time_s"].to_pylist(), notes["b"].to_numpy() / per)


def with_results(run: Run, taken: Callable[[str], Taken], findings: Findings) -> Run:
    """Saves the table `samples`, and a result for each benchmark whose samples can be taken."""
    record, unit = run.record, run.record.benchmark_unit
    per_tick = 1e9 / record.ticks_per_second if unit == "ns" else 1
    found = []
    for name in record.benchmarks:
        try:
            samples = taken(name)
        except NoEvidenceError as lacking:
            add_evidence(findings, name, str(lacking), "")
            continue
        add_evidence(findings, name, None, f"all {len(samples.costs):,} samples did their work")
        found.append(summarised(name, unit, samples.times_s, samples.costs * per_tick))
    return with_summaries(run, found)


def judge_samples(run: Run, taken: Callable[[str], Taken]) -> Run:
    findings = Findings()
    return findings.saved(with_results(run, taken, findings), ALL_DONE)


def noted(events: pa.Table, number: int, note: str) -> pa.Table:
    return only(events, "note").filter(pc.field("a") == constants()[f"NOTE_{note}"] + number)


def finished_samples(events: pa.Table, number: int, due: int) -> pa.Table:
    samples, wrong = noted(events, number, "SAMPLE"), noted(events, number, "WRONG")
    if any(wrong["b"].to_pylist()):
        raise NoEvidenceError("a call did not give the result that was due")
    if len(samples) != due or not len(wrong):
        raise NoEvidenceError(
            f"it did not finish, and the trace has {len(samples):,} of its {due:,} samples"
        )
    return samples


def check_read(events: pa.Table, number: int, receivers: int = 1) -> None:
    sent, read = (noted(events, number, note)["b"].to_pylist() for note in ("SENT", "READ"))
    if not sent or sent * receivers != read:
        who = "the receiver" if receivers == 1 else f"one of the {receivers} receivers"
        raise NoEvidenceError(f"{who} did not read the bytes that were sent")


def check_passed(events: pa.Table, samples: pa.Table, topic: str, size: int, each: int = 1) -> None:
    """That the kernel passed `each` messages a sample to another partition."""
    # The first sample's own messages come before its note, and so are left out.
    first_s, last_s, due = samples["time_s"][0], samples["time_s"][-1], (len(samples) - 1) * each
    during = (pc.field("time_s") > first_s) & (pc.field("time_s") <= last_s)
    wanted = during & (pc.field("topic") == topic) & (pc.field("bytes") == size)
    if (found := len(only(events, "message").filter(wanted))) != due:
        raise NoEvidenceError(
            f"the kernel passed {found:,} messages of {size} B on {topic}, not {due:,}"
        )


def judge_benchmarks(run: Run) -> Run:
    """Of a run whose other tables are in place."""
    events = run.table("events")

    def taken(name: str) -> Taken:
        benchmark = BENCHMARKS[name]
        samples = finished_samples(events, benchmark.number, constants()["SAMPLES"])
        if benchmark.message_bytes:
            check_read(events, benchmark.number)
        for topic, size in zip(benchmark.topics or (), (benchmark.message_bytes, 0), strict=False):
            check_passed(events, samples, topic, size)
        return Taken.of(samples)

    return judge_samples(run, taken)
