"""QEMU's `virt` machine on this host, as a target."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from bulkhead.abi import abi
from bulkhead.build.image import with_secret
from bulkhead.build.system import System
from bulkhead.rig.machine import WIRES, Machine, Target, Traits
from bulkhead.rig.qemu import qemu_version
from bulkhead.rig.snapshot import ResumingMachine
from bulkhead.rig.snapshot_store import Store
from bulkhead.rig.virt_machine import Images, VirtMachine


def images_for(system: System, clock: str) -> Images:
    firmware = system.firmware
    if clock != "lockstep":  # which has to repeat, and so keeps the secret of the run's seed
        firmware = with_secret(firmware, os.urandom(abi()["BH_SEED_BYTES"]))
    return Images(firmware, system.linux.read_bytes(), system.tree, system.initramfs)


class _LocalQemu:
    @property
    def traits(self) -> Traits:
        return Traits("qemu", slots=len(os.sched_getaffinity(0)))

    def versions(self) -> Mapping[str, str]:
        return {"qemu": qemu_version()}

    @contextmanager
    def start(self, system: System, clock: str, folder: Path) -> Iterator[Machine]:
        with ExitStack() as stack:
            images, store = partial(images_for, system, clock), Store.configured()
            if store and system.resumable and (clock, system.cores) == ("lockstep", 1):
                yield ResumingMachine(system, images, store, stack)
            else:
                yield VirtMachine(images(), system.cores, clock, WIRES, stack, system.bulk_ram)


LOCAL_QEMU: Target = _LocalQemu()
