"""What a ground station adds to a flight's rules and build."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from bulkhead.build import debian
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack
from bulkhead.flight.model import FlightPlan
from bulkhead.paths import FIRMWARE
from bulkhead.results.station_record import StationRecord
from bulkhead.rules import LINUX, Rules
from bulkhead.station.credentials import Credentials, checked_credentials, development_credentials
from bulkhead.station.model import WIRE, StationOptions
from bulkhead.station.objectives import read_changes
from bulkhead.station.protocol import header, orders_for
from bulkhead.station.server import Station

STATION_RULES = FIRMWARE / "drone/station.toml"
STATION_PARTITION, GROUND_CONTROL, LINK = "mission", "ground-control", "ground-link"

_LINK_MEMORY_BYTES = 1 << 20
_MODULES = ("drivers/net/slip/slhc", "drivers/net/slip/slip")


@dataclass(frozen=True)
class Briefing:
    """Known to be sound."""

    credentials: Credentials
    plan: FlightPlan
    record: StationRecord

    def settings(self, rules: Rules) -> dict[str, bytes]:
        """Ground control gets no mission: only what it is to donate."""
        donation = {
            "magic": header()["STATION_RELAY_MAGIC"],
            "link_budget_us": rules.partition(STATION_PARTITION).budget_us * 3 // 4,
            "link_memory_bytes": _LINK_MEMORY_BYTES,
        }
        return {
            GROUND_CONTROL: header().pack("relay_settings", donation),
            LINK: self.credentials.link_settings(datetime.now(UTC)),
        }

    def station(self, seed: int) -> Station:
        return Station(self.credentials.context(), orders_for(self.plan, self.record.changes), seed)


def brief(options: StationOptions, plan: FlightPlan) -> Briefing:
    changes = read_changes(options.objectives, plan) if options.objectives else ()
    credentials = checked_credentials(options.keys) if options.keys else development_credentials()
    return Briefing(credentials, plan, StationRecord(changes=changes, own_keys=bool(options.keys)))


def network_files() -> dict[str, bytes]:
    """By their paths in Linux."""
    return {f"lib/modules/{name}": data for name, data in debian.linux_modules(_MODULES).items()}


def with_station(load: Callable[..., Rules], attacks: Sequence[Attack]) -> Rules:
    """`load` gives the flight's rules, with any further overlays."""
    rules = load()
    for attack in attacks:
        if (flood := attack.spec.payload.flood) and flood.wire == WIRE:
            raise InputError(f"{attack.name} and the ground station both need the {WIRE} wire")
    for partition in rules.partitions:
        if WIRE in partition.devices:
            raise partition.place.at("devices").error(
                f"the ground station needs the {WIRE} wire for {LINUX}'s network,"
                f" but '{partition.name}' has it"
            )
    own = next((each for each in rules.programs if each.name == GROUND_CONTROL), None)
    if not own or own.source != _built_in(GROUND_CONTROL) or own.partition != STATION_PARTITION:
        cause = f"the ground station needs the built-in {GROUND_CONTROL}, in {STATION_PARTITION}"
        raise own.place.error(cause) if own else InputError(cause)
    rules = load(STATION_RULES)
    relay = replace(own, source=_built_in("ground-relay"))
    return replace(
        rules, programs=tuple(relay if it.name == own.name else it for it in rules.programs)
    )


def _built_in(name: str) -> Path:
    return FIRMWARE / "drone" / name
