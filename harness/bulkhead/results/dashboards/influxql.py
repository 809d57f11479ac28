"""InfluxQL for Grafana: the query type that the Foundation SDK lacks, variables and annotations."""

from dataclasses import dataclass
from typing import Self

from grafana_foundation_sdk.builders.dashboard import AnnotationQuery, QueryVariable
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models.common import DataSourceRef
from grafana_foundation_sdk.models.dashboard import VariableOption, VariableRefresh

from bulkhead.results.influx import quote_name

SOURCE = DataSourceRef("influxdb", "bulkhead-influxdb")  # as dashboards/provisioning names it


@dataclass(frozen=True)
class Query(Dataquery, Builder[Dataquery]):
    """Without an alias it gives Grafana one table. With one, each series is a named line."""

    name: str
    text: str
    alias: str | None = None

    def build(self) -> Self:
        return self

    def to_json(self) -> dict[str, object]:
        shape = {"resultFormat": "table"}
        if self.alias:
            shape = {"resultFormat": "time_series", "alias": self.alias}
        return {"refId": self.name, "query": self.text, "rawQuery": True, **shape}


@dataclass(frozen=True)
class _Events(Query):
    def to_json(self) -> dict[str, object]:
        columns = {"fromAnnotations": True, "textColumn": "text"}
        return {"refId": self.name, "query": self.text, "rawQuery": True, **columns}


def is_chosen(variable: str, tag: str = "run") -> str:
    """The condition that a tag has a variable's value, whatever characters that holds.

    Grafana escapes nothing between quotes. Nor does it in a pattern if the value starts with a
    digit, as a run's name does, unless it is told the format.
    """
    return f'"{tag}" =~ /^${{{variable}:regex}}$/'


def variable(name: str, label: str, query: str, chosen: str | None = None) -> QueryVariable:
    """Grafana takes the query's first value, unless one is chosen."""
    made = (
        QueryVariable(name)
        .label(label)
        .datasource(SOURCE)
        .query(query)
        .refresh(VariableRefresh.ON_DASHBOARD_LOAD)
        .allow_custom_value(False)
    )
    return made.current(VariableOption(text=chosen, value=chosen)) if chosen else made


def annotation(name: str, colour: str, query: str) -> AnnotationQuery:
    """A mark on each time axis for each row. The query has one column, called `text`."""
    marks = AnnotationQuery().name(name).datasource(SOURCE).enable(True).icon_color(colour)
    return marks.target(_Events(name, query))


def run_names(condition: str | None = None, source: str = "runs") -> str:
    """Newest first. A tag cannot be selected without a field, which the outer query drops."""
    where = f" WHERE {condition}" if condition else ""
    field = "held" if source == "runs" else "positions"
    inner = f'SELECT "run", "{field}" FROM "{source}"{where} ORDER BY time DESC'
    return f'SELECT "run" FROM ({inner}) ORDER BY time DESC'


def attack_marks(runs: str) -> AnnotationQuery:
    query = f"""SELECT "text" FROM "marks" WHERE "mark" = 'onset' AND {runs} AND $timeFilter"""
    return annotation("Attack", "red", query)


def over_time(
    value: str, measurement: str, condition: str, *tags: str, interval: str = "$__interval"
) -> Query:
    """An aggregate for each interval that has points, as a line for each value of the tags."""
    groups = ", ".join([f"time({interval})", *map(quote_name, tags)])
    return Query(
        measurement,
        f'SELECT {value} FROM "{measurement}" WHERE {condition} AND $timeFilter'
        f" GROUP BY {groups} fill(none)",
        alias=" ".join(f"$tag_{tag}" for tag in tags) or "$col",
    )
