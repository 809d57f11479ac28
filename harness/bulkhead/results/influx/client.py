"""InfluxDB's HTTP API: the three write paths, and InfluxQL.

http.client follows no redirect and uses no proxy, so credentials reach only the host that was
named. InfluxData's own clients each speak to one version.
"""

import gzip
import json
import re
import socket
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection
from threading import Timer
from time import monotonic, sleep
from typing import Any
from urllib.parse import urlencode

from bulkhead.errors import RigError
from bulkhead.results.influx.endpoint import TOKEN_VARIABLE, WRITE_PATHS, Endpoint
from bulkhead.results.influx.text import quote_name

TIMEOUT_S = 20.0  # for a whole request; longer than the 10 s after which 1.x gives up a write

_PAUSES_S = (0.2, 1.0)  # before the second and third attempts
_LONGEST_PAUSE_S = 30
_PASSING = (429, 500, 502, 503, 504)
_REFUSALS = (400, 413, 422)
_ANSWER_BYTES = 1 << 20
_LETTERS_SHOWN = 300


class InfluxError(RigError):
    """The server cannot be reached, or takes nothing."""


class RefusedError(InfluxError):
    """The server would not store some points of one batch. It may take the next."""


@dataclass(frozen=True)
class _Answer:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def ok(self) -> bool:
        return self.status in (HTTPStatus.OK, HTTPStatus.NO_CONTENT)


