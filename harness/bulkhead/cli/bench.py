"""`bulkhead bench`: what the kernel's calls and messages cost, and an enclave's use of Linux."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from bulkhead.cli import common
from bulkhead.cli.bench_tables import print_results
from bulkhead.errors import InputError
from bulkhead.experiments.benchmark import run_benchmarks
from bulkhead.experiments.benchmark_io import ROUNDS, checked, run_io_benchmarks
from bulkhead.experiments.benchmark_io_rows import ROWS
from bulkhead.experiments.benchmark_judge import BENCHMARKS, find_benchmarks
from bulkhead.results.run import Run

_GROUPS = {
    "kernel": tuple(BENCHMARKS),
    "io": tuple(ROWS),
    **{
        kind: tuple(name for name, row in ROWS.items() if row.kind == kind)
        for kind in ("latency", "throughput")
    },
}
_CHOICES = f"{', '.join([*BENCHMARKS, *ROWS])}, and the groups {', '.join(_GROUPS)}"


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "bench",
        help="measure calls, messages, and enclaves' files and sockets against Linux's own",
        epilog="The io group runs in real time on two cores, unless --clock or --cores says"
        " otherwise. Examples: bulkhead bench syscall message-64; bulkhead bench io",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{_CHOICES}; default: kernel")
    parser.add_argument(
        "--rounds",
        type=int,
        metavar="N",
        help=f"of the io group; default: {ROUNDS['realtime']}, or {ROUNDS['lockstep']} in lockstep",
    )
    common.add_experiment_options(parser)
    parser.set_defaults(run=_bench)


def _wanted(names: Sequence[str]) -> set[str]:
    wanted = {each for name in names for each in _GROUPS.get(name, (name,))}
    if unknown := sorted(wanted - BENCHMARKS.keys() - ROWS.keys()):
        raise InputError(f"no benchmark is called {unknown[0]!r}; there are {_CHOICES}")
    return wanted


def _summary(runs: Sequence[Run]) -> dict[str, object]:
    """That of the first run that failed, or else of the first, with what all of them found."""
    summaries = [run.summary() for run in runs]
    leading = min(summaries, key=lambda each: each["verdict"] == "held")
    joined = {key: [x for each in summaries for x in each[key]] for key in ("results", "clauses")}
    return leading | joined | {"runs": [each["run"] for each in summaries]}


def _bench(args: argparse.Namespace) -> int:
    wanted = _wanted(args.names or ["kernel"])
    rows = [row for name, row in ROWS.items() if name in wanted]
    if args.rounds is not None and not rows:
        raise InputError("--rounds is for the io group, and none of its rows was named")
    setting, runs = common.experiment_from(args), []
    for_io = replace(setting, clock=args.clock or "realtime")
    if rows:
        checked(for_io, args.rounds)  # before the other group has left a run
    with common.watching(args.influx) as watcher:
        if names := wanted & BENCHMARKS.keys():
            runs.append(run_benchmarks(find_benchmarks(names), setting, watcher))
        if rows:
            runs.append(run_io_benchmarks(rows, for_io, watcher, args.rounds))
    if args.json:
        common.print_json(_summary(runs))
    else:
        print_results(runs)
    return max(common.EXIT_STATUS[run.record.verdict] for run in runs)
