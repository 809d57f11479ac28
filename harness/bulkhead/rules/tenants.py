"""`[tenants]`, from the files to the model: its terms, its zygote, its TAs and its clients."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from bulkhead.abi import abi
from bulkhead.paths import FIRMWARE
from bulkhead.rules import tenant_sizes
from bulkhead.rules.model import (
    BOOT,
    LINUX,
    ZYGOTE,
    Client,
    Partition,
    Place,
    Program,
    Rules,
    Tenancy,
    TrustedApp,
)
from bulkhead.rules.names import check_known, check_name, check_new
from bulkhead.rules.schema import ClientTable, RulesFile, TaTable, TenantsTable
from bulkhead.tomlfile import TomlFile

TENANT_OS = FIRMWARE / "services/tenant"

_Table = TypeVar("_Table")


def with_tenancy(rules: Rules, files: Sequence[TomlFile[RulesFile]]) -> Rules:
    """With the zygote as its last program. Nothing is yet known to fit."""
    tables = [(it.value.tenants, Place(it, ("tenants",))) for it in files if it.value.tenants]
    if not tables:
        return rules
    (table, place), *later = tables
    for added, here in later:
        for key in sorted(added.model_fields_set - {"ta", "client"}):
            raise here.at(key).error(
                f"[tenants] is already defined at {place}; an overlay may only add TAs and clients"
            )
    host = _host(rules, table, place)
    programs = {each.name: each for each in rules.programs}
    check_new("program", ZYGOTE, place, programs, "BH_MAX_PROGRAMS")
    rules = replace(rules, programs=(*rules.programs, _zygote(table, host, place)))
    spare_us = host.budget_us - abi()["BH_LEAST_GRANT_US"]
    spare_pages = max(0, tenant_sizes.spare_pages(rules, host, table.count))
    tenancy = Tenancy(
        partition=host.name,
        count=table.count,
        budget_us=table.budget or max(0, spare_us) // table.count,
        memory_bytes=table.memory or spare_pages // table.count * abi()["BH_PAGE_BYTES"],
        donation_bytes=table.donation,
        window_bytes=table.window or tenant_sizes.least_window_bytes(table.count, table.donation),
        shared_bytes=table.shared,
        grace_us=table.grace,
        lease_us=table.lease,
        device=next(iter(host.devices), ""),
        tas=tuple(_ta(*each) for each in _named(tables, "ta", lambda it: it.ta)),
        clients=tuple(_client(*each) for each in _named(tables, "client", lambda it: it.client)),
        place=place,
    )
    return replace(rules, tenancy=tenancy)


def _host(rules: Rules, table: TenantsTable, place: Place) -> Partition:
    if table.partition is None:
        raise place.error("missing key 'partition' in tenants")
    if table.partition == LINUX:
        raise place.at("partition").error(f"tenants need a partition of their own, not {LINUX}")
    names = [each.name for each in rules.partitions if each.name != LINUX]
    check_known("partition", [table.partition], names, place.at("partition"))
    return rules.partition(table.partition)


def _zygote(table: TenantsTable, host: Partition, place: Place) -> Program:
    return Program(
        name=ZYGOTE,
        is_process=False,
        partition=host.name,
        source=TENANT_OS,
        period_us=0,
        deadline_us=0,
        priority=0,
        started_by=(BOOT,),
        instances=table.count + 1,
        core=host.cores[0],
        shared_bytes=table.shared,
        place=place,
    )


def _named(
    tables: Sequence[tuple[TenantsTable, Place]],
    kind: str,
    entries_of: Callable[[TenantsTable], Mapping[str, _Table]],
) -> Iterator[tuple[str, _Table, Place]]:
    places: dict[str, Place] = {}
    for tenants, outer in tables:
        for name, table in entries_of(tenants).items():
            place = outer.at(kind, name)
            check_name(kind, name, place)
            if places.setdefault(name, place) is not place:
                raise place.error(f"{kind} '{name}' is already defined at {places[name]}")
            yield name, table, place


def _ta(name: str, table: TaTable, place: Place) -> TrustedApp:
    if table.source and not table.file:
        developer = name if table.developer is None else table.developer
        check_name("developer", developer, place.at("developer"))
        source = _existing(table.source, place.at("source"), Path.is_dir, "a folder")
        return TrustedApp(name, source, None, developer, place)
    if table.source or not table.file:
        raise place.error(f"ta '{name}' needs either 'source' or 'file', and not both")
    if table.developer is not None:
        cause = f"ta '{name}' is signed already, and its 'file' says who its developer is"
        raise place.at("developer").error(cause)
    file = _existing(table.file, place.at("file"), Path.is_file, "a file")
    return TrustedApp(name, None, file, "", place)


def _client(name: str, table: ClientTable, place: Place) -> Client:
    def is_c(path: Path) -> bool:
        return any(path.glob("*.c")) or (path.suffix == ".c" and path.is_file())

    source = _existing(table.source, place.at("source"), is_c, "a .c file or a folder of them")
    include = tuple(
        _existing(each, place.at("include", index), Path.is_dir, "a folder")
        for index, each in enumerate(table.include)
    )
    return Client(name, source, include, place)


def _existing(name: str, place: Place, is_right: Callable[[Path], bool], kind: str) -> Path:
    path = place.beside(name)
    try:
        path.stat()
        if is_right(path):
            return path
    except OSError as error:
        raise place.error(f"cannot read {path}: {error.strerror}") from None
    raise place.error(f"{path} is not {kind}")
