"""The hunt's search, against made-up measurements, and what it leaves out."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from bulkhead.cli.main import main
from bulkhead.errors import RigError
from bulkhead.experiments.attack import find_attack, read_attack
from bulkhead.experiments.experiment import Experiment
from bulkhead.experiments.hunt import Search, Trial, describe, survey, worst_first
from bulkhead.paths import ATTACKS

NAMES = ("page-hog", "spawn-bomb", "teardown-stall", "topic-flood")


def search(count, lateness, seed=0, fits=lambda case: True):
    def measure(cases):
        return [Trial(case, lateness({each.name: each for each in case})) for case in cases]

    return list(Search([find_attack(name) for name in NAMES], fits, seed).run(count, measure))


def ridge(attacks):
    """Highest where two attacks meet, with a parameter of each far from its default."""
    flood, hog = attacks.get("topic-flood"), attacks.get("page-hog")
    height = 10 + flood.values["message_bytes"] if flood else 0
    return height + (500 + 500 * (hog.values["stride_pages"] > 10_000) if flood and hog else 0)


@pytest.mark.parametrize("seed", range(5))
def test_it_climbs_to_a_combination_and_its_parameters(seed):
    assert worst_first(search(120, ridge, seed))[0].lateness_instructions == 10 + 1024 + 1000


def test_the_seed_alone_decides_the_cases():
    first, again, other = (search(20, ridge, seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("count", [1, 2, 5, 6, 61])
def test_it_makes_as_many_trials_as_asked_and_none_twice(count):
    trials = search(count, ridge)
    assert len(trials) == len({describe(each.case) for each in trials}) == count


def test_every_attack_is_first_tried_alone():
    assert sorted(each.name for trial in search(6, ridge)[:4] for each in trial.case) == [*NAMES]


def test_cases_are_within_the_ranges_and_fit_together():
    def fits(case):
        return not {"page-hog", "spawn-bomb"} <= {each.name for each in case}

    cases = [each.case for each in search(200, len, fits=fits)]
    assert all(map(fits, cases))
    assert max(map(len, cases)) == 3
    assert all(len({each.name for each in case}) == len(case) for case in cases)
    attacks = [each for case in cases for each in case]
    assert len({each.delay_us for each in attacks}) > 100
    for attack in attacks:
        for key, parameter in attack.spec.parameters.items():
            assert parameter.min <= attack.values[key] <= parameter.max


def test_it_ends_when_nothing_new_fits():
    assert len(search(50, ridge, fits=lambda case: False)) == len(NAMES)


def test_of_two_equals_the_one_with_evidence_is_the_worst():
    robbed, sound = Trial((), 7, lacks_evidence=True), Trial((), 7)
    assert worst_first([Trial((), 6), robbed, sound])[0] is sound


def test_a_miss_is_worse_than_any_lateness():
    missed = Trial((), 1, deadline_misses=1)
    assert worst_first([Trial((), 9000), missed])[0] is missed


def test_attacks_that_outrank_or_clash_are_left_out(tmp_path):
    for name in ("attack.toml", "rules.toml", "receiver.c"):
        (tmp_path / name).write_text((ATTACKS / "irq-storm" / name).read_text())
    twin = replace(read_attack(tmp_path), name="twin")
    storm, hog, block = map(find_attack, ("irq-storm", "page-hog", "ipc-block"))

    ground = survey(Experiment(tmp_path), [storm, hog, block, twin])
    assert ground.attacks == (storm, hog, twin)
    assert set(ground.left_out) == {"ipc-block", "irq-storm + twin"}
    assert "vendor outranks" in ground.left_out["ipc-block"]
    assert "'radio' is already defined" in ground.left_out["irq-storm + twin"]
    assert ground.fits((storm, hog))
    assert not ground.fits((storm, hog, twin))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--trials 0", "--trials must be 1 or more"),
        ("--clock realtime", "need lockstep"),
        ("--cores 2", "need one core"),
        ("--attack page-hug", "did you mean"),
        ("--attack ipc-block", "no attack is left to hunt with"),
    ],
)
def test_bad_arguments(tmp_path, capsys, words, message):
    assert main(["attack", "hunt", *words.split(), "--runs", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "line"),
    [("", "2 pairs that clash"), ("--attack irq-storm --attack cpu-hog", "a + b: both need aux")],
)
def test_pairs_that_clash_are_only_counted_unless_attacks_were_named(
    monkeypatch, capsys, words, line
):
    def stop(*_):
        raise RigError("enough")

    left_out = {"c": "it needs a flight", "a + b": "both need aux", "a + d": "too much CPU"}
    monkeypatch.setattr("bulkhead.cli.attack.survey", lambda *_: SimpleNamespace(left_out=left_out))
    monkeypatch.setattr("bulkhead.cli.attack.hunt", stop)
    assert main(["attack", "hunt", *words.split()]) == 3
    said = capsys.readouterr().out
    assert "Left out: c: it needs a flight" in said
    assert f"Left out: {line}" in said
    assert ("too much CPU" in said) == bool(words)
