"""Latency and deadlines within one run. Each interval shows its worst case."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models.common import GraphDrawStyle

from bulkhead.results.dashboards import influxql, panels
from bulkhead.results.dashboards.influxql import Query, is_chosen, over_time
from bulkhead.results.dashboards.opening import Opening
from bulkhead.results.run import Run

_RUN = is_chosen("run")


def _tails(field: str, name: str) -> str:
    return (
        f'median("{field}") AS "median {name}", percentile("{field}", 99) AS "p99 {name}",'
        f' max("{field}") AS "worst {name}"'
    )


def build(runs: Sequence[Run]) -> dashboard.Dashboard:
    opening = Opening.on_latest(run for run in runs if run.record.system != "optee")
    verdict = panels.run_list(
        "Verdict", "The name sets the time range.", _RUN, "latency?${__all_variables}"
    )
    lateness = panels.dots(
        "Worst lateness",
        "From a job's release to its start.",
        "s",
        over_time('max("lateness_s")', "jobs", _RUN, "program"),
    )
    misses = panels.graph(
        "Missed deadlines",
        "By the time of release. They are judged only in lockstep on one core.",
        "none",
        over_time('sum("missed")', "jobs", _RUN, "program"),
    )
    messages = panels.dots(
        "Worst message latency",
        "From publication to receipt, on timed topics.",
        "s",
        over_time('max("latency_s")', "messages", _RUN, "topic", "program"),
    )
    cpu = panels.graph(
        "Share of a core",
        "By partition and core, with what it took of idle time.",
        "percentunit",
        over_time('mean("share")', "cpu", _RUN, "partition", "core"),
    )
    memory = panels.dots(
        "Secure memory",
        "A partition's highest use, in each interval in which that changed.",
        "bytes",
        over_time('max("used_bytes")', "memory", _RUN, "partition"),
    )
    deadlines = panels.summary(
        "Deadlines",
        "Over the whole run. A job that never finished is missed, and has no response time.",
        Query(
            "jobs",
            'SELECT count("missed") AS "jobs", sum("missed") AS "missed",'
            f' {_tails("response_s", "response")}, max("deadline_s") AS "deadline"'
            f' FROM "jobs" WHERE {_RUN} GROUP BY "program"',
        ),
    )
    topics = panels.summary(
        "Messages",
        "Over the whole run.",
        Query(
            "messages",
            f'SELECT count("latency_s") AS "messages", {_tails("latency_s", "latency")}'
            f' FROM "messages" WHERE {_RUN} GROUP BY "topic", "program"',
        ),
    )
    seconds = panels.settings({"unit": "s"})
    names = influxql.run_names()
    return (
        panels.board("latency", "Latency and deadlines", "In guest time.", opening)
        .with_variable(influxql.variable("run", "Run", names, opening.chosen.get("run")))
        .annotation(influxql.attack_marks(_RUN))
        .with_panel(verdict.height(4))
        .with_panel(lateness)
        .with_panel(misses.draw_style(GraphDrawStyle.BARS).fill_opacity(100).min(0))
        .with_panel(messages.span(8))
        .with_panel(cpu.span(8).min(0).max(1))
        .with_panel(memory.span(8))
        .with_panel(deadlines.override_by_regexp("/response|deadline/", seconds).span(12))
        .with_panel(topics.override_by_regexp("/latency/", seconds).span(12))
    )
