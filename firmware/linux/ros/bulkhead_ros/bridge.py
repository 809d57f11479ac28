"""Discovery: which topics are mirrored, which way, and as what."""

import select
import time
from collections.abc import Collection, Mapping
from typing import TypeVar

from . import names
from .abi import BH_E_DENIED
from .graph import GraphError, Inbox, Use
from .kinds import Kind, Kinds
from .mirror import Inlet, Outlet, Sides, Terms
from .topics import Listing, RefusedError, Topic

SURVEY_S = 1.0
_ROS_OWN_TOPICS = ("/rosout", "/rosout_agg", "/parameter_events")

_Direction = TypeVar("_Direction", Inlet, Outlet)


class Bridge:
    def __init__(self, sides: Sides, kinds: Kinds, offered: Collection[str]) -> None:
        """ROS is offered those topics from the start, so that no first message is missed."""
        self._sides, self._kinds, self._offered = sides, kinds, offered
        self._inlets: dict[str, Inlet] = {}
        self._outlets: dict[str, Outlet] = {}
        self._denied: set[tuple[type, str]] = set()
        self._trouble = ""

    def pump_for(self, seconds: float) -> None:
        until_s = time.monotonic() + seconds
        sources = [each.source for each in self._outlets.values()]
        watched: list[Topic | Inbox] = [*sources, *(each.source for each in self._inlets.values())]
        while (left_s := until_s - time.monotonic()) > 0:
            is_behind = any(source.has_backlog for source in sources)
            ready, _, _ = select.select(watched, [], [], 0 if is_behind else left_s)
            for outlet in self._outlets.values():
                if outlet.source in ready or outlet.source.has_backlog:
                    outlet.pump()
            for name, inlet in self._inlets.items():
                if inlet.source in ready:
                    inlet.pump(self._outlets.get(name))

    def survey(self) -> None:
        """While ROS does not answer, what is open stays so."""
        trouble = ""
        try:
            self._follow(self._sides.graph.survey())
        except GraphError as error:
            trouble = str(error)
        if trouble != self._trouble:
            self._sides.ledger.log(trouble or "ROS answers again")
        self._trouble = trouble
        self._sides.ledger.report()

    def _follow(self, ros_uses: Mapping[str, Use]) -> None:
        log_once = self._sides.ledger.log_once
        uses, listings = {}, {}
        for ros_name, use in ros_uses.items():
            if ros_name in _ROS_OWN_TOPICS:
                continue
            if name := names.from_ros(ros_name):
                uses[name] = use
            else:
                log_once(f"no topic of Bulkhead's can be named {ros_name[:80]!r}")
        for name, listing in self._sides.bulkhead.readable().items():
            if names.is_topic_name(name):
                listings[name] = listing
            else:
                log_once(f"no topic of ROS's can be named {name!r}")

        denied, self._denied = self._denied, set()  # so that names which have gone are forgotten
        for name in sorted({*uses, *listings, *self._offered, *self._inlets, *self._outlets}):
            inward, outward = self._terms(name, uses.get(name, Use()), listings.get(name))
            if inlet := self._inlets.get(name):
                inlet.pump(self._outlets.get(name))
            if outlet := self._outlets.get(name):
                outlet.pump()
            # ROS 1 has one type for a name, so both directions close before either opens.
            self._close_unless(self._inlets, name, inward)
            self._close_unless(self._outlets, name, outward)
            self._open(self._inlets, Inlet, name, inward, denied)
            self._open(self._outlets, Outlet, name, outward, denied)

    def _terms(
        self, name: str, use: Use, listing: Listing | None
    ) -> tuple[Terms | None, Terms | None]:
        """For the inlet and the outlet. None: there should be none."""
        kinds = self._kinds.of(name)
        mirror = self._inlets.get(name) or self._outlets.get(name)
        preferred: tuple[Kind, ...] = (mirror.terms.kind, *kinds) if mirror else kinds
        kind = next((each for each in preferred if each.ros_type in use.types), preferred[0])
        if use.types and kind.ros_type not in use.types:
            types = ", ".join(sorted(use.types))
            self._sides.ledger.log_once(
                f"{names.to_ros(name)} cannot be mirrored as {types[:80]!r}"
            )
            use = Use()

        # A topic that only the bridge holds open would otherwise never end.
        own_users = (name in self._inlets) + (name in self._outlets)
        is_alive = listing is not None and (listing.is_kept or listing.linux_users > own_users)
        if use.is_published and kind.read is None:
            self._sides.ledger.log_once(f"refused {names.to_ros(name)} from ROS: it is one-way")
        writes = (use.is_published or name in self._offered) and kind.read is not None
        reads = use.is_subscribed or is_alive
        return Terms(kind, use.is_reliable) if writes else None, Terms(kind) if reads else None

    @staticmethod
    def _close_unless(opened: dict[str, _Direction], name: str, terms: Terms | None) -> None:
        if name in opened and opened[name].terms != terms:
            opened.pop(name).close()

    def _open(
        self,
        opened: dict[str, _Direction],
        direction: type[_Direction],
        name: str,
        terms: Terms | None,
        denied: Collection[tuple[type, str]],
    ) -> None:
        if terms is None or name in opened:
            return
        if (direction, name) in denied:
            self._denied.add((direction, name))
            return
        way = f"{names.to_ros(name)} {'from' if direction is Inlet else 'to'} ROS"
        try:
            opened[name] = direction(self._sides, name, terms)
        except RefusedError as refusal:
            self._sides.ledger.log_once(f"refused {way}: {refusal}")
            if refusal.status == BH_E_DENIED:  # The rules never change, but a limit can clear.
                self._denied.add((direction, name))
        else:
            self._sides.ledger.log(f"mirrors {way} as {terms.kind.ros_type}")
