"""`bulkhead bench --system optee`: the same benchmarks on the user's OP-TEE."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bulkhead.benchmarks import slowdown
from bulkhead.benchmarks.group import plain_table
from bulkhead.benchmarks.groups import chosen
from bulkhead.benchmarks.optee import run_optee_benchmarks
from bulkhead.benchmarks.optee_slowdown import run_optee_slowdown
from bulkhead.build.optee_images import find_images
from bulkhead.cli import common, showing
from bulkhead.errors import InputError
from bulkhead.results.optee import Recorded
from bulkhead.results.run import Run

_NAMES_SHOWN = 3


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--system", choices=("bulkhead", "optee"), default="bulkhead", help="default: bulkhead"
    )
    common.add_optee(parser)
    parser.add_argument(
        "--record",
        type=Path,
        metavar="FILE",
        help="with --system optee: keep the results in the format of datasets/optee",
    )


def _lines(run: Run) -> Iterator[str]:
    found = Recorded.of(run)
    yield f"Instructions on qemu, lockstep: {found.provenance.system}"
    heading, *lines = plain_table([run])
    yield heading
    for line, each in zip(lines, found.results, strict=True):
        ratio = f"{each.overhead.ratio:.5f} times the bare boot's" if each.overhead else ""
        yield f"{line}  {found.notes.get(each.name, ratio)}".rstrip()
    by_cause = defaultdict(list)
    for name, cause in found.lacking.items():
        by_cause[cause].append(name)
    for cause, names in by_cause.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
        yield f"No {', '.join(names[:_NAMES_SHOWN])}{more}: {cause}."
    yield from (f"No result for {each.sentence}" for each in run.record.clauses if not each.held)
    yield f"Run: {run.folder}"


def bench(args: argparse.Namespace) -> int:
    if args.system != "optee":
        raise InputError("--record is for --system optee; `make baseline` records our own results")
    if args.rounds is not None:
        raise InputError("OP-TEE takes no --rounds")
    if args.record and (args.record.is_dir() or not args.record.parent.is_dir()):
        raise InputError("--record needs a file in a folder that exists", args.record)
    images, setting = find_images(args.optee), common.experiment_from(args)
    groups = chosen(names := args.names or ["kernel"])
    with showing.watching(args.influx) as watcher:
        if [group for group, _ in groups] == [slowdown.GROUP]:
            run = run_optee_slowdown(groups[0][1], setting, images, watcher)
        else:
            run = run_optee_benchmarks(names, setting, images, watcher)
    if args.json:
        more = {"runs": [str(run.folder)], "lacking": Recorded.of(run).lacking}
        showing.print_json(run.summary() | more)
    else:
        print("\n".join(_lines(run)))
    if args.record and run.record.verdict == "held":
        Recorded.of(run).save(args.record)
    return common.EXIT_STATUS[run.record.verdict]
