"""The order in which ArduCopter 4.5 runs a mission's items: jumps followed, up to the landing."""

from collections import Counter
from collections.abc import Sequence

from pymavlink.dialects.v20 import common as mavlink

from bulkhead.flight.mission import MAX_ITEMS, Item
from bulkhead.flight.notes import Notes

_FOR_EVER = -1
_JUMPS = (mavlink.MAV_CMD_DO_JUMP, mavlink.MAV_CMD_DO_JUMP_TAG)
_ENDS = (
    mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH,
    mavlink.MAV_CMD_NAV_LAND,
    mavlink.MAV_CMD_NAV_VTOL_LAND,
)


def unroll(items: Sequence[Item], notes: Notes) -> list[Item]:
    """Without the jumps and their tags. The notes name every item that is never reached."""
    targets = _targets(items)
    order: list[Item] = []
    visits: Counter[int] = Counter()
    at = steps = 0
    while at < len(items):
        item = items[at]
        visits[at] += 1
        steps += 1
        if item.command in _JUMPS:
            if steps > MAX_ITEMS:
                raise item.refusal(f"the jumps make the mission over {MAX_ITEMS:,} items long")
            if _is_taken(item, visits[at], notes):
                at = _target(item, targets)
                continue
        elif item.command != mavlink.MAV_CMD_JUMP_TAG:
            order.append(item)
        if item.command in _ENDS:
            break
        at += 1
    for index, item in enumerate(items):
        if index not in visits:
            reason = "the flight ends before it" if index > at else "a jump passes over it"
            notes.add(f"Left out {item.name} ({{lines}}): {reason}.", item.source)
    return order


def _targets(items: Sequence[Item]) -> dict[tuple[str, float | None], int]:
    """Where each number and tag is. Of two that are the same, the first counts."""
    targets: dict[tuple[str, float | None], int] = {}
    for index, item in enumerate(items):
        targets.setdefault(("item", item.number), index)
        if item.command == mavlink.MAV_CMD_JUMP_TAG:
            targets.setdefault(("tag", item.param1), index)
    return targets


def _target(jump: Item, targets: dict[tuple[str, float | None], int]) -> int:
    noun = "item" if jump.command == mavlink.MAV_CMD_DO_JUMP else "tag"
    if (noun, jump.param1) not in targets:
        raise jump.refusal(f"the mission has no {noun} {jump.param1:g} to jump to")
    return targets[noun, jump.param1]


def _is_taken(jump: Item, visit: int, notes: Notes) -> bool:
    """A jump's count is for the whole flight, so an inner loop repeats only in the first lap."""
    repeats = jump.param2
    if repeats == _FOR_EVER:
        raise jump.refusal("the jump is endless, as its repeat count is -1; give it a count")
    if repeats < 0 or not repeats.is_integer():
        raise jump.refusal(f"a repeat count is a whole number, not {repeats:g}")
    if not repeats:
        notes.add(f"Left out {jump.name} ({{lines}}): its repeat count is 0.", jump.source)
    elif visit == 1:
        times = "once" if repeats == 1 else f"up to {repeats:g} times"
        notes.add(f"{jump.name} ({{lines}}) is unrolled: it is taken {times}.", jump.source)
    elif visit == repeats + 2:
        notes.add(
            f"{jump.name} ({{lines}}) is spent when the flight comes back to it, as in ArduCopter"
            " 4.5. Later releases may count it afresh.",
            jump.source,
        )
    return visit <= repeats
