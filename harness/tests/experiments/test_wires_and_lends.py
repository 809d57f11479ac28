"""Checks of the lines on a wire, of periods without one, and of what Linux lends."""

from contextlib import ExitStack
from types import SimpleNamespace

import pyarrow as pa
import pytest

from bulkhead.abi import board
from bulkhead.errors import InputError
from bulkhead.experiments.attack import read_attack
from bulkhead.experiments.checks import Check, Match
from bulkhead.experiments.matches import count_matches, match_times_s, silent_periods
from bulkhead.paths import ATTACKS
from bulkhead.rig.machine import WIRES
from bulkhead.rig.recording import Chunk, Recorder

PAGE = 4096


def run_that_sent(folder, *sent):
    with ExitStack() as stack:
        recorder = Recorder(folder, stack)
        for time_ms, wire, data in sent:
            recorder.received(Chunk(time_ms * 1000, WIRES.index(wire), data))
    rules = {"platform": {"devices": ["pump", *WIRES[1:]]}}
    record = SimpleNamespace(end_s=sent[-1][0] / 1e3, rules=rules)
    return SimpleNamespace(folder=folder, record=record)


def test_a_wire_goes_by_the_name_that_the_rules_gave_it(tmp_path):
    run = run_that_sent(tmp_path, (1000, "autopilot", b"go\n"), (2000, "aux", b"go\n"))
    assert list(match_times_s(run, None, Match(wire="pump", line="go"))) == [1]


def test_a_line_counts_when_it_is_whole_and_only_on_its_own_wire(tmp_path):
    run = run_that_sent(
        tmp_path,
        (1000, "aux", b"go 1\ngo"),
        (2000, "lidar", b"go 2\n"),
        (3000, "aux", b" 3\nno go 4\ngo 5 \xff\ngo 6\ngo 7"),
    )
    assert list(match_times_s(run, None, Match(wire="aux", line=r"go \d"))) == [1, 3, 3]


@pytest.mark.parametrize(
    ("times_s", "silent"),
    [
        ([0.32, 0.42, 0.52], 0),
        ([0.4, 0.5, 0.6], 0),  # in the last turn of each
        ([0.3, 0.42, 0.52], 1),
        ([0.42, 0.44, 0.52], 1),  # late, which the next period's own does not make up for
        ([0.26, 0.64], 3),
        ([], 3),
    ],
)
def test_silent_periods(times_s, silent):
    assert silent_periods(times_s, 100, 0.25, 0.65) == silent


@pytest.mark.parametrize(("within_s", "silent"), [(60, 7), (0.45, 2)])
def test_silence_counts_to_the_end_of_the_run_or_of_the_check(tmp_path, within_s, silent):
    run = run_that_sent(tmp_path, (20, "aux", b"go\n"), (120, "aux", b"go\n"), (900, "aux", b"x\n"))
    check = Check(metric="m", counts="", wire="aux", line="go", silent_ms=100, within_s=within_s)
    assert count_matches(run, None, check, onset_s=0) == silent


@pytest.mark.parametrize("platform", ["qemu", "rpi4"])
def test_a_lend_is_outside_linux_if_any_page_is(platform):
    start = board(platform)["BOARD_RAM"]
    end = start + board(platform)["BOARD_LINUX_BYTES"]
    inside = [(start, 1), (end - 64 * PAGE, 64)]
    outside = [(start - PAGE, 2), (end - PAGE, 2), (end, 1), (-PAGE, 2), (start + 2**48, 1)]
    addresses, pages = zip(*inside, *outside, strict=True)
    events = pa.table({"time_s": range(7), "event": ["lend"] * 7, "b": pages, "c": addresses})
    run = SimpleNamespace(record=SimpleNamespace(platform=platform))
    match = Match(event="lend", outside_linux=True)
    assert list(match_times_s(run, events, match)) == [2, 3, 4, 5, 6]
    assert not len(match_times_s(run, events.slice(0, 0), match))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('wire = "aux"', "a wire and a line go together"),
        ('event = "note"\nline = "go"', "a wire and a line go together"),
        ('wire = "aux"\nline = "("', "not a regular expression"),
        ('wire = "aux"\nline = "go"\nevent = "note"', "name either an event"),
        ('event = "share"\noutside_linux = true', "outside_linux needs the lend event"),
        ('event = "note"\nsilent_ms = 0', "silent_ms"),
        ('event = "note"\nsilent_ms = 5\nwhen = "before"', "after the onset"),
    ],
)
def test_faults_in_the_file(tmp_path, keys, message):
    text = (ATTACKS / "heap-drain/attack.toml").read_text()
    added = f'[[property]]\nmetric = "m"\ncounts = "M"\nat_most = 0\n{keys}\n'
    (tmp_path / "attack.toml").write_text(text + added)
    with pytest.raises(InputError, match=rf"attack\.toml:\d+: .*{message}"):
        read_attack(tmp_path)
