"""`bulkhead profile`: where a run's instructions go."""

import argparse
import re
from pathlib import Path
from typing import get_args

from bulkhead.cli import common, showing
from bulkhead.errors import InputError
from bulkhead.profiler.profile import Profile, Profiler, Which
from bulkhead.profiler.views import VIEWS, save, summed


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "profile",
        help="replay a run and count its instructions, by function",
        epilog="Example: bulkhead profile runs/NAME message-64 --by line\n"
        "Example: bulkhead profile runs/NAME --from 20 --to 30",
    )
    parser.add_argument("folder", type=Path, metavar="RUN", help="its folder")
    parser.add_argument(
        "names", nargs="*", metavar="BENCHMARK", help="default: all, or else the whole run"
    )
    for option, default in (("from", "the start"), ("to", "the end")):
        parser.add_argument(
            f"--{option}",
            dest=f"{option}_s",
            type=common.seconds,
            metavar="S",
            help=f"a window, in seconds of guest time; default: {default}",
        )
    parser.add_argument(
        "--samples", choices=get_args(Which), help="those with the median value by default"
    )
    parser.add_argument("--by", choices=VIEWS, default="function", help="default: function")
    parser.add_argument(
        "--top",
        type=_rows,
        default=25,
        metavar="N",
        help="rows to print, or 0 for all; default: 25",
    )
    common.add_linux(parser)
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_profile)


def _rows(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of rows")
    return int(text)


def _profile(args: argparse.Namespace) -> int:
    run = common.run_from(args, args.folder)
    has_window = args.from_s is not None or args.to_s is not None
    if has_window and (args.names or args.samples):
        raise InputError("give either benchmarks' samples or a window of time, not both")
    with showing.watching() as watcher:
        profiler = Profiler(run, args.linux, watcher)
        if args.names or args.samples or (run.record.results and not has_window):
            profiles = profiler.of_benchmarks(args.names, args.samples or "median")
        else:
            profiles = [profiler.of_window(args.from_s or 0.0, args.to_s)]
    made = {each.name for each in profiles}
    is_all = not (has_window or args.names)
    left_out = [each.name for each in run.record.results if is_all and each.name not in made]
    if not args.json:  # first, so that a folder that cannot be written loses nothing
        for profile in profiles:
            _print(profile, args.by, args.top)
        if left_out:
            print(f"Not timed between two readings of the counter: {', '.join(left_out)}")
    saved = [save(run, each) for each in profiles]
    if args.json:
        described = [
            {"name": each.name, "instructions": each.total, **each.facts}
            | {"table": str(table), "folded": str(stacks), "rows": summed(each, args.by)}
            for each, (table, stacks) in zip(profiles, saved, strict=True)
        ]
        shown = {"run": str(run.folder), "digest": run.record.digest}
        showing.print_json(shown | {"profiles": described, "left_out": left_out})
    else:
        print(f"The replay's digest is the same. Tables and folded stacks are in {run.folder}")
    return 0


def _figure(instructions: float) -> str:
    return f"{instructions:,.1f}".removesuffix(".0")


def _heading(profile: Profile) -> str:
    facts, total = profile.facts, _figure(profile.total)
    if "ticks" in facts:
        idle = max(0.0, 1 - profile.total / facts["ticks"])
        return f"{facts['from_s']:g} to {facts['to_s']:g} s: {total} instructions, {idle:.1%} idle"
    which = {"median": "at the median", "max": "at the maximum", "all": "on average"}[facts["of"]]
    among = f"{facts['counted']:,} of {facts['samples']:,}"
    return f"{profile.name}: {total} instructions a sample, {which} ({among} samples)"


def _print(profile: Profile, view: str, top: int) -> None:
    print(_heading(profile))
    if view != "program":
        shares = summed(profile, "program")
        print("  " + ", ".join(f"{e['program']} {_figure(e['instructions'])}" for e in shares))
    rows = summed(profile, view)
    shown, rest = (rows[:top], rows[top:]) if top else (rows, [])
    if rest:
        shown.append(
            {"program": f"{len(rest):,} more", "instructions": sum(e["instructions"] for e in rest)}
        )
    width = max((len(row["program"]) for row in shown), default=0)
    for row in shown:
        figure, share = _figure(row["instructions"]), row["instructions"] / profile.total
        words = f"{row['program']:{width}}  {row.get('function', '')}  {row.get('line', '')}"
        print(f"{figure:>15} {share:6.1%}  {words}".rstrip())
    print()
