"""Drives an instrumented kernel down each lock's longest paths, and collects what it measured."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bulkhead.abi import abi, board
from bulkhead.build.system import Extras, build_system
from bulkhead.errors import RigError
from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.conduct import Watcher, run_experiments, together
from bulkhead.experiments.experiment import Experiment
from bulkhead.results.tables import only
from bulkhead.results.trace import decode
from bulkhead.rig.guest import Guest, boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import ZYGOTE, load_rules

HERE = Path(__file__).resolve().parent
SPANS_PATCH = HERE / "spans.patch"
STEP = "step"
POLICIES = ("fixed-priority", "edf")
ATTACKS = ("call-fuzz-enclave", "call-fuzz-linux", "heap-drain", "malicious-elf")

_EVENT_SPAN = "200"  # as in the patch
_DEEPEST_NAME = "a" * 31  # as in weaver.c


@dataclass(frozen=True)
class Span:
    """One hold of a lock, or one step of the kernel, with nothing to wait for."""

    place: str  # FILE:LINE of a HOLD, or STEP
    lock: str  # as the source calls it, or STEP
    rank: int  # 0 for a step
    instructions: int
    taken: tuple[int, ...]  # how many locks it took inside, by rank


def measure(folder: Path, patches: Sequence[Path] = ()) -> list[Span]:
    jobs = [
        partial(workload, folder / f"{workload.__name__}-{policy}", policy, patches)
        for workload in (crowded_spans, tenant_spans)
        for policy in POLICIES
    ]
    spans = [span for found in together(jobs, Watcher()) for span in found]
    attacked = [
        Experiment(folder, attacks=(find_attack(name),), patches=(SPANS_PATCH, *patches))
        for name in ATTACKS
    ]
    for run in run_experiments(attacked):
        firmware = (run.folder / "boot/firmware.bin").read_bytes()
        spans += _spans(run.table("events"), firmware, [*run.record.dropped_records.values()])
    return spans


def crowded_spans(folder: Path, policy: str, patches: Sequence[Path] = ()) -> list[Span]:
    folder.mkdir(parents=True)
    written = (HERE / "rules.toml").read_text().replace('program = "', f'program = "{HERE}/')
    (folder / "rules.toml").write_text(f'[scheduler]\npolicy = "{policy}"\n{written}')
    (folder / "filling.toml").write_text("\n".join(_filling()))
    rules = load_rules(folder / "rules.toml", folder / "filling.toml")
    system = build_system(rules, Extras(patches=(SPANS_PATCH, *patches)))

    with boot(system, folder) as guest:
        run = partial(_run, guest)
        run("bulkhead-proxy listen wide 1000 1000 >/dev/null &")
        run("bulkhead-proxy start /lib/bulkhead/weaver.img")
        for _ in range(12):
            for wire in ("aux", "lidar"):
                guest.send(wire, bytes(1000))
            run("bulkhead-proxy publish wide $(printf %04095d 0)")
            run(f"bulkhead-proxy publish {_DEEPEST_NAME} x")
            guest.run_for(0.1)
        guest.run_for(3)
        guest.send("shell", b"reboot -f\n")
        guest.run_for(2)

    events = decode(read_trace(folder), rules.to_json(), guest.window.ticks_per_second)
    due = {
        ("start", "sleeper"): abi()["BH_MAX_PARTITION_ENCLAVES"],
        ("exit", "heir"): abi()["BH_MAX_GRANT_DEPTH"],
        ("fault", "weaver"): 1,
        ("start", "linux"): 1,
    }
    _check_reached(events, due)
    return list(_spans(events, system.firmware, guest.window.dropped()))


def tenant_spans(folder: Path, policy: str, patches: Sequence[Path] = ()) -> list[Span]:
    """Linux unloads the last tenant and loads it again, and its restart unloads them all."""
    folder.mkdir(parents=True)
    idle = "".join(
        f'[partition.idle-{number}]\nmemory = "64KiB"\n'
        f'cpu = {{ budget = "0.2ms", period = "20ms", priority = {number + 3} }}\n'
        for number in range(abi()["BH_MAX_PARTITIONS"] - 3)
    )
    written = (HERE / "tenants.toml").read_text()
    (folder / "rules.toml").write_text(f'[scheduler]\npolicy = "{policy}"\n{written}{idle}')
    rules = load_rules(folder / "rules.toml")
    rules = replace(rules, programs=(replace(rules.program(ZYGOTE), source=HERE / "tenant.c"),))
    system = build_system(rules, Extras(patches=(SPANS_PATCH, *patches)))

    count = abi()["BH_MAX_TENANTS"]
    with boot(system, folder) as guest:

        def ask(verb: str, key: int) -> None:
            """Keys differ only at their ends, so that comparing them takes longest."""
            guest.send("aux", bytes(300))
            _run(guest, f"echo {key:064x} >/sys/class/tee/tee0/{verb}")

        for key in range(count):
            ask("load", key)
        guest.run_for(2)
        ask("unload", count - 1)
        ask("load", count)
        guest.run_for(0.5)
        guest.send("shell", b"reboot -f\n")
        guest.run_for(3)

    events = decode(read_trace(folder), rules.to_json(), guest.window.ticks_per_second)
    loads = count + 1
    due = {
        ("return", "linux"): loads,
        ("note", ZYGOTE): 2 * loads,
        ("exit", ZYGOTE): 0,
        ("start", "linux"): 1,
    }
    _check_reached(events, due)
    return list(_spans(events, system.firmware, guest.window.dropped()))


def _run(guest: Guest, command: str) -> None:
    status, output = guest.shell(command)
    if status:
        raise guest.failure(f"`{command}` exited with {status}: {output}")


def _filling() -> Iterator[str]:
    """Names differ only at their ends, so that comparing them takes longest."""
    listeners = [f"ear-{number}" for number in range(4)]
    for number, name in enumerate(listeners):
        yield f'[partition.{name}]\nmemory = "256KiB"'
        yield f'cpu = {{ budget = "0.3ms", period = "10ms", priority = {number + 3} }}'
        yield f'[enclave.{name}]\npartition = "{name}"\nprogram = "{HERE}/listener.c"'
    yield f"[topic.wide]\nsubscribe = {listeners}"
    for number in range(abi()["BH_MAX_TOPICS"] - 2):
        star = "*" * (number < abi()["BH_MAX_PATTERNS"] - 1)
        yield f'[topic."{_DEEPEST_NAME[:28]}{number:02}{star}"]\nsize = "8B"'
        yield 'publish = { busy = "1/s" }\nsubscribe = ["busy", "linux"]'
        yield "most_open = 1" * bool(star)
    for number in range(26):
        yield f'[enclave.{_DEEPEST_NAME[:28]}{number:02}]\npartition = "busy"'
        yield f'program = "{HERE}/listener.c"\nstarted_by = ["busy"]'


def _check_reached(events: pa.Table, due: Mapping[tuple[str, str], int]) -> None:
    """A workload that stopped short would report holds that are too good."""
    for (event, program), count in due.items():
        found = len(only(events, event).filter(pc.field("program") == program))
        if found != count:
            raise RigError(f"the workload has {found} `{event}` of {program}, and not {count}")


def _spans(events: pa.Table, firmware: bytes, dropped: Sequence[int]) -> Iterator[Span]:
    if dropped[0]:
        raise RigError(f"the trace lost {dropped[0]} records, which may have been measurements")
    for row in only(events, _EVENT_SPAN).to_pylist():
        start = row["c"] - board()["BOARD_KERNEL"]
        text = firmware[start : firmware.index(b"\0", start)].decode()
        lock = re.findall(r"\w+", re.sub(r"\W+lock$", "", text))[-1]
        rank, instructions = divmod(row["a"], 1 << 24)
        yield Span(text.split()[0], lock, rank, instructions, (0, *row["b"].to_bytes(8, "little")))
