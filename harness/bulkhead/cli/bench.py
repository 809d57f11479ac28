"""`bulkhead bench`: runs groups of benchmarks, and prints their tables."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from bulkhead.benchmarks import slowdown
from bulkhead.benchmarks.group import Group, Request, results_of
from bulkhead.benchmarks.groups import GROUPS, chosen
from bulkhead.benchmarks.io import ROUNDS
from bulkhead.benchmarks.optee import NoCounterpartError, run_optee_benchmarks
from bulkhead.benchmarks.optee_rows import rows_for
from bulkhead.build.optee_images import find_images, given_folder
from bulkhead.cli import bench_optee, common, showing
from bulkhead.cli.bench_tables import print_results
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.optee import check_setting
from bulkhead.results.beside_optee import caveats, rows_beside
from bulkhead.results.optee import Recorded, recorded
from bulkhead.results.run import Run


def add_parser(commands: common.Commands) -> None:
    listed = " ".join(f"{group.name}: {', '.join(group.benchmarks)}." for group in GROUPS)
    parser = commands.add_parser(
        "bench",
        help="measure calls, messages, starts and overheads, beside OP-TEE and Linux",
        epilog=f"The groups are these. {listed} The io group runs in real time on two cores, unless"
        " --clock or --cores says otherwise.\n"
        "Example: bulkhead bench syscall message-64\n"
        "Example: bulkhead bench io",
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


def _on_optee(args: argparse.Namespace, requests: Sequence[tuple[Group, Request]]) -> Run | None:
    """If its images are given, and it has any of these whose instructions we are to count."""
    setting = replace(common.experiment_from(args), rules=None)
    names = [name for _, request in requests for name in request.names if rows_for([name])]
    if not given_folder(args.optee):
        return None
    try:
        check_setting(setting)
        if not names and any(group is slowdown.GROUP for group, _ in requests):
            raise InputError("OP-TEE's slowdown runs alone: bulkhead bench slowdown --system optee")
        if not names:
            raise InputError("OP-TEE has none of these benchmarks, so they take no --optee")
    except InputError:
        if args.optee:
            raise
        return None  # The environment names the images for any command that can use them.
    images = find_images(args.optee)
    try:
        with showing.watching(args.influx) as watcher:
            return run_optee_benchmarks(names, setting, images, watcher)
    except NoCounterpartError:  # only the kit shows which TAs it can link
        if args.optee:
            raise
        return None


def _beside(runs: Sequence[Run], optee: Recorded, its_run: Run | None) -> dict[str, object]:
    rows = rows_beside(results_of(runs).values(), optee)
    source = {"caption": optee.caption, "recorded": optee.is_recorded}
    source |= {"caveats": caveats(rows, optee, [run.record for run in runs])}
    source |= {"run": str(its_run.folder)} if its_run else {}
    return {"table": [row.model_dump() for row in rows], "optee": source}


def _bench(args: argparse.Namespace) -> int:
    if args.system == "optee" or args.record:
        return bench_optee.bench(args)
    requests, runs = _requests(args), list[Run]()
    theirs = _on_optee(args, requests)
    if theirs and theirs.record.verdict != "held":
        raise RigError(f"OP-TEE's run, {theirs.folder}, failed. {theirs.record.sentence}")
    optee = Recorded.of(theirs) if theirs else recorded()
    for group, request in requests:
        with showing.watching(args.influx) as watcher:
            own = group.run(request, watcher)
        if not args.json:
            print(end="\n" * bool(runs))
            print_results(own, optee)
        runs += own
    if args.json:
        showing.print_json(_summary(runs) | _beside(runs, optee, theirs))
    elif theirs:
        print(f"OP-TEE's run: {theirs.folder}")
    return max(common.EXIT_STATUS[run.record.verdict] for run in runs)
