"""Real guests, published as they run to a real InfluxDB 1.x."""

import json
import socket
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest

from bulkhead.cli.main import main
from bulkhead.results.influx import Client, local_server, publish
from bulkhead.results.influx.live import LivePublisher
from bulkhead.results.run import Run, run_folders


@pytest.fixture
def server(tmp_path):
    with local_server(tmp_path / "influxdb") as started:
        yield started


@pytest.fixture
def dead_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://ann:sesame@127.0.0.1:{held.getsockname()[1]}"


def contents(client):
    return client.query("SELECT * FROM /.*/ GROUP BY *"), client.query("SHOW SERIES")


def assert_as_if_published_later(server, folders):
    live, later = contents(server.client), Client(replace(server.client.endpoint, database="later"))
    for folder in folders:
        publish(Run.open(Path(folder)), later)
    same = live == contents(later)  # too long for pytest to explain
    assert same


def one(client, query):
    return next((row["it"] for row in client.query(query)), 0)


def test_a_flight_arrives_while_it_is_flown(hop, server, tmp_path, monkeypatch):
    def count(measurement):
        return one(server.client, f'SELECT count("guest_s") AS "it" FROM "{measurement}"')

    def last_s(measurement):
        return one(server.client, f'SELECT max("guest_s") AS "it" FROM "{measurement}"')

    turned, stops_s = LivePublisher.turned, [15, 30]

    def turn_and_wait(publisher, run, reached):
        """Holds the flight until its points have caught up. The limit is so that a failure ends."""
        turned(publisher, run, reached)
        if stops_s and reached.guest_s >= stops_s[0]:
            for _ in range(1000):
                newest_s = {name: last_s(name) for name in ("flight", "jobs", "messages", "cpu")}
                if min(newest_s.values()) > reached.guest_s - 1:
                    del stops_s[0]
                    return
                time.sleep(0.2)
            pytest.fail(f"the points up to {reached.guest_s} s have not arrived, but {newest_s}")

    monkeypatch.setattr(LivePublisher, "turned", turn_and_wait)
    assert main(["fly", *map(str, hop), "--influx", server.url, "--runs", str(tmp_path)]) == 0
    assert not stops_s
    [run] = map(Run.open, run_folders(tmp_path))

    for measurement in ("jobs", "messages", "memory", "loads"):
        assert count(measurement) == len(run.table(measurement)) > 0
    assert count("flight") == len(run.table("truth"))
    worst_s = one(server.client, 'SELECT max("latency_s") AS "it" FROM "messages"')
    assert worst_s == round(max(run.table("messages")["latency_s"].to_pylist()), 9)
    turns = run.table("turns").to_pylist()
    busy_s = sum(it["end_s"] - it["start_s"] for it in turns if it["partition"] == "safety")
    shares = one(server.client, "SELECT sum(share) AS it FROM cpu WHERE partition = 'safety'")
    assert shares / 10 == pytest.approx(busy_s, rel=0.01)
    assert_as_if_published_later(server, [run.folder])


@pytest.mark.nightly
def test_publishing_leaves_the_digest_alone_and_a_dead_server_costs_nothing(
    bulkhead, command, hop, server, dead_url
):
    live = bulkhead("fly", *hop, "--influx", server.url)
    done = subprocess.run(
        command("fly", *hop, "--influx", dead_url), capture_output=True, text=True
    )
    assert (done.returncode, "Nothing is lost" in done.stderr) == (0, True)
    unsent = json.loads(done.stdout)
    assert unsent["digest"] == live["digest"]
    files = [each for each in Path(unsent["run"]).rglob("*") if each.is_file()]
    assert not any(b"sesame" in each.read_bytes() for each in files)
    assert "sesame" not in done.stdout + done.stderr

    assert bulkhead("publish", unsent["run"], "--influx", server.url)["points"]
    again = bulkhead("replay", live["run"], "--influx", server.url)
    assert again["same_digest"]
    assert_as_if_published_later(server, [live["run"], unsent["run"], again["run"]])


@pytest.mark.nightly
def test_all_four_runs_of_a_pair_end_with_its_outcome(command, server, tmp_path):
    words = command("attack", "run", "ipc-block", "--influx", server.url)
    subprocess.run([*words, "--runs", tmp_path / "runs"], check=True)
    found = server.client.query('SELECT * FROM "runs"')
    assert {(it["role"], it["baseline"], it["verdict"], it["outcome"]) for it in found} == {
        ("control", "false", "breached", "held"),
        ("defended", "false", "held", "held"),
        ("control", "true", "held", "held"),
        ("defended", "true", "held", "held"),
    }
    assert_as_if_published_later(server, run_folders(tmp_path / "runs"))


@pytest.mark.nightly
@pytest.mark.parametrize("is_up", [True, False])
def test_a_hunt_deletes_a_trial_only_once_it_is_published(
    command, server, dead_url, tmp_path, is_up
):
    url = server.url if is_up else dead_url
    words = command("attack", "hunt", "--trials", 2, "--attack", "cpu-hog", "--influx", url)
    subprocess.run([*words, "--runs", tmp_path / "runs"], check=True)
    assert len(run_folders(tmp_path / "runs")) == (1 if is_up else 2)
    complete = [it["complete"] for it in server.client.query('SELECT * FROM "runs"')]
    assert complete == [True, True] * is_up
