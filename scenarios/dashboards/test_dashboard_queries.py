"""Every query of every dashboard, run against a real InfluxDB that holds real runs."""

import json
import re
from dataclasses import dataclass
from functools import cache

import pytest

from bulkhead.paths import DASHBOARDS
from bulkhead.results.dashboards import write_dashboards
from bulkhead.results.influx import local_server, publish, publish_history
from bulkhead.testing.grafana import OpenDashboard, queries

from . import expected

COMMITTED = {path.stem: json.loads(path.read_text()) for path in sorted(DASHBOARDS.glob("json/*"))}
QUERIES = {
    f"{name}/{place}": text for name, board in COMMITTED.items() for place, text in queries(board)
}


@dataclass
class View:
    dashboard: OpenDashboard
    wanted: dict

    def is_right(self, place, text):
        return same(self.dashboard.rows(text), self.wanted[place], ordered="DESC" in text)


def same(rows, wanted, ordered):
    if isinstance(wanted, expected.Outlines):
        return wanted.fit(rows)
    if "time" not in wanted[0]:
        rows = [{key: value for key, value in row.items() if key != "time"} for row in rows]
    if [row.keys() for row in rows] != [row.keys() for row in wanted]:
        return False
    if ordered and [row.get("time") for row in rows] != [row.get("time") for row in wanted]:
        return False
    if not ordered or "time" in wanted[0]:  # Runs may start in the same millisecond.
        keys = sorted(key for key, it in wanted[0].items() if key == "time" or isinstance(it, str))
        rows, wanted = (
            sorted(each, key=lambda row: [str(row[key]) for key in keys]) for each in (rows, wanted)
        )
    return all(
        is_close(row[key], value)
        for row, its in zip(rows, wanted, strict=True)
        for key, value in its.items()
    )


def is_close(found, wanted):
    if isinstance(wanted, float) and isinstance(found, int | float):
        return abs(found - wanted) < 1e-8  # less than one instruction, or 2 mm of latitude
    return wanted == found


@pytest.fixture(scope="module")
def client(real_runs, older_runs, logs, history, tmp_path_factory):
    with local_server(tmp_path_factory.mktemp("influxdb")) as server:
        for run in [*real_runs, *older_runs, *logs.values()]:
            publish(run, server.client)
        publish_history(history, server.client)
        yield server.client


@pytest.fixture(scope="module")
def view(client, real_runs, older_runs, logs, history, tmp_path_factory):
    """A dashboard as it opens on the real runs or on the older ones, while the server has all."""

    @cache
    def open_on(name, age):
        runs = real_runs if age == "latest" else older_runs
        events = [it for it in history if (it.time.day > 10) == (age == "latest")]
        attacked = [run for run in runs if run.record.attacks and not run.record.baseline]
        # The two sides of the pair, so that one view has missed deadlines and the other none.
        side = "defended" if age == "latest" else "control"
        shown = {
            "flights": [*attacked, logs[age]],
            "attacks": runs,
            "latency": [run for run in attacked if expected.role(run) == side],
            "overheads": [run for run in runs if run.record.kind == "benchmark"],
            "trends": runs if age == "older" else runs + older_runs,
            "farm": events,
        }[name]
        folder = tmp_path_factory.mktemp("json")
        write_dashboards(folder, [*(shown if name == "latency" else runs), logs[age]], events)
        board = json.loads((folder / f"{name}.json").read_text())
        assert list(queries(board)) == list(queries(COMMITTED[name]))
        known = real_runs + older_runs + [*logs.values()] * (name == "flights")
        wanted = getattr(expected, name)(history if name == "farm" else known, shown)
        return View(OpenDashboard(board, client), wanted)

    return open_on


@pytest.mark.parametrize("name", COMMITTED)
def test_every_query_has_rows_that_it_must_give(view, name):
    wanted = view(name, "latest").wanted
    assert sorted(wanted) == sorted(place for place, _ in queries(COMMITTED[name]))
    assert all(len(rows) for rows in wanted.values())
    assert all(panel["targets"] for panel in COMMITTED[name]["panels"])


