"""`bulkhead dashboards` with a real InfluxDB. Grafana is a stand-in: see stand_in.py."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from bulkhead.cli.main import main
from bulkhead.results.dashboards import grafana
from bulkhead.results.farm_history import append, history_file
from bulkhead.results.influx import Client, Endpoint, local_server, stored_tag
from bulkhead.testing.grafana import OpenDashboard, queries


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "a grafana"
    stand_in = Path(__file__).with_name("stand_in.py")
    script(folder / "bin/grafana", f'#!/bin/sh\nexec "{sys.executable}" "{stand_in}" "$@"\n')
    script(folder / "conf/defaults.ini", "")
    return folder


@pytest.fixture
def run(older_runs, tmp_path):
    """The benchmark, alone in a folder of runs."""
    *_, benchmark = older_runs
    return shutil.copytree(benchmark.folder, tmp_path / "runs" / benchmark.folder.name)


@pytest.fixture
def dashboards(run, capsys, monkeypatch):
    """Runs it in this process, and returns its status and what it printed."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call(*words):
        status = main(["dashboards", "--runs", str(run.parent), *map(str, words)])
        return status, *capsys.readouterr()

    return call


@contextmanager
def serving(run, home):
    (scratch := run.parents[1] / "scratch").mkdir()
    environment = os.environ | {
        "PATH": f"{home / 'bin'}:{os.environ['PATH']}",
        "TMPDIR": str(scratch),
        "GF_SERVER_HTTP_ADDR": "must not reach Grafana",
    }
    words = ["dashboards", "--runs", run.parent, "--json", "--no-browser"]
    with subprocess.Popen(
        [sys.executable, "-m", "bulkhead", *words], env=environment, stdout=subprocess.PIPE
    ) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.kill()


def get(address):
    with closing(HTTPConnection(urlsplit(address).netloc)) as link:
        link.request("GET", "/")
        return json.load(link.getresponse())


def watch_servers(process):
    """A descriptor for each, which is readable once it has ended."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    assert len(children) == 2
    return [os.pidfd_open(int(child)) for child in children]


def have_ended(servers):
    return all(select.select([each], [], [], 60)[0] for each in servers)


def test_grafana_is_given_the_runs_and_ctrl_c_leaves_nothing(run, home):
    with serving(run, home) as (process, said):
        found = get(said["address"])
        source, board = found["source"], found["dashboards"]["overheads"]
        assert source["url"] == said["influx"]
        assert found["home"]["uid"] == "bulkhead-flights"
        assert found["settings"]["analytics"]["reporting_enabled"] == "false"
        used = {
            panel["datasource"]["uid"]
            for it in found["dashboards"].values()
            for panel in it["panels"]
        }
        assert used == {source["uid"]}

        client = Client(Endpoint.parse(source["url"]))
        assert client.endpoint.database == source["jsonData"]["dbName"]
        opened = OpenDashboard(board, client)
        assert opened.values["run"] == stored_tag(run.name)
        assert all(opened.rows(query) for _, query in queries(board))

        servers = watch_servers(process)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert have_ended(servers)
        assert not list((run.parents[1] / "scratch").iterdir())


def test_no_server_outlives_a_command_that_is_killed(run, home):
    with serving(run, home) as (process, _):
        servers = watch_servers(process)
        process.kill()
        assert have_ended(servers)


def test_influxdb_stops_when_grafana_dies(run, home):
    with serving(run, home) as (process, said):
        servers = watch_servers(process)
        os.kill(get(said["address"])["pid"], signal.SIGKILL)
        assert process.wait() == 3
        assert "Grafana ended" in json.loads(process.stdout.readline())["error"]
        assert have_ended(servers)


def test_without_grafana_it_says_how_to_get_it_and_opens_the_report(dashboards, run, monkeypatch):
    opened = []
    monkeypatch.setattr(grafana.Installation, "find", lambda: None)
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setenv("DISPLAY", ":0")
    script(run.with_name("damaged") / "run.json", "{")
    status, out, err = dashboards("--json")
    report = run.with_name("report.html")
    assert (status, opened) == (0, [report.as_uri()])
    assert json.loads(out)["points"] > 2000
    assert "syscall" in report.read_text()
    assert "Grafana is not installed" in err
    assert "damaged/run.json" in err


def test_a_grafana_that_fails_to_start_is_quoted(dashboards, home):
    script(home / "bin/grafana", "#!/bin/sh\necho no such table >&2\nexit 1\n")
    status, _, err = dashboards("--grafana", home)
    assert status == 3
    assert "Grafana did not start. The end of " in err
    assert err.endswith("grafana.log:\n  no such table\n")


def test_a_port_that_is_taken_is_named(dashboards, home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, err = dashboards("--grafana", home, "--grafana-port", port)
    assert status == 3
    assert f"cannot listen on port {port}" in err


def test_bad_input_starts_nothing(dashboards, tmp_path):
    for words, cause in (
        (["--grafana", tmp_path], "not Grafana's folder"),
        (["--influx-port", "65536"], "a port is a number"),
        (["--runs", tmp_path / "none"], "there are no runs"),
        (["--write", script(tmp_path / "file", "")], "cannot write the dashboard"),
    ):
        status, _, err = dashboards(*words)
        assert status == 2
        assert cause in err


def test_dashboards_can_be_written_for_another_grafana(dashboards, run, tmp_path):
    status, out, _ = dashboards("--write", tmp_path / "json")
    assert (status, len(out.splitlines())) == (0, 6)
    (variable,) = json.loads((tmp_path / "json/latency.json").read_text())["templating"]["list"]
    assert variable["current"]["value"] == stored_tag(run.name)


def test_the_farms_history_is_shown_even_with_no_run(dashboards, history, tmp_path, monkeypatch):
    monkeypatch.setattr(grafana.Installation, "find", lambda: None)
    for event in history:
        append(tmp_path / "farm", event)
    status, out, _ = dashboards("--runs", tmp_path / "farm", "--json", "--no-browser")
    assert (status, json.loads(out)["points"]) == (0, len(history))

    dashboards("--runs", tmp_path / "farm", "--write", tmp_path / "json")
    opened = OpenDashboard(json.loads((tmp_path / "json/farm.json").read_text()), None)
    assert 0 < opened.to_ms - history[-1].time.timestamp() * 1000 < 2000


def test_publish_sends_the_history_once_and_names_a_damaged_line(run, history, capsys, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for event in history:
        append(run.parent, event)
    with local_server(run.parents[1] / "influxdb") as server:

        def publish(*words):
            words = ["--influx", server.url, "--runs", run.parent, "--json", *words]
            return main(["publish", *map(str, words)]), json.loads(capsys.readouterr().out)

        assert publish(run)[1]["farm_events"] == 0
        assert [publish()[1]["farm_events"] for _ in range(2)] == [len(history)] * 2
        assert len(server.client.query('SELECT * FROM "farm"')) == len(history)

        with history_file(run.parent).open("a") as file:
            file.write("{\n")
        status, said = publish()
    assert (status, len(said["runs"])) == (2, 1)
    assert f"history.jsonl:{len(history) + 1}: not a record" in said["failed"][0]["error"]
