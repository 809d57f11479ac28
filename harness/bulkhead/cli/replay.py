"""`bulkhead replay`: boots a run again on its recorded input."""

import argparse
from pathlib import Path

from bulkhead.cli import common, showing
from bulkhead.debug.target import kernel_symbols
from bulkhead.reproduce.replay import check_replayable, replay


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "replay",
        help="boot a run again and feed its recorded input back",
        epilog="Exits 1 if the digest is not the same. Example: bulkhead replay runs/NAME",
    )
    parser.add_argument("folder", type=Path, metavar="RUN", help="its folder")
    common.add_gdb(parser)
    common.add_target(parser)
    common.add_linux(parser)
    common.add_influx(parser)
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_replay)


def _replay(args: argparse.Namespace) -> int:
    original = common.run_from(args, args.folder)
    if args.gdb:  # before a run is begun
        check_replayable(original)
        kernel_symbols(original)
    with showing.watching(args.influx) as watcher:
        run = replay(original, args.runs, args.linux, watcher, common.target_from(args))
    same = run.record.digest == original.record.digest
    if args.json:
        showing.print_json(showing.summary_of(run) | {"same_digest": same})
    else:
        showing.print_run(run)
        print(
            "The digest is the same." if same else f"The original's was {original.record.digest}."
        )
        if not same and (was := original.record.versions["qemu"]) != run.record.versions["qemu"]:
            print(f"It ran on another QEMU: {was}")
    return 0 if same else 1
