"""`bulkhead import`: makes a run of another tool's flight log."""

import argparse
from pathlib import Path

from bulkhead.cli import common, showing


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "import",
        help="make a run of a MAVLink .tlog, a DataFlash .BIN or a PX4 .ulg",
        epilog="`bulkhead report IMPORTED SIMULATED` then lays it over a simulated flight."
        " Example: bulkhead import field.tlog",
    )
    parser.add_argument("log", type=Path, metavar="LOG", help="its content decides the format")
    parser.add_argument(
        "--vehicle",
        type=int,
        metavar="ID",
        help="a tlog's MAVLink system; default: the vehicle with the most positions",
    )
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_import)


def _import(args: argparse.Namespace) -> int:
    from bulkhead.logs.importing import import_log  # every MAVLink dialect is slow to import

    run = import_log(args.log, args.runs, args.vehicle)
    log = run.record.imported
    assert log
    if args.json:
        showing.print_json({"run": str(run.folder)} | log.model_dump(mode="json"))
        return 0
    when = f"{log.recorded:%Y-%m-%d %H:%M} UTC" if log.recorded else ""
    source = f"positions from {log.source}" if log.positions else ""
    print(f"{log.file}: {', '.join(filter(None, (log.format, log.vehicle, when, source)))}")
    print(run.record.sentence)
    for loss in log.losses or ["nothing"]:
        print(f"  dropped {loss}")
    print(f"Run: {run.folder}")
    return 0
