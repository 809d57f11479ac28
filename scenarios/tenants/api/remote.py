"""Calls a function in the probe TA from the host: `ta.TEE_Wait(5)`.

An argument is a number, bytes to point at, a Buffer that the TA may write, or a list of attributes.
"""

import re
import struct
from contextlib import contextmanager
from types import SimpleNamespace
from uuid import UUID

import pytest

from bulkhead.abi import abi
from bulkhead.paths import FIRMWARE
from bulkhead.rig.hatch import ERRORS, OUTPUT, Captured, Hatch, Job

INCLUDE = FIRMWARE / "lib/tee/include"
OPEN, INVOKE, CLOSE = range(3)
CALL = struct.Struct("<48s8QQQ")
WORD = (1 << 32) - 1
MODES = ("ENCRYPT", "DECRYPT", "SIGN", "VERIFY", "MAC", "DIGEST", "DERIVE")

# The header's numbers, without "TEE_".
_NUMBERS = re.findall(r"#define TEE_(\w+) (\d\w*)\n", (INCLUDE / "tee_api_defines.h").read_text())
NUMBERS = {name: int(value, 0) for name, value in _NUMBERS}
NUMBERS |= {f"MODE_{name}": at for at, name in enumerate(MODES)}
T = SimpleNamespace(**NUMBERS)
RESULTS = {value: name[6:] for name, value in NUMBERS.items() if name.startswith("ERROR_")}


def named(result):
    return RESULTS.get(result & WORD, result & WORD or "SUCCESS")


def uuid_of(number):
    return UUID(f"70726f62-6521-4a5b-8c6d-7e8f90a1b2{number:02x}")


class Buffer:
    def __init__(self, content=8):
        self.data = bytes(content)

    @property
    def value(self):
        return int.from_bytes(self.data, "little")

    def __add__(self, offset):
        return Within(self, offset)


class Within:
    def __init__(self, buffer, offset):
        self.buffer, self.offset = buffer, offset


class Parameters(Buffer):
    """Each is a pair of values, or a Buffer."""

    def __init__(self, *each):
        super().__init__(64)
        self.each = each


class Failure(Exception):
    """The call itself failed, or a function that had to succeed."""


class Image:
    """The memory of one call, as the TA will have it."""

    def __init__(self, name, arguments, size_bytes=8):
        self.memory, self._places, self._size_bytes = bytearray(CALL.size), {}, size_bytes
        x = [self._word(each) for each in arguments]
        CALL.pack_into(self.memory, 0, name.encode(), *x, *[0] * (10 - len(x)))

    def _add(self, data):
        self.memory += bytes(-len(self.memory) % 16)
        self.memory += data
        return abi()["BH_TA_PARAMETERS_START"] + len(self.memory) - len(data)

    def _pair(self, content):
        """Under 1.1 a size is followed by padding, which must not be looked at."""
        if isinstance(content, tuple):
            return struct.pack("<II", *content) + b"\xee" * 8
        size = len(content.data if isinstance(content, Buffer) else content)
        packed = size.to_bytes(self._size_bytes, "little").ljust(8, b"\xee")
        return struct.pack("<Q", self._word(content)) + packed

    def _word(self, argument):
        if isinstance(argument, Within):
            return self._word(argument.buffer) + argument.offset
        if isinstance(argument, Parameters):
            argument.data = b"".join(map(self._pair, argument.each)).ljust(64, b"\0")
        if isinstance(argument, Buffer):
            if argument not in self._places:
                self._places[argument] = self._add(argument.data)
            return self._places[argument]
        if isinstance(argument, list):
            rows = [struct.pack("<I4x", name) + self._pair(content) for name, content in argument]
            return self._add(b"".join(rows))
        if isinstance(argument, str):
            return self._add(argument.encode() + b"\0")
        return self._add(argument) if isinstance(argument, bytes) else (argument or 0) % (1 << 64)

    def take(self, memory):
        """Returns the function's result."""
        for buffer, address in self._places.items():
            start = address - abi()["BH_TA_PARAMETERS_START"]
            buffer.data = bytes(memory[start : start + len(buffer.data)])
        return CALL.unpack_from(memory)[-1]


