"""Boots OP-TEE, has Linux run commands, and leaves a run for its experiment to judge."""

import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from bulkhead.abi import board
from bulkhead.build import debian
from bulkhead.build.libteec import client_versions
from bulkhead.build.optee_images import OpteeImages
from bulkhead.build.optee_system import LINUX_ENTRY, Additions, build_optee_system
from bulkhead.build.system import System
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.checkpoint import marked_on_failure
from bulkhead.experiments.conduct import Watcher, together
from bulkhead.experiments.experiment import Experiment, commit, tool_versions
from bulkhead.results.run import Run, RunRecord, begin_run
from bulkhead.rig.guest import SHELL
from bulkhead.rig.machine import READY, STATUS
from bulkhead.rig.recording import CONSOLE
from bulkhead.rig.unattended import Consoles, run_unattended
from bulkhead.rig.virt import LOCAL_QEMU

TICKS_PER_SECOND = 62_500_000  # of QEMU's counter

_MACHINE = "secure=on,virtualization=on"
_RAM = "1G"  # TF-A hands over at 512 MiB. Linux is told of as much as it has under our kernel.
_MARK = re.compile(r"(bulkhead: (?:ready|status \d+|over|overdue|no driver)) at (\d+\.\d+)$")
_KERNEL_LINE = re.compile(r"\[ *\d+\.\d+\] ")
_LINES_SHOWN = 10


def check_setting(setting: Experiment) -> None:
    """Refuses the options that would otherwise be passed over."""
    refused = {
        "--target: it runs on this host's QEMU": setting.target is not LOCAL_QEMU,
        "--clock realtime: its instructions are counted": setting.clock != "lockstep",
        "--cores: its instructions are counted on one": setting.cores not in (None, 1),
        "--rules: it has none": setting.rules is not None,
        "--linux: its driver is a module of Debian's kernel": setting.linux is not None,
    }
    if cause := next((text for text, is_given in refused.items() if is_given), None):
        raise InputError(f"OP-TEE takes no {cause}")


def run_on_optee(
    setting: Experiment,
    images: OpteeImages,
    additions: Additions,
    commands: Sequence[str],
    limit_s: float,
    label: str,
    watcher: Watcher | None = None,
    **fields: Any,
) -> Run:
    """`limit_s` is guest time, for all the commands. `fields` of the record include its `kind`."""
    check_setting(setting)
    watching = watcher or Watcher()
    system = build_optee_system(images, additions, commands, limit_s, setting.seed)
    tools = tool_versions() | dict(LOCAL_QEMU.versions()) | debian.versions() | client_versions()
    record = RunRecord(
        system="optee",
        seed=setting.seed,
        clock="lockstep",
        started=datetime.now(UTC),
        commit=commit(),
        versions={**images.versions, **tools},
        options=dict(images.options),
        booted={**images.hashes, **system.hashes},
        linux_path=str(system.linux),
        rules={},
        critical_partition=None,
        critical_programs=(),
        ticks_per_second=TICKS_PER_SECOND,
        **fields,
    )
    made = {f"boot/{name}": content for name, content in system.files().items()}
    run = begin_run(setting.runs, label, record, made)
    return together([lambda: _record(run, system, watching)], watching)[0]


def _record(run: Run, system: System, watcher: Watcher) -> Run:
    at, began = board(), time.monotonic()
    files = system.files() | {"Image": system.linux.read_bytes()}
    places = {
        "Image": LINUX_ENTRY,
        "linux.dtb": at["BOARD_LINUX_TREE"],
        "initramfs.cpio": at["BOARD_LINUX_INITRD"],
    }
    options = ["-m", _RAM, "-bios", "firmware.bin"]
    for name, address in places.items():
        options += ["-device", f"loader,file={name},addr={address},force-raw=on"]
    with marked_on_failure(run.folder):
        watcher.on_progress(run.folder.name, 0.0)
        try:
            consoles = run_unattended(_MACHINE, options, files, watcher.stop)
        finally:
            watcher.on_progress(run.folder.name, None)
        return keep_consoles(run, consoles, round(time.monotonic() - began, 2))


def keep_consoles(run: Run, consoles: Consoles, wall_s: float) -> Run:
    lines = list(_console_lines(consoles))
    log = "".join(f"{time_s:9.3f} {source}: {text}\n" for time_s, source, text in lines).encode()
    run.save_file(CONSOLE, log)
    ready_s = next((time_s for time_s, _, text in lines if text == READY), None)
    if ready_s is None:
        last = (text for _, _, text in lines[-_LINES_SHOWN:])
        raise RigError("\n  ".join(["Linux did not find OP-TEE. The last console lines:", *last]))
    end_s = lines[-1][0]
    return run.saved(
        ready_s=ready_s,
        end_s=end_s,
        metrics={"guest_s": end_s, "wall_s": wall_s},
        digest=hashlib.sha256(log).hexdigest(),
    )


def _console_lines(consoles: Consoles) -> Iterator[tuple[float, str, str]]:
    """A line has the time of Linux's last mark, as nothing else says what time it is."""
    time_s, source = 0.0, "linux"
    for text in filter(None, consoles.linux.split("\n")):
        if mark := _MARK.search(text):
            if before := text[: mark.start()]:
                yield time_s, source, before
            time_s = float(mark[2])
            yield time_s, SHELL, mark[1]
            source = SHELL if mark[1].startswith((READY, STATUS)) else "linux"
        else:
            yield time_s, "linux" if _KERNEL_LINE.match(text) else source, text
    # TF-A follows its order to power off with a panic, of which QEMU may still pass on a part.
    *lines, _ = consoles.secure.partition("PANIC at PC")[0].split("\n")
    yield from ((time_s, "optee", text) for text in lines if text)
