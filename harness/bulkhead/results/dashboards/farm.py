"""Farm health: which targets are fit for use, and where and how often the others fail."""

from collections.abc import Sequence
from datetime import timedelta

from grafana_foundation_sdk.builders import dashboard, table, timeseries
from grafana_foundation_sdk.models.common import GraphDrawStyle

from bulkhead.results.dashboards import panels
from bulkhead.results.dashboards.influxql import Query, over_time
from bulkhead.results.dashboards.opening import Opening
from bulkhead.results.farm_history import Event

_DAYS = 7
_FAILED = '"failed" = 1 AND $timeFilter'
_TRIED = """"outcome" != 'busy'"""  # another user's lease says nothing of a board's health
_OUTCOME_COLOURS = {
    "ok": panels.GREEN,
    "unchanged": panels.GREEN,
    "failed": panels.VERMILION,
    "out-of-use": panels.ORANGE,
}


def _targets() -> table.Panel:
    query = (
        'SELECT last("outcome") AS "outcome", "out_of_use" AS "out of use", "action", "method",'
        f' "stage", "cause" FROM "farm" WHERE {_TRIED} GROUP BY "target"'
    )
    description = "Each one's latest check or flash, over all time."
    return (
        panels.listing("Targets", description, Query("farm", query))
        .override_by_name("outcome", panels.coloured_cells(_OUTCOME_COLOURS))
        .override_by_name("out of use", panels.coloured_cells({"1": panels.VERMILION}))
    )


def _builds() -> table.Panel:
    query = Query("farm", 'SELECT last("build") AS "build" FROM "farm" GROUP BY "target"')
    description = "The hash of the last that each target was seen to boot, over all time."
    return panels.listing("Builds", description, query).span(12)


def _stages() -> table.Panel:
    query = (
        'SELECT sum("failed") AS "failures", sum("fell_back") AS "fell back" FROM "farm"'
        f' WHERE {_FAILED} GROUP BY "target", "action", "stage"'
    )
    description = "And how often the previous image was then put back."
    return panels.summary("Failures by stage", description, Query("farm", query)).span(12)


def _daily() -> timeseries.Panel:
    query = over_time('mean("failed")', "farm", _TRIED, "target", interval="1d")
    description = "Of each day's checks and flashes, but for those that found the board leased."
    panel = panels.graph("Share that failed", description, "percentunit", query)
    return panel.draw_style(GraphDrawStyle.BARS).min(0).max(1)


def _durations() -> timeseries.Panel:
    query = over_time('max("duration_s")', "farm", """"outcome" = 'ok'""", "target", "action")
    return panels.dots("Time taken", "By the checks and flashes that succeeded.", "s", query)


def _failures() -> table.Panel:
    query = (
        'SELECT "target", "action", "stage", "cause", "fell_back" AS "fell back" FROM "farm"'
        f" WHERE {_FAILED} ORDER BY time DESC LIMIT 200"
    )
    return panels.listing("Failures", "The newest 200.", Query("farm", query))


def build(history: Sequence[Event]) -> dashboard.Dashboard:
    opening = Opening(start=f"now-{_DAYS}d")
    if history:
        opening = Opening.up_to(max(each.time for each in history), timedelta(days=_DAYS))
    description = "From `bulkhead farm check` and `farm flash`. Days are those of UTC."
    board = panels.board("farm", "Farm health", description, opening)
    for panel in (_targets(), _daily(), _durations(), _stages(), _builds(), _failures()):
        board.with_panel(panel)
    return board
