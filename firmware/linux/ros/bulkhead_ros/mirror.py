"""One topic, in either direction or both."""

from contextlib import ExitStack, closing
from dataclasses import dataclass

from . import names
from .abi import BH_E_RATE, BH_E_SIZE, BH_OK
from .graph import MAX_ROS_BYTES, Graph, Inbox
from .kinds import Kind
from .ledger import FROM_ROS, MALFORMED, OVER_RATE, OVERRUN, OVERSIZE, TO_ROS, Ledger
from .topics import Bulkhead, Received
from .wire import MalformedError

_FATES = {BH_OK: FROM_ROS, BH_E_RATE: OVER_RATE, BH_E_SIZE: OVERSIZE}


@dataclass(frozen=True)
class Sides:
    bulkhead: Bulkhead
    graph: Graph
    ledger: Ledger


@dataclass(frozen=True)
class Terms:
    """A direction is opened anew when these change."""

    kind: Kind
    is_reliable: bool = True


class Outlet:
    """From Bulkhead to ROS."""

    def __init__(self, sides: Sides, name: str, terms: Terms) -> None:
        self.terms, self._sides, self._ros_name = terms, sides, names.to_ros(name)
        with ExitStack() as stack:
            self.source = stack.enter_context(closing(sides.bulkhead.open(name, publishes=False)))
            self._publisher = sides.graph.advertise(self._ros_name, terms.kind.ros_type)
            stack.callback(self._publisher.close)
            self.close = stack.pop_all().close
        self._echoes: list[tuple[bytes, range]] = []

    def expect_echo(self, payload: bytes, sent_within_ns: range) -> None:
        """The bridge's own message comes back through Linux's ring, among other processes'."""
        self._echoes.append((payload, sent_within_ns))

    def _is_echo(self, received: Received) -> bool:
        for index, (payload, sent_within_ns) in enumerate(self._echoes):
            if received.sent_by_linux_ns in sent_within_ns and received.payload == payload:
                del self._echoes[: index + 1]  # the ring keeps order, so any earlier one is lost
                return True
        return False

    def pump(self) -> None:
        for received in self.source.receive():
            self._sides.ledger.count(self._ros_name, OVERRUN, received.lost_before)
            if not self._is_echo(received):
                self._sides.ledger.count(self._ros_name, self._pass_on(received.payload))

    def _pass_on(self, payload: bytes) -> str:
        try:
            message = self.terms.kind.to_ros(self._sides.graph.version, payload)
        except MalformedError:
            return MALFORMED
        return TO_ROS if self._publisher.send(message) else OVERRUN


class Inlet:
    """From ROS to Bulkhead."""

    def __init__(self, sides: Sides, name: str, terms: Terms) -> None:
        self.terms, self._sides, self._ros_name = terms, sides, names.to_ros(name)
        with ExitStack() as stack:
            self._topic = stack.enter_context(closing(sides.bulkhead.open(name, publishes=True)))
            self.source = stack.enter_context(closing(Inbox()))
            subscriber = sides.graph.subscribe(
                self._ros_name, terms.kind.ros_type, terms.is_reliable, self.source
            )
            stack.callback(subscriber.close)
            self.close = stack.pop_all().close

    def pump(self, outlet: Outlet | None) -> None:
        """`outlet` is the same topic's."""
        messages, pushed_out = self.source.take()
        self._sides.ledger.count(self._ros_name, OVERRUN, pushed_out)
        for message in messages:
            self._sides.ledger.count(self._ros_name, self._pass_on(message, outlet))

    def _pass_on(self, message: bytes, outlet: Outlet | None) -> str:
        if len(message) > MAX_ROS_BYTES:
            return OVERSIZE
        try:
            payload = self.terms.kind.from_ros(self._sides.graph.version, message)
        except MalformedError:
            return MALFORMED
        before_ns = self._sides.bulkhead.now_ns()
        status = self._topic.publish(payload)
        if outlet and status in (BH_OK, BH_E_RATE):
            outlet.expect_echo(payload, range(before_ns, self._sides.bulkhead.now_ns() + 1))
            outlet.pump()  # before a burst of its own overruns the ring
        return _FATES.get(status, OVERRUN)
