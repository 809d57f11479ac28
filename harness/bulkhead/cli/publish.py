"""`bulkhead publish`: sends runs, and the farm's history, to InfluxDB."""

import argparse
import sys
from pathlib import Path

from bulkhead.cli import common, showing
from bulkhead.errors import BulkheadError, InputError
from bulkhead.results.farm_history import history_file, read_history
from bulkhead.results.influx import Client, InfluxError, RefusedError, publish, publish_history
from bulkhead.results.run import Run, run_folders


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "publish",
        help="send runs to InfluxDB",
        epilog="Publishing twice changes nothing."
        " Example: bulkhead publish --influx http://localhost:8086",
    )
    common.add_folders(parser, "all of them, and the farm's history")
    common.add_influx(parser, required=True)
    common.add_runs(parser)
    common.add_json(parser)
    parser.set_defaults(run=_publish)


def _publish(args: argparse.Namespace) -> int:
    client = Client(args.influx)
    folders = [each.absolute() for each in common.named_folders(args)] or run_folders(args.runs)
    has_history = not args.folders and history_file(args.runs).exists()
    if not folders and not has_history:
        raise InputError("there are no runs to publish; `bulkhead demo` makes some", args.runs)

    for folder in folders:
        if not folder.is_dir():  # such as a URL in the wrong place, whose password main() hides
            raise InputError("not a run: there is no such folder", folder)

    published: dict[Path, int] = {}
    failed: dict[Path, BulkheadError] = {}
    for folder in folders:
        try:
            published[folder] = publish(Run.open(folder), client)
        except (InputError, RefusedError) as error:
            failed[folder] = error
            said = f"bulkhead: {folder.name!r} is not whole in InfluxDB: {error}"
            print(said, file=sys.stderr)
        except InfluxError as error:
            raise InfluxError(
                f"{error}\n{len(published)} of {len(folders)} runs were published. Nothing is"
                " lost, and the same command completes the rest."
            ) from None
        else:
            if not args.json:
                print(f"{published[folder]:11,} points  {folder}", flush=True)

    events = 0
    if has_history:
        try:
            events = publish_history(read_history(args.runs), client)
        except (InputError, RefusedError) as error:
            failed[history_file(args.runs).absolute()] = error
            print(
                f"bulkhead: the farm's history is not whole in InfluxDB: {error}", file=sys.stderr
            )

    status = max((error.exit_status for error in failed.values()), default=0)
    if args.json:
        summary = {
            "influx": str(client.endpoint),
            "database": client.endpoint.database,
            "points": sum(published.values()) + events,
            "farm_events": events,
            "runs": [{"run": str(folder), "points": count} for folder, count in published.items()],
            "failed": [{"run": str(folder), "error": str(why)} for folder, why in failed.items()],
        }
        failure = {"error": f"{len(failed)} runs are not whole in InfluxDB", "exit_status": status}
        showing.print_json(summary | failure if failed else summary)
    else:
        history = f" and {events} of the farm's checks and flashes" if events else ""
        print(f"Published {len(published)} of {len(folders)} runs{history} to {client.endpoint}")
    return status
