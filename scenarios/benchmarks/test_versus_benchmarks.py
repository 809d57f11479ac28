"""An enclave against a process in real guests, and the evidence that each result needs."""

import re
import statistics
from pathlib import Path

import pyarrow.compute as pc
import pytest

from bulkhead.benchmarks import static
from bulkhead.benchmarks.compute import GROUP
from bulkhead.benchmarks.group import Request
from bulkhead.cli.bench_tables import print_results
from bulkhead.cli.main import main
from bulkhead.experiments.conduct import Watcher
from bulkhead.experiments.experiment import Experiment
from bulkhead.results.run import Run
from bulkhead.rig.recording import CONSOLE

ROWS = ("compute-hanoi", "compute-allocate", "drone-filter", "drone-mission-topics")
HANOI = r"(?<=sample compute-hanoi enclave )(\d+) (\d+) (\d+) (\d+) (\d+)"


@pytest.fixture(scope="module")
def counted(bulkhead):
    return Run.open(Path(bulkhead("bench", *ROWS)["run"]))


def by_name(run):
    return {each.name: each for each in run.record.results}


def test_each_side_has_the_figures_of_its_samples(counted):
    results, samples = by_name(counted), counted.table("samples").to_pylist()
    assert tuple(name for name in results if "/" not in name) == ROWS
    for name, result in results.items():
        values = [row["value"] for row in samples if row["benchmark"] == name]
        assert (result.samples, result.median) == (5, statistics.median(values))
        assert result.p99 == result.max == max(values)
    for name in ROWS:
        ratio = results[name].median / results[f"{name}/native"].median
        assert results[name].overhead.ratio == ratio


@pytest.mark.parametrize("name", ["compute-hanoi", "drone-filter"])
def test_pure_computation_meets_the_kernel_and_loses_under_a_hundredth(counted, name):
    results = by_name(counted)
    bare = results[f"{name}/bare"].median
    assert bare * 1.0005 < results[name].median < bare * 1.01
    assert bare * 1.0005 < results[f"{name}/native"].median < bare * 1.05
    assert results[name].overhead.standing == "met"


def test_the_table_and_the_report_have_both_sides(counted, capsys, tmp_path):
    print_results([counted])
    results = by_name(counted)
    enclave, native = results["compute-allocate"], results["compute-allocate/native"]
    figures = (f"{x:,.0f}" for each in (native, enclave) for x in (each.median, each.p99, each.max))
    line = ["compute-allocate", *figures, f"{enclave.overhead.ratio:.4f}"]
    assert line in map(str.split, capsys.readouterr().out.splitlines())
    assert main(["report", str(counted.folder), "--output", str(tmp_path / "page.html")]) == 0
    assert "drone-filter/native" in (tmp_path / "page.html").read_text()


def altered(original, folder, old="^$", new="", without=None):
    console = (original.folder / CONSOLE).read_text()
    (folder / CONSOLE).write_text(re.sub(old, new, console))
    run, events = Run(folder, original.record), original.table("events")
    if without is not None:
        events = events.filter(without.is_null() | ~without)
    run.save_table("events", events)
    return GROUP.judge(run)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (HANOI, r"\1 \2 \3 \4 7", "on the enclave side, a checksum is not the one that is due"),
        (HANOI, r"\1 \2 \g<3>0 \4 \5", "a checksum is not the one that is due"),
        (HANOI, r"\1 \2 0 \4 0", "a sample was cut short"),
        (HANOI, r"1 1000 \3 \4 \5", "does not show the enclave at work"),
        (r"(sample compute-hanoi native \d+) \d+", r"\1 99999999999", "an enclave ran during"),
        (r"sample (compute-hanoi native) .*", r"failed \1 so", "0 of its 5 samples were taken; Li"),
    ],
)
def test_there_is_no_result_unless_the_work_was_done(counted, tmp_path, old, new, cause):
    run = altered(counted, tmp_path, old, new)
    assert run.record.verdict == "error"
    assert cause in run.record.sentence
    assert {name.partition("/")[0] for name in by_name(run)} == set(ROWS) - {"compute-hanoi"}


def test_there_is_no_result_unless_the_kernel_saw_the_enclave(counted, tmp_path):
    run = altered(counted, tmp_path, without=pc.field("partition") == "timed")
    assert (run.record.verdict, run.record.results) == ("error", ())
    assert "does not show the enclave at work" in run.record.sentence


def test_linuxs_tick_does_not_excuse_a_slow_kernel(counted, tmp_path, capsys):
    def with_a_cheaper_bare_call(found):
        return f"{found[1]} {found[2]} {found[3]} {int(found[4]) * 99 // 100} {found[5]}"

    run = altered(counted, tmp_path, HANOI, with_a_cheaper_bare_call)
    overhead = by_name(run)["compute-hanoi"].overhead
    assert (overhead.ratio < 1.01, overhead.standing) == (True, "short")
    print_results([run])
    assert re.search("compute-hanoi .* FALLS SHORT", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--cores", "2"], "runs on one core"), (["--rounds", "2"], "--rounds is for the io group")],
)
def test_bad_input_leaves_no_run(words, cause, tmp_path, capsys):
    assert main(["bench", "cat-4m", *words, "--runs", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.nightly
def test_it_replays(bulkhead, counted):
    again = Run.open(Path(bulkhead("replay", str(counted.folder))["run"])).record
    assert (again.digest, again.results) == (counted.record.digest, counted.record.results)


@pytest.mark.nightly
def test_a_static_program_pays_for_each_call_and_not_for_computing(bulkhead):
    rows = ("unixbench-hanoi", "unixbench-socket", "fsbuffer-read", "fsdisk-copy")
    results = by_name(Run.open(Path(bulkhead("bench", *rows, "--seed", "7")["run"])))
    assert results["unixbench-hanoi"].overhead.standing == "met"
    # Read-ahead would make a small read cheaper than the process's.
    assert all(results[name].overhead.ratio > 1 for name in rows[1:])


@pytest.mark.nightly
def test_the_wrong_program_or_a_process_in_the_enclaves_place_has_no_result(tmp_path, monkeypatch):
    launch = static._launch
    stand_ins = {
        "cat": launch("cat", "native"),
        "sha512sum": "/bin/false",
        "base64": launch("cat", "enclave"),
    }

    def substituted(program, side):
        return stand_ins.get(program if side == "enclave" else "", launch(program, side))

    monkeypatch.setattr(static, "_launch", substituted)
    names = ("cat-16k", "tee-16k", "sha512sum-16k", "base64-16k")
    [run] = static.COREUTILS.run(Request(names, Experiment(tmp_path)), Watcher())
    assert list(by_name(run)) == ["tee-16k/native", "tee-16k"]
    causes = {each.name: each.sentence for each in run.record.clauses}
    assert "does not show the enclave at work" in causes["cat-16k"]
    assert "did not exit with status 0" in causes["sha512sum-16k"]
    assert "a checksum is not the one that is due" in causes["base64-16k"]
