"""Stand-ins for InfluxDB 2.x and 3.x, written from InfluxData's manuals. They refuse whatever those
do not promise to accept. Sources, at docs.influxdata.com:

    influxdb/v2/api/write, influxdb/v2/api/ping, influxdb/v2/write-data/troubleshoot
    influxdb3/core/write-data/http-api/v3-write-lp, influxdb3/core/api/server-information
"""

import gzip
import json
import re
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import parse_qsl, urlsplit

TOKEN = "s3cr3t-T0ken_=="

_KEY, _TAG = r"[a-z][a-z0-9_]*", r"(?:[^\\,= \n]|\\[,= ])+"
_VALUES = {
    "string": r'"(?:[^"\\\n]|\\["\\])*"',
    "boolean": "true|false",
    "integer": r"-?\d+i",
    "float": r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?",
}
_VALUE = "|".join(_VALUES.values())
_LINE = re.compile(rf"({_KEY})((?:,{_KEY}={_TAG})*) ((?:{_KEY}=(?:{_VALUE}),?)+)(?<!,) (\d{{19}})")


class Mock:
    def __init__(self):
        self.url, self.over = None, Event()
        self.requests = []  # the target and headers of each
        self.points = {}  # fields, by measurement, tags and time
        self.types = {}  # by measurement and column
        self.changed = []  # fields that were written again with another value
        self.mishap = lambda handler: False  # may answer a write itself, and then returns True

    def store(self, body):
        """Returns the number, text and fault of each line that it refuses."""
        refused = []
        for number, line in enumerate(body.decode().removesuffix("\n").split("\n"), 1):
            if fault := self._store(line):
                refused.append((number, line, fault))
        return refused

    def _store(self, line):
        if not (found := _LINE.fullmatch(line)):
            return "unable to parse"
        measurement, tags, fields, time = found.groups()
        tags = re.findall(rf",({_KEY})=({_TAG})", tags)
        fields = re.findall(rf"({_KEY})=({_VALUE})(?:,|$)", fields)
        types = dict.fromkeys(dict(tags), "tag") | {
            key: next(kind for kind, form in _VALUES.items() if re.fullmatch(form, value))
            for key, value in fields
        }
        if len(types) < len(tags) + len(fields) or "time" in types:
            return "a column's name is repeated or reserved"
        for key, kind in types.items():
            if self.types.setdefault((measurement, key), kind) != kind:
                return f"invalid column type for column '{key}'"
        held = self.points.setdefault((measurement, frozenset(tags), int(time)), {})
        self.changed += [key for key, value in fields if held.get(key, value) != value]
        held.update(fields)
        return None


class Version2(Mock):
    def ping(self, headers):
        return 204, None, {"X-Influxdb-Version": "v2.7.11"}

    def write(self, path, query, headers, body):
        def error(status, code, message):
            return status, {"code": code, "message": message}

        if path != "/api/v2/write":
            return error(404, "not found", "path not found")
        if headers["Authorization"] != f"Token {TOKEN}":
            return error(401, "unauthorized", "unauthorized access")
        if "org" not in query:
            return error(400, "invalid", "Please provide either orgID or org")
        if query.keys() != {"org", "bucket", "precision"} or query["precision"] != "ns":
            return error(400, "invalid", "org, bucket and precision are required")
        for key, known in (("org", "our lab"), ("bucket", "bulkhead")):
            if query[key] != known:
                return error(404, "not found", f'{key} "{query[key]}" not found')
        if refused := self.store(body):
            return error(422, "unprocessable entity", f"partial write: {refused[0][2]}")
        return (204,)


class Version3(Mock):
    def ping(self, headers):
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"error": "the request was not authenticated"}
        return 200, {"version": "3.4.0"}, {"x-influxdb-version": "3.4.0"}

    def write(self, path, query, headers, body):
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"error": "the request was not authenticated"}
        if path != "/api/v3/write_lp":
            return 404, {"error": "not found"}
        if query != {"db": "bulkhead", "precision": "nanosecond", "accept_partial": "true"}:
            return 400, {"error": "unknown or missing parameter"}
        if refused := self.store(body):
            keys = "line_number", "original_line", "error_message"
            data = [dict(zip(keys, each, strict=True)) for each in refused]
            return 400, {"error": "partial write of line protocol occurred", "data": data}
        return (204,)


class _Handler(BaseHTTPRequestHandler):
    def parse_request(self):
        parsed = super().parse_request()
        self.server.mock.requests.append((self.path, self.headers))
        return parsed

    def do_GET(self):
        self.answer(*self.server.mock.ping(self.headers) if self.path == "/ping" else (404,))

    def do_POST(self):
        body, mock = self.rfile.read(int(self.headers["Content-Length"])), self.server.mock
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        with suppress(ConnectionError):  # The client has given up.
            if not mock.mishap(self):
                target = urlsplit(self.path)
                query = dict(parse_qsl(target.query))
                self.answer(*mock.write(target.path, query, self.headers, body))

    def answer(self, status, content=None, headers=None):
        body = b"" if content is None else json.dumps(content).encode()
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body)
        return True

    def log_message(self, *_):
        pass


@contextmanager
def serving(mock):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.mock, mock.url = mock, f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield mock
        finally:
            mock.over.set()
            server.shutdown()
