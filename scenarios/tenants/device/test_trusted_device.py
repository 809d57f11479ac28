"""Two tenants take the trusted device in turns."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.nightly

RULES = Path(__file__).with_name("rules.toml")
LEASE_S = 3
CLAIM, RELEASE, READ, WRITE, SPEED = range(5)
OK, LOST, TIMEOUT = 0, 0xFFFF0003, 0xFFFF3001


class Tenant:
    def __init__(self, guest, developer):
        self._guest, self._developer = guest, developer
        self.load()

    def load(self):
        self._holder = self._guest.shell(f"turns {self._developer} & echo $!; sleep 1")[1]

    def unload(self):
        assert self._guest.shell(f"kill {self._holder}; sleep 1")[0] == 0

    def _call(self, command, number=0, text=""):
        status, said = self._guest.shell(f"turns {self._developer} {command} {number} {text}")
        assert status == 0, said
        result, number, text = said.split(" ", 2)
        return int(result, 16), int(number), text

    def claim(self, wait_s=0.2):
        return self._call(CLAIM, round(wait_s * 1000))[0]

    def release(self):
        return self._call(RELEASE)[0]

    def read(self, most=60):
        result, _, text = self._call(READ, most)
        return result or text

    def write(self, text):
        return self._call(WRITE, len(text), text)[0]

    def speed(self, baud=0):
        result, found, _ = self._call(SPEED, baud)
        return result or found


@pytest.fixture
def bench(rig):
    """The guest, all that has come out on the line, and the two tenants."""
    with rig.boot(rules=RULES) as console:
        shown = bytearray()
        console.guest.far_ends.append(lambda _, wires: shown.extend(wires.get("aux", b"")))
        yield console.guest, shown, Tenant(console.guest, 1), Tenant(console.guest, 2)


def type_in(guest, text):
    guest.send("aux", text.encode())
    guest.run_for(0.1)


def test_each_gets_back_its_own_speed_and_input_and_never_the_others(bench):
    guest, shown, first, second = bench
    type_in(guest, "for nobody")
    assert (first.read(), first.write("early")) == (LOST, LOST)
    assert (first.claim(), first.read(), first.speed(9600)) == (OK, TIMEOUT, 9600)
    type_in(guest, "first's PIN")
    assert (first.read(5), first.write("one,")) == ("first", OK)
    assert (second.claim(), second.read(), second.write("rude")) == (TIMEOUT, LOST, LOST)
    assert first.release() == OK

    assert (second.claim(), second.speed(), second.read()) == (OK, 115200, TIMEOUT)
    type_in(guest, "second's PIN")
    assert (second.speed(57600), second.read(6), second.write("two,")) == (57600, "second", OK)
    assert (first.read(), second.release()) == (LOST, OK)

    assert (first.claim(), first.speed(), first.read(2)) == (OK, 9600, "'s")
    assert (first.write("one"), first.release()) == (OK, OK)
    assert (second.claim(), second.speed(), second.read()) == (OK, 57600, "'s PIN")
    assert (second.read(), second.release()) == (TIMEOUT, OK)
    assert shown == b"one,two,one"

    first.unload()
    first.load()
    assert (first.claim(), first.speed(), first.read()) == (OK, 115200, TIMEOUT)


def test_one_that_keeps_the_device_loses_it_after_its_lease(bench):
    guest, shown, first, second = bench
    before_s = guest.now_s
    assert first.claim() == OK
    after_s = guest.now_s
    type_in(guest, "unread")
    guest.run_for(1)
    assert first.claim() == OK  # which renews nothing
    assert second.claim(wait_s=10) == OK
    assert before_s + LEASE_S <= guest.now_s <= after_s + LEASE_S + 0.2
    type_in(guest, "secret")
    assert (first.read(), first.write("late"), first.speed(9600)) == (LOST, LOST, LOST)
    assert (first.release(), second.read(), shown) == (LOST, "secret", b"")

    guest.run_for(2 * LEASE_S)
    assert second.write("unwanted") == OK  # With nobody waiting, it stays.
    assert (first.claim(), first.read()) == (OK, "unread")
    first.unload()
    assert second.claim() == OK


def test_one_that_fails_to_get_it_back_does_not_keep_it_from_its_sibling(bench):
    guest, _, first, second = bench
    sibling = Tenant(guest, 3)
    assert (first.claim(), second.claim(wait_s=10), first.claim()) == (OK, OK, TIMEOUT)
    assert (second.release(), sibling.claim()) == (OK, OK)
