"""`bulkhead runs`: what is in the runs folder."""

import argparse
import sys

from bulkhead.cli import common
from bulkhead.errors import InputError
from bulkhead.results.run import Run, run_folders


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
    runs = []
    for folder in run_folders(args.runs):
        try:
            runs.append(Run.open(folder))
        except InputError as error:
            print(f"bulkhead: left out {error}", file=sys.stderr)
    if args.json:
        common.print_json({"runs": [r.summary() | {"complete": r.record.complete} for r in runs]})
        return 0
    for run in runs:
        print(f"{run.record.standing:9}  {run.folder}")
    if not runs:
        print(f"There are no runs in {args.runs}. `bulkhead demo` makes some.")
    return 0
