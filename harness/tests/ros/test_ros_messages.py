"""Names and serialization. The oracle is rosbags, which has ROS 1's and ROS 2's own definitions."""

import math
import re
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_types_from_idl, get_typestore

from bulkhead.paths import SCENARIOS

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)
ODOMETRY = struct.Struct("<Q6f")  # time, north, east, their speeds, up, yaw
WAYPOINT = 2


class Oracle:
    def __init__(self, guest_side, kinds, number, store):
        self.version, self.store = guest_side.wire.Version(number), get_typestore(store)
        self.kinds, self.malformed = kinds, guest_side.wire.MalformedError

    def kind(self, topic, name):
        return next(each for each in self.kinds.of(topic) if each.ros_type.endswith(f"/{name}"))

    def make(self, ros_type, *fields):
        return self.store.types[ros_type.replace("/", "/msg/")](*fields)

    def pack(self, message, **options):
        serialize = self.store.serialize_ros1 if self.version == 1 else self.store.serialize_cdr
        return bytes(serialize(message, message.__msgtype__, **options))

    def to_ros(self, kind, payload):
        parse = self.store.deserialize_ros1 if self.version == 1 else self.store.deserialize_cdr
        return parse(kind.to_ros(self.version, payload), kind.ros_type.replace("/", "/msg/"))

    def goal(self, name, frame, *place_m):
        stamp = self.make("builtin_interfaces/Time", 1, 2)
        header = self.make("std_msgs/Header", *[9] * (self.version == 1), stamp, frame)
        body = self.make("geometry_msgs/Point", *place_m)
        if name == "PoseStamped":
            body = self.make(
                "geometry_msgs/Pose", body, self.make("geometry_msgs/Quaternion", 0, 0, 0, 1)
            )
        return self.make(f"geometry_msgs/{name}", header, body)


@pytest.fixture(
    scope="module", params=[(1, Stores.ROS1_NOETIC), (2, Stores.ROS2_JAZZY)], ids=["ros1", "ros2"]
)
def ros(request, guest_side, kinds):
    return Oracle(guest_side, kinds, *request.param)


@pytest.mark.parametrize(
    ("name", "ros_name"),
    [("odometry", "/odometry"), ("log-motor_2", "/log/motor_2"), ("log-2-", "/log/N2/N")],
)
def test_a_hyphen_is_a_namespace(guest_side, name, ros_name):
    assert guest_side.names.to_ros(name) == ros_name


@QUICK
@given(name=st.text("ab1_-", min_size=1, max_size=31))
def test_every_name_is_legal_in_ros_and_maps_back(guest_side, name):
    ros_name = guest_side.names.to_ros(name)
    assert re.fullmatch(r"(/[A-Za-z]\w*)+", ros_name)
    assert guest_side.names.from_ros(ros_name) == name


@pytest.mark.parametrize("ros_name", ["/", "/Cam", "/a-b", "/Na", "/2", "ab", "/é", "/" + "a" * 32])
def test_other_ros_names_have_no_topic(guest_side, ros_name):
    assert guest_side.names.from_ros(ros_name) is None


def test_dds_names_are_ros_2s(guest_side):
    names = guest_side.names
    assert names.to_dds_topic("/log/a") == "rt/log/a"
    assert names.to_dds_type("nav_msgs/Odometry") == "nav_msgs::msg::dds_::Odometry_"
    assert names.from_dds_topic("rq/node/get_parametersRequest") is None


def test_odometry_is_east_north_up_with_its_speed_in_the_body(ros):
    # It faces north, and drifts to the east, which is its right.
    payload = ODOMETRY.pack(2_500_000_000, 10, 20, 4, 1, 5, 0)
    message = ros.to_ros(ros.kind("odometry", "Odometry"), payload)
    pose, speed, stamp = message.pose.pose, message.twist.twist.linear, message.header.stamp
    assert (message.header.frame_id, message.child_frame_id) == ("map", "base_link")
    assert (stamp.sec, stamp.nanosec) == (1002, 500_000_000)
    assert (pose.position.x, pose.position.y, pose.position.z) == (20, 10, 5)
    assert (pose.orientation.z, pose.orientation.w) == pytest.approx([math.sqrt(0.5)] * 2)
    assert (speed.x, speed.y) == pytest.approx((4, -1))

    facing_east = ODOMETRY.pack(0, 0, 0, 4, 1, 5, math.pi / 2)
    message = ros.to_ros(ros.kind("odometry", "Odometry"), facing_east)
    assert message.pose.pose.orientation.z == pytest.approx(0, abs=1e-6)
    assert (message.twist.twist.linear.x, message.twist.twist.linear.y) == pytest.approx((1, 4))


