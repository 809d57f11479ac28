"""`make nightly` and `make baseline`. Each part runs whatever became of those before it."""

import argparse
import os
import subprocess
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bulkhead.errors import BulkheadError, InputError
from bulkhead.paths import DATASETS, ROOT
from bulkhead.regression.cases import cases_of, load_cases, save_baseline
from bulkhead.regression.compare import Policy, compare
from bulkhead.results.influx import Client, Endpoint, RefusedError, publish
from bulkhead.results.run import Run, new_run_folder, run_folders
from bulkhead.testing import rota
from bulkhead.testing.junit import Check, read_checks, write_junit

BASELINES = DATASETS / "baselines"

_ATTACKS, _FLIGHTS = "scenarios/test_attack_pairs.py", "scenarios/test_flights.py"
_SUITES = {
    "attacks": [_ATTACKS],
    "flights": [_FLIGHTS],
    "scenarios": ["scenarios", f"--ignore={_ATTACKS}", f"--ignore={_FLIGHTS}"],
    "host": ["harness/tests"],
}
_COMPARED = ("benchmarks", "attacks", "flights")
_PARTS = ("benchmarks", *_SUITES, "report")
_NO_TESTS = 5  # pytest's exit status
_LINE_LETTERS = 400


@dataclass
class Part:
    name: str
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    wall_s: float = 0.0

    @property
    def failures(self) -> list[Check]:
        return [each for each in self.checks if each.result == "failure"]

    def fail(self, name: str, message: str) -> None:
        self.checks.append(Check(self.name, name, "failure", message))


@dataclass(frozen=True)
class Nightly:
    folder: Path
    day: str  # whose share of the long tests it runs
    only: str  # narrows the suites, as pytest's -k
    bench: Sequence[str]  # narrows the benchmarks
    influx: Client | None
    renews: bool  # writes the baselines instead of comparing with them

    @property
    def runs(self) -> Path:
        return self.folder / "runs"

    def carry_out(self, name: str) -> Part:
        print(f"\n=== {name}", flush=True)
        part, began, earlier = Part(name), time.monotonic(), run_folders(self.runs)
        try:
            if name in _SUITES:
                self._test(part)
            elif name == "benchmarks":
                self._command(part, "bench", "--runs", self.runs, *(self.bench or ["guarded"]))
            elif not earlier:
                part.checks.append(Check(name, name, "skipped", "no part has left a run"))
            elif name == "report":
                self._command(part, "report", *earlier, "--output", self.folder / "report.html")
                page = self.folder / "papers.html"
                self._command(part, "report --papers", *earlier, "--output", page)
            elif self.influx:
                _publish(part, earlier, self.influx)
            if name in _COMPARED:
                own = [Run.open(each) for each in run_folders(self.runs) if each not in earlier]
                # A baseline is of our own system, and most nights have no images of OP-TEE.
                own = [run for run in own if run.record.system != "optee"]
                (self._renew if self.renews else self._compare)(part, own)
        except (BulkheadError, OSError) as error:
            part.fail(name, str(error))
        part.wall_s = time.monotonic() - began
        return part

    def _command(self, part: Part, name: str, *arguments: str | Path) -> None:
        words = [sys.executable, "-m", "bulkhead", *name.split(), *arguments]
        done = subprocess.run(words, stderr=subprocess.PIPE, text=True, errors="replace")
        print(done.stderr, end="", file=sys.stderr, flush=True)
        if done.returncode:
            part.fail(f"bulkhead {name}", f"exit status {done.returncode}. {done.stderr}")
        else:
            part.checks.append(Check(part.name, f"bulkhead {name}"))

    def _test(self, part: Part) -> None:
        results = self.folder / f"{part.name}.xml"
        words = [sys.executable, "-m", "pytest", "-q", "-n", "2", "--dist=worksteal"]
        words += ["-m", "not campaign", f"-k={self.only}" if self.only else "--durations=10"]
        words += ["-p", rota.__name__, f"--day={self.day}"]
        words += [f"--junitxml={results}", *_SUITES[part.name]]
        words += [f"--bulkhead-runs={self.runs}"] * (part.name in _COMPARED)
        status = subprocess.run(words, cwd=ROOT, env=_environment_for_tests()).returncode
        part.checks += read_checks(results)
        if status == _NO_TESTS:
            part.fail("pytest", "no test was selected")
        elif status and not part.failures:
            part.fail("pytest", f"exit status {status}")

    def _renew(self, part: Part, runs: Sequence[Run]) -> None:
        path = BASELINES / f"{part.name}.json"
        if part.failures:
            part.notes.append(f"{path} is unchanged")
        else:
            save_baseline(runs, path)
            part.notes.append(f"wrote {path}")

    def _compare(self, part: Part, runs: Sequence[Run]) -> None:
        after = [case for run in runs for case in cases_of(run)]
        before = load_cases(BASELINES / f"{part.name}.json")
        is_narrowed = self.only if part.name in _SUITES else self.bench
        if is_narrowed:  # what was not asked for is not missing
            names = {case.name for case in after}
            if not (before := [case for case in before if case.name in names]):
                part.notes.append("none of these left a run that the baseline has")
                return
        comparison = compare(before, after, Policy(guard_firmware=True))
        for each in comparison.findings:
            group, name = f"compare.{part.name}", f"{each.case} [{each.subject}]"
            if each.status == "regression":
                part.checks.append(Check(group, name, "failure", each.sentence))
            elif each.status != "undecided":
                part.checks.append(Check(group, name, message=f"{each.status}: {each.sentence}"))
            if each.status in ("drift", "improvement", "new"):
                part.notes.append(f"{each.status}: {each}")
        part.notes += [f"drift: {each}; `make baseline` takes that up" for each in comparison.drift]


