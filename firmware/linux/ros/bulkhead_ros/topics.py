"""Bulkhead's side, through the same C that any Linux process is built with."""

from collections.abc import Iterator
from ctypes import (
    CDLL,
    CFUNCTYPE,
    byref,
    c_bool,
    c_char_p,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    create_string_buffer,
)
from dataclasses import dataclass

from .abi import BH_MAX_MESSAGE_BYTES

_LISTER = CFUNCTYPE(None, c_char_p, c_bool, c_uint32)
_BATCH = 64  # messages of one topic before the others have their turn


class RefusedError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class Listing:
    is_kept: bool  # by the rules or another partition
    linux_users: int


@dataclass(frozen=True)
class Received:
    payload: bytes
    sent_by_linux_ns: int  # 0: another partition sent it
    lost_before: int


class Topic:
    def __init__(self, native: CDLL, name: str, publishes: bool) -> None:
        self._native, self._handle = native, c_void_p()
        self._descriptor: int = native.bridge_open(byref(self._handle), name.encode(), publishes)
        if self._descriptor < 0:
            raise RefusedError(self._descriptor, native.bh_status_text(self._descriptor).decode())
        self._room, self._lost = create_string_buffer(BH_MAX_MESSAGE_BYTES), 0
        self.has_backlog = False

    def fileno(self) -> int:
        return self._descriptor

    def publish(self, payload: bytes) -> int:
        """Returns an enum bh_status."""
        return int(self._native.bh_publish(self._handle, payload, c_size_t(len(payload))))

    def receive(self) -> Iterator[Received]:
        self._native.bridge_acknowledge(self._handle)
        sent_ns, lost = c_uint64(), c_uint64()
        for _ in range(_BATCH):
            size = self._native.bridge_receive(
                self._handle, self._room, byref(sent_ns), byref(lost)
            )
            self.has_backlog = size >= 0
            if not self.has_backlog:
                return
            newly_lost, self._lost = lost.value - self._lost, lost.value
            yield Received(self._room.raw[:size], sent_ns.value, newly_lost)

    def close(self) -> None:
        self._native.bridge_close(self._handle)


class Bulkhead:
    def __init__(self, native: CDLL) -> None:
        self._native = native
        native.bh_now_ns.restype = c_uint64
        native.bh_status_text.restype = c_char_p

    def open(self, name: str, publishes: bool) -> Topic:
        return Topic(self._native, name, publishes)

    def readable(self) -> dict[str, Listing]:
        found = {}

        def tell(name: bytes, is_kept: bool, linux_users: int) -> None:
            found[name.decode(errors="replace")] = Listing(is_kept, linux_users)

        self._native.bridge_list(_LISTER(tell))
        return found

    def now_ns(self) -> int:
        return int(self._native.bh_now_ns())

    def log(self, line: str) -> None:
        self._native.bridge_log(f"ros: {line}".encode("ascii", "backslashreplace"))
