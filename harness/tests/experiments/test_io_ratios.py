"""The order of the I/O benchmarks' turns, and what is made of their costs."""

from collections import Counter
from random import Random

import pytest

from bulkhead.benchmarks.io import turns
from bulkhead.benchmarks.io_judge import overheads
from bulkhead.benchmarks.io_rows import ROWS
from bulkhead.cli.main import main

ROUNDS = [100 + each for each in range(10)]


def times(factor):
    return [each * factor for each in ROUNDS]


def test_the_aims_are_the_papers():
    names = ("null", "open", "read", "write", "stat", "fstat", "rm-10k", "write-file", "start-up")
    aims = [1.48, 1.17, 1.85, 1.53, 2.73, 3.53, 1.54, 1.03, 2.4]
    assert [ROWS[name].aim for name in names] == aims
    assert ROWS["write-file"].paper == 1.028


def test_each_side_goes_first_as_often_and_only_the_enclave_takes_a_core_from_linux():
    lines = [each.split() for each in turns([ROWS["read"], ROWS["stat"]], 2, 6, sample_ms=7)]
    assert Counter(each[1] for each in lines[::3]) == {"native": 2, "polled": 2, "enclave": 2}
    assert {tuple(each[1:3]) for each in lines} == {
        ("native", "online"),
        ("polled", "online"),
        ("enclave", "offline"),
    }
    assert all(each[-3:] == ["7", "read", "stat"] for each in lines)


@pytest.mark.parametrize(
    ("row", "core_1"), [("read-file", "online"), ("read-file-proxy", "offline")]
)
def test_an_enclave_that_sleeps_leaves_linux_both_cores(row, core_1):
    states = {each.split()[1]: each.split()[2] for each in turns([ROWS[row]], 2, 1, sample_ms=7)}
    assert states == dict.fromkeys(["native", "liburing", "polled"], "online") | {"enclave": core_1}


@pytest.mark.parametrize(("factor", "due"), [(1.5, "met"), (1.84, "undecided"), (2, "short")])
def test_an_aim_is_met_or_missed_only_by_the_whole_interval(factor, due):
    found = overheads(ROWS["read"], {"native": ROUNDS, "enclave": times(factor)}, True)["enclave"]
    assert (found.ratio, found.standing) == (pytest.approx(factor), due)


def test_three_rounds_decide_nothing():
    found = overheads(ROWS["read"], {"native": [1, 1, 1], "enclave": [1, 1, 1]}, True)["enclave"]
    assert (found.interval, found.standing) == (None, "undecided")


@pytest.mark.parametrize(("polled", "against"), [(0.5, "polled"), (2, "liburing")])
def test_throughput_is_set_against_the_faster_liburing(polled, against):
    means = {"native": times(0.1), "liburing": ROUNDS, "polled": times(polled), "enclave": ROUNDS}
    found = overheads(ROWS["read-file"], means, True)["enclave"]
    assert found.against == f"read-file/{against}"
    assert found.ratio == pytest.approx(max(1, 1 / polled))


def test_the_interval_covers_the_true_ratio_as_often_as_it_says():
    random, covered = Random(0), 0
    for _ in range(400):
        native, enclave = ([k * random.lognormvariate(0, 0.5) for _ in range(10)] for k in (1, 3))
        found = overheads(ROWS["null"], {"native": native, "enclave": enclave}, True)["enclave"]
        assert found.interval[0] <= found.ratio <= found.interval[1]
        covered += found.interval[0] <= 3 <= found.interval[1]
    assert 370 <= covered < 400


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["mk-2k"], "no benchmark is called 'mk-2k'"),
        (["io", "--rounds", "0"], "--rounds is from 1 to 100, not 0"),
        (["read", "--rounds", "101"], "--rounds is from 1 to 100, not 101"),
        (["syscall", "--rounds", "4"], "--rounds is for the io group"),
        (["io", "--cores", "3"], "one core or two"),
        (["io", "--clock", "lockstep", "--cores", "2"], "counted on one core"),
        (["syscall", "read", "--rules", "mine.toml"], "take no --rules"),
    ],
)
def test_bad_input_leaves_no_run(capsys, tmp_path, words, cause):
    assert main(["bench", *words, "--runs", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