@pytest.mark.parametrize("age", ["latest", "older"])
@pytest.mark.parametrize("query", QUERIES)
def test_a_query_gives_the_right_rows(view, query, age):
    name, place = query.split("/", 1)
    shown = view(name, age)
    assert shown.is_right(place, QUERIES[query]), shown.dashboard.rows(QUERIES[query])[:3]


@pytest.mark.parametrize("query", QUERIES)
def test_any_misspelt_column_is_noticed_though_influxdb_says_nothing(view, query):
    name, place = query.split("/", 1)
    text = QUERIES[query]
    selected = text.partition(" FROM ")[0] if text.startswith("SELECT") else text.split(" WHERE")[0]
    columns = [
        it for it in re.finditer('"[^"]+"', selected) if not text[: it.start()].endswith("AS ")
    ]
    assert columns
    for column in columns:
        misspelt = f'{text[: column.end() - 1]}x" {text[column.end() :]}'
        assert not view(name, "latest").is_right(place, misspelt), misspelt


def test_the_committed_dashboards_choose_the_latest_runs_too(view, client):
    for name in ("flights", "overheads", "trends"):
        written = view(name, "latest").dashboard
        committed = OpenDashboard(COMMITTED[name] | {"time": written.board["time"]}, client)
        assert committed.values == written.values


def test_the_time_range_is_the_latest_runs_and_little_more(real_runs, older_runs, client, tmp_path):
    write_dashboards(tmp_path, real_runs + older_runs)
    *_, last = real_runs
    pair = [run for run in real_runs if run.record.attacks and not run.record.baseline]
    for name, runs in (("flights", pair), ("latency", [last]), ("overheads", [last])):
        opened = OpenDashboard(json.loads((tmp_path / f"{name}.json").read_text()), client)
        assert 0 <= min(map(expected.at_ms, runs)) - opened.from_ms < 2000
        assert 0 <= opened.to_ms - max(expected.at_ms(it, it.record.end_s) for it in runs) < 2000


def test_a_variable_between_quotes_is_refused(view):
    with pytest.raises(ValueError, match="unescaped"):
        view("latency", "older").dashboard.rows("SELECT * FROM runs WHERE run = '$run'")


def test_each_column_that_a_panel_names_is_in_its_rows(view):
    """Grafana draws nothing, and says nothing, for a layer or an axis with the wrong name."""
    checked = set()
    for name, board in COMMITTED.items():
        for panel in board["panels"]:
            first_rows = {
                target["refId"]: view(name, "latest").dashboard.rows(target["query"])[0]
                for target in panel["targets"]
            }
            for query, column in named_columns(panel):
                among = [first_rows[query]] if query else first_rows.values()
                assert any(column in row for row in among), (name, panel["title"], column)
                checked.add(panel["type"])
    assert checked == {"barchart", "geomap", "table", "timeseries", "xychart"}


def named_columns(panel):
    """Each as the query that must have it, or None for any, and its name."""
    options = panel["options"]
    for layer in options.get("layers", ()):
        for axis in ("latitude", "longitude"):
            yield layer["filterData"]["options"], layer["location"][axis]
    for target in panel["targets"]:
        for series in options.get("series", ()):
            yield target["refId"], series["x"]["matcher"]["options"]
        if "xField" in options:
            yield target["refId"], options["xField"]
        for tag in re.findall(r"\$tag_(\w+)", target.get("alias", "")):
            yield target["refId"], tag
    for step in panel.get("transformations", ()):
        for column in [*step["options"].get("fields", ()), *step["options"].get("indexByName", ())]:
            yield step.get("filter", {}).get("options"), column
    aliases = {target.get("alias") for target in panel["targets"]}
    for override in panel.get("fieldConfig", {}).get("overrides", ()):
        matcher = override["matcher"]
        if matcher["id"] == "byName" and matcher["options"] not in aliases:
            yield None, matcher["options"]
        for column in re.findall(r"__data\.fields\.(\w+)", json.dumps(override)):
            yield None, column
