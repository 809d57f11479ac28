"""`bulkhead compare`, on runs whose records are written here."""

import json
from datetime import UTC, datetime
from itertools import combinations

import pytest

from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.paths import DATASETS
from bulkhead.regression.cases import load_cases, runs_at, save_baseline
from bulkhead.regression.compare import Policy, compare
from bulkhead.results.interval import ratio_interval
from bulkhead.results.run import Run, RunRecord, new_run_folder

RECORD = {
    "complete": True,
    "verdict": "held",
    "sentence": "So it went.",
    "system": "bulkhead",
    "seed": 0,
    "clock": "lockstep",
    "started": datetime(2026, 1, 1, tzinfo=UTC),
    "commit": "abc",
    "versions": {"qemu": "version 7.2.22"},
    "booted": {"linux": "1" * 64},
    "linux_path": "Image",
    "rules": {},
    "critical_partition": None,
    "critical_programs": (),
}
OTHER_LINUX = {"booted": {"linux": "2" * 64}}
OTHER_QEMU = {"versions": {"qemu": "version 10.0.2"}}
POINT_RELEASE = {"versions": {"qemu": "version 7.2.23"}}


def benchmark(median=1000, p99=1100, name="message-64", unit="instructions", **changes):
    result = {"name": name, "unit": unit, "samples": 9, "median": median, "p99": p99, "max": 9999}
    clock = "lockstep" if unit == "instructions" else "realtime"
    return {
        "kind": "benchmark",
        "benchmarks": [name],
        "results": [result],
        "clock": clock,
    } | changes


def attack(name="heap-drain", size=1, **changes):
    told = dict.fromkeys(("title", "adversary", "source", "difference", "figure"), "")
    attacks = [{"name": name, "parameters": {"size": size}, **told}]
    return {"kind": "bench", "attacks": attacks, **changes}


def paired(role, outcome, **changes):
    return attack(pair={"id": "1", "role": role, "outcome": outcome}, **changes)


@pytest.fixture
def folder(tmp_path):
    def of(*records):
        runs = new_run_folder(tmp_path, "set")
        for record in records:
            Run(new_run_folder(runs, "run"), RunRecord.model_validate(RECORD | record)).saved()
        return runs

    return of


@pytest.fixture
def changes(folder):
    """The status of whatever is not the same, by subject."""

    def between(before, after, **policy):
        found = compare(load_cases(folder(*before)), load_cases(folder(*after)), Policy(**policy))
        return {each.subject: each.status for each in found.findings if each.status != "same"}

    return between


@pytest.mark.parametrize(
    ("after", "policy", "due"),
    [
        (benchmark(1020, 1210), {}, {}),
        (benchmark(1021), {}, {"median_instructions": "regression"}),
        (benchmark(1021), {"tolerance_percent": 3}, {}),
        (benchmark(1001), {"tolerance_percent": 0}, {"median_instructions": "regression"}),
        (benchmark(979), {}, {"median_instructions": "improvement"}),
        (benchmark(p99=1211), {}, {"p99_instructions": "regression"}),
    ],
)
def test_counts_are_held_to_their_tolerance(changes, after, policy, due):
    assert changes([benchmark()], [after], **policy) == due


@pytest.mark.parametrize(
    ("metric", "was", "within", "beyond"),
    [
        ("deadline_misses", 0, 0, 1),
        ("worst_lateness_instructions", 1200, 3700, 3701),
        ("min_clearance_m", 4.0, 3.5, 3.4),
        ("min_clearance_m", 4.0, 4.0, None),
    ],
)
def test_so_are_the_metrics_of_a_defended_run(changes, metric, was, within, beyond):
    before, good, bad = ([attack(metrics={metric: value})] for value in (was, within, beyond))
    assert changes(before, good) == {}
    assert changes(before, bad) == {metric: "regression"}


@pytest.mark.parametrize("drift", [{}, OTHER_LINUX, OTHER_QEMU])
@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (attack(), attack(verdict="breached"), "regression"),
        (attack(), attack(verdict="error", complete=False), "regression"),
        (attack(verdict="breached"), attack(verdict="error"), "regression"),
        (attack(verdict="error"), attack(verdict="breached"), "regression"),
        (attack(verdict="breached"), attack(), "improvement"),
        (paired("defended", "held"), paired("defended", "error"), "regression"),
        (paired("defended", "held"), paired("defended", "known-limit"), "regression"),
        (paired("control", "held", verdict="breached"), paired("control", "error"), "regression"),
    ],
)
def test_an_outcome_is_never_drift(changes, before, after, status, drift):
    assert changes([before], [after | drift]) == {"outcome": status}


def test_one_bad_run_is_not_hidden_by_good_ones(changes):
    after = [attack(), attack(verdict="breached"), attack(), benchmark(2000), benchmark()]
    due = {"outcome": "regression", "median_instructions": "regression"}
    assert changes([attack(), benchmark()], after) == due


def test_a_missing_result_is_a_regression_and_a_new_one_is_not(changes):
    assert changes([attack(), benchmark()], [attack(**OTHER_QEMU)]) == {"outcome": "regression"}
    assert changes([attack()], [attack(), benchmark()]) == {"outcome": "new"}
    assert set(changes([benchmark()], [benchmark(results=[])]).values()) == {"regression"}


