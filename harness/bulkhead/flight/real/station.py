"""The rig's own voice on the autopilot's link, and the log of all that crosses it.

It never sends a heartbeat, so it cannot keep the autopilot's link-loss failsafe from firing.
"""

import struct
import time
from collections.abc import Callable
from threading import Event
from typing import Any, TypeVar

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.errors import InputError, RigError
from bulkhead.flight.framing import Frames
from bulkhead.flight.link import TLOG_EPOCH_S
from bulkhead.flight.real.port import Address, Port, cause_of

AUTOPILOT = (1, 1)  # system and component, as the drone's programs expect them
RIG = (254, mavlink.MAV_COMP_ID_USER1)

_POLL_S = 0.01
_ASK_AGAIN_S = 0.5
_DRAIN_S = 0.2

_Answer = TypeVar("_Answer")


def sender(message: mavlink.MAVLink_message) -> tuple[int, int]:
    return message.get_srcSystem(), message.get_srcComponent()


def is_armed(heartbeat: mavlink.MAVLink_heartbeat_message) -> bool:
    return bool(heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)


def mode_name(heartbeat: mavlink.MAVLink_heartbeat_message) -> str:
    known = mavlink.enums["COPTER_MODE"].get(heartbeat.custom_mode)
    return known.name.removeprefix("COPTER_MODE_") if known else f"mode {heartbeat.custom_mode}"


class Station:
    def __init__(self, address: Address, port: Port, stop: Event) -> None:
        self.address, self._port, self._stop = address, port, stop
        self._frames = Frames()
        self._codec = mavlink.MAVLink(self, *RIG)
        self._zero_s: float | None = None
        self.latest: dict[str, Any] = {}  # from the autopilot, by type
        self.results: dict[int, int] = {}  # of the rig's commands
        self.parameters: dict[str, float] = {}
        self.bytes_heard = 0
        self.tlog = bytearray()

    def begin_log(self, guest_s: float) -> None:
        """From now on frames are logged, in guest time as the simulator's are."""
        self._zero_s = time.monotonic() - guest_s

    def write(self, frame: bytes) -> None:
        try:
            self._port.write(frame)
        except OSError as error:
            raise self._lost(error) from None
        self._log(frame)

    def command(self, command: int, first: float = 0, second: float = 0) -> None:
        self._codec.command_long_send(*AUTOPILOT, command, 0, first, second, 0, 0, 0, 0, 0)

    def request(self, *message_ids: int) -> None:
        """Once each, which leaves the streams as the guest will find them."""
        for message_id in message_ids:
            self.command(mavlink.MAV_CMD_REQUEST_MESSAGE, message_id)

    def stream(self, message_id: int, interval_s: float) -> None:
        self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, message_id, interval_s * 1e6)

    def parameter(self, name: str, limit_s: float) -> float | None:
        return self.wait(
            lambda: self.parameters.get(name),
            limit_s,
            lambda: self._codec.param_request_read_send(*AUTOPILOT, name.encode(), -1),
        )

    def poll(self) -> list[Any]:
        """The messages that have come since the last call."""
        try:
            data = self._port.read()
        except OSError as error:
            raise self._lost(error) from None
        self.bytes_heard += len(data)
        messages = self._frames.feed(data)
        for message in messages:
            self._log(message.get_msgbuf())
            self._note(message)
        return messages

    def drain(self) -> None:
        """Forgets what was waiting in the link's buffers, which may be from an earlier flight."""
        self.wait(lambda: None, _DRAIN_S)
        self.latest.clear()
        self.results.clear()
        self.parameters.clear()

    def wait(
        self,
        answer: Callable[[], _Answer | None],
        limit_s: float,
        ask: Callable[[], None] = lambda: None,
        interruptible: bool = True,
    ) -> _Answer | None:
        """Asks again and again, as a link may lose either half. None if time runs out."""
        ask_s = began_s = time.monotonic()
        while (found := answer()) is None and (now_s := time.monotonic()) < began_s + limit_s:
            if interruptible and self._stop.is_set():
                raise RigError("interrupted before the flight; the autopilot was not armed")
            if now_s >= ask_s:
                ask_s = now_s + _ASK_AGAIN_S
                ask()
            time.sleep(_POLL_S)
            self.poll()
        return found

    def _note(self, message: Any) -> None:
        kind = message.get_type()
        if sender(message) == AUTOPILOT:
            self.latest[kind] = message
            if kind == "PARAM_VALUE":
                self.parameters[message.param_id] = message.param_value
            elif kind == "COMMAND_ACK" and message.target_system == RIG[0]:
                self.results[message.command] = message.result
        elif kind == "HEARTBEAT" and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID:
            # It would obey a broadcast, and nothing is known of it.
            system, component = sender(message)
            cause = (
                f"{self.address} carries an autopilot with the ids {system}/{component};"
                " the link must have just one, with the ids 1/1"
            )
            raise InputError(cause) if self._zero_s is None else RigError(cause)

    def _log(self, frame: bytes | bytearray) -> None:
        if self._zero_s is not None:
            stamp_us = TLOG_EPOCH_S * 10**6 + round((time.monotonic() - self._zero_s) * 1e6)
            self.tlog += struct.pack(">Q", stamp_us) + frame

    def _lost(self, error: OSError) -> RigError:
        return RigError(f"lost the link to the autopilot at {self.address}: {cause_of(error)}")
