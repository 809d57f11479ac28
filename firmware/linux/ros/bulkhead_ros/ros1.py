"""ROS 1, through rospy and the master's XML-RPC interface."""

import io
import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import Any
from xmlrpc.client import Error, ServerProxy, Transport

import genpy.message
import rospy

from .graph import GraphError, Inbox, Use
from .wire import Version

NODE = "/bulkhead_bridge"
_PATIENCE_S = 5
_QUEUE_MESSAGES = 10
_SUCCESS = 1


class _Impatient(Transport):
    def make_connection(self, host: Any) -> HTTPConnection:
        connection = super().make_connection(host)
        connection.timeout = _PATIENCE_S
        return connection


def _call(uri: str, method: str, *arguments: object) -> Any:
    try:
        with ServerProxy(uri, _Impatient()) as server:
            code, text, result = getattr(server, method)(NODE, *arguments)
    except (OSError, HTTPException, Error):
        raise GraphError("the master does not answer") from None
    if code != _SUCCESS:
        raise GraphError(f"{method} failed: {text}")
    return result


@cache
def _serialized(ros_type: str) -> Any:
    """A message class with the standard type's name, checksum and definition, around bytes."""
    standard = genpy.message.get_message_class(ros_type)

    class Serialized(rospy.AnyMsg):  # type: ignore[misc]
        _type, _md5sum, _full_text = ros_type, standard._md5sum, standard._full_text
        data = b""

        def serialize(self, buffer: io.BytesIO) -> None:
            buffer.write(self.data)

        def deserialize(self, data: bytes) -> "Serialized":
            self.data = data
            return self

    return Serialized


class _Endpoint:
    def __init__(self, topic: Any, registry: set["_Endpoint"]) -> None:
        self.topic, self._registry = topic, registry
        registry.add(self)

    def send(self, message: bytes) -> bool:
        wrapped = self.topic.data_class()
        wrapped.data = message
        try:
            self.topic.publish(wrapped)
        except rospy.ROSException:
            return False
        return True

    def close(self) -> None:
        self._registry.remove(self)
        self.topic.unregister()


class Ros1:
    version = Version.ROS1

    def __init__(self) -> None:
        """Waits for the master."""
        self._master = os.environ["ROS_MASTER_URI"]
        self._endpoints: set[_Endpoint] = set()
        self._state: object = None
        self._uses: Mapping[str, Use] = {}
        rospy.init_node(NODE[1:], argv=[], disable_signals=True, disable_rosout=True)

    def survey(self) -> Mapping[str, Use]:
        state = _call(self._master, "getSystemState")
        publishers, subscribers = dict(state[0]), dict(state[1])
        for endpoint in self._endpoints:
            publishes = isinstance(endpoint.topic, rospy.Publisher)
            if NODE not in (publishers if publishes else subscribers).get(endpoint.topic.name, ()):
                self._register_again(endpoint.topic, publishes)
        if state != self._state:
            types = dict(_call(self._master, "getTopicTypes"))
            self._state, self._uses = state, _uses(publishers, subscribers, types)
        return self._uses

    def _register_again(self, topic: Any, publishes: bool) -> None:
        """A master that has restarted knows nothing, and rospy would never tell it."""
        own = rospy.get_node_uri()
        method = "registerPublisher" if publishes else "registerSubscriber"
        peers = _call(self._master, method, topic.name, topic.type, own)
        if not publishes:
            _call(own, "publisherUpdate", topic.name, peers)

    def advertise(self, topic: str, ros_type: str) -> _Endpoint:
        publisher = rospy.Publisher(topic, _serialized(ros_type), queue_size=_QUEUE_MESSAGES)
        return _Endpoint(publisher, self._endpoints)

    def subscribe(self, topic: str, ros_type: str, reliable: bool, inbox: Inbox) -> _Endpoint:
        def receive(message: Any) -> None:
            if message._connection_header.get("callerid") != NODE:
                inbox.put(message.data)

        return _Endpoint(rospy.Subscriber(topic, _serialized(ros_type), receive), self._endpoints)


def _uses(
    publishers: Mapping[str, list[str]],
    subscribers: Mapping[str, list[str]],
    types: Mapping[str, str],
) -> dict[str, Use]:
    uses: dict[str, Use] = defaultdict(Use)
    for topic, nodes in publishers.items():
        if set(nodes) - {NODE}:
            uses[topic].is_published = True
    for topic, nodes in subscribers.items():
        if set(nodes) - {NODE}:
            uses[topic].is_subscribed = True
    for topic, use in uses.items():
        use.types = {types.get(topic, "*")} - {"*"}  # which stands for any
    return dict(uses)
