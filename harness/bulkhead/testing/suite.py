"""One pytest session's use of the rig: who gets which target, and what became of each test.

Under xdist each process has a Suite. What a test left travels to the first one in its reports.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from bulkhead.errors import InputError, RigError

if TYPE_CHECKING:
    from bulkhead.rig.machine import Target
    from bulkhead.testing.rig import Rig
    from bulkhead.testing.seats import Seating

SUITE = pytest.StashKey["Suite"]()

# A test's properties, as JUnit shows them.
RUN, TARGET, FAULT = "bulkhead_run", "bulkhead_target", "bulkhead_rig_fault"


def _is_ours(item: pytest.Item) -> bool:
    return "bulkhead_rig" in getattr(item, "fixturenames", ())


def _is_lost_lease(fault: RigError) -> bool:
    from bulkhead.farm.lease import LeaseLostError

    return isinstance(fault, LeaseLostError)


def _backtraces(folder: str) -> Iterator[str]:
    from bulkhead.debug.backtrace import described, faults_of

    return described(faults_of(Path(folder)))


@contextmanager
def _ending_the_session() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    except RigError as fault:
        pytest.exit(f"the rig failed: {fault}", RigError.exit_status)


class Suite:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._stack = config, ExitStack()
        self._name: str | None = config.getoption("bulkhead_target")
        self._inventory, self._runs = map(self._path, ("bulkhead_inventory", "bulkhead_runs"))
        self._seat: tuple[str, int] = ("qemu", 1)  # and how many processes have that target
        self._opened: Target | RigError | None = None
        self._vacated: list[tuple[str, int]] = []
        self._seated = 0
        self._folders: dict[Path, None] = {}  # of the test under way
        self._fault: RigError | None = None
        self._reports: dict[str, pytest.TestReport] = {}
        self._troubled: set[str] = set()

    def _path(self, option: str) -> Path | None:
        given = self._config.getoption(option)
        return self._config.invocation_params.dir / given if given else None

    @cached_property
    def _seating(self) -> Seating:
        from bulkhead.testing.seats import seating

        return seating(self._name or "qemu", self._inventory)

    def _target(self) -> Target:
        """It is opened for the first test that needs it, and a board is leased from then on."""
        from bulkhead.farm.targets import open_target
        from bulkhead.testing.seats import Share

        if self._opened is None:
            name, processes = self._seat
            try:
                whole = self._stack.enter_context(open_target(name, self._inventory))
                self._opened = Share(whole, processes)
            except RigError as fault:
                self._opened = fault
        if isinstance(self._opened, RigError):
            raise self._opened
        return self._opened

    def rig(self, default_runs: Path) -> Rig:
        from bulkhead.testing.rig import Rig

        def note(fault: RigError) -> None:
            self._fault = fault

        return Rig(self._target(), self._runs or default_runs, self._folders.setdefault, note)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_auto_num_workers(self) -> int | None:
        if not self._name:
            return None
        try:
            return self._seating.slots
        except (InputError, RigError):  # which the session reports as it starts
            return 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if given := getattr(self._config, "workerinput", None):
            self._seat = given.get("bulkhead_seat", ("qemu", given["workercount"]))
        elif self._name and not self._config.getoption("collectonly"):
            with _ending_the_session():
                self._seats = self._seating.seats(len(self._config.getoption("tx", [])) or 1)
            self._seat = self._seats[0], 1

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._vacated:
            node.workerinput["bulkhead_seat"] = self._vacated.pop()
        elif self._name:
            name, self._seated = self._seats[self._seated], self._seated + 1
            node.workerinput["bulkhead_seat"] = name, self._seats.count(name)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """xdist replaces a process that has crashed."""
        if seat := node.workerinput.get("bulkhead_seat"):
            self._vacated.append(seat)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not _is_ours(item):
            return
        from bulkhead.testing.needs import Needs

        item.user_properties.append((TARGET, self._seat[0]))
        for marker in item.iter_markers("needs"):
            if marker.args:
                raise InputError("`needs` takes only keywords, as in needs(clock='lockstep')")
            Needs.checked(**marker.kwargs).check(self._target().traits)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Outermost, so that neither xfail nor a test's own `except` makes a verdict of a fault."""
        if not _is_ours(item):
            return (yield)
        from bulkhead.testing.needs import UnsuitedError

        raised = call.excinfo and call.excinfo.value
        fault = self._fault or (raised if isinstance(raised, RigError) else None)
        item.user_properties += [(RUN, str(folder)) for folder in sorted(self._folders)]
        item.user_properties += [(FAULT, str(fault))] if fault else []
        self._folders.clear()
        self._fault = None

        report = yield
        if fault or isinstance(raised, UnsuitedError):
            vars(report).pop("wasxfail", None)
        if fault:
            report.outcome, report.longrepr = "failed", f"The rig failed: {fault}"
            # For pytest and JUnit, an error is a failure outside the test's own phase.
            report.when = "setup" if report.when == "call" else report.when
            if _is_lost_lease(fault):
                item.session.shouldstop = str(fault).partition("\n")[0]
        elif isinstance(raised, UnsuitedError):
            path, line, _ = item.reportinfo()
            report.outcome, report.longrepr = "skipped", (str(path), (line or 0) + 1, str(raised))
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if any(name == TARGET for name, _ in report.user_properties):
            self._reports[report.nodeid] = report
            if report.failed:
                self._troubled.add(report.nodeid)

    def _values(self, test: str, wanted: str) -> list[str]:
        return [str(value) for name, value in self._reports[test].user_properties if name == wanted]

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        """With -q, the runs of the tests that passed are only counted."""
        runs = {test: self._values(test, RUN) for test in self._reports}
        left_out = self._seating.left_out if "_seating" in vars(self) else {}
        if not (any(runs.values()) or left_out):
            return
        terminalreporter.section("Bulkhead's runs")
        for test, folders in runs.items():
            if folders and (test in self._troubled or self._config.get_verbosity() >= 0):
                terminalreporter.line(f"{test}, on {self._values(test, TARGET)[0]}")
                for folder in folders:
                    terminalreporter.line(f"    {folder}")
                    for line in _backtraces(folder) if test in self._troubled else ():
                        terminalreporter.line(f"        {line}")
        if parents := [Path(folder).parent for each in runs.values() for folder in each]:
            terminalreporter.line(f"Runs: {len(parents)}, in {min(parents)}")
        for name, cause in left_out.items():
            terminalreporter.line(f"Left out: {name}: {cause}", yellow=True)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        has_faults = any(self._values(test, FAULT) for test in self._reports)
        if has_faults and not hasattr(self._config, "workerinput"):
            session.exitstatus = RigError.exit_status

    def pytest_unconfigure(self) -> None:
        self._stack.close()
