"""An imported log over simulated flights."""

import numpy as np
import pytest

from bulkhead.flight.geodesy import Coordinate
from bulkhead.logs.importing import import_log
from bulkhead.paths import DATASETS
from bulkhead.results.report import figures, style
from bulkhead.results.report.outline import outline_of


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return import_log(DATASETS / "arducopter/1_square_rtl.tlog", tmp_path_factory.mktemp("runs"))


@pytest.fixture
def flight_from(make_run):
    def make(home, **changes):
        run = make_run("flight", **changes)
        plan = run.plan()
        moved = plan.model_copy(update={"home": plan.home.model_copy(update={"coordinate": home})})
        run.save_file("plan.json", moved.to_json().encode())
        return run

    return make


def charts(*runs):
    outline = outline_of(runs)
    with style.house_style():
        return list(figures.of_log(outline.logs[0], outline))


def starts(chart):
    """Of each flight's line."""
    lines = (each for each in chart.figure.axes[0].lines if each.zorder in (3, 3.1))
    return np.array([each.get_xydata()[0] for each in lines])


def test_near_flights_are_placed_by_latitude_and_longitude(log, flight_from):
    near = flight_from(log.record.imported.home.coordinate.moved(-300, 400))
    paths, _ = charts(log, near, flight_from(Coordinate(50, 8)))
    assert starts(paths) == pytest.approx(np.array([[-400, 300], [0, 0]]), abs=0.2)
    assert "placed by latitude and longitude, in metres from the home of run 2" in paths.caption


def test_far_flights_are_each_drawn_from_their_own_home(log, flight_from):
    paths, _ = charts(log, flight_from(log.record.imported.home.coordinate.moved(-7000, 0)))
    assert starts(paths) == pytest.approx(np.zeros((2, 2)), abs=0.2)
    assert "The homes are 7.0 km apart, so each flight is drawn from its own home" in paths.caption


def test_a_log_with_only_local_positions_says_so(log, make_run):
    unplaced = log.record.imported.model_copy(update={"home": None})
    local = type(log)(log.folder, log.record.model_copy(update={"imported": unplaced}))
    paths, _ = charts(local, make_run("flight"))
    assert "The log has no latitude and longitude" in paths.caption
    assert len(starts(paths)) == 2


def test_heights_are_lined_up_at_take_off(log, make_run):
    _, heights = charts(log, make_run("flight"))
    lines = heights.figure.axes[0].lines
    assert len(lines) == 2
    for time_s, up_m in (each.get_data() for each in lines):
        assert up_m[time_s < 0].max() <= 1 < up_m[time_s == 0][0]


def test_a_long_log_is_thinned_and_keeps_its_extremes(log, monkeypatch):
    monkeypatch.setattr("bulkhead.results.report.log_charts._BINS", 10)
    paths, heights = charts(log)
    truth, drawn = log.table("truth"), paths.figure.axes[0].lines[0]
    assert len(drawn.get_xdata()) <= 71
    assert drawn.get_ydata().max() == truth["north_m"].to_numpy().max()
    assert heights.figure.axes[0].lines[0].get_ydata().max() == log.record.imported.max_height_m
