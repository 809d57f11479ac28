"""Fits the `[tenants]` that attacks bring to a user's rules, which may have tenants already."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bulkhead.errors import InputError
from bulkhead.rules import Rules
from bulkhead.rules.schema import TenantsTable
from bulkhead.rules.units import parse_time_us, show_size, show_time

_Table = dict[str, Any]
_KINDS = ("ta", "client")


def merged_tenants(overlays: Iterable[Path]) -> _Table:
    """With whole paths. Empty if none of them has the table."""
    merged: _Table = {}
    for path in overlays:
        table = tomllib.loads(path.read_text(encoding="utf-8")).get("tenants", {})
        for kind in _KINDS:
            for name, entry in table.pop(kind, {}).items():
                if name in merged.setdefault(kind, {}):
                    raise InputError(f"two of the attacks bring a {kind} '{name}'", path)
                merged[kind][name] = _with_whole_paths(entry, path.parent)
        if table and "partition" in merged:
            raise InputError("two of the attacks bring [tenants]", path)
        merged |= table
    return merged


def _with_whole_paths(entry: _Table, folder: Path) -> _Table:
    whole = {key: str((folder / entry[key]).resolve()) for key in entry.keys() & {"source", "file"}}
    if "include" in entry:
        return (
            entry | whole | {"include": [str((folder / it).resolve()) for it in entry["include"]]}
        )
    return entry | whole


def join_tenancy(tenants: _Table, partitions: _Table, own: Rules, names: str) -> dict[str, str]:
    """A system has one tenancy, so the attacks' TAs and clients go into the user's.

    Takes their terms and their partition out of the tables, and gives that partition's new name.
    """
    if not (tenants and (mine := own.tenancy)):
        return {}
    asked = TenantsTable.model_validate(tenants)
    for app in mine.tas:
        if app.name in asked.ta:
            raise app.place.error(f"{names} brings a ta '{app.name}' too; rename this one")
        if app.developer in {each.developer or name for name, each in asked.ta.items()}:
            cause = f"{names} brings a developer '{app.developer}' too; rename this one"
            raise app.place.at("developer").error(cause)
    for client in mine.clients:
        if client.name in asked.client:
            raise client.place.error(
                f"{names} brings a client '{client.name}' too; rename this one"
            )
    if asked.partition is None:
        return {}
    if partitions.pop(asked.partition, {}).get("devices"):
        raise mine.place.error(f"{names} needs tenants with a trusted device of its own")
    if asked.count > mine.count:
        raise mine.place.at("count").error(f"{names} needs {asked.count} tenants, not {mine.count}")
    sizes = (
        ("memory", asked.memory or 0, mine.memory_bytes),
        ("donation", asked.donation, mine.donation_bytes),
        ("shared", asked.shared, mine.shared_bytes),
    )
    for key, needed_bytes, given_bytes in sizes:
        if needed_bytes > given_bytes:
            raise mine.place.at(key).error(
                f"{names} needs tenants with a '{key}' of {show_size(needed_bytes)}, not"
                f" {show_size(given_bytes)}"
            )
    for key in tenants.keys() - set(_KINDS):
        del tenants[key]
    return {asked.partition: mine.partition}


def fitted_tenants(
    tenants: _Table, before: _Table, after: _Table, names: Mapping[str, str]
) -> tuple[_Table, int]:
    """Stretched as their partition's period was, and by how many times."""
    if (host := tenants.get("partition")) not in before:
        return tenants, 1
    old_us, new_us = (parse_time_us(each[host]["cpu"]["period"]) for each in (before, after))
    times, asked = new_us // old_us, TenantsTable.model_validate(tenants)
    times_us = {"budget": asked.budget, "grace": asked.grace, "lease": asked.lease}
    stretched = {key: show_time(times * each) for key, each in times_us.items() if each}
    return tenants | stretched | {"partition": names[host]}, times
