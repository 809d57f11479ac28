"""The I/O benchmarks in real guests, and the evidence without which they give no result."""

import csv
import re
import statistics
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc
import pytest

from bulkhead.benchmarks import io
from bulkhead.benchmarks.io_judge import judge_io_benchmarks
from bulkhead.benchmarks.io_rows import ROWS
from bulkhead.build.static import static_image
from bulkhead.build.system import Extras
from bulkhead.cli.bench_tables import print_results
from bulkhead.cli.main import main
from bulkhead.experiments.experiment import Experiment
from bulkhead.results.run import Run
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import CONSOLE


@pytest.fixture(scope="module")
def counted(bulkhead):
    return bulkhead("bench", "io", "--clock", "lockstep")


def test_every_side_has_the_figures_of_its_samples(counted):
    samples = Run.open(Path(counted["run"])).table("samples").to_pylist()
    results = {each["name"]: each for each in counted["results"]}
    assert [name for name in results if "/" not in name] == list(ROWS)
    assert len(results) == 14 * 3 + 5 * 3 + 2

    def values(name):
        return [row["value"] for row in samples if row["benchmark"] == name]

    for name, result in results.items():
        due = "instructions", 5, statistics.median(values(name)), max(values(name))
        assert tuple(result[key] for key in ("unit", "samples", "median", "max")) == due
    for name in ROWS:
        overhead = results[name]["overhead"]
        ratio = sum(values(name)) / sum(values(overhead["against"]))
        assert overhead["ratio"] == pytest.approx(ratio, rel=0.01)
        assert (overhead["interval"], overhead["standing"]) == (None, None)
    # On one core a call that reaches Linux costs the enclave all that it costs a process, and more.
    for name, row in ROWS.items():
        assert results[name]["overhead"]["ratio"] > 1 or row.kind == "throughput"
    # A call that the enclave answered by itself would be far cheaper than one that it passes on.
    assert results["null"]["median"] > results["write"]["median"] / 2
    assert results["mk-10k/native"]["median"] > results["mk-0k/native"]["median"] + 10_000 / 16


def test_the_table_has_the_papers_figure_beside_ours(counted, capsys):
    run = Run.open(Path(counted["run"]))
    print_results([run])
    text = capsys.readouterr().out
    [stat] = (each for each in run.record.results if each.name == "stat")
    assert re.search(rf"stat .* {stat.median:,.0f} +{stat.overhead.ratio:.2f} +2.73 +2.73\n", text)
    assert "on one core no aim is judged" in text


def test_report_export_and_compare_take_the_run(counted, bulkhead, tmp_path):
    assert main(["report", counted["run"], "--output", str(tmp_path / "page.html")]) == 0
    assert "read-file/liburing" in (tmp_path / "page.html").read_text()
    formats = ["--format=csv", "--format=png"]
    assert main(["export", counted["run"], "--output", str(tmp_path / "out"), *formats]) == 0
    [table] = (tmp_path / "out").glob("*/figures/*.csv")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [(row["Benchmark"], row["Paper"]) for row in rows[-2:]] == [
        ("write-file-proxy", "1.03"),
        ("start-up", "2.40"),
    ]
    found = bulkhead("compare", counted["run"], counted["run"])["findings"]
    assert {each["case"].partition(",")[0] for each in found} == set(ROWS)


def rejudged(counted, folder, old="^$", new="", events=None):
    original = Run.open(Path(counted["run"]))
    console = (original.folder / CONSOLE).read_text()
    (folder / CONSOLE).write_text(re.sub(old, new, console, count=1))
    run = Run(folder, original.record)
    table = original.table("events")
    run.save_table("events", table if events is None else table.filter(events.is_null() | ~events))
    record = judge_io_benchmarks(run).record
    assert record.verdict == "error"
    lacking = ROWS.keys() - {each.name for each in record.results}
    assert not any(each.name.partition("/")[0] in lacking for each in record.results)
    return lacking, record.sentence


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("timed stat .*", "wrong stat it lied", "on the native side, it lied"),
        (r"(timed stat .*) \d+", r"\1", "the native side finished 0 of its 1 turns"),
        (r"(timed stat \d+ \d+) \d+", r"\1 0", "the native side finished 0 of its 1 turns"),
        (r"(timed stat \d+) \d+", r"\1 99999999999", "an enclave was alive during a turn"),
    ],
)
def test_there_is_no_result_unless_each_turn_reports_its_work(counted, tmp_path, old, new, cause):
    lacking, sentence = rejudged(counted, tmp_path, old, new)
    assert lacking == {"stat"}
    assert cause in sentence


