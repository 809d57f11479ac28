"""What partitions divide among them: two kinds of RAM, a pattern's topics, a device's line."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bulkhead.abi import abi
from bulkhead.cli.main import main
from bulkhead.rules import QEMU, as_linux_processes, fixed_pages, pack_table
from bulkhead.rules.checks import warnings
from bulkhead.rules.rings import all_rings

KIB, MIB = 1 << 10, 1 << 20


def partitions(*memories, more=""):
    """Linux with 1 MiB, below p0, p1 and so on by falling priority. `more` goes to the last."""
    names = ["linux", *(f"p{n}" for n in range(len(memories)))]
    tables = (
        f"[partition.{name}]\n"
        f'cpu = {{ budget = "1ms", period = "20ms", priority = {-n if n else -9} }}\n'
        f'memory = "{memory}"\n'
        for n, (name, memory) in enumerate(zip(names, ["1MiB", *memories], strict=True))
    )
    return "".join(tables) + more


def table_of(rules):
    return abi().view("bh_rules", pack_table(rules, {}, {}, b""))


@pytest.mark.parametrize(
    ("memories", "more", "secure_kib"),
    [
        (["10MiB", "4MiB"], "", [10240, 4096]),
        (["12MiB", "40MiB"], "", [12288, 2048]),
        (["40MiB", "4MiB"], "", [10240, 4096]),
        (["8MiB", "8MiB"], "", [8192, 6144]),
        (["40MiB", "40MiB"], "", [7168, 7168]),
        (["13MiB", "40MiB"], "", [7140, 7196]),
        (["4MiB", "4MiB"], 'fenced = "3MiB"', [4096, 1024]),
        (["8MiB", "8MiB"], 'fenced = "0B"', [6144, 8192]),
    ],
)
def test_the_split(load, memories, more, secure_kib):
    rules = load(partitions(*memories, more=more))
    assert [each.secure_bytes // KIB for each in rules.partitions] == [*secure_kib, 1024]


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.integers(1, 1200) | st.integers(1, 9800), min_size=1, max_size=7))
def test_nothing_is_fenced_while_secure_ram_is_free(load, pages):
    rules = load(partitions(*(f"{4 * count}KiB" for count in pages)))
    entries = table_of(rules).partitions[0 : len(pages)]
    assert [each.quota_pages + each.fenced_pages for each in entries] == pages
    assert sum(each.quota_pages for each in entries) == min(sum(pages), 14 * 256)
    assert all(each.quota_pages >= 256 for each in entries if each.fenced_pages)


def test_the_dma_warning_names_who_has_fenced_ram(load):
    [warning] = warnings(load(partitions("4MiB", "40MiB"), "[partition.linux]\ndma = true"))
    assert "fenced RAM (used by 'p1')" in warning


PATTERNS = """
[topic."log-*"]
size = "64B"
publish = { p0 = "5/s", linux = "5/s" }
subscribe = ["p0"]
most_open = { linux = 2 }

[topic."*"]
size = "4KiB"
publish = { p0 = "5/s" }
most_open = 3
"""


def test_patterns_in_the_table(load):
    rules = load(partitions("1MiB", "1MiB", more=PATTERNS))
    assert [each.name for each in rules.topics] == ["log-*", "*"]
    log, rest = table_of(rules).topics[0:2]
    assert [b"".join(each.name).rstrip(b"\0") for each in (log, rest)] == [b"log-", b""]
    assert log.flags == rest.flags == abi()["BH_TOPIC_PATTERN"]
    assert [list(each.most_open[0:3]) for each in (log, rest)] == [[4, 0, 2], [3, 0, 0]]
    assert (log.slots, rest.slots) == (8, 0)


def test_each_partition_pays_for_all_that_it_may_open(load):
    rules = load(partitions("1MiB", "1MiB", more=PATTERNS))
    assert [(each.publisher, each.payer, each.count, each.pages) for each in all_rings(rules)] == [
        ("p0", "p0", 4, 1),
        ("linux", None, 2, 1),
        (None, "p0", 4, 1),
        (None, "linux", 2, 1),
        ("p0", "p0", 3, 7),
    ]
    # Rings, then the objects of seven topics and of two, and for Linux the queues of its shell.
    assert [fixed_pages(rules, each) for each in rules.partitions] == [29 + 3, 0, 2 + 2 + 2]


def test_an_overlay_joins_a_pattern(load):
    overlay = """
        [topic."*"]
        subscribe = ["p0", "p1", "linux"]
        most_open = { p1 = 9 }
    """
    rules = load(partitions("1MiB", "1MiB", more=PATTERNS), overlay)
    assert list(table_of(rules).topics[1].most_open[0:3]) == [3, 9, 3]


SHARED = 'devices = ["aux"]\n[device.aux]\nsend = { p1 = "8KiB/s" }\n'
LINUX_SHARE = '[device.aux]\nsend = { linux = "3328B/s" }'


def test_shares_may_fill_the_line(load):
    rules = load(partitions("1MiB", "1MiB", more=SHARED), LINUX_SHARE)
    entries, aux = table_of(rules).partitions[0:3], QEMU.devices.index("aux")
    shares = [(each.shares[aux].bytes_per_s, each.shares[aux].burst_bytes) for each in entries]
    assert shares == [(0, 0), (8192, 328), (3328, 256)]
    assert [bool(each.devices >> aux & 1) for each in entries] == [False, True, False]
    devices = [rules.devices_of(each.name) for each in rules.partitions]
    assert devices == [(), ("aux",), ("shell", "aux")]


def test_the_unprotected_system_divides_nothing(load):
    protected = load(partitions("40MiB", "1MiB", more=SHARED + PATTERNS), LINUX_SHARE)
    rules = as_linux_processes(protected)
    assert (rules.shares, rules.devices_of("linux")) == ((), QEMU.devices[:4])
    assert rules.partitions[0].fenced_bytes == 0
    assert [each.most_open("linux") for each in rules.topics] == [6, 3]


def test_check_reports_all_three(load, capsys):
    load(partitions("40MiB", "1MiB", more=SHARED + PATTERNS))
    assert main(["rules", "check", "rules.toml"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "13MiB + 27MiB fenced" in lines[1]
    assert {"* within p0 4 3 x 28KiB p0", "aux p1 8KiB/s 328B"} <= set(lines)
    assert lines[-1].endswith("15MiB of 15MiB secure RAM, with 27MiB of 256MiB fenced.")

    assert main(["rules", "check", "rules.toml", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["secure_bytes"]["p0"] == 13 * MIB
    assert summary["partitions"][0]["fenced_bytes"] == 27 * MIB
    assert summary["topics"][1]["open_limits"] == [{"partition": "p0", "most_open": 3}]
    assert summary["bursts"] == [{"device": "aux", "partition": "p1", "bytes": 328}]