class Relay(Hatch):
    """One job, relay.c, which goes on between the orders."""

    def __init__(self, guest):
        super().__init__(guest)
        self._ask(Job("/bin/relay", ["relay"]))

    def order(self, kind, slot, memory=b"", uuid=None, login=0, cancel_ms=0, limit_s=120):
        head = struct.pack("<5I", kind, slot, login, cancel_ms, len(memory))
        streams = Captured([head + (uuid.bytes_le if uuid else bytes(16)) + memory])
        until_s, read = self.guest.now_s + limit_s, streams.read
        streams.read = lambda *arguments: read(*arguments) or b""
        while len(streams.output) < 12 + len(memory):
            assert self.guest.now_s < until_s
            assert not streams.errors
            self._feed(streams, 0)
            self.guest.step()
            self._drain(OUTPUT, streams)
            self._drain(ERRORS, streams)
        result, origin = struct.unpack_from("<II", streams.output)
        if result:
            raise Failure(f"{named(result)} from {origin}")
        return streams.output[12:]


class Ta:
    """A session. `ta.TEE_X(...)` gives a result's name, and `ta.call` any function's word."""

    def __init__(self, machine, slot, size_bytes):
        self.machine, self.slot, self.size_bytes = machine, slot, size_bytes
        self.ticks = 0  # that the last function took

    def call(self, name, *arguments, cancel_ms=0):
        image = Image(name, arguments, self.size_bytes)
        relay = self.machine.relay
        memory = relay.order(INVOKE, self.slot, bytes(image.memory), cancel_ms=cancel_ms)
        self.ticks = CALL.unpack_from(memory)[-2]
        return image.take(memory)

    def __getattr__(self, name):
        return lambda *arguments: named(self.call(name, *arguments))

    def must(self, name, *arguments):
        if (result := named(self.call(name, *arguments))) != "SUCCESS":
            raise Failure(result)

    def size(self, value=0):
        """For a size that goes in and comes out. Nothing may be written beyond it."""
        return Buffer(value.to_bytes(self.size_bytes, "little") + b"\xee" * 4)

    def read_size(self, size):
        assert size.data.endswith(b"\xee" * 4)
        return int.from_bytes(size.data[:-4], "little")

    def output(self, name, *arguments, room=600):
        """Of a function that ends with a buffer and its size."""
        out, size = Buffer(room), self.size(room)
        self.must(name, *arguments, out, size)
        return out.data[: self.read_size(size)]

    def needs(self, name, *arguments, room):
        """What such a function asks for, when that room is too little."""
        out, size = Buffer(room + 1), self.size(room)
        assert named(self.call(name, *arguments, out, size)) == "SHORT_BUFFER"
        assert not any(out.data)
        return self.read_size(size)

    def handle(self, name, *arguments):
        """Of a function that ends with a place for one."""
        self.must(name, *arguments, handle := Buffer())
        return handle.value

    def empty(self, kind, bits):
        return self.handle("TEE_AllocateTransientObject", NUMBERS[f"TYPE_{kind}"], bits)

    def key(self, kind, bits, attributes):
        key = self.empty(kind, bits)
        self.must("TEE_PopulateTransientObject", key, attributes, len(attributes))
        return key

    def secret(self, kind, value):
        return self.key(kind, 8 * len(value), [(T.ATTR_SECRET_VALUE, value)])

    def attribute(self, key, name):
        return self.output("TEE_GetObjectBufferAttribute", key, NUMBERS[f"ATTR_{name}"])

    def operation(self, algorithm, mode, bits=0, key=None):
        handle, numbers = Buffer(), (NUMBERS[f"ALG_{algorithm}"], NUMBERS[f"MODE_{mode}"])
        self.must("TEE_AllocateOperation", handle, *numbers, bits)
        if key:
            self.must("TEE_SetOperationKey", handle.value, key)
        return handle.value

    def read_info(self, data):
        fields = struct.unpack_from("<4I2QI" if self.size_bytes == 8 else "<7I", data)
        names = ("type", "bits", "max_bits", "usage", "size", "position", "flags")
        return SimpleNamespace(**dict(zip(names, fields, strict=True)))

    def info(self, handle, name="TEE_GetObjectInfo1"):
        self.call(name, handle, info := Buffer(40))
        return self.read_info(info.data)

    @contextmanager
    def panics(self, cause):
        """The OS ends the TA, and says why."""
        self.machine.log()
        with pytest.raises(Failure, match="TARGET_DEAD from 3"):
            yield
        assert cause in "\n".join(self.machine.log())

    def close(self):
        self.machine.open_slots.remove(self.slot)
        self.machine.relay.order(CLOSE, self.slot)
