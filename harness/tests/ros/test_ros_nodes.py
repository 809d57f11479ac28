"""What --ros-node takes."""

from pathlib import Path

import pytest

from bulkhead.build.ros import Ros
from bulkhead.build.ros_nodes import compile_node, read_node
from bulkhead.errors import InputError


def test_a_script_from_windows_runs(tmp_path):
    (tmp_path / "node").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\ntrue\r\n")
    assert read_node(tmp_path / "node") == b"#!/bin/sh\ntrue\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot read the file"),
        (b"import rospy\n", "starts with #!"),
        (b"#!/usr/bin/env python\n", "starts with #!/usr/bin/python3"),
        (b"#!/bin/bash\n", "or #!/bin/sh"),
        (b"\x7fELF" + bytes(14) + b"\x3e\0", "an arm64 program"),
    ],
)
def test_what_the_guest_cannot_run_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "node").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_node(tmp_path / "node")


@pytest.mark.parametrize("broken", ["node.c", "types.idl"])
def test_a_folder_that_does_not_build_is_bad_input_with_its_line(tmp_path, broken):
    (tmp_path / "node.c").touch()
    (tmp_path / broken).write_text("\n} nonsense\n")
    with pytest.raises(InputError, match=f"{broken}:2"):
        compile_node(tmp_path, [])


def test_a_node_needs_a_version():
    assert Ros.chosen(None, []) is None
    with pytest.raises(InputError, match="choose ROS 1 or 2"):
        Ros.chosen(None, [Path("node.py")])
