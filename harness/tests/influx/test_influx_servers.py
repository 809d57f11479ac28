"""The three APIs, credentials, and servers that fail. 1.x is real; 2.x and 3.x are mocks."""

import json
from base64 import b64encode
from dataclasses import replace
from itertools import count

import pytest

from bulkhead.cli.main import main
from bulkhead.errors import RigError
from bulkhead.results.influx import Client, Endpoint, InfluxError, local_server, publish, sending

from .made import attack, contents, make_run, rows
from .mocks import TOKEN, Version2, Version3, serving


@pytest.fixture(params=[Version2, Version3])
def mock(request, monkeypatch):
    monkeypatch.setenv("INFLUX_TOKEN", TOKEN)
    monkeypatch.setenv("INFLUX_ORG", "our lab")
    with serving(request.param()) as served:
        yield served


@pytest.fixture
def run(tmp_path):
    text = 'a, "b"=c\nd\\'
    return make_run(tmp_path / "one", name=text, attacks=(attack(text, onset_s=0.5),))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(sending, "BATCH_POINTS", 50)


def test_the_later_apis_get_the_same_points_as_the_real_server(mock, command, database, run):
    publish(run, database)
    assert command(mock.url)[0] == command(mock.url)[0] == 0
    times = sorted(it["time"] for it in contents(database)[0])
    assert sorted(time for _, _, time in mock.points) == times
    assert not mock.changed
    assert not any(TOKEN in target for target, _ in mock.requests)


@pytest.mark.parametrize(
    "line", [b"m,t= v=1", b"m,t=a\\ v=1", b"m v=NaN", b'm v="a\nb"', b"m,v=a v=1", b"m v=1,"]
)
def test_the_mocks_refuse_bad_lines(mock, line):
    client = Client(Endpoint.parse(mock.url))
    client.write([b"good,t=a v=1 1700000000000000000"])
    with pytest.raises(InfluxError, match="partial write"):
        client.write([line + b" 1700000000000000000"])


def test_a_write_path_in_the_url_chooses_the_api(mock, command, run):
    path = "/api/v2/write" if isinstance(mock, Version2) else "/api/v3/write_lp"
    assert command(mock.url + path)[0] == 0
    assert {target.partition("?")[0] for target, _ in mock.requests} == {path}


def test_a_server_that_names_no_version_is_taken_for_2_if_there_is_a_token():
    with serving(Version2()) as cloud:
        cloud.ping = lambda headers: (204,)
        assert Client(Endpoint.parse(cloud.url, {"INFLUX_TOKEN": TOKEN})).version() == 2
        assert Client(Endpoint.parse(cloud.url, {})).version() == 1


def test_without_an_organization_2_gets_one_write(command, run, small_batches, monkeypatch):
    monkeypatch.setenv("INFLUX_TOKEN", TOKEN)
    with serving(Version2()) as server:
        status, _, errors = command(server.url)
        assert (status, "INFLUX_ORG" in errors) == (3, True)
        assert sum("/write" in target for target, _ in server.requests) == 1


def test_a_token_comes_from_a_file_too(mock, command, run, tmp_path, monkeypatch):
    monkeypatch.delenv("INFLUX_TOKEN")
    status, _, errors = command(mock.url)
    assert (status, "401" in errors, "INFLUX_TOKEN" in errors) == (3, True, True)
    (tmp_path / "token").write_text(TOKEN + "\n")
    monkeypatch.setenv("INFLUX_TOKEN_FILE", str(tmp_path / "token"))
    assert command(mock.url)[0] == 0


def test_the_real_server_takes_a_password_and_smaller_batches(command, run, tmp_path, monkeypatch):
    password = "p@ss:w/rd x"
    with local_server(tmp_path / "db", http={"auth-enabled": True, "max-body-size": 1500}) as real:
        real.client.query(f"CREATE USER ann WITH PASSWORD '{password}' WITH ALL PRIVILEGES")
        address = real.url.removeprefix("http://")
        results = [
            command(real.url, "--json"),
            command(f"http://ann:wrong-w0rd@{address}", "--json"),
            command(f"http://ann:p%40ss%3Aw%2Frd%20x@{address}", "--json"),
            command(f"{real.url}?u=ann&p=p%40ss%3Aw%2Frd+x", "--json"),
        ]
        monkeypatch.setenv("INFLUX_TOKEN", f"ann:{password}")
        results.append(command(real.url, "--json"))
        assert [status for status, _, _ in results] == [3, 3, 0, 0, 0]
        assert not any(part in str(results) for part in ("w0rd", "p%40ss", "p@ss"))
        stored = contents(Client(Endpoint.parse(real.url)))[0]
        assert len(stored) == json.loads(results[-1][1])["points"]
    assert not any(b"p@ss" in each.read_bytes() for each in run.folder.rglob("*.*"))


def test_an_answer_that_repeats_the_token_is_not_shown_with_it(mock, command, run):
    def repeat(handler):
        said = f"\x1b[2J{'x' * 280} {handler.headers['Authorization']}"
        return handler.answer(403, {"error": said})

    mock.mishap = repeat
    status, output, errors = command(mock.url, "--json")
    assert (status, "403" in errors) == (3, True)
    assert TOKEN[:5] not in output + errors
    assert "\x1b" not in errors


def test_no_form_of_a_password_is_shown():
    endpoint = Endpoint.parse("https://ann:open%20sesame@[::1]:9/under/write?db=x", {})
    assert str(endpoint) == "https://[::1]:9/under/write?db=x"
    assert "sesame" not in repr(endpoint)
    forms = f"open sesame, open%20sesame, {b64encode(b'ann:open sesame').decode()}"
    assert endpoint.redacted(forms) == "***, ***, ***"


