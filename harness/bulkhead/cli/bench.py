"""`bulkhead bench`: runs groups of benchmarks, and prints their tables."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from bulkhead.cli import bench_optee, common
from bulkhead.cli.bench_tables import print_results
from bulkhead.errors import InputError
from bulkhead.experiments.benchmark_group import Group, Request
from bulkhead.experiments.benchmark_groups import GROUPS, chosen
from bulkhead.experiments.benchmark_io import ROUNDS
from bulkhead.results.run import Run


def add_parser(commands: common.Commands) -> None:
    listed = " ".join(f"{group.name}: {', '.join(group.benchmarks)}." for group in GROUPS)
    parser = commands.add_parser(
        "bench",
        help="measure calls, messages, and enclaves' files and sockets against Linux's own",
        epilog=f"The groups are these. {listed} The io group runs in real time on two cores, unless"
        " --clock or --cores says otherwise. Examples: bulkhead bench syscall message-64;"
        " bulkhead bench io",
    )
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="a benchmark, a group, all, or guarded for those of the nightly; default: kernel",
    )
    parser.add_argument(
        "--rounds",
        type=int,
        metavar="N",
        help=f"of the io group; default: {ROUNDS['realtime']}, or {ROUNDS['lockstep']} in lockstep",
    )
    bench_optee.add_options(parser)
    common.add_experiment_options(parser)
    parser.set_defaults(run=_bench)


def _requests(args: argparse.Namespace) -> list[tuple[Group, Request]]:
    """All are checked first, so that bad input leaves no run behind."""
    groups = chosen(args.names or ["kernel"])
    if args.rounds is not None and not any(group.takes_rounds for group, _ in groups):
        which = " or ".join(group.name for group in GROUPS if group.takes_rounds)
        raise InputError(f"--rounds is for the {which} group, and none of its rows was named")
    setting, requests = common.experiment_from(args), []
    for group, names in groups:
        own = replace(setting, clock=args.clock or group.clock or setting.clock)
        request = Request(names, own, args.rounds if group.takes_rounds else None)
        group.check(request)
        requests.append((group, request))
    return requests


def _summary(runs: Sequence[Run]) -> dict[str, object]:
    """That of the first run that failed, or else of the first, with what all of them found."""
    summaries = [run.summary() for run in runs]
    leading = min(summaries, key=lambda each: each["verdict"] == "held")
    joined = {key: [x for each in summaries for x in each[key]] for key in ("results", "clauses")}
    return leading | joined | {"runs": [each["run"] for each in summaries]}


def _bench(args: argparse.Namespace) -> int:
    if args.system == "optee" or args.record:
        return bench_optee.bench(args)
    runs: list[Run] = []
    for group, request in _requests(args):
        with common.watching(args.influx) as watcher:
            own = group.run(request, watcher)
        if not args.json:
            print(end="\n" * bool(runs))
            print_results(own)
        runs += own
    if args.json:
        common.print_json(_summary(runs))
    return max(common.EXIT_STATUS[run.record.verdict] for run in runs)
