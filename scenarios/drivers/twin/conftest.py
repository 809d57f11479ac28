from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from bulkhead.build import debian, tools
from bulkhead.build.system import Extras, build_system
from bulkhead.paths import FIRMWARE
from bulkhead.results.tables import derive_table
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Sample:
    time_ns: int
    sequence: int
    raw: list[int]
    value: list[float]


class Linux:
    """A booted system, as Linux's root sees it, and what its enclaves have logged."""

    def __init__(self, guest, rules, folder):
        self.guest, self._rules, self._folder = guest, rules.to_json(), folder

    def run(self, command):
        status, output = self.guest.shell(command)
        assert status == 0, f"{command}: {output}"
        return output

    def refusal(self, command):
        status, output = self.guest.shell(command)
        assert status != 0, f"{command}: {output}"
        return output

    def until(self, is_true, limit_s=10):
        until_s = self.guest.now_s + limit_s
        while not is_true():
            if self.guest.now_s > until_s:
                raise self.guest.failure(f"it has not come about: {self.log()[-10:]}")
            self.guest.run_for(0.2)

    def wait_for(self, path):
        self.until(lambda: self.guest.shell(f"ls {path}")[0] == 0)
        return self.run(f"echo {path}")

    def log(self, program=None):
        rate = self.guest.window.ticks_per_second
        events = decode(read_trace(self._folder), self._rules, rate)
        rows = derive_table("log", events, self._rules, rate, self.guest.now_s).to_pylist()
        return [row["text"] for row in rows if program in (None, row["program"])]

    def samples(self, topic):
        found = []
        for name, *words in map(str.split, self.log("watcher")):
            if name == topic:
                raw, value = zip(*(each.split("=") for each in words[2:]), strict=True)
                found.append(Sample(*map(int, words[:2]), [*map(int, raw)], [*map(float, value)]))
        return found

    def complaints(self):
        return self.guest.shell("dmesg | grep -E 'Call trace|WARNING|BUG|nobody cared'")[1]


def _with_board(system):
    source = tools.run(["dtc", "-q", "-I", "dtb", "-O", "dts"], input=system.tree)
    source += (HERE / "board.dtsi").read_bytes()
    return replace(system, tree=tools.run(["dtc", "-q", "-I", "dts", "-O", "dtb"], input=source))


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    """Boots rules on a board that has board.dtsi, whose regulators need a module of their own."""

    @contextmanager
    def start(rules, files=None):
        init = (FIRMWARE / "linux/init").read_bytes()
        first = b"insmod /lib/modules/bulkhead.ko"
        files = {
            "init": init.replace(first, b"insmod /fixed.ko; " + first),
            "fixed.ko": debian.module_named("fixed"),
            **(files or {}),
        }
        folder = tmp_path_factory.mktemp("guest")
        with boot(_with_board(build_system(rules, Extras(linux_files=files))), folder) as guest:
            guest.wait_ready()
            yield Linux(guest, rules, folder)

    return start
