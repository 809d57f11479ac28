"""Grafana's dashboards, made with its Foundation SDK. docs/dashboards.md describes them."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bulkhead.errors import InputError
from bulkhead.results.farm_history import Event
from bulkhead.results.run import Run

GRAFANA_VERSION = "12.2.0"
HOME = "flights"


def write_dashboards(
    folder: Path, runs: Sequence[Run] = (), history: Sequence[Event] = ()
) -> list[Path]:
    """Each opens on the latest of what it shows. With none, they are those committed."""
    written = []
    for board in _boards(runs, history):
        path = folder / f"{board['uid'].removeprefix('bulkhead-')}.json"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(board, indent=2, sort_keys=True) + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write the dashboard: {error.strerror}", path) from None
        written.append(path)
    return written


def _boards(runs: Sequence[Run], history: Sequence[Event]) -> list[dict[str, Any]]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Prefer using dashboardv2")  # experimental in Grafana 12
        # The SDK is slow to import, and no other command needs it.
        from grafana_foundation_sdk.cog.encoder import JSONEncoder

        from bulkhead.results.dashboards import attacks, farm, flights, latency, overheads, trends

        booted = [run for run in runs if run.record.kind != "import"]
        built = [flights.build(runs).build()]
        built += [it.build(booted).build() for it in (attacks, latency, overheads, trends)]
        built.append(farm.build(history).build())
    return [_finished(json.loads(JSONEncoder().encode(board))) for board in built]


def _finished(board: dict[str, Any]) -> dict[str, Any]:
    """Adds what the SDK has no way to set, and drops its defaults that Grafana's schema lacks."""
    for number, panel in enumerate(board["panels"], 1):
        # With no version, Grafana takes a panel's options for an old release's and converts them.
        panel |= {"id": number, "pluginVersion": GRAFANA_VERSION}
        panel["options"].pop("footer", None)
    for each in board["links"] + board["annotations"].get("list", []):
        del each["placement"]
    for variable in board["templating"].get("list", []):
        del variable["auto"], variable["auto_count"], variable["auto_min"]
    return board
