"""The registry of benchmarks, and the table that sets them beside OP-TEE's."""

import re

import pytest

from bulkhead.benchmarks import optee, start
from bulkhead.benchmarks.groups import GROUPS, SETS, chosen
from bulkhead.build.optee_images import VARIABLE
from bulkhead.build.optee_programs import BuiltTa
from bulkhead.cli.main import main
from bulkhead.errors import RigError
from bulkhead.regression.cases import Case
from bulkhead.regression.compare import Policy, compare
from bulkhead.results.aims import AIMS
from bulkhead.results.beside_optee import rows_beside, table_beside
from bulkhead.results.optee import FOLDER, recorded
from bulkhead.results.run import BenchmarkResult, RunRecord


def result(name, median, unit="instructions"):
    return BenchmarkResult(name=name, unit=unit, samples=9, median=median, p99=median, max=median)


def test_each_name_means_one_thing():
    sets = [name for group in GROUPS for name in (group.name, *group.parts)]
    names = [*SETS["all"], *sets, "all", "guarded"]
    assert len(names) == len(set(names))
    assert [group for group, _ in chosen(["all"])] == list(GROUPS)
    assert set(SETS["kernel"]) == AIMS.keys()
    assert set(SETS["all"]) - set(SETS["guarded"]) == {*SETS["io"], *SETS["rig"]}


def test_the_table():
    theirs = (result("psci", 240), result("syscall", 707), result("syscall/flag", 1212))
    optee = recorded().model_copy(update={"results": theirs})
    ours = [result("psci", 80), result("syscall", 101), result("local-message-64", 7)]
    text = "\n".join(table_beside(rows_beside([*ours, result("polling/1", 9)], optee), optee, []))
    assert re.sub(" +", " ", text).splitlines()[1:4] == [
        "psci 80 80 80 240 3.0 80 met",
        "syscall 101 101 101 707 7.0 100 NOT MET",
        "local-message-64 7 7 7 none 150 met",
    ]
    assert ", recorded on " in text
    assert "syscall/flag takes 1,212, 12.0 times ours" in text
    assert text.endswith("Aims met: 2 of 3.")


def test_a_ratio_comes_with_its_caveats():
    optee = recorded()

    def text(name, **changes):
        record = RunRecord.model_construct(**optee.provenance.model_dump() | changes)
        return "\n".join(table_beside(rows_beside([result(name, 50)], optee), optee, [record]))

    lean = recorded(FOLDER / "unhardened.json").result("syscall").median
    assert f"hardening: syscall {lean:,.0f} ({lean / 50:.1f} times ours)." in text("syscall")
    assert "no workarounds against speculation" in text("round-trip/64")
    assert "speculation" not in text("local-message-64")
    assert "different builds" not in text("syscall")
    assert "different builds of QEMU." in text("syscall", versions={"qemu": "0.1"})
    assert "different builds of Linux." in text("syscall", booted={"linux": "00"})


def test_both_sides_name_their_algorithms():
    text = "\n".join(
        table_beside(rows_beside([result("enclave-start", 9)], recorded()), recorded(), [])
    )
    assert re.search(r"ours: Ed25519 and .*\n.*OP-TEE's: .*RSA-\d+ .*SHA-256", text)


def test_a_recording_without_its_notes_still_makes_a_table():
    optee = recorded().model_copy(update={"notes": {}})
    rows = rows_beside([result("syscall", 9), result("enclave-start", 9)], optee)
    text = "\n".join(table_beside(rows, optee, []))
    assert "times ours: another way to do it." in text
    assert "None" not in text


def test_only_instructions_are_set_beside_op_tee():
    assert not rows_beside([result("psci", 80, "ns"), result("psci", 80, "cycles")], recorded())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["psci"], "there is no such folder"),
        (["psci", "--clock=realtime"], "OP-TEE takes no --clock"),
        (["fan-out"], "OP-TEE has none of these"),
        (["slowdown"], "bench slowdown --system optee"),
    ],
)
def test_images_that_cannot_be_used_are_refused(capsys, tmp_path, words, cause):
    assert main(["bench", *words, f"--optee={tmp_path}/images", f"--runs={tmp_path}"]) == 2
    assert cause in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_images_in_the_environment_do_not_stop_what_op_tee_lacks(monkeypatch, capsys, tmp_path):
    def ours(*_):
        raise RigError("ours was begun")

    monkeypatch.setenv(VARIABLE, str(tmp_path))
    monkeypatch.setattr("bulkhead.cli.bench.find_images", lambda _: None)
    monkeypatch.setattr(optee, "build_ta", lambda *_: BuiltTa(bytes(70_000), b""))
    monkeypatch.setattr(start, "_padding", ours)
    words = ["bench", "start/16384", f"--runs={tmp_path}"]
    assert main(words) == 3
    assert "ours was begun" in capsys.readouterr().err
    assert main([*words, f"--optee={tmp_path}"]) == 2
    assert "the smallest TA that this kit links has 70,000 B" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "now", "status"),
    [
        ("enclave-start", 1_035_000, "same"),
        ("enclave-start", 1_045_000, "regression"),
        ("between/64", 1_035_000, "regression"),
    ],
)
def test_only_what_keys_move_is_allowed_more(name, now, status):
    known = {"name": name, "benchmark": name, "outcome": "held", "qemu": "7.2", "linux": "6.12"}
    sides = ([Case(**known, counts={"median_instructions": each})] for each in (1_000_000, now))
    assert compare(*sides, Policy()).findings[-1].status == status
