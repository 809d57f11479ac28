"""`bulkhead farm`: the boards and QEMU workers of an inventory."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from bulkhead.build.boot_files import boot_files
from bulkhead.build.files import write_together
from bulkhead.cli import common, showing
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.experiment import DRONE_RULES
from bulkhead.farm import jtag, postmortem
from bulkhead.farm.board_target import traits_of
from bulkhead.farm.lease import lease
from bulkhead.farm.model import Board
from bulkhead.farm.operations import Recipe, check_farm, flash_farm
from bulkhead.farm.status import statuses
from bulkhead.farm.targets import find_inventory
from bulkhead.results.farm_history import Event


def add_parser(commands: common.Commands) -> None:
    farm = commands.add_parser(
        "farm",
        help="flash and check boards and QEMU workers",
        description="With no inventory, the farm is two QEMU workers on this machine.",
        epilog="Example: bulkhead farm flash --inventory lab.yml",
    )
    actions = farm.add_subparsers(metavar="ACTION", required=True)

    def add(
        name: str, run: Callable[[argparse.Namespace], int], help: str, example: str
    ) -> argparse.ArgumentParser:
        parser = actions.add_parser(
            name,
            help=help,
            description=f"{help[0].upper()}{help[1:]}.",
            epilog=f"Example: bulkhead farm {name} {example}",
        )
        common.add_inventory(parser)
        common.add_json(parser)
        parser.set_defaults(run=run)
        return parser

    status = add("status", _status, "show which targets are free, leased or out of use", "--json")
    flash = add(
        "flash", _flash, "put a build on each target, and verify what boots", "--rules rules.toml"
    )
    check = add(
        "check",
        _check,
        "try each target; take sick boards out of use, put sound ones back",
        "--inventory lab.yml",
    )
    for parser in (status, flash, check):
        parser.add_argument(
            "names", nargs="*", metavar="NAME", help="targets or groups; default: all"
        )
    for parser in (flash, check):
        common.add_wait(parser)
        common.add_runs(parser)
    flash.add_argument(
        "--rules", type=Path, default=DRONE_RULES, metavar="FILE", help="default: the drone's"
    )
    flash.add_argument("--seed", type=int, default=0, help="for Linux")
    common.add_linux(flash)

    examine = add(
        "postmortem",
        _postmortem,
        "halt a board by JTAG; save its crash record and trace",
        "pi-1 --output crash",
    )
    common.add_wait(examine)
    card = add(
        "card", _card, "write the files for the card of a board that boots by JTAG", "pi-1 card"
    )
    for parser in (examine, card):
        parser.add_argument("board", metavar="BOARD", help="of the inventory")
    examine.add_argument(
        "--output", type=Path, default="postmortem", metavar="DIR", help="default: ./postmortem"
    )
    card.add_argument("output", type=Path, metavar="DIR", help="for the files")


def _status(args: argparse.Namespace) -> int:
    found = statuses(find_inventory(args.inventory).select(*args.names))
    if args.json:
        showing.print_json({"targets": [asdict(each) for each in found]})
        return 0
    width = max(len(each.target) for each in found)
    for each in found:
        build = f"; build {each.build[:16]}" if each.build else ""
        print(f"{each.target:{width}}  {each.kind:6}  {each.state:11}  {each.detail}{build}")
    return 0


def _line(event: Event) -> str:
    took = f"{event.duration_s:.1f} s"
    if event.ok:
        return f"{event.target}: {event.outcome}, build {event.build} ({event.method}, {took})"
    if event.outcome != "failed":
        return f"{event.target}: {event.outcome}. {event.cause}"
    verdict = "FAILED, and out of use" if event.out_of_use else "FAILED"
    return f"{event.target}: {verdict}, at the stage '{event.stage}' ({took}): {event.cause}"


def _progress(event: Event) -> None:
    if sys.stderr.isatty():
        print(f"{event.target} is done: {event.outcome}", file=sys.stderr)


def _summarise(args: argparse.Namespace, events: Sequence[Event]) -> int:
    sound = sum(event.ok for event in events)
    if args.json:
        showing.print_json({"targets": [event.model_dump(mode="json") for event in events]})
    else:
        print(*map(_line, events), sep="\n")
        print(f"{sound} of {len(events)} targets booted the build that was sent.")
    return 0 if sound == len(events) else RigError.exit_status


def _flash(args: argparse.Namespace) -> int:
    recipe = Recipe(args.rules, args.seed, args.linux)
    events = flash_farm(args.inventory, args.names, args.runs, recipe, args.wait, _progress)
    return _summarise(args, events)


def _check(args: argparse.Namespace) -> int:
    return _summarise(args, check_farm(args.inventory, args.names, args.runs, args.wait, _progress))


def _board_with_jtag(args: argparse.Namespace) -> Board:
    lab = find_inventory(args.inventory)
    board = lab.target(args.board)
    if not isinstance(board, Board) or not board.jtag:
        raise InputError(f"{board.name} has no board_jtag", lab.path)
    try:
        args.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", args.output) from None
    return board


def _postmortem(args: argparse.Namespace) -> int:
    board = _board_with_jtag(args)
    with lease(board, args.wait):
        summary = postmortem.take(board, args.output).summary()
    if args.json:
        showing.print_json({"summary": summary, "folder": str(args.output)})
    else:
        print(f"{summary}\nSaved in {args.output}")
    return 0


def _card(args: argparse.Namespace) -> int:
    files = jtag.card_files(boot_files(Recipe().build(traits_of(_board_with_jtag(args)))))
    write_together({args.output / name: content for name, content in files.items()})
    paths = [str(args.output / name) for name in files]
    if args.json:
        showing.print_json({"files": paths})
    else:
        print(*paths, sep="\n")
    return 0
