"""The form of one rules file, and the checks that need only a single value."""

import re
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    JsonValue,
    PlainValidator,
    StrictBool,
    StrictInt,
)

from bulkhead.abi import abi
from bulkhead.rules import units
from bulkhead.rules.units import SECOND_US, show_rate, show_size, show_time

MIN_PERIOD_US = 1000
MAX_BUFFER_BYTES = 1 << 20
MAX_HEAP_BYTES = 16 << 20
I2C_ADDRESSES = range(0x08, 0x78)  # the rest are reserved
MAX_OPEN = abi()["BH_MAX_OPEN"]
MAX_TIME_US = MAX_RESTARTS = 2**32 - 1  # the table's fields


def _time(value: object) -> int:
    time_us = units.parse_time_us(value)
    if time_us == 0:
        raise ValueError("should be longer than zero")
    if time_us > MAX_TIME_US:
        raise ValueError(f"{show_time(time_us)} is over the limit of {show_time(MAX_TIME_US)}")
    return time_us


def _period(time_us: int) -> int:
    if time_us < MIN_PERIOD_US:
        raise ValueError(f"{show_time(time_us)} is under the limit of {show_time(MIN_PERIOD_US)}")
    return time_us


def _memory(value: object) -> int:
    size_bytes, page_bytes = units.parse_size_bytes(value), abi()["BH_PAGE_BYTES"]
    if size_bytes % page_bytes:
        raise ValueError(f"{value} is not a whole number of {show_size(page_bytes)} pages")
    return size_bytes


def _shared(size_bytes: int) -> int:
    if 0 < size_bytes < (least := abi()["BH_PROXY_LEAST_PAGES"] * abi()["BH_PAGE_BYTES"]):
        raise ValueError(f"{show_size(size_bytes)} is under the limit of {show_size(least)}")
    if size_bytes > (most := abi()["BH_MAX_PORTAL_PAGES"] * abi()["BH_PAGE_BYTES"]):
        raise ValueError(f"{show_size(size_bytes)} is over the limit of {show_size(most)}")
    return size_bytes


def _message_size(value: object) -> int:
    size_bytes, most = units.parse_size_bytes(value), abi()["BH_MAX_MESSAGE_BYTES"]
    if not 1 <= size_bytes <= most:
        raise ValueError(f"should be from 1B to {show_size(most)}, not {show_size(size_bytes)}")
    return size_bytes


def _rate(value: object) -> Fraction:
    rate_per_s = units.parse_rate_per_s(value)
    if rate_per_s < Fraction(SECOND_US, MAX_TIME_US):
        raise ValueError(f"{value} is under the limit of one every {show_time(MAX_TIME_US)}")
    if rate_per_s > SECOND_US:
        raise ValueError(f"{value} is over the limit of {show_rate(Fraction(SECOND_US))}")
    return rate_per_s


def _bandwidth(value: object) -> int:
    bytes_per_s = units.parse_bytes_per_s(value)
    if bytes_per_s == 0:
        raise ValueError("should be more than zero")
    return bytes_per_s


def _thread_priority(priority: int) -> int:
    levels = abi()["BH_PRIORITIES"]
    if not 0 <= priority < levels:
        raise ValueError(f"should be from 0 to {levels - 1}, not {priority}")
    return priority


def _count(count: int, most: int) -> int:
    if not 1 <= count <= most:
        raise ValueError(f"should be from 1 to {most}, not {count}")
    return count


def _instances(count: int) -> int:
    return _count(count, abi()["BH_MAX_PARTITION_ENCLAVES"])


def _threads(count: int) -> int:
    return _count(count, abi()["BH_MAX_THREADS"])


def _most_open(value: object) -> int | dict[str, int]:
    """By hand, because a union would report what is wrong with the form that was not meant."""

    def checked(count: object) -> int:
        if type(count) is not int:
            raise ValueError(f"should be a whole number, or a table of them, not {count!r}")
        return _count(count, MAX_OPEN)

    if isinstance(value, dict):
        return {name: checked(count) for name, count in value.items()}
    return checked(value)


def _core(number: int) -> int:
    if not 0 <= number < (most := abi()["BH_MAX_CORES"]):
        raise ValueError(f"should be from 0 to {most - 1}, not {number}")
    return number


def _restarts(count: int) -> int:
    if not 0 <= count <= MAX_RESTARTS:
        raise ValueError(f"should be from 0 to {MAX_RESTARTS}, not {count}")
    return count


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"'{name}' is listed twice")
        seen.add(name)
    return names


