"""Spin on the model of the ring, and on a model of the protocol that PARTEE published."""

import re

import pytest

from bulkhead.paths import FIRMWARE

from .faults import Fault, cases
from .spin import search

nightly = pytest.mark.nightly


def ring(slots, spares, publishers, messages, joins=0, solo=0, tree=FIRMWARE):
    """With only two attempts at a commit, so that a few messages can make a publisher give up."""
    sizes = {"slots": slots, "spares": spares, "publishers": publishers, "messages": messages}
    return search("ring.pml", tree, **sizes, joins=joins, solo=solo, commit_attempts=2)


def test_the_model_has_a_step_for_each_atomic_access_of_the_source():
    in_source, in_model = {}, {}
    source = (FIRMWARE / "lib/ring/ring.c").read_text()
    for name, body in re.findall(r"(\w+)\([^;{]*\)\n\{(.*?)\n\}", source, re.DOTALL):
        if accesses := re.findall(r"__atomic_(?!thread_fence)(\w+?)(?:_n)?\(", body):
            in_source[name] = accesses
    model = (FIRMWARE / "proofs/spin/ring.pml").read_text()
    for name, accesses in re.findall(r"/\* C: (\w+)((?: \w+)+)", model):
        in_model.setdefault(name, []).extend(accesses.split())
    assert in_model == in_source != {}


@pytest.mark.parametrize(
    ("slots", "spares", "publishers", "messages", "joins"),
    [
        (2, 2, 2, 5, 1),
        pytest.param(4, 2, 2, 7, 0, marks=nightly),
        pytest.param(2, 2, 3, 4, 0, marks=nightly),
        pytest.param(2, 3, 3, 3, 0, marks=nightly),
    ],
)
def test_the_ring_keeps_every_property(slots, spares, publishers, messages, joins):
    result = ring(slots, spares, publishers, messages, joins)
    assert result.violation is None
    assert result.unreached == 0


def test_the_ring_keeps_them_under_a_solo_publisher():
    result = ring(slots=4, spares=1, publishers=1, messages=25, joins=1, solo=1)
    assert result.violation is None
    assert result.unreached == 0


def fault(sound, broken, symptom):
    return Fault("proofs/spin/ring.pml", sound, broken, f"assertion violated {symptom}")


FAULTS = {
    "no-second-look": fault(
        "lapped = !entry_is(next, lap, buffer);", "lapped = false;", "no_message_is_torn"
    ),
    "store-for-swap": fault(
        " && entry_is(number, old_lap, old_buffer);", ";", "every_buffer_has_one_owner"
    ),
    "only-winners-move-the-head": fault(
        "(head == number ->", "(won && head == number ->", "an_attempt_fails_only_for_a_rival"
    ),
    "lap-ignored": fault(
        "entry_lap[slot_of(next)] > lap_of(next)", "false", "messages_come_once_and_in_order"
    ),
    "loss-miscounted": fault("accounted + gap", "accounted + 1", "every_loss_is_counted"),
    "reader-jumps-to-the-head": fault(
        "head - SLOTS - next :", "head - next :", "only_overwritten_messages_are_skipped"
    ),
    "join-trusts-the-head": fault(
        "(has_unread -> next + 1 : next)", "next", "a_reader_joins_after_the_newest"
    ),
    "loser-keeps-its-spare": fault(
        "spare[seat] = buffer;\n           held[buffer] = false;",
        "spare[seat] = (won -> buffer : SEAT_TAKEN);\n           held[buffer] = !won;",
        "a_death_costs_at_most_one_spare",
    ),
}


@pytest.mark.parametrize("fault", cases(FAULTS))
def test_spin_finds_a_planted_fault(fault, tmp_path):
    assert ring(2, 2, 2, 5, joins=1, tree=fault.plant(tmp_path)).violation == fault.symptom


def partee(name, messages, deaths=0, reader="NONE"):
    """With four slots, as the protocol wants a power of two above the number of publishers."""
    sizes = {"slots": 4, "publishers": 2, "messages": messages, "deaths": deaths}
    return search("partee.pml", property=name, reader=reader, **sizes).violation


@nightly
@pytest.mark.parametrize(
    ("name", "messages", "deaths", "reader"),
    [
        ("no_message_is_torn", 5, 0, "SKIPS"),
        ("no_buffer_has_two_owners", 10, 1, "NONE"),
        ("a_death_costs_at_most_one_slot", 10, 1, "NONE"),
    ],
)
def test_what_the_published_protocol_keeps(name, messages, deaths, reader):
    assert partee(name, messages, deaths, reader) is None


@pytest.mark.parametrize(
    ("name", "messages", "deaths", "reader"),
    [
        ("a_message_lands_where_readers_look", 5, 0, "NONE"),
        pytest.param("every_free_slot_is_between_tail_and_head", 5, 0, "NONE", marks=nightly),
        pytest.param("a_reader_that_keeps_up_misses_nothing", 2, 0, "SKIPS", marks=nightly),
        pytest.param("a_reader_that_keeps_up_misses_nothing", 5, 0, "WAITS", marks=nightly),
        pytest.param("a_reader_that_keeps_up_misses_nothing", 2, 1, "WAITS", marks=nightly),
    ],
)
def test_what_the_published_protocol_loses(name, messages, deaths, reader):
    assert partee(name, messages, deaths, reader).startswith("assertion violated")
    # So the table in docs/proofs.md gives the least that it takes.
    assert partee(name, messages - 1, deaths, reader) is None


@nightly
def test_a_rival_can_keep_a_publisher_of_the_published_protocol_from_every_slot():
    assert partee("a_publisher_always_gets_a_slot", 16).startswith("assertion violated")
