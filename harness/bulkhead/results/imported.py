"""What run.json says of a log that was imported."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from bulkhead.flight.geodesy import Coordinate


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Dropped(_Value):
    without_fix: int
    late_positions: int = 0
    wild_positions: int
    bad_checksums: int
    unknown_records: int
    other_systems_messages: int
    damaged_bytes: int
    tail_bytes: int


class LogHome(_Value):
    coordinate: Coordinate
    altitude_m: float  # above sea level


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


class ImportedLog(_Value):
    file: str
    size_bytes: int
    sha256: str
    format: str
    vehicle: str  # empty if the log does not say
    source: str  # the kind of record that gave the positions
    recorded: datetime | None
    home: LogHome | None  # None with no position, or with only local ones
    items: int
    positions: int
    path_m: float
    max_altitude_m: float | None  # above sea level
    max_height_m: float | None  # above home
    other_systems: tuple[int, ...]
    dropped: Dropped

    def sentence(self, length_s: float) -> str:
        items = _counted(self.items, "record")
        if not self.positions:
            return f"No position with a fix among {items}."
        altitude_m = self.max_altitude_m
        above_sea = "" if altitude_m is None else f" and {altitude_m:,.1f} m above sea level"
        return (
            f"{_counted(self.positions, 'position')} among {items}: {self.path_m:,.1f} m in"
            f" {length_s:,.1f} s, up to {self.max_height_m:,.1f} m above home{above_sea}."
        )

    @property
    def losses(self) -> list[str]:
        """A phrase for each kind of thing that was dropped."""
        dropped, systems = self.dropped, ", ".join(map(str, self.other_systems))
        kinds = (
            (dropped.without_fix, "position", "without a fix"),
            (dropped.late_positions, "position", "repeated by a second link"),
            (dropped.wild_positions, "position", "too far from those around"),
            (dropped.bad_checksums, "frame", "with a bad checksum"),
            (dropped.unknown_records, "record", "of an unknown kind"),
            (dropped.other_systems_messages, "message", f"from other systems ({systems})"),
            (dropped.damaged_bytes, "byte", "of damage between records"),
            (dropped.tail_bytes, "byte", "of a cut-off tail"),
        )
        return [f"{_counted(number, noun)} {what}" for number, noun, what in kinds if number]
