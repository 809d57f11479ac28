"""The attacks on OP-TEE, judged from the consoles that are recorded with their results."""

import json
import re

import numpy as np
import pytest

from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.experiments.attack import attack_names, find_attack, read_attack
from bulkhead.experiments.optee_attack_judge import judge_account, outcome_of
from bulkhead.experiments.optee_console import Account
from bulkhead.paths import ATTACKS
from bulkhead.results.optee_attacks import RECORDED, recorded

NAMES = ["heap-drain", "ipc-block", "malicious-elf"]
OUT_OF_MEMORY = "0xffff000c"


@pytest.fixture(autouse=True)
def _no_images(monkeypatch, tmp_path):
    monkeypatch.delenv("BULKHEAD_OPTEE", raising=False)
    monkeypatch.chdir(tmp_path)


def consoles(name):
    return [(RECORDED / f"{name}{kind}.txt").read_text() for kind in ("", ".baseline")]


def judged(name, attacked, baseline):
    attack = find_attack(name).on_optee()
    found = judge_account(attack, Account(attacked.splitlines()), baseline=False)
    without = judge_account(attack, Account(baseline.splitlines()), baseline=True)
    return (*outcome_of(found, without), found)


def edited(text, old, new, count=0):
    changed, times = re.subn(old, new, text, count=count)
    assert times
    return changed


def test_every_attack_that_runs_on_optee_is_recorded():
    assert [name for name in attack_names() if find_attack(name).spec.optee] == NAMES
    assert sorted(path.stem for path in RECORDED.glob("*.json")) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_recorded_result_follows_from_its_consoles(name):
    result, (attacked, baseline) = recorded(name), consoles(name)
    outcome, sentence, found = judged(name, attacked, baseline)
    assert (outcome, sentence) == ("breached", result.sentence)
    assert (result.outcome, result.metrics) == (outcome, found.metrics)
    assert result.series == Account(attacked.splitlines()).series()
    attack = find_attack(name).on_optee()
    assert result.attack.parameters == attack.values
    assert result.attack.difference == attack.spec.optee.difference


def test_the_victim_fails_only_while_the_heap_is_full():
    series = recorded("heap-drain").series
    times_s = [each.time_s for each in series.levels]
    for refusal in series.refusals:
        level = series.levels[np.searchsorted(times_s, refusal.time_s) - 1]
        assert level.heap_bytes > 0.95 * series.heap_capacity_bytes
    assert {each.step for each in series.refusals} == {"message", "session", "map", "start"}
    assert series.refusals[-1].time_s < series.jobs[-10].release_s


def test_each_refill_of_the_budget_goes_to_the_peer():
    series = recorded("ipc-block").series
    stuck, *later = [each for each in series.jobs if each.finish_s is None]
    assert stuck.start_s is not None
    assert len(later) > 20
    for job in later:
        assert job.start_s is None
        turns = [it for it in series.turns if job.release_s < it.end_s <= job.release_s + 0.1]
        assert sum(each.cpu_s for each in turns) == pytest.approx(0.03, abs=0.005)


def test_refusing_a_forged_image_takes_time_in_proportion_to_its_size():
    loads = recorded("malicious-elf").series.loads
    forged = [each for each in loads if each.image == "forged"]
    assert {each.status for each in forged} == {"security"}
    assert np.corrcoef([it.bytes for it in forged], [it.cost_s for it in forged])[0, 1] > 0.999
    [unsigned] = [each for each in loads if each.image == "unsigned"]
    assert unsigned.bytes == forged[-1].bytes
    assert unsigned.cost_s < forged[-1].cost_s / 20


def test_the_victim_is_refused_only_while_the_largest_image_is_hashed():
    series = recorded("malicious-elf").series
    before, largest = [each for each in series.loads if each.image == "forged"][-2:]
    assert series.refusals
    assert all(before.time_s < each.time_s < largest.time_s for each in series.refusals)


@pytest.mark.parametrize("name", ["heap-drain", "malicious-elf"])
def test_a_victim_that_is_served_is_not_reproduced_whatever_the_payload_says(name):
    attacked, baseline = consoles(name)
    assert judged(name, edited(attacked, OUT_OF_MEMORY, "0"), baseline)[0] == "not-reproduced"


