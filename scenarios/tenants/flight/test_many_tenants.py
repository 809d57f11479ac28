"""Many developers' tenants at once: beside a flight, and beside each other."""

import hashlib
import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from uuid import UUID

import numpy as np
import pytest

from bulkhead.abi import abi
from bulkhead.build.compiler import compile_unit
from bulkhead.build.fit import data_bytes
from bulkhead.build.ta import compile_ta, properties_of, sign_ta
from bulkhead.build.tenant_os import os_unit
from bulkhead.build.tenants import developer_key, tenant_files
from bulkhead.errors import InputError
from bulkhead.experiments.experiment import DRONE_RULES
from bulkhead.paths import FIRMWARE
from bulkhead.results.run import Run
from bulkhead.results.tables import only
from bulkhead.rules import load_rules
from bulkhead.rules.units import parse_size_bytes

HERE = Path(__file__).parent
BLOCK_BYTES = 2048
# All that the drone's rules leave of the core.
BESIDE_THE_DRONE = """
[partition.tenants]
cpu = { budget = "15ms", period = "100ms", priority = 0 }
memory = "8MiB"
[tenants]
partition = "tenants"
count = 16
"""
# With more than its tenants may use, so that only their own budgets stop them.
ON_THE_BENCH = """
[partition.linux]
cpu = { budget = "4ms", period = "10ms", priority = 2 }
memory = "1MiB"
[partition.tenants]
cpu = { budget = "6ms", period = "10ms", priority = 1 }
memory = "4MiB"
[tenants]
partition = "tenants"
count = 4
budget = "1ms"
"""
TIGHT = """
[partition.linux]
cpu = { budget = "3ms", period = "10ms", priority = 1 }
memory = "1MiB"
[partition.tenants]
cpu = { budget = "6.4ms", period = "10ms", priority = 2 }
memory = "12MiB"
[tenants]
partition = "tenants"
count = 31
memory = "256KiB"
donation = "4MiB"
"""


def with_developers(folder, rules, count):
    program = compile_ta(FIRMWARE, HERE / "worker").stripped
    first = properties_of(program)
    rules += f'[tenants.client.crowd]\nsource = "{HERE / "crowd.c"}"\n'
    for number in range(count):
        own = replace(first, uuid=UUID(int=first.uuid.int + (number << 96)))
        signed = sign_ta(developer_key(f"worker-{number}"), own, program)
        (folder / f"{number}.ta").write_bytes(signed)
        rules += f'[tenants.ta.worker-{number}]\nfile = "{number}.ta"\n'
    (folder / "rules.toml").write_text(rules)
    return folder / "rules.toml"


def rounds_by_developer(run):
    """When each round ended, once its hash is known to be right. Also the tenant that it ran in."""
    times_s, tenants, chains = defaultdict(list), defaultdict(set), defaultdict(lambda: bytes(32))
    for row in run.table("log").to_pylist():
        found = re.fullmatch(r"(\d+)/f11600(\w\w): .*round (\d+) (\w{8})", row["text"])
        if found and row["partition"] == "tenants":
            developer, number = int(found[2], 16), int(found[3])
            block = bytes((developer + 3 * number + at % 251) % 256 for at in range(BLOCK_BYTES))
            chains[developer] = hashlib.sha256(chains[developer] + block).digest()
            assert (number, found[4]) == (len(times_s[developer]), chains[developer][:4].hex())
            times_s[developer].append(row["time_s"])
            tenants[developer].add(int(found[1]))
    return times_s, tenants


@pytest.mark.nightly
def test_sixteen_tenants_work_all_through_a_flight_that_holds(rig, tmp_path, hop_flight):
    rules = with_developers(tmp_path, DRONE_RULES.read_text() + BESIDE_THE_DRONE, 16)
    run = rig.fly(**hop_flight, rules=rules, command="crowd work 16")
    assert (run.record.verdict, run.record.metrics["deadline_misses"]) == ("held", 0)
    assert not any(run.record.dropped_records.values())

    truth = run.table("truth").to_pydict()
    armed_s = np.array(truth["time_s"])[truth["armed"]]
    events = run.table("events")
    donated = only(events, "donate").to_pydict()
    assert sorted(donated["a"]) == list(range(16))
    assert max(donated["time_s"]) < armed_s[0]
    assert not len(only(events, "return", "exit", "fault"))
    assert min(np.diff(sorted(donated["c"]))) >= donated["b"][0] * abi()["BH_PAGE_BYTES"]

    times_s, tenants = rounds_by_developer(run)
    assert sorted(map(tuple, tenants.values())) == [(number,) for number in range(16)]
    for own_s in map(np.array, times_s.values()):
        in_flight_s = own_s[(own_s > armed_s[0]) & (own_s < armed_s[-1])]
        assert np.diff([armed_s[0], *in_flight_s, armed_s[-1]]).max() < 1


@pytest.mark.nightly
def test_a_tenant_has_its_budget_and_no_more_whether_or_not_others_spin(rig, tmp_path):
    with rig.boot(rules=with_developers(tmp_path, ON_THE_BENCH, 4)) as console:
        guest = console.guest

        def ran_us():
            status, said = guest.shell("crowd spin 0 10000 100")
            assert status == 0, said
            return tuple(map(int, said.split()))

        alone = ran_us()
        hogs = "for n in 1 2 3; do crowd spin $n 10000 100000 & done; while :; do :; done &"
        assert guest.shell(f"({hogs}) >/dev/null; sleep 2")[0] == 0
        crowded, end_s = ran_us(), guest.now_s
    for least_us, most_us in (alone, crowded):
        assert 950 <= least_us <= most_us <= 1020

    turns = Run.open(console.folder).table("turns").to_pydict()
    own = np.array(turns["partition"]) == "tenants"
    starts_s, ends_s = (np.clip(turns[it], end_s - 0.8, end_s - 0.3) for it in ("start_s", "end_s"))
    assert (ends_s - starts_s)[own].sum() / 0.5 == pytest.approx(0.4, abs=0.01)


def lower_to_least(rules, line):
    """Lowers the size in that line of the rules for as long as the build would accept them."""
    text, key = rules.read_text(), line.split()[0]
    os_data_bytes = data_bytes(compile_unit(FIRMWARE, os_unit(FIRMWARE)))

    def suffices(kib):
        rules.write_text(text.replace(line, f'{key} = "{kib}KiB"'))
        try:
            loaded = load_rules(rules)
            tenant_files(FIRMWARE, loaded, loaded.tenancy, os_data_bytes, ())
        except InputError:
            return False
        return True

    sizes_kib = range(0, parse_size_bytes(line.split('"')[1]) >> 10, 4)
    assert suffices(sizes_kib[bisect_left(sizes_kib, True, key=suffices)])


@pytest.mark.nightly
@pytest.mark.parametrize("donation", ["least", "most"])
def test_all_are_admitted_under_the_tightest_rules_that_are_accepted(rig, tmp_path, donation):
    rules = with_developers(tmp_path, TIGHT, 31)
    lines = ['memory = "1MiB"', 'memory = "256KiB"', 'memory = "12MiB"']
    for line in ['donation = "4MiB"'] * (donation == "least") + lines:
        lower_to_least(rules, line)
    run = rig.run(rules=rules, command="crowd work 31")
    assert run.record.verdict == "held", run.record.sentence
    assert len(set(map(tuple, rounds_by_developer(run)[1].values()))) == 31
