"""From consoles to results, on lines that a real OP-TEE's run left, and the recorded results."""

import json
import re
from pathlib import Path

import pytest

from bulkhead.benchmarks.groups import SETS
from bulkhead.benchmarks.optee_judge import judge_optee_benchmarks
from bulkhead.benchmarks.optee_rows import ROWS
from bulkhead.benchmarks.optee_slowdown import judge_optee_slowdown
from bulkhead.benchmarks.slowdown_rows import ROWS as SLOWDOWN_ROWS
from bulkhead.cli.main import main
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.optee import TICKS_PER_SECOND, keep_consoles
from bulkhead.results.optee import BENCHMARKS_FILE, FOLDER, Recorded, recorded
from bulkhead.results.run import RunRecord, begin_run
from bulkhead.rig.recording import CONSOLE, read_console
from bulkhead.rig.unattended import Consoles

LOG = Path(__file__).with_name("console.log").read_text()
NAMES = ("round-trip/64", "start/86016")


@pytest.fixture
def run(tmp_path):
    record = RunRecord(
        **recorded().provenance.model_dump(),
        kind="benchmark",
        system="optee",
        benchmarks=NAMES,
        notes=dict.fromkeys((*NAMES, "polling/1"), "a note"),
        seed=0,
        ticks_per_second=TICKS_PER_SECOND,
        linux_path="",
        rules={},
        critical_partition=None,
        critical_programs=(),
    )
    return begin_run(tmp_path, "optee", record, {})


def judged(run, log):
    run.save_file(CONSOLE, log.encode())
    return judge_optee_benchmarks(run)


def test_a_console_gives_the_samples_that_it_printed(run):
    run = judged(run, LOG)
    assert run.record.verdict == "held"
    figures = [(each.name, each.samples, each.median, each.max) for each in run.record.results]
    assert figures == [
        ("round-trip/64", 100, 43_126, 54_775),
        ("start/86016", 9, 26_694_241, 26_908_580),
    ]
    assert len(run.table("samples")) == 109


@pytest.mark.parametrize(
    ("pattern", "change", "cause"),
    [
        ("wrong 0", "wrong 1", "a call did not give the result that was due"),
        (r"read \d+", "read 7", "the receiver did not read the bytes that were sent"),
        (r"sent \d+ read \d+", "sent 0 read 0", "the receiver did not read"),
        (" 43126", "", "the console has 99 of its 100 samples"),
        ("end round", "lost", "it did not finish"),
    ],
)
def test_work_that_was_not_done_has_no_result(run, pattern, change, cause):
    run = judged(run, re.sub(pattern, change, LOG, count=1))
    assert run.record.verdict == "error"
    assert cause in run.record.sentence
    found = Recorded.of(run)
    assert [each.name for each in found.results] == ["start/86016"]
    assert list(found.lacking) == ["polling/1"]


def test_each_line_has_its_source_and_the_time_of_the_last_mark(run):
    linux = (
        "NOTICE:  BL31\nbulkhead: ready at 6.45\n[    6.5] kernel\nno line end"
        "bulkhead: status 1 at 7.00\nbulkhead: overdue at 9.25\nPower off\n"
    )
    record = keep_consoles(run, Consoles(linux, "E/TC: fault\nPANIC at PC : 0x0e\n"), 1.0).record
    assert list(read_console(run.folder)) == [
        (0.0, "linux", "NOTICE:  BL31"),
        (6.45, "shell", "bulkhead: ready"),
        (6.45, "linux", "[    6.5] kernel"),
        (6.45, "shell", "no line end"),
        (7.0, "shell", "bulkhead: status 1"),
        (9.25, "shell", "bulkhead: overdue"),
        (9.25, "linux", "Power off"),
        (9.25, "optee", "E/TC: fault"),
    ]
    assert (record.ready_s, record.end_s) == (6.45, 9.25)


def test_a_linux_that_finds_no_optee_is_a_failure_of_the_rig(run):
    with pytest.raises(RigError, match=r"(?s)did not find OP-TEE.*uid mismatch"):
        keep_consoles(run, Consoles("optee: uid mismatch\nbulkhead: no driver at 6.40\n", ""), 1.0)
    assert "uid mismatch" in (run.folder / CONSOLE).read_text()


def test_results_that_were_kept_are_marked_as_recorded(run, tmp_path):
    live = Recorded.of(judged(run, LOG))
    live.save(tmp_path / "kept.json")
    kept = recorded(tmp_path / "kept.json")
    assert (kept.results, kept.provenance) == (live.results, live.provenance)
    assert "measured on" in live.caption
    assert "recorded on" in kept.caption


def test_a_newer_format_is_refused(tmp_path):
    path = tmp_path / "newer.json"
    path.write_text(json.dumps(json.loads(BENCHMARKS_FILE.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="a newer Bulkhead wrote this"):
        recorded(path)


@pytest.mark.parametrize("command", ["replay", "bundle"])
def test_what_needs_a_recording_says_that_there_is_none(run, monkeypatch, capsys, command):
    monkeypatch.chdir(run.folder.parent)
    assert main([command, str(judged(run, LOG).folder)]) == 2
    assert "this is a run of OP-TEE" in capsys.readouterr().err


def test_linuxs_slowdown_needs_the_work_of_both_boots(run):
    row = SLOWDOWN_ROWS["linux-syscall"]

    def console(ticks, proof=None):
        took = f"{row.name} took began=1 ticks={ticks} proof={proof or row.proof()}\n"
        return took * (row.warm_ups + row.runs)

    def record(own, bare):
        kept = keep_consoles(run, Consoles(f"bulkhead: ready at 6.45\n{own}", ""), 1.0)
        return judge_optee_slowdown(kept.saved(benchmarks=(row.name,)), bare).record

    own, bare = record(console(1010), console(1000)).results
    assert (own.overhead.against, own.overhead.ratio) == (bare.name, 1.01)
    for sides in ((console(1010, 7), console(1000)), (console(1010), "")):
        assert (record(*sides).verdict, record(*sides).results) == ("error", ())


def test_the_dataset_answers_for_every_row_and_all_of_the_kernels_group():
    found = recorded()
    measured = {each.name: each.samples for each in found.results}
    assert {*ROWS, *SETS["kernel"]} <= {*measured, *found.lacking}
    assert measured == {name: ROWS[name].samples for name in measured}
    assert re.search(r"RSA-\d+ .* SHA-256, without crypto", found.notes["enclave-start"])


@pytest.mark.parametrize("name", ["benchmarks", "slowdown", "unhardened"])
def test_the_recorded_builds_were_optimised_releases(name):
    provenance = recorded(FOLDER / f"{name}.json").provenance
    options = provenance.options
    assert (options["CFG_CC_OPT_LEVEL"], options["TF_A_BUILD"]) == ("2", "release")
    assert not {"CFG_TEE_CORE_DEBUG", "CFG_CRYPTO_WITH_CE"} & options.keys()
    assert ("CFG_CORE_WORKAROUND_SPECTRE_BP" in options) == (name != "unhardened")
    assert {"optee", "tf-a", "qemu", "gcc", "libteec1"} <= provenance.versions.keys()
    assert {"bl31.bin", "tee-pager_v2.bin", "linux"} <= provenance.booted.keys()
