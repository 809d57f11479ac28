"""The entry point: parses the command line, and turns each kind of failure into its exit status."""

import argparse
import json
import logging
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from importlib.metadata import version
from typing import Any, NoReturn

from bulkhead.cli.examples import Formatter
from bulkhead.errors import BulkheadError, InputError, RigError

# Each with its module.
_COMMANDS = {
    "demo": "demo",
    "new": "new",
    "run": "run",
    "fly": "fly",
    "attack": "attack",
    "bench": "bench",
    "exec": "execute",
    "farm": "farm",
    "replay": "replay",
    "profile": "profile",
    "runs": "runs",
    "import": "import_log",
    "compare": "compare",
    "dashboards": "dashboards",
    "report": "report",
    "export": "export",
    "publish": "publish",
    "bundle": "bundle",
    "build": "build",
    "key": "key",
    "sign": "sign",
    "verify": "verify",
    "ta": "ta",
    "rules": "rules",
    "driver": "driver",
    "mission": "mission",
    "doctor": "doctor",
    "completion": "completion",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"formatter_class": Formatter, **options})

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise InputError(message)


def make_parser(words: Sequence[str] = ()) -> argparse.ArgumentParser:
    """If the words name a command, only that one is loaded: imports are most of a start."""
    parser: argparse.ArgumentParser = _Parser(
        prog="bulkhead",
        description="Build a partitioning TrustZone kernel, fly a drone with it, and attack it.",
        epilog="Exit status: 0 as expected, 1 a property failed, 2 bad input, 3 the rig failed.\n"
        "Example: bulkhead demo\n"
        "Example: bulkhead attack run heap-drain",
    )
    parser.add_argument("--version", action="version", version=version("bulkhead"))
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in words[:1] if words and words[0] in _COMMANDS else _COMMANDS:
        import_module(f"bulkhead.cli.{_COMMANDS[name]}").add_parser(commands)
    return parser


def all_parsers(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    """It, and those of its commands at every depth."""
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for each in action.choices.values():
                yield from all_parsers(each)


def _run(args: argparse.Namespace) -> int:
    with ExitStack() as args.cleanup:
        return int(args.run(args))


def dispatch(words: Sequence[str]) -> int:
    """One command on behalf of another, which gets its failures."""
    return _run(make_parser().parse_args(words))


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    logging.basicConfig(format="%(message)s")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    failure: BulkheadError
    as_json = "--json" in words
    try:
        args = make_parser(words).parse_args(words)
        as_json = getattr(args, "json", as_json)  # The word may belong to what `exec` runs.
        return _run(args)
    except BulkheadError as error:
        failure = error
    except KeyboardInterrupt:
        failure = RigError("interrupted")
    except OSError as error:
        failure = RigError(str(error))
    except Exception as error:  # Python's own status, 1, would say that a property failed.
        traceback.print_exc()
        failure = RigError(f"a fault in Bulkhead itself: {error!r}")
    from bulkhead.results.influx.endpoint import without_credentials

    said = without_credentials(str(failure))
    print(f"bulkhead: {said}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": said, "exit_status": failure.exit_status}))
    return failure.exit_status
