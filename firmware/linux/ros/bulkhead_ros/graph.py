"""What the bridge asks of either ROS."""

import os
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Lock
from typing import Protocol

from .abi import BH_MAX_MESSAGE_BYTES
from .wire import Version

MAX_ROS_BYTES = 2 * BH_MAX_MESSAGE_BYTES  # leaves room for any sensible header or layout
_INBOX_MESSAGES = 64


class GraphError(Exception):
    """ROS cannot do that now. The bridge asks again at its next survey."""


@dataclass
class Use:
    """What nodes other than the bridge do with a topic."""

    types: set[str] = field(default_factory=set)
    is_published: bool = False
    is_subscribed: bool = False
    is_reliable: bool = True  # all of its publishers are


class Inbox:
    """A bounded queue from ROS's threads to the bridge's, which waits on it as on a file."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._messages: deque[bytes] = deque(maxlen=_INBOX_MESSAGES)
        self._arrived = 0
        self._bell = os.eventfd(0)
        self._is_open = True

    def fileno(self) -> int:
        return self._bell

    def put(self, message: bytes) -> None:
        with self._lock:
            if self._is_open and not self._arrived:
                os.eventfd_write(self._bell, 1)
            self._messages.append(message[: MAX_ROS_BYTES + 1])
            self._arrived += 1

    def take(self) -> tuple[list[bytes], int]:
        """The newest messages, and how many older ones they have pushed out."""
        with self._lock:
            if self._arrived:
                os.eventfd_read(self._bell)
            messages, arrived = list(self._messages), self._arrived
            self._messages.clear()
            self._arrived = 0
        return messages, arrived - len(messages)

    def close(self) -> None:
        with self._lock:
            self._is_open = False
            os.close(self._bell)


class Subscriber(Protocol):
    def close(self) -> None: ...


class Publisher(Protocol):
    def send(self, message: bytes) -> bool: ...

    def close(self) -> None: ...


class Graph(Protocol):
    """Messages are serialized, and a subscriber never gets the bridge's own."""

    version: Version

    def survey(self) -> Mapping[str, Use]: ...

    def advertise(self, topic: str, ros_type: str) -> Publisher: ...

    def subscribe(self, topic: str, ros_type: str, reliable: bool, inbox: Inbox) -> Subscriber: ...
