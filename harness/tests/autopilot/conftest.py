"""Our own simulator, served as an autopilot behind a pty, or TCP or UDP on loopback."""

import os
import socket
import threading
import time
import tty
from contextlib import ExitStack, contextmanager, suppress

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.flight.framing import Frames
from bulkhead.flight.plan import plan_flight
from bulkhead.flight.real.port import Address
from bulkhead.flight.simulator import Simulator
from bulkhead.paths import DATASETS

TURN_S = 0.02
READY_S = 10.0


class Served:
    """With SITL's SIM_STATE added; or without it, so that it passes for a real aircraft."""

    def __init__(self, plan, simulated=True, speedup=1.0, ready=True, says=b"", mute=False):
        self.simulator = Simulator(plan.model_copy(update={"obstacles": ()}), seed=1)
        self.now_s = READY_S if ready else 0.0
        self.heard = []
        self.backlog = b""  # sent once, as soon as the link is up
        self.mute = mute  # It then sends nothing but `says`, every turn.
        self._home, self._simulated, self._speedup = plan.home, simulated, speedup
        self._says = says
        self._sends_truth = False
        self._frames, self._codec = Frames(), mavlink.MAVLink(None, 1, 1)
        self._turning, self._over = threading.Lock(), threading.Event()

    @contextmanager
    def behind(self, transport):
        with ExitStack() as self._stack:
            self.address = Address.parse(getattr(self, f"_open_{transport}")())
            thread = threading.Thread(target=self._keep_time)
            thread.start()
            self._stack.callback(thread.join)
            self._stack.callback(self._over.set)
            yield self

    def by_hand(self):
        """Within this it moves only when `turn` is called."""
        return self._turning

    def turn(self):
        self.now_s += TURN_S
        passed = answers = b""
        with suppress(BlockingIOError, ConnectionError):
            for message in self._frames.feed(self._read()):
                self.heard.append(message)
                if self._simulated and (own := self._answer_as_sitl(message)):
                    answers += own.pack(self._codec)
                else:
                    passed += message.get_msgbuf()
        answers += self.simulator.step(self.now_s, {"autopilot": passed})["autopilot"]
        if self._sends_truth:
            answers += self._truth().pack(self._codec)
        if data := self.backlog + self._says + (b"" if self.mute else answers):
            with suppress(BlockingIOError, ConnectionError):
                self._write(data)
                self.backlog = b""

    def _keep_time(self):
        due_s = time.monotonic()
        while not self._over.wait(max(0, due_s - time.monotonic())):
            if self._turning.acquire(blocking=False):
                self.turn()
                self._turning.release()
            due_s += TURN_S

    def _answer_as_sitl(self, message):
        if getattr(message, "param_id", None) == "SIM_SPEEDUP":
            return self._codec.param_value_encode(b"SIM_SPEEDUP", self._speedup, 9, 1, 0)
        asked = getattr(message, "command", None), getattr(message, "param1", None)
        if asked == (mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_SIM_STATE):
            self._sends_truth = True
            return self._truth()
        return None

    def _truth(self):
        state = self.simulator.state
        on_ardupilots_earth_m = state.place_m * 6_371_008.8 / 6_378_100
        here = self._home.coordinate.moved(on_ardupilots_earth_m.real, on_ardupilots_earth_m.imag)
        velocity_m_s = state.velocity_m_s.real, state.velocity_m_s.imag, -state.climb_m_s
        return self._codec.sim_state_encode(
            *[0] * 6,
            state.heading_rad,
            *[0] * 8,
            round(self._home.altitude_m + state.up_m, 2),
            *[0] * 2,
            *(velocity_m_s if state.up_m > 0 else (0, 0, 0)),  # as SITL's ground stops it at once
            round(here.latitude_deg * 1e7),
            round(here.longitude_deg * 1e7),
        )

    def _open_serial(self):
        ours, theirs = os.openpty()
        for end in (ours, theirs):
            self._stack.callback(os.close, end)
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        self._read, self._write = lambda: os.read(ours, 4096), lambda data: os.write(ours, data)
        return f"serial:{os.ttyname(theirs)}:115200"

    def _open_tcp(self):
        server = self._stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server.setblocking(False)
        self.connection = None

        def connection():
            if self.connection is None:
                self.connection = self._stack.enter_context(server.accept()[0])
                self.connection.setblocking(False)
                self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return self.connection

        self._read = lambda: connection().recv(4096)
        self._write = lambda data: connection().send(data)
        return f"tcp:127.0.0.1:{server.getsockname()[1]}"

    def _datagrams(self, peer):
        end = self._stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        end.bind(("127.0.0.1", 0))
        end.setblocking(False)

        def read():
            nonlocal peer
            received = b""
            with suppress(BlockingIOError):
                while True:
                    data, peer = end.recvfrom(4096)
                    received += data
            return received

        self._read, self._write = read, lambda data: peer and end.sendto(data, peer)
        return end.getsockname()[1]

    def _open_udpout(self):
        return f"udpout:127.0.0.1:{self._datagrams(None)}"

    def _open_udpin(self):
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            free = probe.getsockname()
            self._datagrams(free)
        return f"udpin:{free[1]}"


@pytest.fixture(scope="session")
def hop_files():
    return DATASETS / "missions/hop.waypoints", DATASETS / "worlds/hop.toml"


@pytest.fixture(scope="session")
def hop(hop_files):
    """80 m north at a height of 5 m, past an obstacle of radius 2 m at 58 m."""
    return plan_flight(*hop_files)


@pytest.fixture
def serve(hop):
    with ExitStack() as stack:

        def start(transport="tcp", plan=hop, **traits):
            return stack.enter_context(Served(plan, **traits).behind(transport))

        yield start