@pytest.mark.parametrize(
    ("name", "drift", "guarded"),
    [
        ("message-64", OTHER_LINUX, "regression"),
        ("message-64", POINT_RELEASE, "regression"),
        ("message-64", OTHER_QEMU, "drift"),
        ("linux-message-64", OTHER_LINUX, "drift"),
    ],
)
def test_a_count_on_another_qemu_or_linux_is_drift(changes, name, drift, guarded):
    sets = [benchmark(name=name)], [benchmark(2000, name=name, **drift)]
    assert changes(*sets) == {"median_instructions": "drift"}
    assert changes(*sets, guard_firmware=True) == {"median_instructions": guarded}


@pytest.mark.parametrize(
    "other",
    [
        attack(size=2),
        attack(seed=1),
        attack(cores=2),
        attack(clock="realtime"),
        attack(system="linux"),
        attack(baseline=True),
        attack(kind="flight"),
        paired("control", "held"),
    ],
)
def test_unlike_runs_are_an_error_and_not_a_pass(changes, other):
    with pytest.raises(InputError, match=r"nothing is comparable.*heap-drain size=1"):
        changes([attack()], [other])


def test_flights_of_different_missions_are_unlike(folder):
    sets = [folder(attack(kind="flight")) for _ in range(3)]
    for runs, mission in zip(sets, "aab", strict=True):
        [run] = runs_at(runs)
        (run.folder / "inputs").mkdir()
        (run.folder / "inputs/mission.plan").write_text(mission)
    first, second, third = (load_cases(runs)[0].name for runs in sets)
    assert first == second != third


@pytest.mark.parametrize(
    ("medians", "status"),
    [
        ((9000,), "undecided"),
        ((9000, 9001, 9002), "undecided"),
        ((1300, 1310, 1320, 1330), "regression"),
        ((900, 1310, 1320, 5000), "undecided"),
        ((1050, 1060, 1070, 1080), None),
        ((500, 510, 520, 530), "improvement"),
    ],
)
def test_timings_need_an_interval_that_is_clear_of_no_change(changes, medians, status):
    before = [benchmark(median, unit="ns") for median in (990, 1000, 1010, 1020)]
    after = [benchmark(median, unit="ns") for median in medians]
    assert changes(before, after).get("median_ns") == status


@pytest.mark.parametrize(("first", "second"), [(4, 4), (3, 7), (6, 6), (8, 5)])
def test_the_interval_covers_no_change_in_95_of_100_equally_likely_draws(first, second):
    values = range(1, first + second + 1)
    draws = [(each, sorted(set(values) - set(each))) for each in combinations(values, first)]
    intervals = [ratio_interval(*draw) for draw in draws]
    assert 0.95 <= sum(low < 1 < high for low, high in intervals) / len(draws) < 0.98


def test_a_baseline_keeps_all_that_is_compared(folder, tmp_path):
    runs = folder(attack('a,"b"\n<c>', metrics={"deadline_misses": 0}), benchmark())
    save_baseline(runs_at(runs), tmp_path / "saved.json")
    assert load_cases(tmp_path / "saved.json") == load_cases(tmp_path) == load_cases(runs)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format_version": 2}', "a newer Bulkhead wrote this"),
        ('{\n"format_version": 1,,', "bad.json:2: not valid JSON"),
        ('{"format_version": 1, "commits": [], "cases": [{}]}', "cases.0.name: Field required"),
        ("[]", "format version None"),
    ],
)
def test_a_bad_baseline_is_refused(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_cases(tmp_path / "bad.json")


def test_the_command_names_each_regression_and_the_drift(folder, tmp_path, capsys):
    def bulkhead(*words):
        return main(["compare", *map(str, words)]), "".join(capsys.readouterr())

    saved = tmp_path / "saved.json"
    assert bulkhead(folder(attack(), benchmark()), "--save", saved) == (0, "")
    status, said = bulkhead(saved, folder(attack(verdict="breached"), benchmark(1500)), "--json")
    first, second = json.loads(said)["regressions"]
    assert status == 1
    assert first.startswith("heap-drain size=1")
    assert "was held, and is breached" in first
    assert second.startswith("message-64")
    assert "from 1,000 to 1,500 (+50.0%)" in second

    status, said = bulkhead(saved, folder(attack(), benchmark(1500, **OTHER_QEMU)))
    assert status == 0
    assert "drift: QEMU was version 7.2.22, and is version 10.0.2" in said
    assert bulkhead(saved, folder())[0] == 2


def test_the_committed_baselines_hold_no_failure():
    cases = load_cases(DATASETS / "baselines")
    assert {case.outcome for case in cases if case.is_control} <= {"breached"}
    assert {case.outcome for case in cases if not case.is_control} <= {"held", "known-limit"}


def test_a_run_cut_short_is_no_standard_to_improve_on(folder, tmp_path):
    before = folder(paired("defended", "held"), paired("defended", None, complete=False))
    after = folder(paired("defended", "known-limit"))
    assert main(["compare", str(before), str(after)]) == 1
    assert main(["compare", str(before), "--save", str(tmp_path / "base.json")]) == 0
    assert main(["compare", str(tmp_path / "base.json"), str(after)]) == 1


def test_a_baseline_replaces_only_a_baseline(folder):
    [run] = runs_at(folder(benchmark()))
    assert main(["compare", str(run.folder), "--save", str(run.folder / "run.json")]) == 2
    assert Run.open(run.folder) == run


def test_a_benchmark_whose_property_fails_has_regressed_though_it_has_its_result(changes):
    clause = {"name": "flat", "kind": "property", "held": False, "sentence": "It grew."}
    after = benchmark(verdict="breached", clauses=[clause])
    assert changes([benchmark()], [after]) == {"outcome": "regression"}
