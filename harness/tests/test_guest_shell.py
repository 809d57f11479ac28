"""A shell command's limit counts from the command, however long the guest was left alone."""

from types import SimpleNamespace

import pytest

from bulkhead.errors import RigError
from bulkhead.rig.guest import Guest


def guest_with(*steps):
    """Each step is the guest's time and the line that it brings."""
    guest = SimpleNamespace(now_s=0, _answers=[], failure=RigError)
    guest.wait_ready = guest.send = lambda *_: None
    remaining = iter(steps)

    def step():
        guest.now_s, line = next(remaining)
        guest._answers.append(line)

    guest.step = step
    return guest


def test_time_that_passed_before_the_command_does_not_count():
    guest = guest_with((200, "a"), (229, "b"), (229, "bulkhead: status 3"))
    assert Guest.shell(guest, "ls") == (3, "a\nb")


def test_time_after_it_does():
    with pytest.raises(RigError, match="`ls` has not finished"):
        Guest.shell(guest_with((200, "a"), (231, "b")), "ls")
