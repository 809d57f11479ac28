"""The options that commands share.

The farm and InfluxDB are imported only when used, so a run begins sooner.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from bulkhead.cli.showing import warn
from bulkhead.errors import InputError, RigError
from bulkhead.experiments.attack import Attack, find_attack
from bulkhead.experiments.experiment import DEMO_FLIGHT, Experiment, Flight
from bulkhead.results.run import Run, Verdict, run_folders
from bulkhead.rig.clocks import CLOCKS
from bulkhead.rig.machine import Target
from bulkhead.rig.virt import LOCAL_QEMU

if TYPE_CHECKING:
    from bulkhead.results.influx import Endpoint

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

EXIT_STATUS: dict[Verdict, int] = {"held": 0, "breached": 1, "error": RigError.exit_status}


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_runs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs", type=Path, default=Path("runs"), metavar="DIR", help="default: ./runs"
    )


def add_linux(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--linux", type=Path, metavar="PATH", help="an Image in place of Debian's")


def add_optee(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--optee",
        type=Path,
        metavar="DIR",
        help="your OP-TEE and TF-A images, with the TA development kit; default: $BULKHEAD_OPTEE",
    )


def _endpoint(url: str) -> Endpoint:
    from bulkhead.results.influx import Endpoint

    return Endpoint.parse(url)


def add_influx(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--influx",
        type=_endpoint,  # at once, so that no later message can hold the URL's password
        required=required,
        metavar="URL",
        help="the InfluxDB to publish to; a token comes from INFLUX_TOKEN or INFLUX_TOKEN_FILE",
    )


def add_inventory(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--inventory", type=Path, metavar="FILE", help="the lab's; default: $BULKHEAD_INVENTORY"
    )


def seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
    return float(text)


def add_wait(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wait", type=seconds, default=0, metavar="S", help="for a board that another user has"
    )


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        default="qemu",
        metavar="NAME",
        help="qemu, qemu-rpi4, or a worker or board of the inventory; default: qemu",
    )
    add_inventory(parser)
    add_wait(parser)


def add_gdb(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gdb",
        action="store_true",
        help="wait at reset for gdb, and print the command that connects it with all symbols",
    )


class _RefuseGdb(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        raise InputError(
            f"--gdb is for one guest, and `{parser.prog}` may boot several;"
            " use `bulkhead run --gdb`, `fly --gdb`, or `replay --gdb` on one of its runs"
        )


def _debugged_target(args: argparse.Namespace) -> Target:
    from bulkhead.debug.target import DebuggedQemu

    if args.target != LOCAL_QEMU.traits.name:
        raise InputError(f"--gdb needs this host's QEMU, and not --target {args.target}")
    if getattr(args, "clock", None) == "realtime" or getattr(args, "autopilot", None):
        raise InputError("--gdb needs the lockstep clock, in which the world waits for the guest")
    return DebuggedQemu(warn)


def target_from(args: argparse.Namespace) -> Target:
    """It stays open, and a board stays leased, until the command ends."""
    if getattr(args, "gdb", False):
        return _debugged_target(args)
    if args.target == LOCAL_QEMU.traits.name:
        return LOCAL_QEMU
    if not hasattr(args, "opened_target"):
        from bulkhead.farm.targets import open_target

        opening = open_target(args.target, args.inventory, args.wait)
        args.opened_target = args.cleanup.enter_context(opening)
    return cast(Target, args.opened_target)


def add_experiment_options(parser: argparse.ArgumentParser, one_guest: bool = False) -> None:
    if one_guest:
        add_gdb(parser)
    else:
        parser.add_argument("--gdb", action=_RefuseGdb, nargs=0, help=argparse.SUPPRESS)
    parser.add_argument("--rules", type=Path, metavar="FILE", help="in place of the built-in ones")
    parser.add_argument("--seed", type=int, default=0, help="for sensor noise and Linux")
    parser.add_argument("--clock", choices=CLOCKS, help="default: lockstep, if the target has it")
    parser.add_argument(
        "--cores", type=int, choices=range(1, 5), help="default: what the rules use"
    )
    add_target(parser)
    add_linux(parser)
    add_influx(parser)
    add_runs(parser)
    add_json(parser)


def add_world_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--world", type=Path, metavar="FILE", help="the obstacles")
    parser.add_argument("--fence", type=Path, metavar="FILE", help="a fence beside the mission's")


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="an attack's parameter"
    )


def add_as_written(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--as-written",
        action="store_true",
        help="add the attacks' programs to --rules as they are, and not in partitions of their own",
    )


def attacks_from(names: Iterable[str]) -> list[Attack]:
    return list({each.folder: each for each in map(find_attack, names)}.values())


def with_settings(attacks: Sequence[Attack], settings: Iterable[str]) -> tuple[Attack, ...]:
    values = dict(map(key_and_value, settings))
    for key in values:
        if not any(key in attack.values for attack in attacks):
            raise InputError(f"no attack that was chosen has a parameter {key!r}")
    return tuple(
        attack.with_values({key: text for key, text in values.items() if key in attack.values})
        for attack in attacks
    )


def key_and_value(word: str) -> tuple[str, str]:
    key, equals, value = word.partition("=")
    if not equals:
        raise InputError(f"{word!r} is not of the form KEY=VALUE")
    return key, value


def flight_from(args: argparse.Namespace, mission: Path | None) -> Flight:
    """With no mission, the demo's, in the demo's world unless another is given."""
    if mission:
        return Flight(mission, args.world, args.fence)
    return Flight(DEMO_FLIGHT.mission, args.world or DEMO_FLIGHT.world, args.fence)


@cache  # so that it is said once
def note_unused_rules() -> None:
    if Path("rules.toml").is_file():
        warn("using the built-in rules; for those in this folder, add --rules rules.toml")


def experiment_from(args: argparse.Namespace, **chosen: Any) -> Experiment:
    if not args.rules:
        note_unused_rules()
    shared = {name: getattr(args, name) for name in ("runs", "rules", "seed", "cores", "linux")}
    shared["as_written"] = getattr(args, "as_written", False)
    target = target_from(args)
    clock = args.clock or ("realtime" if chosen.get("autopilot") else target.traits.clocks[0])
    return Experiment(**shared, **chosen, target=target, clock=clock)


def add_folders(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument(
        "folders",
        nargs="*" if default else "+",
        type=Path,
        metavar="RUN",
        help="a run's folder, its name among --runs, or a folder of runs"
        + (f"; default: {default}" if default else ""),
    )


def located(args: argparse.Namespace, path: Path) -> Path:
    """As it is given, or else by its name among --runs."""
    return path if path.exists() or not (args.runs / path).exists() else args.runs / path


def run_from(args: argparse.Namespace, path: Path) -> Run:
    return Run.open(located(args, path))


def named_folders(args: argparse.Namespace) -> list[Path]:
    """Each once. `runs/*` also matches the report and the export, which are passed over."""
    paths = [located(args, each) for each in args.folders]
    made = [each for each in paths if each.suffix == ".html" or (each / "runs.csv").exists()]
    folders: dict[Path, Path] = {}
    for path in [each for each in paths if each not in made] or made:
        within = run_folders(path) if path.is_dir() and not (path / "run.json").exists() else []
        for folder in within or [path]:
            folders.setdefault(folder.resolve(), folder)
    return list(folders.values())


def readable_runs(folder: Path) -> tuple[list[Run], list[str]]:
    """Those that open, and what is wrong with each of the others."""
    runs, left_out = [], []
    for each in run_folders(folder):
        try:
            runs.append(Run.open(each))
        except InputError as error:
            left_out.append(str(error))
    return runs, left_out
