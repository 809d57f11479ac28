"""Checks on the names that rules define and refer to."""

import re
from collections.abc import Collection, Iterable, Mapping

from bulkhead.abi import abi
from bulkhead.rules.model import Channel, Partition, Place, Program, Topic
from bulkhead.tomlfile import suggest


def check_name(kind: str, name: str, place: Place) -> None:
    if kind == "topic" and "*" in name:
        if not re.fullmatch(r"[a-z0-9_-]*\*", name):
            raise place.error(f"pattern {name!r} should be the start of a name, and then one '*'")
    elif not re.fullmatch(r"[a-z0-9_-]+", name):
        raise place.error(f"{kind} name {name!r} should be made of a-z, 0-9, '_' and '-'")
    if len(name) > (most := abi()["BH_NAME_BYTES"] - 1):
        raise place.error(f"{kind} name '{name}' has {len(name)} bytes, over the limit of {most}")


def check_new(
    kind: str,
    name: str,
    place: Place,
    earlier: Mapping[str, Channel | Partition | Program | Topic],
    limit: str,
) -> None:
    check_name(kind, name, place)
    if name in earlier:
        raise place.error(f"{kind} '{name}' is already defined at {earlier[name].place}")
    if len(earlier) >= (most := abi()[limit]):
        raise place.error(f"'{name}' makes {most + 1} {kind}s, over the limit of {most}")


def check_known(kind: str, names: Iterable[str], known: Collection[str], place: Place) -> None:
    for index, name in enumerate(names):
        if name not in known:
            raise place.at(index).error(f"unknown {kind} '{name}'{suggest(name, known)}")
