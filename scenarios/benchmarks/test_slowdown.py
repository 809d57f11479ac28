"""Linux with Bulkhead and without, and the evidence without which there is no ratio."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from bulkhead.benchmarks.slowdown import build_side
from bulkhead.benchmarks.slowdown_console import lacking_evidence, takes_of
from bulkhead.benchmarks.slowdown_judge import BARE_CONSOLE, TASK, Task, judge_slowdown
from bulkhead.benchmarks.slowdown_rows import ROWS, SIDES, SPIN, SPIN_ROUNDS, USUAL
from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.experiments.experiment import Experiment
from bulkhead.results.run import Run
from bulkhead.rig.bare import run_bare

HONEST = (SPIN, "linux-hanoi", "linux-spawn", "lmbench-read")
# Each is given other work than its row stands for.
SHIRKERS = {
    "linux-qsort": ("qsort 7", "its result was"),
    "linux-pipe": ("pipe 10", "its result was 10, and not"),
    "linux-syscall": ("/bin/nothing", "its result was 127"),
    "linux-execl": ("syscall 6", "faults, and the work takes 30"),
    "lmbench-write": ("/bin/lat_syscall -N 1 null", "Linux counted"),
    "lmbench-null": ("/bin/echo Simple syscall: 7.25 microseconds", "ticks, and the work takes"),
    "lmbench-stat": ("/bin/true", "it gave 0 of its 1 figures"),
    "lmbench-open": ("/bin/false", "its exit status was 1"),
}


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    rows = [ROWS[name] for name in HONEST]
    rows += [replace(ROWS[name], words=words) for name, (words, _) in SHIRKERS.items()]
    built = build_side(Experiment(tmp_path_factory.mktemp("runs")), USUAL, rows)
    return run_bare(built.system)


def lack(name, console):
    return lacking_evidence(ROWS[name], takes_of(ROWS[name], console))


def test_with_no_firmware_the_spin_takes_its_own_instructions_and_no_more(bare):
    [cost] = {cost for take in takes_of(ROWS[SPIN], bare) for cost in take.costs}
    assert 0 < cost - 3 * SPIN_ROUNDS < 10  # the reading of the counter


def test_work_that_was_done_is_accepted(bare):
    assert [lack(name, bare) for name in HONEST] == [None] * len(HONEST)


@pytest.mark.parametrize("name", SHIRKERS)
def test_work_that_was_not_done_is_refused(bare, name):
    assert SHIRKERS[name][1] in lack(name, bare)


def test_so_is_a_spin_with_the_wrong_sum_and_a_row_that_never_ran(bare):
    assert lack(SPIN, bare.replace("said sum ", "said sum 1")) == "it gave 0 of its 1 figures"
    assert lack("cyclictest", bare) == "the console has 0 of its 1 runs"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--clock", "realtime"], "takes no other --target or --clock"),
        (["--cores", "2"], "runs on one core"),
    ],
)
def test_bad_input(capsys, tmp_path, words, cause):
    assert main(["bench", "slowdown", *words, "--runs", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def spun(bulkhead):
    return bulkhead("bench", SPIN)


@pytest.fixture
def copy_of(spun, tmp_path):
    def copy(side, judged_as=None):
        folder = spun["runs"][list(SIDES).index(side)]
        run = Run.open(Path(shutil.copytree(folder, tmp_path / "run")))
        if judged_as is not None:
            run.save_file(TASK, Task(side=judged_as, rows=(SPIN,)).model_dump_json().encode())
        return run

    return copy


@pytest.mark.nightly
def test_linux_loses_only_what_the_rules_or_the_rig_take(spun):
    found = {each["name"]: each["overhead"] for each in spun["results"]}
    ratios = {name: found[side.result_name(SPIN)]["ratio"] for name, side in SIDES.items()}
    assert {found[SPIN + side]["standing"] for side in ("", "/edf", "/lower")} == {"met"}
    assert 1 <= ratios[""] < ratios["turns"] < 1.001
    assert 1.009 < ratios["periodic"] < 1.02  # the enclave's own work is nearly 1%
    for percent in (25, 50, 75):
        assert ratios[f"cap-{percent}"] == pytest.approx(100 / percent, rel=0.03)


@pytest.mark.nightly
def test_it_replays(bulkhead, spun):
    again = bulkhead("replay", spun["run"])
    assert (again["digest"], again["results"]) == (spun["digest"], spun["results"][:2])


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("side", "judged_as", "verdict", "cause"),
    [
        ("cap-75", "", "breached", r"Linux lost up to 2\d\.\d+%, and may lose 0\.05%"),
        ("cap-75", "cap-50", "breached", r"1\.3\d+ times as long, and its cap makes 2\.000"),
        ("periodic", "", "error", r"the enclave ran 1\d\d times meanwhile, and was due 0 times"),
        ("", "periodic", "error", r"the enclave ran 0 times"),
    ],
)
def test_one_side_does_not_pass_for_another(copy_of, side, judged_as, verdict, cause):
    record = judge_slowdown(copy_of(side, judged_as)).record
    assert record.verdict == verdict
    assert re.search(cause, record.sentence)


@pytest.mark.nightly
def test_there_is_no_ratio_without_the_bare_boot(copy_of):
    run = copy_of("")
    run.save_file(BARE_CONSOLE, b"")
    record = judge_slowdown(run).record
    assert (record.verdict, record.results) == ("error", ())
    assert "without Bulkhead, the console has 0 of its 7 runs" in record.sentence
    (run.folder / BARE_CONSOLE).unlink()
    with pytest.raises(InputError, match=r"bare\.log: cannot read"):
        judge_slowdown(run)


@pytest.mark.nightly
def test_the_bare_boot_repeats(spun, tmp_path):
    built = build_side(Experiment(tmp_path), USUAL, [ROWS[SPIN]])
    assert run_bare(built.system) == (Path(spun["run"]) / BARE_CONSOLE).read_text()
