"""Systems in which one enclave takes a series of samples at each of Linux's orders."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import pyarrow as pa

from bulkhead.abi import Headers
from bulkhead.benchmarks.group import Request
from bulkhead.benchmarks.judge import FOLDER, finished_samples
from bulkhead.benchmarks.measure import measure, stamped
from bulkhead.build.system import Extras
from bulkhead.experiments.conduct import Watcher
from bulkhead.results.run import Run

_LIMIT_EACH_S = 65.0  # Linux's command gives up just before


@cache
def agreed() -> Headers:
    return Headers(FOLDER / "series.h")


@dataclass(frozen=True)
class Series:
    """As series.h has it."""

    name: str
    samples: int
    way: str = "ONE"
    size: int = 0
    count: int = 1

    def packed(self) -> bytes:
        own = {"name": self.name.encode(), "way": agreed()[f"WAY_{self.way}"]}
        return agreed().pack("series", vars(self) | own)


@dataclass(frozen=True)
class Schedule:
    folder: str  # in scenarios/benchmarks, with its rules
    timer: str  # the enclave that takes the orders
    series: Mapping[str, Series]  # by result; several may come from one

    def _distinct(self, names: Iterable[str]) -> list[Series]:
        return list(dict.fromkeys(self.series[name] for name in names))

    def number(self, name: str) -> int:
        return agreed()["FIRST_SERIES"] + self._distinct(self.series).index(self.series[name])

    def samples(self, events: pa.Table, name: str) -> pa.Table:
        return finished_samples(events, self.number(name), self.series[name].samples)

    def run(
        self,
        request: Request,
        watcher: Watcher,
        settings: Mapping[str, bytes],
        judge: Callable[[Run], Run],
        group: str = "",
    ) -> Run:
        """`settings` are for its other programs."""
        experiment = stamped(request.setting, FOLDER / self.folder / "rules.toml", self.folder)
        listed = b"".join(each.packed() for each in self._distinct(self.series))
        extras = Extras(
            settings={self.timer: listed, **settings},
            linux_programs=[FOLDER / "benchmark.c"],
        )
        numbers = dict.fromkeys(map(self.number, request.names))
        return measure(
            experiment.built(extras),
            [f"for n in {' '.join(map(str, numbers))}; do benchmark $n; done"],
            _LIMIT_EACH_S * len(numbers),
            judge,
            watcher,
            benchmarks=request.names,
            group=group or self.folder,
        )
