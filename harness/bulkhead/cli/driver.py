"""`bulkhead driver check`: what Linux modules import, and whether an enclave would load them."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bulkhead.abi import abi
from bulkhead.build import debian, modinfo
from bulkhead.build.driver_check import IMPORT_KINDS, Report, check_modules
from bulkhead.build.drivers import module_from
from bulkhead.cli import common, showing
from bulkhead.errors import InputError
from bulkhead.rules.drivers import is_debians

_EXAMPLES = (
    "Example: bulkhead driver check mma8452\n"
    "Example: bulkhead driver check sja1000.ko kvaser_pci.ko.xz --masks-interrupts"
)


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser("driver", help="work with Linux's drivers", epilog=_EXAMPLES)
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    check = actions.add_parser(
        "check",
        help="list what modules import, and say whether a driver enclave would load them",
        epilog="An import is served in the enclave, redirected to Linux, linked to an earlier"
        " module, or missing. Exits 1 if the modules would be refused, and 2 if a file is no"
        f" module.\n{_EXAMPLES}",
    )
    check.add_argument(
        "modules",
        nargs="+",
        metavar="MODULE",
        help="a .ko or .ko.xz file, a folder with a Kbuild, or the name of one of Debian's;"
        " several are linked in order, into one enclave",
    )
    check.add_argument(
        "--masks-interrupts", action="store_true", help="as masks_interrupts = true in the rules"
    )
    common.add_json(check)
    check.set_defaults(run=_check)


def _check(args: argparse.Namespace) -> int:
    words = args.modules
    if len(words) > (most := abi()["BH_DRIVER_MODULES"]):
        raise InputError(f"{len(words)} modules are over one enclave's limit of {most}")
    with showing.watching():
        modules = [module_from(it if is_debians(it, Path()) else Path(it)) for it in words]
        reports = check_modules(modules, args.masks_interrupts)
    found = [_facts(*each) for each in zip(words, modules, reports, strict=True)]
    loads = not any(each.refusals for each in reports)
    if args.json:
        showing.print_json({"loads": loads, "modules": found})
    else:
        for facts in found:
            _show(facts)
        print(f"A driver enclave would {'load' if loads else 'refuse'} {', '.join(words)}.")
    return 0 if loads else 1


def _facts(word: str, module: bytes, report: Report) -> dict[str, Any]:
    if not (name := report.name or modinfo.fields(module).get("name")):
        raise InputError(f"not a Linux module: {report.refusals[0]}", Path(word))
    missing = [each for each, kind in report.imports.items() if kind == "missing"]
    return {
        "file": word,
        "name": name.encode("unicode_escape").decode(),
        "imports": dict(report.imports),
        "sp_el0_reads": report.task_reads,
        "daif_accesses": report.maskings,
        "refusals": list(report.refusals),
        "missing_from": _exporters(module, missing) if missing else [],
    }


def _exporters(module: bytes, symbols: Sequence[str]) -> list[str]:
    """Those of Debian's modules on which it depends for any of the symbols."""
    debians = (each for each in modinfo.dependencies(module) if each in debian.module_files())
    return [it for it in debians if modinfo.exports_any(debian.module_named(it), symbols)]


def _show(facts: dict[str, Any]) -> None:
    imports = facts["imports"]
    counts = Counter(imports.values())
    kinds = ", ".join(f"{counts[kind]} {kind}" for kind in IMPORT_KINDS)
    print(f"{facts['name']} has {len(imports)} imports: {kinds}")
    for name, kind in sorted(imports.items(), key=lambda each: IMPORT_KINDS.index(each[1])):
        print(f"  {kind:10}  {name}")
    print(f"Reads of sp_el0, which go to a stand-in task: {facts['sp_el0_reads']}")
    if facts["daif_accesses"]:
        print(f"Reads and writes of DAIF: {facts['daif_accesses']}")
    for reason in facts["refusals"]:
        print(f"Refused: {reason}")
    if facts["missing_from"]:
        exporters = ", ".join(facts["missing_from"])
        print(f"Debian's modules that export what is missing, and can be listed first: {exporters}")
    print()
