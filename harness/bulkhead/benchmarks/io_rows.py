"""The rows of the I/O benchmarks, who takes a turn at each, and what the paper has for it."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from bulkhead.abi import Headers
from bulkhead.paths import SCENARIOS
from bulkhead.results.published import published

FOLDER = SCENARIOS / "benchmarks/io"

Kind = Literal["latency", "throughput", "start-up"]
Side = Literal["native", "liburing", "polled", "enclave"]

_THROUGHPUT_AIM = 1.03  # the paper's "0-3%"


@cache
def sizes() -> Headers:
    return Headers(FOLDER / "sizes.h")


@dataclass(frozen=True)
class Row:
    name: str
    kind: Kind
    case: str  # in the published results
    enclave: str  # its name in the rules

    def sides(self, cores: int) -> tuple[Side, ...]:
        """A process that spins beside its poll thread needs a second core."""
        polled: tuple[Side, ...] = ("polled",) if cores > 1 else ()
        if self.kind == "latency":
            return ("native", *(polled or ("liburing",)), "enclave")
        if self.kind == "throughput":
            return ("native", "liburing", *polled, "enclave")
        return ("native", "enclave")

    @property
    def baselines(self) -> tuple[Side, ...]:
        """What the paper sets the enclave against."""
        return ("liburing", "polled") if self.kind == "throughput" else ("native",)

    def result_name(self, side: Side) -> str:
        return self.name if side == "enclave" else f"{self.name}/{side}"

    @cached_property
    def paper(self) -> float:
        """Ringmaster's cost, in times its baseline's."""
        results = published("ringmaster")
        if self.kind != "start-up":
            return results.one(metric="overhead", case=self.case, variant="Ringmaster").number
        enclave, process = (
            results.one(metric="start time", case=self.case, variant=variant).number
            for variant in ("Ringmaster", "Linux")
        )
        return enclave / process

    @property
    def aim(self) -> float:
        return _THROUGHPUT_AIM if self.kind == "throughput" else self.paper


_CALLS = ("null", "open", "read", "write", "stat", "fstat")
_FILES = tuple(f"{verb} {kib}k" for kib in (0, 1, 4, 10) for verb in ("mk", "rm"))
ROWS = {
    each.name: each
    for each in (
        *(Row(case.replace(" ", "-"), "latency", case, "calls") for case in (*_CALLS, *_FILES)),
        Row("read-file", "throughput", "read file", "stream"),
        Row("write-file", "throughput", "write file", "stream"),
        Row("tcp-server", "throughput", "TCP server", "stream"),
        Row("read-file-proxy", "throughput", "read file", "stream-proxy"),
        Row("write-file-proxy", "throughput", "write file", "stream-proxy"),
        Row("start-up", "start-up", "GNU coreutils", "nothing"),
    )
}
