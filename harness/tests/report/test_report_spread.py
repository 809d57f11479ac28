"""Many flights through random worlds, of which only run.json may be left."""

import csv
import re
from datetime import UTC, datetime

import pytest

from bulkhead.cli.main import main
from bulkhead.results.report import spread_charts, style, write_report
from bulkhead.results.report.outline import outline_of


def table(page, name):
    body = re.search(f'id="{name}".*?</thead>(.*?)</table>', page, re.S)[1]
    return [" ".join(re.sub("<[^>]*>", " ", row).split()) for row in body.split("<tr>")[1:]]


@pytest.fixture
def report(tmp_path):
    def written(runs, **options):
        write_report(runs, tmp_path / "report.html", **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return written


def test_a_campaign_is_one_small_section(report, make_drawn):
    runs = [make_drawn(seed, 3 + seed / 100 if seed else None) for seed in range(200)]
    runs += [make_drawn(seed, 0.0, "linux", breached=True) for seed in range(30)]
    page = report(runs)
    assert re.findall(r'<section id="([^"]*)">\s*<h2>', page) == ["spread"]
    assert "<article" not in page
    assert 'class="warning"' not in page
    assert len(page) < 250_000
    assert "1 had no obstacle" in page
    assert table(page, "by-attack") == [
        "crash 100 0 0 3.02 m 0 15 0 0.00 m",
        "disarm 100 0 0 3.01 m 0 15 0 0.00 m",
    ]
    assert table(page, "by-clause") == ["a 0 of 200 30 of 30"]
    assert table(page, "by-seed")[7] == "7 disarm 3.07 m held 0.00 m breached a"
    assert (len(table(page, "by-seed")), len(table(page, "by-run"))) == (30, 230)


def test_every_measured_flight_is_a_dot_and_the_quartiles_are_theirs(make_drawn):
    runs = [make_drawn(seed, found) for seed, found in enumerate([3.0, 4.0, 5.0, 6.0, 900.0, None])]
    runs += [make_drawn(9, 1.0, complete=False), make_drawn(1, 0.5, "linux", breached=True)]
    with style.house_style():
        chart = spread_charts.clearances(outline_of(runs).spread)
    assert chart.table[1:] == [
        ["Bulkhead", "5", "3.00 m", "4.00 m", "5.00 m", "6.00 m", "900.00 m", "0"],
        ["Bulkhead, paired seeds", "1", *["4.00 m"] * 5, "0"],
        ["Linux processes", "1", *["0.50 m"] * 5, "1"],
    ]
    [axes] = chart.figure.axes
    dots = [(it.get_marker(), list(it.get_xdata())) for it in axes.lines]
    assert [each for each in dots if each[0] != "None"] == [
        ("o", [3, 4, 5, 6, 900]),
        ("o", [4]),
        ("x", [0.5]),
    ]
    assert ("None", [2, 2]) in dots
    assert axes.get_xlim()[1] > 900


def test_what_did_not_hold_is_named_and_the_first_are_told_in_full(report, make_drawn):
    runs = [make_drawn(seed, 1.0, breached=True) for seed in range(5)]
    runs += [make_drawn(5, 4.0), make_drawn(6, None, complete=False)]
    runs += [make_drawn(seed, 0.0, "linux", breached=True) for seed in (1, 5)]
    outline = outline_of(runs)
    assert [each.number for each in outline.subjects] == [1, 2, 3, 8]
    assert outline.spread.systems[0].outcomes == {"held": 1, "breached": 5, "error": 1}
    named = re.findall(r'"warning">Seed (\d) under \w+: ([\w ]+)', report(runs, most_detailed=0))
    assert named == [*((str(seed), "breached") for seed in range(5)), ("6", "cut short")]


def test_a_few_are_told_in_full_and_other_runs_are_not_counted(make_drawn, make_run):
    others = [make_run("flight"), make_drawn(0, 4.0, replay_of="elsewhere")]
    assert outline_of([make_drawn(0, 4.0), *others]).spread is None
    outline = outline_of([make_drawn(0, 4.0), make_drawn(0, 0.0, "linux"), *others])
    assert (len(outline.spread.subjects), len(outline.subjects)) == (2, 4)


def test_of_one_seed_the_newest_is_paired(make_drawn):
    newer = make_drawn(3, 5.0, started=datetime(2030, 1, 1, tzinfo=UTC))
    [(_, guarded)] = outline_of(
        [newer, make_drawn(3, 4.0), make_drawn(3, 0, "linux")]
    ).spread.paired
    assert guarded.run == newer


def test_with_no_obstacle_anywhere_there_is_no_figure(report, make_drawn):
    page = report(
        [make_drawn(seed, None, system) for seed in range(3) for system in ("bulkhead", "linux")]
    )
    assert "<figure" not in page
    assert page.count("3 had no obstacle") == 2


def test_the_figure_and_its_numbers_are_exported(make_drawn, tmp_path):
    for seed in range(5):
        make_drawn(seed, 3.0 + seed)
    assert main(["export", "--runs", str(tmp_path / "runs"), "--format=svg", "--format=csv"]) == 0
    [picture] = tmp_path.glob("runs/export/*/figures/*.svg")
    with picture.with_suffix(".csv").open() as file:
        assert [row["Median"] for row in csv.DictReader(file)] == ["5.00 m"]


def test_a_seed_flown_with_no_attack_is_not_paired_with_its_attacked_twin(make_drawn):
    runs = [make_drawn(1, 4.0).saved(attacks=()), make_drawn(1, 0.0, "linux", breached=True)]
    assert outline_of(runs).spread.paired == []
