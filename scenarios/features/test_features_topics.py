"""Topics made at run time, among enclaves and with Linux."""

import pytest

from bulkhead.abi import abi
from bulkhead.rules import fixed_pages

FORBIDDEN = "the rules forbid it"
TOO_MANY = "too many handles, topics, threads or instances"


def test_boot_reserves_what_the_rules_reckon_with(bench):
    reckoned_pages = fixed_pages(bench.rules, bench.rules.partition("left"))
    assert bench.used_bytes("left") == reckoned_pages * abi()["BH_PAGE_BYTES"]


def test_messages_reach_the_name_that_they_were_sent_to_and_no_other(bench):
    left, linux = map(bench.rules.partition_index, ("left", "linux"))
    listener = bench.start("right", "hear chat-a chat-ab chat-").reach("paused")
    bench.run("left", "say chat-a hello")
    assert bench.shell("bulkhead-proxy publish chat-ab greetings") == (0, "")
    assert bench.shell("bulkhead-proxy publish chat-abc astray") == (0, "")
    bench.proceed()
    assert listener.results() == {
        "chat-a": f"hello from {left}",
        "chat-ab": f"greetings from {linux}",
    }
    assert len(bench.rows("events", event="message", topic="chat-*")) == 3


def test_linux_hears_an_enclave_each_time_that_a_name_is_made_again(bench):
    used_bytes = set()
    for text in ("first", "second", "third"):
        assert (
            bench.shell("bulkhead-proxy listen chat-again 1 9 >/tmp/heard & usleep 200000")[0] == 0
        )
        bench.run("left", f"say chat-again {text}")
        assert bench.shell("usleep 200000; cat /tmp/heard") == (0, text)
        used_bytes.add(bench.used_bytes("linux"))
    assert len(used_bytes) == 1


def test_an_exact_name_wins_and_then_the_longest_prefix(bench):
    order = "advertise chat-left chat-left-1 chat-left-and-right chat other"
    assert list(bench.run("left", order).values()) == ["success", "success", *[FORBIDDEN] * 3]
    assert list(bench.run("right", order).values()) == [
        *("success", FORBIDDEN, "success"),
        *[FORBIDDEN] * 2,
    ]


def test_each_partition_has_its_own_limit_whatever_the_others_hold(bench):
    limits = {"left": 7, "right": 3, "process": 2}
    trials = [bench.start(name, f"hoard chat-{name}").reach("paused") for name in limits]
    refusal = f"bulkhead-proxy: chat-more: {TOO_MANY}"
    assert bench.shell("bulkhead-proxy publish chat-more x") == (1, refusal)
    bench.proceed()
    for trial in trials:
        assert trial.results() == {
            "held": limits[trial.program],
            "one more": TOO_MANY,
            "one that it holds": "success",
            "after a close": "success",
        }
    assert bench.shell("bulkhead-proxy publish chat-more x") == (0, "")


@pytest.mark.parametrize("program", ["right", "process"])
def test_a_new_name_has_nothing_of_the_last(bench, program):
    assert bench.run(program, "churn 150") == {"stale": 0, "delivered": 150}


def test_a_wait_for_all_ends_only_when_each_has_news(bench):
    late = abi()["BH_E_TIMEOUT"]
    assert bench.run("left", "await-both chat-1 chat-2") == {"none": late, "one": late, "both": 0}


def test_the_rate_is_for_each_topic(bench):
    passed = bench.run("left", "chatter chat-1 chat-2")
    assert all(10 <= passed[name] <= 10 + 2 for name in ("chat-1", "chat-2"))  # and the burst
    assert len(bench.rows("events", event="message", topic="chat-*")) == sum(passed.values())
