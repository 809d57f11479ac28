"""`bulkhead fly`: one mission on one system."""

import argparse
import sys
from pathlib import Path

from bulkhead.cli import common
from bulkhead.errors import InputError
from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.conduct import run_experiments
from bulkhead.flight.real.port import FORMS, Address
from bulkhead.flight.real.preflight import FLAG, Autopilot


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "fly",
        help="fly a mission, under attack or not",
        allow_abbrev=False,  # The flag that arms an aircraft must be typed in full.
        epilog="Example: bulkhead fly survey.plan --world field.toml --attack linux-crash",
    )
    parser.add_argument(
        "mission", nargs="?", type=Path, metavar="MISSION", help="WPL or .plan; default: the demo's"
    )
    common.add_world_options(parser)
    parser.add_argument("--attack", action="append", default=[], metavar="NAME")
    common.add_settings(parser)
    parser.add_argument(
        "--system",
        choices=["bulkhead", "linux"],
        default="bulkhead",
        help="linux runs the drone's programs as plain processes",
    )
    parser.add_argument(
        "--autopilot",
        type=Address.parse,
        metavar="URL",
        help=f"an ArduCopter in place of the simulator, in real time: {FORMS}",
    )
    parser.add_argument(
        FLAG, action="store_true", help="let an autopilot that is not a simulator arm and take off"
    )
    common.add_experiment_options(parser)
    parser.set_defaults(run=_fly)


def _autopilot(args: argparse.Namespace) -> Autopilot | None:
    if args.arm_real_aircraft and not args.autopilot:
        raise InputError(f"{FLAG} needs --autopilot")
    return Autopilot(args.autopilot, args.arm_real_aircraft) if args.autopilot else None


def _fly(args: argparse.Namespace) -> int:
    values = dict(map(common.key_and_value, args.set))
    attacks = [find_attack(name) for name in dict.fromkeys(args.attack)]
    for key in values:
        if not any(key in attack.values for attack in attacks):
            raise InputError(f"no attack that was chosen has a parameter {key!r}")
    attacks = [
        attack.with_values({key: text for key, text in values.items() if key in attack.values})
        for attack in attacks
    ]
    flight = common.flight_from(args, args.mission)
    for note in flight.plan().notes:
        print(note, file=sys.stderr)

    chosen = common.experiment_from(
        args, flight=flight, system=args.system, attacks=tuple(attacks), autopilot=_autopilot(args)
    )
    with common.watching(args.influx) as watcher:
        [run] = run_experiments([chosen], watcher)
    if args.json:
        common.print_json(run.summary())
    else:
        common.print_run(run)
    return common.EXIT_STATUS[run.record.verdict]