@pytest.mark.parametrize(
    "url",
    [
        "ann:sesame@{0}",
        "ftp://ann:sesame@{0}",
        "http://ann:sesame/x@{0}",
        "http://ann:sesame#@{0}",
        "http://ann:sesame@[{0}",
        "http://ann:sesame@",
        "http://{0}?token=sesame",
        "http://{0}?sesame",
    ],
)
def test_a_bad_url_is_refused_without_being_shown(command, run, dead_url, url):
    status, output, errors = command(url.format(dead_url.removeprefix("http://")), "--json")
    assert (status, "InfluxDB's URL" in errors) == (2, True)
    assert "sesame" not in output + errors


@pytest.mark.parametrize("url", ["http://ann:sesame@{0}", "http://{0}?u=ann&p=sesame"])
def test_a_misplaced_url_is_not_shown(capsys, dead_url, url):
    assert main(["runs", "--influx", url.format(dead_url.removeprefix("http://"))]) == 2
    assert "sesame" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"), [("INFLUX_TOKEN", "open\nsesame"), ("INFLUX_TOKEN_FILE", "sesame")]
)
def test_a_bad_token_is_refused_without_being_shown(
    command, run, dead_url, monkeypatch, name, value
):
    monkeypatch.setenv(name, value)
    status, _, errors = command(dead_url)
    assert (status, "sesame" in errors) == (2, False)


def test_neither_a_redirect_nor_a_proxy_gets_the_token(mock, command, run, monkeypatch):
    with serving(type(mock)()) as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        mock.mishap = lambda it: it.answer(307, None, {"Location": other.url + it.path})
        status, _, errors = command(mock.url)
    assert (status, "redirects are not followed" in errors) == (3, True)
    assert not other.requests


def test_a_page_is_not_taken_for_success(mock, command, run):
    mock.mishap = lambda handler: handler.answer(200, "<h1>Please sign in</h1>")
    assert command(mock.url)[0] == 3


def test_a_server_that_is_down_is_named(command, run, dead_url):
    status, _, errors = command(dead_url)
    assert status == 3
    assert f"InfluxDB at {dead_url} cannot be reached: Connection refused" in errors


@pytest.mark.parametrize("trickles", [False, True])
def test_a_server_that_hangs_is_given_up(mock, run, trickles):
    def hang(handler):
        handler.wfile.write(b"HTTP/1.1 204 No Content\r\nX-Slow: " * trickles)
        while not mock.over.wait(0.02):
            handler.wfile.write(b"." * trickles)
        return True

    mock.mishap = hang
    with pytest.raises(InfluxError, match=r"gave no answer in 0\.2 s"):
        publish(run, Client(Endpoint.parse(mock.url), timeout_s=0.2))


def test_a_busy_server_and_a_dropped_connection_are_tried_again(mock, command, run, pauses_s):
    mishaps = iter([lambda it: it.answer(429, None, {"Retry-After": 7}), lambda it: True])
    mock.mishap = lambda handler: next(mishaps, lambda it: False)(handler)
    status, output, _ = command(mock.url, "--json")
    assert (status, json.loads(output)["points"]) == (0, len(mock.points))
    assert pauses_s == [7, 1]


def test_a_refusal_by_the_later_apis_is_explained(mock, command, run, small_batches):
    mock.types["memory", "used_bytes"] = "string"
    status, _, errors = command(mock.url)
    assert status == 3
    assert "invalid column type for column 'used_bytes'" in errors
    assert sum(name == "cpu" for name, _, _ in mock.points) == 20  # of which some come later


def test_what_the_real_server_refused_is_completed_later(command, new_database, run, small_batches):
    database, fresh = new_database(), new_database()
    publish(run, fresh)
    database.write([b'jobs missed="never" 1700000000000000000'])
    status, _, errors = command(database.endpoint)
    assert (status, "partial write: field type conflict" in errors) == (3, True)
    assert rows(database, "memory") == rows(fresh, "memory")

    database.query('DROP MEASUREMENT "jobs"')
    assert command(database.endpoint)[0] == 0
    assert contents(database) == contents(fresh)


def test_a_server_that_died_half_way_is_completed_later(database, run, tmp_path, small_batches):
    publish(run, database)
    with local_server(tmp_path / "db") as server:
        client, writes = server.client, count()
        write = client.write

        def write_until_killed(lines):
            if next(writes) == 2:
                server.process.kill()
                server.process.wait()
            write(lines)

        client.write = write_until_killed
        with pytest.raises(InfluxError, match="cannot be reached"):
            publish(run, client)
    with local_server(tmp_path / "db") as server:
        assert len(contents(server.client)[0]) == 100
        publish(run, server.client)
        assert contents(server.client) == contents(database)


def test_a_local_server_has_its_folder_and_port_alone_and_ends_with_the_block(tmp_path):
    with local_server(tmp_path / "db") as server:
        with pytest.raises(RigError, match="is using"), local_server(tmp_path / "db"):
            pass
        with pytest.raises(RigError, match="cannot listen"), local_server(tmp_path, server.port):
            pass
        with pytest.raises(InfluxError, match="error parsing query"):
            server.client.query("SELECT")
        elsewhere = Client(replace(server.client.endpoint, database="absent"))
        with pytest.raises(InfluxError, match="database not found"):
            elsewhere.query("SELECT * FROM runs")
    assert server.process.poll() is not None
