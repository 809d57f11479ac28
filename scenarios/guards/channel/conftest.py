"""Guests in which the shell runs `trial`, a client, against the enclave `partner`."""

from contextlib import contextmanager
from pathlib import Path

import pyarrow.compute as pc
import pytest

from bulkhead.build.system import Extras, build_system
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import as_linux_processes, load_rules

HERE = Path(__file__).parent


class Trials:
    def __init__(self, guest, rules, folder):
        self.guest, self.rules, self.folder = guest, rules, folder

    def shell(self, command):
        return self.guest.shell(command, 120)

    def output(self, command):
        status, output = self.shell(command)
        assert status == 0, output
        return output

    def _events(self):
        rate = self.guest.window.ticks_per_second
        return decode(read_trace(self.folder), self.rules.to_json(), rate)

    def events(self, event, program):
        wanted = (pc.field("event") == event) & (pc.field("program") == program)
        return self._events().filter(wanted).to_pylist()

    def log(self, program):
        rate = self.guest.window.ticks_per_second
        log = derive_tables(self._events(), self.rules.to_json(), rate, self.guest.now_s)["log"]
        return [row["text"] for row in log.to_pylist() if row["program"] == program]

    def check_channel_works(self):
        assert self.output("trial echo 5").startswith("5 echoed")
        assert self.output("trial report").endswith(" 0 damaged")


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    @contextmanager
    def start(form="guarded", clock="lockstep", cores=None, tools=()):
        overlays = [HERE / "unguarded.toml"] if form == "unguarded" else []
        rules = load_rules(HERE / "rules.toml", *overlays, cores=cores)
        rules = as_linux_processes(rules) if form == "linux" else rules
        programs = [HERE / f"{name}.c" for name in tools]
        extras = Extras(settings={"trial": b"signed"}, linux_programs=programs)
        folder = tmp_path_factory.mktemp(form)
        with boot(build_system(rules, extras), folder, clock) as guest:
            guest.wait_ready(300)
            yield Trials(guest, rules, folder)

    return start
