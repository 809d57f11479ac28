"""What a user asks of the ground station."""

from dataclasses import dataclass
from pathlib import Path

WIRE = "aux"
LOG_FILE, TELEMETRY_TABLE = "station.log", "telemetry"


@dataclass(frozen=True)
class StationOptions:
    objectives: Path | None = None
    keys: Path | None = None  # a folder; None for the development keys
