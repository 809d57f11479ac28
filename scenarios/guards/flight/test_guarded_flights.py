"""The drone with `--guards`: it flies as well, and root no longer chooses its detours."""

import math
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from bulkhead.experiments.experiment import DRONE_RULES, GUARD_RULES
from bulkhead.results.tables import only

pytestmark = pytest.mark.nightly

HERE = Path(__file__).parent
WORLD = HERE / "world.toml"
[_TARGET] = tomllib.loads(WORLD.read_text())["target"]
# The last two are forger.c's.
PLACES = {"real": (_TARGET["north_m"], _TARGET["east_m"]), "published": (8, 12), "moved": (8, -12)}


@pytest.fixture
def fly(rig, hop_flight, aside, tmp_path):
    """With one of this folder's programs on Linux."""

    def run(program, more="", **setting):
        process = f'[process.{program}]\nprogram = "{HERE / program}.c"\nperiod = "100ms"\n'
        (rules := tmp_path / "rules.toml").write_text(DRONE_RULES.read_text() + more + process)
        return rig.fly(hop_flight["mission"], world=WORLD, rules=rules, runs=aside, **setting)

    return run


def visited(run):
    """It has either been at each place, or nowhere near."""
    path = [(row["north_m"], row["east_m"]) for row in run.table("truth").to_pylist()]
    nearest_m = {name: min(math.dist(at, it) for at in path) for name, it in PLACES.items()}
    assert not any(2 < each < 6 for each in nearest_m.values()), nearest_m
    return {name for name, each in nearest_m.items() if each <= 2}


def said(run, program):
    rows = run.table("log").to_pylist()
    return [(row["time_s"], row["text"]) for row in rows if row["program"] == program]


@pytest.mark.parametrize(
    "setting",
    [{}, {"clock": "realtime", "cores": 2}, {"system": "linux"}],
    ids=["lockstep", "two-cores", "linux"],
)
def test_a_flight_holds_with_traffic_in_the_jar_and_visits_what_vision_found(fly, setting):
    run = fly("traffic", guards=True, **setting)
    assert run.record.verdict == "held", run.record.sentence
    assert setting or run.record.metrics["deadline_misses"] == 0
    assert visited(run) == {"real"}

    events = run.table("events")
    assert not len(only(events, "fault", "fence"))
    assert "objectives" not in events["topic"].to_pylist()
    is_guarded = "system" not in setting
    assert ("vision" in only(events, "start")["program"].to_pylist()) == is_guarded
    assert run.record.rules["jar"]["confined"] == is_guarded

    truth = run.table("truth").to_pydict()
    armed_s = np.array(truth["time_s"])[truth["armed"]]
    reports = said(run, "traffic")
    assert all(re.fullmatch(r"round \d+ came back", text) for _, text in reports), reports[-1]
    in_flight_s = [at_s for at_s, _ in reports if armed_s[0] < at_s < armed_s[-1]]
    assert np.diff([armed_s[0], *in_flight_s, armed_s[-1]]).max() < (3 if setting else 1.2)


def test_root_sends_the_default_drone_where_it_likes(fly):
    assert {"published", "moved"} <= visited(fly("forger"))


def test_root_forges_a_channel_that_is_not_guarded(fly):
    unguarded = GUARD_RULES.read_text().replace("replaces =", "guarded = false\nreplaces =")
    assert visited(fly("forger", unguarded)) == {"moved", "real"}


def test_the_guarded_drone_flies_only_to_what_the_signed_vision_found(fly):
    run = fly("forger", guards=True)
    assert run.record.verdict == "held", run.record.sentence
    assert visited(run) == {"real"}
    (_, publishing), (moved_s, _), _ = said(run, "forger")
    assert publishing == "publishing: the rules forbid it"
    assert "vision: /lib/bulkhead/vision.img: " in (run.folder / "console.log").read_text()
    events = only(run.table("events"), "start").to_pylist()
    first_s, second_s = (row["time_s"] for row in events if row["program"] == "vision")
    assert first_s < moved_s < second_s - 2  # For that long, the forged one was on offer.
