"""`bulkhead report`: one self-contained HTML page about some runs."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from bulkhead.cli import common, showing
from bulkhead.errors import BulkheadError, InputError
from bulkhead.papers import missing_commands, write_papers
from bulkhead.results.report import MOST_DETAILED, write_report
from bulkhead.results.run import Run

_NEWEST = 400
BY_DEFAULT = f"the newest {_NEWEST}"


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "report",
        help="write an HTML report of runs",
        epilog="Example: bulkhead report runs/NAME --output report.html",
    )
    common.add_folders(parser, BY_DEFAULT)
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="default: RUNS/report.html, or papers.html"
    )
    parser.add_argument(
        "--papers",
        action="store_true",
        help="redraw the dissertation's figures and tables, from the newest of all the runs",
    )
    parser.add_argument(
        "--run-missing",
        action="store_true",
        help="with --papers: first make the runs that the page lacks",
    )
    parser.add_argument(
        "--detail",
        type=int,
        metavar="N",
        help=f"draw figures for at most N experiments; default: {MOST_DETAILED}",
    )
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_report)


def _newest(folder: Path) -> tuple[list[Run], list[str]]:
    """The newest runs with the rest of their pairs, and what was left out."""
    runs, left_out = common.readable_runs(folder)
    older, newest = runs[:-_NEWEST], runs[-_NEWEST:]
    pairs = {run.record.pair.id for run in newest if run.record.pair}
    partners = [run for run in older if run.record.pair and run.record.pair.id in pairs]
    if spare := len(older) - len(partners):
        left_out.append(f"the oldest {spare} of {len(runs)} runs; name a run to include it")
    return partners + newest, left_out


def chosen_runs(args: argparse.Namespace) -> tuple[list[Run], list[str]]:
    """Those named or else the newest, each once, and what was left out."""
    left_out: list[str] = []
    if args.folders:
        runs = list(map(Run.open, common.named_folders(args)))
    else:
        runs, left_out = _newest(args.runs)
    showing.own_up_to(left_out)
    if not runs:
        raise InputError("there are no runs to report; `bulkhead demo` makes some", args.runs)
    return runs, left_out


def _make(commands: list[str], runs: Path) -> int:
    """A command that fails does not stop the rest, but one that is interrupted does."""
    from bulkhead.cli.main import dispatch  # which imports this module

    worst = 0
    for number, command in enumerate(commands, start=1):
        print(f"{number} of {len(commands)}: bulkhead {command}", file=sys.stderr)
        try:
            with redirect_stdout(sys.stderr):
                worst = max(worst, dispatch([*command.split(), f"--runs={runs}"]))
        except BulkheadError as error:
            if error.is_interruption:
                raise
            print(f"bulkhead: {error}", file=sys.stderr)
            worst = max(worst, error.exit_status)
    return worst


def _papers(args: argparse.Namespace) -> int:
    if args.detail is not None:
        raise InputError("--papers draws every figure, and takes no --detail")
    if args.run_missing and args.folders:
        raise InputError("--run-missing adds to the folder that --runs names, and takes no RUN")
    status = 0
    if args.run_missing:
        status = _make(missing_commands(common.readable_runs(args.runs)[0]), args.runs)
    if args.folders:
        runs, left_out = chosen_runs(args)
    else:
        runs, left_out = common.readable_runs(args.runs)
        showing.own_up_to(left_out)
    path = (args.output or args.runs / "papers.html").absolute()
    write_papers(runs, path, left_out=left_out)
    missing = [f"bulkhead {command}" for command in missing_commands(runs)]
    if args.json:
        showing.print_json({"report": str(path), "missing": missing, "left_out": left_out})
    else:
        for command in missing:
            print(f"bulkhead: the page lacks the runs of `{command}`", file=sys.stderr)
        print(path)
    return status


def _report(args: argparse.Namespace) -> int:
    if args.papers:
        return _papers(args)
    if args.run_missing:
        raise InputError("--run-missing is for --papers")
    detail = MOST_DETAILED if args.detail is None else args.detail
    if detail < 0:
        raise InputError(f"--detail must be 0 or more, not {detail}")
    runs, left_out = chosen_runs(args)
    path = (args.output or args.runs / "report.html").absolute()
    write_report(runs, path, most_detailed=detail, left_out=left_out)
    if args.json:
        folders = [str(run.folder) for run in runs]
        showing.print_json({"report": str(path), "runs": folders, "left_out": left_out})
    else:
        print(path)
    return 0
