"""`bulkhead compare`: what got worse between two sets of results."""

import argparse
import math
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from bulkhead.cli import common, showing
from bulkhead.errors import InputError
from bulkhead.regression.cases import load_cases, runs_at, save_baseline
from bulkhead.regression.compare import Comparison, Policy, Status, compare

_ORDER: tuple[Status, ...] = ("same", "undecided", "new", "improvement", "drift", "regression")


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "compare",
        help="compare runs, folders of runs or baselines",
        epilog="Exits 1 on a regression. Example: bulkhead compare before/ after/",
    )
    parser.add_argument("before", type=Path, metavar="A", help="a run, a baseline, or a folder")
    second = parser.add_mutually_exclusive_group(required=True)
    second.add_argument("after", type=Path, nargs="?", metavar="B", help="what is judged against A")
    second.add_argument("--save", type=Path, metavar="FILE", help="write A's runs as a baseline")
    parser.add_argument(
        "--tolerance",
        type=float,
        default=Policy.tolerance_percent,
        metavar="PERCENT",
        help="for a benchmark's median in lockstep; default: %(default)g",
    )
    parser.add_argument(
        "--guard-firmware",
        action="store_true",
        help="judge counts in which Linux has no part despite another Linux or QEMU point release",
    )
    parser.add_argument("--all", action="store_true", help="also list what is the same")
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_compare)


def _print(comparison: Comparison, everything: bool) -> None:
    for status in _ORDER:
        for finding in comparison.having(status):
            # Every run has a length, and few are repeated often enough to judge it.
            is_dull = status == "same" or (status, finding.subject) == ("undecided", "wall_s")
            if everything or not is_dull:
                print(f"{status}: {finding}")
    for change in comparison.drift:
        print(f"drift: {change}")
    totals = Counter(each.status for each in comparison.findings)
    counted = ", ".join(f"{status} {totals[status]}" for status in _ORDER if totals[status])
    print(f"{'Regressed' if totals['regression'] else 'No regression'}: {counted}.")


def _compare(args: argparse.Namespace) -> int:
    if args.save:
        if not (runs := runs_at(common.located(args, args.before))):
            raise InputError("there are no runs to make a baseline of", args.before)
        save_baseline(runs, args.save)
        if args.json:
            showing.print_json({"baseline": str(args.save.absolute())})
        return 0
    if not 0 <= args.tolerance < math.inf:
        raise InputError("--tolerance is a percentage, 0 or more")
    policy = Policy(args.tolerance, args.guard_firmware)
    before = load_cases(common.located(args, args.before), as_standard=True)
    comparison = compare(before, load_cases(common.located(args, args.after)), policy)
    regressions = comparison.having("regression")
    if args.json:
        showing.print_json({"regressions": list(map(str, regressions))} | asdict(comparison))
    else:
        _print(comparison, args.all)
    return 1 if regressions else 0
