"""What a running guest has printed, for a test to wait on."""

import re
from collections import defaultdict

import pyarrow as pa

from bulkhead.debug.backtrace import Fault, described, name_faults
from bulkhead.errors import InputError
from bulkhead.results.faults import recorded_faults
from bulkhead.results.run import Run
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import Guest
from bulkhead.rig.recording import read_console, read_trace
from bulkhead.rules import LINUX
from bulkhead.tomlfile import suggest

_LOOK_EVERY_S = 0.25
_LINES_SHOWN = 15


class Console:
    """With no `program`, Linux's console and the rig's shell. With one, what that has logged.

    `linux` stands for the processes that the rules do not name.
    """

    def __init__(self, guest: Guest, run: Run) -> None:
        self.guest, self._run = guest, run
        self.folder = run.folder
        self._passed: dict[str | None, int] = defaultdict(int)

    def lines(self, program: str | None = None) -> list[str]:
        """All so far."""
        folder, rules = self._run.folder, self._run.record.rules
        if program is None:
            return [text for _, _, text in read_console(folder)]
        if program not in (names := [*(each["name"] for each in rules["programs"]), LINUX]):
            raise InputError(f"the rules have no program {program!r}{suggest(program, names)}")
        rate = self.guest.window.ticks_per_second
        log = derive_tables(self._events(), rules, rate, self.guest.now_s)["log"]
        return [row["text"] for row in log.to_pylist() if row["program"] == program]

    def _events(self) -> pa.Table:
        rate = self.guest.window.ticks_per_second
        return decode(read_trace(self._run.folder), self._run.record.rules, rate)

    def faults(self) -> list[Fault]:
        """Of all enclaves so far, each with its backtrace."""
        return list(name_faults(self._run, recorded_faults(self._events())).values())

    def expect(
        self, pattern: str, limit_s: float = 10, program: str | None = None
    ) -> re.Match[str]:
        """Runs the guest until a line after the last one expected has the regular expression.

        The limit is in guest time. The rig has worked if that runs out, so it fails the test.
        """
        until_s = self.guest.now_s + limit_s
        while True:
            lines = self.lines(program)
            for index in range(self._passed[program], len(lines)):
                if found := re.search(pattern, lines[index]):
                    self._passed[program] = index + 1
                    return found
            if self.guest.now_s >= until_s:
                cause = f"no line had {pattern!r} within {limit_s:g} s. The last ones:"
                said = "\n  ".join([cause, *lines[-_LINES_SHOWN:]])
                raise AssertionError("\n".join([said, *described(self.faults())]))
            self.guest.run_for(_LOOK_EVERY_S)
