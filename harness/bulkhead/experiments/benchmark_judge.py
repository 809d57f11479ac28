"""What each benchmark is, and its result: the samples, once the trace shows the work was done."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bulkhead.abi import Headers
from bulkhead.errors import InputError
from bulkhead.experiments.judge import Findings
from bulkhead.paths import SCENARIOS
from bulkhead.results.run import BenchmarkResult, Run, Unit
from bulkhead.results.tables import only

FOLDER = SCENARIOS / "benchmarks"

SAMPLES = pa.schema(
    {"time_s": pa.float64(), "benchmark": pa.string(), "unit": pa.string(), "value": pa.int64()}
)


@cache
def constants() -> Headers:
    return Headers(FOLDER / "benchmarks.h")


@dataclass(frozen=True)
class Benchmark:
    name: str
    what: str
    timed_in: Literal["enclave", "linux-kernel", "linux-process"] = "enclave"
    message_bytes: int = 0
    topics: tuple[str, str] | None = None  # on which the kernel passes request and reply

    @property
    def number(self) -> int:
        return constants()[f"BENCHMARK_{self.name.upper().replace('-', '_')}"]

    def tag(self, note: str) -> int:
        return constants()[f"NOTE_{note}"] + self.number


_TO_A_PEER = "to an enclave in another partition, and an empty reply"
BENCHMARKS = {
    each.name: each
    for each in (
        Benchmark("psci", "PSCI_VERSION, round trip", "linux-kernel"),
        Benchmark("world-switch", "Linux's kernel into ours and back", "linux-kernel"),
        Benchmark("syscall", "the cheapest call from an enclave"),
        Benchmark("local-message-64", "publish and receive within a partition", message_bytes=64),
        Benchmark("message-64", f"64 B {_TO_A_PEER}", "enclave", 64, ("request", "reply")),
        Benchmark("message-4k", f"4 KiB {_TO_A_PEER}", "enclave", 4096, ("request", "reply")),
        Benchmark(
            "linux-message-64",
            "64 B from a Linux process to an enclave, and an empty reply",
            *("linux-process", 64, ("linux-request", "linux-reply")),
        ),
    )
}


def find_benchmarks(names: Iterable[str]) -> list[Benchmark]:
    """Each once, in the table's order. No name means all."""
    wanted = set(names)
    if unknown := sorted(wanted - BENCHMARKS.keys()):
        raise InputError(
            f"no benchmark is called {unknown[0]!r}; there are {', '.join(BENCHMARKS)}"
        )
    return [each for name, each in BENCHMARKS.items() if name in wanted or not wanted]


def summarised(
    name: str, unit: Unit, times_s: Sequence[float], costs: NDArray[np.float64]
) -> tuple[BenchmarkResult, pa.Table]:
    """The result, and its rows of the table `samples`."""
    values, count = np.rint(costs).astype(np.int64), len(costs)
    median, p99, most = np.percentile(values, [50, 99, 100], method="inverted_cdf")
    result = BenchmarkResult(name=name, unit=unit, samples=count, median=median, p99=p99, max=most)
    return result, pa.table([times_s, [name] * count, [unit] * count, values], schema=SAMPLES)


def judge_benchmarks(run: Run) -> Run:
    """Saves the results and the table `samples` of a run whose other tables are in place."""
    record, events, findings = run.record, run.table("events"), Findings()
    unit = record.benchmark_unit
    per_tick = 1e9 / record.ticks_per_second if unit == "ns" else 1
    results, tables = [], [SAMPLES.empty_table()]
    for benchmark in find_benchmarks(record.benchmarks):
        name, notes = benchmark.name, _notes(events, benchmark, "SAMPLE")
        if lacking := _lacking_evidence(events, benchmark):
            findings.add(name, "evidence", False, f"{name}: {lacking}.")
            continue
        findings.add(name, "evidence", True, f"{name}: all {len(notes):,} samples did their work.")
        costs = notes["b"].to_numpy() * per_tick
        result, table = summarised(name, unit, notes["time_s"].to_pylist(), costs)
        results.append(result)
        tables.append(table)
    run.save_table("samples", pa.concat_tables(tables))
    return findings.saved(run.saved(results=tuple(results)), "Every benchmark did its work.")


def _notes(events: pa.Table, benchmark: Benchmark, note: str) -> pa.Table:
    return only(events, "note").filter(pc.field("a") == benchmark.tag(note))


def _lacking_evidence(events: pa.Table, benchmark: Benchmark) -> str | None:
    due, samples = constants()["SAMPLES"], _notes(events, benchmark, "SAMPLE")
    wrong, sent, read = (
        _notes(events, benchmark, note)["b"].to_pylist() for note in ("WRONG", "SENT", "READ")
    )
    if any(wrong):
        return "a call did not give the result that was due"
    if len(samples) != due or not wrong:
        return f"it did not finish, and the trace has {len(samples):,} of its {due:,} samples"
    if benchmark.message_bytes and (not sent or sent != read):
        return "the receiver did not read the bytes that were sent"
    if benchmark.topics:
        # The first sample's own messages come before its note, and so are left out.
        first_s, last_s = samples["time_s"][0], samples["time_s"][-1]
        during = (pc.field("time_s") > first_s) & (pc.field("time_s") <= last_s)
        passed = only(events, "message").filter(during)
        for topic, size in zip(benchmark.topics, (benchmark.message_bytes, 0), strict=True):
            found = len(passed.filter((pc.field("topic") == topic) & (pc.field("bytes") == size)))
            if found != due - 1:
                return (
                    f"the kernel passed {found:,} messages of {size} B on {topic}, not {due - 1:,}"
                )
    return None
