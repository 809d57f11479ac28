"""`bulkhead run`: one boot of a system on the bench, with its programs' log and a verdict."""

import argparse
import sys
from contextlib import redirect_stdout

from bulkhead.cli import common, showing
from bulkhead.experiments.command import LIMIT_S, Outcome
from bulkhead.experiments.conduct import BACKTRACE_INDENT, run_experiments
from bulkhead.experiments.execute import OUT_OF_TIME
from bulkhead.results.run import Run

_LINES_SHOWN = 20


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "run",
        help="boot your rules with no aircraft, under attack or not, and judge them",
        epilog="Example: bulkhead run --rules rules.toml --for 5 --attack linux-crash\n"
        "Example: bulkhead run --rules rules.toml --command 'ls /lib/bulkhead/ta'",
    )
    parser.add_argument(
        "--command",
        metavar="LINE",
        help="for Linux's shell. Standard output is then the command's, and so is the exit status"
        f" unless that is 0. It has {LIMIT_S:g} guest seconds, or --for if that is more",
    )
    parser.add_argument(
        "--for",
        dest="bench_s",
        type=common.seconds,
        metavar="S",
        help="guest seconds, from one after Linux has booted; default: 1, or what is needed",
    )
    parser.add_argument(
        "--attack", action="append", default=[], metavar="NAME", help="or a folder; has no control"
    )
    common.add_settings(parser)
    parser.add_argument(
        "--system",
        choices=["bulkhead", "linux"],
        default="bulkhead",
        help="linux runs the enclaves as plain processes",
    )
    common.add_as_written(parser)
    common.add_experiment_options(parser, one_guest=True)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    attacks = common.with_settings(common.attacks_from(args.attack), args.set)
    args.clock = args.clock or next(filter(None, (it.spec.needs.clock for it in attacks)), None)
    asked = {name: getattr(args, name) for name in ("system", "bench_s", "command")}
    chosen = common.experiment_from(args, attacks=attacks, **asked)
    with showing.watching(args.influx) as watcher:
        [run] = run_experiments([chosen], watcher)
    status = common.EXIT_STATUS[run.record.verdict]
    outcome = Outcome.of(run) if args.command else None
    if args.json:
        said = {"output": outcome.output.decode(errors="replace")} if outcome else {}
        showing.print_json(showing.summary_of(run) | said)
    elif outcome:
        with redirect_stdout(sys.stderr):
            _print(run)
        sys.stdout.buffer.write(outcome.output)
    else:
        _print(run)
    if outcome and outcome.status != 0:
        return OUT_OF_TIME if outcome.status is None else outcome.status
    return status


def _print(run: Run) -> None:
    log = run.folder / "programs.log"
    lines = log.read_text(encoding="utf-8").splitlines()
    lines = [each for each in lines if not each.startswith(BACKTRACE_INDENT)]  # shown below
    if len(lines) > _LINES_SHOWN:
        print(f"The last {_LINES_SHOWN} of {len(lines):,} lines in {log}:")
    print(*lines[-_LINES_SHOWN:], "", sep="\n")
    showing.print_run(run)
