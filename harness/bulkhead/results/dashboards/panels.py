"""The look that all dashboards share."""

from collections.abc import Mapping
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, table, timeseries
from grafana_foundation_sdk.models.common import (
    GraphDrawStyle,
    LegendDisplayMode,
    LegendPlacement,
    SortOrder,
    TooltipDisplayMode,
    VisibilityMode,
)
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DashboardLinkType,
    DataTransformerConfig,
    DynamicConfigValue,
)

from bulkhead.results.dashboards.influxql import SOURCE, Query
from bulkhead.results.dashboards.opening import Opening

# The report's colours, but for a grey that shows on Grafana's dark theme too.
BLUE, VERMILION, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
PURPLE, SKY, GREY = "#cc79a7", "#56b4e9", "#8b929e"
_VERDICT_COLOURS = {"held": GREEN, "breached": VERMILION, "error": GREY, "known-limit": ORANGE}
_VERDICT_COLOURS |= {"not-reproduced": SKY}
_TAG = "bulkhead"


def board(name: str, title: str, description: str, opening: Opening) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("Bulkhead").type(DashboardLinkType.DASHBOARDS).tags([_TAG])
    return (
        dashboard.Dashboard(title)
        .uid(f"bulkhead-{name}")
        .description(description)
        .tags([_TAG])
        .timezone("utc")
        .time(opening.start, opening.end)
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .link(others)
    )


def settings(values: Mapping[str, Any]) -> list[DynamicConfigValue]:
    return [DynamicConfigValue(key, value) for key, value in values.items()]


def coloured(colour: str, others: Mapping[str, Any] | None = None) -> list[DynamicConfigValue]:
    return settings({"color": {"mode": "fixed", "fixedColor": colour}, **(others or {})})


def verdict_cells() -> list[DynamicConfigValue]:
    return coloured_cells(_VERDICT_COLOURS)


def coloured_cells(colours: Mapping[str, str]) -> list[DynamicConfigValue]:
    options = {value: {"color": colour} for value, colour in colours.items()}
    return coloured(
        "transparent",
        {
            "mappings": [{"type": "value", "options": options}],
            "custom.cellOptions": {"type": "color-background"},
        },
    )


def legend() -> common.VizLegendOptions:
    listed = common.VizLegendOptions().display_mode(LegendDisplayMode.LIST)
    return listed.placement(LegendPlacement.BOTTOM).show_legend(True)


def tooltip(mode: TooltipDisplayMode) -> common.VizTooltipOptions:
    return common.VizTooltipOptions().mode(mode).sort(SortOrder.DESCENDING)


def graph(title: str, description: str, unit: str, *queries: Query) -> timeseries.Panel:
    return (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .targets(list(queries))
        .unit(unit)
        .show_points(VisibilityMode.AUTO)
        .legend(legend())
        .tooltip(tooltip(TooltipDisplayMode.MULTI))
        .span(12)
        .height(9)
    )


def dots(title: str, description: str, unit: str, *queries: Query) -> timeseries.Panel:
    """For events, between which a line would claim values that nobody measured."""
    panel = graph(title, description, unit, *queries).draw_style(GraphDrawStyle.POINTS)
    return panel.show_points(VisibilityMode.ALWAYS).point_size(4).min(0)


def without_time() -> DataTransformerConfig:
    """InfluxQL gives every row a time, which means nothing in a summary."""
    return DataTransformerConfig("filterFieldsByName", options={"exclude": {"names": ["Time"]}})


def listing(title: str, description: str, *queries: Query) -> table.Panel:
    panel = table.Panel().title(title).description(description).datasource(SOURCE)
    return panel.targets(list(queries)).span(24).height(8)


def summary(title: str, description: str, *queries: Query) -> table.Panel:
    return listing(title, description, *queries).with_transformation(without_time())


def run_list(title: str, description: str, condition: str, leads_to: str) -> table.Panel:
    """A run's name is a link to a dashboard over the run's own time range."""
    query = (
        'SELECT "run", "system", "attack", "verdict", "sentence", "target", "clock", "commit",'
        f' "from_ms", "to_ms" FROM "runs" WHERE {condition} ORDER BY time DESC LIMIT 200'
    )
    period = "from=${__data.fields.from_ms.numeric}&to=${__data.fields.to_ms.numeric}"
    hidden = {"legend": False, "tooltip": False, "viz": True}
    link = {"title": "Show the run's time range", "url": f"/d/bulkhead-{leads_to}&{period}"}
    return (
        listing(title, description, Query("runs", query))
        .override_by_name("run", settings({"links": [link], "custom.width": 420}))
        .override_by_name("verdict", verdict_cells())
        .override_by_regexp("/^(from|to)_ms$/", settings({"custom.hideFrom": hidden}))
    )
