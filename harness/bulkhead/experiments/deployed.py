"""The drone's settings for a system that is built to be booted elsewhere, and not for one run."""

from pathlib import Path

from bulkhead.experiments.experiment import DEMO_FLIGHT, Flight
from bulkhead.flight.settings import drone_settings
from bulkhead.rules import Rules
from bulkhead.rules.load import BUILT_IN


def settings_for(
    rules: Rules, mission: Path | None = None, fence: Path | None = None
) -> dict[str, bytes]:
    """By program. With no mission, the drone's own programs get the demo's, and no others do.

    A mission that is asked for goes by name, as in a flight, and so also reaches a user's planner.
    """
    takers = {
        each.name: each.source.name if each.source.parent == BUILT_IN else each.name
        for each in rules.programs
        if mission or each.source.parent == BUILT_IN
    }
    if not takers:
        return {}
    world = None if mission else DEMO_FLIGHT.world
    packed = drone_settings(Flight(mission or DEMO_FLIGHT.mission, world, fence).plan())
    return {name: packed[role] for name, role in takers.items() if role in packed}
