"""`bulkhead rules check`: whether a rules file is sound, and what it comes to."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Any

from bulkhead.abi import abi
from bulkhead.cli import common
from bulkhead.rules import Jar, Program, Rules, Tenancy, fixed_pages, load_rules
from bulkhead.rules.checks import warnings
from bulkhead.rules.devices import burst_bytes
from bulkhead.rules.memory import channel_costs, fenced_quota_bytes, open_portal_pages
from bulkhead.rules.rings import all_rings
from bulkhead.rules.schedule import worst_response_us
from bulkhead.rules.units import show_bandwidth, show_share, show_size, show_time


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "rules",
        help="work with rules files",
        epilog="Example: bulkhead rules check rules.toml",
    )
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    check = actions.add_parser(
        "check",
        help="check a rules file; show its partitions and rings",
        epilog="Example: bulkhead rules check rules.toml",
    )
    check.add_argument("file", type=Path, metavar="FILE", help="the rules")
    common.add_json(check)
    check.set_defaults(run=_check)


def _check(args: argparse.Namespace) -> int:
    rules = load_rules(args.file)
    for warning in warnings(rules):
        print(f"{args.file}: warning: {warning}", file=sys.stderr)
    if args.json:
        print(json.dumps(_summary(rules)))
        return 0
    print(_partition_table(rules), end="\n\n")
    if all_rings(rules):
        print(_ring_table(rules), end="\n\n")
    if rules.shares:
        print(_share_table(rules), end="\n\n")
    if _borrowers(rules):
        print(_portal_table(rules), end="\n\n")
    if rules.channels:
        print(_channel_table(rules), end="\n\n")
    if rules.jar:
        print(_jar_line(rules.jar), end="\n\n")
    if rules.tenancy:
        print(_tenancy_tables(rules, rules.tenancy), end="\n\n")
    shares = (each.cpu_share * len(each.cores) / rules.cores for each in rules.partitions)
    cpu = show_share(sum(shares, Fraction()))
    print(f"The rules are sound. They promise {cpu} of the CPU and {_promised_memory(rules)}.")
    return 0


def _promised_memory(rules: Rules) -> str:
    secure = show_size(sum(each.secure_bytes for each in rules.partitions))
    text = f"{secure} of {show_size(rules.platform.pool_bytes)}"
    if fenced_bytes := sum(fenced_quota_bytes(rules, each) for each in rules.partitions):
        pool = show_size(rules.platform.fenced_bytes)
        text += f" secure RAM, with {show_size(fenced_bytes)} of {pool} fenced"
    return text


def _summary(rules: Rules) -> dict[str, Any]:
    return {
        **rules.to_json(),
        "secure_bytes": {each.name: each.secure_bytes for each in rules.partitions},
        "fenced_quota_bytes": {it.name: fenced_quota_bytes(rules, it) for it in rules.partitions},
        "fixed_pages": {each.name: fixed_pages(rules, each) for each in rules.partitions},
        "response_us": {each.name: worst_response_us(rules, each) for each in rules.partitions},
        "rings": [{**asdict(ring), "pages": ring.pages} for ring in all_rings(rules)],
        "bursts": [
            {"device": each.device, "partition": each.partition, "bytes": burst_bytes(rules, each)}
            for each in rules.shares
        ],
        "warnings": warnings(rules),
    }


def _partition_table(rules: Rules) -> str:
    rows = [
        (
            each.name,
            str(each.priority),
            f"{show_time(each.budget_us)}/{show_time(each.period_us)}"
            + (" + idle" if each.takes_idle else "")
            + (f" on {','.join(map(str, each.cores))}" if rules.cores > 1 else ""),
            show_time(worst_response_us(rules, each)),
            _show_memory(each.secure_bytes, fenced_quota_bytes(rules, each)),
            _show_pages(fixed_pages(rules, each)),
            ", ".join(each.devices),
            ", ".join(program.name for program in rules.programs_in(each.name)),
        )
        for each in rules.partitions
    ]
    heads = (
        "Partition",
        "Priority",
        "CPU",
        "Response",
        "Memory",
        "Rings, queues",
        "Devices",
        "Programs",
    )
    return _columns([heads, *rows])


def _show_memory(secure_bytes: int, fenced_bytes: int) -> str:
    return show_size(secure_bytes) + f" + {show_size(fenced_bytes)} fenced" * bool(fenced_bytes)


def _ring_table(rules: Rules) -> str:
    rows = [
        (
            ring.topic,
            f"within {ring.publisher}" if ring.publisher else "between partitions",
            str(ring.slots),
            (f"{ring.count} x " if ring.count > 1 else "") + _show_pages(ring.pages),
            ring.payer or "Linux's own memory",
        )
        for ring in all_rings(rules)
    ]
    return _columns([("Topic", "Ring", "Slots", "Size", "Paid by"), *rows])


def _share_table(rules: Rules) -> str:
    rows = [
        (
            share.device,
            share.partition,
            show_bandwidth(share.bytes_per_s),
            show_size(burst_bytes(rules, share)),
        )
        for share in rules.shares
    ]
    return _columns([("Device", "Sender", "Rate", "Burst"), *rows])


def _borrowers(rules: Rules) -> list[Program]:
    """Linux lends nothing to a guarded channel."""
    guarded = {each.enclave for each in rules.guarded_channels}
    return [each for each in rules.programs if each.portals and each.name not in guarded]


def _portal_table(rules: Rules) -> str:
    rows = [
        (
            program.name,
            (f"{program.portals} x " if program.portals > 1 else "")
            + show_size(program.shared_bytes),
            _show_pages(open_portal_pages(program)),
            program.partition,
        )
        for program in _borrowers(rules)
    ]
    return _columns([("Portal", "Lent by Linux", "Each, while open", "Paid by"), *rows])


def _channel_table(rules: Rules) -> str:
    rows = [("Channel", "Client", "Enclave", "Size", "Signed by", "Fenced RAM added")]
    for each in rules.channels:
        costs = channel_costs(rules, each).items() if each.guarded else ()
        added = ", ".join(f"{show_size(size)} to {name}" for name, size in costs)
        signer = rules.program(each.client).signer or "not guarded"
        rows.append(
            (each.name, each.client, each.enclave, show_size(each.size_bytes), signer, added)
        )
    return _columns(rows)


def _jar_line(jar: Jar) -> str:
    names = ", ".join(folder.name for folder in jar.drivers) or "no drivers"
    return f"Jar{'' if jar.confined else ', not confined'}: {names}"


def _tenancy_tables(rules: Rules, tenancy: Tenancy) -> str:
    period_us = rules.partition(tenancy.partition).period_us
    terms = {
        "Tenants": f"{tenancy.count} in {tenancy.partition}",
        "CPU of each": f"{show_time(tenancy.budget_us)}/{show_time(period_us)}",
        "Secure RAM": show_size(tenancy.memory_bytes),
        "Donation": show_size(tenancy.donation_bytes),
        "Window": show_size(tenancy.window_bytes),
        "Grace": show_time(tenancy.grace_us),
    }
    if tenancy.device:
        terms["Trusted device"] = f"{tenancy.device}, for {show_time(tenancy.lease_us)}"
    tables = [_columns([tuple(terms), tuple(terms.values())])]
    if tenancy.tas:
        rows = [(it.name, it.developer or f"whoever signed {it.file}") for it in tenancy.tas]
        tables.append(_columns([("TA", "Developer"), *rows]))
    if tenancy.clients:
        tables.append(f"Clients: {', '.join(f'/bin/{it.name}' for it in tenancy.clients)}")
    return "\n\n".join(tables)


def _show_pages(pages: int) -> str:
    return show_size(pages * abi()["BH_PAGE_BYTES"])


def _columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
