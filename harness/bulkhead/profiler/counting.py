"""Replays a run under the plugin counter.c, and reads what that counted."""

import platform
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bulkhead.abi import Headers, board
from bulkhead.build.cache import cached
from bulkhead.build.system import System
from bulkhead.build.tools import run as run_tool
from bulkhead.errors import RigError
from bulkhead.experiments.conduct import Watcher
from bulkhead.reproduce.replay import replay
from bulkhead.results.run import Run
from bulkhead.rig.machine import WIRES, Machine, Traits, patience_s
from bulkhead.rig.qemu import Ram
from bulkhead.rig.virt import LOCAL_QEMU, images_for
from bulkhead.rig.virt_machine import VirtMachine

_FOLDER = Path(__file__).parent
_FLAGS = ("-std=gnu17", "-O2", "-Wall", "-Werror", "-shared", "-fPIC")

TURN_S = board()["LOCKSTEP_TURN_US"] / 1e6


@cache
def _formats() -> Headers:
    return Headers(_FOLDER / "counter.h")


PAGE_BYTES = _formats()["PAGE_BYTES"]


@dataclass(frozen=True)
class Counted:
    """The files of counter.h. A span is what ran up to a cut, since the one before."""

    pages: list[bytes]
    stretches: NDArray[Any]
    counts: NDArray[Any]
    cuts: NDArray[Any]

    def times_in(self, spans: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How often each stretch ran."""
        sizes = np.diff(self.cuts["counts"], prepend=0).astype(np.int64)
        chosen = self.counts[np.repeat(spans, sizes)]
        times = np.bincount(
            chosen["stretch"].astype(np.int64), chosen["times"], len(self.stretches)
        )
        return times.astype(np.int64)


def _plugin() -> Path:
    def make(folder: Path) -> None:
        run_tool(["gcc", *_FLAGS, _FOLDER / "counter.c", "-o", folder / "counter.so"])

    sources = sorted(_FOLDER.glob("*.[ch]"))
    return cached("counter", [platform.machine(), *_FLAGS, *sources], make) / "counter.so"


@dataclass(frozen=True)
class _CountingQemu:
    plugin: Path
    turns: range
    at_stamps: bool
    output: Path

    @property
    def traits(self) -> Traits:
        return LOCAL_QEMU.traits

    def versions(self) -> Mapping[str, str]:
        return LOCAL_QEMU.versions()

    def _options(self, ram: Ram) -> list[str]:
        link_at = board()["BOARD_LINK"] - board()["BOARD_RAM"]
        arguments = {
            "file": self.plugin,
            "ram": f"/proc/self/fd/{ram.descriptor}",
            "turn_at": link_at + board().offsetof("lockstep_link", "turn"),
            "from": self.turns.start,
            "to": self.turns.stop,
            "stamps": int(self.at_stamps),
            "folder": self.output,
        }
        words = (f"{name}={value}".replace(",", ",,") for name, value in arguments.items())
        return ["-plugin", ",".join(words)]

    @contextmanager
    def start(self, system: System, clock: str, folder: Path) -> Iterator[Machine]:
        with ExitStack() as stack:
            images = images_for(system, clock)
            yield VirtMachine(images, 1, clock, WIRES, stack, system.bulk_ram, self._options)
            # The rig hears of the last turn a moment before the plugin does.
            deadline = time.monotonic() + patience_s()
            while not (self.output / "finished").exists():
                if time.monotonic() > deadline:
                    raise RigError("the profiler's plugin did not finish its counts")
                time.sleep(0.01)


def _records(path: Path, struct: str) -> NDArray[Any]:
    layout = [(name, kind.removesuffix("_t")) for name, kind, _ in _formats().fields(struct)]
    return np.fromfile(path, np.dtype(layout, align=True))


def count(
    run: Run, turns: range, at_stamps: bool, linux: Path | None, watcher: Watcher | None
) -> Counted:
    """The replay goes on to the run's end, as only its digest shows that it was the same run."""
    with tempfile.TemporaryDirectory(prefix="bulkhead-profile-") as name:
        folder = Path(name)
        again = replay(
            run, folder, linux, watcher, _CountingQemu(_plugin(), turns, at_stamps, folder)
        )
        if again.record.digest != run.record.digest:
            was, now = (each.record.versions["qemu"] for each in (run, again))
            cause = f"; the run was made on {was}" * (was != now)
            raise RigError(f"the replay's digest is not the run's, so there is no profile{cause}")
        code = (folder / "pages").read_bytes()
        return Counted(
            [code[at : at + PAGE_BYTES] for at in range(0, len(code), PAGE_BYTES)],
            _records(folder / "stretches", "stretch"),
            _records(folder / "counts", "count"),
            _records(folder / "cuts", "cut"),
        )
