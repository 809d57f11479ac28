"""The one-to-one mapping between Bulkhead's topic names and ROS's.

A hyphen is a slash, so a pattern is a namespace: `log-motor` is `/log/motor`. A part that does not
start with a letter, as ROS wants, gains an `N`, which no name of Bulkhead's has.
"""

import re

_NAME = re.compile(r"[a-z0-9_-]{1,31}")
_ESCAPE = "N"


def is_topic_name(name: str) -> bool:
    """An enclave can open any bytes under a pattern, and not only what the rules could spell."""
    return bool(_NAME.fullmatch(name))


def to_ros(name: str) -> str:
    parts = (part if part[:1].isalpha() else _ESCAPE + part for part in name.split("-"))
    return "/" + "/".join(parts)


def from_ros(ros_name: str) -> str | None:
    name = "-".join(part.removeprefix(_ESCAPE) for part in ros_name[1:].split("/"))
    return name if is_topic_name(name) and to_ros(name) == ros_name else None


def to_dds_topic(ros_name: str) -> str:
    return f"rt{ros_name}"


def from_dds_topic(topic: str) -> str | None:
    """None for what is no ROS topic, such as a service's requests."""
    return topic.removeprefix("rt") if topic.startswith("rt/") else None


def to_dds_type(ros_type: str) -> str:
    package, name = ros_type.split("/")
    return f"{package}::msg::dds_::{name}_"


def from_dds_type(dds_type: str) -> str:
    match = re.fullmatch(r"(\w+)::msg::dds_::(\w+)_", dds_type)
    return "/".join(match.groups()) if match else dds_type