def _path(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError(f"{text!r} is not a file's name")
    return text


def _text(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a zero byte, which no program can be given")
    return text


def _variable(name: str) -> str:
    if not name or "=" in name:
        raise ValueError(f"{name!r} is not a variable's name")
    return _text(name)


def _buffer(value: object) -> int:
    if (size_bytes := units.parse_size_bytes(value)) > MAX_BUFFER_BYTES:
        raise ValueError(f"{value} is over the limit of {show_size(MAX_BUFFER_BYTES)}")
    return size_bytes


def _one_or_more(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _address(address: int) -> int:
    if address not in I2C_ADDRESSES:
        first, last = I2C_ADDRESSES[0], I2C_ADDRESSES[-1]
        raise ValueError(f"should be from {first:#04x} to {last:#04x}, not {address:#04x}")
    return address


def _word(text: str, others: str, limit: str) -> str:
    if not re.fullmatch(rf"[A-Za-z0-9{re.escape(others)}]+", text):
        raise ValueError(f"{text!r} should be made of letters, digits and any of '{others}'")
    if len(text) > (most := abi()[limit] - 1):
        raise ValueError(f"'{text}' has {len(text)} bytes, over the limit of {most}")
    return text


def _field(name: str) -> str:
    return _word(name, "_-", "BH_FIELD_NAME_BYTES")


def _compatible(name: str) -> str:
    return _word(name, ",._+-", "BH_FIELD_NAME_BYTES")


def _preset(value: object) -> str:
    if type(value) not in (str, int):
        raise ValueError(f"should be text in quotes or a whole number, not {value!r}")
    return _word(str(value), ",._+-", "BH_NAME_BYTES")


def _heap(size_bytes: int) -> int:
    if not 0 < size_bytes <= MAX_HEAP_BYTES:
        least, most = show_size(abi()["BH_PAGE_BYTES"]), show_size(MAX_HEAP_BYTES)
        raise ValueError(f"should be from {least} to {most}, not {show_size(size_bytes)}")
    return size_bytes


def _tenants(count: int) -> int:
    return _count(count, abi()["BH_MAX_TENANTS"])


def _some(size_bytes: int) -> int:
    if size_bytes == 0:
        raise ValueError("should be more than zero")
    return size_bytes


def _donation(size_bytes: int) -> int:
    if size_bytes > (most := abi()["BH_MAX_DONATED_PAGES"] * abi()["BH_PAGE_BYTES"]):
        raise ValueError(f"{show_size(size_bytes)} is over the limit of {show_size(most)}")
    return size_bytes


def _window(size_bytes: int) -> int:
    if size_bytes % (step := abi()["BH_WINDOW_ALIGN_PAGES"] * abi()["BH_PAGE_BYTES"]):
        raise ValueError(f"{show_size(size_bytes)} is not a multiple of {show_size(step)}")
    if size_bytes > (most := abi()["BH_MAX_WINDOW_PAGES"] * abi()["BH_PAGE_BYTES"]):
        raise ValueError(f"{show_size(size_bytes)} is over the limit of {show_size(most)}")
    return size_bytes


def _channel(size_bytes: int) -> int:
    if size_bytes > (most := abi()["BH_MAX_CHANNEL_PAGES"] * abi()["BH_PAGE_BYTES"]):
        raise ValueError(f"{show_size(size_bytes)} is over the limit of {show_size(most)}")
    return size_bytes


TimeUs = Annotated[int, BeforeValidator(_time)]
PeriodUs = Annotated[TimeUs, AfterValidator(_period)]
MemoryBytes = Annotated[int, BeforeValidator(_memory)]
SomeMemoryBytes = Annotated[MemoryBytes, AfterValidator(_some)]
Core = Annotated[StrictInt, AfterValidator(_core)]
Names = Annotated[tuple[str, ...], AfterValidator(_distinct)]
RelativePath = Annotated[str, AfterValidator(_path)]
Text = Annotated[str, AfterValidator(_text)]
BufferBytes = Annotated[int, BeforeValidator(_buffer)]
BytesPerSecond = Annotated[int, BeforeValidator(_bandwidth)]
Address = Annotated[StrictInt, AfterValidator(_address)]
FieldName = Annotated[str, AfterValidator(_field)]
FieldNames = Annotated[tuple[FieldName, ...], AfterValidator(_distinct)]


class CpuTable(BaseModel):
    budget: TimeUs
    period: PeriodUs
    priority: StrictInt
    capped: StrictBool | None = None
    cores: tuple[Core, ...] | None = None


class MoreTable(BaseModel):
    budget: TimeUs = 0
    memory: MemoryBytes = 0


class LessTable(BaseModel):
    budget: TimeUs


class PartitionTable(BaseModel):
    # Both are required, except where an overlay adds to a partition.
    cpu: CpuTable | None = None
    memory: MemoryBytes | None = None
    fenced: MemoryBytes | None = None
    devices: Names = ()
    may: Names = ()
    key: RelativePath | None = None
    restarts: Annotated[StrictInt, AfterValidator(_restarts)] = 0
    dma: StrictBool = False
    more: MoreTable | None = None
    less: LessTable | None = None


class DriverTable(BaseModel):
    module: Annotated[
        tuple[RelativePath, ...], BeforeValidator(_one_or_more), AfterValidator(_distinct)
    ]
    bus: str | None = None
    address: Address | None = None
    compatible: Annotated[str, AfterValidator(_compatible)] | None = None
    device: str | None = None
    interrupt: StrictBool = False
    every: PeriodUs | None = None
    topic: str | None = None
    channels: FieldNames = ()
    set: dict[FieldName, Annotated[str, PlainValidator(_preset)]] = {}
    share: FieldNames = ()
    writable: FieldNames = ()
    timeout: TimeUs = 50_000
    unanswered: Literal["fail", "proceed"] = "fail"
    watchdog: TimeUs = 2 * SECOND_US
    heap: Annotated[MemoryBytes, AfterValidator(_heap)] = 64 << 10
    masks_interrupts: StrictBool = False
    sends: str | None = None


class BusTable(BaseModel):
    chips: dict[str, Annotated[tuple[Address, ...], BeforeValidator(_one_or_more)]] = {}
    feed: str | None = None


class ProcessTable(BaseModel):
    program: RelativePath | None = None
    period: PeriodUs | None = None
    deadline: TimeUs | None = None
    priority: Annotated[StrictInt, AfterValidator(_thread_priority)] = 0
    threads: Annotated[StrictInt, AfterValidator(_threads)] = 1
    driver: DriverTable | None = None
    bus: BusTable | None = None


class EnclaveTable(ProcessTable):
    partition: str
    core: Core | None = None
    critical: StrictBool | None = None
    started_by: Names = ("boot",)
    instances: Annotated[StrictInt, AfterValidator(_instances)] = 1
    shared: Annotated[MemoryBytes, AfterValidator(_shared)] = 0
    restarts: Annotated[StrictInt, AfterValidator(_restarts)] = 0
    static: RelativePath | None = None
    arguments: tuple[Text, ...] | None = None
    environment: dict[Annotated[str, AfterValidator(_variable)], Text] | None = None
    timeout: TimeUs | None = None
    timeouts: dict[str, TimeUs] = {}
    read_ahead: BufferBytes = 128 << 10
    write_behind: BufferBytes = 128 << 10


class TopicTable(BaseModel):
    size: Annotated[int, BeforeValidator(_message_size)] | None = None  # an overlay leaves it out
    publish: dict[str, Annotated[Fraction, PlainValidator(_rate)]] = {}
    subscribe: Names = ()
    timed: StrictBool | None = None
    most_open: Annotated[int | dict[str, int], PlainValidator(_most_open)] | None = None

    @property
    def most_open_for_all(self) -> int | None:
        return self.most_open if isinstance(self.most_open, int) else None


class DeviceTable(BaseModel):
    send: dict[str, BytesPerSecond] | None = None
    line: str | None = None
    model: RelativePath | None = None
    options: dict[str, JsonValue] = {}
    plays: RelativePath | None = None
    rate: BytesPerSecond | None = None


class TaTable(BaseModel):
    source: RelativePath | None = None
    file: RelativePath | None = None
    developer: str | None = None


class ClientTable(BaseModel):
    source: RelativePath
    include: tuple[RelativePath, ...] = ()


class TenantsTable(BaseModel):
    partition: str | None = None  # required, except where an overlay adds TAs and clients
    count: Annotated[StrictInt, AfterValidator(_tenants)] = 4
    budget: TimeUs | None = None
    memory: SomeMemoryBytes | None = None
    donation: Annotated[SomeMemoryBytes, AfterValidator(_donation)] = 1 << 20
    window: Annotated[SomeMemoryBytes, AfterValidator(_window)] | None = None
    shared: Annotated[SomeMemoryBytes, AfterValidator(_shared)] = 256 << 10
    grace: TimeUs = SECOND_US
    lease: TimeUs = 10 * SECOND_US
    ta: dict[str, TaTable] = {}
    client: dict[str, ClientTable] = {}


class ChannelTable(BaseModel):
    # Both are required, except where an overlay adds to a channel.
    client: str | None = None
    enclave: str | None = None
    size: Annotated[SomeMemoryBytes, AfterValidator(_channel)] = 16 << 10
    guarded: StrictBool = True
    at_boot: StrictBool = True
    replaces: Names = ()


class JarTable(BaseModel):
    drivers: Annotated[tuple[RelativePath, ...], AfterValidator(_distinct)] = ()
    confined: StrictBool = True


class SchedulerTable(BaseModel):
    policy: str


class RulesFile(BaseModel):
    scheduler: SchedulerTable | None = None
    partition: dict[str, PartitionTable] = {}
    enclave: dict[str, EnclaveTable] = {}
    process: dict[str, ProcessTable] = {}
    topic: dict[str, TopicTable] = {}
    device: dict[str, DeviceTable] = {}
    tenants: TenantsTable | None = None
    channel: dict[str, ChannelTable] = {}
    jar: JarTable | None = None
