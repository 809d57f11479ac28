"""`bulkhead runs`: what is in the runs folder."""

import argparse

from bulkhead.cli import common, showing


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "runs",
        help="list the runs, oldest first",
        epilog="Example: bulkhead runs --json",
    )
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_list)


def _list(args: argparse.Namespace) -> int:
    runs, left_out = common.readable_runs(args.runs)
    showing.own_up_to(left_out)
    if args.json:
        showing.print_json({"runs": [r.summary() | {"complete": r.record.complete} for r in runs]})
        return 0
    for run in runs:
        print(f"{run.record.standing:9}  {run.folder}")
    if not runs:
        print(f"There are no runs in {args.runs}. `bulkhead demo` makes some.")
    return 0
