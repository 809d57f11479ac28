"""Mission, fence and world files as other programs save them, through the command line."""

import csv
import json
import os
import re

import pytest

from bulkhead import tomlfile
from bulkhead.flight import fence, mission, plan
from bulkhead.flight.settings import drone_header
from bulkhead.paths import DATASETS, FIRMWARE, ROOT

HOP = DATASETS / "missions/hop.waypoints"
DEMO = DATASETS / "missions/demo.plan"
FENCE = "-35.363\t149.165\n-35.37\t149.16\n-35.35\t149.16\n-35.36\t149.18\n-35.37\t149.16\n"

ANY_TEXT = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "comment": lambda text: "\n# By the lake {north}\n\n" + text,
    "blank-lines": lambda text: text.replace("\n", "\n \n"),
    "padded": lambda text: "  " + text.replace("\n", " \t\n  "),
    "no-last-newline": str.rstrip,
}
TABLES = {
    "spaces": lambda text: text.replace("\t", "   "),
    "commas": lambda text: text.replace("\t", ","),
    "commas-and-spaces": lambda text: text.replace("\t", ", "),
    "decimal-commas": lambda text: text.replace(".", ","),
    "semicolons": lambda text: text.replace("\t", ";").replace(".", ","),
    "trailing": lambda text: text.replace("\t", ";").replace("\n", ";;;\n;;;\n"),
    "quoted": lambda text: re.sub(r"[^\t\n]+", r'"\g<0>"', text).replace("\t", ";"),
    "quoted-decimal-commas": lambda text: re.sub(
        r"(-?\d+)\.(\d+)", r'"\1,\2"', text.replace("\t", ",")
    ),
    "minus-signs": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "title": lambda text: "Survey of field 7\n" + text,
    "column-names": lambda text: text.replace("110\n", "110\nindex\tframe\tparam1\tlatitude\n"),
    "code-page": lambda text: ("# Zürich\n" + text).encode("cp1252"),
}


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture
def shown(bulkhead):
    def shown(*words):
        status, out, err = bulkhead("mission", "show", "--json", *words)
        assert status == 0, err
        return json.loads(out)

    return shown


def test_other_projects_files_give_the_expected_figures(public, bulkhead, shown):
    rows = csv.DictReader((public / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t")
    rows = [row for row in rows if row["file"].endswith((".txt", ".plan"))]
    assert len(rows) >= 15
    for row in rows:
        path = public / row["file"]
        is_unreadable = row["positions"] == "n/a"
        assert bulkhead("mission", "show", path).status == 2 * is_unreadable, path.name
        if not is_unreadable:
            figures = shown(path)
            for key in ("items", "positions", "path_m"):
                assert figures[key] == pytest.approx(float(row[key]), abs=0.1), (path.name, key)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("copter_terrain_crlf.txt", ":4: NAV_WAYPOINT is 8,044.7 km from home"),
        ("copter_parachute_spaces.txt", ":4: cannot fly DO_PARACHUTE: a parachute release"),
        ("dronekit_mpmission.txt", ":3: NAV_TAKEOFF is 484 m below ground"),
        ("sub_terrain_comments.txt", ":7: NAV_WAYPOINT is 25 m below ground"),
        ("plane_kingaroy_large.txt", ":5: cannot fly DO_JUMP: the jump is endless"),
        ("mavros_simple.plan", ": the waypoint is outside the inclusion zone"),
        ("mavsdk_structure_scan.plan", ": cannot fly a 'StructureScan'"),
        ("fence_wpl_rover.txt", ":1: there is no mission to fly: this is a fence"),
    ],
)
def test_fly_refuses_before_it_writes_anything(public, bulkhead, tmp_path, name, words):
    status, _, err = bulkhead("fly", public / name, "--runs", tmp_path / "runs")
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert re.search(rf"{name}:\d+: ", err)
    assert words in err


def test_arducopters_own_test_mission(public, shown):
    objectives = shown(public / "copter_mission.txt")["plan"]["objectives"]
    assert [each["up_m"] for each in objectives] == [20] * 4 + [40] + [20] * 6 + [0]
    assert [each["hold_s"] for each in objectives] == [0, 0, 5, 0, 1] + [0] * 7
    assert objectives[1] | {"hold_s": 5} == objectives[2]
    assert objectives[6:8] == objectives[8:10]
    assert objectives[9] == objectives[10]


def test_show_says_what_is_flown_and_what_is_not(wpl, bulkhead):
    rows = "CHANGE_SPEED 1 3", "WAYPOINT 2 @ 30 40 10", "SET_CAM_TRIGG_DIST 25"
    fence = wpl("CIRCLE_INCLUSION 90 @ 0 0 0", name="fence.txt")
    text = re.sub(" +", " ", bulkhead("mission", "show", wpl(*rows), "--fence", fence).out)
    assert "4 items, 1 position, 50.0 m of path" in text
    assert "1 waypoint 30.0 40.0 10.0 50.0 3.0 2.0 line 4, NAV_WAYPOINT" in text
    assert "return 0.0 0.0 0.0 50.0 - - supplied" in text
    assert "Stay inside a circle of radius 90.0 m" in text
    assert "Left out the camera command DO_SET_CAM_TRIGG_DIST (line 5)." in text

    status, text, _ = bulkhead("mission", "show", wpl(*rows, "PARACHUTE 2"))
    assert status == 0
    assert re.search(r"5 +DO_SET_CAM_TRIGG_DIST.*It cannot be flown: \S+:6: ", text, re.DOTALL)


