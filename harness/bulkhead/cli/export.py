"""`bulkhead export`: figures, tables and traces as files for other tools."""

import argparse
import sys
from pathlib import Path

from bulkhead.cli import common, showing
from bulkhead.cli.report import BY_DEFAULT, chosen_runs
from bulkhead.errors import InputError
from bulkhead.results.export import FORMATS, export
from bulkhead.results.store import TableStore

_USUAL = ("svg", "pdf", "csv", "perfetto")


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "export",
        help="write figures, CSV tables and Perfetto traces",
        epilog="Example: bulkhead export runs/NAME --output figures",
    )
    common.add_folders(parser, BY_DEFAULT)
    parser.add_argument("--output", type=Path, metavar="DIR", help="default: RUNS/export")
    parser.add_argument(
        "--format",
        action="append",
        choices=FORMATS,
        help=f"may be repeated; default: {', '.join(_USUAL)}",
    )
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_export)


def _export(args: argparse.Namespace) -> int:
    runs, left_out = chosen_runs(args)
    stores = [TableStore(run) for run in runs]
    for store in stores:
        for warning in store.warnings:
            print(f"bulkhead: {store.run.folder.name}: {warning}", file=sys.stderr)
    folder = (args.output or args.runs / "export").absolute()
    try:
        written = [str(path) for path in export(stores, folder, args.format or _USUAL)]
    except OSError as error:
        raise InputError(f"cannot export here: {error.strerror}", folder) from None
    if args.json:
        showing.print_json({"export": str(folder), "files": written, "left_out": left_out})
    else:
        print(folder)
    return 0
