"""One guest, in which two developers have copies of the probe TA."""

from pathlib import Path

import pytest

from bulkhead.build.system import Extras, build_system
from bulkhead.build.ta import build_ta
from bulkhead.build.tenants import TA_FOLDER, developer_key
from bulkhead.experiments.enclave_log import EnclaveLog
from bulkhead.paths import FIRMWARE
from bulkhead.rig import hatch
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import TRACE, open_trace
from bulkhead.rules import ZYGOTE, load_rules

from .remote import CLOSE, OPEN, Relay, Ta, uuid_of

HERE = Path(__file__).parent
SHARED = "TA_FLAG_SINGLE_INSTANCE|TA_FLAG_MULTI_SESSION"
# By the last byte of its UUID: the developer, and more lines for its sub.mk.
PROBES = {
    1: ("alice", ""),
    2: ("alice", "CFG_TA_OPTEE_CORE_API_COMPAT_1_1 = y\nCFG_TEE_TA_LOG_LEVEL = 3"),
    3: ("alice", f"cflags-y += -DTA_FLAGS=({SHARED})"),
    4: ("bob", ""),
}


def build_probe(folder, number, developer, more):
    folder.mkdir()
    for each in (HERE / "probe").iterdir():
        (folder / each.name).write_bytes(each.read_bytes())
    (folder / "sub.mk").write_text(
        f"srcs-y += probe.c\ncflags-y += -DPROBE_NUMBER={number}\n{more}"
    )
    return build_ta(FIRMWARE, folder, developer_key(developer))


class Machine:
    def __init__(self, guest, rules, trace):
        self.guest, self.relay, self.open_slots, self._lines = guest, Relay(guest), set(), []
        self._log = EnclaveLog(guest, trace, rules.to_json(), ZYGOTE, self._lines.append)

    def open(self, number=1, login=0):
        slot = min(set(range(64)) - self.open_slots)
        self.relay.order(OPEN, slot, uuid=uuid_of(number), login=login)
        self.open_slots.add(slot)
        return Ta(self, slot, 4 if number == 2 else 8)

    def close_all(self):
        while self.open_slots:
            self.relay.order(CLOSE, self.open_slots.pop())

    def log(self):
        """The tenants' lines since the last time, without the tenant and the TA."""
        self._lines.clear()
        self._log.show()
        return [line.partition(": ")[2] for line in self._lines]

    def shell(self, command):
        status, output = self.guest.shell(command)
        assert status == 0, output
        return output

    def tenants(self):
        return self.shell("cat /sys/class/tee/tee0/tenants").splitlines()

    @staticmethod
    def files_of(developer):
        key = developer_key(developer).public_key().public_bytes_raw()
        return f"/var/lib/bulkhead/tenants/{key.hex()}"


@pytest.fixture(scope="package")
def booted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    tas = [build_probe(folder / f"probe{key}", key, *value) for key, value in PROBES.items()]
    files = {f"{TA_FOLDER}/{each.uuid}.ta": each.content for each in tas}
    files["bobs-first.ta"] = build_probe(folder / "bobs-first", 1, "bob", "").content
    rules = load_rules(HERE / "rules.toml")
    extras = Extras(linux_programs=[hatch.PROGRAM], linux_modules=[hatch.MODULE], linux_files=files)
    with boot(build_system(rules, extras), folder) as guest, open_trace(folder / TRACE) as trace:
        yield Machine(guest, rules, trace)


@pytest.fixture
def machine(booted):
    """With no tenant loaded."""
    yield booted
    booted.close_all()


@pytest.fixture
def ta(machine):
    return machine.open()


@pytest.fixture(params=[1, pytest.param(2, marks=pytest.mark.nightly)], ids=["1.3", "1.1"])
def either(machine, request):
    """A TA of each version of the API."""
    return machine.open(request.param)
