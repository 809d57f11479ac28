"""The Robot Framework library. libdoc makes its manual of these docstrings, in Robot's markup."""

import html
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from robot.api import Failure, FatalError, SkipExecution, logger
from robot.api.deco import keyword, library
from robot.libraries.BuiltIn import BuiltIn

from bulkhead.errors import InputError, RigError
from bulkhead.experiments.pair import Outcome, PairResult
from bulkhead.farm.inventory import LOCAL_TARGETS
from bulkhead.farm.lease import LeaseLostError
from bulkhead.farm.operations import flash_farm
from bulkhead.farm.targets import open_target
from bulkhead.results.run import Run, Verdict
from bulkhead.testing.console import Console
from bulkhead.testing.needs import Needs, UnsuitedError
from bulkhead.testing.rig import Rig
from bulkhead.testing.seats import seating
from bulkhead.tomlfile import suggest

FAULT_TAG = "rig-fault"
_LINKED_FILES = ("run.json", "console.log", "programs.log")


@library(scope="GLOBAL", version=version("bulkhead"), listener="SELF")
class Bulkhead:
    """Flashes, attacks, flies and drives Bulkhead on any target.

    | ***** Settings *****
    | Library    bulkhead.testing.keywords.Bulkhead    target=pi-1    inventory=lab.yml
    |
    | ***** Test Cases *****
    | My Rules Withstand A Drained Heap
    |     ${pair} =    `Run Attack`    heap-drain    rules=${CURDIR}/rules.toml
    |     `Outcome Should Be`    ${pair}    held

    The log links to the folder of every run.

    = Settings =

    `Run Attack`, `Run System`, `Fly` and `Boot Guest` take these as named arguments.

    | =Name= | =Meaning= |
    | ``rules`` | A file in place of the built-in rules. |
    | ``attacks`` | An attack or a list of them, each a built-in one's name or a folder. |
    | ``values`` | A dictionary of values for their parameters. |
    | ``command`` | A line for Linux's shell, which must exit 0. A take-off waits for its end. |
    | ``bench_s`` | Guest seconds on the bench, from one after Linux has booted. |
    | ``as_written`` | True adds the attacks' programs to ``rules`` without fitting them. |
    | ``mission``, ``world``, ``fence`` | The files of a flight. |
    | ``flying`` | True for the demo's flight. |
    | ``system`` | ``bulkhead``, or ``linux`` for the same programs as Linux processes. |
    | ``patches`` | A patch to the firmware, or a list of them. |
    | ``seed``, ``clock``, ``cores``, ``linux`` | As the options of ``bulkhead fly``. |

    = Rig faults =

    A rig fault says nothing about the system on trial. Robot Framework has no status for that, so
    the test fails with a message that starts ``No verdict``, and gets the tag ``rig-fault``. A
    lost lease also ends the whole execution. A test that the target cannot run is skipped.
    """

    def __init__(
        self, target: str = "qemu", inventory: str = "", runs: str = "", patch: str = ""
    ) -> None:
        """Nothing is reached until a keyword needs it. A board is leased from then to the end.

        - ``target`` is ``qemu``, ``qemu-rpi4``, or a worker, board or group of the inventory. Of a
          group, the first member that is in order runs the tests.
        - ``inventory`` is by default ``$BULKHEAD_INVENTORY``, or else the local farm.
        - ``runs`` is by default the folder ``runs`` beside the log.
        - ``patch`` is applied to the firmware of every run.
        """
        self._target, self._inventory = target, Path(inventory) if inventory else None
        self._runs, self._patches = runs, [patch] if patch else []
        self._held, self._booted = ExitStack(), ExitStack()
        self._opened: Rig | None = None
        self._running: Console | None = None
        self._folders: dict[Path, None] = {}
        self._unflashed: set[str] = set()

    @keyword
    def flash_target(self) -> None:
        """Does what ``bulkhead farm flash`` does, for the target or each member of the group.

        That prepares the hosts, puts a build in place, boots it, and verifies that its hash is the
        one sent. A member that fails is left out, with a warning, unless all do. ``qemu`` and
        ``qemu-rpi4`` have nothing to flash.
        """
        self._close()  # Flashing takes the lease itself.
        if self._target in LOCAL_TARGETS:
            return
        with self._reporting():
            events = flash_farm(self._inventory, [self._target], runs=self._runs_folder())
            failed = {
                each.target: f"{each.target}, at the stage {each.stage}: {each.cause}"
                for each in events
                if not each.ok
            }
            if len(failed) == len(events):
                raise RigError("; ".join(failed.values()))
        self._unflashed = set(failed)
        for each in events:
            if each.ok:
                logger.info(f"{each.target} booted the build that was sent, {each.build}")
            else:
                logger.warn(f"Left out: {failed[each.target]}")

    @keyword
    def skip_unless_target_has(self, **needs: Any) -> None:
        """Skips the test, and says why, if the target lacks one of these.

        | =Name= | =Value= |
        | ``platform`` | ``qemu``, ``rpi4`` or ``tx2``, or a list of which any will do. |
        | ``clock`` | ``lockstep`` or ``realtime``. |
        | ``cores`` | At least so many. |
        | ``devices`` | A device that rules can name, or a list. |
        | ``board`` | True for a real or emulated board; False for QEMU's ``virt``. |
        | ``silicon`` | True for a board that is not emulated. |
        """
        with self._reporting():
            Needs.checked(**needs).check(self._rig().traits)

    @keyword
    def run_attack(self, name: str, **settings: Any) -> PairResult:
        """Runs an attack on its control and on the defended system, and both again without it.

        ``name`` is a built-in attack's, or a folder's path. It runs on the bench unless the
        `settings` give a flight. Returns the pair, for `Outcome Should Be`. Its ``control`` and
        ``defended`` are runs.
        """
        with self._reporting():
            pair = self._rig().attack(name, **self._patched(settings))
        logger.info(f"{pair.outcome}: {pair.sentence}")
        return pair

    @keyword
    def run_system(self, **settings: Any) -> Run:
        """Boots one system on the bench with these `settings`, as ``bulkhead run`` does.

        Returns the run, for `Verdict Should Be` and `Get Metric`.

        | ${run} = | `Run System` | rules=${CURDIR}/rules.toml | bench_s=5 |
        """
        with self._reporting():
            run = self._rig().run(**self._patched(settings))
        logger.info(f"{run.record.verdict}: {run.record.sentence}")
        return run

    @keyword
    def fly(self, mission: Path | None = None, **settings: Any) -> Run:
        """Flies the mission, or else the demo's, with these `settings`.

        Returns the run, for `Verdict Should Be` and `Get Metric`.

        | ${run} = | `Fly` | survey.plan | world=field.toml | attacks=linux-crash |
        """
        with self._reporting():
            run = self._rig().fly(mission, **self._patched(settings))
        logger.info(f"{run.record.verdict}: {run.record.sentence}")
        return run

    @keyword
    def outcome_should_be(self, pair: PairResult, expected: Outcome) -> None:
        """Fails unless the attack had this outcome.

        ``held`` means that it breached the control, and that the defended system held.
        """
        if pair.outcome != expected:
            raise Failure(f"The outcome is {pair.outcome}, not {expected}. {pair.sentence}")

    @keyword
    def verdict_should_be(self, run: Run, expected: Verdict) -> None:
        """Fails unless the judge gave the run this verdict, ``held`` or ``breached``."""
        record = run.record
        if record.verdict != expected:
            raise Failure(f"The verdict is {record.verdict}, not {expected}. {record.sentence}")

    @keyword
    def get_metric(self, run: Run, name: str) -> float | None:
        """Returns one of the run's figures, such as ``min_clearance_m`` or ``deadline_misses``."""
        if name not in (metrics := run.record.metrics):
            raise InputError(f"the run has no metric {name!r}{suggest(name, metrics)}")
        return metrics[name]

    @keyword
    def boot_guest(self, **settings: Any) -> None:
        """Boots a system with these `settings` to Linux's shell, with no aircraft.

        It runs until the test ends, or another is booted.
        """
        with self._reporting():
            self._shut_down()
            self._running = self._booted.enter_context(self._rig().boot(**self._patched(settings)))

    @keyword
    def run_in_guest(self, command: str, status: int = 0, limit_s: float = 30) -> str:
        """Runs one line as root in the guest of `Boot Guest`, and returns its output.

        Fails if it has another exit status. The limit is in guest time.
        """
        with self._reporting():
            found, output = self._console().guest.shell(command, limit_s)
        if found != status:
            raise Failure(f"The exit status is {found}, not {status}. {output}")
        return output

    @keyword
    def wait_for_line(self, pattern: str, limit_s: float = 10, program: str | None = None) -> str:
        """Runs the guest until it prints a line that has the regular expression, and returns it.

        It looks at Linux's console, or at the log of ``program``, from the last line that was
        waited for. Fails when the limit, in guest time, runs out.
        """
        with self._reporting():
            return self._console().expect(pattern, limit_s, program).string

    def _runs_folder(self) -> Path:
        return Path(self._runs or Path(BuiltIn().get_variable_value("${OUTPUT_DIR}"), "runs"))

    def _rig(self) -> Rig:
        if not self._opened:
            found = seating(self._target, self._inventory, self._unflashed)
            for name, cause in found.left_out.items():
                logger.warn(f"Left out: {name}: {cause}")
            target = self._held.enter_context(open_target(found.members[0].name, self._inventory))
            self._opened = Rig(target, self._runs_folder(), self._folders.setdefault)
        return self._opened

    def _console(self) -> Console:
        if not self._running:
            raise InputError("no guest is running; `Boot Guest` comes first")
        return self._running

    def _patched(self, settings: dict[str, Any]) -> dict[str, Any]:
        own = settings.get("patches", [])
        return settings | {"patches": self._patches + (own if isinstance(own, list) else [own])}

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except UnsuitedError as cause:
            raise SkipExecution(str(cause)) from None
        except RigError as fault:
            BuiltIn().set_tags(FAULT_TAG)
            kind = FatalError if isinstance(fault, LeaseLostError) else Failure
            raise kind(f"No verdict, as the rig failed: {fault}") from None
        finally:
            for folder in sorted(self._folders):
                logger.info(_links(folder), html=True)
            self._folders.clear()

    def _shut_down(self) -> None:
        self._running = None
        self._booted.close()

    def _end_test(self, test: Any, result: Any) -> None:
        try:
            self._shut_down()
        except RigError as fault:
            result.status, result.message = "FAIL", f"No verdict, as the rig failed: {fault}"
            result.tags.add(FAULT_TAG)

    def _close(self) -> None:
        self._opened = None
        with self._held:
            self._shut_down()


def _links(folder: Path) -> str:
    """Relative to the log, so that they hold when the two are moved together."""
    log = Path(BuiltIn().get_variable_value("${LOG_FILE}"))
    base = log.parent if log.is_absolute() else BuiltIn().get_variable_value("${OUTPUT_DIR}")

    def link(path: Path) -> str:
        address = quote(os.fsencode(os.path.relpath(path, base)))
        return f'<a href="{address}">{html.escape(path.name)}</a>'

    files = (link(folder / name) for name in _LINKED_FILES if (folder / name).exists())
    return f"Run: {link(folder)} ({', '.join(files)})"
