"""ROS 2, as a Cyclone DDS participant that follows ROS 2's names and types."""

from collections import defaultdict
from collections.abc import Mapping
from ctypes import CDLL, CFUNCTYPE, c_bool, c_char_p, c_size_t, c_uint32, c_void_p, string_at

from . import names
from .graph import GraphError, Inbox, Use
from .wire import Version

_RECEIVER = CFUNCTYPE(None, c_void_p, c_uint32)
_SURVEYOR = CFUNCTYPE(None, c_char_p, c_char_p, c_bool, c_bool)


class _Endpoint:
    def __init__(
        self, native: CDLL, topic: str, ros_type: str, reliable: bool, receiver: object = None
    ) -> None:
        self._native, self._receiver = native, receiver  # C calls it for as long as this is open
        dds_names = names.to_dds_topic(topic).encode(), names.to_dds_type(ros_type).encode()
        self._handle = c_void_p(native.endpoint_open(*dds_names, reliable, receiver))
        if not self._handle:
            raise GraphError(f"DDS refuses {topic} as {ros_type}")

    def send(self, message: bytes) -> bool:
        return int(self._native.endpoint_write(self._handle, message, c_size_t(len(message)))) >= 0

    def close(self) -> None:
        self._native.endpoint_close(self._handle)


class Ros2:
    version = Version.ROS2

    def __init__(self) -> None:
        self._native = CDLL("libbulkhead-dds.so")
        self._native.endpoint_open.restype = c_void_p
        if (status := self._native.participant_join()) < 0:
            raise GraphError(f"cannot join the DDS domain: error {status}")

    def survey(self) -> Mapping[str, Use]:
        uses: dict[str, Use] = defaultdict(Use)

        def tell(dds_topic: bytes, dds_type: bytes, publishes: bool, is_reliable: bool) -> None:
            if topic := names.from_dds_topic(dds_topic.decode(errors="replace")):
                use = uses[topic]
                use.types.add(names.from_dds_type(dds_type.decode(errors="replace")))
                use.is_published |= publishes
                use.is_subscribed |= not publishes
                use.is_reliable &= is_reliable or not publishes

        self._native.participant_survey(_SURVEYOR(tell))
        return dict(uses)

    def advertise(self, topic: str, ros_type: str) -> _Endpoint:
        return _Endpoint(self._native, topic, ros_type, reliable=True)

    def subscribe(self, topic: str, ros_type: str, reliable: bool, inbox: Inbox) -> _Endpoint:
        receiver = _RECEIVER(lambda data, size: inbox.put(string_at(data, size)))
        return _Endpoint(self._native, topic, ros_type, reliable, receiver)
