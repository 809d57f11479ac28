"""Guests with four developers, whose TAs are all one program, and a client that takes a script."""

import re
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import UUID

import pytest

from bulkhead.abi import abi, board
from bulkhead.build.system import Extras, build_system
from bulkhead.build.ta import compile_ta, properties_of, sign_ta
from bulkhead.build.tenants import TA_FOLDER, developer_key
from bulkhead.paths import FIRMWARE
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import ZYGOTE, load_rules

HERE = Path(__file__).parent
SYSFS = "/sys/class/tee/tee0"
DEVELOPERS = ("alice", "bob", "carol", "dave")
SHARED = abi()["BH_TA_SINGLE_INSTANCE"] | abi()["BH_TA_MULTI_SESSION"] | abi()["BH_TA_KEEP_ALIVE"]
# The first four each keep one sum for as long as their tenant lives. The last has one a session.
TAS = {name: (name, SHARED) for name in DEVELOPERS} | {"alice2": ("alice", 0)}
ORIGINS = {0: "", 1: "library", 2: "driver", 3: "os", 4: "ta"}


def results():
    text = (FIRMWARE / "lib/tee/include/tee_api_defines.h").read_text()
    found = re.findall(r"TEE_ERROR_(\w+)\s+(0x\w{8})", text)
    return {int(number, 16): name for name, number in found} | {0: "SUCCESS"}


def names():
    """What a script may have in place of a number."""
    text = (HERE / "ta/probe.h").read_text()
    probe, rogue = (re.findall(rf"^    {kind}_(\w+)", text, re.M) for kind in ("PROBE", "ROGUE"))
    kinds = ("TEMPORARY", "ALLOCATED", "REGISTERED", "NULL_OUTPUT")
    return {
        **{name: at for group in (TAS, probe, kinds) for at, name in enumerate(group)},
        **{name: at for at, name in enumerate(rogue, start=100)},
        **{name[7:]: at for at, name in abi().enum("bh_tee_service_kind").items()},
    }


def uuid_of(ta):
    return UUID(f"{0x7E570000 + list(TAS).index(ta):08x}-0000-4000-8000-000000000001")


@dataclass(frozen=True)
class Answer:
    step: str
    result: str
    origin: str
    a: int
    b: int
    ms: int
    then: list = field(default_factory=list)  # the lines that came before the next answer

    @property
    def outcome(self):
        return f"{self.result} from {self.origin}"


@dataclass(frozen=True)
class Loaded:
    developer: str
    address: int
    sessions: int
    holds: int


