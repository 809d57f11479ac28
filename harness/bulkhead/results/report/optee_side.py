"""OP-TEE's side of a comparison: the newest complete run at hand, or else what is recorded."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from bulkhead.errors import InputError
from bulkhead.results import optee, optee_attacks
from bulkhead.results.optee import Provenance, Recorded
from bulkhead.results.optee_attacks import OpteeAttack
from bulkhead.results.run import BenchmarkResult, Run, RunRecord

_RECORDED = ("benchmarks.json", "slowdown.json")


def counts_instructions(record: RunRecord) -> bool:
    """On the machine on which OP-TEE's are counted, so that a ratio means something."""
    return record.is_exact and record.platform == "qemu"


def newest_first(runs: Iterable[Run]) -> list[Run]:
    """A replay is no new measurement."""
    sound = (run for run in runs if run.record.complete and not run.record.replay_of)
    return sorted(sound, key=lambda run: (run.record.started, run.folder), reverse=True)


@dataclass(frozen=True)
class Source:
    provenance: Provenance
    run: Run | None  # None for datasets/optee

    @property
    def mark(self) -> str:
        return "measured" if self.run else "recorded"

    @property
    def sentence(self) -> str:
        it = self.provenance
        where = f"in the run {self.run.folder.name}" if self.run else "in datasets/optee"
        return (
            f"{it.system}: {self.mark} on {it.started:%Y-%m-%d} {where}, with the {it.clock} clock"
            f" on {it.target.replace('qemu', 'QEMU')}."
        )


def marked(sources: Iterable[Source]) -> str:
    """A heading for results from these."""
    return f"OP-TEE ({' and '.join(sorted({each.mark for each in sources})) or 'none'})"


@dataclass(frozen=True)
class Counterpart:
    result: BenchmarkResult
    note: str
    source: Source


@dataclass(frozen=True)
class Attacked:
    found: OpteeAttack
    source: Source

    @property
    def title(self) -> str:
        return f"OP-TEE {self.found.provenance.versions['optee']} ({self.source.mark})"


class OpteeSide:
    def __init__(self, runs: Iterable[Run]) -> None:
        self._runs = newest_first(run for run in runs if run.record.system == "optee")

    @cached_property
    def _benchmarks(self) -> list[tuple[Recorded, Run | None]]:
        own = (run for run in self._runs if run.record.kind == "benchmark")
        measured = [(Recorded.of(run), run) for run in own if counts_instructions(run.record)]
        return [*measured, *((optee.recorded(optee.FOLDER / name), None) for name in _RECORDED)]

    def counterpart(self, name: str) -> Counterpart | None:
        if name.endswith("/bare"):  # a baseline, which ran with no firmware
            return None
        for each, run in self._benchmarks:
            if result := each.result(name):
                return Counterpart(result, each.notes.get(name, ""), Source(each.provenance, run))
        return None

    def other_ways(self, name: str) -> list[Counterpart]:
        """Of doing what a benchmark does, which are named `NAME/WAY`."""
        names = (one.name for each, _ in self._benchmarks for one in each.results)
        ways = dict.fromkeys(each for each in names if each.startswith(f"{name}/"))
        return [found for way in ways if (found := self.counterpart(way))]

    def beside(self, record: RunRecord) -> dict[str, Counterpart]:
        """For those results of a run of ours that OP-TEE has too."""
        if record.system != "bulkhead" or not counts_instructions(record):
            return {}
        both = ((ours, self.counterpart(ours.name)) for ours in record.results)
        return {ours.name: it for ours, it in both if it and it.result.unit == ours.unit}

    def attack(self, name: str) -> Attacked | None:
        own = (run for run in self._runs if [each.name for each in run.record.attacks] == [name])
        if measured := next(filter(None, map(attack_in, own)), None):
            return measured
        found = optee_attacks.recorded(name)
        return Attacked(found, Source(found.provenance, None)) if found else None


def attack_in(run: Run) -> Attacked | None:
    """None if the run has no result, or its file is damaged."""
    try:
        found = optee_attacks.of_run(run)
    except InputError:
        return None
    return Attacked(found, Source(found.provenance, run)) if found else None