@pytest.mark.parametrize("way", ANY_TEXT | TABLES)
def test_the_way_a_table_was_saved_does_not_matter(tmp_path, shown, way):
    save = (ANY_TEXT | TABLES)[way]
    expected = shown(HOP, "--fence", saved(tmp_path / "clean", FENCE))
    assert expected["plan"]
    messy = saved(tmp_path / "a", save(HOP.read_text())), saved(tmp_path / "b", save(FENCE))
    figures = shown(messy[0], "--fence", messy[1])
    assert figures | {"plan": figures["plan"] | {"notes": expected["plan"]["notes"]}} == expected


@pytest.mark.parametrize("way", ANY_TEXT)
def test_nor_the_way_that_a_plan_world_or_rules_were(tmp_path, bulkhead, shown, way):
    world, rules = DATASETS / "worlds/demo.toml", FIRMWARE / "drone/rules.toml"
    messy = [saved(tmp_path / each.name, ANY_TEXT[way](each.read_text())) for each in (DEMO, world)]
    assert shown(messy[0], "--world", messy[1]) == shown(DEMO, "--world", world)
    clean, messy = (
        bulkhead("rules", "check", saved(tmp_path / "rules.toml", save(rules.read_text())))
        for save in (str, ANY_TEXT[way])
    )
    assert (messy.status, messy) == (0, clean)


def test_a_decimal_comma_in_toml_is_named(tmp_path, bulkhead):
    world = saved(tmp_path / "world.toml", "\nbattery_percent = 50,5\n")
    status, _, err = bulkhead("mission", "show", HOP, "--world", world)
    assert status == 2
    assert re.search("world.toml:2: .*a number has a decimal point, and no comma", err)


def test_an_item_above_the_header_is_not_taken_for_a_title(tmp_path, bulkhead):
    text = HOP.read_text()
    path = saved(tmp_path / "mission", text.splitlines(keepends=True)[-1] + text)
    assert ":1: expected the header" in bulkhead("mission", "show", path).err


def test_a_legacy_fence_may_lack_its_return_point_but_not_misspell_it(tmp_path, bulkhead, shown):
    whole = shown(saved(tmp_path / "fence", FENCE))
    assert shown(saved(tmp_path / "fence", FENCE.partition("\n")[2])) == whole | {"items": 4}
    err = bulkhead("mission", "show", saved(tmp_path / "fence", "x" + FENCE)).err
    assert ":1: latitude should be a number" in err


def test_an_older_plan_has_coordinates_and_one_polygon(tmp_path, shown):
    document = json.loads(DEMO.read_text())
    for item in document["mission"]["items"]:
        item["params"], item["coordinate"] = item["params"][:4], item["params"][4:]
    corners = [list(map(float, row.split())) for row in FENCE.splitlines()[1:4]]
    document["geoFence"] = {"version": 1, "polygon": corners}
    older = shown(saved(tmp_path / "older.plan", json.dumps(document)))["plan"]
    newer = shown(DEMO, "--fence", saved(tmp_path / "fence", FENCE))["plan"]
    assert (older["objectives"], older["zones"]) == (newer["objectives"], newer["zones"][-1:])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (os.mkfifo, "it is a folder, pipe or device"),
        (os.mkdir, "it is a folder, pipe or device"),
        (lambda path: path.symlink_to("/dev/zero"), "it is a folder, pipe or device"),
        (lambda path: None, "No such file"),
        (lambda path: os.truncate(saved(path, ""), 1 << 36), "over the limit of"),
        (lambda path: saved(path, b"\x89PNG\0"), "not UTF-8 text"),
    ],
    ids=["fifo", "folder", "device", "absent", "huge", "binary"],
)
@pytest.mark.parametrize(
    "command", [("mission", "show"), ("fly", "--fence"), ("fly", "--world"), ("rules", "check")]
)
def test_what_is_no_text_file_is_refused(tmp_path, bulkhead, make, words, command):
    make(tmp_path / "input")
    status, _, err = bulkhead(*command, tmp_path / "input")
    assert status == 2
    assert words in err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("QGC WPL 110\n" + "1\n" * 70_000, ":65537: the file is over the limit of 65,535 items"),
        ('{"items": [' + "{}," * 70_000, ":1: the file is over the limit of 65,535 items"),
        ("1" * 1_000_000 + "x 2\n", ":1: expected the header"),
        ("\n" * 300_000, ":250001: the file is over the limit of 250,000 lines"),
    ],
    ids=["rows", "objects", "digits", "lines"],
)
def test_a_file_with_too_much_in_it_is_refused_before_it_is_parsed(tmp_path, bulkhead, text, words):
    assert words in bulkhead("mission", "show", saved(tmp_path / "input", text)).err


def test_the_manual_states_the_limits():
    manual = (ROOT / "docs/missions.md").read_text()
    limits = [
        f"| Mission or fence file | {plan.MAX_BYTES >> 20} MiB",
        f"| World, rules or `attack.toml` | {tomlfile.MAX_BYTES >> 20} MiB",
        f"| Items, as written or with jumps unrolled | {mission.MAX_ITEMS:,} |",
        f"{fence.MAX_REACH_M / 1000:g} km for a fence",
        *(
            f"{noun} | {drone_header()[f'DRONE_MAX_{noun.upper()}']:,}"
            for noun in ("Objectives", "zones", "vertices")
        ),
    ]
    assert [limit for limit in limits if limit not in manual] == []


def test_a_fence_that_crosses_itself_is_shown_with_its_fault(bulkhead, tmp_path):
    fence = tmp_path / "bow.fen"
    fence.write_text("10 20\n10.001 20.001\n10 20.001\n10.001 20\n10 20\n")
    assert "the zone crosses itself" in bulkhead("mission", "show", fence).out
    assert bulkhead("mission", "show", fence, "--world", tmp_path / "none.toml").status == 2
