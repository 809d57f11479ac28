"""Overheads: what one run of `bulkhead bench` measured."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import barchart, dashboard
from grafana_foundation_sdk.models.common import TooltipDisplayMode, VizOrientation
from grafana_foundation_sdk.models.dashboard import VariableHide

from bulkhead.results.dashboards import influxql, panels
from bulkhead.results.dashboards.influxql import SOURCE, Query, is_chosen, over_time
from bulkhead.results.dashboards.opening import Opening
from bulkhead.results.run import Run

_RUN = is_chosen("run")


def _results(columns: str) -> Query:
    return Query("results", f'SELECT {columns} FROM "benchmarks" WHERE {_RUN} GROUP BY "benchmark"')


def build(runs: Sequence[Run]) -> dashboard.Dashboard:
    opening = Opening.on_latest(run for run in runs if run.record.kind == "benchmark")
    names = influxql.run_names(""""kind" = 'benchmark'""")
    units = f'SHOW TAG VALUES FROM "benchmarks" WITH KEY = "unit" WHERE {_RUN}'
    verdict = panels.run_list(
        "Run", "The name sets the time range.", _RUN, "overheads?${__all_variables}"
    )
    costs = (
        barchart.Panel()
        .title("Cost in ${unit}")
        .description("An instruction count is not a board's time.")
        .datasource(SOURCE)
        .with_target(_results('"median", "p99", "max"'))
        .with_transformation(panels.without_time())
        .x_field("benchmark")
        .orientation(VizOrientation.HORIZONTAL)
        .legend(panels.legend())
        .tooltip(panels.tooltip(TooltipDisplayMode.MULTI))
        .unit("locale")
        .min(0)
        .span(12)
        .height(14)
    )
    samples = panels.dots(
        "Worst sample in ${unit}",
        "In each interval of the run.",
        "locale",
        over_time('max("value")', "samples", _RUN, "benchmark"),
    )
    results = panels.summary(
        "Results",
        "Of every sample.",
        _results('"unit", "samples", "median", "p99", "max"'),
    )
    return (
        panels.board("overheads", "Overheads", "What calls and messages cost.", opening)
        .with_variable(influxql.variable("run", "Run", names, opening.chosen.get("run")))
        .with_variable(influxql.variable("unit", "Unit", units).hide(VariableHide.HIDE_VARIABLE))
        .with_panel(verdict.height(4))
        .with_panel(costs)
        .with_panel(samples.height(14))
        .with_panel(results.height(10))
    )
