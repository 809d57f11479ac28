"""The page that redraws the dissertation's evaluation, and OP-TEE's side in any report."""

import json
import re
from datetime import UTC, datetime
from html import unescape

import pyarrow as pa
import pytest

from bulkhead.benchmarks.groups import SETS, chosen
from bulkhead.build.size import lines_by_level, privileged_lines
from bulkhead.build.switched import moved_by_the_monitor, moved_in
from bulkhead.cli import main as cli
from bulkhead.errors import RigError
from bulkhead.experiments.attack import find_attack
from bulkhead.papers import catalogue, code, missing_commands, write_papers
from bulkhead.papers.exhibits import evaluation
from bulkhead.papers.shelf import Shelf
from bulkhead.paths import ROOT
from bulkhead.results import optee, optee_attacks
from bulkhead.results.influx.run_points import heading, recording
from bulkhead.results.published import published
from bulkhead.results.report import write_report
from bulkhead.results.run import BenchmarkResult, Clause, Overhead

ATTACKS = {"heap-drain": "2.2-left", "malicious-elf": "2.2-right", "ipc-block": "2.3"}


def day(number):
    return datetime(2026, 3, number, tzinfo=UTC)


def result(name, median, unit="instructions", against=None, ratio=None):
    overhead = Overhead(against=against, ratio=ratio, interval=None) if against else None
    figures = {"median": median, "p99": median + 1, "max": median + 2, "overhead": overhead}
    return BenchmarkResult(name=name, unit=unit, samples=9, **figures)


