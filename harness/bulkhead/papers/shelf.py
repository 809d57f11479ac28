"""Chooses among the runs. The newest complete one wins, whatever its verdict."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bulkhead.results.report.optee_side import OpteeSide, newest_first
from bulkhead.results.report.outline import Trial
from bulkhead.results.report.subject import Subject
from bulkhead.results.run import BenchmarkResult, Run, RunRecord

Wanted = Callable[[str], object]  # whether a result of this name is


@dataclass(frozen=True)
class Measured:
    """Results of one clock, target and number of cores, each from the newest run that has it."""

    results: dict[str, BenchmarkResult]
    runs: tuple[Run, ...]
    failures: tuple[str, ...] = ()  # what failed, in these runs or in newer ones

    def runs_of(self, names: Collection[str]) -> list[Run]:
        own = [self.results[name] for name in names]
        return [run for run in self.runs if any(each in own for each in run.record.results)]

    @property
    def unit(self) -> str:
        return ", ".join(dict.fromkeys(each.unit for each in self.results.values()))


def _setting(record: RunRecord) -> tuple[str, str, int]:
    return record.clock, record.platform, record.cores


class Shelf:
    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = newest_first(runs)
        self.optee = OpteeSide(self.runs)
        self._subjects: dict[Path, Subject] = {}

    def subject(self, run: Run) -> Subject:
        """Runs are numbered as the page first uses them."""
        return self._subjects.setdefault(run.folder, Subject(run, len(self._subjects) + 1))

    def subjects(self, runs: Iterable[Run]) -> list[Subject]:
        return [self.subject(run) for run in runs]

    @property
    def used(self) -> list[Subject]:
        return list(self._subjects.values())

    def pair(self, attack: str) -> list[Run]:
        """The control and the defended run under attack, or nothing."""
        pairs: dict[str, dict[str, Run]] = {}
        for run in self.runs:
            record, pair = run.record, run.record.pair
            names = [each.name for each in record.attacks]
            if pair and pair.outcome and names == [attack] and not record.baseline:
                pairs.setdefault(pair.id, {})[pair.role] = run
        whole = (
            [found["control"], found["defended"]] for found in pairs.values() if len(found) > 1
        )
        return next(whole, [])

    def trial(self, runs: Sequence[Run]) -> Trial:
        return Trial(tuple(self.subjects(runs)))

    def measured(self, wanted: Wanted, suits: Callable[[RunRecord], bool]) -> Measured:
        """Of Bulkhead's benchmarks."""
        results: dict[str, BenchmarkResult] = {}
        runs: list[Run] = []
        failures: dict[str, str] = {}
        for run in self.runs:
            record = run.record
            if (record.kind, record.system) != ("benchmark", "bulkhead") or not suits(record):
                continue
            if runs and _setting(record) != _setting(runs[0].record):
                continue
            for clause in (each for each in record.clauses if not each.held):
                name = clause.name.partition(" ")[0]  # a property's name opens with its result's
                if wanted(name) and name not in results:
                    failures.setdefault(name, f"Failed in {run.folder.name}: {clause.sentence}")
            own = (each for each in record.results if wanted(each.name))
            if new := {each.name: each for each in own if each.name not in results}:
                results |= new
                runs.append(run)
        return Measured(results, tuple(runs), tuple(failures.values()))
