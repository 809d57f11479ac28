"""`bulkhead run`: one boot of a system on the bench, with its programs' log and a verdict."""

import argparse

from bulkhead.cli import common
from bulkhead.experiments.conduct import BACKTRACE_INDENT, run_experiments

_LINES_SHOWN = 20


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "run",
        help="boot your rules with no aircraft, under attack or not, and judge them",
        epilog="Example: bulkhead run --rules rules.toml --for 5 --attack linux-crash",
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
    chosen = common.experiment_from(args, attacks=attacks, system=args.system, bench_s=args.bench_s)
    with common.watching(args.influx) as watcher:
        [run] = run_experiments([chosen], watcher)
    if args.json:
        common.print_json(common.summary_of(run))
    else:
        log = run.folder / "programs.log"
        lines = log.read_text(encoding="utf-8").splitlines()
        lines = [each for each in lines if not each.startswith(BACKTRACE_INDENT)]  # shown below
        if len(lines) > _LINES_SHOWN:
            print(f"The last {_LINES_SHOWN} of {len(lines):,} lines in {log}:")
        print(*lines[-_LINES_SHOWN:], "", sep="\n")
        common.print_run(run)
    return common.EXIT_STATUS[run.record.verdict]
