"""An imported run in each command that takes a run."""

import json
import tarfile
from pathlib import Path

import pytest

from bulkhead.cli.main import main
from bulkhead.results.api import load_run
from bulkhead.results.influx import local_server

from . import made

ODD_NAME = "=1+1 <img src=x> $(id) 'é\udcff\n.BIN"


@pytest.fixture(params=[12, 0], ids=["flown", "no fix"])
def run(request, command, tmp_path):
    (tmp_path / ODD_NAME).write_bytes(b"".join(made.dataflash(made.line(request.param))))
    status, found = command("import", tmp_path / ODD_NAME)
    assert (status, found["positions"]) == (0, request.param)
    return load_run(found["run"])


def test_it_says_what_it_read_and_dropped(tmp_path, capsys):
    (tmp_path / "a.bin").write_bytes(b"".join(made.dataflash(made.line(11)))[:-5])
    assert main(["import", str(tmp_path / "a.bin"), "--runs", str(tmp_path)]) == 0
    assert capsys.readouterr().out.splitlines()[:3] == [
        "a.bin: DataFlash, ArduCopter V4.5.7 (2a3dc4b7), 2024-02-04 00:00 UTC, positions from GPS",
        "11 positions among 30 records: 10.0 m in 2.0 s, up to 1.0 m above home and 585.0 m"
        " above sea level.",
        "  dropped 30 bytes of a cut-off tail",
    ]


def test_it_is_listed_with_no_verdict(run, command, capfd):
    assert [each["verdict"] for each in command("runs")[1]["runs"]] == ["none"]
    assert main(["runs", "--runs", str(run.folder.parent)]) == 0
    assert capfd.readouterr().out.split() == ["imported", str(run.folder)]
    assert (len(run.truth), run.warnings) == (run.record.imported.positions, ())


def test_it_is_reported_and_exported(run, command):
    flown = run.record.imported.positions > 0
    page = Path(command("report")[1]["report"]).read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page
    assert page.count("<figcaption>") == 2 * flown
    files = {
        Path(each).name
        for each in command("export", "--format=csv", "--format=svg", "--format=perfetto")[1][
            "files"
        ]
    }
    figures = {"the-path-of-run-1.svg", "the-height-of-run-1.svg"} if flown else set()
    assert files == {"runs.csv", "captions.csv", "truth.csv"} | figures


def test_it_is_bundled_with_its_log(run, command, tmp_path):
    assert command("bundle", run.folder, "--output", tmp_path / "a.tar.gz")[0] == 0
    with tarfile.open(tmp_path / "a.tar.gz") as tar:
        kept = tar.extractfile(f"a/runs/{run.folder.name}/inputs/log.bin").read()
        assert kept == (tmp_path / ODD_NAME).read_bytes()
        assert not json.load(tar.extractfile("a/bundle.json"))["runs"][0]["replays"]


def test_it_is_neither_replayed_nor_compared(run, command, tmp_path):
    baseline = "--save", tmp_path / "baseline.json"
    for words in (("replay",), ("compare", run.folder), ("compare", *baseline)):
        status, found = command(*words, run.folder)
        assert (status, "this is an imported log" in found["error"]) == (2, True), found
    status, found = command("compare", run.folder.parent, *baseline)
    assert (status, "there are no runs" in found["error"]) == (2, True), found


def test_only_the_flights_dashboard_opens_on_it(run, command, tmp_path):
    paths = map(Path, command("dashboards", "--write", tmp_path / "json")[1]["dashboards"])
    naming = [each.stem for each in paths if run.folder.name in each.read_text(encoding="utf-8")]
    assert naming == ["flights"] * (run.record.imported.positions > 0)


def test_it_is_published_apart_from_the_verdicts(run, command, tmp_path):
    positions = run.record.imported.positions
    with local_server(tmp_path / "influxdb") as server:
        assert command("publish", "--influx", server.url)[0] == 0
        [told] = server.client.query("SELECT * FROM imports")
        assert (told["format"], told["positions"]) == ("DataFlash", positions)
        assert len(server.client.query("SELECT latitude_deg FROM flight")) == positions
        assert not server.client.query("SELECT * FROM runs")


def test_a_lost_table_is_owned_up_to(run, command):
    (run.folder / "tables/truth.parquet").write_bytes(b"PAR1")
    page = Path(command("report")[1]["report"]).read_text(encoding="utf-8")
    assert "The table truth is missing or damaged" in page
