"""Checked rules, as the build and the reports use them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from bulkhead.errors import InputError
from bulkhead.rules.platforms import Platform
from bulkhead.tomlfile import Key, KeyPath, TomlFile

LINUX = "linux"  # the partition
BOOT = "boot"  # the starter that is not a partition
ZYGOTE = "zygote"  # the program of which tenants are clones
RIGHTS = ("shutdown",)
FIXED_PRIORITY, EDF = POLICIES = ("fixed-priority", "edf")

_JSON_VERSION = 1


@dataclass(frozen=True, repr=False)
class Place:
    """Where in a rules file something was said."""

    source: TomlFile[Any]
    key_path: KeyPath = ()

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def line(self) -> int:
        return self.source.line(*self.key_path)

    def at(self, *keys: Key) -> "Place":
        return Place(self.source, (*self.key_path, *keys))

    def beside(self, name: str) -> Path:
        """The file that these rules mean by a name."""
        return Path(os.path.realpath(self.path.parent / name))

    def error(self, cause: str) -> InputError:
        return self.source.error(cause, *self.key_path)

    def __repr__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Partition:
    name: str
    budget_us: int
    period_us: int
    priority: int
    memory_bytes: int  # secure and fenced together
    devices: tuple[str, ...]  # those that it owns; for Linux, with the rig's own
    may: tuple[str, ...]
    key: Path | None  # a PEM file with an Ed25519 public key
    takes_idle: bool
    place: Place = field(compare=False)
    cores: tuple[int, ...] = (0,)  # it has its budget on each
    restarts: int = 0  # for Linux
    dma: bool = False  # for Linux: the board gives it a DMA master
    fenced_bytes: int = 0

    @property
    def secure_bytes(self) -> int:
        return self.memory_bytes - self.fenced_bytes

    @property
    def cpu_share(self) -> Fraction:
        return Fraction(self.budget_us, self.period_us)


@dataclass(frozen=True)
class Static:
    """A static Linux program that an enclave runs, and what is signed with it."""

    binary: Path  # or a C file, which the build compiles with musl
    name: str  # its argv[0]
    arguments: tuple[str, ...] | None  # None: as its starter says
    environment: tuple[str, ...] | None  # each as NAME=VALUE
    timeout_us: int  # of a call that Linux serves; 0: none
    read_ahead_bytes: int
    write_behind_bytes: int
    call_timeouts_us: tuple[tuple[int, int], ...] = ()  # each after its call's number


@dataclass(frozen=True)
class Driver:
    """Linux modules that drive one chip or device, as firmware/abi/driver.h describes."""

    modules: tuple[str | Path, ...]  # each Debian's by name, or a file, or a folder with a Kbuild
    topic: str  # of its samples or frames
    bus: str  # the program; empty for a device with registers
    address: int
    compatible: str
    device: str  # empty for a chip on a bus
    interrupt: bool
    every_us: int  # 0: it is not polled
    channels: tuple[str, ...]  # empty: all
    presets: tuple[tuple[str, str], ...]  # each a field and its text
    share: tuple[str, ...]  # fields
    writable: tuple[str, ...]
    timeout_us: int
    proceeds: bool  # when a redirected call is not answered
    watchdog_us: int
    heap_bytes: int
    masks_interrupts: bool
    sends: str  # a topic of CAN frames, or empty


@dataclass(frozen=True)
class Chip:
    model: str
    address: int


@dataclass(frozen=True)
class Bus:
    """A simulated I2C bus, as firmware/abi/i2c.h describes."""

    chips: tuple[Chip, ...]
    feed: str  # a serial device, or empty


@dataclass(frozen=True)
class Program:
    """An enclave, or a process that Linux's init starts."""

    name: str
    is_process: bool
    partition: str
    source: Path  # a folder or a .c file
    period_us: int  # 0: not periodic
    deadline_us: int
    priority: int
    started_by: tuple[str, ...]  # BOOT and partitions; empty for a process
    instances: int
    place: Place = field(compare=False)
    restarts: int = 0
    core: int = 0
    threads: int = 1  # of each instance
    shared_bytes: int = 0  # that Linux may lend to each instance
    static: Static | None = None  # with it, `source` is the POSIX runtime
    critical: bool | None = None  # whether it is judged; None: as the experiment has it
    driver: Driver | None = None  # in a process, Linux's own kernel runs the modules
    bus: Bus | None = None
    guarded_by: str = ""  # for a guarded channel's client: the partition of the channel's enclave

    @property
    def signer(self) -> str:
        """The partition whose key signs its image. Empty for a process that has no image."""
        return self.guarded_by if self.is_process else self.partition

    @property
    def total_threads(self) -> int:
        return self.instances * self.threads

    @property
    def portals(self) -> int:
        return self.instances if self.shared_bytes else 0


@dataclass(frozen=True)
class Publisher:
    partition: str
    rate_per_s: Fraction
    place: Place = field(compare=False)


