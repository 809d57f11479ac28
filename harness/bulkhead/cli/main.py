"""The entry point: parses the command line, and turns each kind of failure into its exit status."""

import argparse
import json
import logging
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version

from bulkhead.cli import attack, build, demo, doctor, fly, mission, replay, report, rules, runs
from bulkhead.errors import BulkheadError, RigError

_COMMANDS = (demo, fly, attack, replay, runs, report, build, rules, mission, doctor)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bulkhead",
        description="Build a partitioning TrustZone kernel, fly a drone with it, and attack it.",
        epilog="Exit status: 0 as expected, 1 a property failed, 2 bad input, 3 the rig failed.",
    )
    parser.add_argument("--version", action="version", version=version("bulkhead"))
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_parser(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    failure: BulkheadError
    try:
        return int(args.run(args))
    except BulkheadError as error:
        failure = error
    except KeyboardInterrupt:
        failure = RigError("interrupted")
    except OSError as error:
        failure = RigError(str(error))
    print(f"bulkhead: {failure}", file=sys.stderr)
    if getattr(args, "json", False):
        print(json.dumps({"error": str(failure), "exit_status": failure.exit_status}))
    return failure.exit_status