@pytest.mark.parametrize(
    ("program", "rows", "cause"),
    [
        ("stream", {"read-file", "write-file", "tcp-server"}, "no enclave took the enclave's turn"),
        ("nothing", {"start-up"}, "the kernel started 0 enclaves, not 5"),
    ],
)
def test_there_is_no_result_unless_the_kernel_saw_the_enclave(
    counted, tmp_path, program, rows, cause
):
    lacking, sentence = rejudged(counted, tmp_path, events=pc.field("program") == program)
    assert lacking == rows
    assert cause in sentence


@pytest.mark.nightly
def test_it_replays(bulkhead, counted):
    again = bulkhead("replay", counted["run"])
    assert (again["digest"], again["results"]) == (counted["digest"], counted["results"])


@pytest.mark.nightly
def test_real_time_gives_intervals_on_two_cores_beside_the_kernels_counts(bulkhead):
    found = bulkhead("bench", "syscall", "read", "read-file", "--rounds", "4")
    assert [Run.open(Path(each)).record.cores for each in found["runs"]] == [1, 2]
    results = {each["name"]: each for each in found["results"]}
    assert results.pop("syscall")["unit"] == "instructions"
    assert list(results) == [
        *("read/native", "read/polled", "read"),
        *("read-file/native", "read-file/liburing", "read-file/polled", "read-file"),
    ]
    assert {(each["unit"], each["samples"]) for each in results.values()} == {("ns", 20)}
    for overhead in (results[name]["overhead"] for name in ("read", "read-file")):
        assert overhead["interval"][0] <= overhead["ratio"] <= overhead["interval"][1]
        assert overhead["standing"]
    assert results["read-file"]["mib_per_s"] == pytest.approx(1e9 / results["read-file"]["median"])


@pytest.mark.nightly
def test_the_guests_own_checks_notice_work_that_is_not_done(tmp_path, monkeypatch):
    def with_buffered_images(experiment, rules, extras: Extras):
        [calls] = (each.static for each in rules.programs if each.name == "calls")
        images = {
            f"lib/{name}.img": static_image(rules, "calls", calls.binary, **{name: 1 << 16})
            for name in ("read_ahead_bytes", "write_behind_bytes")
        }
        return build(experiment, rules, replace(extras, linux_files=extras.linux_files | images))

    build = Experiment.build_system
    monkeypatch.setattr(Experiment, "build_system", with_buffered_images)
    system = io.build_io_system(Experiment(tmp_path), []).system
    with boot(system, tmp_path) as guest:

        def turn(work, command):
            script = f"echo '0 side absent {work} {command}' >/tmp/script"
            return guest.shell(f"{script}; referee /tmp/script")[1]

        run = "/bin/bulkhead-proxy run /lib"
        assert "reads are buffered" in turn("calls", f"{run}/read_ahead_bytes.img 0 read")
        assert "writes are buffered" in turn("calls", f"{run}/write_behind_bytes.img 0 read")
        assert "does not hold what was written" in turn(
            "write-file", "/bin/cp /tmp/source /tmp/sink"
        )
        assert "did not give its exit status" in turn("start-up", "/bin/true")
        guest.shell("dd if=/dev/zero of=/tmp/source bs=4096 seek=99 count=1 conv=notrunc")
        assert "not what the file holds" in guest.shell("stream-ring liburing 0 read-file")[1]
        guest.shell("timeout 9 sh -c 'while :; do :; done' &")
        assert "Linux stayed busy" in turn("calls", "/bin/calls 0 null")