class Machine:
    LIST = f"'sh:cat {SYSFS}/tenants'"  # a step
    uuid_of = staticmethod(uuid_of)

    def __init__(self, guest, rules, folder):
        self.guest, self.rules, self.folder = guest, rules, folder
        self._is_stuck = False
        self._names, self._results = names(), results()
        at = board(rules.platform.name)
        end = at["BOARD_RAM"] + at["BOARD_LINUX_BYTES"]
        self.window = range(end - rules.tenancy.window_bytes, end)

    @staticmethod
    def key_of(developer):
        return developer_key(developer).public_key().public_bytes_raw().hex()

    def files_of(self, developer):
        return f"/var/lib/bulkhead/tenants/{self.key_of(developer)}"

    def shell(self, command, limit_s=10):
        assert not self._is_stuck, "an earlier command has not finished"
        self._is_stuck = True
        status, output = self.guest.shell(command, limit_s)
        self._is_stuck = False
        assert status == 0, output
        return output

    def command(self, script):
        def number(found):
            return str(self._names.get(found[0], found[0]))

        return "probe " + re.sub(r"(?<=[=,])\w+", number, script)

    def answers(self, output):
        found = []
        for line in output.splitlines():
            if said := re.fullmatch(r"([a-z]+)((?: \d+){5})", line):
                result, origin, *rest = map(int, said[2].split())
                found.append(
                    Answer(said[1], self._results.get(result, result), ORIGINS[origin], *rest)
                )
            elif found:
                found[-1].then.append(line)
        return found

    def probe(self, script, limit_s=10):
        return self.answers(self.shell(self.command(script), limit_s))

    def succeed(self, script, limit_s=10):
        answers = self.probe(script, limit_s)
        assert {each.result for each in answers} == {"SUCCESS"}, answers
        return answers

    def loaded(self, lines=None):
        """By the lines that LIST gave, or else now."""
        lines = self.shell(f"cat {SYSFS}/tenants").splitlines() if lines is None else lines
        developers = {self.key_of(each): each for each in DEVELOPERS}
        return [
            Loaded(developers.get(key, key), int(address, 16), int(sessions), int(holds))
            for _, key, address, _, sessions, holds in map(str.split, lines)
        ]

    def counts(self, lines=None):
        return {each.developer: (each.sessions, each.holds) for each in self.loaded(lines)}

    def write(self, name, text):
        """To `load` or `unload`. Gives the error, if any."""
        text = self.key_of(text) if text in DEVELOPERS else text
        status, output = self.guest.shell(f"echo {text} >{SYSFS}/{name}")
        return output.rpartition(": ")[2] if status else ""

    def cycle(self, rounds):
        """Loads, uses and unloads each developer's tenant in turn."""
        [done] = self.succeed(f"cycle=alice,{len(DEVELOPERS)},{rounds}", limit_s=rounds)
        assert done.a == rounds

    def quotas(self):
        """The secure pages that each partition has in use."""
        return {each["partition"]: each["a"] for each in self.events("quota")}

    def meminfo_kib(self, name):
        return int(self.shell(f"grep ^{name}: /proc/meminfo").split()[1])

    def complaints(self):
        """The driver's, since the last time. Linux itself must have had none."""
        text = self.shell("dmesg -c")
        assert not re.search(r"WARNING|BUG|Oops|Call trace", text), text
        return re.findall(r"bulkhead-tee: (.*)", text)

    def events(self, *kinds):
        self.guest.run_for(0.1)
        rate = self.guest.window.ticks_per_second
        rows = decode(read_trace(self.folder), self.rules.to_json(), rate).to_pylist()
        return [row for row in rows if row["event"] in kinds]


@pytest.fixture(scope="session")
def boot_tenants(tmp_path_factory):
    program = compile_ta(FIRMWARE, HERE / "ta").stripped

    def signed(name, developer, flags):
        properties = replace(properties_of(program), uuid=uuid_of(name), flags=flags)
        return sign_ta(developer_key(developer), properties, program)

    files = {f"{TA_FOLDER}/{uuid_of(name)}.ta": signed(name, *it) for name, it in TAS.items()}
    files["alice-by-bob.ta"] = signed("alice", "bob", SHARED)

    @contextmanager
    def booted(edits=None, os=None, wiring=None, loading=None, **booting):
        """`edits` are replacements in the rules' text, and `os` takes the tenant OS's place."""
        folder = tmp_path_factory.mktemp("tenants")
        text = (HERE / "rules.toml").read_text()
        places = {'"probe.c"': f'"{HERE}/probe.c"'}
        for old, new in (places | (edits or {})).items():
            assert old in text
            text = text.replace(old, new)
        (folder / "rules.toml").write_text(text)
        rules = load_rules(folder / "rules.toml", **loading or {})
        if os:
            rules = replace(rules, programs=(replace(rules.program(ZYGOTE), source=HERE / os),))
        system = build_system(rules, Extras(linux_files=files), wiring=wiring)
        with boot(system, folder, **booting) as guest:
            machine = Machine(guest, rules, folder)
            machine.shell("dmesg -c")
            yield machine

    return booted


@pytest.fixture
def machine(booted):
    """A module's one guest, in which a test finds no tenant, and must leave none."""
    yield booted
    booted.complaints()
    assert booted.loaded() == []
    assert booted.events("fence", "fault") == []
