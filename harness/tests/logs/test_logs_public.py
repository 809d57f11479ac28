"""Other projects' logs, and what pymavlink and pyulog read in them."""

import csv
import re
import shutil
from pathlib import Path

import pytest
from pymavlink.DFReader import DFReader_binary
from pyulog import ULog

from bulkhead.results.run import Run

LOGS = {
    "dronekit_test.tlog": {"without_fix": 11, "other_systems_messages": 4, "tail_bytes": 11},
    "dronekit_flight_slice.tlog": {"bad_checksums": 223, "other_systems_messages": 697},
    "vtol_head.tlog": {"tail_bytes": 9},
    "pymavlink_test.BIN": {"tail_bytes": 24},
    "log171_thinned.BIN": {"without_fix": 161},
    "px4_events_thinned.ulg": {},
}


@pytest.fixture
def expected(public):
    with (public / "EXPECTED.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {it["file"]: it for it in rows if re.search(r"\.(tlog|BIN|ulg)$", it["file"])}


def test_no_log_is_left_out(expected):
    assert expected.keys() == LOGS.keys()


@pytest.mark.parametrize("name", LOGS)
def test_a_log_gives_the_expected_answer_under_any_name(command, public, expected, name, tmp_path):
    misleading = tmp_path / ("log.ulg" if name.endswith("tlog") else "log.tlog")
    status, found = command("import", shutil.copy(public / name, misleading))
    row = expected[name]
    assert (status, found["items"]) == (0, int(row["items"]))
    assert found["positions"] == int(row["positions"])
    assert found["path_m"] == pytest.approx(float(row["path_m"]), abs=0.051)
    heights = {frame: float(m) for m, frame in re.findall(r"([\d.]+)\((\w+)\)", row["max_alt_m"])}
    assert found["max_altitude_m"] == pytest.approx(heights.get("AMSL"), abs=0.0051)
    if "rel" in heights:
        assert found["max_height_m"] == pytest.approx(heights["rel"], abs=0.0051)
    assert {kind: count for kind, count in found["dropped"].items() if count} == LOGS[name]
    assert len(Run.open(Path(found["run"])).table("truth")) == found["positions"]


def test_each_dataflash_position_is_pymavlinks(imported, public):
    path = public / "log171_thinned.BIN"
    with DFReader_binary(str(path)) as reader:
        records = iter(lambda: reader.recv_match(type="GPS"), None)
        fixes = [each for each in records if each.Status >= 3]
    truth = imported(path.read_bytes()).table("truth").to_pydict()
    for column, field in (("latitude_deg", "Lat"), ("longitude_deg", "Lng"), ("altitude_m", "Alt")):
        assert truth[column] == pytest.approx([getattr(each, field) for each in fixes], abs=1e-9)
    assert truth["time_s"] == pytest.approx([(each.T - fixes[0].T) / 1e3 for each in fixes])
    assert list(dict.fromkeys(truth["mode"])) == ["LOITER", "ACRO"]
    assert (truth["armed"][0], truth["armed"][-1]) == (False, True)


def test_each_ulog_position_is_pyulogs(imported, public):
    path = public / "px4_events_thinned.ulg"
    theirs = ULog(str(path)).get_dataset("vehicle_global_position").data
    truth = imported(path.read_bytes()).table("truth").to_pydict()
    for column, field in (("latitude_deg", "lat"), ("longitude_deg", "lon"), ("altitude_m", "alt")):
        assert truth[column] == theirs[field].tolist()
    assert truth["time_s"][-1] == pytest.approx(
        int(theirs["timestamp"][-1] - theirs["timestamp"][0]) / 1e6
    )
    assert "TAKEOFF" in truth["mode"]
    assert set(truth["armed"]) == {False, True}
