"""Follows a running guest's trace for what one enclave logs, and for what the kernel says of it."""

import time
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO

import numpy as np

from bulkhead.results.tables import SOURCES, derive_table
from bulkhead.results.trace import are, in_time_order, spell_out
from bulkhead.rig.guest import Guest
from bulkhead.rig.recording import record_layout
from bulkhead.symbols.frames import signal_place

_INTERVAL_S = 0.2


class EnclaveLog:
    def __init__(
        self,
        guest: Guest,
        trace: BinaryIO,
        rules: Mapping[str, Any],
        enclave: str,
        say: Callable[[str], None],
    ) -> None:
        """`say` gets each line but those of starts and ends."""
        self._guest, self._trace, self._rules = guest, trace, rules
        self._enclave, self._say = enclave, say
        self._due = 0.0
        self.starts = 0

    def turn(self) -> None:
        if time.monotonic() > self._due:
            self.show()
            self._due = time.monotonic() + _INTERVAL_S

    def show(self) -> None:
        records = np.frombuffer(self._trace.read(), record_layout())
        if not len(records := records[are(records, *SOURCES["log"])]):
            return
        rate = self._guest.window.ticks_per_second
        events = spell_out(in_time_order(records), self._rules, rate)
        for row in derive_table("log", events, self._rules, rate, self._guest.now_s).to_pylist():
            if row["program"] not in (self._enclave, "loader"):
                continue
            if row["text"] == "[started]":
                self.starts += row["program"] == self._enclave
            elif not row["text"].startswith("[ended"):
                self._say(row["text"])
                for line in signal_place(self._rules, row["program"], row["text"]):
                    self._say(f"  {line}")
