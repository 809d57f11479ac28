"""`bulkhead dashboards`: the runs in Grafana, or in the report where there is no Grafana."""

import argparse
import json
import os
import subprocess
import sys
import time
import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bulkhead.cli import common, showing
from bulkhead.errors import InputError, RigError
from bulkhead.results.dashboards import write_dashboards
from bulkhead.results.dashboards.grafana import Installation, local_grafana
from bulkhead.results.farm_history import Event, read_history
from bulkhead.results.influx import Client, RefusedError, local_server, publish, publish_history
from bulkhead.results.report import write_report
from bulkhead.results.run import Run

_POLL_S = 0.2
_NO_GRAFANA = """\
Grafana is not installed, and Debian does not package it. To get it, do one of these:
  - install the .deb of Grafana 12 from https://grafana.com/grafana/download
  - unpack the archive from there, and run: bulkhead dashboards --grafana FOLDER
  - with Docker, use dashboards/compose.yaml as docs/dashboards.md describes"""


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "dashboards",
        help="show runs in Grafana",
        epilog="Starts InfluxDB and Grafana on loopback until Ctrl-C. Without Grafana, it opens"
        " the report instead. Example: bulkhead dashboards --grafana /opt/grafana",
    )
    common.add_folders(parser, "all of them, and the farm's history")
    parser.add_argument("--grafana", type=Path, metavar="DIR", help="where Grafana was unpacked")
    for server in ("grafana", "influx"):
        parser.add_argument(
            f"--{server}-port", type=_port, default=0, metavar="PORT", help="default: a free one"
        )
    parser.add_argument("--keep", action="store_true", help="keep InfluxDB up without Grafana too")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument(
        "--write",
        type=Path,
        metavar="DIR",
        help="start nothing, but write dashboards that open on the latest run, for another Grafana",
    )
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_dashboards)


def _port(word: str) -> int:
    if not (word.isdecimal() and 0 < int(word) < 1 << 16):
        raise InputError(f"a port is a number from 1 to 65535, not {word!r}")
    return int(word)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _result(args: argparse.Namespace, text: str, **values: object) -> None:
    print(json.dumps(values) if args.json else text, flush=True)


def _runs(args: argparse.Namespace) -> list[Run]:
    runs = list(map(Run.open, common.named_folders(args)))
    if not runs:
        runs, left_out = common.readable_runs(args.runs)
        showing.own_up_to(left_out)
    return runs


def _history(args: argparse.Namespace) -> list[Event]:
    try:
        return [] if args.folders else read_history(args.runs)
    except InputError as error:
        _say(f"bulkhead: left out {error}")
        return []


def _publish(runs: Sequence[Run], client: Client) -> int:
    points = 0
    for number, run in enumerate(runs, 1):
        _say(f"Publishing {number} of {len(runs)}: {run.folder.name!r}")
        try:
            points += publish(run, client)
        except (InputError, RefusedError) as error:
            _say(f"bulkhead: {run.folder.name!r} is not whole in InfluxDB: {error}")
    return points


def _open(address: str) -> None:
    # With no display, Python would fall back on a text browser, which takes over the terminal.
    if any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
        webbrowser.open(address)


def _watch(servers: Mapping[str, subprocess.Popen[bytes]]) -> None:
    while True:
        for name, process in servers.items():
            if process.poll() is not None:
                raise RigError(f"{name} ended with status {process.returncode}")
        time.sleep(_POLL_S)


def _dashboards(args: argparse.Namespace) -> int:
    runs, history = _runs(args), _history(args)
    if not runs and not history:
        raise InputError("there are no runs to show; `bulkhead demo` makes some", args.runs)
    if args.write:
        paths = [str(path) for path in write_dashboards(args.write.absolute(), runs, history)]
        _result(args, "\n".join(paths), dashboards=paths)
        return 0

    installation = Installation.at(args.grafana) if args.grafana else Installation.find()
    with ExitStack() as stack:
        # The database is only a view of the runs, so it is made afresh and never goes stale.
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="bulkhead-dashboards-")))
        influx = stack.enter_context(local_server(folder / "influxdb", args.influx_port))
        points = _publish(runs, influx.client) + publish_history(history, influx.client)
        _say(f"InfluxDB has {points:,} points at {influx.url}")
        servers = {"InfluxDB": influx.process}
        if installation:
            write_dashboards(folder / "json", runs, history)
            grafana = stack.enter_context(
                local_grafana(
                    installation, folder / "grafana", folder / "json", influx.url, args.grafana_port
                )
            )
            servers["Grafana"], address = grafana.process, grafana.url
        elif not runs:
            _say(f"{_NO_GRAFANA}\nMeanwhile, `bulkhead farm status` shows the farm.")
            address = influx.url
        else:
            _say(f"{_NO_GRAFANA}\nMeanwhile, the report shows the same runs.")
            report = (args.runs / "report.html").absolute()
            write_report(runs, report)
            address = report.as_uri()

        stays = bool(installation or args.keep)
        with suppress(KeyboardInterrupt):
            _result(args, address, address=address, influx=influx.url, points=points)
            if not args.no_browser:
                _open(address)
            if stays:
                _say(f"Ctrl-C stops {' and '.join(servers)}.")
                _watch(servers)
            else:
                _say("InfluxDB stops now; --keep leaves it up.")
    return 0