def test_a_call_that_is_cut_off_in_time_is_not_reproduced():
    baseline = consoles("ipc-block")[1]
    before, onset, after = re.split(r"victim: onset (\d+) attacked=0\n", baseline)
    after = edited(edited(after, "call=0", "call=0xffff0002"), r"cpu_us=\d+", "cpu_us=5000")
    turned = f"victim: onset {onset} attacked=1\npayload: turned {onset} status=0\n"
    assert judged("ipc-block", before + turned + after, baseline)[0] == "not-reproduced"


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        *((name, r"victim: end.*\n", "", "did not run to its end") for name in NAMES),
        *((name, "number=3 enter=0", "number=3 enter=0x1", "beforehand") for name in NAMES),
        ("heap-drain", "refused=0", "refused=1", "Regions that Linux registered: 0"),
        ("heap-drain", r".*pages=1 refused=1\n", "", "of one page refused: 0"),
        ("heap-drain", r" heap=\d+", " heap=30000", "says its heap grew: 0"),
        ("ipc-block", r"(turned \d+) status=0", r"\1 status=0xffff000d", "the peer took: 0"),
        ("ipc-block", r"victim: job \d+ number=11\n", "", "after it turned: 0"),
        ("ipc-block", r"victim: turn.*\n", "", "its calls then took: 0"),
        ("malicious-elf", r"(genuine=\d+) status=0", r"\1 status=0xffff000f", "genuine image: 0"),
        ("malicious-elf", "status=0xffff000f", "status=0xffff0008", "OP-TEE's checks: 0"),
    ],
)
def test_there_is_no_verdict_without_evidence(name, old, new, cause):
    attacked, baseline = consoles(name)
    outcome, sentence, _ = judged(name, edited(attacked, old, new), baseline)
    assert outcome == "error"
    assert cause in sentence


@pytest.mark.parametrize("name", NAMES)
def test_nor_if_the_attack_never_began_or_the_victim_fails_without_it(name):
    attacked, baseline = consoles(name)
    assert judged(name, baseline, baseline)[0] == "error"
    wrong = edited(baseline, "number=30 enter=0 call=0", "number=30 enter=0 call=0x1")
    stuck = edited(baseline, r"victim: done \d+ number=(2|3)\d .*\n", "")
    for unsound in (wrong, stuck, ""):
        outcome, sentence, _ = judged(name, attacked, unsound)
        assert outcome == "error"
        assert "fails with no attack as well" in sentence


def test_a_forged_image_that_starts_is_a_breach():
    attacked, baseline = consoles("malicious-elf")
    attacked = edited(edited(attacked, OUT_OF_MEMORY, "0"), "status=0xffff000f", "status=0", 1)
    outcome, sentence, _ = judged("malicious-elf", attacked, baseline)
    assert (outcome, sentence) == ("breached", "Images that started and were not genuine: 1.")


def test_with_no_images_the_result_is_marked_as_recorded(capsys, tmp_path):
    assert main(["attack", "run", "ipc-block", "--system", "optee"]) == 1
    said = capsys.readouterr().out
    assert re.match(r"ipc-block \(OP-TEE 4\.10\.0 .*, recorded on [\d-]+\): breached", said)
    assert "RT-TEE" in said
    assert "Nothing was run" in said
    assert main(["attack", "run", "heap-drain", "--system", "optee", "--json"]) == 1
    summary = json.loads(capsys.readouterr().out)
    assert (summary["recorded"], summary["run"], summary["outcome"]) == (True, None, "breached")
    assert not list(tmp_path.iterdir())


def test_the_list_has_the_recorded_outcomes(capsys):
    assert main(["attack", "list"]) == 0
    assert len(re.findall("--system optee: breached .*recorded on", capsys.readouterr().out)) == 3
    assert main(["attack", "list", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)["attacks"]
    outcomes = {it["name"]: it["optee"]["recorded"]["outcome"] for it in listed if it["optee"]}
    assert outcomes == dict.fromkeys(NAMES, "breached")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cpu-hog", "does not run on OP-TEE. These do: heap-drain, ipc-block, malicious-elf"),
        ("heap-drain --flight", "no flight"),
        ("heap-drain --clock realtime", "OP-TEE takes no --clock realtime"),
        ("heap-drain --set per_second=30000", "has no parameter 'per_second'"),
        ("heap-drain --set largest_pages=256", "recorded only with seed 0 largest_pages=1024"),
        ("heap-drain --seed 1", "recorded only with seed 0"),
        ("heap-drain --record here", "need a run of OP-TEE"),
        ("heap-drain --record here --sweep largest_pages=256,512", "takes no --sweep"),
        ("heap-drain --optee nowhere", "nowhere: there is no such folder"),
        ("heap-drain --optee nowhere --system bulkhead", "go with --system optee"),
    ],
)
def test_bad_input(capsys, words, message):
    assert main(["attack", "run", "--system", "optee", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_drone_does_not_fly_on_optee(capsys):
    assert main(["fly", "--system", "optee"]) == 2
    assert "the drone's programs do not run on OP-TEE" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("drain $largest_pages", "drain $largest_extents", "must start a parameter's name"),
        ("default = 1024", "default = 1", "outside the range"),
        ('victim = "services"', 'victim = "nobody"', "calls"),
    ],
)
def test_a_bad_optee_table(tmp_path, old, new, message):
    text = (ATTACKS / "heap-drain/attack.toml").read_text()
    line = text[: text.index(old)].count("\n") + 1
    (tmp_path / "attack.toml").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=rf"attack\.toml:{line}: .*{message}"):
        read_attack(tmp_path)
