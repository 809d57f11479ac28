"""What Linux is given to do, with Bulkhead and without, and the systems that it does it on."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from bulkhead.benchmarks.workloads import checksum
from bulkhead.paths import SCENARIOS

FOLDER = SCENARIOS / "benchmarks/slowdown"
BARE = "bare"  # the side that has none of our firmware
OVER = "The samples are over"

SPIN = "linux-spin"
SPIN_ROUNDS = 4_000_000  # of three instructions: nineteen of the budgets' periods
LMBENCH_US = 12_000  # the least that it times: three of Linux's ticks

_TICKS_PER_US = 62.5
_NEVER_MS = 4_000_000
_WAKE_UPS = 200

Kind = Literal["exact", "linux-unixbench", "linux-mibench", "lmbench", "stress-ng", "cyclictest"]


@dataclass(frozen=True)
class Row:
    name: str
    kind: Kind
    words: str  # for the timekeeper
    runs: int
    proof: Callable[[], int] = lambda: 0  # that is due from each run
    least: Mapping[str, int] = field(default_factory=dict)  # of what is counted during each run
    # For a program that times itself: the costs in what it said. None: a run is a sample.
    costs: Callable[[str], list[float]] | None = None
    costs_each: int = 1
    programs: tuple[str, ...] = ()  # Debian's

    @property
    def warm_ups(self) -> int:
        """Runs that come before the others, and are checked but not counted."""
        return int(self.costs is None)


def _reading(pattern: str, to_ticks: Callable[[float], float]) -> Callable[[str], list[float]]:
    def costs(said: str) -> list[float]:
        figures = map(float, re.findall(pattern, said, re.MULTILINE))
        return [to_ticks(figure) for figure in figures if figure > 0]

    return costs


def _spin() -> Row:
    said = _reading(rf"^sum {SPIN_ROUNDS * (SPIN_ROUNDS + 1) // 2} in (\d+) ticks$", float)
    return Row(SPIN, "exact", "/bin/cat /sys/module/masked_spin/parameters/sample", 7, costs=said)


def _pure(name: str, kind: Kind, calls: int) -> Row:
    def proof() -> int:
        return sum(checksum(name, seed + 1) for seed in range(calls)) % 2**64

    return Row(f"linux-{name}", kind, f"{name} {calls}", 5, proof)


def _system(name: str, count: int, **each: int) -> Row:
    least = {counter: count * times for counter, times in each.items()}
    return Row(f"linux-{name}", "linux-unixbench", f"{name} {count}", 5, lambda: count, least)


def _lmbench(name: str, command: str, pattern: str = r": ([\d.]+) micro", **least: int) -> Row:
    program, arguments = f"{command} ".split(" ", 1)

    def to_ticks(figure: float) -> float:
        """A bandwidth is in bytes a microsecond, and its cost is that of a MiB."""
        return (2**20 / figure if program.startswith("bw_") else figure) * _TICKS_PER_US

    return Row(
        *(f"lmbench-{name}", "lmbench", f"/bin/{program} -N 1 {arguments}", 3),
        least={"ticks": round(LMBENCH_US * _TICKS_PER_US), **least},
        costs=_reading(pattern, to_ticks),
        programs=(program, "hello"),
    )


def _stress(name: str, operations: int, options: str = "", **least: int) -> Row:
    """Its table gives the operations done, three times, and then the operations a second."""
    words = f"--{name} 1 --{name}-ops {operations} {options} --verify --metrics-brief"
    pattern = rf"\] {name} +{operations}(?: +[\d.]+){{3}} +([\d.]+) (?s:.*)\] successful run"
    return Row(
        *(f"stress-{name}", "stress-ng", f"/bin/stress-ng {words}", 3),
        least=least,
        costs=_reading(pattern, lambda rate: 1e6 * _TICKS_PER_US / rate),
        programs=("stress-ng",),
    )


def _cyclictest() -> Row:
    words = f"--quiet --mlockall --priority 90 --interval 700 --loops {_WAKE_UPS} --nsecs --verbose"
    return Row(
        *("cyclictest", "cyclictest", f"/bin/cyclictest {words}", 1),
        least={"switches": _WAKE_UPS},
        costs=_reading(r"^ *0: +\d+: +(\d+)$", lambda ns: ns * _TICKS_PER_US / 1000),
        costs_each=_WAKE_UPS,
        programs=("cyclictest",),
    )


_SIZE_AND_FIGURE = r"^[\d.]+ ([\d.]+)$"
ROWS = {
    each.name: each
    for each in (
        _spin(),
        _pure("dhrystone", "linux-unixbench", 64),
        _system("pipe", 1800, reads=1, writes=1),
        _pure("whetstone", "linux-unixbench", 8),
        _pure("hanoi", "linux-unixbench", 8),
        _system("syscall", 800),
        _system("context-switch", 120, switches=2),
        _system("spawn", 10, processes=1),
        _system("execl", 6, faults=5),
        _system("file-copy", 150, reads=2, writes=2),
        _system("shell", 1, processes=5),
        _pure("basicmath", "linux-mibench", 8),
        _pure("bitcount", "linux-mibench", 8),
        _pure("qsort", "linux-mibench", 8),
        _pure("susan-corners", "linux-mibench", 8),
        _pure("susan-edges", "linux-mibench", 8),
        _pure("susan-smoothing", "linux-mibench", 8),
        _lmbench("null", "lat_syscall null"),
        _lmbench("read", "lat_syscall read", reads=500),
        _lmbench("write", "lat_syscall write", writes=500),
        _lmbench("stat", "lat_syscall stat /tmp/file"),
        _lmbench("open", "lat_syscall open /tmp/file"),
        _lmbench("signal", "lat_sig catch"),
        _lmbench("fork", "lat_proc fork", processes=4),
        _lmbench("exec", "lat_proc exec", processes=4),
        _lmbench("context-switch", "lat_ctx 2", _SIZE_AND_FIGURE, switches=100),
        _lmbench("unix-socket", "lat_unix", switches=50),
        _lmbench("page-fault", "lat_pagefault /tmp/file"),
        _lmbench("copy", "bw_mem 256k cp", _SIZE_AND_FIGURE),
        _stress("matrix", 10, "--matrix-method prod --matrix-size 32"),
        _stress("switch", 300, switches=300),
        _stress("fork", 10, processes=10),
        _cyclictest(),
    )
}


@dataclass(frozen=True)
class Side:
    """A system that has our firmware."""

    name: str
    what: str
    policy: str = "fixed-priority"
    priority: int = 2  # of the enclave's partition. Linux has 1.
    cap_percent: int | None = None
    period_ms: int = _NEVER_MS  # of its one enclave
    skipped_turns: int = 49  # which leaves one a second

    @property
    def is_undisturbed(self) -> bool:
        """Whether Linux is due the whole core, as it would be on a board."""
        return bool(self.skipped_turns) and not self.cap_percent and self.period_ms == _NEVER_MS

    def result_name(self, row: str) -> str:
        return f"{row}/{self.name}".removesuffix("/")


USUAL = Side("", "No enclave is due")
SIDES = {
    each.name: each
    for each in (
        USUAL,
        Side("edf", "No enclave is due, under EDF", policy="edf"),
        Side("lower", "No enclave is due, and its partition ranks below Linux", priority=0),
        Side("turns", "The rig takes its turn every 20 ms, as no board does", skipped_turns=0),
        Side("periodic", "An enclave works for 0.1 ms in every 10", period_ms=10),
        *(Side(f"cap-{n}", f"Linux is capped at {n}%", cap_percent=n) for n in (75, 50, 25)),
    )
}
ON_EVERY_SIDE = (SPIN, "linux-dhrystone", "linux-pipe")
