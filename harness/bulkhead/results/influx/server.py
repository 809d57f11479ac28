"""Debian's InfluxDB 1.x as a child process, on loopback and with a folder of its own."""

import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock, Timeout

from bulkhead.build.tools import not_installed
from bulkhead.errors import RigError
from bulkhead.results.child_server import LOOPBACK, free_port, serving
from bulkhead.results.influx.client import Client, InfluxError
from bulkhead.results.influx.endpoint import Endpoint
from bulkhead.results.influx.text import quote_name

INFLUXD = "influxd"

_PATIENCE_S = 120.0  # it reads its whole index before it listens


@dataclass(frozen=True)
class LocalServer:
    port: int
    process: subprocess.Popen[bytes]

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def client(self) -> Client:
        return Client(Endpoint(secure=False, host=LOOPBACK, port=self.port, version=1))


@contextmanager
def local_server(
    folder: Path, port: int = 0, http: Mapping[str, Any] | None = None
) -> Iterator[LocalServer]:
    """The data stay in the folder. `http` adds to that section of InfluxDB's settings.

    The server ends with the block, or with the thread that entered it.
    """
    if not shutil.which(INFLUXD):
        raise not_installed(INFLUXD)
    folder = folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "lock", timeout=0))
        except Timeout:
            raise RigError(f"another InfluxDB is using {folder}") from None
        port, settings, log = free_port(port), folder / "influxdb.conf", folder / "influxd.log"
        settings.write_text(tomlkit.dumps(_settings(folder, port, http or {})), encoding="utf-8")
        words = [INFLUXD, "run", "-config", str(settings)]
        started = serving("InfluxDB", words, {}, log, lambda: _is_up(port, log), _PATIENCE_S)
        server = LocalServer(port, stack.enter_context(started))
        if not (http or {}).get("auth-enabled"):
            server.client.query(f"CREATE DATABASE {quote_name(server.client.endpoint.database)}")
        yield server


def _settings(folder: Path, port: int, http: Mapping[str, Any]) -> dict[str, Any]:
    return {
        # Debian's build reads the first key, and InfluxData's the second.
        "reporting-enabled": False,
        "reporting-disabled": True,
        "bind-address": f"{LOOPBACK}:0",  # for backups
        "meta": {"dir": str(folder / "meta")},
        "data": {
            "dir": str(folder / "data"),
            "wal-dir": str(folder / "wal"),
            "query-log-enabled": False,
        },
        "monitor": {"store-enabled": False},
        "subscriber": {"enabled": False},
        "http": {
            "bind-address": f"{LOOPBACK}:{port}",
            "log-enabled": False,
            "pprof-enabled": False,
            **http,
        },
    }


def _is_up(port: int, log: Path) -> bool:
    # Its own word, since an answer on the port could be from whoever took the port first.
    if b"Listening for signals" in log.read_bytes():
        with suppress(InfluxError):
            Client(Endpoint(secure=False, host=LOOPBACK, port=port)).version()
            return True
    return False
