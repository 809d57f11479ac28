"""An installed Grafana as a child process, on loopback and with Bulkhead's provisioning."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Self

from bulkhead.errors import InputError
from bulkhead.paths import DASHBOARDS
from bulkhead.results.child_server import LOOPBACK, free_port, serving
from bulkhead.results.dashboards import HOME

_PACKAGED_HOME = Path("/usr/share/grafana")
_PATIENCE_S = 180.0  # its first start makes a database, in some hundreds of steps


@dataclass(frozen=True)
class Installation:
    home: Path

    @property
    def program(self) -> Path:
        return self.home / "bin/grafana"

    def is_whole(self) -> bool:
        return os.access(self.program, os.X_OK) and (self.home / "conf/defaults.ini").is_file()

    @classmethod
    def at(cls, home: Path) -> Self:
        if not (named := cls(home.absolute())).is_whole():
            raise InputError(
                "not Grafana's folder: it needs bin/grafana and conf/defaults.ini", home
            )
        return named

    @classmethod
    def find(cls) -> Self | None:
        """An unpacked archive whose `bin` is on the PATH, or else the Debian package."""
        program = shutil.which("grafana")
        homes = [Path(program).resolve().parent.parent] if program else []
        return next((it for it in map(cls, [*homes, _PACKAGED_HOME]) if it.is_whole()), None)


@dataclass(frozen=True)
class LocalGrafana:
    port: int
    process: subprocess.Popen[bytes]

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"


def _answers(port: int) -> bool:
    link = HTTPConnection(LOOPBACK, port, timeout=5)
    with closing(link), suppress(OSError, HTTPException):
        link.request("GET", "/api/health")
        return link.getresponse().status == HTTPStatus.OK
    return False


@contextmanager
def local_grafana(
    installation: Installation, folder: Path, dashboards: Path, influx_url: str, port: int = 0
) -> Iterator[LocalGrafana]:
    """It writes only in the folder, and ends with the block or with the thread that entered it."""
    port, log = free_port(port), folder / "grafana.log"
    folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "GF_SERVER_HTTP_PORT": str(port),
        "GF_PATHS_DATA": str(folder / "data"),
        "GF_PATHS_LOGS": str(folder / "logs"),
        "GF_PATHS_PLUGINS": str(folder / "plugins"),
        "GF_PATHS_PROVISIONING": str(DASHBOARDS / "provisioning"),
        "GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH": str(dashboards / f"{HOME}.json"),
        "BULKHEAD_DASHBOARDS": str(dashboards),
        "BULKHEAD_INFLUX_URL": influx_url,
    }
    options = [f"--homepath={installation.home}", f"--config={DASHBOARDS / 'grafana.ini'}"]
    words = [str(installation.program), "server", *options]
    with serving("Grafana", words, settings, log, lambda: _answers(port), _PATIENCE_S) as process:
        yield LocalGrafana(port, process)
