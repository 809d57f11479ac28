"""`bulkhead fly`: one mission on one system."""

import argparse
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from bulkhead.build.ros import Ros
from bulkhead.cli import common, showing
from bulkhead.errors import InputError
from bulkhead.experiments.attack import Attack
from bulkhead.experiments.conduct import run_experiments
from bulkhead.experiments.experiment import Flight
from bulkhead.experiments.random_flight import random_attack, random_flight
from bulkhead.flight.real.port import FORMS, Address
from bulkhead.flight.real.preflight import FLAG, Autopilot
from bulkhead.station.model import StationOptions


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
    parser.add_argument(
        "--random-world",
        action="store_true",
        help="draw the mission, the world and an attack from --seed",
    )
    attacks = parser.add_mutually_exclusive_group()
    attacks.add_argument(
        "--attack", action="append", default=[], metavar="NAME", help="or a folder; has no control"
    )
    attacks.add_argument("--no-attack", action="store_true", help="leave out --random-world's")
    common.add_settings(parser)
    parser.add_argument(
        "--system",
        type=_flying_system,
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
    parser.add_argument(
        "--ros", type=int, choices=[1, 2], help="mirror topics to ROS 1 or 2 on the guest's Linux"
    )
    parser.add_argument(
        "--ros-node",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="a script, or for ROS 2 a folder of C and IDL, to run there; it prints to console.log",
    )
    parser.add_argument(
        "--ground-station",
        action="store_true",
        help="send the mission from a ground station, over TLS through Linux, and keep telemetry",
    )
    parser.add_argument(
        "--objectives",
        type=Path,
        metavar="FILE",
        help="what the station sends in the place of the mission's objectives, and when",
    )
    parser.add_argument(
        "--station-keys",
        type=Path,
        metavar="DIR",
        help="your own keys and certificates for the station and the drone",
    )
    parser.add_argument(
        "--sensors",
        action="store_true",
        help="cross-check the autopilot's height with a barometer, through Linux's own driver",
    )
    parser.add_argument(
        "--guards",
        action="store_true",
        help="take vision's objectives by a guarded channel, and confine two of Linux's drivers",
    )
    common.add_experiment_options(parser, one_guest=True)
    parser.set_defaults(run=_fly)


def _flying_system(name: str) -> str:
    if name == "optee":
        raise argparse.ArgumentTypeError(
            "the drone's programs do not run on OP-TEE, which is for `bench` and `attack run`"
        )
    return name


def _autopilot(args: argparse.Namespace) -> Autopilot | None:
    if args.arm_real_aircraft and not args.autopilot:
        raise InputError(f"{FLAG} needs --autopilot")
    return Autopilot(args.autopilot, args.arm_real_aircraft) if args.autopilot else None


def _station(args: argparse.Namespace) -> StationOptions | None:
    if (args.objectives or args.station_keys) and not args.ground_station:
        raise InputError("--objectives and --station-keys need --ground-station")
    return StationOptions(args.objectives, args.station_keys) if args.ground_station else None


def _attacks(args: argparse.Namespace) -> tuple[Attack, ...]:
    attacks = common.attacks_from(args.attack)
    if args.random_world and not (attacks or args.no_attack):
        attacks = [random_attack(args.seed)]
    return common.with_settings(attacks, args.set)


def _flight(args: argparse.Namespace) -> AbstractContextManager[Flight]:
    if not args.random_world:
        return nullcontext(common.flight_from(args, args.mission))
    if args.mission or args.world or args.fence:
        raise InputError("--random-world draws its own mission, world and fence")
    return random_flight(args.seed)


def _fly(args: argparse.Namespace) -> int:
    attacks = _attacks(args)
    with _flight(args) as flight:
        for note in flight.plan().notes:
            print(note, file=sys.stderr)
        chosen = common.experiment_from(
            args,
            flight=flight,
            system=args.system,
            attacks=attacks,
            autopilot=_autopilot(args),
            ros=Ros.chosen(args.ros, args.ros_node),
            station=_station(args),
            sensors=args.sensors,
            guards=args.guards,
        )
        with showing.watching(args.influx) as watcher:
            [run] = run_experiments([chosen], watcher)
    if args.json:
        showing.print_json(showing.summary_of(run))
    else:
        showing.print_run(run)
    return common.EXIT_STATUS[run.record.verdict]