def _environment_for_tests() -> dict[str, str]:
    """Some tests run make or publish, and must not do so with this night's settings or token."""
    settings = ("INFLUX", "PARTS", "DAY", "ONLY", "BENCH", "NIGHTS", "JUNIT")
    ours = ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", *settings)
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


def _publish(part: Part, folders: Sequence[Path], client: Client) -> None:
    """A run that is damaged or refused does not hold up the rest. A server that is down does."""
    for folder in folders:
        try:
            points = publish(Run.open(folder), client)
            part.checks.append(Check(part.name, folder.name, message=f"{points:,} points"))
        except (InputError, RefusedError) as error:
            part.fail(folder.name, str(error))


def _summary(parts: Sequence[Part], day: str) -> Iterator[str]:
    yield f"The long tests are those of DAY={day}."
    for part in parts:
        totals = Counter(each.result.replace("failure", "failed") for each in part.checks)
        counted = ", ".join(f"{number} {word}" for word, number in sorted(totals.items()))
        state = "FAILED" if part.failures else "ok" if totals["passed"] else "-"
        yield f"{state:6} {part.name:10} {part.wall_s:5.0f} s  {counted}"
        lines = [f"FAILED {each.name}: {each.message}" for each in part.failures] + part.notes
        yield from (f"         {textwrap.shorten(line, _LINE_LETTERS)}" for line in lines)
    red = ", ".join(part.name for part in parts if part.failures)
    minutes = sum(part.wall_s for part in parts) / 60
    yield f"{f'Failed: {red}' if red else 'All parts passed'}, in {minutes:.1f} minutes."


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="make nightly", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(_PARTS)}")
    parser.add_argument("--output", type=Path, required=True, help="gets a folder for each night")
    parser.add_argument("--junit", type=Path, help="a second place for the JUnit file")
    parser.add_argument("--only", default="", help="an expression for pytest's -k")
    parser.add_argument("--day", default="", help="whose long tests to run; default: today's")
    whole = parser.add_mutually_exclusive_group()
    whole.add_argument("--bench", default="", help="names for `bulkhead bench`; default: guarded")
    whole.add_argument("--renew", action="store_true", help="write the baselines")
    args = parser.parse_args(argv)
    if args.renew and (args.only or args.day):
        parser.error("a baseline is of a whole part, so --renew takes no --only or --day")
    known = _COMPARED if args.renew else _PARTS
    if unknown := [name for name in args.parts if name not in known]:
        parser.error(f"no part is called {unknown[0]!r}; there are {', '.join(known)}")
    # Tests that are asked for by name are run whatever their day.
    day = args.day or (rota.EVERY_DAY if args.only or args.renew else rota.today())
    if day not in (days := (*rota.DAYS, rota.EVERY_DAY)):
        parser.error(f"no day is called {day!r}; there are {', '.join(days)}")
    names = [name for name in known if name in args.parts or not args.parts]

    try:
        # Not an argument, which others could see: a URL may hold a password.
        url = "" if args.renew else os.environ.get("INFLUX")
        influx = Client(Endpoint.parse(url)) if url else None
        folder = new_run_folder(args.output, "baseline" if args.renew else "nightly")
    except BulkheadError as error:
        parser.error(str(error))
    nightly = Nightly(folder, day, args.only, args.bench.split(), influx, args.renew)
    parts: list[Part] = []
    for name in names + ["publish"] * (influx is not None):
        parts.append(nightly.carry_out(name))
        # After each part, so that a night that is cut short leaves what it had found.
        for path in filter(None, (folder / "junit.xml", args.junit)):
            write_junit({part.name: part.checks for part in parts}, path)
    summary = "\n".join(_summary(parts, day))
    (folder / "summary.txt").write_text(f"{summary}\n", encoding="utf-8")
    print(f"\n=== Results are in {folder}\n{summary}")
    return 1 if any(part.failures for part in parts) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
