"""Flight traces: the protected aircraft over the unprotected one, and over an imported log."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import common, dashboard, geomap, table, xychart
from grafana_foundation_sdk.models.common import FrameGeometrySourceMode, TooltipDisplayMode
from grafana_foundation_sdk.models.dashboard import DataTransformerConfig, MatcherConfig
from grafana_foundation_sdk.models.geomap import TooltipMode
from grafana_foundation_sdk.models.xychart import SeriesMapping, XYShowMode

from bulkhead.results.dashboards import influxql, panels
from bulkhead.results.dashboards.influxql import SOURCE, Query, is_chosen
from bulkhead.results.dashboards.opening import Opening, latest, name_of
from bulkhead.results.dashboards.panels import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION
from bulkhead.results.run import Run

# Both are in drawing order, so the protected path is on top.
_SHAPES = {"route": GREY, "fence": GREEN, "exclusion": PURPLE, "obstacle": ORANGE}
_SIDES = {"unprotected": VERMILION, "protected": BLUE}
_TRACKS = {"imported": SKY, **_SIDES}

_FLOWN = """"kind" = 'flight' AND "baseline" = 'false'"""
_IS_SIDE = {
    "protected": """"system" = 'bulkhead' AND "role" != 'control'""",
    "unprotected": """("system" = 'linux' OR "role" = 'control')""",
}
_EITHER = f"({is_chosen('protected')} OR {is_chosen('unprotected')})"
_ONSETS = f"""FROM "marks" WHERE "mark" = 'onset' AND {_EITHER}"""
_ATTACK_COLOUR = "red"


def _side(run: Run) -> str:
    pair = run.record.pair
    exposed = run.record.system == "linux" or (pair and pair.role == "control")
    return "unprotected" if exposed else "protected"


def _opening(runs: Sequence[Run]) -> Opening:
    """The latest flight, and the other half of its pair or else the other side's latest.

    With them goes the latest log that has a position.
    """
    log = latest(run for run in runs if run.record.imported and run.record.imported.positions)
    logged = {"imported": name_of(log)} if log else {}
    flown = [run for run in runs if run.record.kind == "flight" and not run.record.baseline]
    if not (last := latest(flown)):
        return Opening.on([log], logged) if log else Opening()
    pair = last.record.pair
    mates = [run for run in flown if pair and run.record.pair and run.record.pair.id == pair.id]
    others = [run for run in flown if _side(run) != _side(last)]
    other = latest(run for run in mates if run in others) or latest(others)
    chosen = {_side(run): name_of(run) for run in (last, other) if run}
    return Opening.on(mates or [last], chosen | logged)


def _outlines(shape: str, columns: str) -> Query:
    """Each flight has its own world. Where the two are the same, one hides the other."""
    where = f""""shape" = '{shape}' AND {_EITHER}"""
    return Query(shape, f'SELECT {columns} FROM "outlines" WHERE {where} GROUP BY "run", "outline"')


def _track(side: str, columns: str) -> Query:
    return Query(side, f'SELECT {columns} FROM "flight" WHERE {is_chosen(side)}')


def _layer(kind: str, query: str, colour: str, size: float) -> common.MapLayerOptions:
    place = common.FrameGeometrySource().mode(FrameGeometrySourceMode.COORDS)
    style = {"color": {"fixed": colour}, "size": {"fixed": size}, "opacity": 1}
    dot = {"symbol": {"mode": "fixed", "fixed": "img/icons/marker/circle.svg"}}
    config = {"style": style} if kind == "route" else {"style": style | dot, "showLegend": False}
    return (
        common.MapLayerOptions()
        .type(kind)
        .name(query)
        .filter_data(MatcherConfig("byRefId", query))
        .location(place.latitude("latitude_deg").longitude("longitude_deg"))
        .config(config)
        .tooltip(kind == "markers")
    )


def _map() -> geomap.Panel:
    place = '"latitude_deg", "longitude_deg"'
    # A route layer joins all its rows in one line, so outlines, which may be many, are dots.
    layers = [
        *(_layer("markers", shape, colour, 1.5) for shape, colour in _SHAPES.items()),
        *(_layer("route", side, colour, 3) for side, colour in _TRACKS.items()),
        _layer("markers", "attack", _ATTACK_COLOUR, 7),
    ]
    return (
        geomap.Panel()
        .title("Map")
        .description(
            "Blue is protected, vermilion is not, and light blue is an imported log."
            " The red dot is the attack's onset."
        )
        .datasource(SOURCE)
        .targets(
            [
                *(_outlines(shape, place) for shape in _SHAPES),
                *(_track(side, place) for side in _TRACKS),
                Query("attack", f'SELECT {place}, "text" {_ONSETS}'),
            ]
        )
        .view(geomap.MapViewConfig().id("fit").all_layers(True).zoom(19).padding(10))
        .controls(geomap.ControlsOptions().show_zoom(True).show_scale(True).show_attribution(True))
        .basemap(common.MapLayerOptions().type("default").name("map"))
        .layers(list(layers))
        .tooltip(geomap.TooltipOptions().mode(TooltipMode.DETAILS))
        .span(12)
        .height(18)
    )


def _overlay(title: str, description: str, x: str, x_label: str, y_label: str) -> xychart.Panel:
    """In each table, the number that is not `x` is drawn against it under its own name."""
    across = xychart.XychartXYSeriesConfigX().matcher(
        xychart.MatcherConfig().id("byName").options(x)
    )
    panel = (
        xychart.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .mapping(SeriesMapping.AUTO)
        .series([xychart.XYSeriesConfig().x(across)])
        .show(XYShowMode.LINES)
        .line_width(1)
        .axis_label(y_label)
        .legend(panels.legend())
        .tooltip(panels.tooltip(TooltipDisplayMode.SINGLE))
        .override_by_name(x, panels.settings({"custom.axisLabel": x_label}))
        .span(12)
    )
    for side, colour in _TRACKS.items():
        panel.override_by_name(side, panels.coloured(colour, {"custom.lineWidth": 3}))
    return panel


def _local_view() -> xychart.Panel:
    description = "From above, each in metres from its own home. The axes do not have one scale."
    panel = _overlay("Local view", description, "east_m", "East (m)", "North (m)").height(18)
    unlisted = {"custom.hideFrom": {"legend": True, "tooltip": False, "viz": False}}
    for shape, colour in _SHAPES.items():
        panel.with_target(_outlines(shape, f'"east_m", "north_m" AS "{shape}"'))
        panel.override_by_name(shape, panels.coloured(colour, unlisted))
        panel.with_transformation(
            DataTransformerConfig(
                "partitionByValues",  # into a table, and so a line, for each outline
                filter_val=MatcherConfig("byRefId", shape),
                options={"fields": ["run", "outline"]},
            )
        )
    for side in _TRACKS:
        panel.with_target(_track(side, f'"east_m", "north_m" AS "{side}"'))
    onset = {"custom.show": "points", "custom.pointSize": {"fixed": 12}}
    panel.override_by_name("attack", panels.coloured(_ATTACK_COLOUR, onset))
    return panel.with_target(Query("attack", f'SELECT "east_m", "north_m" AS "attack" {_ONSETS}'))


def _heights() -> xychart.Panel:
    description = "From the moment at which the computer boots, or from a log's first position."
    panel = _overlay("Height by guest time", description, "guest_s", "Guest time (s)", "Height (m)")
    for side in _TRACKS:
        panel.with_target(_track(side, f'"guest_s", "up_m" AS "{side}"'))
    return panel.height(9)


def _misses(side: str) -> Query:
    text = (
        f"""SELECT sum("missed") FROM "jobs" WHERE "critical" = 'true' AND {is_chosen(side)}"""
        " AND $timeFilter GROUP BY time(1s) fill(none)"
    )
    return Query(side, text, alias=side)


def _log() -> table.Panel:
    text = f'SELECT "file", "format", "sentence" FROM "imports" WHERE {is_chosen("imported")}'
    description = "From `bulkhead import`. It has no verdict."
    return panels.summary("Imported log", description, Query("imports", text)).height(4)


def build(runs: Sequence[Run]) -> dashboard.Dashboard:
    opening = _opening(runs)
    board = panels.board("flights", "Flight traces", "The simulator's truth.", opening)
    for side, condition in _IS_SIDE.items():
        names = influxql.run_names(f"{_FLOWN} AND {condition}")
        board.with_variable(influxql.variable(side, side.title(), names, opening.chosen.get(side)))
    logs = influxql.run_names('"positions" > 0', "imports")
    board.with_variable(
        influxql.variable("imported", "Imported log", logs, opening.chosen.get("imported"))
    )
    description = "Of the critical programs, each second."
    misses = panels.graph("Missed deadlines", description, "none", *map(_misses, _SIDES)).min(0)
    for side, colour in _SIDES.items():
        misses.override_by_name(side, panels.coloured(colour))
    verdicts = panels.run_list(
        "Verdicts", "A name sets the time range.", _EITHER, "flights?${__all_variables}"
    )
    return (
        board.annotation(influxql.attack_marks(_EITHER))
        .with_panel(verdicts.height(5))
        .with_panel(_map())
        .with_panel(_local_view())
        .with_panel(_heights())
        .with_panel(misses)
        .with_panel(_log())
    )