@dataclass(frozen=True)
class OpenLimit:
    """How many of a pattern's topics a partition may have open at once."""

    partition: str
    most_open: int
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Topic:
    """A topic, or with a name that ends in a star, a pattern for topics made at run time."""

    name: str
    message_bytes: int
    publishers: tuple[Publisher, ...]
    subscribers: tuple[str, ...]  # partitions
    timed: bool
    place: Place = field(compare=False)
    open_limits: tuple[OpenLimit, ...] = ()  # of a pattern, for each partition with a right to it
    least_burst: int = 0  # of each publisher
    most_slots: int = 0  # of its rings, where each message waits for an answer; 0: no such bound

    @property
    def is_pattern(self) -> bool:
        return self.name.endswith("*")

    def most_open(self, partition: str) -> int:
        return sum(each.most_open for each in self.open_limits if each.partition == partition)


@dataclass(frozen=True)
class Share:
    """A partition's right to send on a device."""

    device: str
    partition: str
    bytes_per_s: int
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Simulation:
    """What the rig puts on the far end of a serial device: a Python model, or a file's bytes."""

    device: str
    source: Path
    place: Place = field(compare=False)
    is_model: bool = False
    class_name: str = ""  # empty: the file's only one
    options: Mapping[str, Any] = field(default_factory=dict)
    bytes_per_s: int = 0  # at which a file is played


@dataclass(frozen=True)
class TrustedApp:
    """A TA in Linux's files: one that the build compiles and signs, or one that is signed."""

    name: str
    source: Path | None  # a folder
    file: Path | None
    developer: str  # whose development key signs `source`
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Client:
    """A Linux program on libteec."""

    name: str
    source: Path  # a folder or a .c file
    include: tuple[Path, ...]
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Tenancy:
    """The terms on which Linux may have tenants made. Budget and sizes are each tenant's."""

    partition: str
    count: int
    budget_us: int  # in each of the partition's periods
    memory_bytes: int  # of secure RAM
    donation_bytes: int
    window_bytes: int  # for all of them, at the end of Linux's memory
    shared_bytes: int
    grace_us: int
    lease_us: int
    device: str  # the trusted one, or empty
    tas: tuple[TrustedApp, ...]
    clients: tuple[Client, ...]
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Channel:
    """Memory that one process and one enclave have in common: firmware/abi/channel.h."""

    name: str
    client: str
    enclave: str
    size_bytes: int
    guarded: bool  # if not, it is an ordinary portal, and the client an ordinary process
    at_boot: bool  # whether init runs the client
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Jar:
    """Linux drivers that cannot write to the rest of its kernel: firmware/abi/jar.h."""

    drivers: tuple[Path, ...]  # folders with a Kbuild, of distinct names
    confined: bool
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Rules:
    """Each tuple is in the order of the kernel's table, whose indices the trace uses."""

    platform: Platform
    partitions: tuple[Partition, ...]  # by falling priority
    programs: tuple[Program, ...]
    topics: tuple[Topic, ...]
    policy: str = FIXED_PRIORITY
    cores: int = 1
    shares: tuple[Share, ...] = ()
    simulations: tuple[Simulation, ...] = ()
    tenancy: Tenancy | None = None
    channels: tuple[Channel, ...] = ()
    jar: Jar | None = None

    @property
    def guarded_channels(self) -> tuple[Channel, ...]:
        """The kernel knows of these alone, and numbers them in this order."""
        return tuple(channel for channel in self.channels if channel.guarded)

    def channel_of(self, program: str) -> Channel | None:
        return next((it for it in self.channels if program in (it.client, it.enclave)), None)

    def partition(self, name: str) -> Partition:
        return self.partitions[self.partition_index(name)]

    def partition_index(self, name: str) -> int:
        return [partition.name for partition in self.partitions].index(name)

    def program(self, name: str) -> Program:
        return next(program for program in self.programs if program.name == name)

    def programs_in(self, partition: str) -> list[Program]:
        return [program for program in self.programs if program.partition == partition]

    def clients_of(self, bus: str) -> list[tuple[str, Driver]]:
        """The drivers on a bus, each after its name."""
        drivers = ((each.name, each.driver) for each in self.programs if each.driver)
        return [(name, driver) for name, driver in drivers if driver.bus == bus]

    def devices_of(self, partition: str) -> tuple[str, ...]:
        """Those that it owns, and then those on which it only sends."""
        shared = [share.device for share in self.shares if share.partition == partition]
        return tuple(dict.fromkeys([*self.partition(partition).devices, *shared]))

    def to_json(self) -> dict[str, Any]:
        kept = ("name", "pool_bytes", "fenced_bytes", "line_bytes_per_s", "devices", "rig_devices")
        platform = {name: _plain(getattr(self.platform, name)) for name in kept}
        return {"version": _JSON_VERSION, **_plain(self), "platform": platform}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        names = [each.name for each in fields(value) if each.compare]
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Fraction):
        return float(value)
    if isinstance(value, Path | str):  # A file's name need not be UTF-8, as JSON must.
        return str(value).encode(errors="backslashreplace").decode()
    return value