class Client:
    def __init__(self, endpoint: Endpoint, timeout_s: float = TIMEOUT_S) -> None:
        self.endpoint, self._timeout_s, self._version = endpoint, timeout_s, endpoint.version

    def version(self) -> int:
        """The major version whose API is spoken."""
        if self._version is None:
            # Only 3.x wants a token for a ping.
            answer = self._request("GET", "/ping", {}, None, self.endpoint.authorization(3))
            named = answer.headers.get("X-Influxdb-Version", "")
            if found := re.match(r"v?([123])\.", named):
                self._version = int(found[1])
            elif answer.status in _PASSING:
                raise self._error(self._explained(answer))
            else:  # InfluxDB Cloud names no version, and has the API of 2.x.
                self._version = 2 if self.endpoint.has_token else 1
        return self._version

    def replaces_fields(self) -> bool:
        """Of two values written for one point, 3.x may keep either."""
        return self.version() < 3

    def write(self, lines: Sequence[bytes]) -> None:
        answer = self._write(lines)
        if answer.status == HTTPStatus.NOT_FOUND and b"database not found" in answer.body:
            self.query(f"CREATE DATABASE {quote_name(self.endpoint.database)}")
            answer = self._write(lines)
        if answer.status == HTTPStatus.BAD_REQUEST and b"either orgID or org" in answer.body:
            raise self._error("needs an organization: add ?org=NAME, or set INFLUX_ORG")
        if answer.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and len(lines) > 1:
            self.write_all((lines[: len(lines) // 2], lines[len(lines) // 2 :]))
        elif answer.status in _REFUSALS:
            raise RefusedError(str(self._error(self._explained(answer))))
        elif answer.status == HTTPStatus.OK and answer.body.strip():
            raise self._error("answered a write with a page, as InfluxDB never does")
        elif not answer.ok:
            raise self._error(self._explained(answer))

    def write_all(self, batches: Iterable[Sequence[bytes]]) -> int:
        """Returns the number of lines. A batch that is refused does not hold back the others."""
        count, refusal = 0, None
        for lines in batches:
            count += len(lines)
            try:
                self.write(lines)
            except RefusedError as error:
                refusal = refusal or error
        if refusal:
            raise refusal
        return count

    def _write(self, lines: Sequence[bytes]) -> _Answer:
        version, database, org = self.version(), self.endpoint.database, self.endpoint.org
        parameters = {
            1: {"db": database, "precision": "n"},
            2: {"bucket": database, "precision": "ns"} | ({"org": org} if org else {}),
            3: {"db": database, "precision": "nanosecond", "accept_partial": "true"},
        }[version]
        body = gzip.compress(b"\n".join(lines) + b"\n", compresslevel=1)
        authorization = self.endpoint.authorization(version)
        return self._request("POST", WRITE_PATHS[version], parameters, body, authorization)

    def query(self, influxql: str) -> list[dict[str, Any]]:
        """The rows of every series, each with its series' tags. `time` is in nanoseconds."""
        parameters = {"db": self.endpoint.database, "epoch": "ns", "q": influxql}
        authorization = self.endpoint.authorization(self.version())
        answer = self._request("POST", "/query", parameters, None, authorization, limit_bytes=None)
        if not answer.ok:
            raise self._error(self._explained(answer))
        try:
            results = json.loads(answer.body)["results"]
        except (ValueError, LookupError, TypeError):
            raise self._error("answered a query with no results") from None
        if causes := [each["error"] for each in results if "error" in each]:
            raise self._error(f"refused a query: {self._shown(causes[0])}")
        return [
            series.get("tags", {}) | dict(zip(series["columns"], values, strict=True))
            for result in results
            for series in result.get("series", ())
            for values in series.get("values", ())
        ]

    def _request(
        self,
        method: str,
        path: str,
        parameters: Mapping[str, str],
        body: bytes | None,
        authorization: str | None,
        limit_bytes: int | None = _ANSWER_BYTES,
    ) -> _Answer:
        """Tries again after a failure that may pass. A point that arrives twice is stored once."""
        target = f"{self.endpoint.prefix}{path}?{urlencode(parameters)}".rstrip("?")
        headers = {"Authorization": authorization} if authorization else {}
        if body:
            headers |= {"Content-Type": "text/plain; charset=utf-8", "Content-Encoding": "gzip"}
        pauses_s = list(_PAUSES_S)
        while True:
            asked_s = 0
            try:
                answer = self._exchange(method, target, headers, body, limit_bytes)
                if answer.status not in _PASSING or not pauses_s:
                    return answer
                if re.fullmatch("[0-9]{1,9}", after := answer.headers.get("Retry-After", "")):
                    asked_s = min(int(after), _LONGEST_PAUSE_S)
            except TimeoutError:
                raise self._error(f"gave no answer in {self._timeout_s:g} s") from None
            except (OSError, HTTPException) as error:
                if not pauses_s:
                    cause = getattr(error, "strerror", None) or str(error)
                    raise self._error(f"cannot be reached: {self._shown(cause)}") from None
            sleep(max(asked_s, pauses_s.pop(0)))

    def _exchange(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | None,
        limit_bytes: int | None,
    ) -> _Answer:
        kind = HTTPSConnection if self.endpoint.secure else HTTPConnection
        with closing(kind(self.endpoint.host, self.endpoint.port, timeout=self._timeout_s)) as link:
            link.connect()
            # The socket's own timeout starts again with each byte that trickles in.
            deadline = monotonic() + self._timeout_s
            watchdog = Timer(self._timeout_s, _cut, [link.sock])
            watchdog.daemon = True
            watchdog.start()
            try:
                with suppress(ConnectionError):  # It may answer and hang up before reading all.
                    link.request(method, target, body, headers)
                with link.getresponse() as response:
                    return _Answer(response.status, response.headers, response.read(limit_bytes))
            finally:
                watchdog.cancel()
                if monotonic() >= deadline:
                    raise TimeoutError

    def _explained(self, answer: _Answer) -> str:
        if HTTPStatus.MULTIPLE_CHOICES <= answer.status < HTTPStatus.BAD_REQUEST:
            return f"answered {answer.status}, and redirects are not followed"
        said = answer.body.decode(errors="replace")
        with suppress(ValueError, AttributeError, LookupError, TypeError):
            content = json.loads(said)
            said = content.get("error") or content["message"]  # 1.x and 3.x; 2.x
            if details := content.get("data"):  # 3.x: each line that it refused, or the first
                first = details[0] if isinstance(details, list) else details
                said = f"{said}: {first['error_message']}"
        hint = f" (credentials come from {TOKEN_VARIABLE} or the URL)" * (answer.status == 401)
        return f"answered {answer.status}: {self._shown(str(said))}{hint}"

    def _shown(self, said: str) -> str:
        text = self.endpoint.redacted(said).strip()[:_LETTERS_SHOWN]
        return "".join(letter if letter.isprintable() else " " for letter in text)

    def _error(self, what: str) -> InfluxError:
        return InfluxError(f"InfluxDB at {self.endpoint} {what}")


def _cut(link: socket.socket) -> None:
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
