"""`bulkhead bundle`: packs runs for a paper's artifact."""

import argparse
from pathlib import Path

from bulkhead.cli import common, showing
from bulkhead.reproduce.bundle import SUFFIX, bundle
from bulkhead.results.run import Run


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "bundle",
        help="pack runs with all that they booted, so that they replay anywhere",
        epilog=f"Example: bulkhead bundle runs/*-flight-* --output artifact{SUFFIX}",
    )
    common.add_folders(parser, default=None)
    default = Path(f"bundle{SUFFIX}")
    parser.add_argument(
        "--output", type=Path, default=default, metavar="FILE", help=f"default: {default}"
    )
    common.add_linux(parser)
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_bundle)


def _bundle(args: argparse.Namespace) -> int:
    bundle(list(map(Run.open, common.named_folders(args))), args.output, args.linux)
    size_bytes = args.output.stat().st_size
    if args.json:
        showing.print_json({"bundle": str(args.output.absolute()), "bytes": size_bytes})
    else:
        print(f"{args.output}, {size_bytes / 2**20:.0f} MiB. Its README.txt says how to replay.")
    return 0
