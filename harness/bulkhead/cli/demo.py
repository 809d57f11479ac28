"""`bulkhead demo`: four attacks on the bench, the flight on both systems, and one report."""

import argparse
import sys

from bulkhead.cli import common, showing
from bulkhead.cli.attack import exit_status
from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.experiment import DEMO_FLIGHT, Experiment
from bulkhead.experiments.pair import run_pairs
from bulkhead.results.report import write_report

_ATTACKS = ("heap-drain", "ipc-block", "malicious-elf", "linux-crash")


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "demo",
        help="run the attacks, fly both systems, and report",
        epilog="Example: bulkhead demo --runs runs",
    )
    common.add_influx(parser)
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_demo)


def _demo(args: argparse.Namespace) -> int:
    experiments = [Experiment(args.runs, DEMO_FLIGHT, attacks=(find_attack("linux-crash"),))]
    experiments += [Experiment(args.runs, attacks=(find_attack(name),)) for name in _ATTACKS]
    print(
        f"One flight and {len(experiments) - 1} attacks on the bench, each on two systems with and"
        " without the attack. This takes a few minutes.",
        file=sys.stderr,
    )
    with showing.watching(args.influx) as watcher:
        results = run_pairs(experiments, watcher)
    report = args.runs.absolute() / "report.html"
    write_report([run for result in results for run in result.runs], report)
    if args.json:
        showing.print_json({"results": [each.summary() for each in results], "report": str(report)})
    else:
        for result in results:
            showing.print_pair(result)
        print(f"Report: {report}")
    return exit_status(results)
