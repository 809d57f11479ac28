"""Nightly trends: costs and verdicts from commit to commit."""

from collections.abc import Sequence
from datetime import timedelta

from grafana_foundation_sdk.builders import dashboard, timeseries
from grafana_foundation_sdk.models.common import VisibilityMode

from bulkhead.results.aims import AIMS
from bulkhead.results.dashboards import influxql, panels
from bulkhead.results.dashboards.influxql import Query, is_chosen, over_time
from bulkhead.results.dashboards.opening import Opening, latest
from bulkhead.results.run import Run

_DAYS = 30

# One target and one clock at a time, so that instructions and nanoseconds never share an axis.
_RIG = f"{is_chosen('target', 'target')} AND {is_chosen('clock', 'clock')}"
_DEFENDED = f"""{_RIG} AND "system" = 'bulkhead' AND "role" != 'control'"""


def _opening(runs: Sequence[Run]) -> Opening:
    if not (last := latest(runs)):
        return Opening(start=f"now-{_DAYS}d")
    rig = (latest(run for run in runs if run.record.kind == "benchmark") or last).record
    return Opening.on([last], {"target": rig.target, "clock": rig.clock}, timedelta(days=_DAYS))


def _trend(title: str, description: str, unit: str, query: Query) -> timeseries.Panel:
    panel = panels.graph(title, description, unit, query)
    return panel.show_points(VisibilityMode.ALWAYS).axis_soft_min(0)


def _cost(title: str, field: str) -> timeseries.Panel:
    """There are hundreds of results, so this has only those that are set beside OP-TEE's."""
    text = (
        f"""SELECT "{field}" FROM "benchmarks" WHERE {_RIG} AND "system" = 'bulkhead'"""
        f' AND "benchmark" =~ /^({"|".join(AIMS)})$/ AND $timeFilter GROUP BY "benchmark", "unit"'
    )
    query = Query("benchmarks", text, alias="$tag_benchmark ($tag_unit)")
    return _trend(title, "Bulkhead's calls and messages, with a point a run.", "locale", query)


def _chosen_cost() -> timeseries.Panel:
    text = (
        f'SELECT "median", "max" FROM "benchmarks" WHERE {_RIG}'
        f' AND {is_chosen("benchmark", "benchmark")} AND $timeFilter GROUP BY "system", "unit"'
    )
    query = Query("benchmarks", text, alias="$tag_system $col ($tag_unit)")
    return _trend("Cost of ${benchmark}", "Any one result, on each system.", "locale", query)


def _metric(title: str, worst: str, metric: str, unit: str) -> timeseries.Panel:
    where = f""""metric" = '{metric}' AND {_DEFENDED}"""
    query = over_time(f'{worst}("value")', "metrics", where, "attack", interval="1d")
    return _trend(title, "Of each day's defended runs, by attack.", unit, query)


def build(runs: Sequence[Run]) -> dashboard.Dashboard:
    opening = _opening(runs)
    board = panels.board("trends", "Nightly trends", "Days are those of UTC.", opening)
    for tag in ("target", "clock"):
        values = f'SHOW TAG VALUES FROM "runs" WITH KEY = "{tag}"'
        board.with_variable(influxql.variable(tag, tag.title(), values, opening.chosen.get(tag)))
    names = 'SHOW TAG VALUES FROM "benchmarks" WITH KEY = "benchmark"'
    board.with_variable(influxql.variable("benchmark", "Benchmark", names))
    commits = (
        'SELECT "commit" AS "text" FROM (SELECT "commit", "held" FROM "runs"'
        f""" WHERE "kind" = 'benchmark' AND {_RIG} AND $timeFilter)"""
    )
    verdicts = _trend(
        "Defended runs",
        "Each day's, and those that held. An attack that is a known limit does not hold.",
        "none",
        over_time(
            'count("held") AS "runs", sum("held") AS "held"', "runs", _DEFENDED, interval="1d"
        ),
    )
    failures = panels.run_list(
        "Defended runs that did not hold",
        "A name leads to the run's latency and deadlines.",
        f'"held" = 0 AND {_DEFENDED} AND $timeFilter',
        "latency?var-run=${__data.fields.run:percentencode}",
    )
    lateness = "Worst lateness in instructions"
    return (
        board.annotation(influxql.annotation("Commit", panels.GREY, commits))
        .with_panel(_cost("Median cost", "median"))
        .with_panel(_cost("Worst cost", "max"))
        .with_panel(_chosen_cost().span(24))
        .with_panel(verdicts)
        .with_panel(_metric(lateness, "max", "worst_lateness_instructions", "locale"))
        .with_panel(_metric("Most deadlines missed", "max", "deadline_misses", "none"))
        .with_panel(_metric("Least clearance", "min", "min_clearance_m", "lengthm"))
        .with_panel(failures)
    )