def text_of(html):
    """Cells end in bars, so that a row can be matched whole."""
    html = re.sub(r"</t[dh]>", "|", re.sub(r"<style.*?</style>", "", html, flags=re.DOTALL))
    return re.sub(r" ?\| ?", "|", " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split()))


@pytest.fixture
def measure(make_run):
    def make(*results, on=1, **changes):
        return make_run("benchmark", tables=False, results=results, started=day(on), **changes)

    return make


@pytest.fixture
def on_optee(make_run):
    def make(kind, **changes):
        versions = {"optee": "9.9.9", "tf-a": "8.8"}
        fixed = {"system": "optee", "rules": {}, "versions": versions, "ticks_per_second": 10**6}
        return make_run(kind, tables=False, **fixed | changes)

    return make


@pytest.fixture
def resisted(on_optee):
    """A run in which OP-TEE stood up to heap-drain."""
    kept = optee_attacks.recorded("heap-drain")
    run = on_optee("bench", attacks=(kept.attack,))
    changes = {"outcome": "not-reproduced", "sentence": "The heap was spared."}
    changes["provenance"] = optee.Provenance.of(run.record)
    run.save_file(optee_attacks.RUN_FILE, kept.model_copy(update=changes).to_json().encode())
    return run


@pytest.fixture
def page(tmp_path, monkeypatch):
    """The text of one section. The others are left undrawn, as that takes the time."""

    def section(runs, name):
        for other in catalogue.ENTRIES.keys() - {name}:
            monkeypatch.setitem(catalogue.ENTRIES, other, catalogue.Entry([]))
        write_papers(runs, path := tmp_path / "papers.html")
        monkeypatch.undo()
        found = re.search(rf'<section id="{name}".*?</section>', path.read_text(), re.DOTALL)
        assert "<script" not in found[0]
        return text_of(found[0])

    return section


def test_every_table_and_figure_with_published_numbers_is_an_exhibit():
    exhibits = evaluation().exhibits
    assert [each.id for each in exhibits] == list(catalogue.ENTRIES)
    rows = [*published("partee").results, *published("ringmaster").results]
    numbered = {row.source for row in rows if row.source.startswith(("Table", "Figure"))}
    assert numbered <= {each.label for each in exhibits}
    assert all(each.stated for each in exhibits if each.cites)


def test_with_no_runs_each_figure_names_a_command_that_exists(tmp_path, capsys):
    assert cli.main(["report", "--papers", "--json", f"--runs={tmp_path}"]) == 0
    said = json.loads(capsys.readouterr().out)
    text, manual = text_of((tmp_path / "papers.html").read_text()), ROOT / "docs/reports.md"
    assert len(said["missing"]) == 13
    for command in said["missing"]:
        assert f"{command} makes it" in text
        assert f"`{command.removeprefix('bulkhead ')}`" in manual.read_text()
        _, verb, name, *rest = command.split()
        assert chosen([name]) if verb == "bench" else find_attack(rest[0])
    assert text.count("values are not published in the text") == 11
    assert "PARTEE, Pi 4B|published|under 1,000|35,311|6,997|43,308|under 36,311|" in text
    assert "open|9.93|14.31|934.94|12.67|16.78|721.52|1.17|1.40|1.5|4.93|7.95|32.61|" in text
    assert "QEMU|ours|17,701|64,103|" in text
    assert "OP-TEE leaves out its headers" in text


def test_run_missing_makes_only_what_is_missing_and_goes_on_after_a_failure(
    make_pair, tmp_path, monkeypatch, capsys
):
    runs, asked = make_pair(name="heap-drain"), []

    def dispatch(words):
        asked.append(" ".join(words[:-1]))
        print("Chatter")
        if len(asked) == 1:
            raise RigError("QEMU died")
        return 0

    monkeypatch.setattr(cli, "dispatch", dispatch)
    monkeypatch.setattr("bulkhead.cli.report.write_papers", lambda *_, **__: None)
    words = ["report", "--papers", "--run-missing", "--json", f"--runs={tmp_path / 'runs'}"]
    assert cli.main(words) == 3
    assert asked == missing_commands(runs)
    assert set(missing_commands([])) - set(asked) == {"attack run heap-drain"}
    out, err = capsys.readouterr()
    assert len(json.loads(out)["missing"]) == len(asked)
    assert "QEMU died" in err


def test_run_missing_ends_when_it_is_interrupted(tmp_path, monkeypatch):
    asked = []

    def dispatch(words):
        asked.append(words)
        error = RigError("interrupted")
        error.__context__ = KeyboardInterrupt()
        raise error

    monkeypatch.setattr(cli, "dispatch", dispatch)
    assert cli.main(["report", "--papers", "--run-missing", f"--runs={tmp_path}"]) == 3
    assert len(asked) == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--run-missing", "is for --papers"),
        ("--papers --detail 3", "takes no --detail"),
        ("--papers --run-missing some", "takes no RUN"),
        ("--papers absent", "not a run"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, capsys, words, cause):
    assert cli.main(["report", *words.split(), f"--runs={tmp_path}"]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_newest_complete_count_is_set_against_the_recorded_one(measure, page):
    theirs = optee.recorded().result("syscall").median
    runs = [
        measure(result("syscall", 50), on=2),
        measure(result("syscall", 70), result("psci", 81), on=1),
        measure(result("syscall", 1), on=3, complete=False),
        measure(result("syscall", 2), on=4, replay_of="another"),
        measure(result("syscall", 3, "ns"), on=5, clock="realtime"),
    ]
    text = page(runs, "optee")
    assert "|OP-TEE, recorded|" in text
    assert f"|{theirs:,.0f}|50|{theirs / 50:.1f}|100|met|" in text
    assert re.search(r"\|81\|[\d.]+\|80\|NOT MET\|", text)
    assert [run.folder.name in text for run in runs] == [True, True, False, False, False]
    assert f"{optee.recorded().result('message-64/mapped').median:,.0f}, recorded" in text
    assert "different builds of Linux and QEMU" in text
    lean = optee.recorded(optee.FOLDER / "unhardened.json").result("syscall").median
    assert f"syscall {lean:,.0f} ({lean / 50:.1f} times ours)" in text
    assert "Unit: instructions" in text
    assert "Lockstep clock on QEMU" in text


def test_a_run_of_optee_replaces_only_the_results_that_it_has(measure, on_optee, page):
    found = {"results": (result("syscall", 5000),), "notes": {"syscall": "a call"}}
    theirs = on_optee("benchmark", started=day(9), **found)
    text = page([measure(result("syscall", 50)), theirs], "optee")
    assert "|5,000, measured|50|100.0|" in text
    assert f"|{optee.recorded().result('psci').median:,.0f}, recorded|" in text
    assert "OP-TEE 9.9.9 with TF-A 8.8: measured on 2026-03-09" in text


def test_an_older_result_does_not_hide_a_newer_failure(measure, page):
    clause = Clause(name="syscall", kind="evidence", held=False, sentence="<script>No work.")
    failed = measure(on=2, verdict="error", clauses=(clause,))
    text = page([measure(result("syscall", 50)), failed], "optee")
    assert f"Failed in {failed.folder.name}: <script>No work." in text


def test_the_newest_whole_pair_wins_whatever_its_outcome(make_pair):
    def pair(on, outcome):
        runs = make_pair(name="heap-drain", outcome=outcome, tables=False)
        return [run.saved(started=day(on)) for run in runs]

    older, newer, unfinished, halved = (
        pair(1, "held"),
        pair(2, "error"),
        pair(3, None),
        pair(4, "held"),
    )
    assert Shelf([*newer, *older, *unfinished, *halved[1:]]).pair("heap-drain") == newer[:2]


@pytest.mark.parametrize("attack", ATTACKS)
def test_an_attack_shows_optee_as_recorded_and_apart_from_the_control(make_pair, page, attack):
    kept = optee_attacks.recorded(attack)
    text = page(make_pair(name=attack), f"figure-{ATTACKS[attack]}")
    title = f"OP-TEE {kept.provenance.versions['optee']} (recorded)"
    assert f"{title} {kept.outcome} {kept.sentence}" in text
    assert text.count(title) > 1  # its card and its charts
    assert ("and 8 ms on Bulkhead" in text) == (attack == "malicious-elf")
    assert "The control is not OP-TEE" in text
    assert text.count("Control: Bulkhead less one defence (run") > 1


def test_the_dearest_forgery_may_be_one_of_the_right_size(make_pair, page):
    runs = make_pair(name="malicious-elf")
    for run in runs:
        loads = run.table("loads")
        offered = {"time_s": 2.5, "program": "lodger", "bytes": 7000, "payer": "linux"}
        more = [("hash", 0.042), ("hash", 0.041), ("limit", 0.5)]
        rows = [offered | {"status": status, "cost_s": cost_s} for status, cost_s in more]
        run.save_table("loads", pa.Table.from_pylist(loads.to_pylist() + rows, loads.schema))
    assert "and 42 ms on Bulkhead" in page(runs, "figure-2.2-right")


def test_an_attack_that_was_run_on_optee_replaces_the_recorded_one(resisted, page):
    text = page([resisted], "figure-2.2-left")
    assert "OP-TEE 9.9.9 (measured) not-reproduced The heap was spared." in text
    assert "recorded" not in text
    (resisted.folder / optee_attacks.RUN_FILE).write_text("{")
    assert "(recorded)" in page([resisted], "figure-2.2-left")


def test_a_flight_that_lost_its_tables_says_so(make_pair, page):
    whole = page(make_pair("flight", name="blocked-obstacles"), "figure-2.11")
    assert "The closest approach" in whole
    lost = page(make_pair("flight", name="blocked-obstacles", tables=False), "figure-2.11")
    assert "have lost what the figure is drawn from" in lost


@pytest.mark.parametrize(
    ("group", "name", "baseline", "exhibit", "row"),
    [
        ("compute", "compute-hanoi", "native", "figure-2.13", "|200|250|251|252|1.250|"),
        ("coreutils", "cat-16k", "native", "figure-3.9", "|200|250|251|252|1.250|"),
        ("unixbench", "fstime-write", "native", "figure-3.10", "|200|250|251|252|1.250|"),
        ("slowdown", "linux-spin", "bare", "figure-2.12", "|200|250|251|252|+25.000%|"),
        ("io", "null", "native", "table-3.2", "|native|200|250|251|252|1.25|"),
    ],
)
def test_a_ratio_is_drawn_and_the_rest_of_its_group_asked_for(
    measure, page, group, name, baseline, exhibit, row
):
    against = f"{name}/{baseline}"
    run = measure(result(against, 200), result(name, 250, against=against, ratio=1.25))
    text = page([run], exhibit)
    assert name + row in text
    assert f"bulkhead bench {group}" in text
    assert ("OP-TEE (recorded)" in text) == (group == "slowdown")
    assert ("published range" in text) == (group == "unixbench")


def test_message_latency_has_optee_only_beside_instructions(measure, page):
    counted = measure(*(result(name, 700) for name in SETS["messages"]))
    text = page([counted], "figure-2.14")
    assert "Between partitions|700|700|" in text
    assert "OP-TEE (recorded)|" in text
    assert "makes it" not in text
    in_ns = (result(f"{path}/64", 9, "ns") for path in ("between", "round-trip"))
    timed = measure(*in_ns, on=2, clock="realtime")
    text = page([counted, timed], "figure-2.14")
    assert "Between partitions|9|" in text
    assert "OP-TEE" not in text
    assert "700" not in text


def test_the_levels_share_out_the_privileged_lines():
    lines = lines_by_level()
    assert lines["EL3"] + lines["S-EL1"] == privileged_lines()
    assert min(lines.values()) > 100


def test_the_registers_are_read_from_machine_code():
    moved = moved_in(" 0:\tmrs\tx0, far_el1\n 4:\tmsr\telr_el1, x1\n 8:\tstp\tx2, x3, [x4, #16]\n")
    assert (moved.saved, moved.loaded) == ({"far_el1", "x2", "x3"}, {"elr_el1"})
    real = moved_by_the_monitor()
    assert {"sctlr_el1", "vbar_el1", "x30"} <= real.saved & real.loaded
    assert "q0" not in real.saved


def test_without_the_compiler_the_published_counts_are_still_shown(page, monkeypatch):
    def lacking(**_):
        raise RigError("no such compiler")

    monkeypatch.setattr(code, "lines_by_level", lacking)
    text = page([], "table-2.1")
    assert "no such compiler" in text
    assert "|35,311|" in text


def test_an_ordinary_report_marks_what_is_recorded(make_pair, measure, tmp_path):
    runs = [*make_pair(name="heap-drain"), measure(result("syscall", 50))]
    runs.append(measure(result("linux-spin/bare", 9)))
    runs.append(measure(result("psci", 77, "ns"), clock="realtime"))
    write_report(runs, path := tmp_path / "report.html")
    text, theirs = text_of(path.read_text()), optee.recorded().result("syscall").median
    assert f"|50|51|52|{theirs:,.0f} recorded|{theirs / 50:.1f}|" in text
    assert text.count("OP-TEE's median") == 1
    assert optee_attacks.recorded("heap-drain").sentence in text
    assert "OP-TEE's heap" in text


def test_a_run_of_optee_is_never_called_bulkhead_or_held_or_damaged(resisted, on_optee, tmp_path):
    baseline = on_optee("bench", attacks=resisted.record.attacks, baseline=True)
    write_report([resisted, baseline], path := tmp_path / "report.html")
    text = text_of(re.sub("<script>.*", "", path.read_text(), flags=re.DOTALL))
    assert re.search(r"\|heap-drain\|OP-TEE\|.{4}not-reproduced\|", text)
    assert "OP-TEE 9.9.9 (measured)" in text
    assert text.count("heap-drain on OP-TEE") == 1
    assert "with no attack: held" in text
    assert "damaged" not in text
    [row] = heading(resisted, 1).columns.to_pylist()
    assert (row["verdict"], row["held"]) == ("not-reproduced", 0)
    assert {each.measurement for each in recording(resisted)} <= {"marks"}