@pytest.mark.parametrize("name", ["PoseStamped", "PointStamped"])
@pytest.mark.parametrize("frame", ["", "map"])
def test_a_goal_becomes_a_waypoint_and_back(ros, name, frame):
    kind = ros.kind("objectives", name)
    payload = kind.from_ros(ros.version, ros.pack(ros.goal(name, frame, 1, 2, 3)))
    assert struct.unpack_from("<I3f", payload) == (WAYPOINT, 2, 1, 3)
    back = ros.to_ros(kind, payload)
    place = back.pose.position if name == "PoseStamped" else back.point
    assert (place.x, place.y, place.z) == (1, 2, 3)


@pytest.mark.parametrize(("frame", "x"), [("camera", 1), ("map", math.nan), ("map", 1e300)])
def test_a_goal_that_is_no_place_is_malformed(ros, frame, x):
    message = ros.pack(ros.goal("PoseStamped", frame, x, 2, 3))
    with pytest.raises(ros.malformed):
        ros.kind("objectives", "PoseStamped").from_ros(ros.version, message)


@QUICK
@given(payload=st.binary(max_size=40), label=st.text("ab", max_size=5))
def test_bytes_pass_whatever_their_layout(ros, payload, label):
    kind = ros.kind("any", "UInt8MultiArray")
    assert bytes(ros.to_ros(kind, payload).data) == payload
    dimension = ros.make("std_msgs/MultiArrayDimension", label, 1, 1)
    layout = ros.make("std_msgs/MultiArrayLayout", [dimension], 2)
    message = ros.make(kind.ros_type, layout, np.frombuffer(b"--" + payload, np.uint8))
    assert kind.from_ros(ros.version, ros.pack(message)) == payload


@pytest.mark.parametrize(
    ("name", "value", "payload"),
    [
        ("String", "né", "né".encode()),
        ("Bool", True, b"\1"),
        ("Int16", -2, b"\xfe\xff"),
        ("UInt64", 258, b"\2\1" + bytes(6)),
        ("Float64", 1.5, struct.pack("<d", 1.5)),
    ],
)
def test_text_and_numbers_pass_both_ways(ros, name, value, payload):
    kind = ros.kind("any", name)
    assert ros.to_ros(kind, payload).data == value
    orders = [{"little_endian": False}, {"little_endian": True}] if ros.version == 2 else [{}]
    for order in orders:
        message = ros.pack(ros.make(kind.ros_type, value), **order)
        assert kind.from_ros(ros.version, message) == payload


def test_a_message_that_is_cut_or_too_long_is_malformed(ros):
    message = ros.pack(ros.goal("PoseStamped", "map", 1, 2, 3))
    for wrong in (*(message[:size] for size in range(len(message))), message + bytes(4)):
        with pytest.raises(ros.malformed):
            ros.kind("objectives", "PoseStamped").from_ros(ros.version, wrong)


@QUICK
@given(data=st.lists(st.sampled_from(b"\0\0\0\1\4\xff"), max_size=48).map(bytes))
def test_no_bytes_raise_anything_else(ros, data):
    for kind in (
        each for topic in ("any", "odometry", "objectives") for each in ros.kinds.of(topic)
    ):
        with suppress(ros.malformed):
            assert len(kind.from_ros(ros.version, b"\0\1\0\0" * (ros.version == 2) + data)) < 65
        with suppress(ros.malformed):
            assert ros.to_ros(kind, data).__msgtype__.replace("/msg", "") == kind.ros_type


def test_the_dds_peers_types_are_ros_2s():
    text = (SCENARIOS / "ros/peer/types.idl").read_text()
    as_ros = text.replace("module dds_ {", "").replace("}; }; };", "}; };").replace("dds_::", "")
    declared = get_types_from_idl(re.sub(r"_\b", "", as_ros))
    assert len(declared) == 15
    for store in (Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY):
        standard = get_typestore(store).fielddefs
        assert declared == {name: standard[name] for name in declared}
