"""`bulkhead exec`: a static Linux program as an enclave."""

import argparse
import os
import sys
from pathlib import Path

from bulkhead.build import debian
from bulkhead.cli import common, showing
from bulkhead.errors import InputError
from bulkhead.experiments.execute import OUT_OF_TIME, OUTPUT_FILE, Command, execute
from bulkhead.experiments.experiment import Experiment
from bulkhead.rig.clocks import CLOCKS

_BUSYBOX = "busybox"


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "exec",
        help="run a static arm64 Linux program as an enclave",
        usage="%(prog)s [OPTION]... PROGRAM [ARG]...",
        description="Standard input, output, error and the exit status are the program's.",
        epilog="Example: bulkhead exec --file data.txt busybox sha512sum data.txt",
        allow_abbrev=False,  # or one of the program's own options could be called ambiguous
    )
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        metavar="PROGRAM [ARG]...",
        help=f"a file, or `{_BUSYBOX}` for Debian's. All that follows it is its own",
    )
    parser.add_argument(
        "--file",
        action="append",
        default=[],
        type=_path,
        metavar="PATH",
        help="a file or folder to copy into the guest, where it has the same path",
    )
    parser.add_argument(
        "--env", action="append", default=[], metavar="NAME=VALUE", help="beside PATH=/bin"
    )
    parser.add_argument(
        "--timeout",
        type=common.seconds,
        metavar="S",
        help=f"stop the program after that long on the host's clock, and exit {OUT_OF_TIME}",
    )
    parser.add_argument(
        "--system",
        choices=("bulkhead", "linux"),
        default="bulkhead",
        help="linux runs it as a plain process in the same guest",
    )
    parser.add_argument(
        "--rules", type=Path, metavar="FILE", help="with a `static` enclave, which PROGRAM replaces"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the guest's random numbers")
    parser.add_argument("--clock", choices=CLOCKS, default=CLOCKS[0], help="default: lockstep")
    parser.add_argument(
        "--cores", type=int, choices=range(1, 5), help="the enclave has the last; default: 1"
    )
    common.add_linux(parser)
    common.add_runs(parser)
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object, and keep the output in the run"
    )
    parser.set_defaults(run=_exec)


def _path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def _binary(word: str) -> Path:
    if word == _BUSYBOX and not Path(word).is_file():
        return debian.unpacked("busybox-static") / "bin/busybox"
    if "/" not in word and not os.path.lexists(word):
        cause = f"no such file; PROGRAM is a file's path, or `{_BUSYBOX}` and then an applet"
        raise InputError(cause, Path(word))
    return Path(word)


def _exec(args: argparse.Namespace) -> int:
    words = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not words or not words[0]:
        raise InputError("exec needs a PROGRAM to run")
    for variable in args.env:
        if not common.key_and_value(variable)[0]:
            raise InputError(f"{variable!r} has no name before its =")
    binary = _binary(words[0])
    command = Command(
        binary=binary,
        arguments=(binary.name, *words[1:]),
        environment=args.env,
        files=args.file,
        limit_s=args.timeout or None,
        keeps_output=args.json,
    )
    shared = ("runs", "rules", "system", "seed", "clock", "cores", "linux")
    setting = Experiment(**{name: getattr(args, name) for name in shared})
    run = execute(command, setting, lambda line: print(f"bulkhead: {line}", file=sys.stderr))
    exit_status = int(run.record.metrics["exit_status"] or 0)
    if args.json:
        kept = str(run.folder / OUTPUT_FILE)
        showing.print_json(run.summary() | {"exit_status": exit_status, "stdout": kept})
    return exit_status
