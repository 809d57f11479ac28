"""A system with a driver on each CAN card, and a player of frames."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow.compute as pc

from bulkhead.abi import abi
from bulkhead.build.system import Extras, build_system
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import load_rules

HERE = Path(__file__).parent
EXTENDED, REMOTE, ERROR = 1 << 31, 1 << 30, 1 << 29
ENCLAVE, NATIVE = "enclave", "process"
DEBIANS = ["sja1000", "kvaser_pci"]
FIFO_FRAMES = 4  # of the longest. QEMU's bus takes no time, so a longer burst can overrun it


@dataclass(frozen=True)
class Frame:
    id: int
    bytes: int
    data: bytes = b""
    published_bytes: int = abi().sizeof("bh_can_frame")

    def packed(self):
        fields = {"id": self.id, "bytes": self.bytes, "data": list(self.data)}
        return abi().pack("bh_can_frame", {"time_ns": self.published_bytes, **fields})

    def __str__(self):
        return f"{self.id:08x} {self.bytes} {self.data.ljust(8, bytes(1)).hex()}"


def driver_tables(card, kind, presets, modules):
    owner = f"can{card}" if kind == ENCLAVE else "linux"
    own_partition = f"""
        [partition.{owner}]
        cpu = {{ budget = "2ms", period = "10ms", priority = {3 - card} }}
        memory = "2MiB"
        devices = ["can{card}"]
        [enclave.driver{card}]
        partition = "{owner}"
    """
    return f"""
        {own_partition * (kind == ENCLAVE)}
        [{kind}.driver{card}.driver]
        module = {modules}
        device = "can{card}"
        {"masks_interrupts = true" * (kind == ENCLAVE)}
        set = {{ {presets} }}
        topic = "in{card}"
        sends = "out{card}"
        [topic.in{card}]
        size = "24B"
        publish = {{ {owner} = "1000/s" }}
        subscribe = ["stage"]
        [topic.out{card}]
        size = "24B"
        publish = {{ stage = "1000/s" }}
        subscribe = ["{owner}"]
    """


def rules_with(folder, *kinds, presets='bitrate = "500000"', modules=None, for_linux="", more=""):
    """`modules` has those, by card, that are not Debian's."""
    cards = [f"can{card}" for card, kind in enumerate(kinds) if kind == NATIVE]
    text = (HERE / "rules.toml").read_text().replace('program = "', f'program = "{HERE}/')
    for card, kind in enumerate(kinds):
        text += driver_tables(card, kind, presets, (modules or {}).get(card, DEBIANS))
    text += f"""
        [partition.linux]
        cpu = {{ budget = "3ms", period = "10ms", priority = 1 }}
        memory = "1MiB"
        devices = {cards}
        {for_linux}
        {more}
    """
    (folder / "rules.toml").write_text(text)
    return load_rules(folder / "rules.toml")


class Bench:
    def __init__(self, guest, rules, frames, folder):
        self.guest, self._rules, self._frames, self._folder = guest, rules.to_json(), frames, folder

    def events(self, kind=None):
        events = decode(read_trace(self._folder), self._rules, self.guest.window.ticks_per_second)
        return events.filter(pc.field("event") == kind) if kind else events

    def log(self, program):
        rate = self.guest.window.ticks_per_second
        rows = derive_tables(self.events(), self._rules, rate, self.guest.now_s)["log"].to_pylist()
        return [row["text"] for row in rows if row["program"] == program]

    def run_until(self, condition, limit_s):
        until_s = self.guest.now_s + limit_s
        while not condition() and self.guest.now_s < until_s:
            self.guest.run_for(0.25)

    def await_starts(self, count):
        def starts():
            return self.events("note")["a"].to_pylist().count(abi()["BH_NOTE_DRIVER_READY"])

        self.guest.wait_ready()
        self.run_until(lambda: starts() >= count, 30)
        assert starts() == count, [self.log(f"driver{card}") for card in (0, 1)]

    def play(self, card, frames, burst=FIFO_FRAMES, limit_s=1, receiver=None):
        """Returns what has come from the receiver, by default the other card, and from it alone."""
        known = self._frames
        first = next(at for at in range(len(known)) if known[at : at + len(frames)] == frames)
        before = len(self.log("player"))
        order = f"bulkhead-proxy publish order '{card} {first} {len(frames)} {burst}'"
        assert self.guest.shell(order) == (0, "")
        self.run_until(lambda: len(self.log("player")) >= before + len(frames), limit_s)
        lines = [line.split() for line in self.log("player")[before:]]
        assert {words[0] for words in lines} <= {f"can{1 - card if receiver is None else receiver}"}
        assert all(0 < int(words[-1]) < limit_s * 1e9 / 50 for words in lines), "its age, in ns"
        return [" ".join(words[1:-1]) for words in lines]

    def bit_timings(self):
        """As each driver has written them to its chip, the enclaves' first."""
        said = [*self.log("driver0"), *self.log("driver1"), self.guest.shell("dmesg")[1]]
        return re.findall(r"BTR0=\w+ BTR1=\w+", "\n".join(said))


@contextmanager
def booted(folder, rules, frames, clock=None, patches=(), settings=None):
    settings = {"player": b"".join(each.packed() for each in frames), **(settings or {})}
    system = build_system(rules, Extras(settings=settings, patches=patches))
    (folder / "run").mkdir(parents=True)
    with boot(system, folder / "run", clock) as guest:
        yield Bench(guest, rules, frames, folder / "run")


def texts(frames):
    return list(map(str, frames))
