"""The bridge's decisions, between stand-ins for the two sides. scenarios/ros/ has the real ones."""

import json
from itertools import count
from types import SimpleNamespace

import pytest

from bulkhead.abi import abi

STRING, BYTES = "std_msgs/String", "std_msgs/UInt8MultiArray"


class Kernel:
    """Linux may use `chat-*` both ways, and has room for two such topics."""

    def __init__(self, topics):
        self._topics, self.now_ns = topics, count(1).__next__
        self.opened, self.kept, self.attempts = [], set(), 0

    def open(self, name, publishes):
        self.attempts += 1
        if not name.startswith("chat-"):
            raise self._topics.RefusedError(abi()["BH_E_DENIED"], "denied")
        if len({name, *(each.name for each in self.opened)}) > 2:
            raise self._topics.RefusedError(abi()["BH_E_LIMIT"], "limit")
        topic = SimpleNamespace(name=name, unread=[])
        topic.publish = lambda payload: self.publish(name, payload)
        topic.receive = lambda: [topic.unread.pop(0) for _ in topic.unread[:]]
        topic.close = lambda: self.opened.remove(topic)
        self.opened.append(topic)
        return topic

    def publish(self, name, payload):
        received = self._topics.Received(payload, self.now_ns(), 0)
        for topic in self.opened:
            topic.unread += [received] * (topic.name == name)
        return abi()["BH_OK"]

    def readable(self):
        users = [topic.name for topic in self.opened]
        listing = self._topics.Listing
        return {
            name: listing(name in self.kept, users.count(name)) for name in {*users, *self.kept}
        }


class Graph:
    def __init__(self, version):
        self.version, self.uses = version, {}
        self.types, self.inboxes, self.sent = {}, {}, []

    def survey(self):
        return self.uses

    def advertise(self, topic, ros_type):
        self.types[topic] = ros_type
        return SimpleNamespace(
            send=lambda message: not self.sent.append(message[4:]),
            close=lambda: self.types.pop(topic),
        )

    def subscribe(self, topic, _type, _reliable, inbox):
        self.inboxes[topic] = inbox
        return SimpleNamespace(close=lambda: self.inboxes.pop(topic))

    def say(self, topic, text):
        self.inboxes[topic].put(len(text).to_bytes(4, "little") + text)


@pytest.fixture
def both(guest_side, kinds, tmp_path):
    kernel, graph, log = Kernel(guest_side.topics), Graph(guest_side.wire.Version.ROS1), []
    ledger = guest_side.ledger.Ledger(log.append, tmp_path / "counts.json")
    bridge = guest_side.bridge.Bridge(guest_side.mirror.Sides(kernel, graph, ledger), kinds, ())

    def publish_in_ros(topic, ros_type=STRING):
        graph.uses[topic] = guest_side.graph.Use({ros_type}, is_published=True)

    return SimpleNamespace(
        kernel=kernel,
        graph=graph,
        log=log,
        survey=bridge.survey,
        publish_in_ros=publish_in_ros,
        counts=lambda: json.loads((tmp_path / "counts.json").read_text())["topics"],
    )


def test_its_own_message_does_not_return_but_another_processs_equal_one_passes(both):
    both.kernel.kept.add("chat-a")
    both.publish_in_ros("/chat/a")
    both.survey()
    both.graph.say("/chat/a", b"same")
    both.kernel.publish("chat-a", b"same")
    both.survey()
    assert both.graph.sent == [b"same"]
    assert both.counts() == {"/chat/a": {"from_ros": 1, "to_ros": 1}}


def test_a_topic_takes_the_type_that_ros_gives_it(both):
    both.kernel.kept.add("chat-a")
    both.survey()
    assert both.graph.types == {"/chat/a": BYTES}
    both.publish_in_ros("/chat/a")
    both.survey()
    assert both.graph.types == {"/chat/a": STRING}


def test_a_topic_over_the_limit_is_opened_once_another_has_gone(both):
    for topic in ("/chat/a", "/chat/b", "/chat/c"):
        both.publish_in_ros(topic)
    both.survey()
    assert set(both.graph.inboxes) == {"/chat/a", "/chat/b"}
    del both.graph.uses["/chat/a"]
    both.survey()
    assert set(both.graph.inboxes) == {"/chat/b", "/chat/c"}


def test_each_refusal_is_logged_once_and_the_kernel_is_asked_once(both):
    both.publish_in_ros("/secret")
    both.publish_in_ros("/Camera")
    both.publish_in_ros("/odometry", "nav_msgs/Odometry")
    both.publish_in_ros("/chat/a", "sensor_msgs/Image")
    both.publish_in_ros("/rosout", "rosgraph_msgs/Log")
    both.kernel.kept.add("chat-\n")
    for _ in range(3):
        both.survey()
    assert sorted(both.log) == [
        "/chat/a cannot be mirrored as 'sensor_msgs/Image'",
        "no topic of Bulkhead's can be named '/Camera'",
        "no topic of ROS's can be named 'chat-\\n'",
        "refused /odometry from ROS: it is one-way",
        "refused /secret from ROS: denied",
    ]
    assert both.kernel.attempts == 1


def test_a_flood_of_names_or_messages_is_bounded_and_counted(both):
    for number in range(1000):
        both.publish_in_ros(f"/secret{number}")
    both.publish_in_ros("/chat/a")
    both.survey()
    assert len(both.log) < 300
    for text in (*[b"flood"] * 98, b"\xff", b"x" * 9000):
        both.graph.say("/chat/a", text)
    both.survey()
    assert both.counts()["/chat/a"] == {
        "from_ros": 62,
        "overrun": 36,
        "malformed": 1,
        "oversize": 1,
    }
